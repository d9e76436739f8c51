#include "wire/base/base64.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(padding_is_written_and_optional_and_nothing_else_is_tolerated)
{
    struct arena arena = {0};
    static const char *const pairs[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xfb\xff", "+/8="}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        ck_assert_str_eq(base64_encode(&arena, slice_from(pairs[i][0])).data, pairs[i][1]);
        ck_assert(slice_is(base64_decode(&arena, slice_from(pairs[i][1])), pairs[i][0]));
    }
    ck_assert(slice_is(base64_decode(&arena, SLICE("Zm9vZg")), "foof"));

    static const char *const malformed[] = {
        "Z", "Z===", "Zg=", "Zm9v=", " Zg==", "Zg==Zg==", "-_8="};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        ck_assert_ptr_null(base64_decode(&arena, slice_from(malformed[i])).data);
    arena_free(&arena);
}
