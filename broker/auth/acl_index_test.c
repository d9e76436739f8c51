#include "auth/acl_index.h"

#include "wire/base/unit_testing.h"

#define ALICE "User:alice"

static void set(struct acl_index *index, int8_t type, const char *name, const char *principal,
                const char *host, int8_t operation, int8_t permission)
{
    struct acl_entry entry = {slice_from(principal), slice_from(host), operation, permission};
    acl_index_set(index, &(struct acl_pattern){ACL_TOPIC, type, slice_from(name)},
                  (struct acl_entries){&entry, 1});
}

static int32_t rights(const struct acl_index *index, const char *topic, const char *host)
{
    struct acl_verdict verdict = acl_index_judge(index, (struct acl_subject){SLICE(ALICE), host},
                                                 ACL_TOPIC, slice_from(topic));
    return verdict.allowed & ~verdict.denied;
}

static bool writes_somewhere(const struct acl_index *index)
{
    return acl_index_allows_some(index, (struct acl_subject){SLICE(ALICE), "::1"}, ACL_TOPIC,
                                 ACL_WRITE, false);
}

UNIT_TEST(an_allowance_implies_describing_but_a_denial_does_not)
{
    struct acl_index index = {0};
    set(&index, ACL_LITERAL, "t", ALICE, "*", ACL_READ, ACL_ALLOW);
    set(&index, ACL_LITERAL, "u", ALICE, "*", ACL_ALTER_CONFIGS, ACL_ALLOW);
    ck_assert_int_eq(rights(&index, "t", "::1"), ACL_BIT(ACL_READ) | ACL_BIT(ACL_DESCRIBE));
    ck_assert_int_eq(rights(&index, "u", "::1"),
                     ACL_BIT(ACL_ALTER_CONFIGS) | ACL_BIT(ACL_DESCRIBE_CONFIGS));

    set(&index, ACL_LITERAL, "*", "User:*", "*", ACL_READ, ACL_DENY);
    ck_assert_int_eq(rights(&index, "t", "::1"), ACL_BIT(ACL_DESCRIBE));
    acl_index_free(&index);
}

UNIT_TEST(every_prefix_of_a_name_counts_until_it_is_removed)
{
    struct acl_index index = {0};
    set(&index, ACL_PREFIXED, "abc", ALICE, "*", ACL_ALL, ACL_DENY);
    set(&index, ACL_PREFIXED, "xyz", ALICE, "*", ACL_DESCRIBE, ACL_ALLOW);
    set(&index, ACL_PREFIXED, "a", ALICE, "*", ACL_DESCRIBE, ACL_ALLOW);
    set(&index, ACL_PREFIXED, "*", ALICE, "*", ACL_ALL, ACL_ALLOW);
    ck_assert(rights(&index, "a", "::1") && rights(&index, "ab", "::1"));
    ck_assert(!rights(&index, "abc", "::1") && !rights(&index, "abcd", "::1"));
    ck_assert(!rights(&index, "xy", "::1") && !rights(&index, "", "::1"));

    acl_index_set(&index, &(struct acl_pattern){ACL_TOPIC, ACL_PREFIXED, SLICE("abc")},
                  (struct acl_entries){0});
    ck_assert(rights(&index, "abcd", "::1") && rights(&index, "xyz", "::1"));
    ck_assert_uint_eq(index.entry_count, 3);
    acl_index_free(&index);
}

UNIT_TEST(an_address_matches_as_java_spells_it)
{
    struct acl_index index = {0};
    set(&index, ACL_LITERAL, "t", ALICE, "0:0:0:0:0:0:0:1", ACL_READ, ACL_ALLOW);
    ck_assert(rights(&index, "t", "::1") && !rights(&index, "t", "::2"));
    acl_index_free(&index);
}

UNIT_TEST(a_right_on_some_topic_must_not_be_covered_by_a_denial)
{
    struct acl_index index = {0};
    ck_assert(!writes_somewhere(&index));
    set(&index, ACL_LITERAL, "abc", ALICE, "*", ACL_WRITE, ACL_ALLOW);
    ck_assert(writes_somewhere(&index));
    set(&index, ACL_PREFIXED, "ab", ALICE, "*", ACL_WRITE, ACL_DENY);
    ck_assert(!writes_somewhere(&index));
    set(&index, ACL_PREFIXED, "a", ALICE, "*", ACL_WRITE, ACL_ALLOW);
    ck_assert(writes_somewhere(&index));
    acl_index_set_unreadable(&index, &(struct acl_pattern){ACL_TOPIC, ACL_LITERAL, SLICE("*")});
    ck_assert(!writes_somewhere(&index));
    acl_index_free(&index);
}
