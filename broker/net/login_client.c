#include "net/login_client.h"

#include <errno.h>

#include "wire/errors.h"
#include "wire/messages.h"
#include "wire/sasl/plain.h"
#include "wire/sasl/scram.h"

/* Every broker since Kafka 2.2 has these. */
enum {
    HANDSHAKE_VERSION = 1,
    AUTHENTICATE_VERSION = 1,
};

enum awaited {
    AWAITS_HANDSHAKE,
    AWAITS_CHALLENGE,
    AWAITS_VERDICT,
};

struct login_client {
    struct net *net;
    login_send_cb *send;
    void *arg;
    enum awaited awaited;
    const char *user;
    const char *password;
    struct scram_exchange scram; /* Its mechanism and arena serve PLAIN too. */

    /* While a worker salts the password, nothing above may change or be freed. */
    bool is_salting;
    bool is_abandoned;
    struct salted_password salted;
};

static void send_token(struct login_client *client, struct slice token, enum awaited awaited)
{
    client->awaited = awaited;
    client->send(client->arg, API_SASL_AUTHENTICATE, AUTHENTICATE_VERSION,
                 &(struct sasl_authenticate_request){.auth_bytes = token});
}

static void send_proof(struct login_client *client)
{
    send_token(client, scram_write_client_final(&client->scram, &client->net->salted_password.key),
               AWAITS_VERDICT);
}

static void salt_password(void *arg)
{
    struct login_client *client = arg;
    const struct scram_credential *asked = &client->scram.credential;
    client->salted.key = scram_salt_password(client->scram.mechanism, slice_from(client->password),
                                             asked->salt, asked->iterations);
}

static void password_salted(void *arg)
{
    struct login_client *client = arg;
    client->is_salting = false;
    if (client->is_abandoned) {
        login_client_free(client);
        return;
    }
    client->net->salted_password = client->salted;
    send_proof(client);
}

/* Every broker has the same salt for us, so only the first login waits for a worker. */
static void answer_challenge(struct login_client *client)
{
    struct scram_exchange *scram = &client->scram;
    struct slice inputs =
        arena_printf(&scram->arena, "%d %s", scram->credential.iterations, client->password);
    client->salted.inputs = scram_hmac(scram->mechanism, scram->credential.salt, inputs);
    if (slice_equal(scram_key_slice(&client->salted.inputs),
                    scram_key_slice(&client->net->salted_password.inputs))) {
        send_proof(client);
        return;
    }
    client->is_salting = true;
    os_submit(client->net->os, LANE_URGENT, salt_password, password_salted, client);
}

static void explain_handshake(struct login_client *client,
                              const struct sasl_handshake_response *response,
                              struct problem *problem)
{
    struct buf offered = {0};
    WIRE_EACH (name, response, mechanisms)
        buf_printf(&offered, "%s%.*s", offered.len ? ", " : "", SLICE_ARGS(*name));
    if (response->error_code == KAFKA_UNSUPPORTED_SASL_MECHANISM)
        problem_set(problem, "it offers %s, not %s", buf_text(&offered),
                    sasl_mechanism_name(client->scram.mechanism));
    else
        problem_set(problem, "its listener does not use SASL; check the security protocol");
    buf_free(&offered);
}

static int hear_handshake(struct login_client *client,
                          const struct sasl_handshake_response *response, struct problem *problem)
{
    struct scram_exchange *scram = &client->scram;
    if (response->error_code) {
        explain_handshake(client, response, problem);
        return -EACCES;
    }
    if (scram->mechanism == SASL_PLAIN) {
        send_token(client, plain_format(&scram->arena, client->user, client->password),
                   AWAITS_VERDICT);
    } else {
        uint64_t seed[] = {os_random(client->net->os), os_random(client->net->os)};
        struct slice nonce = scram_word(&scram->arena, SLICE_OF(seed));
        send_token(client, scram_write_client_first(scram, client->user, nonce), AWAITS_CHALLENGE);
    }
    return -EINPROGRESS;
}

int login_client_hear(struct login_client *client, const void *response, int64_t *lifetime_ms,
                      struct problem *problem)
{
    INVARIANT(!client->is_salting);
    if (client->awaited == AWAITS_HANDSHAKE)
        return hear_handshake(client, response, problem);

    const struct sasl_authenticate_response *answer = response;
    struct scram_exchange *scram = &client->scram;
    if (answer->error_code) {
        problem_set(problem, "it refused the user %s with %s; check the name and the password",
                    client->user, sasl_mechanism_name(scram->mechanism));
    } else if (client->awaited == AWAITS_CHALLENGE) {
        if (scram_read_server_first(scram, answer->auth_bytes)) {
            answer_challenge(client);
            return -EINPROGRESS;
        }
        problem_set(problem, "its SCRAM challenge is malformed or unsafe");
    } else if (scram->mechanism == SASL_PLAIN ||
               scram_check_server_final(scram, answer->auth_bytes)) {
        *lifetime_ms = max_i64(answer->session_lifetime_ms, 0);
        return 0;
    } else {
        problem_set(problem, "it could not prove that it knows the user %s, so may be an impostor",
                    client->user);
    }
    return -EACCES;
}

struct login_client *login_client_start(struct net *net, login_send_cb *send, void *arg)
{
    struct login_client *client = NEW(struct login_client);
    *client = (struct login_client){
        .net = net, .send = send, .arg = arg, .scram.mechanism = net->login->mechanism};
    client->user = arena_copy(&client->scram.arena, slice_from(net->login->user)).data;
    client->password = arena_copy(&client->scram.arena, slice_from(net->login->password)).data;
    struct sasl_handshake_request handshake = {
        .mechanism = slice_from(sasl_mechanism_name(net->login->mechanism))};
    send(arg, API_SASL_HANDSHAKE, HANDSHAKE_VERSION, &handshake);
    return client;
}

void login_client_free(struct login_client *client)
{
    if (client && client->is_salting) {
        client->is_abandoned = true;
    } else if (client) {
        arena_free(&client->scram.arena);
        free(client);
    }
}
