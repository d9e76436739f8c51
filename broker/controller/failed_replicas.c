#include "controller/failed_replicas.h"

#include "controller/brokers.h"
#include "controller/channel.h"
#include "controller/partitions.h"
#include "os/note.h"

enum {
    FIRST_RETRY_MS = 1000,
    LAST_RETRY_MS = 30 * 1000,
};

static void set_failed(struct partition_view *partition, struct ids failed)
{
    partition->failed = term_keep(partition->topic->term, failed);
    partition->announcement_due = true;
    partition_mark(partition);
}

void replica_failed(struct partition_view *partition, int32_t broker_id, int error)
{
    if (ids_contain(partition->failed, broker_id))
        return;
    struct term *term = partition->topic->term;
    note_warn(term->os, "%s-%d: the replica on broker %d is offline: %s",
              partition->topic->name.data, partition->index, broker_id, kafka_error_name(error));
    struct arena arena = {0};
    set_failed(partition, ids_with(&arena, partition->failed, broker_id));
    arena_free(&arena);
    term->failed_retry_ms = FIRST_RETRY_MS;
    timer_start(&term->failed_retry, term->failed_retry_ms);
}

void replica_works(struct partition_view *partition, int32_t broker_id)
{
    if (!ids_contain(partition->failed, broker_id))
        return;
    struct arena arena = {0};
    set_failed(partition, ids_without(&arena, partition->failed, broker_id));
    arena_free(&arena);
    /* It has missed whatever changed while its reply was on the way. */
    partition->told_leader_epoch = -1;
}

void failed_replicas_retry(void *arg)
{
    struct term *term = arg;
    bool any = false;
    VIEWS_EACH (partition, term) {
        IDS_EACH (id, partition->failed) {
            const struct broker_view *broker = broker_live(term, *id);
            bool doomed = ids_contain(partition->doomed, *id);
            if (broker && !broker_stopping(broker))
                channel_queue(broker->channel, doomed ? ORDER_DELETE : ORDER_ROLES, partition);
            any = true;
        }
    }
    term->failed_retry_ms = min_i64(term->failed_retry_ms * 2, LAST_RETRY_MS);
    if (any)
        timer_start(&term->failed_retry, term->failed_retry_ms);
    term_wake(term);
}
