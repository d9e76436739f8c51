#include "auth/acl_index.h"

#include <arpa/inet.h>

enum {
    EVERY_OPERATION = ACL_BIT(ACL_DESCRIBE_TOKENS + 1) - ACL_BIT(ACL_ALL),
    IMPLYING_DESCRIBE =
        ACL_BIT(ACL_READ) | ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DELETE) | ACL_BIT(ACL_ALTER),
};

static struct slice keep(char **room, struct slice text)
{
    struct slice kept = {*room, text.len};
    if (text.len)
        memcpy(*room, text.data, text.len);
    (*room)[text.len] = '\0';
    *room += text.len + 1;
    return kept;
}

static bool may_be_ipv6(struct slice host)
{
    return host.len && memchr(host.data, ':', host.len);
}

/* Kafka's ACLs spell ::1 as Java does: 0:0:0:0:0:0:0:1. */
static struct slice address_of(char **room, struct slice kept_host)
{
    struct in6_addr address;
    char text[INET6_ADDRSTRLEN];
    if (!may_be_ipv6(kept_host) || inet_pton(AF_INET6, kept_host.data, &address) != 1)
        return kept_host;
    INVARIANT(inet_ntop(AF_INET6, &address, text, sizeof text));
    return keep(room, slice_from(text));
}

/* In one allocation. */
static struct acl_rules *rules_new(const struct acl_pattern *pattern, struct acl_entries entries)
{
    size_t text_bytes = pattern->name.len + 1;
    for (size_t i = 0; i < entries.count; i++) {
        const struct acl_entry *in = &entries.items[i];
        text_bytes +=
            in->principal.len + in->host.len + 2 + (may_be_ipv6(in->host) ? INET6_ADDRSTRLEN : 0);
    }
    size_t row_bytes = sizeof(struct acl_entry) + sizeof(struct slice);
    struct acl_rules *rules = xcalloc(1, sizeof *rules + entries.count * row_bytes + text_bytes);
    rules->entries = (struct acl_entries){(struct acl_entry *)(rules + 1), entries.count};
    rules->addresses = (struct slice *)(rules->entries.items + entries.count);
    char *room = (char *)(rules->addresses + entries.count);

    rules->pattern = *pattern;
    rules->pattern.name = keep(&room, pattern->name);
    for (size_t i = 0; i < entries.count; i++) {
        struct acl_entry *entry = &rules->entries.items[i];
        *entry = entries.items[i];
        entry->principal = keep(&room, entry->principal);
        entry->host = keep(&room, entry->host);
        rules->addresses[i] = address_of(&room, entry->host);
    }
    return rules;
}

static void count_prefix(struct acl_shelf *shelf, size_t len, bool added)
{
    typeof(shelf->prefix_lengths) *lengths = &shelf->prefix_lengths;
    size_t at = 0;
    while (at < lengths->count && lengths->items[at].len < len)
        at++;
    if (at == lengths->count || lengths->items[at].len != len) {
        VEC_PUSH(lengths, (struct prefix_length){0});
        memmove(lengths->items + at + 1, lengths->items + at,
                (lengths->count - at - 1) * sizeof *lengths->items);
        lengths->items[at] = (struct prefix_length){.len = len};
    }
    if (added)
        lengths->items[at].patterns++;
    else if (--lengths->items[at].patterns == 0)
        VEC_REMOVE(lengths, at, 1);
}

/* rules may be NULL. */
static void replace(struct acl_index *index, const struct acl_pattern *pattern,
                    struct acl_rules *rules)
{
    struct acl_shelf *shelf = &index->shelves[pattern->resource];
    bool is_prefixed = pattern->type == ACL_PREFIXED;
    struct map *by_name = is_prefixed ? &shelf->prefixed : &shelf->literal;
    struct acl_rules *old = map_remove(by_name, pattern->name);
    if (rules) {
        map_add(by_name, rules->pattern.name, rules);
        index->entry_count += rules->entries.count;
        index->unreadable_count += rules->unreadable;
    }
    if (is_prefixed && !old != !rules)
        count_prefix(shelf, pattern->name.len, rules != NULL);
    if (!is_prefixed && slice_is(pattern->name, ACL_WILDCARD))
        shelf->wildcard = rules;
    if (old) {
        index->entry_count -= old->entries.count;
        index->unreadable_count -= old->unreadable;
        free(old);
    }
}

void acl_index_set(struct acl_index *index, const struct acl_pattern *pattern,
                   struct acl_entries entries)
{
    replace(index, pattern, entries.count ? rules_new(pattern, entries) : NULL);
}

void acl_index_set_unreadable(struct acl_index *index, const struct acl_pattern *pattern)
{
    struct acl_rules *rules = rules_new(pattern, (struct acl_entries){0});
    rules->unreadable = true;
    replace(index, pattern, rules);
}

const struct acl_rules *acl_index_find(const struct acl_index *index,
                                       const struct acl_pattern *pattern)
{
    const struct acl_shelf *shelf = &index->shelves[pattern->resource];
    return map_get(pattern->type == ACL_PREFIXED ? &shelf->prefixed : &shelf->literal,
                   pattern->name);
}

static void each_of_kind(const struct map *by_name, const struct acl_pattern *filter,
                         void (*found)(void *arg, const struct acl_rules *rules), void *arg)
{
    if (filter->name.data && filter->type != ACL_MATCH) {
        const struct acl_rules *rules = map_get(by_name, filter->name);
        if (rules && acl_pattern_matches(filter, &rules->pattern))
            found(arg, rules);
        return;
    }
    MAP_EACH (rules, by_name, struct acl_rules)
        if (acl_pattern_matches(filter, &rules->pattern))
            found(arg, rules);
}

void acl_index_each(const struct acl_index *index, const struct acl_pattern *filter,
                    void (*found)(void *arg, const struct acl_rules *rules), void *arg)
{
    for (int resource = ACL_TOPIC; resource < ACL_RESOURCE_LIMIT; resource++) {
        each_of_kind(&index->shelves[resource].literal, filter, found, arg);
        each_of_kind(&index->shelves[resource].prefixed, filter, found, arg);
    }
}

static size_t first_entry_of(struct acl_entries entries, struct slice principal)
{
    size_t low = 0, high = entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (slice_compare(entries.items[middle].principal, principal) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void weigh_entries(const struct acl_rules *rules, struct slice principal, const char *host,
                          struct acl_verdict *verdict)
{
    for (size_t i = first_entry_of(rules->entries, principal); i < rules->entries.count; i++) {
        const struct acl_entry *entry = &rules->entries.items[i];
        if (!slice_equal(entry->principal, principal))
            break;
        if (!slice_is(entry->host, ACL_WILDCARD) && !slice_is(rules->addresses[i], host))
            continue;
        int32_t named = entry->operation == ACL_ALL ? EVERY_OPERATION : ACL_BIT(entry->operation);
        if (entry->permission == ACL_ALLOW)
            verdict->allowed |= named;
        else
            verdict->denied |= named;
    }
}

/* rules may be NULL. */
static void weigh(const struct acl_rules *rules, struct acl_subject subject,
                  struct acl_verdict *verdict)
{
    if (!rules)
        return;
    verdict->covered = true;
    if (rules->unreadable)
        verdict->denied = EVERY_OPERATION;
    weigh_entries(rules, subject.principal, subject.host, verdict);
    weigh_entries(rules, SLICE(ACL_EVERY_USER), subject.host, verdict);
}

static void weigh_prefixes(const struct acl_shelf *shelf, struct acl_subject subject,
                           struct slice name, struct acl_verdict *verdict)
{
    VEC_EACH (length, &shelf->prefix_lengths) {
        if (length->len > name.len)
            break;
        weigh(map_get(&shelf->prefixed, (struct slice){name.data, length->len}), subject, verdict);
    }
}

struct acl_verdict acl_index_judge(const struct acl_index *index, struct acl_subject subject,
                                   enum acl_resource resource, struct slice name)
{
    const struct acl_shelf *shelf = &index->shelves[resource];
    struct acl_verdict verdict = {0};
    weigh(shelf->wildcard, subject, &verdict);
    weigh(map_get(&shelf->literal, name), subject, &verdict);
    weigh_prefixes(shelf, subject, name, &verdict);
    if (verdict.allowed & IMPLYING_DESCRIBE)
        verdict.allowed |= ACL_BIT(ACL_DESCRIBE);
    if (verdict.allowed & ACL_BIT(ACL_ALTER_CONFIGS))
        verdict.allowed |= ACL_BIT(ACL_DESCRIBE_CONFIGS);
    return verdict;
}

static bool some_pattern_allows(const struct acl_shelf *shelf, const struct map *by_name,
                                struct acl_subject subject, int32_t wanted)
{
    MAP_EACH (rules, by_name, struct acl_rules) {
        struct acl_verdict verdict = {0};
        weigh(rules, subject, &verdict);
        if (!(verdict.allowed & wanted))
            continue;
        weigh_prefixes(shelf, subject, rules->pattern.name, &verdict);
        if (!(verdict.denied & wanted))
            return true;
    }
    return false;
}

bool acl_index_allows_some(const struct acl_index *index, struct acl_subject subject,
                           enum acl_resource resource, enum acl_operation operation,
                           bool uncovered_is_allowed)
{
    const struct acl_shelf *shelf = &index->shelves[resource];
    int32_t wanted = ACL_BIT(operation);
    struct acl_verdict everywhere = {0};
    weigh(shelf->wildcard, subject, &everywhere);
    if (everywhere.denied & wanted)
        return false;
    return uncovered_is_allowed || everywhere.allowed & wanted ||
           some_pattern_allows(shelf, &shelf->prefixed, subject, wanted) ||
           some_pattern_allows(shelf, &shelf->literal, subject, wanted);
}

static void free_rules(struct map *by_name)
{
    MAP_EACH (rules, by_name, struct acl_rules)
        free(rules);
    map_free(by_name);
}

void acl_index_free(struct acl_index *index)
{
    for (int resource = ACL_TOPIC; resource < ACL_RESOURCE_LIMIT; resource++) {
        free_rules(&index->shelves[resource].literal);
        free_rules(&index->shelves[resource].prefixed);
        VEC_FREE(&index->shelves[resource].prefix_lengths);
    }
    *index = (struct acl_index){0};
}
