#include "txn/markers.h"

#include "cluster/metadata.h"
#include "cluster/peers.h"
#include "config/config.h"
#include "net/net.h"
#include "os/backoff.h"
#include "os/note.h"
#include "wire/messages.h"
#include "zk/client.h"
#include "zk/paths.h"

enum {
    WRITE_TXN_MARKERS_VERSION = 1,
    LONGEST_RETRY_MS = 100,
};

/* One partition's marker. Until it is written, it is in exactly one list. */
struct delivery {
    struct marking *marking;
    const struct txn_partition *partition;
    struct list link;
};

struct marking {
    const struct txn_state *state;
    const int32_t *coordinator_epoch;
    os_cb *done;
    void *arg;
    size_t unwritten;
    struct delivery deliveries[];
};

/* Those that are out in one request, to a broker or to ZooKeeper. */
struct errand {
    struct markers *markers;
    int32_t broker_id;
    struct list deliveries;
};

struct markers {
    struct os *os;
    const struct metadata *metadata;
    struct peers *peers;
    struct zk_scope *zk;

    struct list ready;
    struct list failed;
    struct map errands; /* By broker id. */
    struct task dispatch;
    struct timer retry;
    struct backoff backoff;
};

static void count_as_written(struct delivery *delivery)
{
    struct marking *marking = delivery->marking;
    if (--marking->unwritten == 0)
        marking->done(marking->arg);
}

static void retry_later(struct markers *markers, struct delivery *delivery)
{
    list_append(&markers->failed, &delivery->link);
    if (!timer_running(&markers->retry))
        timer_start(&markers->retry, backoff_next_ms(&markers->backoff, LONGEST_RETRY_MS));
}

static void retry_failed(void *arg)
{
    struct markers *markers = arg;
    list_splice(&markers->ready, &markers->failed);
    task_defer(&markers->dispatch);
}

static struct errand *errand_new(struct markers *markers, int32_t broker_id)
{
    struct errand *errand = NEW(struct errand);
    errand->markers = markers;
    errand->broker_id = broker_id;
    list_init(&errand->deliveries);
    return errand;
}

static struct slice outcome_key(struct arena *arena, int64_t producer_id, struct slice topic,
                                int32_t index)
{
    return arena_printf(arena, "%lld %d %.*s", (long long)producer_id, index, SLICE_ARGS(topic));
}

static void index_outcomes(const struct write_txn_markers_response *response, struct map *outcomes,
                           struct arena *arena)
{
    WIRE_EACH (marker, response, markers) {
        WIRE_EACH (topic, marker, topics) {
            WIRE_EACH (outcome, topic, partitions) {
                struct slice key =
                    outcome_key(arena, marker->producer_id, topic->name, outcome->partition_index);
                if (!map_get(outcomes, key))
                    map_add(outcomes, key, outcome);
            }
        }
    }
}

/* A fenced coordinator keeps trying too: it has a newer epoch by now, or is about to be told that
 * it is none. */
static void settle(struct markers *markers, struct delivery *delivery, int error)
{
    if (error == KAFKA_INVALID_PRODUCER_EPOCH)
        note_warn(
            markers->os,
            "%.*s-%d refuses a marker of producer %lld, which has written there under a newer "
            "epoch; leaving it out",
            SLICE_ARGS(delivery->partition->topic), delivery->partition->index,
            (long long)delivery->marking->state->producer_id);
    if (error == KAFKA_NONE || error == KAFKA_INVALID_PRODUCER_EPOCH)
        count_as_written(delivery);
    else
        retry_later(markers, delivery);
}

static void on_broker_reply(void *arg, const struct peer_reply *reply)
{
    struct errand *errand = arg;
    struct markers *markers = errand->markers;
    struct arena arena = {0};
    struct map outcomes = {0};
    if (!reply->err)
        index_outcomes(reply->body, &outcomes, &arena);
    for (struct delivery *delivery;
         (delivery = LIST_POP(&errand->deliveries, struct delivery, link));) {
        const struct write_txn_markers_response_partition *outcome =
            map_get(&outcomes, outcome_key(&arena, delivery->marking->state->producer_id,
                                           delivery->partition->topic, delivery->partition->index));
        settle(markers, delivery, outcome ? outcome->error_code : KAFKA_NETWORK_EXCEPTION);
    }
    if (list_empty(&markers->failed))
        backoff_reset(&markers->backoff);
    map_free(&outcomes);
    arena_free(&arena);
    map_remove(&markers->errands, SLICE_OF(errand->broker_id));
    free(errand);
    task_defer(&markers->dispatch);
}

/* Kafka answers for each producer once, so all of a transaction's partitions share one entry. */
static struct write_txn_markers_request *build_request(const struct errand *errand,
                                                       struct arena *arena)
{
    size_t count = 0;
    LIST_EACH (delivery, &errand->deliveries, struct delivery, link)
        count++;
    struct write_txn_markers_request *request =
        ARENA_NEW(arena, struct write_txn_markers_request, 1);
    request->markers = ARENA_NEW(arena, struct write_txn_markers_request_marker, count);
    struct map entries = {0};
    LIST_EACH (delivery, &errand->deliveries, struct delivery, link) {
        const struct txn_state *state = delivery->marking->state;
        struct write_txn_markers_request_marker *entry =
            map_get(&entries, SLICE_OF(delivery->marking));
        if (!entry) {
            entry = &request->markers[request->markers_count++];
            entry->producer_id = state->producer_id;
            entry->producer_epoch = state->producer_epoch;
            entry->transaction_result = state->phase == TXN_PREPARE_COMMIT;
            entry->coordinator_epoch = *delivery->marking->coordinator_epoch;
            entry->topics = ARENA_NEW(arena, struct write_txn_markers_request_topic,
                                      delivery->marking->unwritten);
            map_add(&entries, SLICE_OF(delivery->marking), entry);
        }
        entry->topics[entry->topics_count++] = (struct write_txn_markers_request_topic){
            .name = delivery->partition->topic,
            .partition_indexes = (int32_t *)&delivery->partition->index,
            .partition_indexes_count = 1};
    }
    map_free(&entries);
    return request;
}

static void send_errand(struct errand *errand)
{
    struct markers *markers = errand->markers;
    struct arena arena = {0};
    map_add(&markers->errands, SLICE_OF(errand->broker_id), errand);
    peers_send(markers->peers, errand->broker_id, API_WRITE_TXN_MARKERS, WRITE_TXN_MARKERS_VERSION,
               build_request(errand, &arena), on_broker_reply, errand);
    arena_free(&arena);
}

static void on_partition_checked(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    struct delivery *delivery = LIST_POP(&errand->deliveries, struct delivery, link);
    if (delivery && result->error == ZK_NO_NODE)
        count_as_written(delivery);
    else if (delivery)
        retry_later(errand->markers, delivery);
    free(errand);
}

/* A deleted partition needs no marker. But our metadata may merely be incomplete, and a marker left
 * out by mistake would hold consumers back for good, so ZooKeeper decides. */
static void check_deleted(struct markers *markers, struct delivery *delivery)
{
    struct errand *errand = errand_new(markers, NO_BROKER);
    list_append(&errand->deliveries, &delivery->link);
    char *path = xprintf(ZK_TOPICS "/%.*s/partitions/%d", SLICE_ARGS(delivery->partition->topic),
                         delivery->partition->index);
    zk_read(markers->zk, ZK_SYNC, ZK_TOPICS, false, NULL, NULL);
    zk_read(markers->zk, ZK_EXISTS, path, false, on_partition_checked, errand);
    free(path);
}

static void dispatch(void *arg)
{
    struct markers *markers = arg;
    struct map starting = {0};
    LIST_EACH (delivery, &markers->ready, struct delivery, link) {
        const struct partition_metadata *known = metadata_partition(
            markers->metadata, delivery->partition->topic, delivery->partition->index);
        if (known && map_get(&markers->errands, SLICE_OF(known->leader)))
            continue;
        list_remove(&delivery->link);
        if (!known) {
            check_deleted(markers, delivery);
        } else if (!peers_can_reach(markers->peers, known->leader)) {
            retry_later(markers, delivery);
        } else {
            struct errand *errand = map_get(&starting, SLICE_OF(known->leader));
            if (!errand) {
                errand = errand_new(markers, known->leader);
                map_add(&starting, SLICE_OF(errand->broker_id), errand);
            }
            list_append(&errand->deliveries, &delivery->link);
        }
    }
    MAP_EACH (errand, &starting, struct errand)
        send_errand(errand);
    map_free(&starting);
}

struct marking *marking_start(struct markers *markers, const struct txn_state *state,
                              const int32_t *coordinator_epoch, os_cb *done, void *arg)
{
    size_t count = state->partitions.count;
    struct marking *marking = xcalloc(1, sizeof *marking + count * sizeof(struct delivery));
    marking->state = state;
    marking->coordinator_epoch = coordinator_epoch;
    marking->done = done;
    marking->arg = arg;
    marking->unwritten = count;
    for (size_t i = 0; i < count; i++) {
        marking->deliveries[i] = (struct delivery){marking, &state->partitions.items[i], {0}};
        list_append(&markers->ready, &marking->deliveries[i].link);
    }
    task_defer(&markers->dispatch);
    return marking;
}

bool marking_is_done(const struct marking *marking)
{
    return marking->unwritten == 0;
}

void marking_cancel(struct marking *marking)
{
    for (size_t i = 0; marking && i < marking->state->partitions.count; i++)
        list_remove(&marking->deliveries[i].link);
    free(marking);
}

struct markers *markers_new(struct net *net, const struct broker_config *config,
                            struct metadata *metadata, struct zk_client *zk)
{
    struct markers *markers = NEW(struct markers);
    markers->os = net->os;
    markers->metadata = metadata;
    markers->peers = peers_new(net, config, metadata, "txn-marker-sender");
    markers->zk = zk_scope_open(zk, (struct zk_observer){0});
    list_init(&markers->ready);
    list_init(&markers->failed);
    task_init(&markers->dispatch, net->os, dispatch, markers);
    timer_init(&markers->retry, net->os, retry_failed, markers);
    return markers;
}

void markers_free(struct markers *markers)
{
    peers_free(markers->peers);
    zk_scope_close(markers->zk);
    map_free(&markers->errands);
    task_cancel(&markers->dispatch);
    timer_stop(&markers->retry);
    free(markers);
}
