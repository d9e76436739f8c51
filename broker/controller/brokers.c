#include "controller/brokers.h"

#include <inttypes.h>

#include "controller/channel.h"
#include "controller/failed_replicas.h"
#include "controller/partitions.h"
#include "os/note.h"
#include "zk/cluster_nodes.h"
#include "zk/paths.h"

struct sighting {
    int32_t id;
    int64_t epoch;     /* 0 if the registration is gone or of no use. */
    int64_t twin_zxid; /* Of its znode under ZK_REGISTRATIONS. A JVM broker makes none. */
    struct zk_broker_node node;
    struct arena node_memory;
    struct zk_stat declaration; /* Its version is 0 unless an unclean start awaits us. */
};

/* A watch fires before any read can show its change, so a scan during which none fired is a true
 * picture of one moment. Any other is thrown away. */
struct broker_scan {
    VEC(struct sighting) sightings;
    size_t read;
    bool disturbed;
};

struct broker_view *broker_find(const struct term *term, int32_t id)
{
    size_t low = 0, high = term->brokers.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct broker_view *broker = term->brokers.items[middle];
        if (broker->id == id)
            return broker;
        if (broker->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

struct broker_view *broker_live(const struct term *term, int32_t id)
{
    struct broker_view *broker = broker_find(term, id);
    return broker && broker->channel ? broker : NULL;
}

bool broker_stopping(const struct broker_view *broker)
{
    return broker->stopping_epoch >= broker->epoch;
}

static struct broker_view *broker_add(struct term *term, int32_t id)
{
    struct broker_view *broker = NEW(struct broker_view);
    *broker = (struct broker_view){.id = id, .stopping_epoch = -1};
    VEC_PUSH(&term->brokers, broker);
    size_t at = term->brokers.count - 1;
    for (; at > 0 && term->brokers.items[at - 1]->id > id; at--)
        term->brokers.items[at] = term->brokers.items[at - 1];
    term->brokers.items[at] = broker;
    return broker;
}

void broker_mark_partitions(struct term *term, const struct broker_view *broker)
{
    VIEWS_EACH (partition, term) {
        if (partition->has_state && partition->leadership.leader == broker->id)
            partition_mark_urgent(partition);
        else if (ids_contain(partition->assignment.replicas, broker->id) ||
                 ids_contain(partition->doomed, broker->id))
            partition_mark(partition);
    }
}

void broker_answered(struct term *term, struct broker_view *broker)
{
    if (broker->answered)
        return;
    broker->answered = true;
    VIEWS_EACH (partition, term) {
        if (partition->postponed)
            partition_mark(partition);
    }
}

static void greet(struct term *term, struct broker_view *broker)
{
    VIEWS_EACH (partition, term) {
        if (!partition->topic->unborn)
            channel_queue(broker->channel, ORDER_METADATA, partition);
    }
}

void brokers_greet(struct term *term)
{
    VEC_EACH (broker, &term->brokers) {
        if ((*broker)->channel)
            greet(term, *broker);
    }
}

void brokers_send(struct term *term)
{
    VEC_EACH (broker, &term->brokers) {
        if ((*broker)->channel)
            channel_send((*broker)->channel);
    }
}

static void announce_brokers(struct term *term)
{
    VEC_EACH (broker, &term->brokers) {
        if ((*broker)->channel)
            channel_queue_brokers((*broker)->channel);
    }
}

static void presence_changed(struct term *term, const struct broker_view *broker)
{
    announce_brokers(term);
    if (!term->active)
        return;
    VIEWS_EACH (partition, term) {
        replica_works(partition, broker->id); /* Or its next life will say that it does not. */
        partition->announcement_due |= ids_contain(partition->assignment.replicas, broker->id);
    }
    broker_mark_partitions(term, broker);
}

static void depart(struct term *term, struct broker_view *broker, bool returns)
{
    note_info(term->os, "broker %d %s", broker->id,
              returns ? "has registered anew" : "is no longer registered");
    channel_close(broker->channel);
    broker->channel = NULL;
    broker->departed = ++term->now;
    presence_changed(term, broker);
}

static void arrive(struct term *term, struct broker_view *broker, const struct sighting *sighting)
{
    broker->epoch = sighting->epoch;
    /* Its request to stop can overtake the news of its registration, but binds no other. */
    if (broker->stopping_epoch != broker->epoch)
        broker->stopping_epoch = -1;
    broker->answered = broker->id == term->config->broker_id;
    broker->orders_lost = ++term->now;
    broker->is_jvm = sighting->twin_zxid != sighting->epoch;
    bool unclean = !broker->is_jvm && sighting->declaration.version &&
                   sighting->declaration.mzxid != broker->declaration_zxid &&
                   sighting->declaration.mzxid > term->options.ours_since_zxid;
    if (unclean) {
        broker->doubted = term->now;
        broker->declaration_zxid = sighting->declaration.mzxid;
        broker->declaration_version = sighting->declaration.version;
        broker->declaration_open = true;
    }
    note_info(term->os, "broker %d is registered, with broker epoch %" PRId64 "%s", broker->id,
              broker->epoch,
              broker->is_jvm ? "; it runs Apache Kafka"
              : unclean      ? "; its disk is new or was not closed cleanly"
                             : "");
    broker->channel = channel_open(term, broker);
    if (term->active)
        greet(term, broker);
    presence_changed(term, broker);
}

static void apply_sighting(struct term *term, struct sighting *sighting)
{
    struct broker_view *broker = broker_find(term, sighting->id);
    if (!broker)
        broker = broker_add(term, sighting->id);
    struct arena old_memory = broker->node_memory;
    broker->node = sighting->node;
    broker->node_memory = sighting->node_memory;
    sighting->node_memory = old_memory;
    if (!broker->channel)
        arrive(term, broker, sighting);
}

static void apply(struct term *term, struct broker_scan *scan)
{
    VEC_EACH (known, &term->brokers) {
        struct broker_view *broker = *known;
        int64_t epoch = 0;
        VEC_EACH (sighting, &scan->sightings) {
            if (sighting->id == broker->id)
                epoch = sighting->epoch;
        }
        if (broker->channel && epoch != broker->epoch)
            depart(term, broker, epoch != 0);
    }
    VEC_EACH (sighting, &scan->sightings) {
        if (sighting->epoch)
            apply_sighting(term, sighting);
    }
    /* An address can change under the same epoch. */
    announce_brokers(term);
}

static void scan_free(struct term *term)
{
    if (!term->scan)
        return;
    VEC_EACH (sighting, &term->scan->sightings)
        arena_free(&sighting->node_memory);
    VEC_FREE(&term->scan->sightings);
    free(term->scan);
    term->scan = NULL;
}

static void scan_finish(struct term *term)
{
    bool disturbed = term->scan->disturbed;
    if (!disturbed)
        apply(term, term->scan);
    scan_free(term);
    if (disturbed)
        brokers_scan(term);
    term_wake(term);
}

static void declaration_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (zk_cut_short(result))
        return;
    struct broker_scan *scan = term->scan;
    if (!result->error && !result->data.len)
        scan->sightings.items[scan->read].declaration = result->stat;
    if (++scan->read == scan->sightings.count)
        scan_finish(term);
}

static void registration_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (zk_cut_short(result) || result->error == ZK_NO_NODE)
        return;
    struct sighting *sighting = &term->scan->sightings.items[term->scan->read];
    const char *listener = term->config->inter_broker_listener_name;
    struct problem problem;
    if (result->error) {
        problem_set(&problem, "%s", zk_error_text(result->error));
    } else if (zk_broker_node_decode(&sighting->node_memory, result->data, &sighting->node,
                                     &problem)) {
        if (zk_broker_node_endpoint(&sighting->node, listener)) {
            sighting->epoch = result->stat.czxid;
            return;
        }
        problem_set(&problem, "it lacks the listener %s, which inter.broker.listener.name names",
                    listener);
    }
    term_note_bad_node(term, result->path, problem.text, "that broker counts as down");
}

/* The twin of an earlier registration can linger, so only its zxid tells whose it is. */
static void twin_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    int32_t id;
    if (result->error || !zk_registration_broker(strrchr(result->path, '/') + 1, &id))
        return;
    VEC_EACH (sighting, &term->scan->sightings) {
        if (sighting->id == id)
            sighting->twin_zxid = max_i64(sighting->twin_zxid, result->stat.czxid);
    }
}

static void twins_listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if ((result->error != ZK_NO_NODE && !term_listed(term, result)) || term->failure)
        return;
    struct arena arena = {0};
    for (size_t i = 0; i < result->child_count; i++)
        zk_read(term->scope, ZK_EXISTS,
                arena_printf(&arena, ZK_REGISTRATIONS "/%s", result->children[i]).data, false,
                twin_read, term);
    VEC_EACH (sighting, &term->scan->sightings) {
        zk_read(term->scope, ZK_GET, zk_broker_path(&arena, sighting->id), true, registration_read,
                term);
        zk_read(term->scope, ZK_GET, zk_unclean_start_path(&arena, sighting->id), false,
                declaration_read, term);
    }
    arena_free(&arena);
    if (!term->scan->sightings.count)
        scan_finish(term);
}

static void ids_listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    struct arena arena = {0};
    for (size_t i = 0; i < result->child_count; i++) {
        int32_t id;
        const char *path = arena_printf(&arena, ZK_BROKER_IDS "/%s", result->children[i]).data;
        if (!slice_to_i32(slice_from(result->children[i]), &id) || id < 0 ||
            strcmp(path, zk_broker_path(&arena, id)) != 0) {
            term_note_bad_node(term, path, "its name is not a broker id", "it is ignored");
            continue;
        }
        VEC_PUSH(&term->scan->sightings, (struct sighting){.id = id});
    }
    arena_free(&arena);
}

void brokers_scan(struct term *term)
{
    if (term->scan) {
        term->scan->disturbed = true;
        return;
    }
    term->scan = NEW(struct broker_scan);
    zk_read(term->scope, ZK_CHILDREN, ZK_BROKER_IDS, true, ids_listed, term);
    zk_read(term->scope, ZK_CHILDREN, ZK_REGISTRATIONS, false, twins_listed, term);
}

static bool doubt_is_stored(struct term *term, const struct broker_view *broker)
{
    VIEWS_EACH (partition, term) {
        if (partition->seen < broker->doubted && !partition->unreadable &&
            !partition->topic->deleting && ids_contain(partition->assignment.replicas, broker->id))
            return false;
    }
    return true;
}

/* If the write is lost, the next controller doubts the broker once more, which does no harm. */
void brokers_close_declarations(struct term *term)
{
    VEC_EACH (known, &term->brokers) {
        struct broker_view *broker = *known;
        if (!broker->declaration_open || !doubt_is_stored(term, broker))
            continue;
        broker->declaration_open = false;
        struct arena arena = {0};
        struct zk_op op = {ZK_SET, zk_unclean_start_path(&arena, broker->id), SLICE("seen"),
                           .version = broker->declaration_version};
        term_write(term, &op, 1, NULL, NULL);
        arena_free(&arena);
    }
}

void brokers_free(struct term *term)
{
    scan_free(term);
    VEC_EACH (broker, &term->brokers) {
        channel_close((*broker)->channel);
        arena_free(&(*broker)->node_memory);
        free(*broker);
    }
    VEC_FREE(&term->brokers);
}
