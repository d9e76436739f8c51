/* Kafka's words for access control, and what makes a rule valid or a filter match it. The numbers
 * are those on the wire. Any thread. */
#pragma once
#include "wire/base/problem.h"
#include "wire/base/slice.h"

#define ACL_CLUSTER_NAME "kafka-cluster"
#define ACL_WILDCARD "*"
#define ACL_EVERY_USER "User:*"

enum {
    ACL_UNKNOWN,
    ACL_ANY, /* In a filter, for any of the four kinds of word. */
};

enum acl_resource {
    ACL_TOPIC = 2,
    ACL_GROUP,
    ACL_CLUSTER,
    ACL_TRANSACTIONAL_ID,
    ACL_DELEGATION_TOKEN,
    ACL_USER,
    ACL_RESOURCE_LIMIT,
};

enum acl_pattern_type {
    ACL_MATCH = 2, /* In a filter: every pattern that covers the name. */
    ACL_LITERAL,
    ACL_PREFIXED,
};

enum acl_operation {
    ACL_ALL = 2,
    ACL_READ,
    ACL_WRITE,
    ACL_CREATE,
    ACL_DELETE,
    ACL_ALTER,
    ACL_DESCRIBE,
    ACL_CLUSTER_ACTION,
    ACL_DESCRIBE_CONFIGS,
    ACL_ALTER_CONFIGS,
    ACL_IDEMPOTENT_WRITE,
    ACL_CREATE_TOKENS,
    ACL_DESCRIBE_TOKENS,
};

enum acl_permission {
    ACL_DENY = 2,
    ACL_ALLOW,
};

/* Sets of operations have this form on the wire too. */
#define ACL_BIT(operation) (1 << (operation))

/* The resources that a rule is about. */
struct acl_pattern {
    int8_t resource;
    int8_t type;
    struct slice name;
};

struct acl_entry {
    struct slice principal;
    struct slice host;
    int8_t operation;
    int8_t permission;
};

struct acl_entries {
    struct acl_entry *items;
    size_t count;
};

/* A rule, or a filter of rules. In a filter, a null text and ACL_ANY match everything. */
struct acl {
    struct acl_pattern pattern;
    struct acl_entry entry;
};

enum acl_word {
    ACL_WORD_RESOURCE,
    ACL_WORD_PATTERN_TYPE,
    ACL_WORD_OPERATION,
    ACL_WORD_PERMISSION,
};

/* As in "TransactionalId". NULL for a number that has no meaning. */
const char *acl_word_name(enum acl_word kind, int number);
/* Ignores case, underscores and hyphens. ACL_UNKNOWN if it is no such word. */
int8_t acl_word_parse(enum acl_word kind, struct slice name);

/* The operations that mean something for this kind of resource. */
int32_t acl_operations_of(enum acl_resource resource);

bool acl_check(const struct acl *acl, struct problem *problem);
bool acl_check_entry(const struct acl_entry *entry, struct problem *problem);
bool acl_check_filter(const struct acl *filter, struct problem *problem);

bool acl_pattern_matches(const struct acl_pattern *filter, const struct acl_pattern *pattern);
bool acl_entry_matches(const struct acl_entry *filter, const struct acl_entry *entry);

/* For qsort(). Orders by principal first. */
int acl_entry_compare(const void *a, const void *b);
/* Also drops repeats. */
void acl_entries_sort(struct acl_entries *entries);
