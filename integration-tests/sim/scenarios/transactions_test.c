/* Transactions whose steps overtake each other, and a broker that dies at each step: before it has
 * the request, while it replicates it, or with the answer on its way. */
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/clients/transactor.h"
#include "integration-tests/sim/scenarios/script.h"

#define SETTINGS "offsets.topic.num.partitions=1\ntransaction.state.log.num.partitions=1\n"

enum {
    REQUESTS_OF_TWO_TRANSACTIONS = 12,
    LONGEST_REQUEST_MS = 12
};

struct ambush {
    struct transfers transfers;
    int requests_to_spare;
    int32_t victim;
};

static void choose_victim(void *arg, int32_t broker_id)
{
    struct ambush *ambush = arg;
    if (ambush->transfers.all.count && ambush->requests_to_spare-- == 0)
        ambush->victim = broker_id;
}

static bool have_read_all(struct reader *const *readers)
{
    for (int i = 0; i < TRANSFER_PARTITIONS; i++)
        if (!readers[i]->target->ledger ||
            readers[i]->position < ledger_end(readers[i]->target->ledger))
            return false;
    return true;
}

static void strike(int request, int64_t delay_ms)
{
    prepare(3, SETTINGS);
    start_cluster();
    struct topic_plan plan = {TOPIC, TRANSFER_PARTITIONS, .replication_factor = 3};
    give_order(order_create_topic(&script.sim->arena, &plan));
    struct reader *readers[TRANSFER_PARTITIONS];
    for (int i = 0; i < TRANSFER_PARTITIONS; i++) {
        readers[i] = reader_new(script.site, site_target(script.site, TOPIC, i));
        readers[i]->committed_only = true;
        readers[i]->pause_ms = 0;
        reader_start(readers[i], 0);
    }
    struct ambush *ambush = ARENA_NEW(&script.sim->arena, struct ambush, 1);
    *ambush = (struct ambush){{TOPIC, .on_request = choose_victim, .arg = ambush}, request, 0};
    transactor_new(script.site, &ambush->transfers);

    AWAIT(ambush->victim);
    sim_run_for(script.sim, delay_ms);
    network_reset_between(script.site->process->host, broker(ambush->victim)->host, 100);
    node_kill(broker(ambush->victim));
    transfers_finish(&ambush->transfers);
    AWAIT(ambush->transfers.finished);
    AWAIT(!transfers_are_ending(&ambush->transfers, script.cluster));
    AWAIT(have_read_all(readers));
    transfers_check(&ambush->transfers, script.cluster);
    ck_assert_int_eq(script.cluster->tallies[TALLY_LATE_END], 0);
}

static enum kafka_error add_partition(int32_t coordinator,
                                      const struct init_producer_id_response *id)
{
    struct add_partitions_to_txn_request_topic topic = {
        .name = SLICE(TOPIC), .partitions = &(int32_t){0}, .partitions_count = 1};
    struct add_partitions_to_txn_request request = {.v3_and_below_transactional_id = SLICE("id"),
                                                    .v3_and_below_producer_id = id->producer_id,
                                                    .v3_and_below_producer_epoch =
                                                        id->producer_epoch,
                                                    .v3_and_below_topics = &topic,
                                                    .v3_and_below_topics_count = 1};
    const struct add_partitions_to_txn_response *response =
        call(coordinator, API_ADD_PARTITIONS_TO_TXN, &request);
    return (enum kafka_error)
        response->results_by_topic_v3_and_below->results_by_partition->partition_error_code;
}

static enum kafka_error commit(int32_t coordinator, const struct init_producer_id_response *id)
{
    struct end_txn_request request = {.transactional_id = SLICE("id"),
                                      .producer_id = id->producer_id,
                                      .producer_epoch = id->producer_epoch,
                                      .committed = true};
    const struct end_txn_response *response = call(coordinator, API_END_TXN, &request);
    return (enum kafka_error)response->error_code;
}

static const struct ledger *create_transaction_log(void)
{
    struct find_coordinator_request find = {
        .key_type = 1, .coordinator_keys = &SLICE("id"), .coordinator_keys_count = 1};
    call(1, API_FIND_COORDINATOR, &find);
    sim_run_for(script.sim, 1000);
    return ledger_find(script.cluster, SLICE("__transaction_state"), 0);
}

static const struct init_producer_id_response *init_producer(int32_t coordinator)
{
    struct init_producer_id_request init = {.transactional_id = SLICE("id"),
                                            .transaction_timeout_ms = 60000,
                                            .producer_id = -1,
                                            .producer_epoch = -1};
    const struct init_producer_id_response *id = call(coordinator, API_INIT_PRODUCER_ID, &init);
    ck_assert_int_eq(id->error_code, KAFKA_NONE);
    return id;
}

SCENARIO(a_replaced_coordinator_does_not_take_the_next_commit_for_a_retry_of_the_last)
{
    begin(3, IDS(1, 2, 3), SETTINGS);
    const struct ledger *log = create_transaction_log();
    int32_t first = log->state.leader;
    const struct init_producer_id_response *id = init_producer(first);
    ck_assert_int_eq(add_partition(first, id), KAFKA_NONE);
    ck_assert_int_eq(commit(first, id), KAFKA_NONE);
    ck_assert_int_eq(commit(first, id), KAFKA_NONE);
    sim_run_for(script.sim, 1000);

    network_cut(broker(first)->host, script.cluster->zookeeper->host, true);
    NODES_EACH (node, script.cluster)
        network_cut(broker(first)->host, node->host, true);
    AWAIT(log->state.leader > 0 && log->state.leader != first);
    sim_run_for(script.sim, 1000);
    ck_assert_int_eq(add_partition(log->state.leader, id), KAFKA_NONE);
    ck_assert_int_ne(commit(first, id), KAFKA_NONE);
    ck_assert_int_eq(commit(log->state.leader, id), KAFKA_NONE);
}

/* It has added TOPIC, whose leader is not its coordinator. */
struct open_transaction {
    const struct ledger *log;
    int32_t coordinator;
    const struct init_producer_id_response *id;
};

static struct open_transaction begin_transaction(const char *settings)
{
    prepare(3, settings);
    start_cluster();
    struct open_transaction txn = {.log = create_transaction_log()};
    txn.coordinator = txn.log->state.leader;
    create_topic(IDS(txn.coordinator % 3 + 1, txn.coordinator));
    txn.id = init_producer(txn.coordinator);
    ck_assert_int_eq(add_partition(txn.coordinator, txn.id), KAFKA_NONE);
    return txn;
}

/* Returns once the coordinator has vouched for it, in an answer that is held back. */
static struct call *start_first_write(struct open_transaction txn, struct hold **verdict)
{
    *verdict = hold((struct hold){API_ADD_PARTITIONS_TO_TXN, .reply = true});
    struct parcel parcel = parcel_new(script.cluster, 1);
    parcel.producer_id = txn.id->producer_id;
    parcel.producer_epoch = txn.id->producer_epoch;
    parcel.transactional_id = SLICE("id");
    struct call *write = start_call(
        leader(), API_PRODUCE, parcel_request(&parcel, &script.sim->arena, SLICE(TOPIC), 0, 1, 0));
    HOLDS_FOR(100, !write->ended);
    ck_assert_uint_eq((*verdict)->caught.count, 1);
    return write;
}

SCENARIO(a_write_whose_transaction_ends_while_it_is_verified_opens_no_other)
{
    struct open_transaction txn = begin_transaction(SETTINGS);
    struct hold *verdict;
    struct call *write = start_first_write(txn, &verdict);
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_NONE);
    AWAIT(offsets_on(leader()).end == 1);

    hold_release(verdict);
    ck_assert_int_eq(finish_write(write), KAFKA_INVALID_TXN_STATE);
    ck_assert_int_eq(offsets_on(leader()).next, 1);
}

static void hand_over_to(int32_t successor)
{
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(successor, leader())));
    give_order(order_election(&script.sim->arena, script.ledger, ELECT_PREFERRED));
    AWAIT(is_leading(successor));
}

SCENARIO(a_verdict_from_before_a_change_of_leader_admits_no_write)
{
    struct open_transaction txn = begin_transaction(SETTINGS);
    int32_t first = leader();
    struct hold *verdict;
    struct call *write = start_first_write(txn, &verdict);
    hand_over_to(txn.coordinator);
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_NONE);
    AWAIT(offsets_on(first).high_watermark == 1);
    hand_over_to(first);

    hold_release(verdict);
    ck_assert_int_eq(finish_write(write), KAFKA_NOT_LEADER_OR_FOLLOWER);
    ck_assert_int_eq(offsets_on(first).next, 1);
}

SCENARIO(a_commit_that_cannot_be_recorded_as_complete_is_once_the_replicas_are_back)
{
    struct open_transaction txn = begin_transaction(SETTINGS "transaction.state.log.min.isr=3\n");
    struct hold *marker = hold((struct hold){.api_key = API_WRITE_TXN_MARKERS});
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_NONE);
    int32_t bystander = leader() % 3 + 1;
    stop(bystander);
    AWAIT(txn.log->state.isr.count == 2);
    int64_t prepared_end = ledger_end(txn.log);
    hold_release(marker);
    HOLDS_FOR(1000, ledger_end(txn.log) == prepared_end);
    ck_assert_int_eq(ledger_end(script.ledger), 1);

    start(bystander);
    AWAIT(ledger_end(txn.log) > prepared_end);
    ck_assert_int_eq(add_partition(txn.coordinator, txn.id), KAFKA_NONE);
}

SCENARIO(an_id_expires_only_once_its_transaction_has_ended)
{
    struct open_transaction txn = begin_transaction(
        SETTINGS "transactional.id.expiration.ms=1000\n"
                 "transaction.remove.expired.transaction.cleanup.interval.ms=100\n");
    sim_run_for(script.sim, 2000);
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_NONE);
    sim_run_for(script.sim, 500);
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_NONE);
    sim_run_for(script.sim, 1000);
    ck_assert_int_eq(commit(txn.coordinator, txn.id), KAFKA_INVALID_PRODUCER_ID_MAPPING);
}

UNIT_TEST(a_transaction_is_atomic_whichever_step_a_crash_interrupts)
{
    for (int request = 0; request < REQUESTS_OF_TWO_TRANSACTIONS; request++)
        for (int64_t delay_ms = 0; delay_ms <= LONGEST_REQUEST_MS; delay_ms++)
            strike(request, delay_ms);
}
