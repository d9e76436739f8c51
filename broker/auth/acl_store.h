/* This broker's copy of the ACLs in ZooKeeper, kept current by Kafka's notifications. While
 * ZooKeeper is out of reach, the last copy holds. State thread only. */
#pragma once
#include "auth/acl_index.h"
#include "zk/client.h"

struct acl_store;

/* loaded runs once, never inside this call, when every ACL has been read. */
struct acl_store *acl_store_start(struct os *os, struct zk_client *zk, os_cb *loaded, void *arg);

/* The address never changes. It is empty until loaded. */
const struct acl_index *acl_store_index(const struct acl_store *store);

/* Takes in what this broker's session has just read or written, from inside that call's callback.
 */
void acl_store_learn(struct acl_store *store, const struct acl_pattern *pattern,
                     struct acl_entries entries);

/* Runs done, perhaps inside this call, once the index shows what any broker had changed before
 * the call. is_current is false if that cannot be had now. */
typedef void acl_caught_up_cb(void *arg, bool is_current);
void acl_store_catch_up(struct acl_store *store, acl_caught_up_cb *done, void *arg);

/* Ends each wait to catch up. The index stays as it is. */
void acl_store_stop(struct acl_store *store);

/* Once it is stopped. */
void acl_store_free(struct acl_store *store);
