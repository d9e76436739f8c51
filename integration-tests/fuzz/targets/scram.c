/* The input as each message of SCRAM and PLAIN, and as a stored credential. Nothing that was made
 * without the password may pass for a proof. */
#include "wire/sasl/scram.h"

#include "integration-tests/fuzz/fuzz.h"
#include "wire/batch.h"
#include "wire/sasl/plain.h"

/* Those of the seeds, so that they get as far as their proofs. */
#define CLIENT_NONCE "rOprNGfwEbeRWgbNEkqO"
#define SERVER_NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"

/* Stands in for the salted password, which takes too long to make. */
static struct scram_key secret(enum sasl_mechanism mechanism)
{
    return scram_hash(mechanism, SLICE("secret"));
}

static void serve(enum sasl_mechanism mechanism, struct slice first, struct slice final)
{
    struct scram_exchange server = {.mechanism = mechanism};
    if (scram_read_client_first(&server, first)) {
        INVARIANT(!memchr(server.user.data, '\0', server.user.len));
        struct scram_key key = secret(mechanism);
        struct scram_credential credential = scram_credential_derive(
            mechanism, scram_key_slice(&key), SLICE("salt"), SCRAM_LEAST_ITERATIONS);
        scram_write_server_first(&server, &credential, SLICE(SERVER_NONCE));
        INVARIANT(!scram_check_client_final(&server, final).data);
    }
    arena_free(&server.arena);
}

static void log_in(enum sasl_mechanism mechanism, struct slice first, struct slice final)
{
    struct scram_exchange client = {.mechanism = mechanism};
    scram_write_client_first(&client, "user", SLICE(CLIENT_NONCE));
    if (scram_read_server_first(&client, first)) {
        struct scram_key key = secret(mechanism);
        scram_write_client_final(&client, &key);
        INVARIANT(!scram_check_server_final(&client, final));
    }
    arena_free(&client.arena);
}

static void read_credential(enum sasl_mechanism mechanism, struct slice text)
{
    struct arena arena = {0};
    struct scram_credential credential;
    if (scram_credential_parse(&arena, mechanism, text, &credential))
        INVARIANT(scram_credential_parse(
            &arena, mechanism, scram_credential_format(&arena, &credential), &credential));
    arena_free(&arena);
}

static void run(struct slice input)
{
    enum sasl_mechanism mechanism = crc32c(input) % 4 ? SASL_SCRAM_SHA_256 : SASL_SCRAM_SHA_512;
    serve(mechanism, input, input);
    serve(mechanism, SLICE("n,,n=user,r=" CLIENT_NONCE), input);
    log_in(mechanism, input, input);
    log_in(mechanism, SLICE("r=" CLIENT_NONCE SERVER_NONCE ",s=c2FsdA==,i=4096"), input);
    read_credential(mechanism, input);

    struct plain_message plain;
    if (plain_parse(input, &plain))
        INVARIANT(plain.acts_for.len + plain.user.len + plain.password.len + 2 == input.len);
}

FUZZ_TARGET("scram", .run = run)
