/* A disk that fails or fills up under a leader. Broker 4 is the controller. */
#include <errno.h>

#include "broker.h"
#include "integration-tests/sim/scenarios/script.h"
#include "log/store.h"

#define SYNC_EVERY_WRITE "log.flush.interval.messages=1\n"

static void fail_one_sync(int err)
{
    begin(4, IDS(1, 2, 3), SYNC_EVERY_WRITE);
    struct node *node = broker(1);
    struct disk *disk = node->host->disk;
    node->may_fail = true;
    disk->fault = (struct disk_fault){DISK_SYNC, ".log", .count = 1, .err = err};
    ck_assert_int_ne(finish_write(start_write(1, -1)), KAFKA_NONE);
    AWAIT(!node->process && is_leading(2));
    ck_assert_int_gt(node->exit_status, 0);
    ck_assert_ptr_null(disk_find(disk, NODE_DATA_DIR "/.kafka_cleanshutdown"));

    /* The page cache still shows what the disk never got, until the kernel needs the room. */
    expect_recovery();
    disk_drop_caches(disk);
    health_compare_logs(script.cluster);
}

SCENARIO(a_sync_that_fails_is_never_trusted_again)
{
    fail_one_sync(-EIO);
}

SCENARIO(a_sync_that_finds_no_room_is_never_trusted_again)
{
    fail_one_sync(-ENOSPC);
}

SCENARIO(a_full_disk_refuses_writes_and_resumes_without_a_restart)
{
    begin(4, IDS(1, 2, 3), "");
    struct disk *disk = broker(1)->host->disk;
    disk->capacity_bytes = disk->used_bytes + 10;
    ck_assert_int_ne(finish_write(start_write(1, -1)), KAFKA_NONE);
    ck_assert_int_eq(finish_write(start_write(1, -1)), KAFKA_STORAGE_ERROR);
    disk->capacity_bytes = DISK_CAPACITY_BYTES;
    expect_recovery();
    ck_assert_int_eq(broker(1)->lives, 1);
}

SCENARIO(a_replica_that_found_no_room_is_created_once_there_is_some)
{
    prepare(4, "");
    start_cluster();
    struct disk *disk = broker(3)->host->disk;
    disk->capacity_bytes = disk->used_bytes;
    struct topic_plan plan = {TOPIC, .replicas = IDS(1, 2, 3)};
    give_order(order_create_topic(&script.sim->arena, &plan));
    script.ledger = ledger_find(script.cluster, SLICE(TOPIC), 0);
    AWAIT(isr_is(IDS(1, 2)));
    write_records(3);
    disk->capacity_bytes = DISK_CAPACITY_BYTES;
    expect_recovery();
    ck_assert_int_eq(broker(3)->lives, 1);
}

SCENARIO(synced_writes_survive_a_power_cut_of_the_whole_cluster)
{
    for (enum loss loss = LOSE_EVERYTHING; loss < LOSS_KINDS; loss++) {
        begin(3, IDS(1, 2, 3), SYNC_EVERY_WRITE);
        write_records(3);
        NODES_EACH (node, script.cluster)
            node_cut_power(node, loss);
        expect_recovery();
    }
}

SCENARIO(a_clean_stop_survives_a_power_cut_of_the_whole_cluster)
{
    begin(3, IDS(1, 2, 3), "");
    NODES_EACH (node, script.cluster) {
        stop(node->id);
        node_cut_power(node, LOSE_EVERYTHING);
    }
    expect_recovery();
}

SCENARIO(a_log_that_lost_its_tail_below_its_start_begins_afresh)
{
    begin(4, IDS(1, 2, 3), "log.flush.start.offset.checkpoint.interval.ms=100\n");
    call(1, API_DELETE_RECORDS, order_delete_records(&script.sim->arena, script.ledger, 3).body);
    sim_run_for(script.sim, 1000);
    kill_and_cut_tail(2);
    expect_recovery();
}

SCENARIO(a_log_that_can_be_neither_made_nor_unmade_does_not_block_its_partition)
{
    prepare(4, "");
    start_cluster();
    struct node *node = broker(2);
    node->may_fail = true;
    node->host->disk->fault =
        (struct disk_fault){DISK_NAME, TOPIC "-0/", .skip = 1, .count = 2, .err = -ENOSPC};
    struct topic_plan plan = {TOPIC, .replicas = IDS(1, 2, 3)};
    give_order(order_create_topic(&script.sim->arena, &plan));
    script.ledger = ledger_find(script.cluster, SLICE(TOPIC), 0);
    AWAIT(!node->process);
    expect_recovery();
}

SCENARIO(a_log_half_made_in_a_directory_that_failed_does_not_block_the_next_start)
{
    prepare(4, "");
    script.cluster->has_spare_dirs = true;
    start_cluster();
    create_topic(IDS(1, 2));
    broker(3)->may_fail = true;
    broker(3)->host->disk->fault = (struct disk_fault){DISK_SYNC, TOPIC, .count = 1, .err = -EIO};
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(1, 2, 3)));
    sim_run_for(script.sim, 10000);
    ck_assert(has_noted(3, "goes offline"));
    node_kill(broker(3));
    broker(3)->may_fail = false;
    expect_recovery();
}

static void fail_directory(int32_t id, const char *path)
{
    broker(id)->may_fail = true;
    broker(id)->host->disk->fault =
        (struct disk_fault){DISK_ANY, path, .count = INT64_MAX, .err = -EIO};
}

static void mend_and_restart(int32_t id)
{
    node_kill(broker(id));
    broker(id)->host->disk->fault = (struct disk_fault){0};
    broker(id)->may_fail = false;
    expect_recovery();
}

SCENARIO(a_new_log_whose_directory_fails_before_it_has_a_role_does_not_block_the_next_start)
{
    prepare(4, "log.flush.offset.checkpoint.interval.ms=100\n");
    script.cluster->has_spare_dirs = true;
    start_cluster();
    create_topic(IDS(1, 2));
    /* Its role waits for the topic's settings. */
    network_route(script.cluster->zookeeper->host, broker(3)->host)->extra_delay_ms = 1500;
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(1, 2, 3)));
    AWAIT(store_find(broker(3)->broker->store, SLICE(TOPIC), 0));
    fail_directory(3, NODE_DATA_DIR);
    AWAIT(has_noted(3, "goes offline"));
    ck_assert_ptr_null(audit_replica(broker(3), script.ledger));
    AWAIT(isr_is(IDS(1, 2, 3)));
    mend_and_restart(3);
}

SCENARIO(a_topic_made_anew_while_its_old_log_is_offline_keeps_its_records)
{
    prepare(2, "");
    script.cluster->has_spare_dirs = true;
    topic_traits(script.cluster, SLICE(TOPIC))->transient = true;
    start_cluster();
    create_topic(IDS(1));
    write_records(5);
    stop(1);
    fail_directory(1, NODE_DATA_DIR);
    start(1);
    give_order(order_delete_topic(&script.sim->arena, TOPIC));
    AWAIT(script.ledger->deleted);
    create_topic(IDS(1));
    write_records(2);

    mend_and_restart(1);
    ck_assert_int_eq(offsets_on(1).end, 3);
    ck_assert(has_noted(1, "-stray"));
}
