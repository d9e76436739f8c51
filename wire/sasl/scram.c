#include "wire/sasl/scram.h"

#include <ctype.h>
#include <openssl/crypto.h>

#include "wire/base/base64.h"
#include "wire/base/buf.h"

/* Kafka's tools can write more than its brokers let a request store. */
enum {
    MOST_ITERATIONS_OBEYED = 1000 * 1000
};

/* Takes NAME=value off a list of attributes. */
static bool take(struct slice *rest, char name, struct slice *value)
{
    if (!slice_split(rest, ',', value) || value->len < 3 || value->data[0] != name ||
        value->data[1] != '=')
        return false;
    *value = slice_skip(*value, 2);
    return true;
}

static bool holds_nul(struct slice text)
{
    return text.len && memchr(text.data, '\0', text.len);
}

static bool is_nonce(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isgraph((unsigned char)text.data[i]))
            return false;
    }
    return true;
}

static bool unescape_name(struct arena *arena, struct slice escaped, struct slice *name)
{
    char *text = ARENA_NEW(arena, char, escaped.len + 1);
    *name = (struct slice){text, 0};
    while (escaped.len) {
        bool is_comma = slice_starts_with(escaped, SLICE("=2C"));
        bool is_escape = escaped.data[0] == '=';
        if (is_escape && !is_comma && !slice_starts_with(escaped, SLICE("=3D")))
            return false;
        text[name->len++] = (char)(is_comma ? ',' : escaped.data[0]);
        escaped = slice_skip(escaped, is_escape ? 3 : 1);
    }
    return true;
}

/* "y" says that the client could bind to the channel, but sees that we do not offer it. */
static bool read_header(struct scram_exchange *exchange, struct slice *rest)
{
    struct slice binding;
    struct slice acts_for;
    struct slice escaped;
    return slice_split(rest, ',', &binding) && (slice_is(binding, "n") || slice_is(binding, "y")) &&
           slice_split(rest, ',', &acts_for) &&
           (acts_for.len == 0 || (take(&acts_for, 'a', &escaped) &&
                                  unescape_name(&exchange->arena, escaped, &exchange->acts_for)));
}

bool scram_read_client_first(struct scram_exchange *exchange, struct slice message)
{
    message = arena_copy(&exchange->arena, message);
    struct slice rest = message;
    if (holds_nul(message) || !read_header(exchange, &rest))
        return false;
    exchange->header = (struct slice){message.data, message.len - rest.len};
    exchange->transcript = rest;

    struct slice user;
    if (!take(&rest, 'n', &user) || !unescape_name(&exchange->arena, user, &exchange->user) ||
        !take(&rest, 'r', &exchange->client_nonce) || !is_nonce(exchange->client_nonce))
        return false;
    for (struct slice extension; slice_split(&rest, ',', &extension);)
        exchange->names_token = exchange->names_token || slice_is(extension, "tokenauth=true");
    return true;
}

static void add_to_transcript(struct scram_exchange *exchange, struct slice message)
{
    exchange->transcript = arena_printf(&exchange->arena, "%.*s,%.*s",
                                        SLICE_ARGS(exchange->transcript), SLICE_ARGS(message));
}

struct slice scram_write_server_first(struct scram_exchange *exchange,
                                      const struct scram_credential *credential,
                                      struct slice server_nonce)
{
    struct arena *arena = &exchange->arena;
    exchange->credential = *credential;
    exchange->credential.salt = arena_copy(arena, credential->salt);
    exchange->nonce = arena_printf(arena, "%.*s%.*s", SLICE_ARGS(exchange->client_nonce),
                                   SLICE_ARGS(server_nonce));
    struct slice message =
        arena_printf(arena, "r=%s,s=%s,i=%d", exchange->nonce.data,
                     base64_encode(arena, credential->salt).data, credential->iterations);
    add_to_transcript(exchange, message);
    return message;
}

static struct scram_key sign(const struct scram_exchange *exchange, const struct scram_key *key)
{
    return scram_hmac(exchange->mechanism, scram_key_slice(key), exchange->transcript);
}

/* Turns a client key into its proof, and back. */
static struct scram_key mask(const struct scram_exchange *exchange, struct slice bytes)
{
    struct scram_key masked = sign(exchange, &exchange->credential.stored_key);
    INVARIANT(bytes.len == masked.len);
    for (size_t i = 0; i < masked.len; i++)
        masked.bytes[i] ^= (unsigned char)bytes.data[i];
    return masked;
}

static bool key_is(const struct scram_key *key, struct slice bytes)
{
    return bytes.len == key->len && CRYPTO_memcmp(key->bytes, bytes.data, bytes.len) == 0;
}

/* librdkafka before 2.6.1 puts its own nonce in front once more. */
static bool is_our_nonce(const struct scram_exchange *exchange, struct slice nonce)
{
    if (nonce.len > exchange->nonce.len && slice_starts_with(nonce, exchange->client_nonce))
        nonce = slice_skip(nonce, exchange->client_nonce.len);
    return slice_equal(nonce, exchange->nonce);
}

struct slice scram_check_client_final(struct scram_exchange *exchange, struct slice message)
{
    struct arena *arena = &exchange->arena;
    const char *last_comma = message.len ? memrchr(message.data, ',', message.len) : NULL;
    if (!last_comma || holds_nul(message))
        return SLICE_NULL;
    struct slice signed_part = {message.data, (size_t)(last_comma - message.data)};
    struct slice last = slice_skip(message, signed_part.len + 1);
    struct slice rest = signed_part;
    struct slice header;
    struct slice nonce;
    struct slice proof;
    if (!take(&rest, 'c', &header) || !take(&rest, 'r', &nonce) || !take(&last, 'p', &proof) ||
        !slice_equal(base64_decode(arena, header), exchange->header) ||
        !is_our_nonce(exchange, nonce))
        return SLICE_NULL;
    proof = base64_decode(arena, proof);
    if (proof.len != scram_key_len(exchange->mechanism))
        return SLICE_NULL;

    add_to_transcript(exchange, signed_part);
    struct scram_key client_key = mask(exchange, proof);
    struct scram_key stored_key = scram_hash(exchange->mechanism, scram_key_slice(&client_key));
    if (!key_is(&exchange->credential.stored_key, scram_key_slice(&stored_key)))
        return SLICE_NULL;
    struct scram_key signature = sign(exchange, &exchange->credential.server_key);
    return arena_printf(arena, "v=%s", base64_encode(arena, scram_key_slice(&signature)).data);
}

struct slice scram_write_client_first(struct scram_exchange *exchange, const char *user,
                                      struct slice client_nonce)
{
    struct buf name = {0};
    for (const char *at = user; *at; at++)
        buf_printf(&name, *at == ',' || *at == '=' ? "=%02X" : "%c", *at);
    exchange->header = SLICE("n,,");
    exchange->client_nonce = arena_copy(&exchange->arena, client_nonce);
    struct slice message = arena_printf(&exchange->arena, "%sn=%s,r=%.*s", exchange->header.data,
                                        buf_text(&name), SLICE_ARGS(client_nonce));
    buf_free(&name);
    exchange->transcript = slice_skip(message, exchange->header.len);
    return message;
}

bool scram_read_server_first(struct scram_exchange *exchange, struct slice message)
{
    struct scram_credential *credential = &exchange->credential;
    struct slice rest = arena_copy(&exchange->arena, message);
    struct slice salt;
    struct slice iterations;
    if (holds_nul(message) || !take(&rest, 'r', &exchange->nonce) || !take(&rest, 's', &salt) ||
        !take(&rest, 'i', &iterations) || !slice_to_i32(iterations, &credential->iterations))
        return false;
    credential->salt = base64_decode(&exchange->arena, salt);
    add_to_transcript(exchange, message);
    return credential->salt.len > 0 && credential->iterations >= SCRAM_LEAST_ITERATIONS &&
           credential->iterations <= MOST_ITERATIONS_OBEYED &&
           exchange->nonce.len > exchange->client_nonce.len &&
           slice_starts_with(exchange->nonce, exchange->client_nonce);
}

struct slice scram_write_client_final(struct scram_exchange *exchange,
                                      const struct scram_key *salted_password)
{
    struct arena *arena = &exchange->arena;
    struct slice salted = scram_key_slice(salted_password);
    exchange->credential = scram_credential_derive(
        exchange->mechanism, salted, exchange->credential.salt, exchange->credential.iterations);
    struct slice signed_part =
        arena_printf(arena, "c=%s,r=%.*s", base64_encode(arena, exchange->header).data,
                     SLICE_ARGS(exchange->nonce));
    add_to_transcript(exchange, signed_part);
    struct scram_key client_key = scram_client_key(exchange->mechanism, salted);
    struct scram_key proof = mask(exchange, scram_key_slice(&client_key));
    return arena_printf(arena, "%s,p=%s", signed_part.data,
                        base64_encode(arena, scram_key_slice(&proof)).data);
}

bool scram_check_server_final(struct scram_exchange *exchange, struct slice message)
{
    struct scram_key expected = sign(exchange, &exchange->credential.server_key);
    struct slice signature;
    return take(&message, 'v', &signature) &&
           key_is(&expected, base64_decode(&exchange->arena, signature));
}
