#include "api/login_gate.h"

#include "api/handlers.h"
#include "auth/login.h"
#include "cluster/live_config.h"
#include "config/listener_settings.h"
#include "os/note.h"
#include "wire/base/bytes.h"
#include "wire/frame.h"

/* Far above any real one, and it bounds what a stranger can make us copy and hash. */
enum {
    TOKEN_LIMIT_BYTES = 16 * 1024
};

struct login_gate {
    struct broker *broker;
    struct connection *connection;
    struct login *login; /* From a handshake to the outcome. */
    bool takes_bare_tokens;
    enum sasl_mechanism mechanism; /* Of the first handshake. */
    int64_t expiry_ms;             /* 0 for never. */

    char *refusal;
    struct request *refused_request; /* Answered with the refusal; NULL for a bare token. */
    struct timer delay;
};

static void deliver_refusal(void *arg)
{
    struct login_gate *gate = arg;
    timer_stop(&gate->delay);
    if (gate->refused_request)
        request_reply(gate->refused_request);
    gate->refused_request = NULL;
    connection_reject(gate->connection, "%s", gate->refusal);
}

/* Takes over refusal. */
static void refuse(struct login_gate *gate, struct request *request, char *refusal)
{
    gate->broker->logins_refused++;
    gate->refusal = refusal;
    gate->refused_request = request;
    timer_start(&gate->delay, gate->broker->config->connection_failed_authentication_delay_ms);
}

static int64_t session_lifetime_ms(const struct login_gate *gate)
{
    static const char key[] = "connections.max.reauth.ms";
    const struct broker_config *config = gate->broker->config;
    const struct listener_config *listener = gate->connection->listener;
    const char *text =
        config_listener_own_text(config, listener, sasl_mechanism_name(gate->mechanism), key);
    int64_t lifetime_ms;
    INVARIANT(slice_to_i64(
        slice_trim(slice_from(text ? text : config_listener_text(config, listener, key))),
        &lifetime_ms));
    return max_i64(lifetime_ms, 0);
}

/* False if the connection had logged in as someone else. */
static bool let_in(struct login_gate *gate)
{
    struct connection *connection = gate->connection;
    struct os *os = gate->broker->os;
    struct slice principal =
        arena_printf(&gate->login->scram.arena, "User:%.*s", SLICE_ARGS(gate->login->user));
    if (connection->has_logged_in && !slice_equal(principal, connection_principal(connection)))
        return false;
    connection_set_principal(connection, principal);
    connection->has_logged_in = true;
    int64_t lifetime_ms = session_lifetime_ms(gate);
    gate->expiry_ms = lifetime_ms ? add_saturating(os->now_ms, lifetime_ms) : 0;
    gate->broker->logins_accepted++;
    note_debug(os, "%s logged in from %s with %s", principal.data,
               stream_peer_host(connection->stream), sasl_mechanism_name(gate->mechanism));
    return true;
}

/* request is NULL for a bare token. If the login is refused, the gate answers it. */
static struct login_step take_token(struct login_gate *gate, struct request *request,
                                    struct slice token)
{
    struct broker *broker = gate->broker;
    struct login_realm realm = {
        .os = broker->os,
        .listener = config_logins(broker->config, gate->connection->listener),
        .scram_users = live_config_clients(broker->live_config),
        .cluster_id = broker->cluster_id,
    };
    struct login_step step = {LOGIN_REFUSED, .cause = "its message is too long"};
    if (token.len <= TOKEN_LIMIT_BYTES)
        step = login_take_token(gate->login, &realm, token);
    if (step.outcome == LOGIN_ACCEPTED && !let_in(gate))
        step = (struct login_step){LOGIN_REFUSED, .cause = "it had logged in as another user"};
    if (step.outcome == LOGIN_REFUSED) {
        struct slice user = gate->login->user;
        refuse(gate, request,
               xprintf("its %s login%s%.*s failed: %s", sasl_mechanism_name(gate->mechanism),
                       user.data ? " as " : "", SLICE_ARGS(user), step.cause));
    }
    return step;
}

static void end_login(struct login_gate *gate)
{
    login_free(gate->login);
    gate->login = NULL;
    gate->takes_bare_tokens = false;
}

bool login_gate_take_bare_token(struct login_gate *gate, struct slice frame)
{
    if (!gate->takes_bare_tokens)
        return false;
    struct login_step step = take_token(gate, NULL, frame);
    if (step.outcome != LOGIN_REFUSED) {
        struct buf *out = &connection_output(gate->connection)->memory;
        store_i32(buf_extend(out, FRAME_PREFIX_BYTES), (int32_t)step.token.len);
        buf_append(out, step.token.data, step.token.len);
    }
    if (step.outcome != LOGIN_GOES_ON)
        end_login(gate);
    return true;
}

/* Kafka's words, which people search for and some clients' tests expect. */
static struct slice words_of_refusal(const struct login_gate *gate, struct arena *arena)
{
    if (gate->mechanism == SASL_PLAIN)
        return SLICE("Authentication failed: Invalid username or password");
    return arena_printf(
        arena,
        "Authentication failed during %sauthentication due to invalid credentials with SASL "
        "mechanism %s",
        gate->connection->has_logged_in ? "re-" : "", sasl_mechanism_name(gate->mechanism));
}

void handle_sasl_authenticate(UNUSED struct broker *broker, struct request *request)
{
    const struct sasl_authenticate_request *in = request->body;
    struct sasl_authenticate_response *out = request->response;
    struct login_gate *gate = request_login_gate(request);
    if (!gate || !gate->login) {
        out->error_code = KAFKA_ILLEGAL_SASL_STATE;
        out->error_message = gate ? SLICE("This connection has logged in already.")
                                  : SLICE("This listener does not use SASL.");
        request_reply(request);
        return;
    }
    struct login_step step = take_token(gate, request, in->auth_bytes);
    if (step.outcome == LOGIN_REFUSED) {
        out->error_code = KAFKA_SASL_AUTHENTICATION_FAILED;
        out->error_message = words_of_refusal(gate, &request->arena);
    } else {
        out->auth_bytes = step.token;
        if (step.outcome == LOGIN_ACCEPTED)
            out->session_lifetime_ms = session_lifetime_ms(gate);
        request_reply(request);
    }
    if (step.outcome != LOGIN_GOES_ON)
        end_login(gate);
}

void handle_sasl_handshake(struct broker *broker, struct request *request)
{
    const struct sasl_handshake_request *in = request->body;
    struct sasl_handshake_response *out = request->response;
    struct login_gate *gate = request_login_gate(request);
    bool renews = gate && gate->connection->has_logged_in;
    if (!gate || (renews && !gate->expiry_ms)) {
        out->error_code = KAFKA_ILLEGAL_SASL_STATE;
        request_reply(request);
        return;
    }
    const struct listener_logins *listener = config_logins(broker->config, request->listener);
    out->mechanisms = ARENA_NEW(&request->arena, struct slice, SASL_MECHANISMS);
    for (enum sasl_mechanism each = 0; each < SASL_MECHANISMS; each++) {
        if (listener->offers[each])
            out->mechanisms[out->mechanisms_count++] = slice_from(sasl_mechanism_name(each));
    }

    enum sasl_mechanism mechanism;
    if (!sasl_mechanism_find(in->mechanism, &mechanism) || !listener->offers[mechanism] ||
        (renews && mechanism != gate->mechanism)) {
        out->error_code = KAFKA_UNSUPPORTED_SASL_MECHANISM;
        refuse(gate, request,
               xprintf("it asked for the mechanism %.*s, which is not %s",
                       (int)min_size(in->mechanism.len, SASL_NAME_LIMIT), in->mechanism.data,
                       renews ? "the one of its first login" : "in sasl.enabled.mechanisms"));
        return;
    }
    gate->mechanism = mechanism;
    gate->login = login_new(mechanism);
    gate->takes_bare_tokens = request->version == 0;
    request_reply(request);
}

static const char *why_not_admitted(const struct login_gate *gate, int16_t api_key)
{
    if (gate->login)
        return api_key == API_SASL_AUTHENTICATE ? NULL : "in the middle of a login";
    if (api_key == API_SASL_HANDSHAKE)
        return NULL;
    if (!gate->connection->has_logged_in)
        return api_key == API_API_VERSIONS
                   ? NULL
                   : "before logging in; give the client this listener's security.protocol, a "
                     "sasl.mechanism and a user";
    if (gate->expiry_ms && gate->broker->os->now_ms > gate->expiry_ms)
        return "after its login had lasted for connections.max.reauth.ms";
    return NULL;
}

bool login_gate_admits(struct login_gate *gate, int16_t api_key)
{
    const char *why = why_not_admitted(gate, api_key);
    if (why) {
        const struct wire_api *api = wire_api_find(api_key);
        connection_reject(gate->connection, "it sent %s %s", api ? api->name : "something", why);
    }
    return !why;
}

bool login_gate_is_shut(const struct login_gate *gate)
{
    return gate->refusal != NULL;
}

struct login_gate *login_gate_new(struct broker *broker, struct connection *connection)
{
    if (!connection->listener->uses_sasl)
        return NULL;
    struct login_gate *gate = NEW(struct login_gate);
    gate->broker = broker;
    gate->connection = connection;
    timer_init(&gate->delay, broker->os, deliver_refusal, gate);
    return gate;
}

void login_gate_free(struct login_gate *gate)
{
    if (!gate)
        return;
    /* Hanging up early must not keep a guess out of the notes. */
    if (timer_running(&gate->delay))
        deliver_refusal(gate);
    login_free(gate->login);
    free(gate->refusal);
    free(gate);
}
