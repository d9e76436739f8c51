#include "wire/acl.h"

#include <ctype.h>
#include <stdlib.h>

static const char *const words[][ACL_DESCRIBE_TOKENS + 1] = {
    [ACL_WORD_RESOURCE] = {NULL, "Any", "Topic", "Group", "Cluster", "TransactionalId",
                           "DelegationToken", "User"},
    [ACL_WORD_PATTERN_TYPE] = {NULL, "Any", "Match", "Literal", "Prefixed"},
    [ACL_WORD_OPERATION] = {NULL, "Any", "All", "Read", "Write", "Create", "Delete", "Alter",
                            "Describe", "ClusterAction", "DescribeConfigs", "AlterConfigs",
                            "IdempotentWrite", "CreateTokens", "DescribeTokens"},
    [ACL_WORD_PERMISSION] = {NULL, "Any", "Deny", "Allow"},
};

const char *acl_word_name(enum acl_word kind, int number)
{
    return (size_t)number < COUNT_OF(words[kind]) ? words[kind][number] : NULL;
}

static bool spells(struct slice text, const char *word)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char letter = (unsigned char)text.data[i];
        if (letter != '_' && letter != '-' && (!*word || tolower(letter) != tolower(*word++)))
            return false;
    }
    return !*word;
}

int8_t acl_word_parse(enum acl_word kind, struct slice name)
{
    for (int number = ACL_ANY; acl_word_name(kind, number); number++)
        if (spells(name, words[kind][number]))
            return (int8_t)number;
    return ACL_UNKNOWN;
}

int32_t acl_operations_of(enum acl_resource resource)
{
    enum {
        ADMINISTER = ACL_BIT(ACL_CREATE) | ACL_BIT(ACL_ALTER) | ACL_BIT(ACL_DESCRIBE) |
                     ACL_BIT(ACL_DESCRIBE_CONFIGS) | ACL_BIT(ACL_ALTER_CONFIGS)
    };
    static const int32_t operations[ACL_RESOURCE_LIMIT] = {
        [ACL_TOPIC] = ADMINISTER | ACL_BIT(ACL_READ) | ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DELETE),
        [ACL_GROUP] = ACL_BIT(ACL_READ) | ACL_BIT(ACL_DESCRIBE) | ACL_BIT(ACL_DELETE),
        [ACL_CLUSTER] = ADMINISTER | ACL_BIT(ACL_CLUSTER_ACTION) | ACL_BIT(ACL_IDEMPOTENT_WRITE),
        [ACL_TRANSACTIONAL_ID] = ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DESCRIBE),
        [ACL_DELEGATION_TOKEN] = ACL_BIT(ACL_DESCRIBE),
        [ACL_USER] = ACL_BIT(ACL_CREATE_TOKENS) | ACL_BIT(ACL_DESCRIBE_TOKENS),
    };
    return operations[resource];
}

static bool check_word(enum acl_word kind, int number, int lowest, struct problem *problem)
{
    static const char *const kinds[] = {"resource type", "pattern type", "operation", "permission"};
    const char *name = acl_word_name(kind, number);
    if (!name)
        return problem_set(problem, "there is no %s with the number %d", kinds[kind], number);
    return number >= lowest ||
           problem_set(problem, "the %s \"%s\" belongs in a filter only", kinds[kind], name);
}

static bool check_text(const char *what, struct slice text, struct problem *problem)
{
    if (text.len > INT16_MAX)
        return problem_set(problem, "the %s is longer than %d bytes", what, INT16_MAX);
    return !text.len || !memchr(text.data, '\0', text.len) ||
           problem_set(problem, "the %s holds a NUL", what);
}

bool acl_check_entry(const struct acl_entry *entry, struct problem *problem)
{
    if (!entry->principal.len || !memchr(entry->principal.data, ':', entry->principal.len))
        return problem_set(problem, "a principal is a type and a name, like User:alice");
    return check_text("principal", entry->principal, problem) &&
           check_text("host", entry->host, problem) &&
           check_word(ACL_WORD_OPERATION, entry->operation, ACL_ALL, problem) &&
           check_word(ACL_WORD_PERMISSION, entry->permission, ACL_DENY, problem);
}

bool acl_check(const struct acl *acl, struct problem *problem)
{
    const struct acl_pattern *pattern = &acl->pattern;
    if (!check_word(ACL_WORD_RESOURCE, pattern->resource, ACL_TOPIC, problem) ||
        !check_word(ACL_WORD_PATTERN_TYPE, pattern->type, ACL_LITERAL, problem))
        return false;
    if (pattern->resource == ACL_CLUSTER && !slice_is(pattern->name, ACL_CLUSTER_NAME))
        return problem_set(problem, "the cluster's name is always " ACL_CLUSTER_NAME);
    if (!pattern->name.len)
        return problem_set(problem, "the resource has no name; * stands for all");
    if (memchr(pattern->name.data, '/', pattern->name.len))
        return problem_set(problem, "a name with a / cannot be stored; use the prefix before it");
    return check_text("name", pattern->name, problem) && acl_check_entry(&acl->entry, problem);
}

bool acl_check_filter(const struct acl *filter, struct problem *problem)
{
    return check_word(ACL_WORD_RESOURCE, filter->pattern.resource, ACL_ANY, problem) &&
           check_word(ACL_WORD_PATTERN_TYPE, filter->pattern.type, ACL_ANY, problem) &&
           check_word(ACL_WORD_OPERATION, filter->entry.operation, ACL_ANY, problem) &&
           check_word(ACL_WORD_PERMISSION, filter->entry.permission, ACL_ANY, problem);
}

static bool word_matches(int8_t filter, int8_t word)
{
    return filter == ACL_ANY || filter == word;
}

static bool text_matches(struct slice filter, struct slice text)
{
    return !filter.data || slice_equal(filter, text);
}

bool acl_pattern_matches(const struct acl_pattern *filter, const struct acl_pattern *pattern)
{
    if (!word_matches(filter->resource, pattern->resource))
        return false;
    if (filter->type != ACL_MATCH)
        return word_matches(filter->type, pattern->type) &&
               text_matches(filter->name, pattern->name);
    return text_matches(filter->name, pattern->name) ||
           (pattern->type == ACL_PREFIXED ? slice_starts_with(filter->name, pattern->name)
                                          : slice_is(pattern->name, ACL_WILDCARD));
}

bool acl_entry_matches(const struct acl_entry *filter, const struct acl_entry *entry)
{
    return word_matches(filter->operation, entry->operation) &&
           word_matches(filter->permission, entry->permission) &&
           text_matches(filter->principal, entry->principal) &&
           text_matches(filter->host, entry->host);
}

int acl_entry_compare(const void *a, const void *b)
{
    const struct acl_entry *left = a, *right = b;
    int order = slice_compare(left->principal, right->principal);
    order = order ? order : slice_compare(left->host, right->host);
    order = order ? order : left->permission - right->permission;
    return order ? order : left->operation - right->operation;
}

void acl_entries_sort(struct acl_entries *entries)
{
    if (!entries->count)
        return;
    struct acl_entry *items = entries->items;
    qsort(items, entries->count, sizeof *items, acl_entry_compare);
    size_t kept = 1;
    for (size_t i = 1; i < entries->count; i++)
        if (acl_entry_compare(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    entries->count = kept;
}
