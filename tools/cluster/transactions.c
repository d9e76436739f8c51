#include "tools/cluster/transactions.h"

#include "config/topic_name.h"
#include "tools/cli/output.h"

static bool add_transactions(const void *body, json_t *rows)
{
    const struct list_transactions_response *response = body;
    WIRE_EACH (each, response, transaction_states)
        json_array_append_new(rows, json_pack("{s:o, s:o, s:I}", "transaction",
                                              zk_json_text(each->transactional_id), "state",
                                              zk_json_text(each->transaction_state), "producer",
                                              (json_int_t)each->producer_id));
    return !response->error_code;
}

static const struct list_transactions_request every_transaction = {.duration_filter = -1};

const struct listing transaction_listing = {
    "transaction",
    "txn list",
    {.api = API_LIST_TRANSACTIONS, .body = &every_transaction},
    add_transactions};

const struct describe_transactions_response_state *
transaction_describe(struct cli *cli, const char *id, int32_t coordinator, struct problem *problem)
{
    struct slice name = slice_from(id);
    struct describe_transactions_request request = {&name, 1};
    const struct describe_transactions_response *response = brokers_try_call(
        cli, (struct call){coordinator, API_DESCRIBE_TRANSACTIONS, .body = &request}, problem);
    if (!response)
        return NULL;
    int error = response->transaction_states_count == 1 ? response->transaction_states->error_code
                                                        : KAFKA_UNKNOWN_SERVER_ERROR;
    problem_set(problem, "its coordinator answered %s", kafka_error_name(error));
    return error ? NULL : response->transaction_states;
}

static void take_oldest(const struct describe_producers_response_partition *partition,
                        struct blocker *blocker)
{
    WIRE_EACH (producer, partition, active_producers) {
        int64_t start = producer->current_txn_start_offset;
        if (start >= 0 &&
            (!blocker->producer || start < blocker->producer->current_txn_start_offset))
            blocker->producer = producer;
    }
}

static void ask_leader(struct cli *cli, const struct seen_topic *topic, int32_t leader,
                       struct blocker *blockers)
{
    size_t count = topic->partitions.count;
    struct describe_producers_request_topic asked = {slice_from(topic->name),
                                                     ARENA_NEW(&cli->arena, int32_t, count), 0};
    for (size_t i = 0; i < count; i++) {
        if (topic->partitions.items[i].leader == leader)
            asked.partition_indexes[asked.partition_indexes_count++] = (int32_t)i;
    }
    struct problem problem;
    struct describe_producers_request request = {&asked, 1};
    const struct describe_producers_response *response = brokers_try_call(
        cli, (struct call){leader, API_DESCRIBE_PRODUCERS, .body = &request}, &problem);
    if (!response)
        return;
    WIRE_EACH (described, response, topics) {
        WIRE_EACH (partition, described, partitions) {
            if ((size_t)partition->partition_index < count)
                take_oldest(partition, &blockers[partition->partition_index]);
        }
    }
}

static bool includes(const struct describe_transactions_response_state *state, const char *topic,
                     size_t index)
{
    WIRE_EACH (each, state, topics) {
        if (slice_is(each->topic, topic) &&
            ids_contain(ids_of(each->partitions, each->partitions_count), (int32_t)index))
            return true;
    }
    return false;
}

static void find_owner(struct cli *cli, const json_t *listed, const char *topic, size_t index,
                       struct blocker *blocker)
{
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *row = json_array_get(listed, i);
        if (number_in(row, "producer") != blocker->producer->producer_id)
            continue;
        struct problem problem;
        const char *id = text_in(row, "transaction");
        const struct describe_transactions_response_state *state =
            transaction_describe(cli, id, (int32_t)number_in(row, "coordinator"), &problem);
        bool owns = state && includes(state, topic, index);
        blocker->hanging &= state && !owns;
        if (owns) {
            blocker->transactional_id = arena_copy(&cli->arena, slice_from(id)).data;
            blocker->open_ms = max_i64(cli->os->wall_ms - state->transaction_start_time_ms, 0);
        }
    }
}

/* A partition of __transaction_state without a leader is in no broker's list. */
static bool every_coordinator_is_up(struct cli *cli)
{
    struct problem problem;
    const struct metadata_response *metadata =
        brokers_metadata(cli, TRANSACTION_TOPIC, NULL, &problem);
    if (!metadata)
        return false;
    WIRE_EACH (topic, metadata, topics) {
        WIRE_EACH (partition, topic, partitions) {
            if (partition->leader_id < 0)
                return false;
        }
    }
    return true;
}

static struct blocker *ask_leaders(struct cli *cli, const struct picture *picture,
                                   const struct seen_topic *topic)
{
    struct blocker *blockers = ARENA_NEW(&cli->arena, struct blocker, topic->partitions.count);
    VEC_EACH (broker, &picture->brokers)
        ask_leader(cli, topic, broker->id, blockers);
    return blockers;
}

static int64_t first_offset(const struct blocker *blocker)
{
    return blocker->producer ? blocker->producer->current_txn_start_offset : UNKNOWN;
}

/* A transaction that ended while the coordinators were asked only looked as if it hung. */
static void confirm_hanging(struct blocker *blockers, const struct blocker *again, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (blockers[i].hanging && first_offset(&again[i]) != first_offset(&blockers[i]))
            blockers[i] = (struct blocker){0};
    }
}

struct blocker *blockers_find(struct cli *cli, const struct picture *picture,
                              const struct seen_topic *topic)
{
    struct blocker *blockers = ask_leaders(cli, picture, topic);
    json_t *listed = NULL;
    struct ids silent = {0};
    bool all_known = false;
    for (size_t i = 0; i < topic->partitions.count; i++) {
        if (!blockers[i].producer)
            continue;
        if (!listed) {
            all_known = every_coordinator_is_up(cli);
            listed = listing_gather(cli, &transaction_listing, &silent);
        }
        blockers[i].open_ms = UNKNOWN;
        blockers[i].hanging = all_known && silent.count == 0;
        find_owner(cli, listed, topic->name, i, &blockers[i]);
    }
    if (listed)
        confirm_hanging(blockers, ask_leaders(cli, picture, topic), topic->partitions.count);
    json_decref(listed);
    return blockers;
}
