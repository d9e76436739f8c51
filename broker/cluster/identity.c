#include "cluster/identity.h"

#include "cluster/obstacles.h"
#include "cluster/outage.h"
#include "config/config.h"
#include "os/note.h"
#include "zk/client_nodes.h"
#include "zk/cluster_nodes.h"
#include "zk/configs.h"
#include "zk/owner.h"
#include "zk/paths.h"

enum {
    RETRY_PAUSE_MS = 10000
};

/* Kafka's brokers and tools take these for granted. */
static const char *const base_paths[] = {
    ZK_BROKER_IDS,     ZK_TOPICS,        ZK_BROKER_ID_SEQUENCE, ZK_DELETE_TOPICS,
    ZK_CONSUMERS,      ZK_ISR_CHANGES,   ZK_LOG_DIR_EVENTS,     ZK_PRODUCER_ID_BLOCK,
    ZK_CONFIG_CHANGES, ZK_TOPIC_CONFIGS, ZK_BROKER_CONFIGS,     ZK_CLIENT_CONFIGS,
    ZK_USER_CONFIGS,   ZK_IP_CONFIGS,    ZK_REGISTRATIONS,      ZK_UNCLEAN_STARTS,
};

static void check_cluster(void *arg);

/* A running broker goes on serving, and waits for the operator. */
static void fail(struct identity *identity, const char *path, const char *reason)
{
    struct problem problem;
    problem_set(&problem, "cannot use %s%s in ZooKeeper: %s",
                identity->options->config->zookeeper_chroot, path, reason);
    if (!identity->ever_confirmed) {
        identity->observer.on_refused(identity->observer.arg, &problem);
        return;
    }
    note_error(identity->os, "%s; trying again", problem.text);
    timer_start(&identity->retry, RETRY_PAUSE_MS);
}

static void confirm(struct identity *identity)
{
    identity->ever_confirmed = true;
    identity->observer.on_confirmed(identity->observer.arg);
}

static void settle_broker_id(struct identity *identity);

static void id_drawn(void *arg, const struct zk_result *result)
{
    struct identity *identity = arg;
    if (zk_cut_short(result))
        return;
    if (result->error == ZK_CONNECTION_LOST) { /* A number may go unused, but none twice. */
        settle_broker_id(identity);
    } else if (result->error) {
        fail(identity, ZK_BROKER_ID_SEQUENCE, zk_error_text(result->error));
    } else if (__builtin_add_overflow(result->ops[0].stat.version,
                                      identity->options->config->reserved_broker_max_id,
                                      &identity->broker_id)) {
        fail(identity, ZK_BROKER_ID_SEQUENCE, "no id is left above reserved.broker.max.id");
    } else {
        note_info(identity->os, "generated broker id %d", identity->broker_id);
        confirm(identity);
    }
}

static void settle_broker_id(struct identity *identity)
{
    if (identity->broker_id >= 0) {
        confirm(identity);
        return;
    }
    struct zk_op draw = {ZK_SET, ZK_BROKER_ID_SEQUENCE, SLICE(""), .version = ZK_ANY_VERSION};
    zk_multi(identity->scope, &draw, 1, id_drawn, identity);
}

/* A path that cannot be made is reported by whoever needs it. */
static void path_made(void *arg, const struct zk_result *result)
{
    struct identity *identity = arg;
    if (!zk_cut_short(result) && --identity->paths_pending == 0)
        settle_broker_id(identity);
}

/* Looking first spares ZooKeeper's disk: even a create that fails is logged and synced. */
static void path_looked_up(void *arg, const struct zk_result *result)
{
    struct identity *identity = arg;
    if (result->error == ZK_NO_NODE)
        zk_ensure_path(identity->scope, result->path, path_made, identity);
    else
        path_made(identity, result);
}

static void make_base_paths(struct identity *identity)
{
    identity->paths_pending = COUNT_OF(base_paths);
    for (size_t i = 0; i < COUNT_OF(base_paths); i++)
        zk_read(identity->scope, ZK_EXISTS, base_paths[i], false, path_looked_up, identity);
}

static void founded(void *arg, const struct zk_result *result)
{
    if (zk_cut_short(result))
        return;
    if (result->error == ZK_OK || result->error == ZK_NODE_EXISTS ||
        result->error == ZK_CONNECTION_LOST)
        check_cluster(arg);
    else
        fail(arg, ZK_CLUSTER_ID, zk_error_text(result->error));
}

static void parent_made(void *arg, const struct zk_result *result)
{
    struct identity *identity = arg;
    if (result->error) {
        founded(identity, result);
        return;
    }
    struct arena arena = {0};
    struct uuid_text id = uuid_format(os_random_uuid(identity->os));
    struct zk_op create = {ZK_CREATE, ZK_CLUSTER_ID, .data = zk_cluster_id_encode(&arena, id.text)};
    zk_multi(identity->scope, &create, 1, founded, identity);
    arena_free(&arena);
}

static bool refuse_cluster(const struct membership_options *options, const char *own_id,
                           const char *found_id, struct problem *problem)
{
    return problem_set(
        problem,
        "%s belongs to cluster %s, but ZooKeeper at %s%s holds %s%s. Either "
        "zookeeper.connect names the wrong servers or chroot, or ZooKeeper has lost its "
        "data and needs its dataDir and dataLogDir restored. Nothing was changed",
        options->stored_in, own_id, options->config->zookeeper_servers,
        options->config->zookeeper_chroot, found_id ? "cluster " : "no cluster",
        found_id ? found_id : "");
}

bool identity_fits_cluster(const struct membership_options *options, const char *found_id,
                           struct problem *problem)
{
    const char *own_id = options->stored_cluster_id;
    return !own_id || (found_id && strcmp(found_id, own_id) == 0) ||
           refuse_cluster(options, own_id, found_id, problem);
}

/* found_id is NULL if ZooKeeper has none. */
static void found_other_cluster(struct identity *identity, const char *found_id)
{
    if (identity->ever_confirmed) {
        outage_note_lost_cluster(identity->os, identity->cluster_id, found_id);
        timer_start(&identity->retry, RETRY_PAUSE_MS);
        return;
    }
    struct problem problem;
    refuse_cluster(identity->options, identity->cluster_id, found_id, &problem);
    identity->observer.on_refused(identity->observer.arg, &problem);
}

static void found_cluster(struct identity *identity, const char *found_id)
{
    if (found_id && !identity->cluster_id)
        identity->cluster_id = xstrdup(found_id);
    if (!identity->cluster_id)
        zk_ensure_path(identity->scope, "/cluster", parent_made, identity);
    else if (found_id && strcmp(found_id, identity->cluster_id) == 0)
        make_base_paths(identity);
    else
        found_other_cluster(identity, found_id);
}

static void cluster_id_read(void *arg, const struct zk_result *result)
{
    if (zk_cut_short(result))
        return;
    struct arena arena = {0};
    struct problem problem;
    const char *id = NULL;
    if (result->error && result->error != ZK_NO_NODE)
        fail(arg, ZK_CLUSTER_ID, zk_error_text(result->error));
    else if (!result->error && !(id = zk_cluster_id_decode(&arena, result->data, &problem)))
        fail(arg, ZK_CLUSTER_ID, problem.text);
    else
        found_cluster(arg, id);
    arena_free(&arena);
}

static void check_cluster(void *arg)
{
    struct identity *identity = arg;
    zk_read(identity->scope, ZK_SYNC, ZK_CLUSTER_ID, false, NULL, NULL);
    zk_read(identity->scope, ZK_GET, ZK_CLUSTER_ID, false, cluster_id_read, identity);
}

static void obstacles_found(void *arg, const struct findings *findings)
{
    struct identity *identity = arg;
    struct problem problem;
    VEC_EACH (finding, &findings->list) {
        if (slice_is(slice_from(finding->setting), OPEN_ZNODES_SETTING))
            note_warn(identity->os, "%s", finding->text);
    }
    if (findings_allow_start(findings, &problem))
        check_cluster(identity);
    else
        identity->observer.on_refused(identity->observer.arg, &problem);
}

static void on_event(void *arg, enum zk_event event)
{
    struct identity *identity = arg;
    if (event == ZK_EXPIRED)
        timer_stop(&identity->retry);
    if (event != ZK_NEW_SESSION)
        return;
    /* An id that only an earlier session has seen is on no disk, and binds nothing. */
    if (!identity->ever_confirmed && !identity->options->stored_cluster_id) {
        free(identity->cluster_id);
        identity->cluster_id = NULL;
    }
    if (identity->ever_confirmed)
        check_cluster(identity);
    else
        obstacles_search(identity->scope, identity->options->config, identity->broker_id,
                         obstacles_found, identity);
}

bool identity_is_possible(const struct membership_options *options, struct problem *problem)
{
    int32_t set = options->config->broker_id, stored = options->stored_broker_id;
    if (set >= 0 && stored >= 0 && set != stored)
        return problem_set(problem,
                           "broker.id is %d, but %s belongs to broker %d. Set broker.id=%d, or "
                           "give this broker log.dirs of its own",
                           set, options->stored_in, stored, stored);
    if (set < 0 && stored < 0 && !options->config->broker_id_generation_enable)
        return problem_set(problem, "broker.id must be set, as broker.id.generation.enable is off");
    return true;
}

void identity_init(struct identity *identity, struct os *os, struct zk_client *zk,
                   const struct membership_options *options, struct identity_observer observer)
{
    int32_t set = options->config->broker_id;
    *identity = (struct identity){
        .broker_id = set >= 0 ? set : options->stored_broker_id,
        .cluster_id = slice_dup(slice_from(options->stored_cluster_id)),
        .os = os,
        .options = options,
        .observer = observer,
        .scope = zk_scope_open_gatekeeper(zk, (struct zk_observer){on_event, .arg = identity}),
    };
    timer_init(&identity->retry, os, check_cluster, identity);
}

void identity_stop(struct identity *identity)
{
    zk_scope_close(identity->scope);
    identity->scope = NULL;
    timer_stop(&identity->retry);
}

void identity_destroy(struct identity *identity)
{
    identity_stop(identity);
    free(identity->cluster_id);
}
