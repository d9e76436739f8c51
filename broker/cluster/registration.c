/* Every step ends in look(), which reads who holds the id and decides from that alone. So a lost
 * reply, a deleted znode and a new session need no code of their own. */
#include "cluster/registration.h"

#include <inttypes.h>

#include "os/note.h"
#include "zk/cluster_nodes.h"
#include "zk/owner.h"
#include "zk/paths.h"

enum {
    RETRY_PAUSE_MS = 5000,
    /* A server expires sessions on its tick: half their timeout at most, and 3 s by default. */
    LONGEST_TICK_MS = 3000,
    EXPIRY_MARGIN_MS = 1000,
    /* Kafka's controller reads no declaration of an unclean start. It takes a broker out of the ISR
     * only if it sees it gone, and one that is just being elected would miss a restart as quick as
     * ours. So beside JVM brokers we stay away for as long as a JVM takes to start. */
    ABSENCE_FOR_JVM_MS = 3000,
};

struct registration {
    struct os *os;
    struct zk_client *zk;
    struct zk_scope *scope;
    struct registration_options options;
    struct arena texts;
    const char *path;
    const char *unclean_start_path;

    bool id_was_free;
    bool wanted;
    bool must_declare_unclean;
    int64_t id_free_since_ms;
    size_t brokers_registered; /* Read only for an unclean start. */
    bool jvm_suspected;
    bool registered;
    int64_t epoch;

    bool busy;     /* With a look, or with the write that it led to. */
    bool outdated; /* Something changed meanwhile. */
    struct timer retry;

    int64_t holder; /* The other session that has the id. */
    char *holder_address;
    struct timer holder_patience;
    bool patience_spent;
};

static void holder_read(void *arg, const struct zk_result *result);

static void look(void *arg)
{
    struct registration *registration = arg;
    registration->outdated = registration->busy;
    if (registration->busy)
        return;
    registration->busy = true;
    timer_stop(&registration->retry);
    zk_read(registration->scope, ZK_SYNC, registration->path, false, NULL, NULL);
    zk_read(registration->scope, ZK_GET, registration->path, true, holder_read, registration);
}

static void look_again(struct registration *registration)
{
    registration->busy = false;
    look(registration);
}

static void rest(struct registration *registration)
{
    registration->busy = false;
    if (registration->outdated)
        look(registration);
}

/* A broker that has served goes on serving, and waits for the operator. */
static void fail(struct registration *registration, enum zk_error error)
{
    struct problem problem;
    problem_set(&problem, "cannot register at %s and under " ZK_ODRADEK ": %s", registration->path,
                zk_error_text(error));
    registration->busy = false;
    if (registration->epoch < 0) {
        registration->options.on_fatal(registration->options.arg, &problem);
        return;
    }
    note_error(registration->os, "%s; trying again", problem.text);
    timer_start(&registration->retry, RETRY_PAUSE_MS);
}

static void parents_made(void *arg, const struct zk_result *result)
{
    if (zk_cut_short(result))
        return;
    if (result->error)
        fail(arg, result->error);
    else
        look_again(arg);
}

static void make_parents(struct registration *registration)
{
    zk_ensure_path(registration->scope, ZK_BROKER_IDS, NULL, NULL);
    zk_ensure_path(registration->scope, ZK_REGISTRATIONS, NULL, NULL);
    zk_ensure_path(registration->scope, registration->unclean_start_path, parents_made,
                   registration);
}

static void written(void *arg, const struct zk_result *result)
{
    if (zk_cut_short(result))
        return;
    if (result->error == ZK_NO_NODE)
        make_parents(arg);
    else if (result->error == ZK_NO_AUTH || result->error == ZK_INVALID)
        fail(arg, result->error);
    else
        look_again(arg);
}

/* names are the children of ZK_REGISTRATIONS. One of this id has outlived its registration, deleted
 * by hand, and would let a late suspicion hit the new one. */
static void write_nodes(struct registration *registration, const char *const *names, size_t count)
{
    struct arena arena = {0};
    struct zk_broker_node node = *registration->options.node;
    node.timestamp_ms = registration->os->wall_ms;
    struct slice own_data = zk_broker_node_encode(&arena, &node);
    node.protocol = NULL;
    struct slice data = zk_broker_node_encode(&arena, &node);
    int32_t id = registration->options.broker_id;

    VEC(struct zk_op) ops = {0};
    VEC_PUSH(&ops, (struct zk_op){ZK_CREATE, registration->path, data, .ephemeral = true});
    VEC_PUSH(&ops, (struct zk_op){ZK_SET, registration->path, data, .version = 0});
    VEC_PUSH(&ops, (struct zk_op){ZK_CREATE, zk_registration_prefix(&arena, id), own_data,
                                  .ephemeral = true, .sequential = true});
    if (registration->must_declare_unclean)
        VEC_PUSH(&ops, (struct zk_op){ZK_SET, registration->unclean_start_path,
                                      .version = ZK_ANY_VERSION});
    for (size_t i = 0; i < count; i++) {
        int32_t owner;
        if (!zk_registration_broker(names[i], &owner) || owner != id)
            continue;
        const char *path = arena_printf(&arena, ZK_REGISTRATIONS "/%s", names[i]).data;
        VEC_PUSH(&ops, (struct zk_op){ZK_DELETE, path, .version = ZK_ANY_VERSION});
    }
    zk_multi(registration->scope, ops.items, ops.count, written, registration);
    VEC_FREE(&ops);
    arena_free(&arena);
}

static void ids_read(void *arg, const struct zk_result *result)
{
    struct registration *registration = arg;
    registration->brokers_registered = result->child_count;
}

static bool stay_away(struct registration *registration, size_t ours_registered)
{
    int64_t left_ms =
        registration->id_free_since_ms + ABSENCE_FOR_JVM_MS - registration->os->now_ms;
    if (!registration->must_declare_unclean || left_ms <= 0 ||
        registration->brokers_registered <= ours_registered)
        return false;
    /* One of ours that has just gone, between the two reads, looks like a JVM broker. */
    if (!registration->jvm_suspected) {
        registration->jvm_suspected = true;
        look_again(registration);
        return true;
    }
    note_info(registration->os,
              "the disk is new or was not closed cleanly; registering in %" PRId64
              " ms, so that a JVM controller sees this broker gone first",
              left_ms);
    timer_start(&registration->retry, left_ms);
    rest(registration);
    return true;
}

static void names_read(void *arg, const struct zk_result *result)
{
    if (result->error)
        written(arg, result);
    else if (!stay_away(arg, result->child_count))
        write_nodes(arg, result->children, result->child_count);
}

static void found_free(struct registration *registration)
{
    if (registration->wanted) {
        if (registration->must_declare_unclean)
            zk_read(registration->scope, ZK_CHILDREN, ZK_BROKER_IDS, false, ids_read, registration);
        zk_read(registration->scope, ZK_CHILDREN, ZK_REGISTRATIONS, false, names_read,
                registration);
        return;
    }
    rest(registration);
    if (!registration->id_was_free) {
        registration->id_was_free = true;
        registration->id_free_since_ms = registration->os->now_ms;
        registration->options.on_id_free(registration->options.arg);
    }
}

static void found_ours(struct registration *registration, int64_t epoch)
{
    rest(registration);
    if (registration->registered)
        return;
    registration->registered = true;
    registration->must_declare_unclean = false;
    registration->epoch = epoch;
    note_info(registration->os, "registered as broker %d, with broker epoch %" PRId64,
              registration->options.broker_id, epoch);
    registration->options.on_registered(registration->options.arg, epoch);
}

static const char *first_address(struct arena *arena, const struct zk_broker_node *node)
{
    return zk_endpoint_format(arena, &node->endpoints[0]);
}

static void meet_holder(struct registration *registration, const struct zk_result *result)
{
    struct arena arena = {0};
    struct zk_broker_node node;
    struct problem problem;
    bool valid = zk_broker_node_decode(&arena, result->data, &node, &problem);
    const char *address = valid ? first_address(&arena, &node) : "an unreadable address";
    registration->holder = result->stat.ephemeral_owner;
    free(registration->holder_address);
    registration->holder_address = xstrdup(address);

    /* A copy of a live broker's disk knows its session too, but cannot have its address. */
    struct zk_credentials *predecessor = &registration->options.predecessor;
    if (predecessor->session_id && predecessor->session_id == registration->holder &&
        strcmp(address, first_address(&arena, registration->options.node)) == 0) {
        note_info(registration->os, "ending the ZooKeeper session of this broker's previous run");
        zk_client_end_session(registration->zk, *predecessor);
        predecessor->session_id = 0;
    } else {
        note_warn(registration->os,
                  "broker id %d is registered at %s; waiting for that session to expire",
                  registration->options.broker_id, address);
    }
    arena_free(&arena);
}

static void give_up(struct registration *registration)
{
    struct problem problem;
    problem_set(&problem,
                "broker id %d is in use by a live broker at %s: %s has outlived a session "
                "timeout. Give each broker a broker.id of its own",
                registration->options.broker_id, registration->holder_address, registration->path);
    registration->options.on_fatal(registration->options.arg, &problem);
}

static void stop_waiting_for_holder(struct registration *registration)
{
    timer_stop(&registration->holder_patience);
    registration->patience_spent = false;
}

static void found_held(struct registration *registration, const struct zk_result *result)
{
    bool same = registration->holder == result->stat.ephemeral_owner;
    if (same && registration->patience_spent && !registration->outdated) {
        give_up(registration);
        return;
    }
    rest(registration);
    if (same && (registration->patience_spent || timer_running(&registration->holder_patience)))
        return;
    stop_waiting_for_holder(registration);
    meet_holder(registration, result);
    int64_t timeout_ms = zk_client_timeout_ms(registration->zk);
    timer_start(&registration->holder_patience,
                timeout_ms + min_i64(timeout_ms / 2, LONGEST_TICK_MS) + EXPIRY_MARGIN_MS);
}

/* Only a fresh look counts: we may have been paused or cut off, and missed the holder's end. */
static void holder_stayed(void *arg)
{
    struct registration *registration = arg;
    registration->patience_spent = true;
    look(registration);
}

static void lapse(struct registration *registration)
{
    if (!registration->registered)
        return;
    registration->registered = false;
    registration->options.on_unregistered(registration->options.arg);
}

static void holder_read(void *arg, const struct zk_result *result)
{
    struct registration *registration = arg;
    if (zk_cut_short(result))
        return;
    if (result->error && result->error != ZK_NO_NODE) {
        fail(registration, result->error);
        return;
    }
    bool exists = result->error == ZK_OK;
    bool ours = exists && result->stat.ephemeral_owner == zk_session_id(registration->scope);
    if (ours || !exists)
        stop_waiting_for_holder(registration);

    if (registration->registered && !(ours && result->stat.czxid == registration->epoch)) {
        note_warn(registration->os,
                  "%s was deleted, perhaps by a broker that took this one for crashed; "
                  "registering again",
                  registration->path);
        look_again(registration);
        lapse(registration);
    } else if (ours) {
        found_ours(registration, result->stat.czxid);
    } else if (exists) {
        found_held(registration, result);
    } else {
        found_free(registration);
    }
}

static void on_event(void *arg, enum zk_event event)
{
    struct registration *registration = arg;
    /* A ZooKeeper that restarts or elects a leader gives every session its whole timeout anew. */
    stop_waiting_for_holder(registration);
    if (event == ZK_NEW_SESSION) {
        look_again(registration);
    } else if (event == ZK_RECONNECTED) {
        look(registration);
    } else if (event == ZK_EXPIRED) {
        timer_stop(&registration->retry);
        registration->busy = true; /* Until the next session. */
        lapse(registration);
    }
}

static void on_change(void *arg, UNUSED enum zk_change change, UNUSED const char *path)
{
    look(arg);
}

struct registration *registration_new(struct os *os, struct zk_client *zk,
                                      const struct registration_options *options)
{
    struct registration *registration = NEW(struct registration);
    *registration = (struct registration){.os = os, .zk = zk, .options = *options, .epoch = -1};
    registration->path = zk_broker_path(&registration->texts, options->broker_id);
    registration->unclean_start_path =
        zk_unclean_start_path(&registration->texts, options->broker_id);
    registration->scope =
        zk_scope_open(zk, (struct zk_observer){on_event, on_change, registration});
    timer_init(&registration->retry, os, look, registration);
    timer_init(&registration->holder_patience, os, holder_stayed, registration);
    return registration;
}

void registration_take(struct registration *registration, bool clean_start)
{
    INVARIANT(registration->id_was_free && !registration->wanted);
    registration->wanted = true;
    registration->must_declare_unclean = !clean_start;
    look(registration);
}

void registration_free(struct registration *registration)
{
    if (!registration)
        return;
    zk_scope_close(registration->scope);
    timer_stop(&registration->retry);
    timer_stop(&registration->holder_patience);
    free(registration->holder_address);
    arena_free(&registration->texts);
    free(registration);
}
