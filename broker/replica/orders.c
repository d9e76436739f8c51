#include "replica/orders.h"

#include "config/topic_name.h"
#include "log/store.h"
#include "os/note.h"
#include "replica/fetcher.h"
#include "replica/following.h"
#include "replica/leading.h"

struct orders {
    struct replicas *replicas;
    struct list batches; /* The first is being carried out. */
    size_t awaited;      /* What it waits for before its next pass. */
    bool settings_read;  /* Those of its new topics. */
    struct task pass;
    bool stopped;
};

static void finish(struct order *order, enum kafka_error error)
{
    order->error = error;
    order->finished = true;
}

static void on_awaited(void *arg)
{
    struct orders *orders = arg;
    if (--orders->awaited == 0 && !orders->stopped)
        task_defer(&orders->pass);
}

/* Roles change only between truncations. Returns whether it has to wait for one. */
static bool await_truncation(struct orders *orders, struct partition *partition)
{
    if (!partition->truncating)
        return false;
    following_stop(partition);
    if (!partition->after_truncation) {
        partition->after_truncation = on_awaited;
        partition->after_truncation_arg = orders;
        orders->awaited++;
    }
    return true;
}

static void on_store_done(void *arg, int err)
{
    struct order *order = arg;
    if (err)
        finish(order, KAFKA_STORAGE_ERROR);
    on_awaited(order->batch->queue);
}

static void on_log_created(void *arg, int err, UNUSED struct log *log)
{
    on_store_done(arg, err);
}

static bool is_of_another_topic(const struct order *order, struct uuid topic_id)
{
    return !uuid_is_zero(topic_id) && !uuid_is_zero(order->key.topic_id) &&
           !uuid_equal(topic_id, order->key.topic_id);
}

/* If not, any settings known under its name may be those of an earlier topic. */
static bool hosts_topic_of(const struct replicas *replicas, const struct order *order)
{
    const struct hosted_topic *hosted = map_get(&replicas->topics, order->topic);
    return hosted && !is_of_another_topic(order, hosted->id);
}

/* NULL if the order has failed, or must wait for the next pass. */
static struct partition *prepare_partition(struct orders *orders, struct order *order)
{
    struct replicas *replicas = orders->replicas;
    struct store *store = replicas->parts.store;
    struct log *log = store_find(store, order->topic, order->key.index);
    if (log)
        return orders->settings_read || hosts_topic_of(replicas, order)
                   ? partition_new(replicas, log)
                   : NULL;

    /* An empty log in place of one that lies on a failed disk would pass for the real one. */
    if (!order->is_new && store_has_failed_dir(store)) {
        finish(order, KAFKA_STORAGE_ERROR);
        return NULL;
    }
    orders->awaited++;
    store_create(store, order->topic, order->key.index, order->key.topic_id, on_log_created, order);
    return NULL;
}

/* A role from an earlier registration may be in a topic that was deleted meanwhile. */
static bool has_current_role(const struct partition *partition)
{
    return partition->role != ROLE_NONE &&
           partition->lapses_when_ordered == partition->replicas->lapses;
}

/* A replica that moved away while its broker was out of reach outlives even its topic. */
static void make_way(struct orders *orders, struct order *order, struct partition *partition,
                     struct log *log)
{
    struct replicas *replicas = orders->replicas;
    if (partition && has_current_role(partition)) {
        finish(order, KAFKA_INCONSISTENT_TOPIC_ID);
        return;
    }
    if (partition && await_truncation(orders, partition))
        return;
    if (partition)
        partition_drop_role(partition);
    note_warn(replicas->os,
              "%s-%d: the controller knows the topic as %s, but the log here belongs to %s, an "
              "earlier topic of that name. Its folder is renamed to end in -stray; remove it once "
              "it is of no use",
              log_topic(log), log_partition(log), uuid_format(order->key.topic_id).text,
              uuid_format(log_topic_id(log)).text);
    orders->awaited++;
    store_set_aside(replicas->parts.store, log, on_store_done, order);
    if (partition)
        partition_free(partition);
}

/* Under the same leader epoch, only a newer ISR is news: one whose confirmation was lost. */
static enum kafka_error take_repeated_state(struct partition *partition,
                                            const struct partition_state *state)
{
    if (partition->role != ROLE_LEADER || state->partition_epoch <= partition->partition_epoch)
        return KAFKA_STALE_CONTROLLER_EPOCH;
    leading_on_isr(partition, state->isr, state->partition_epoch);
    return KAFKA_NONE;
}

static void take_role(struct orders *orders, struct order *order, struct partition *partition)
{
    const struct partition_state *state = &order->state;
    struct log *log = store_find(orders->replicas->parts.store, order->topic, order->key.index);
    bool in_the_way = log && is_of_another_topic(order, log_topic_id(log));
    if (!ids_contain(state->replicas, orders->replicas->broker_id))
        finish(order, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    else if (partition && !partition->log)
        finish(order, KAFKA_STORAGE_ERROR);
    else if (in_the_way)
        make_way(orders, order, partition, log);
    else if (state->leader_epoch < (partition ? partition->leader_epoch : 0))
        finish(order, KAFKA_STALE_CONTROLLER_EPOCH);
    else if (!partition)
        partition = prepare_partition(orders, order);
    if (order->finished || in_the_way || !partition)
        return;

    if (uuid_is_zero(partition->key.topic_id) && !uuid_is_zero(order->key.topic_id))
        partition_adopt_topic_id(partition, order->key.topic_id);
    partition->lapses_when_ordered = orders->replicas->lapses;
    if (state->leader_epoch == partition->leader_epoch && partition->role != ROLE_NONE) {
        finish(order, take_repeated_state(partition, state));
    } else if (!await_truncation(orders, partition)) {
        partition_take_role(partition, state);
        finish(order, KAFKA_NONE);
    }
}

static void delete_replica(struct orders *orders, struct order *order, struct partition *partition)
{
    struct replicas *replicas = orders->replicas;
    struct log *log = store_find(replicas->parts.store, order->topic, order->key.index);
    if (!log)
        return;
    note_info(replicas->os, "%s-%d: deleting this broker's replica, as %s", log_topic(log),
              log_partition(log),
              order->state.leader_epoch == EPOCH_TOPIC_DELETED ? "the topic is deleted"
                                                               : "it has moved to other brokers");
    orders->awaited++;
    store_delete(replicas->parts.store, log, on_store_done, order);
    if (partition)
        partition_free(partition);
    replicas_forget_if_deleted(replicas, order->topic);
}

static void stop_replica(struct orders *orders, struct order *order, struct partition *partition)
{
    int32_t epoch = order->state.leader_epoch;
    if (partition && !partition->log) {
        finish(order, KAFKA_STORAGE_ERROR);
    } else if (partition && epoch >= 0 && epoch < partition->leader_epoch) {
        finish(order, KAFKA_FENCED_LEADER_EPOCH);
    } else if (!partition || !await_truncation(orders, partition)) {
        if (partition)
            partition_drop_role(partition);
        finish(order, KAFKA_NONE);
        if (order->kind == ORDER_DELETE)
            delete_replica(orders, order, partition);
    }
}

static void on_settings_read(void *arg)
{
    struct orders *orders = arg;
    orders->settings_read = true;
    on_awaited(orders);
}

/* A new topic's settings come without a notification, and must hold from its first record. */
static void read_new_topics_settings(struct orders *orders, const struct order_batch *batch)
{
    VEC(struct slice) topics = {0};
    for (const struct order *order = batch->orders; order < batch->orders + batch->count; order++)
        if (!order->finished && order->kind == ORDER_TAKE_ROLE &&
            !hosts_topic_of(orders->replicas, order) &&
            !(topics.count && slice_equal(topics.items[topics.count - 1], order->topic)))
            VEC_PUSH(&topics, order->topic);
    if (topics.count) {
        orders->awaited++;
        live_config_refresh(orders->replicas->parts.live_config, topics.items, topics.count,
                            on_settings_read, orders);
    }
    VEC_FREE(&topics);
}

/* Each pass does what it can, and starts what the rest needs. */
static void run_pass(struct orders *orders, struct order_batch *batch)
{
    struct replicas *replicas = orders->replicas;
    for (struct order *order = batch->orders; order < batch->orders + batch->count; order++) {
        if (order->finished)
            continue;
        struct partition *partition = partition_get(replicas, order->topic, order->key.index);
        if (order->kind == ORDER_TAKE_ROLE)
            take_role(orders, order, partition);
        else
            stop_replica(orders, order, partition);
    }
    for (size_t i = 0; i < batch->leader_count; i++)
        fetchers_locate(replicas, batch->leaders[i].id, batch->leaders[i].host,
                        batch->leaders[i].port);
    if (!orders->settings_read)
        read_new_topics_settings(orders, batch);
}

static void advance(void *arg)
{
    struct orders *orders = arg;
    struct order_batch *batch = LIST_FIRST_ITEM(&orders->batches, struct order_batch, link);
    run_pass(orders, batch);
    if (orders->awaited)
        return;
    list_remove(&batch->link);
    orders->settings_read = false;
    if (!list_empty(&orders->batches))
        task_defer(&orders->pass);
    batch->done(batch);
}

/* A name that could leave the log directory, or a second log for one partition, must not get as far
 * as the store. */
static void refuse_impossible_orders(struct order_batch *batch)
{
    struct arena arena = {0};
    struct map seen = {0};
    for (struct order *order = batch->orders; order < batch->orders + batch->count; order++) {
        order->batch = batch;
        if (!topic_name_check(order->topic, NULL) || order->key.index < 0) {
            finish(order, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
            continue;
        }
        struct slice name =
            arena_printf(&arena, "%.*s-%d", SLICE_ARGS(order->topic), order->key.index);
        if (map_get(&seen, name))
            finish(order, KAFKA_INVALID_REQUEST);
        else
            map_add(&seen, name, order);
    }
    map_free(&seen);
    arena_free(&arena);
}

void orders_submit(struct replicas *replicas, struct order_batch *batch)
{
    struct orders *orders = replicas->orders;
    batch->queue = orders;
    refuse_impossible_orders(batch);
    bool is_first = list_empty(&orders->batches);
    list_append(&orders->batches, &batch->link);
    if (is_first && !orders->stopped)
        advance(orders);
}

struct orders *orders_new(struct replicas *replicas)
{
    struct orders *orders = NEW(struct orders);
    orders->replicas = replicas;
    list_init(&orders->batches);
    task_init(&orders->pass, replicas->os, advance, orders);
    return orders;
}

void orders_stop(struct orders *orders)
{
    orders->stopped = true;
    task_cancel(&orders->pass);
}

void orders_free(struct orders *orders)
{
    for (struct order_batch *batch; (batch = LIST_POP(&orders->batches, struct order_batch, link));)
        batch->done(batch);
    free(orders);
}
