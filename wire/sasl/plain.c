#include "wire/sasl/plain.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

struct slice plain_format(struct arena *arena, const char *user, const char *password)
{
    struct slice message = arena_printf(arena, " %s %s", user, password);
    char *bytes = (char *)message.data;
    bytes[0] = bytes[1 + strlen(user)] = '\0';
    return message;
}

bool plain_parse(struct slice token, struct plain_message *message)
{
    return slice_split(&token, '\0', &message->acts_for) &&
           slice_split(&token, '\0', &message->user) &&
           slice_split(&token, '\0', &message->password) && !token.data;
}

bool plain_passwords_equal(struct slice a, struct slice b)
{
    unsigned char hash_a[SHA256_DIGEST_LENGTH];
    unsigned char hash_b[SHA256_DIGEST_LENGTH];
    INVARIANT(SHA256((const unsigned char *)a.data, a.len, hash_a));
    INVARIANT(SHA256((const unsigned char *)b.data, b.len, hash_b));
    return CRYPTO_memcmp(hash_a, hash_b, sizeof hash_a) == 0;
}
