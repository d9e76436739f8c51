/* Runs clients' commands, one change at a time for each id, and stores what they change. */
#include "replica/commit.h"
#include "txn/markers.h"
#include "txn/records.h"
#include "txn/shard.h"

/* Well inside any client's request timeout, and far above what a healthy cluster needs. */
enum {
    CALL_PATIENCE_MS = 2000
};

static enum kafka_error append_state(const struct txn *txn, const struct txn_state *state,
                                     int64_t *end_offset)
{
    struct txn_shard *shard = txn->shard;
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    txn_records_add(&builder, shard->owner->os->wall_ms, txn->id,
                    state->producer_id == NO_PRODUCER_ID ? NULL : state);
    struct batch batch = batch_builder_finish(&builder);
    struct log_appended appended;
    enum kafka_error error =
        partition_append(shard->partition, batch, ACKS_ALL, APPEND_FROM_COORDINATOR, &appended);
    blob_unref(batch.owner);
    if (error)
        return error == KAFKA_NOT_ENOUGH_REPLICAS ? KAFKA_COORDINATOR_NOT_AVAILABLE
                                                  : KAFKA_NOT_COORDINATOR;
    *end_offset = appended.end_offset;
    return KAFKA_NONE;
}

enum kafka_error txn_change(struct txn *txn, struct txn_state next)
{
    INVARIANT(!txn_is_changing(txn));
    enum kafka_error error = append_state(txn, &next, &txn->change_end_offset);
    if (error) {
        free(next.partitions.items);
        return error;
    }
    txn->next = next;
    list_append(&txn->shard->changes, &txn->change_link);
    return KAFKA_NONE;
}

void txn_call_end(struct txn_call *call, enum kafka_error error)
{
    if (call->txn && call->txn->changer == call)
        call->txn->changer = NULL;
    call->txn = NULL;
    list_remove(&call->link);
    timer_stop(&call->deadline);
    commit_wait_cancel(&call->confirmation);
    call->error = error;
    call->done(call);
}

void txns_give_up(void *arg)
{
    struct txn_call *call = arg;
    bool awaits_log = !call->txn || call->txn->changer == call;
    txn_call_end(call,
                 awaits_log ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_CONCURRENT_TRANSACTIONS);
}

static void on_confirmed(struct commit_wait *wait, enum kafka_error error)
{
    txn_call_end(CONTAINER_OF(wait, struct txn_call, confirmation),
                 error ? KAFKA_NOT_COORDINATOR : KAFKA_NONE);
}

/* To a coordinator that was replaced unawares, the end of a later transaction looks like a retry.
 * Storing the latest state once more changes nothing, and proves that we still lead. */
static void confirm_repeated_end(struct txn *txn, struct txn_call *call)
{
    int64_t end_offset = 0;
    enum kafka_error error =
        append_state(txn, txn_is_changing(txn) ? &txn->next : &txn->state, &end_offset);
    call->txn = NULL;
    if (error)
        txn_call_end(call, error);
    else
        commit_wait_start(&call->confirmation, txn->shard->partition, end_offset, ACKS_ALL,
                          CALL_PATIENCE_MS, on_confirmed);
}

static void run(struct txn *txn, struct txn_call *call)
{
    struct txn_step step =
        txn_step(&txn->state, txn_is_changing(txn), &call->command, txn->shard->owner->os->wall_ms);
    if (step.action == TXN_WAIT) {
        list_append(&txn->waiting_calls, &call->link);
        return;
    }
    if (step.action == TXN_ANSWER && !step.error && call->command.kind == TXN_END) {
        confirm_repeated_end(txn, call);
        return;
    }
    if (step.action == TXN_ANSWER || step.action == TXN_NEED_PRODUCER_ID) {
        call->needs_producer_id = step.action == TXN_NEED_PRODUCER_ID;
        txn_call_end(call, txn_shard_refusal(txn->shard, step.error));
        return;
    }
    if (!txn_has_room_for(txn, &step.next)) {
        free(step.next.partitions.items);
        txn_call_end(call, txn_shard_refusal(txn->shard, KAFKA_POLICY_VIOLATION));
        return;
    }
    enum kafka_error error = txn_change(txn, step.next);
    if (error) {
        txn_call_end(call, error);
        return;
    }
    call->error = step.error;
    call->producer_id = step.next.producer_id;
    call->producer_epoch = step.next.producer_epoch;
    txn->changer = call;
}

void txns_submit(struct txns *txns, struct txn_call *call)
{
    call->needs_producer_id = false;
    enum kafka_error error;
    struct txn_shard *shard = txn_shard_for(txns, call->transactional_id, &error);
    if (!shard) {
        txn_call_end(call, error);
        return;
    }
    struct txn *txn = call->txn = txn_reserve(shard, call->transactional_id);
    timer_init(&call->deadline, txns->os, txns_give_up, call);
    timer_start(&call->deadline, CALL_PATIENCE_MS);
    run(txn, call);
    txn_release(txn);
}

static void on_markers_written(void *arg)
{
    txn_resume(arg);
}

static void finish_prepared(struct txn *txn)
{
    struct txns *txns = txn->shard->owner;
    if (!txn->marking)
        txn->marking = marking_start(txns->markers, &txn->state, &txn->shard->coordinator_epoch,
                                     on_markers_written, txn);
    if (!marking_is_done(txn->marking) || txn_is_changing(txn))
        return;
    if (txn_change(txn, txn_completed(&txn->state, txns->os->wall_ms)))
        txns_complete_later(txns);
}

void txn_resume(struct txn *txn)
{
    if (txn_is_prepared(&txn->state))
        finish_prepared(txn);

    struct list calls;
    list_init(&calls);
    list_splice(&calls, &txn->waiting_calls);
    for (struct txn_call *call; (call = LIST_POP(&calls, struct txn_call, link));)
        run(txn, call);
    txn_release(txn);
}

static void apply_change(struct txn *txn)
{
    list_remove(&txn->change_link);
    marking_cancel(txn->marking);
    txn->marking = NULL;
    txn_set_state(txn, txn->next);
    if (txn->changer)
        txn_call_end(txn->changer, txn->changer->error);
    txn_resume(txn);
}

void txn_shard_on_commit(struct waiter *waiter, unsigned events)
{
    struct txn_shard *shard = CONTAINER_OF(waiter, struct txn_shard, waiter);
    if (events & PARTITION_NEW_ROLE)
        return;
    int64_t committed = log_offsets(partition_log(shard->partition))->high_watermark;
    for (struct txn *txn; (txn = LIST_FIRST_ITEM(&shard->changes, struct txn, change_link)) &&
                          txn->change_end_offset <= committed;)
        apply_change(txn);
}
