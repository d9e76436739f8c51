/* ZooKeeper is late, away or empty. */
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/scenarios/script.h"

enum {
    MINUTE_MS = 60000
};

static void write_and_read_for_a_minute(void)
{
    struct reader *reader = reader_new(script.site, site_target(script.site, TOPIC, 0));
    reader_start(reader, 0);
    for (int64_t end_ms = sim_now_ms(script.sim) + MINUTE_MS; sim_now_ms(script.sim) < end_ms;) {
        ck_assert_int_eq(finish_write(start_write(1, -1)), KAFKA_NONE);
        SIM_AWAIT(script.sim, 2000, reader->position == ledger_end(script.ledger));
    }
    reader_stop(reader);
}

SCENARIO(reads_and_writes_go_on_while_zookeeper_is_down)
{
    begin(3, IDS(1, 2, 3), "");
    zookeeper_stop(script.cluster->zookeeper);
    write_and_read_for_a_minute();
    zookeeper_start(script.cluster->zookeeper);
    expect_recovery();
    node_kill(broker(leader()));
    write_records(1);
}

SCENARIO(reads_and_writes_go_on_while_every_session_expires)
{
    begin(3, IDS(1, 2, 3), "");
    NODES_EACH (node, script.cluster)
        network_cut(node->host, script.cluster->zookeeper->host, true);
    write_and_read_for_a_minute();
    ck_assert_int_eq(node_registration(broker(1)), -1);
    expect_recovery();
}

SCENARIO(brokers_wait_for_a_zookeeper_that_starts_late)
{
    prepare(3, "");
    zookeeper_stop(script.cluster->zookeeper);
    NODES_EACH (node, script.cluster)
        node_start(node);
    sim_run_for(script.sim, MINUTE_MS);
    zookeeper_start(script.cluster->zookeeper);
    health_await(script.cluster, health_of_cluster);
    create_topic(IDS(1, 2, 3));
    write_records(1);
}

static void replace_zookeeper_with_an_empty_one(void)
{
    zookeeper_stop(script.cluster->zookeeper);
    zookeeper_wipe(script.cluster->zookeeper);
    zookeeper_start(script.cluster->zookeeper);
}

SCENARIO(an_emptied_zookeeper_is_diagnosed_and_deletes_nothing)
{
    begin(3, IDS(1, 2, 3), "");
    replace_zookeeper_with_an_empty_one();
    write_and_read_for_a_minute();
    NODES_EACH (node, script.cluster) {
        ck_assert(has_noted(node->id, "ZooKeeper has lost this cluster's data"));
        audit_whole_log(node, audit_replica(node, script.ledger));
    }
}

SCENARIO(a_broker_refuses_to_start_on_an_emptied_zookeeper_and_touches_nothing)
{
    begin(3, IDS(1, 2, 3), "");
    NODES_EACH (node, script.cluster)
        stop(node->id);
    replace_zookeeper_with_an_empty_one();
    struct node *node = broker(1);
    int64_t used_bytes = node->host->disk->used_bytes;
    size_t names = disk_find(node->host->disk, NODE_DATA_DIR)->entries.count;
    node->may_fail = true;
    node_start(node);
    AWAIT(!node->process);
    ck_assert_int_gt(node->exit_status, 0);
    ck_assert(has_noted(1, "meta.properties"));
    ck_assert_int_eq(node->host->disk->used_bytes, used_bytes);
    ck_assert_uint_eq(disk_find(node->host->disk, NODE_DATA_DIR)->entries.count, names);
}
