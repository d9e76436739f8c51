#include "wire/sasl/scram.h"

#include "wire/base/base64.h"
#include "wire/base/unit_testing.h"
#include "wire/sasl/plain.h"

/* The example of RFC 7677. */
#define CLIENT_NONCE "rOprNGfwEbeRWgbNEkqO"
#define SERVER_NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define NONCE CLIENT_NONCE SERVER_NONCE
#define SALT "W22ZaJ0SNY7soEsUEjb6gQ=="
#define PROOF "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="
#define CLIENT_FIRST "n,,n=user,r=" CLIENT_NONCE
#define SERVER_FIRST "r=" NONCE ",s=" SALT ",i=4096"
#define CLIENT_FINAL "c=biws,r=" NONCE ",p=" PROOF
#define SERVER_FINAL "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="

static struct arena arena;
static struct scram_exchange client;
static struct scram_exchange server;

static struct scram_key salted(const char *password, struct slice salt)
{
    return scram_salt_password(SASL_SCRAM_SHA_256, slice_from(password), salt, 4096);
}

static void restart(struct scram_exchange *exchange)
{
    arena_free(&exchange->arena);
    *exchange = (struct scram_exchange){.mechanism = SASL_SCRAM_SHA_256};
}

static struct slice challenge(const char *client_first)
{
    struct slice salt = base64_decode(&arena, SLICE(SALT));
    struct scram_key key = salted("pencil", salt);
    struct scram_credential credential =
        scram_credential_derive(SASL_SCRAM_SHA_256, scram_key_slice(&key), salt, 4096);
    restart(&server);
    ck_assert(scram_read_client_first(&server, slice_from(client_first)));
    return scram_write_server_first(&server, &credential, SLICE(SERVER_NONCE));
}

static bool client_takes(const char *server_first)
{
    restart(&client);
    struct slice first = scram_write_client_first(&client, "user", SLICE(CLIENT_NONCE));
    ck_assert_slice_eq(first, CLIENT_FIRST);
    return scram_read_server_first(&client, slice_from(server_first));
}

static struct slice prove(const char *password)
{
    struct scram_key key = salted(password, client.credential.salt);
    return scram_write_client_final(&client, &key);
}

UNIT_TEST(both_sides_follow_the_standards_example)
{
    struct slice message = challenge(CLIENT_FIRST);
    ck_assert_slice_eq(message, SERVER_FIRST);
    message = scram_check_client_final(&server, SLICE(CLIENT_FINAL));
    ck_assert_slice_eq(message, SERVER_FINAL);

    ck_assert(client_takes(SERVER_FIRST));
    message = prove("pencil");
    ck_assert_slice_eq(message, CLIENT_FINAL);
    ck_assert(scram_check_server_final(&client, SLICE(SERVER_FINAL)));
    ck_assert(!scram_check_server_final(&client, SLICE("v=" PROOF)));
    ck_assert(!scram_check_server_final(&client, SLICE("e=invalid-proof")));
    ck_assert(!scram_check_server_final(&client, SLICE("v=")));
}

UNIT_TEST(a_proof_holds_only_for_its_password_nonce_and_header)
{
    static const struct {
        const char *password;
        const char *nonce;
        const char *client_first;
        bool holds;
    } cases[] = {
        {"pencil", NONCE, CLIENT_FIRST, true},
        {"pencil", CLIENT_NONCE NONCE, CLIENT_FIRST, true},
        {"pen", NONCE, CLIENT_FIRST, false},
        {"pencil", CLIENT_NONCE "other", CLIENT_FIRST, false},
        {"pencil", "x" NONCE, CLIENT_FIRST, false},
        {"pencil", NONCE, "y,,n=user,r=" CLIENT_NONCE, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert(client_takes(SERVER_FIRST));
        client.nonce = slice_from(cases[i].nonce);
        challenge(cases[i].client_first);
        bool holds = scram_check_client_final(&server, prove(cases[i].password)).data != NULL;
        ck_assert_msg(holds == cases[i].holds, "case %zu", i);
    }
}

UNIT_TEST(no_part_of_a_final_message_passes_for_the_whole)
{
    challenge(CLIENT_FIRST);
    struct slice transcript = server.transcript;
    /* Without its last byte it only lacks padding. */
    for (size_t len = 0; len < strlen(CLIENT_FINAL) - 1; len++) {
        server.transcript = transcript;
        ck_assert_ptr_null(
            scram_check_client_final(&server, (struct slice){CLIENT_FINAL, len}).data);
    }
}

UNIT_TEST(names_are_escaped_and_a_malformed_opening_is_refused)
{
    restart(&client);
    struct slice first = scram_write_client_first(&client, "a=b,\xc3\xa9", SLICE("x"));
    ck_assert_slice_eq(first, "n,,n=a=3Db=2C\xc3\xa9,r=x");
    challenge(first.data);
    ck_assert_slice_eq(server.user, "a=b,\xc3\xa9");
    challenge("n,a=boss,n=u,r=x,other=1,tokenauth=true");
    ck_assert_slice_eq(server.acts_for, "boss");
    ck_assert(server.names_token);

    static const char *const malformed[] = {
        "",
        "n",
        "n,,",
        "n,,n=u",
        "n,,n=,r=x",
        "n,,n=u,r=",
        "n,,r=x,n=u",
        "n,,n=a=b,r=x",
        "n,,n=a=,r=x",
        "n,,n=u,r=x y",
        "n,x,n=u,r=x",
        "n,,m=1,n=u,r=x",
        "p=tls-unique,,n=u,r=x",
    };
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        restart(&server);
        ck_assert_msg(!scram_read_client_first(&server, slice_from(malformed[i])), "%zu", i);
    }
    ck_assert(!scram_read_client_first(&server, SLICE("n,,n=u\0v,r=x")));
}

UNIT_TEST(a_client_refuses_a_weak_endless_or_foreign_challenge)
{
    ck_assert(!client_takes("r=" NONCE ",s=" SALT ",i=4095"));
    ck_assert(!client_takes("r=" NONCE ",s=" SALT ",i=2000000000"));
    ck_assert(!client_takes("r=" NONCE ",s=!,i=4096"));
    ck_assert(!client_takes("r=" CLIENT_NONCE ",s=" SALT ",i=4096"));
    ck_assert(!client_takes("r=x" NONCE ",s=" SALT ",i=4096"));
}

UNIT_TEST(a_credential_is_stored_as_kafka_stores_it)
{
    static const char kafkas[] =
        "salt=c2FsdDEyMzQ=,stored_key=rBCcLnzUpxD7V7S5sXylN71ynx5x6AUttvgFULh5FDE=,"
        "server_key=H1QY/34IzTLY/la8WdcwKESG8cgPfGuzpgIohc8JY88=,iterations=4096";
    struct scram_key key = salted("pw", SLICE("salt1234"));
    struct scram_credential credential =
        scram_credential_derive(SASL_SCRAM_SHA_256, scram_key_slice(&key), SLICE("salt1234"), 4096);
    ck_assert_str_eq(scram_credential_format(&arena, &credential).data, kafkas);

    ck_assert(scram_credential_parse(&arena, SASL_SCRAM_SHA_256, slice_from(kafkas), &credential));
    ck_assert_str_eq(scram_credential_format(&arena, &credential).data, kafkas);
    ck_assert(!scram_credential_parse(&arena, SASL_SCRAM_SHA_512, slice_from(kafkas), &credential));
    for (size_t len = 0; len <= strlen(kafkas) - strlen("4096"); len++)
        ck_assert(!scram_credential_parse(&arena, SASL_SCRAM_SHA_256, (struct slice){kafkas, len},
                                          &credential));
}

UNIT_TEST(a_plain_message_is_read_as_it_was_written)
{
    struct slice token = plain_format(&arena, "a b", "c d");
    ck_assert(slice_equal(token, SLICE("\0a b\0c d")));
    struct plain_message message;
    ck_assert(plain_parse(token, &message));
    ck_assert(slice_is(message.user, "a b") && slice_is(message.password, "c d"));
    arena_free(&arena);
}
