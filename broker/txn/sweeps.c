/* What the coordinator does unasked. A timer runs only while some id could need it. */
#include "os/note.h"
#include "txn/shard.h"

enum {
    COMPLETION_RETRY_MS = 100,
    EXPIRIES_PER_SLICE = 1000,
    SLICE_PAUSE_MS = 100,
};

static void ensure_running(struct timer *timer, int64_t delay_ms)
{
    if (!timer_running(timer))
        timer_start(timer, delay_ms);
}

void txns_schedule_sweep(struct txns *txns, const struct txn *txn)
{
    const struct broker_config *config = txns->config;
    if (txn->state.phase == TXN_ONGOING)
        ensure_running(&txns->abort_overdue,
                       config->transaction_abort_timed_out_transaction_cleanup_interval_ms);
    else
        ensure_running(&txns->expire_idle,
                       config->transaction_remove_expired_transaction_cleanup_interval_ms);
}

void txns_complete_later(struct txns *txns)
{
    ensure_running(&txns->complete_again, COMPLETION_RETRY_MS);
}

static bool can_change(const struct txn *txn)
{
    return !txn->shard->loader && !txn_is_changing(txn);
}

static void abort_if_overdue(struct txns *txns, struct txn *txn)
{
    const struct txn_state *state = &txn->state;
    int64_t wall_ms = txns->os->wall_ms;
    if (!can_change(txn) || add_saturating(state->started_wall_ms, state->timeout_ms) >= wall_ms ||
        txn_change(txn, txn_fenced(state, wall_ms)))
        return;
    note_info(txns->os,
              "aborting the transaction of %.*s, as it has been open for longer than its "
              "transaction.timeout.ms of %d",
              SLICE_ARGS(txn->id), state->timeout_ms);
}

static void abort_overdue(void *arg)
{
    struct txns *txns = arg;
    MAP_EACH (shard, &txns->shards, struct txn_shard) {
        LIST_EACH (txn, &shard->ongoing, struct txn, link) {
            abort_if_overdue(txns, txn);
            txns_schedule_sweep(txns, txn);
        }
    }
}

static void expire_idle(void *arg)
{
    struct txns *txns = arg;
    int64_t cutoff_ms = txns->os->wall_ms - txns->config->transactional_id_expiration_ms;
    size_t expired = 0;
    MAP_EACH (shard, &txns->shards, struct txn_shard) {
        LIST_EACH (txn, &shard->idle, struct txn, link) {
            txns_schedule_sweep(txns, txn);
            if (txn->state.updated_wall_ms > cutoff_ms)
                break;
            if (!can_change(txn))
                continue;
            if (txn_change(txn, txn_state_unused))
                break;
            if (++expired == EXPIRIES_PER_SLICE) {
                timer_start(&txns->expire_idle, SLICE_PAUSE_MS);
                return;
            }
        }
    }
}

static void complete_again(void *arg)
{
    struct txns *txns = arg;
    MAP_EACH (shard, &txns->shards, struct txn_shard)
        if (!shard->loader)
            LIST_EACH (txn, &shard->prepared, struct txn, link)
                txn_resume(txn);
}

void txns_init_sweeps(struct txns *txns)
{
    timer_init(&txns->abort_overdue, txns->os, abort_overdue, txns);
    timer_init(&txns->expire_idle, txns->os, expire_idle, txns);
    timer_init(&txns->complete_again, txns->os, complete_again, txns);
}
