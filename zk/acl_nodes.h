/* Kafka's znodes for ACLs: one for each pattern, and the notifications of their changes. Literal
 * and prefixed patterns each have a tree and a stream of notifications of their own. */
#pragma once
#include "wire/acl.h"
#include "wire/base/arena.h"

#define ZK_ACL_CHANGE_PREFIX "acl_changes_"

/* The parent of the znodes of all patterns of this kind, like /kafka-acl/Topic. */
const char *zk_acl_parent(struct arena *arena, enum acl_pattern_type type,
                          enum acl_resource resource);
const char *zk_acl_path(struct arena *arena, const struct acl_pattern *pattern);
const char *zk_acl_changes_parent(enum acl_pattern_type type);

/* Whether JSON and a znode's name can hold its texts unchanged. */
bool zk_acl_storable(const struct acl *acl, struct problem *problem);

struct slice zk_acls_encode(struct arena *arena, struct acl_entries entries);
/* The entries come sorted. Null or empty data holds none. */
bool zk_acls_decode(struct arena *arena, struct slice json, struct acl_entries *entries,
                    struct problem *problem);

struct slice zk_acl_change_encode(struct arena *arena, const struct acl_pattern *pattern);
/* type says which stream the notification is from. */
bool zk_acl_change_decode(struct arena *arena, enum acl_pattern_type type, struct slice data,
                          struct acl_pattern *pattern, struct problem *problem);
