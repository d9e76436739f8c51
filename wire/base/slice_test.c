#include "wire/base/slice.h"
#include "wire/base/unit_testing.h"

UNIT_TEST(reads_the_extreme_numbers_and_nothing_beyond)
{
    int64_t value;
    ck_assert(slice_to_i64(SLICE("-9223372036854775808"), &value) && value == INT64_MIN);
    ck_assert(slice_to_i64(SLICE("+9223372036854775807"), &value) && value == INT64_MAX);
    const char *bad[] = {"9223372036854775808", "", "-", "1 ", "0x1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!slice_to_i64(slice_from(bad[i]), &value), "read \"%s\"", bad[i]);
}

UNIT_TEST(splitting_keeps_empty_parts)
{
    struct slice rest = SLICE("a,,b,"), part;
    const char *parts[] = {"a", "", "b", ""};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ck_assert(slice_split(&rest, ',', &part));
        ck_assert_slice_eq(part, parts[i]);
    }
    ck_assert(!slice_split(&rest, ',', &part));
}
