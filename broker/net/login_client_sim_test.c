#include "net/login_client.h"

#include <errno.h>

#include "integration-tests/sim/world/process.h"
#include "wire/base/unit_testing.h"
#include "wire/errors.h"
#include "wire/messages.h"
#include "wire/sasl/scram.h"

/* The test plays a server that does not know the password. */
struct stage {
    struct sim *sim;
    struct net net;
    struct sasl_identity identity;
    struct login_client *client;
    struct scram_exchange server;
    int requests;
    struct slice token; /* Of the latest. */
    struct problem problem;
};

static void on_send(void *arg, int16_t api_key, UNUSED int16_t version, const void *body)
{
    struct stage *stage = arg;
    stage->requests++;
    if (api_key == API_SASL_AUTHENTICATE)
        stage->token = ((const struct sasl_authenticate_request *)body)->auth_bytes;
}

static void begin(struct stage *stage)
{
    *stage = (struct stage){
        .sim = sim_new(1),
        .identity = {.mechanism = SASL_SCRAM_SHA_256, .user = "broker", .password = "secret"},
        .server.mechanism = SASL_SCRAM_SHA_256};
    net_init(&stage->net, process_enter(process_start(sim_add_host(stage->sim, "broker"))));
    stage->net.login = &stage->identity;
    stage->client = login_client_start(&stage->net, on_send, stage);
}

static void end(struct stage *stage)
{
    login_client_free(stage->client);
    SIM_AWAIT(stage->sim, 10000, !stage->net.os->jobs_running);
    arena_free(&stage->server.arena);
    net_destroy(&stage->net);
    sim_free(stage->sim);
}

static int hear(struct stage *stage, const void *response)
{
    int64_t lifetime_ms;
    return login_client_hear(stage->client, response, &lifetime_ms, &stage->problem);
}

static int challenge(struct stage *stage, int32_t iterations)
{
    ck_assert_int_eq(hear(stage, &(struct sasl_handshake_response){0}), -EINPROGRESS);
    ck_assert(scram_read_client_first(&stage->server, stage->token));
    struct scram_credential credential = {.salt = SLICE("salt"), .iterations = iterations};
    struct slice token = scram_write_server_first(&stage->server, &credential, SLICE("nonce"));
    return hear(stage, &(struct sasl_authenticate_response){.auth_bytes = token});
}

UNIT_TEST(a_broker_that_lacks_the_mechanism_is_quoted_on_what_it_offers)
{
    struct stage stage;
    begin(&stage);
    struct slice offered[] = {SLICE("PLAIN"), SLICE("GSSAPI")};
    struct sasl_handshake_response response = {.error_code = KAFKA_UNSUPPORTED_SASL_MECHANISM,
                                               .mechanisms = offered,
                                               .mechanisms_count = COUNT_OF(offered)};
    ck_assert_int_eq(hear(&stage, &response), -EACCES);
    ck_assert_str_eq(stage.problem.text, "it offers PLAIN, GSSAPI, not SCRAM-SHA-256");
    end(&stage);
}

UNIT_TEST(a_challenge_with_few_iterations_gets_no_proof)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(challenge(&stage, 1), -EACCES);
    end(&stage);
    ck_assert_int_eq(stage.requests, 2);
}

UNIT_TEST(a_server_that_accepts_the_proof_but_has_none_of_its_own_is_an_impostor)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(challenge(&stage, SCRAM_LEAST_ITERATIONS), -EINPROGRESS);
    SIM_AWAIT(stage.sim, 10000, stage.requests == 3);
    struct sasl_authenticate_response verdict = {
        .auth_bytes = SLICE("v=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")};
    ck_assert_int_eq(hear(&stage, &verdict), -EACCES);
    ck_assert_ptr_nonnull(strstr(stage.problem.text, "impostor"));
    end(&stage);
}

UNIT_TEST(a_login_that_is_given_up_while_a_worker_salts_sends_nothing_further)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(challenge(&stage, SCRAM_LEAST_ITERATIONS), -EINPROGRESS);
    ck_assert_uint_eq(stage.net.os->jobs_running, 1);
    end(&stage);
    ck_assert_int_eq(stage.requests, 2);
}
