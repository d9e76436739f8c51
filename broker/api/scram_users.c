/* DescribeUserScramCredentials and AlterUserScramCredentials. Each user succeeds or fails by
 * itself, and as a whole. */
#include "api/handlers.h"
#include "cluster/client_configs.h"
#include "cluster/config_writer.h"
#include "os/note.h"
#include "wire/sasl/scram_credential.h"

enum {
    LONGEST_NAME_BYTES = 4096,
    LONGEST_SALT_BYTES = 4096,
};

#define SCRAM_EACH(mechanism)                                                               \
    for (enum sasl_mechanism mechanism = SASL_SCRAM_SHA_256; sasl_is_scram((int)mechanism); \
         mechanism++)

typedef struct describe_user_scram_credentials_response_result description;

/* settings may be NULL. */
static void describe_user(struct arena *arena, const struct overrides *settings, description *out)
{
    out->credential_infos =
        ARENA_NEW(arena, struct describe_user_scram_credentials_response_info, SASL_MECHANISMS);
    SCRAM_EACH (mechanism) {
        const char *text =
            settings ? overrides_get(settings, sasl_mechanism_name(mechanism)) : NULL;
        struct scram_credential credential;
        if (text && scram_credential_parse(arena, mechanism, slice_from(text), &credential))
            out->credential_infos[out->credential_infos_count++] =
                (struct describe_user_scram_credentials_response_info){
                    .mechanism = (int8_t)mechanism, .iterations = credential.iterations};
    }
}

static void describe_all(struct request *request, const struct client_configs *clients)
{
    struct describe_user_scram_credentials_response *out = request->response;
    out->results = ARENA_NEW(&request->arena, description, clients->by_path.count);
    MAP_EACH (config, &clients->by_path, struct client_config) {
        description result = {.user = config->entity.user};
        if (config->entity.user.len && !config->entity.client_id.data)
            describe_user(&request->arena, &config->settings, &result);
        if (result.credential_infos_count)
            out->results[out->results_count++] = result;
    }
}

static void describe_named(struct request *request, const struct client_configs *clients)
{
    const struct describe_user_scram_credentials_request *in = request->body;
    struct describe_user_scram_credentials_response *out = request->response;
    out->results = ARENA_NEW(&request->arena, description, in->users_count);
    struct map seen = {0};
    WIRE_EACH (user, in, users) {
        description *result = map_get(&seen, user->name);
        if (result) {
            *result = (description){.user = user->name,
                                    .error_code = KAFKA_DUPLICATE_RESOURCE,
                                    .error_message = SLICE("Name each user only once.")};
            continue;
        }
        result = &out->results[out->results_count++];
        *result = (description){.user = user->name};
        map_add(&seen, user->name, result);
        describe_user(&request->arena, client_configs_user(clients, user->name), result);
        if (!result->credential_infos_count) {
            result->error_code = KAFKA_RESOURCE_NOT_FOUND;
            result->error_message = SLICE("There is no SCRAM user of this name.");
        }
    }
    map_free(&seen);
}

static void describe(void *arg)
{
    struct request *request = arg;
    const struct describe_user_scram_credentials_request *in = request->body;
    const struct client_configs *clients = live_config_clients(request->broker->live_config);
    if (in->users_count > 0)
        describe_named(request, clients);
    else
        describe_all(request, clients);
    request_reply(request);
}

/* While ZooKeeper is out of reach it shows who can log in to this broker. */
void handle_describe_user_scram_credentials(struct broker *broker, struct request *request)
{
    if (live_config_connected(broker->live_config))
        live_config_reread_clients(broker->live_config, describe, request);
    else
        describe(request);
}

/* One user's part in a request. They live in its arena. */
struct user_change {
    struct request *request;
    size_t *unfinished;
    struct alter_user_scram_credentials_response_result *result;
    bool is_changed[SASL_MECHANISMS];
    struct slice credentials[SASL_MECHANISMS]; /* Null for one that is to go. */
    bool may_be_applied;
    struct config_write write;
};

static struct user_change *change_of(struct request *request, struct map *by_name,
                                     struct slice name)
{
    struct alter_user_scram_credentials_response *out = request->response;
    struct user_change *change = map_get(by_name, name);
    if (change)
        return change;
    change = ARENA_NEW(&request->arena, struct user_change, 1);
    *change =
        (struct user_change){.request = request, .result = &out->results[out->results_count++]};
    *change->result = (struct alter_user_scram_credentials_response_result){.user = name};
    map_add(by_name, name, change);
    return change;
}

/* The first reason stands. */
static void refuse(struct user_change *change, enum kafka_error error, const char *message)
{
    if (change->result->error_code)
        return;
    change->result->error_code = error;
    change->result->error_message = arena_copy(&change->request->arena, slice_from(message));
}

static bool claim_mechanism(struct user_change *change, int8_t mechanism)
{
    struct slice name = change->result->user;
    if (!name.len || name.len > LONGEST_NAME_BYTES || slice_is(name, ".") || slice_is(name, "..") ||
        memchr(name.data, '\0', name.len))
        refuse(change, KAFKA_UNACCEPTABLE_CREDENTIAL,
               "A user's name has 1 to 4096 bytes and no NUL, and is neither . nor ..");
    else if (!sasl_is_scram(mechanism))
        refuse(change, KAFKA_UNSUPPORTED_SASL_MECHANISM, "Use SCRAM-SHA-256 or SCRAM-SHA-512.");
    else if (change->is_changed[mechanism])
        refuse(change, KAFKA_DUPLICATE_RESOURCE, "Change a credential only once in a request.");
    else
        change->is_changed[mechanism] = true;
    return !change->result->error_code;
}

static void plan_upsertion(struct user_change *change,
                           const struct alter_user_scram_credentials_request_upsertion *in)
{
    if (!claim_mechanism(change, in->mechanism))
        return;
    enum sasl_mechanism mechanism = (enum sasl_mechanism)in->mechanism;
    if (in->iterations < SCRAM_LEAST_ITERATIONS || in->iterations > SCRAM_MOST_ITERATIONS) {
        refuse(change, KAFKA_UNACCEPTABLE_CREDENTIAL, "Use 4096 to 16384 iterations.");
    } else if (!in->salt.len || in->salt.len > LONGEST_SALT_BYTES ||
               in->salted_password.len != scram_key_len(mechanism)) {
        refuse(
            change, KAFKA_UNACCEPTABLE_CREDENTIAL,
            "A salt has 1 to 4096 bytes, and a salted password as many as the mechanism's hash.");
    } else {
        struct scram_credential credential =
            scram_credential_derive(mechanism, in->salted_password, in->salt, in->iterations);
        change->credentials[mechanism] =
            scram_credential_format(&change->request->arena, &credential);
    }
}

static enum kafka_error edit(void *arg, struct overrides *settings, struct problem *problem)
{
    struct user_change *change = arg;
    SCRAM_EACH (mechanism) {
        const char *key = sasl_mechanism_name(mechanism);
        if (!change->is_changed[mechanism])
            continue;
        if (change->credentials[mechanism].data) {
            overrides_set(settings, slice_from(key), change->credentials[mechanism]);
        } else if (overrides_get(settings, key) || change->may_be_applied) {
            overrides_remove(settings, slice_from(key));
        } else {
            problem_set(problem, "The user has no %s credential to delete.", key);
            return KAFKA_RESOURCE_NOT_FOUND;
        }
    }
    change->may_be_applied = true;
    return KAFKA_NONE;
}

static void count_finished(struct request *request, size_t *unfinished)
{
    if (--*unfinished == 0)
        request_reply(request);
}

static void on_written(void *arg, enum kafka_error error, const char *message)
{
    struct user_change *change = arg;
    struct request *request = change->request;
    if (error)
        refuse(change, error, message);
    SCRAM_EACH (mechanism) {
        if (!error && change->is_changed[mechanism])
            note_info(request->broker->os, "%s %s the %s credential of the user %.*s",
                      request->principal.data,
                      change->credentials[mechanism].data ? "set" : "deleted",
                      sasl_mechanism_name(mechanism), SLICE_ARGS(change->result->user));
    }
    count_finished(request, change->unfinished);
}

/* Kafka leaves this to the controller. Any broker can do it, as each write checks a version. */
void handle_alter_user_scram_credentials(struct broker *broker, struct request *request)
{
    const struct alter_user_scram_credentials_request *in = request->body;
    struct alter_user_scram_credentials_response *out = request->response;
    out->results = ARENA_NEW(&request->arena, struct alter_user_scram_credentials_response_result,
                             (size_t)in->deletions_count + (size_t)in->upsertions_count);
    struct map by_name = {0};
    WIRE_EACH (deletion, in, deletions)
        claim_mechanism(change_of(request, &by_name, deletion->name), deletion->mechanism);
    WIRE_EACH (upsertion, in, upsertions)
        plan_upsertion(change_of(request, &by_name, upsertion->name), upsertion);

    size_t *unfinished = ARENA_NEW(&request->arena, size_t, 1);
    *unfinished = 1;
    MAP_EACH (change, &by_name, struct user_change) {
        if (change->result->error_code)
            continue;
        ++*unfinished;
        change->unfinished = unfinished;
        struct client_entity user = {.user = change->result->user};
        change->write = (struct config_write){.live = broker->live_config,
                                              .path = zk_client_config_path(&request->arena, user),
                                              .edit = edit,
                                              .done = on_written,
                                              .arg = change};
        config_write_start(&change->write);
    }
    map_free(&by_name);
    count_finished(request, unfinished);
}
