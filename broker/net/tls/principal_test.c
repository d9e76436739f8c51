#include "net/tls/principal.h"

#include "wire/base/unit_testing.h"

static void expect_name(const char *rules_text, const char *subject, const char *expected)
{
    struct problem problem;
    struct principal_rules *rules = principal_rules_parse(slice_from(rules_text), &problem);
    ck_assert_msg(rules, "%s", problem.text);
    struct buf name = {0};
    bool fits = principal_rules_apply(rules, slice_from(subject), &name);
    ck_assert_pstr_eq(fits ? buf_text(&name) : NULL, expected);
    buf_free(&name);
    principal_rules_free(rules);
}

UNIT_TEST(the_first_rule_that_fits_the_whole_subject_decides)
{
    const char *rules =
        "RULE:^CN=(.*?),OU=Service$/$1/L,\n RULE:CN=(\\w+),O=(\\w+)/$1@$2/U, DEFAULT";
    expect_name(rules, "CN=Billing,OU=Service", "billing");
    expect_name(rules, "CN=alice,O=example", "ALICE@EXAMPLE");
    expect_name(rules, "CN=alice,O=example,C=CZ", "CN=alice,O=example,C=CZ");
    expect_name("RULE:CN=admin/root/", "CN=administrator", NULL);
    expect_name("", "CN=alice", NULL);
}

UNIT_TEST(a_replacement_is_read_as_java_reads_it)
{
    expect_name("RULE:CN=(a)/$12/", "CN=a", "a2");
    expect_name("RULE:CN=(?<who>.*)/${who}\\$/", "CN=a", "a$");
    expect_name("RULE:CN=(.*)\\/(.*)/$2\\/$1/", "CN=a/b", "b/a");
    expect_name("RULE:CN=(x)?(.*)/$1$2/", "CN=a", "a");
}

UNIT_TEST(what_a_subject_holds_is_never_taken_for_a_replacement)
{
    expect_name("RULE:CN=(.*)/$1/L", "CN=$0\\U${1}", "$0\\u${1}");
}

UNIT_TEST(a_rule_that_gives_up_does_not_hand_over_to_the_next)
{
    expect_name("RULE:(*LIMIT_MATCH=1000)CN=(a+)+[bc]/guest/,DEFAULT",
                "CN=aaaaaaaaaaaaaaaaaaaaaaaaaaaa!b", NULL);
}

UNIT_TEST(faulty_rules_are_refused)
{
    static const char *const texts[] = {"RULE:a",   "RULE:a/b",  "RULE:(/b/",
                                        "DEFAULTS", "rule:a/b/", "RULE:a\\"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct problem problem;
        ck_assert_msg(!principal_rules_parse(slice_from(texts[i]), &problem), "%s", texts[i]);
    }
}
