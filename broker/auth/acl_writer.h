/* Changes ACLs in ZooKeeper, one pattern at a time. The new entries and their notification are
 * written together, and only if nobody else has written meanwhile. State thread only. */
#pragma once
#include "auth/acl_store.h"
#include "wire/errors.h"

struct acl_writer;

/* The caller keeps it, and all that it points to, until done has run. */
struct acl_edit {
    struct acl_pattern pattern;
    struct acl_entries to_add;
    /* Optional. Says whether an entry is to go, and may be asked about it more than once. */
    bool (*removes)(struct acl_edit *edit, const struct acl_entry *entry);
    /* Runs once, perhaps inside acl_write(). removed and message last until it returns. If the
     * edit failed, removed is what it was about to remove. */
    void (*done)(struct acl_edit *edit, struct acl_entries removed, enum kafka_error error,
                 const char *message);
    struct list link;
};

struct acl_writer *acl_writer_new(struct zk_client *zk, struct acl_store *store);

/* On success the store shows the change by the time that done runs. */
void acl_write(struct acl_writer *writer, struct acl_edit *edit);

/* Ends every edit. Accepts NULL. */
void acl_writer_free(struct acl_writer *writer);
