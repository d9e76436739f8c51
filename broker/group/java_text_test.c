#include "group/java_text.h"
#include "wire/base/unit_testing.h"

/* The hashes are what Java's String.hashCode() gives. */
UNIT_TEST(a_key_goes_where_kafka_puts_it)
{
    ck_assert_int_eq(java_partition_for(SLICE(""), 50), 0);
    ck_assert_int_eq(java_partition_for(SLICE("hello"), INT32_MAX), 99162322);
    ck_assert_int_eq(java_partition_for(SLICE("my-group"), INT32_MAX), 1906497762);
    ck_assert_int_eq(java_partition_for(SLICE("ž€🙂"), INT32_MAX), 21190931);
}

UNIT_TEST(the_lowest_hash_has_no_opposite_and_goes_to_partition_0)
{
    ck_assert_int_eq(java_partition_for(SLICE("polygenelubricants"), 50), 0);
}

UNIT_TEST(length_counts_utf16_units_and_one_for_each_fault)
{
    ck_assert_uint_eq(java_length(SLICE("až€🙂")), 5);
    ck_assert_uint_eq(java_length(SLICE("\xff\xe2\x82z\xf0")), 4);
}
