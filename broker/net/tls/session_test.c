#include "net/tls/session.h"

#include <errno.h>
#include <malloc.h>
#include <openssl/crypto.h>

#include "net/tls/tls_testing.h"
#include "wire/base/unit_testing.h"

static const char *const versions[] = {"TLSv1.2", "TLSv1.3"};

/* Of a session of OpenSSL's without its buffers, which can be twice that. */
enum {
    LEAST_STATE_BYTES = 8 * 1024
};

static size_t openssl_bytes;

static void *counted_realloc(void *old, size_t size, UNUSED const char *file, UNUSED int line)
{
    openssl_bytes -= malloc_usable_size(old);
    void *memory = xrealloc(old, 1, size);
    openssl_bytes += malloc_usable_size(memory);
    return memory;
}

static void *counted_malloc(size_t size, const char *file, int line)
{
    return counted_realloc(NULL, size, file, line);
}

static void counted_free(void *memory, UNUSED const char *file, UNUSED int line)
{
    openssl_bytes -= malloc_usable_size(memory);
    free(memory);
}

__attribute__((constructor)) static void count_openssl_memory(void)
{
    INVARIANT(CRYPTO_set_mem_functions(counted_malloc, counted_realloc, counted_free));
}

struct pair {
    struct tls_contexts contexts;
    struct tls_session *client, *server;
};

static struct pair shake_hands(const char *version)
{
    struct pair pair = {.contexts = tls_testing_contexts(version)};
    struct tls_session *ends[] = {pair.client = tls_session_new(pair.contexts.client, "localhost"),
                                  pair.server = tls_session_new(pair.contexts.server, NULL)};
    int results[] = {-EAGAIN, -EAGAIN};
    struct buf flight = {0};
    for (size_t turn = 0; results[turn]; turn = !turn) {
        struct buf answer = {0};
        struct slice input = buf_slice(&flight);
        results[turn] = tls_session_handshake(ends[turn], &input, &answer);
        ck_assert_int_ne(results[turn], -EPROTO);
        buf_free(&flight);
        flight = answer;
    }
    buf_free(&flight);
    return pair;
}

static void free_pair(struct pair pair)
{
    tls_session_free(pair.client);
    tls_session_free(pair.server);
    tls_context_unref(pair.contexts.client);
    tls_context_unref(pair.contexts.server);
}

/* Returns how many bytes that took on the wire. */
static size_t carry(struct tls_session *from, struct tls_session *to, size_t len)
{
    char *sent = xmalloc(len), *received = xmalloc(len);
    for (size_t i = 0; i < len; i++)
        sent[i] = (char)(i % 251);
    struct buf wire = {0}, answer = {0};
    ck_assert_int_eq(tls_session_encrypt(from, (struct slice){sent, len}, &wire), 0);
    struct slice input = buf_slice(&wire);
    ck_assert_int_eq(tls_session_decrypt(to, &input, received, len, &answer), (ssize_t)len);
    ck_assert_mem_eq(received, sent, len);
    ck_assert_uint_eq(input.len + answer.len, 0);
    size_t wire_bytes = wire.len;
    buf_free(&wire);
    free(sent);
    free(received);
    return wire_bytes;
}

UNIT_TEST(an_idle_session_holds_no_buffer_even_with_half_a_record_waiting)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct pair pair = shake_hands(versions[i]);
        carry(pair.client, pair.server, 100000);
        carry(pair.server, pair.client, 100000);
        struct buf wire = {0};
        ck_assert_int_eq(tls_session_encrypt(pair.client, SLICE("cut short"), &wire), 0);
        struct slice input = {wire.data, wire.len - 1};
        char into[16];
        ck_assert_int_eq(tls_session_decrypt(pair.server, &input, into, sizeof into, NULL),
                         -EAGAIN);
        ck_assert_uint_eq(input.len, wire.len - 1);

        size_t before = openssl_bytes;
        tls_session_free(pair.server);
        ck_assert_uint_lt(before - openssl_bytes, LEAST_STATE_BYTES + TLS_RECORD_BYTES);
        pair.server = tls_session_new(pair.contexts.server, NULL);
        buf_free(&wire);
        free_pair(pair);
    }
}

UNIT_TEST(a_key_is_replaced_before_it_wears_out)
{
    struct pair pair = shake_hands("TLSv1.3");
    pair.contexts.server->records_per_key = 3;
    size_t usual = carry(pair.server, pair.client, 10), updates = 0;
    for (int i = 0; i < 12; i++)
        updates += carry(pair.server, pair.client, 10) > usual;
    ck_assert_uint_eq(updates, 3);
    free_pair(pair);
}

UNIT_TEST(what_preceded_a_forged_record_is_delivered_and_nothing_after_it)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct pair pair = shake_hands(versions[i]);
        struct buf wire = {0}, alert = {0};
        for (int record = 0; record < 3; record++)
            ck_assert_int_eq(tls_session_encrypt(pair.client, SLICE("word"), &wire), 0);
        wire.data[wire.len / 2] ^= 1;

        struct slice input = buf_slice(&wire);
        char into[16];
        ck_assert_int_eq(tls_session_decrypt(pair.server, &input, into, sizeof into, &alert), 4);
        ck_assert(tls_session_holds_more(pair.server));
        ck_assert_int_eq(tls_session_decrypt(pair.server, &input, into, sizeof into, &alert),
                         -EPROTO);
        buf_free(&wire);
        buf_free(&alert);
        free_pair(pair);
    }
}
