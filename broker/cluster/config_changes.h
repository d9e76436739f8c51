/* Follows the notifications under /config/changes, and purges the old ones. State thread only. */
#pragma once
#include "zk/client.h"

struct config_changes;

/* path is the znode to read again, or NULL for all of them: at the start, and whenever a
 * notification may have been missed. Never runs inside a call made here. */
typedef void config_changed_cb(void *arg, const char *path);

struct config_changes *config_changes_follow(struct os *os, struct zk_client *zk,
                                             config_changed_cb *changed, void *arg);

/* Accepts NULL. */
void config_changes_free(struct config_changes *changes);
