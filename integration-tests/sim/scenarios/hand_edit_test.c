/* An operator's script writes to the topics' znodes what it should not. Broker 4 is the
 * controller. */
#include "integration-tests/sim/scenarios/script.h"
#include "zk/paths.h"

#define OTHER_ID "b3RoZXItdG9waWMtaWQhIQ"

/* Behind the audit's back, which would blame the brokers. */
static void put_topic(const char *name, const char *id, const char *partitions)
{
    struct zookeeper *zookeeper = script.cluster->zookeeper;
    struct arena *arena = &script.sim->arena;
    znode_change_cb *audit = zookeeper->on_commit;
    zookeeper->on_commit = NULL;
    zookeeper_put(zookeeper, arena_printf(arena, ZK_TOPICS "/%s", name).data,
                  arena_printf(arena, "{\"version\":3,\"topic_id\":\"%s\",\"partitions\":{%s}}",
                               id ? id : uuid_format(script.ledger->topic_id).text, partitions)
                      .data);
    zookeeper->on_commit = audit;
}

static void expect_failover_as_before(void)
{
    node_kill(broker(1));
    AWAIT(is_leading(2) && isr_is(IDS(2, 3)));
    expect_recovery();
    ck_assert_ptr_null(segments_folder(broker(4), script.ledger));
}

SCENARIO(replicas_that_are_edited_in_place_move_nothing)
{
    begin(4, IDS(1, 2, 3), "");
    put_topic(TOPIC, NULL, "\"0\":[4]");
    AWAIT(has_noted(4, "orders-0: its replicas were edited in ZooKeeper"));
    expect_failover_as_before();
}

SCENARIO(a_partition_that_is_struck_out_goes_on)
{
    prepare(4, "");
    start_cluster();
    give_order(order_create_topic(&script.sim->arena,
                                  &(struct topic_plan){TOPIC, 2, .replication_factor = 3}));
    script.ledger = ledger_find(script.cluster, SLICE(TOPIC), 0);
    health_await(script.cluster, health_of_cluster);
    put_topic(TOPIC, NULL, "\"0\":[1,2,3]");
    AWAIT(has_noted(4, "it has lost some of its 2 partitions"));

    const struct ledger *second = ledger_find(script.cluster, SLICE(TOPIC), 1);
    int32_t victim = second->state.isr.items[second->state.isr.items[0] == 4];
    node_kill(broker(victim));
    AWAIT(!ids_contain(second->state.isr, victim));
    expect_recovery();
}

SCENARIO(a_copy_of_a_topics_znode_does_not_take_over_its_id)
{
    begin(4, IDS(1, 2, 3), "");
    put_topic("copy", NULL, "\"0\":[4]");
    AWAIT(has_noted(4, "is that of topic orders; the topic is unavailable"));
    expect_failover_as_before();
}

SCENARIO(a_znode_whose_name_is_no_topics_is_ignored)
{
    begin(4, IDS(1, 2, 3), "");
    put_topic("new orders", OTHER_ID, "\"0\":[4]");
    AWAIT(has_noted(4, "that child is ignored"));
    expect_failover_as_before();
    ck_assert_ptr_null(
        zookeeper_find(script.cluster->zookeeper, ZK_TOPICS "/new orders/partitions"));
}
