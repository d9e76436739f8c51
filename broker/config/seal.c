#include "config/seal.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <strings.h>

#include "wire/base/alloc.h"
#include "wire/base/base64.h"

#define DEFAULT_KEY_FACTORY "PBKDF2WithHmacSHA512"

enum {
    SALT_BYTES = 32,
    TAG_BYTES = 16,
    LONGEST_TEXT_BYTES = 1 << 20,
};

struct sealed {
    struct seal_recipe recipe;
    struct slice salt;
    struct slice iv;
};

static bool is_named(struct slice text, const char *name)
{
    return text.len == strlen(name) && strncasecmp(text.data, name, text.len) == 0;
}

static bool has_tag(struct seal_recipe recipe)
{
    return is_named(recipe.cipher, "AES/GCM/NoPadding");
}

/* This and the next give NULL for what we lack. */
static const EVP_CIPHER *cipher_of(struct seal_recipe recipe)
{
    bool is_gcm = has_tag(recipe);
    if (!is_gcm && !is_named(recipe.cipher, "AES/CBC/PKCS5Padding"))
        return NULL;
    switch (recipe.key_bits) {
    case 128:
        return is_gcm ? EVP_aes_128_gcm() : EVP_aes_128_cbc();
    case 192:
        return is_gcm ? EVP_aes_192_gcm() : EVP_aes_192_cbc();
    case 256:
        return is_gcm ? EVP_aes_256_gcm() : EVP_aes_256_cbc();
    default:
        return NULL;
    }
}

static const EVP_MD *digest_of(struct seal_recipe recipe)
{
    if (is_named(recipe.key_factory, DEFAULT_KEY_FACTORY))
        return EVP_sha512();
    if (is_named(recipe.key_factory, "PBKDF2WithHmacSHA256"))
        return EVP_sha256();
    return is_named(recipe.key_factory, "PBKDF2WithHmacSHA1") ? EVP_sha1() : NULL;
}

static const unsigned char *bytes_of(struct slice text)
{
    return (const unsigned char *)text.data;
}

static bool start_cipher(EVP_CIPHER_CTX *context, const struct sealed *how, const char *secret,
                         bool encrypts)
{
    const EVP_CIPHER *cipher = cipher_of(how->recipe);
    const EVP_MD *digest = digest_of(how->recipe);
    unsigned char key[EVP_MAX_KEY_LENGTH];
    bool started =
        cipher && digest && how->iv.len == (size_t)EVP_CIPHER_get_iv_length(cipher) &&
        how->recipe.iterations > 0 && how->recipe.iterations <= SEAL_MOST_ITERATIONS &&
        PKCS5_PBKDF2_HMAC(secret, (int)strlen(secret), bytes_of(how->salt), (int)how->salt.len,
                          how->recipe.iterations, digest, EVP_CIPHER_get_key_length(cipher), key) &&
        EVP_CipherInit_ex(context, cipher, NULL, key, bytes_of(how->iv), encrypts);
    OPENSSL_cleanse(key, sizeof key);
    return started;
}

/* As in Java, GCM's tag follows the encrypted bytes. Null on failure. */
static struct slice run_cipher(struct arena *arena, const struct sealed *how, const char *secret,
                               struct slice in, bool encrypts)
{
    int tag_len = has_tag(how->recipe) ? TAG_BYTES : 0;
    int in_len = (int)in.len - (encrypts ? 0 : tag_len), len = 0, last_len = 0;
    unsigned char *out = ARENA_NEW(arena, unsigned char, in.len + EVP_MAX_BLOCK_LENGTH + 1);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    INVARIANT(context);
    bool done =
        in_len >= 0 && start_cipher(context, how, secret, encrypts) &&
        EVP_CipherUpdate(context, out, &len, bytes_of(in), in_len) &&
        (!tag_len || encrypts ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_len, (char *)in.data + in_len)) &&
        EVP_CipherFinal_ex(context, out + len, &last_len);
    len += last_len;
    if (done && tag_len && encrypts) {
        done = EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_len, out + len);
        len += tag_len;
    }
    EVP_CIPHER_CTX_free(context);
    ERR_clear_error();
    out[len] = '\0';
    return done ? (struct slice){(char *)out, (size_t)len} : SLICE_NULL;
}

/* In Java's chars, of which the longest UTF-8 sequences make two. */
static int32_t java_length(struct slice text)
{
    int32_t chars = 0;
    for (size_t i = 0; i < text.len; i++)
        chars += ((bytes_of(text)[i] & 0xc0) != 0x80) + (bytes_of(text)[i] >= 0xf0);
    return chars;
}

static struct slice random_bytes(struct arena *arena, int count)
{
    unsigned char *bytes = ARENA_NEW(arena, unsigned char, count);
    INVARIANT(RAND_bytes(bytes, count) == 1);
    return (struct slice){(char *)bytes, (size_t)count};
}

struct slice seal_password(struct arena *arena, struct seal_recipe recipe, const char *secret,
                           struct slice password)
{
    if (!recipe.key_factory.data)
        recipe.key_factory = SLICE(DEFAULT_KEY_FACTORY);
    struct sealed how = {recipe, random_bytes(arena, SALT_BYTES),
                         random_bytes(arena, EVP_CIPHER_get_iv_length(cipher_of(recipe)))};
    struct slice encrypted = run_cipher(arena, &how, secret, password, true);
    INVARIANT(encrypted.data);
    return arena_printf(arena,
                        "encryptedPassword:%s,keyLength:%d,cipherAlgorithm:%.*s,"
                        "initializationVector:%s,keyFactoryAlgorithm:%.*s,salt:%s,iterations:%d,"
                        "passwordLength:%d%s",
                        base64_encode(arena, encrypted).data, recipe.key_bits,
                        SLICE_ARGS(recipe.cipher), base64_encode(arena, how.iv).data,
                        SLICE_ARGS(recipe.key_factory), base64_encode(arena, how.salt).data,
                        recipe.iterations, java_length(password),
                        has_tag(recipe) ? ",authenticationTagLength:128" : "");
}

/* Empty if it is absent. */
static struct slice field(struct slice sealed, const char *name)
{
    for (struct slice value, key; slice_split(&sealed, ',', &value);) {
        if (slice_split(&value, ':', &key) && slice_is(slice_trim(key), name) && value.data)
            return slice_trim(value);
    }
    return SLICE("");
}

struct slice seal_open(struct arena *arena, struct slice sealed, const char *secret)
{
    if (!secret || sealed.len > LONGEST_TEXT_BYTES)
        return SLICE_NULL;
    struct sealed how = {
        {field(sealed, "cipherAlgorithm"), .key_factory = field(sealed, "keyFactoryAlgorithm")},
        base64_decode(arena, field(sealed, "salt")),
        base64_decode(arena, field(sealed, "initializationVector"))};
    struct slice encrypted = base64_decode(arena, field(sealed, "encryptedPassword"));
    int32_t length;
    if (!encrypted.len || !how.salt.len ||
        !slice_to_i32(field(sealed, "keyLength"), &how.recipe.key_bits) ||
        !slice_to_i32(field(sealed, "iterations"), &how.recipe.iterations) ||
        !slice_to_i32(field(sealed, "passwordLength"), &length))
        return SLICE_NULL;
    /* CBC's padding fits one wrong key in 256, which the length then gives away. */
    struct slice password = run_cipher(arena, &how, secret, encrypted, false);
    return password.data && java_length(password) == length ? password : SLICE_NULL;
}
