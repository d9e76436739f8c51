#include "config/seal.h"

#include "wire/base/unit_testing.h"

#define SECRET  \
    "s\xc3\xa9" \
    "cret"
#define PASSWORD "p\xc3\xa4ss\xf0\x9f\x94\x91"

/* Made by Kafka 3.9.2. */
static const char *const kafkas[] = {
    "initializationVector:gbD54XBVz7N0mEEcHa27Wg==,keyLength:128,salt:"
    "zRX0q2Oa4QIiyqJbVyju6AYHCXJw3LJhtK24XmsnZnGVacNfqbTMEmE8++5Fga2rKQJTDZZKIZM6p0FW+"
    "LNmk3dFzCo6RAKfhSpfqJnCE6LJpMdLuIX9vWY8cEhSGVGr9fwEpSqnoIwUxcPf7IgWQJu8EKXmqdGJ/"
    "DF8k2hHmwEFnPdjuy9ZeCM2dFP9QGtyZwx0XBvjNQdonqj8d+"
    "xea1OBwTKopTSl901bPGwWGeDdjtubzFSIcFcRHcr2FuoXqoiOXzEVUtnsjjB9BmfyCUNtm4rpZf2FofLtTbtWSFlirMUb"
    "iEBoTtEaaLQY764wtW2RMCLPkNWAbl/"
    "MzqHWzQ==,keyFactoryAlgorithm:PBKDF2WithHmacSHA512,cipherAlgorithm:AES/CBC/"
    "PKCS5Padding,iterations:4096,passwordLength:6,encryptedPassword:tlUIDX/rTZ7gwRRqdUuHHw==",
    "initializationVector:Vp4ZbiBs+FBv4kj4,keyLength:256,salt:A1T+"
    "IUfaHAuJdKGIEDY2BnwAlKASJ2MPPUu29cO/6wiiR2jbcQAp/"
    "UGHxt8wBmHpP20eFi40JNsxgxKt5yShlUbipiOwXn9JijWb/"
    "u3Qlh8+slGqKZTJjo7UdklZXc4oAWYEz2F1I4xRKjvWPkByCNzyDEAcOWjDjBlX9w+BMo4JKP+iUGJOemb/"
    "WdZX4iT4lvcLq5NFwbg6sd7Kg8yRCGp+"
    "9Wcpq7DmfMtYpegaOFGfIPnWJf22eTIZTwVA1dZQvA7BC2eJkT5dx7mwlyfj7SKS+4K3LDD0qno1+GDPI3hiYa/"
    "E3h1Y8bHwdERTTyjoGg+aE7EojtgIYTjRIRa7gw==,keyFactoryAlgorithm:PBKDF2WithHmacSHA1,"
    "cipherAlgorithm:AES/GCM/"
    "NoPadding,authenticationTagLength:128,iterations:1024,passwordLength:6,encryptedPassword:"
    "nuQQoC8rNbJ21PpFdN0fu3UnhaHH74LfZQ==",
};

UNIT_TEST(what_kafka_encrypted_opens_with_its_secret_only)
{
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(kafkas); i++) {
        ck_assert_pstr_eq(seal_open(&arena, slice_from(kafkas[i]), SECRET).data, PASSWORD);
        ck_assert_ptr_null(seal_open(&arena, slice_from(kafkas[i]), "another").data);
        ck_assert_ptr_null(seal_open(&arena, slice_from(kafkas[i]), NULL).data);
    }
    arena_free(&arena);
}

UNIT_TEST(a_text_that_is_cut_short_does_not_open)
{
    struct arena arena = {0};
    struct slice cut = slice_from(kafkas[1]);
    for (cut.len -= strlen("Q=="); cut.len > 0; cut.len--)
        ck_assert_ptr_null(seal_open(&arena, cut, SECRET).data);
    arena_free(&arena);
}

UNIT_TEST(every_recipe_opens_again_and_never_gives_the_same_text)
{
    static const char *const ciphers[] = {"AES/CBC/PKCS5Padding", "aes/gcm/nopadding"};
    static const char *const passwords[] = {"", PASSWORD, "sixteen letters."};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(ciphers) * COUNT_OF(passwords); i++) {
        struct seal_recipe recipe = {slice_from(ciphers[i % 2]), SLICE_NULL,
                                     128 + 64 * (int32_t)(i % 3), 1024};
        struct slice password = slice_from(passwords[i % 3]);
        struct slice sealed = seal_password(&arena, recipe, SECRET, password);
        ck_assert_pstr_eq(seal_open(&arena, sealed, SECRET).data, password.data);
        ck_assert(!slice_equal(sealed, seal_password(&arena, recipe, SECRET, password)));
    }
    arena_free(&arena);
}
