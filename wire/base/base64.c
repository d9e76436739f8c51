#include "wire/base/base64.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/evp.h>

struct slice base64_encode(struct arena *arena, struct slice bytes)
{
    INVARIANT(bytes.len < INT_MAX / 2);
    unsigned char *text = arena_alloc(arena, bytes.len / 3 * 4 + 5, 1);
    int len = EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.len);
    return (struct slice){(const char *)text, (size_t)len};
}

/* OpenSSL passes over white space and stray padding, and counts padding as bytes. */
struct slice base64_decode(struct arena *arena, struct slice text)
{
    size_t digits = 0;
    while (digits < text.len && (isalnum((unsigned char)text.data[digits]) ||
                                 text.data[digits] == '+' || text.data[digits] == '/'))
        digits++;
    size_t padded_len = (digits + 3) / 4 * 4;
    struct slice padding = slice_skip(text, digits);
    if (digits % 4 == 1 || digits >= INT_MAX / 2 ||
        (padding.len && !slice_equal(padding, (struct slice){"===", padded_len - digits})))
        return SLICE_NULL;

    unsigned char *padded = arena_alloc(arena, padded_len + 1, 1);
    memset(padded, '=', padded_len);
    if (digits)
        memcpy(padded, text.data, digits);
    unsigned char *bytes = arena_alloc(arena, padded_len / 4 * 3 + 1, 1);
    if (EVP_DecodeBlock(bytes, padded, (int)padded_len) < 0)
        return SLICE_NULL;
    return (struct slice){(const char *)bytes, digits * 3 / 4};
}
