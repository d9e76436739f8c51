/* A damaged batch is restored from another replica, whatever gets in the way. Broker 1 leads, and
 * broker 4 is the controller. */
#include <errno.h>

#include "integration-tests/sim/scenarios/script.h"
#include "log/store.h"
#include "replica/reader.h"

#define PATIENT_ISR "replica.lag.time.max.ms=60000\n"

enum {
    DAMAGED = 8,
    RECORDS = 48, /* So that the damaged one is not among the newest, which are not checked. */
    SLOW_JOB_MS = 10,
};

static void start_with_records(void)
{
    start_cluster();
    create_topic(IDS(1, 2, 3));
    write_records(RECORDS);
    health_await(script.cluster, health_of_logs);
}

static void begin_with_records(void)
{
    prepare(4, PATIENT_ISR);
    start_with_records();
}

/* As a tool would, which any replica answers. */
static enum kafka_error read_replica(int32_t id, int64_t offset)
{
    struct fetch_request *request = fetch_from(offset);
    request->replica_state.replica_id = DEBUGGING_REPLICA_ID;
    const struct fetch_response *response = call(id, API_FETCH, request);
    return (enum kafka_error)response->responses->partitions->error_code;
}

static void find_damage_on(int32_t id)
{
    damage_batch(id, DAMAGED);
    ck_assert_int_eq(read_replica(id, DAMAGED), KAFKA_CORRUPT_MESSAGE);
}

static void expect_restored_on(int32_t id)
{
    AWAIT(has_noted(id, "restored offsets 8 to 8"));
    ck_assert_int_eq(read_replica(id, DAMAGED), KAFKA_NONE);
}

/* A leader fetches for nothing else. */
static struct hold *hold_leaders_repair(void)
{
    return hold((struct hold){API_FETCH, .from = broker(1), .reply = true, .once = true});
}

SCENARIO(a_follower_turns_to_another_if_the_leader_has_the_same_damage)
{
    begin_with_records();
    struct hold *held = hold_leaders_repair();
    damage_batch(1, DAMAGED);
    find_damage_on(2);
    AWAIT(has_noted(2, "cannot restore offsets 8 to 8 from broker 1 yet: CORRUPT_MESSAGE"));
    expect_restored_on(2);
    ck_assert(has_noted(2, "restored offsets 8 to 8 from broker 3"));

    hold_release(held);
    expect_restored_on(1);
    expect_recovery();
}

SCENARIO(a_source_that_dies_is_replaced)
{
    begin_with_records();
    struct hold *held = hold_leaders_repair();
    find_damage_on(1);
    AWAIT(held->caught.count);
    node_kill(cluster_node_on(script.cluster, socket_host(held->caught.items[0])));
    hold_release(held);
    expect_restored_on(1);
    ck_assert(has_noted(1, "cannot restore"));
    expect_recovery();
}

SCENARIO(nothing_is_taken_from_a_replica_that_has_not_seen_it_committed)
{
    begin(4, IDS(1, 2), PATIENT_ISR);
    struct hold *fetches = hold((struct hold){API_FETCH, .from = broker(2)});
    for (int i = 0; i < RECORDS; i++)
        ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
    struct hold *news = hold((struct hold){API_FETCH, .from = broker(2), .reply = true});
    hold_release(fetches);
    AWAIT(offsets_on(1).high_watermark == offsets_on(1).end);

    find_damage_on(1);
    HOLDS_FOR(LAG_MS, !has_noted(1, "restored offsets"));
    ck_assert(has_noted(1, "it has not seen them committed"));
    hold_release(news);
    expect_restored_on(1);
    expect_recovery();
}

SCENARIO(an_answer_from_before_a_change_of_leader_is_not_used)
{
    begin_with_records();
    struct hold *held = hold_leaders_repair();
    find_damage_on(1);
    AWAIT(held->caught.count);
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(2, 1, 3)));
    give_order(order_election(&script.sim->arena, script.ledger, ELECT_PREFERRED));
    AWAIT(is_leading(2) && !is_leading(1));

    hold_release(held);
    expect_restored_on(1);
    ck_assert(has_noted(1, "the partition's leadership has changed"));
    expect_recovery();
}

static int count_notes(int32_t id, const char *words)
{
    int count = 0;
    for (const char *rest = buf_text(&broker(id)->notes); (rest = strstr(rest, words)); rest++)
        count++;
    return count;
}

SCENARIO(no_room_for_the_new_segment_is_noted_ever_more_seldom_until_there_is_some)
{
    begin_with_records();
    struct disk *disk = broker(1)->host->disk;
    disk->fault = (struct disk_fault){DISK_WRITE, ".log.tmp", .count = INT64_MAX, .err = -ENOSPC};
    find_damage_on(1);
    HOLDS_FOR(24000, !has_noted(1, "restored offsets"));
    ck_assert_int_eq(count_notes(1, "cannot restore"), 5); /* Of a dozen tries. */
    ck_assert_int_eq(read_replica(1, DAMAGED + 1), KAFKA_NONE);

    disk->fault.count = 0;
    expect_restored_on(1);
    expect_recovery();
    ck_assert_int_eq(broker(1)->lives, 1);
}

/* Each round lets the source's answer arrive later in the interruption, the last one after it. */
static void interrupt_at_each_step(void (*interrupt)(void), void (*check)(void))
{
    static const int64_t delays_ms[] = {0, 2, 4, 8, 12, 16, 20, 24, 32, 40, 60, 2000};
    for (size_t i = 0; i < COUNT_OF(delays_ms); i++) {
        begin_with_records();
        struct hold *held = hold_leaders_repair();
        find_damage_on(1);
        AWAIT(held->caught.count);
        broker(1)->process->slowest_job_ms = SLOW_JOB_MS;
        interrupt();
        sim_run_for(script.sim, delays_ms[i]);
        hold_release(held);
        check();
    }
}

static void start_order(int32_t id, struct order order)
{
    start_call(id, order.api_key, order.body);
}

static void start_stopping(void)
{
    node_stop(broker(1));
}

static void expect_clean_exit(void)
{
    AWAIT(!broker(1)->process);
    ck_assert_int_eq(broker(1)->exit_status, 0);
}

UNIT_TEST(the_broker_may_stop_meanwhile)
{
    interrupt_at_each_step(start_stopping, expect_clean_exit);
}

static void start_deleting_topic(void)
{
    script.ledger->topic->transient = true;
    start_order(4, order_delete_topic(&script.sim->arena, TOPIC));
}

static void expect_folder_to_go(void)
{
    AWAIT(script.ledger->deleted && !segments_folder(broker(1), script.ledger));
    start_stopping();
    expect_clean_exit();
}

UNIT_TEST(the_topic_may_be_deleted_meanwhile)
{
    interrupt_at_each_step(start_deleting_topic, expect_folder_to_go);
}

static void start_deleting_records(void)
{
    start_order(1, order_delete_records(&script.sim->arena, script.ledger, RECORDS));
}

static void expect_empty_log_to_go_on(void)
{
    sim_run_for(script.sim, LAG_MS);
    ck_assert_int_eq(offsets_on(1).start, RECORDS);
    expect_recovery();
}

UNIT_TEST(the_records_may_be_deleted_meanwhile)
{
    interrupt_at_each_step(start_deleting_records, expect_empty_log_to_go_on);
}

SCENARIO(a_move_that_has_copied_the_damaged_segment_copies_it_again)
{
    prepare(4, "log.segment.bytes=3400\nreplica.alter.log.dirs.io.max.bytes.per.second=1000\n");
    script.cluster->has_spare_dirs = true;
    start_with_records();
    struct hold *held = hold_leaders_repair();
    find_damage_on(1);
    const char *from = log_dir_path(audit_replica(broker(1), script.ledger)->log);
    const char *to = strcmp(from, NODE_DATA_DIR) == 0 ? NODE_SPARE_DIR : NODE_DATA_DIR;
    start_order(1, order_log_move(&script.sim->arena, script.ledger, to));
    AWAIT(log_move(audit_replica(broker(1), script.ledger)->log).copied_bytes > 0);

    hold_release(held);
    expect_restored_on(1);
    ck_assert(!has_noted(1, "has moved from"));
    AWAIT(has_noted(1, "has moved from"));
    expect_recovery();
}

SCENARIO(damage_that_no_follower_has_passed_holds_commits_until_the_leader_steps_down)
{
    begin(4, IDS(1, 2, 3), "");
    struct hold *fetches[] = {hold((struct hold){API_FETCH, .from = broker(2)}),
                              hold((struct hold){API_FETCH, .from = broker(3)})};
    for (int i = 0; i < RECORDS; i++)
        ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
    damage_batch(1, DAMAGED);
    hold_release(fetches[0]);
    hold_release(fetches[1]);
    AWAIT(isr_is(IDS(1)));
    HOLDS_FOR(LAG_MS, offsets_on(1).high_watermark <= DAMAGED);

    stop(1);
    expect_recovery();
}
