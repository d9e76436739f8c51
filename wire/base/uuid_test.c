#include "wire/base/unit_testing.h"
#include "wire/base/uuid.h"

UNIT_TEST(text_is_unpadded_base64url)
{
    struct uuid id = {{0xfb, 0xff, [15] = 1}}, parsed;
    struct uuid_text formatted = uuid_format(id);
    ck_assert_str_eq(formatted.text, "-_8AAAAAAAAAAAAAAAAAAQ");
    ck_assert(uuid_parse(slice_from(formatted.text), &parsed) && uuid_equal(id, parsed));
    ck_assert(!uuid_parse(SLICE("+/8AAAAAAAAAAAAAAAAAAQ"), &parsed));
    ck_assert(!uuid_parse(SLICE("AAAA"), &parsed));
}

UNIT_TEST(a_new_id_never_looks_like_a_command_line_flag)
{
    struct uuid_text formatted = uuid_format(uuid_from_random((struct uuid){{0xfb}}));
    ck_assert_int_ne(formatted.text[0], '-');
}
