#include "controller/log_ends.h"

#include "controller/brokers.h"
#include "controller/names.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "zk/eligibility_nodes.h"
#include "zk/paths.h"

enum {
    /* Two logs are enough for the promise. The wait for the rest also saves what acks=1 wrote, and
     * survives a second loss. */
    WAIT_FOR_ALL_MS = 2000
};

static void record(struct partition_view *partition, struct published_end published)
{
    partition_mark(partition);
    VEC_EACH (known, &partition->log_ends) {
        if (known->end.broker_id != published.end.broker_id)
            continue;
        if (published.broker_epoch > known->broker_epoch ||
            (published.broker_epoch == known->broker_epoch &&
             published.leader_epoch >= known->leader_epoch))
            *known = published;
        return;
    }
    VEC_PUSH(&partition->log_ends, published);
}

static void node_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (result->error)
        return;
    struct arena arena = {0};
    struct zk_log_ends_node node;
    struct problem problem;
    if (!zk_log_ends_node_decode(&arena, result->data, &node, &problem)) {
        term_note_bad_node(term, result->path, problem.text, "it is ignored");
        node.count = 0;
    }
    for (size_t i = 0; i < node.count; i++) {
        const struct zk_log_end *log = &node.logs[i];
        struct partition_view *partition =
            partition_of(topic_find_by_id(term, log->topic_id), log->index);
        if (partition)
            record(partition,
                   (struct published_end){{node.broker_id, log->last_epoch, log->end_offset},
                                          node.broker_epoch,
                                          log->leader_epoch});
    }
    arena_free(&arena);
}

static void listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    struct arena arena = {0};
    struct map names = {0};
    for (size_t i = 0; i < result->child_count; i++) {
        struct slice name = slice_from(result->children[i]);
        names_add(&names, name);
        if (!map_get(&term->log_end_nodes, name))
            zk_read(term->scope, ZK_GET, arena_printf(&arena, ZK_LOG_ENDS "/%s", name.data).data,
                    false, node_read, term);
    }
    names_free(&term->log_end_nodes);
    term->log_end_nodes = names;
    arena_free(&arena);
}

void log_ends_list(struct term *term)
{
    zk_read(term->scope, ZK_CHILDREN, ZK_LOG_ENDS, true, listed, term);
}

void log_ends_gather(const struct partition_view *partition, struct facts *facts,
                     struct arena *arena)
{
    const struct term *term = partition->topic->term;
    if (partition->leadership.leader >= 0)
        return;
    struct log_end *ends = ARENA_NEW(arena, struct log_end, partition->log_ends.count);
    VEC_EACH (published, &partition->log_ends) {
        const struct broker_view *broker = broker_live(term, published->end.broker_id);
        if (broker && broker->epoch == published->broker_epoch &&
            published->leader_epoch == partition->leadership.leader_epoch)
            ends[facts->log_end_count++] = published->end;
    }
    facts->log_ends = ends;
    facts->waited_for_log_ends =
        partition->log_ends_deadline_ms && partition->log_ends_deadline_ms <= term->os->now_ms;
}

void log_ends_settle(struct partition_view *partition, bool awaits_more)
{
    struct term *term = partition->topic->term;
    if (partition->leadership.leader >= 0)
        VEC_FREE(&partition->log_ends);
    if (!awaits_more || partition->log_ends_deadline_ms)
        return;
    partition->log_ends_deadline_ms = term->os->now_ms + WAIT_FOR_ALL_MS;
    if (!timer_running(&term->log_ends_wait))
        timer_start(&term->log_ends_wait, WAIT_FOR_ALL_MS);
}

void log_ends_stop_waiting(void *arg)
{
    struct term *term = arg;
    int64_t soonest_ms = INT64_MAX;
    VIEWS_EACH (partition, term) {
        if (partition->log_ends_deadline_ms > term->os->now_ms)
            soonest_ms = min_i64(soonest_ms, partition->log_ends_deadline_ms);
        else if (partition->log_ends_deadline_ms)
            partition_mark(partition);
    }
    if (soonest_ms != INT64_MAX)
        timer_start(&term->log_ends_wait, soonest_ms - term->os->now_ms);
}
