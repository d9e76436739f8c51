#include "config/protocol.h"

#include "wire/base/unit_testing.h"

static const char *level_of(const char *text)
{
    const struct protocol_level *protocol = protocol_find(slice_from(text));
    return protocol ? protocol->name : "none";
}

UNIT_TEST(a_release_stands_for_its_last_level)
{
    ck_assert_str_eq(level_of("2.8"), "2.8-IV1");
    ck_assert_str_eq(level_of("3.3"), "3.3-IV3");
    ck_assert_str_eq(level_of("3.3.1"), "3.3-IV3");
    ck_assert_str_eq(level_of("3.3.1-IV0"), "3.3-IV3");
    ck_assert_str_eq(level_of("3.3-IV1"), "3.3-IV1");
}

UNIT_TEST(levels_that_are_too_old_too_new_or_made_up_are_not_found)
{
    const char *texts[] = {"", "3", "3.", "2.7", "2.8-IV0", "0.10.2", "3.10", "3.9-IV1", "4.0"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_str_eq(level_of(texts[i]), "none");
}
