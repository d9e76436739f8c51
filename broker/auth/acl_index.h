/* A set of ACLs, laid out so that a decision costs a few lookups however many there are. It does
 * no I/O. All zeroes is an empty one. */
#pragma once
#include "wire/acl.h"
#include "wire/base/map.h"
#include "wire/base/vec.h"

/* All that is said about one pattern. */
struct acl_rules {
    struct acl_pattern pattern;
    struct acl_entries entries;
    struct slice *addresses; /* Each entry's host, spelled as a connection's is. */
    bool unreadable;         /* It may have held a denial, so it denies everything. */
};

struct prefix_length {
    size_t len;
    size_t patterns;
};

struct acl_shelf {
    struct map literal; /* Of struct acl_rules, by name. */
    struct map prefixed;
    const struct acl_rules *wildcard;
    VEC(struct prefix_length) prefix_lengths; /* Shortest first. */
};

struct acl_index {
    struct acl_shelf shelves[ACL_RESOURCE_LIMIT];
    size_t entry_count;
    size_t unreadable_count;
};

/* Each replaces what was known of the pattern, and copies. The entries must be sorted. */
void acl_index_set(struct acl_index *index, const struct acl_pattern *pattern,
                   struct acl_entries entries);
void acl_index_set_unreadable(struct acl_index *index, const struct acl_pattern *pattern);

/* NULL if it has none. */
const struct acl_rules *acl_index_find(const struct acl_index *index,
                                       const struct acl_pattern *pattern);

/* Calls back for each pattern that matches. The callback must not change the index. */
void acl_index_each(const struct acl_index *index, const struct acl_pattern *filter,
                    void (*found)(void *arg, const struct acl_rules *rules), void *arg);

struct acl_subject {
    struct slice principal;
    const char *host;
};

struct acl_verdict {
    bool covered;    /* Whether any ACL is about the resource, for whomever. */
    int32_t allowed; /* Operations, with those that they imply. */
    int32_t denied;  /* These win. */
};

struct acl_verdict acl_index_judge(const struct acl_index *index, struct acl_subject subject,
                                   enum acl_resource resource, struct slice name);

/* Whether some name, of a resource that need not exist, would be allowed the operation.
 * uncovered_is_allowed says what holds for a name that no ACL is about. Looks at every pattern. */
bool acl_index_allows_some(const struct acl_index *index, struct acl_subject subject,
                           enum acl_resource resource, enum acl_operation operation,
                           bool uncovered_is_allowed);

/* Leaves it empty and usable. */
void acl_index_free(struct acl_index *index);
