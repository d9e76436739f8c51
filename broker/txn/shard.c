/* Shards come and go with the leadership of their partitions. */
#include "txn/shard.h"

#include "config/topic_name.h"
#include "group/placement.h"
#include "net/net.h"
#include "replica/loader.h"
#include "replica/partition.h"
#include "txn/markers.h"
#include "txn/records.h"

struct txn_shard *txn_shard_for(struct txns *txns, struct slice id, enum kafka_error *error)
{
    int32_t index = placement_of(txns->metadata, TRANSACTION_TOPIC, id).index;
    struct txn_shard *shard = map_get(&txns->shards, SLICE_OF(index));
    if (!id.len)
        *error = KAFKA_INVALID_REQUEST;
    else if (!shard)
        *error = KAFKA_NOT_COORDINATOR;
    else
        *error = shard->loader ? KAFKA_COORDINATOR_LOAD_IN_PROGRESS : KAFKA_NONE;
    return *error ? NULL : shard;
}

enum kafka_error txn_shard_refusal(const struct txn_shard *shard, enum kafka_error error)
{
    return error && partition_may_be_deposed(shard->partition) ? KAFKA_NOT_COORDINATOR : error;
}

struct txn *txn_reserve(struct txn_shard *shard, struct slice id)
{
    struct txn *txn = map_get(&shard->by_id, id);
    if (txn)
        return txn;
    txn = xcalloc(1, sizeof *txn + id.len);
    memcpy(txn->id_bytes, id.data, id.len);
    txn->id = (struct slice){txn->id_bytes, id.len};
    txn->shard = shard;
    txn->state = txn_state_unused;
    list_init(&txn->waiting_calls);
    map_add(&shard->by_id, txn->id, txn);
    return txn;
}

void txn_set_state(struct txn *txn, struct txn_state state)
{
    struct txn_shard *shard = txn->shard;
    free(txn->state.partitions.items);
    txn->state = state;
    list_remove(&txn->link);
    if (txn_is_prepared(&state))
        list_append(&shard->prepared, &txn->link);
    else
        list_append(state.phase == TXN_ONGOING ? &shard->ongoing : &shard->idle, &txn->link);
    txns_schedule_sweep(shard->owner, txn);
}

/* Answers its calls with NOT_COORDINATOR. */
static void txn_free(struct txn *txn)
{
    if (txn->changer)
        txn_call_end(txn->changer, KAFKA_NOT_COORDINATOR);
    LIST_EACH (call, &txn->waiting_calls, struct txn_call, link)
        txn_call_end(call, KAFKA_NOT_COORDINATOR);
    marking_cancel(txn->marking);
    if (txn_is_changing(txn))
        free(txn->next.partitions.items);
    list_remove(&txn->change_link);
    list_remove(&txn->link);
    map_remove(&txn->shard->by_id, txn->id);
    free(txn->state.partitions.items);
    free(txn);
}

void txn_release(struct txn *txn)
{
    if (txn->state.producer_id == NO_PRODUCER_ID && !txn_is_changing(txn))
        txn_free(txn);
}

static bool replay(void *arg, UNUSED const struct batch_header *batch, const struct record *raw)
{
    struct txn_record record = txn_record_read(raw->key, raw->value);
    if (record.kind == TXN_RECORD_STATE || record.kind == TXN_RECORD_TOMBSTONE) {
        struct txn *txn = txn_reserve(arg, record.transactional_id);
        txn_set_state(txn, record.state);
        txn_release(txn);
    }
    return record.kind != TXN_RECORD_UNREADABLE;
}

static void on_loaded(void *arg)
{
    struct txn_shard *shard = arg;
    shard->loader = NULL;
    LIST_EACH (txn, &shard->prepared, struct txn, link)
        txn_resume(txn);
}

static void open_shard(struct txns *txns, const struct role_change *change)
{
    struct txn_shard *shard = NEW(struct txn_shard);
    shard->owner = txns;
    shard->index = change->index;
    shard->partition = change->partition;
    shard->coordinator_epoch = change->leader_epoch;
    list_init(&shard->idle);
    list_init(&shard->ongoing);
    list_init(&shard->prepared);
    list_init(&shard->changes);
    map_add(&txns->shards, SLICE_OF(shard->index), shard);
    shard->waiter = (struct waiter){.interests = PARTITION_COMMITTED, .wake = txn_shard_on_commit};
    waiter_attach(&shard->waiter, shard->partition);

    /* Markers for a decision that a failover could still take back would tear the transaction. */
    shard->loader = loader_start(&(struct loader_options){
        .partition = shard->partition,
        .line = &txns->loads,
        .buffer_bytes = (size_t)txns->config->transaction_state_log_load_buffer_size,
        .commit_patience_ms = INT64_MAX,
        .on_record = replay,
        .on_loaded = on_loaded,
        .arg = shard,
    });
}

static void close_shard(struct txn_shard *shard)
{
    map_remove(&shard->owner->shards, SLICE_OF(shard->index));
    loader_cancel(shard->loader);
    waiter_detach(&shard->waiter);
    MAP_EACH (txn, &shard->by_id, struct txn)
        txn_free(txn);
    map_free(&shard->by_id);
    free(shard);
}

/* A leader that only gets a new epoch keeps its states: nobody else has written to its log. */
static void on_role(void *arg, const struct role_change *change)
{
    struct txns *txns = arg;
    if (strcmp(change->topic, TRANSACTION_TOPIC) != 0)
        return;
    struct txn_shard *shard = map_get(&txns->shards, SLICE_OF(change->index));
    if (change->role == ROLE_LEADER && shard)
        shard->coordinator_epoch = change->leader_epoch;
    else if (change->role == ROLE_LEADER)
        open_shard(txns, change);
    else if (shard)
        close_shard(shard);
}

struct txns *txns_start(struct net *net, const struct broker_config *config,
                        struct metadata *metadata, struct replicas *replicas, struct zk_client *zk)
{
    struct txns *txns = NEW(struct txns);
    txns->os = net->os;
    txns->config = config;
    txns->metadata = metadata;
    txns->markers = markers_new(net, config, metadata, zk);
    list_init(&txns->loads);
    txns_init_capacity(txns);
    txns_init_sweeps(txns);
    txns->roles = (struct role_observer){.on_role = on_role, .arg = txns};
    replicas_observe(replicas, &txns->roles);
    return txns;
}

void txns_free(struct txns *txns)
{
    if (!txns)
        return;
    list_remove(&txns->roles.link);
    MAP_EACH (shard, &txns->shards, struct txn_shard)
        close_shard(shard);
    map_free(&txns->shards);
    markers_free(txns->markers);
    timer_stop(&txns->abort_overdue);
    timer_stop(&txns->expire_idle);
    timer_stop(&txns->complete_again);
    free(txns);
}
