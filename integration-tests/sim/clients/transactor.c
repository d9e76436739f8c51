#include "integration-tests/sim/clients/transactor.h"

#include <inttypes.h>

#define TRANSACTIONAL_ID SLICE("teller")
#define GROUP_ID SLICE("tellers")

enum {
    TRANSACTION_TIMEOUT_MS = 2500
};

enum step {
    STEP_INIT,
    STEP_FETCH_OFFSET,
    STEP_ADD_PARTITIONS,
    STEP_WRITE_FIRST,
    STEP_WRITE_SECOND,
    STEP_ADD_OFFSETS,
    STEP_COMMIT_OFFSET,
    STEP_END,
};

/* Numbered as FindCoordinator's key types. */
enum coordinator {
    GROUP_COORDINATOR,
    TRANSACTION_COORDINATOR,
    COORDINATORS
};

struct transactor {
    struct site *site;
    struct transfers *transfers;
    struct timer timer;
    struct line lines[COORDINATORS + TRANSFER_PARTITIONS];
    struct line *line; /* Of the request in flight. */
    int32_t coordinators[COORDINATORS];

    enum step step;
    int64_t producer_id;
    int16_t epoch;
    int32_t sequences[TRANSFER_PARTITIONS];
    int64_t offset_floor;
    int32_t offsets_epoch;
    size_t number; /* Of the open transaction. */
    bool commits;
    bool end_straggles;  /* An EndTxn of this epoch may yet arrive. */
    bool add_straggles;  /* Likewise an AddPartitionsToTxn. */
    int64_t late_number; /* Of the last transaction, if it left a write on its way; else -1. */
};

/* A request that is on its way for a long time. Nobody reads the answer. */
struct straggler {
    struct line line;
    struct timer timer;
    int16_t api_key;
    const void *body;
};

static void hang_up(void *arg, UNUSED const struct peer_reply *reply)
{
    line_hang_up(arg);
}

static void send_straggler(void *arg)
{
    struct straggler *straggler = arg;
    struct line *line = &straggler->line;
    line_send(line, line->broker_id, straggler->api_key, straggler->body, line->site->timeout_ms,
              hang_up, line);
}

static void let_straggle(struct site *site, int32_t broker_id, int16_t api_key, const void *body)
{
    struct straggler *straggler = ARENA_NEW(&site->sim->arena, struct straggler, 1);
    *straggler = (struct straggler){line_named(site, "late"), .api_key = api_key, .body = body};
    straggler->line.broker_id = broker_id;
    timer_init(&straggler->timer, &site->process->os, send_straggler, straggler);
    site_schedule(site, &straggler->timer, 0, 200);
}

static struct transfer *open_transfer(const struct transactor *transactor)
{
    return &transactor->transfers->all.items[transactor->number];
}

static enum coordinator coordinator_of(enum step step)
{
    return step == STEP_FETCH_OFFSET || step == STEP_COMMIT_OFFSET ? GROUP_COORDINATOR
                                                                   : TRANSACTION_COORDINATOR;
}

static bool is_write(enum step step)
{
    return step == STEP_WRITE_FIRST || step == STEP_WRITE_SECOND;
}

static void begin_transfer(struct transactor *transactor)
{
    transactor->number = transactor->transfers->all.count;
    VEC_PUSH(
        &transactor->transfers->all,
        (struct transfer){.late_partition = -1, .follows_late_end = transactor->end_straggles});
    transactor->commits = sim_chance(transactor->site->sim, 75);
    transactor->step = STEP_ADD_PARTITIONS;
}

static void offset_fetched(struct transactor *transactor, int64_t number)
{
    struct cluster *cluster = transactor->site->cluster;
    struct transfers *transfers = transactor->transfers;
    /* A replaced coordinator still answers from its memory, as Kafka's does. */
    const struct ledger *offsets = ledger_find(cluster, SLICE("__consumer_offsets"), 0);
    bool is_current =
        ledger_has_led_since(offsets, transactor->line->broker_id, transactor->offsets_epoch);
    if (number >= (int64_t)transfers->all.count ||
        (number < transactor->offset_floor && is_current && !cluster->may_lose_records))
        sim_fail(cluster->sim,
                 "%s gets the offset of transaction %" PRId64 ", but %" PRId64 " had committed",
                 transactor->line->name, number, transactor->offset_floor);
    if (number >= 0)
        transfers->all.items[number].known_committed = true;
}

static void ended(struct transactor *transactor)
{
    struct transfers *transfers = transactor->transfers;
    struct transfer *transfer = open_transfer(transactor);
    sim_trace(transactor->site->sim, transactor->line->name, "transaction %zu is %s",
              transactor->number, transactor->commits ? "committed" : "aborted");
    transactor->site->cluster->tallies[transactor->commits ? TALLY_COMMIT : TALLY_ABORT]++;
    if (!transactor->commits)
        return;
    transfer->known_committed = true;
    if (!transfer->follows_late_end)
        transfers->last_acknowledged = (int64_t)transactor->number + 1;
    transfers->finished |= transfers->finish_from && transactor->number >= transfers->finish_from;
}

static void succeeded(struct transactor *transactor, const void *body)
{
    enum step step = transactor->step++;
    if (step == STEP_INIT) {
        const struct init_producer_id_response *response = body;
        transactor->producer_id = response->producer_id;
        transactor->epoch = response->producer_epoch;
        memset(transactor->sequences, 0, sizeof transactor->sequences);
        transactor->end_straggles = transactor->add_straggles = false;
        transactor->late_number = -1;
    } else if (step == STEP_FETCH_OFFSET) {
        const struct offset_fetch_response *response = body;
        offset_fetched(transactor, response->groups->topics->partitions->committed_offset);
        begin_transfer(transactor);
    } else if (is_write(step)) {
        int32_t index = (int32_t)step - STEP_WRITE_FIRST;
        struct site *site = transactor->site;
        parcel_acknowledged(&open_transfer(transactor)->parcels[index],
                            site_target(site, transactor->transfers->topic, index)->ledger,
                            transactor->line->name, parcel_answer(site->sim, body)->base_offset);
    } else if (step == STEP_END) {
        ended(transactor);
        begin_transfer(transactor);
    }
    site_schedule(transactor->site, &transactor->timer, 0, step == STEP_END ? 100 : 2);
}

static int error_of(const struct transactor *transactor, const void *body)
{
    switch (transactor->step) {
    case STEP_INIT:
        return ((const struct init_producer_id_response *)body)->error_code;
    case STEP_FETCH_OFFSET: {
        const struct offset_fetch_response_group *group =
            ((const struct offset_fetch_response *)body)->groups;
        return group->error_code ? group->error_code : group->topics->partitions->error_code;
    }
    case STEP_ADD_PARTITIONS:
        return ((const struct add_partitions_to_txn_response *)body)
            ->results_by_topic_v3_and_below->results_by_partition->partition_error_code;
    case STEP_ADD_OFFSETS:
        return ((const struct add_offsets_to_txn_response *)body)->error_code;
    case STEP_COMMIT_OFFSET:
        return ((const struct txn_offset_commit_response *)body)->topics->partitions->error_code;
    case STEP_END:
        return ((const struct end_txn_response *)body)->error_code;
    default:
        return parcel_answer(transactor->site->sim, body)->error_code;
    }
}

static void failed(struct transactor *transactor, int error)
{
    sim_trace(transactor->site->sim, transactor->line->name,
              "step %d of transaction %zu fails at broker%d with %s", transactor->step,
              transactor->number, transactor->line->broker_id, kafka_error_name(error));
    switch (error) {
    case KAFKA_PRODUCER_FENCED:
    case KAFKA_INVALID_PRODUCER_EPOCH:
    case KAFKA_INVALID_PRODUCER_ID_MAPPING:
    case KAFKA_INVALID_TXN_STATE:
    case KAFKA_TRANSACTION_ABORTABLE:
    case KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER:
        /* Long enough, at times, for a rival instance to get something done. */
        transactor->step = STEP_INIT;
        site_schedule(transactor->site, &transactor->timer, 10, 1500);
        return;
    case KAFKA_NETWORK_EXCEPTION:
    case KAFKA_CONCURRENT_TRANSACTIONS:
    case KAFKA_UNSTABLE_OFFSET_COMMIT:
    case KAFKA_OPERATION_NOT_ATTEMPTED:
        break;
    default:
        line_expect_retriable(transactor->line, "a step of a transaction", error);
    }
    if (!is_write(transactor->step))
        transactor->coordinators[coordinator_of(transactor->step)] = -1;
    site_back_off(transactor->site, &transactor->timer);
}

static void answered(void *arg, const struct peer_reply *reply)
{
    struct transactor *transactor = arg;
    bool heard = line_answered(transactor->line, reply);
    transactor->end_straggles |= !heard && transactor->step == STEP_END;
    transactor->add_straggles |= !heard && transactor->step == STEP_ADD_PARTITIONS;
    int error = heard ? error_of(transactor, reply->body) : KAFKA_NETWORK_EXCEPTION;
    if (error)
        failed(transactor, error);
    else
        succeeded(transactor, reply->body);
}

static void coordinator_found(void *arg, const struct peer_reply *reply)
{
    struct transactor *transactor = arg;
    const struct find_coordinator_response *response = reply->body;
    bool found = line_answered(transactor->line, reply) && !response->coordinators->error_code;
    if (found)
        transactor->coordinators[coordinator_of(transactor->step)] =
            response->coordinators->node_id;
    site_schedule(transactor->site, &transactor->timer, 0, found ? 0 : 200);
}

static void find_coordinator(struct transactor *transactor, enum coordinator kind)
{
    struct slice key = kind == GROUP_COORDINATOR ? GROUP_ID : TRANSACTIONAL_ID;
    struct find_coordinator_request request = {
        .key_type = (int8_t)kind, .coordinator_keys = &key, .coordinator_keys_count = 1};
    line_send(transactor->line, site_any_broker(transactor->site), API_FIND_COORDINATOR, &request,
              transactor->site->timeout_ms, coordinator_found, transactor);
}

static void ask(struct transactor *transactor, int32_t broker_id, int16_t api_key, const void *body)
{
    struct transfers *transfers = transactor->transfers;
    line_send(transactor->line, broker_id, api_key, body, transactor->site->timeout_ms, answered,
              transactor);
    if (transfers->on_request)
        transfers->on_request(transfers->arg, broker_id);
}

static bool straggles(const struct transactor *transactor)
{
    const struct transfers *transfers = transactor->transfers;
    return transfers->lets_requests_straggle && !transfers->finish_from &&
           sim_chance(transactor->site->sim, 5);
}

static void write_parcel(struct transactor *transactor, int32_t index)
{
    struct site *site = transactor->site;
    const struct target *target = site_target(site, transactor->transfers->topic, index);
    if (target->leader < 0) {
        site_back_off(site, &transactor->timer);
        return;
    }
    struct parcel *parcel = &open_transfer(transactor)->parcels[index];
    if (!parcel->count) {
        *parcel = parcel_new(site->cluster, 1);
        parcel->producer_id = transactor->producer_id;
        parcel->producer_epoch = transactor->epoch;
        parcel->sequence = transactor->sequences[index]++;
        parcel->transactional_id = TRANSACTIONAL_ID;
    }
    const struct produce_request *request = parcel_request(parcel, &site->sim->arena, target->topic,
                                                           index, -1, (int32_t)site->timeout_ms);
    transactor->line = &transactor->lines[COORDINATORS + index];
    if (!straggles(transactor)) {
        ask(transactor, target->leader, API_PRODUCE, request);
        return;
    }
    let_straggle(site, target->leader, API_PRODUCE, request);
    open_transfer(transactor)->late_partition = index;
    transactor->late_number = (int64_t)transactor->number;
    transactor->commits = false;
    transactor->step = STEP_END;
    site_schedule(site, &transactor->timer, 0, 0);
}

static void end_transfer(struct transactor *transactor, int32_t broker_id)
{
    struct end_txn_request *request = ARENA_NEW(&transactor->site->sim->arena, typeof(*request), 1);
    *request = (struct end_txn_request){.transactional_id = TRANSACTIONAL_ID,
                                        .producer_id = transactor->producer_id,
                                        .producer_epoch = transactor->epoch,
                                        .committed = transactor->commits};
    open_transfer(transactor)->commit_asked = transactor->commits;
    if (straggles(transactor)) {
        let_straggle(transactor->site, broker_id, API_END_TXN, request);
        transactor->end_straggles = true;
    }
    ask(transactor, broker_id, API_END_TXN, request);
}

static void ask_group_coordinator(struct transactor *transactor, int32_t broker_id)
{
    struct slice topic = slice_from(transactor->transfers->topic);
    if (transactor->step == STEP_FETCH_OFFSET) {
        struct offset_fetch_request_group_topic wanted = {
            .name = topic, .partition_indexes = &(int32_t){0}, .partition_indexes_count = 1};
        struct offset_fetch_request_group group = {
            .group_id = GROUP_ID, .member_epoch = -1, .topics = &wanted, .topics_count = 1};
        const struct ledger *offsets =
            ledger_find(transactor->site->cluster, SLICE("__consumer_offsets"), 0);
        transactor->offsets_epoch = ledger_newest_epoch(offsets);
        ask(transactor, broker_id, API_OFFSET_FETCH,
            &(struct offset_fetch_request){
                .groups = &group, .groups_count = 1, .require_stable = true});
        return;
    }
    struct txn_offset_commit_request_partition partition = {
        .committed_offset = (int64_t)transactor->number, .committed_leader_epoch = -1};
    struct txn_offset_commit_request_topic offsets = {
        .name = topic, .partitions = &partition, .partitions_count = 1};
    ask(transactor, broker_id, API_TXN_OFFSET_COMMIT,
        &(struct txn_offset_commit_request){.transactional_id = TRANSACTIONAL_ID,
                                            .group_id = GROUP_ID,
                                            .producer_id = transactor->producer_id,
                                            .producer_epoch = transactor->epoch,
                                            .generation_id = -1,
                                            .topics = &offsets,
                                            .topics_count = 1});
}

/* As the next transaction adds its partitions. A write that came earlier has no excuse. */
static void excuse_late_write(struct transactor *transactor)
{
    if (transactor->late_number < 0)
        return;
    struct transfer *late = &transactor->transfers->all.items[transactor->late_number];
    late->late_write_may_join_next =
        transactor->add_straggles ||
        !transfer_late_write_is_stored(late, transactor->site->cluster);
    transactor->late_number = -1;
}

static void ask_transaction_coordinator(struct transactor *transactor, int32_t broker_id)
{
    if (transactor->step == STEP_INIT) {
        transactor->offset_floor = transactor->transfers->last_acknowledged - 1;
        ask(transactor, broker_id, API_INIT_PRODUCER_ID,
            &(struct init_producer_id_request){.transactional_id = TRANSACTIONAL_ID,
                                               .transaction_timeout_ms = TRANSACTION_TIMEOUT_MS,
                                               .producer_id = -1,
                                               .producer_epoch = -1});
    } else if (transactor->step == STEP_ADD_PARTITIONS) {
        excuse_late_write(transactor);
        struct add_partitions_to_txn_request_topic topic = {
            .name = slice_from(transactor->transfers->topic),
            .partitions = (int32_t[TRANSFER_PARTITIONS]){0, 1},
            .partitions_count = TRANSFER_PARTITIONS};
        ask(transactor, broker_id, API_ADD_PARTITIONS_TO_TXN,
            &(struct add_partitions_to_txn_request){
                .v3_and_below_transactional_id = TRANSACTIONAL_ID,
                .v3_and_below_producer_id = transactor->producer_id,
                .v3_and_below_producer_epoch = transactor->epoch,
                .v3_and_below_topics = &topic,
                .v3_and_below_topics_count = 1});
    } else if (transactor->step == STEP_ADD_OFFSETS) {
        ask(transactor, broker_id, API_ADD_OFFSETS_TO_TXN,
            &(struct add_offsets_to_txn_request){.transactional_id = TRANSACTIONAL_ID,
                                                 .producer_id = transactor->producer_id,
                                                 .producer_epoch = transactor->epoch,
                                                 .group_id = GROUP_ID});
    } else {
        end_transfer(transactor, broker_id);
    }
}

static void act(void *arg)
{
    struct transactor *transactor = arg;
    enum coordinator kind = coordinator_of(transactor->step);
    int32_t broker_id = transactor->coordinators[kind];
    transactor->line = &transactor->lines[kind];
    if (transactor->transfers->finished)
        return;
    if (is_write(transactor->step))
        write_parcel(transactor, (int32_t)transactor->step - STEP_WRITE_FIRST);
    else if (broker_id < 0)
        find_coordinator(transactor, kind);
    else if (kind == GROUP_COORDINATOR)
        ask_group_coordinator(transactor, broker_id);
    else
        ask_transaction_coordinator(transactor, broker_id);
}

void transactor_new(struct site *site, struct transfers *transfers)
{
    struct transactor *transactor = ARENA_NEW(&site->sim->arena, struct transactor, 1);
    *transactor = (struct transactor){site, transfers, .coordinators = {-1, -1}};
    struct line line = line_named(site, "teller");
    for (size_t i = 0; i < COUNT_OF(transactor->lines); i++)
        transactor->lines[i] = line;
    timer_init(&transactor->timer, &site->process->os, act, transactor);
    site_back_off(site, &transactor->timer);
}
