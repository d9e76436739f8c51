#include "config/properties.h"

#include "config/config_testing.h"
#include "wire/base/unit_testing.h"

static void expect(struct slice text, const char *key, const char *value)
{
    struct properties properties = {0};
    struct problem problem = {""};
    ck_assert_msg(properties_parse(&properties, "f", text, &problem), "%s", problem.text);
    ck_assert_pstr_eq(properties_get(&properties, key), value);
    properties_free(&properties);
}

static void expect_refusal(struct slice text, const char *message)
{
    struct properties properties = {0};
    struct problem problem;
    ck_assert(!properties_parse(&properties, "f", text, &problem));
    ck_assert_contains(problem.text, message);
    properties_free(&properties);
}

UNIT_TEST(takes_every_separator_and_line_ending)
{
    const char *const texts[] = {"a=b c",          "a : b c\n",     "a b c\r\n",
                                 "x=y\ra\t=\tb c", "  a=b c \t \n", "a=old\na=b c\n",
                                 "a\xC2\xA0= b c"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect(slice_from(texts[i]), "a", "b c");
}

UNIT_TEST(a_comment_takes_a_whole_line_and_is_never_continued)
{
    expect(SLICE("# a=1\n ! a=2\n"), "a", NULL);
    expect(SLICE("# note \\\na=1\n"), "a", "1");
    expect(SLICE("a=1 # one\n"), "a", "1 # one");
}

UNIT_TEST(joins_continued_lines)
{
    expect(SLICE("a=1,\\\r\n   2,\\  \n\t3\n"), "a", "1,2,3");
    expect(SLICE("a=1\\\\\nb=2"), "a", "1\\");
    expect(SLICE("a=1\\"), "a", "1");
}

UNIT_TEST(reads_escapes)
{
    expect(SLICE("a\\:b=PLAINTEXT\\://h\\:1"), "a:b", "PLAINTEXT://h:1");
    expect(SLICE("a=\\u00e9\\uD83D\\uDE00"), "a", "\xC3\xA9\xF0\x9F\x98\x80");
}

UNIT_TEST(reads_every_encoding_as_the_same_text)
{
    expect(SLICE("k=\xC3\xA9"), "k", "\xC3\xA9");
    expect(SLICE("k=\xE9"), "k", "\xC3\xA9");
    expect(SLICE("\xEF\xBB\xBFk=\xC3\xA9"), "k", "\xC3\xA9");
    expect(SLICE("\xFF\xFEk\0=\0\xE9\0"), "k", "\xC3\xA9");
    expect(SLICE("\xFE\xFF\0k\0=\0\xE9"), "k", "\xC3\xA9");
}

UNIT_TEST(names_the_line_that_it_cannot_read)
{
    expect_refusal(SLICE("a=1\ndir=C:\\users\n"), "f:2: \\u must be followed by four");
    expect_refusal(SLICE("a=1\n\nb\0=2\n"), "f:3: this is not text");
}
