/* ZooKeeper denies some writes, until an operator mends the access list. Broker 4 is the
 * controller. */
#include "integration-tests/sim/scenarios/script.h"
#include "zk/configs.h"
#include "zk/paths.h"

static void forbid(const char *prefix)
{
    script.cluster->zookeeper->forbidden = prefix;
}

static const void *ask_controller(struct order order)
{
    return call(4, order.api_key, order.body);
}

static void expect_denial(int16_t error, struct slice message)
{
    ck_assert_int_eq(error, KAFKA_UNKNOWN_SERVER_ERROR);
    ck_assert_ptr_nonnull(
        strstr(arena_copy(&script.sim->arena, message).data, "ZooKeeper denied access"));
}

SCENARIO(a_denied_topic_is_reported_and_its_name_stays_free)
{
    prepare(4, "");
    start_cluster();
    forbid(ZK_TOPICS);
    const struct create_topics_response *response = ask_controller(
        order_create_topic(&script.sim->arena, &(struct topic_plan){TOPIC, .replicas = IDS(1, 2)}));
    expect_denial(response->topics[0].error_code, response->topics[0].error_message);

    forbid(NULL);
    create_topic(IDS(1, 2));
    expect_recovery();
}

SCENARIO(a_denied_move_is_reported_and_not_made_later)
{
    begin(4, IDS(1, 2, 3), "");
    forbid(ZK_TOPICS);
    struct order move = order_reassignment(&script.sim->arena, script.ledger, IDS(2, 3, 4));
    const struct alter_partition_reassignments_response *response = ask_controller(move);
    expect_denial(response->responses[0].partitions[0].error_code,
                  response->responses[0].partitions[0].error_message);

    forbid(NULL);
    HOLDS_FOR(SESSION_MS, ids_equal(script.ledger->assignment.replicas, IDS(1, 2, 3)));
    ask_controller(move);
    AWAIT(isr_is(IDS(2, 3, 4)));
    expect_recovery();
}

SCENARIO(a_denied_deletion_is_reported_and_not_made_later)
{
    begin(4, IDS(1, 2, 3), "");
    forbid(ZK_DELETE_TOPICS);
    const struct delete_topics_response *response =
        ask_controller(order_delete_topic(&script.sim->arena, TOPIC));
    expect_denial(response->responses[0].error_code, response->responses[0].error_message);

    forbid(NULL);
    HOLDS_FOR(SESSION_MS, is_leading(1));
    expect_recovery();
}

SCENARIO(a_denied_setting_is_reported)
{
    begin(4, IDS(1, 2, 3), "");
    forbid(ZK_TOPIC_CONFIGS);
    const struct incremental_alter_configs_response *response = ask_controller(
        order_set(&script.sim->arena, TOPIC, (struct setting){"max.message.bytes", "1"}));
    expect_denial(response->responses[0].error_code, response->responses[0].error_message);
    expect_recovery();
}

SCENARIO(a_denied_failover_is_made_once_it_is_allowed)
{
    begin(4, IDS(1, 2, 3), "");
    forbid(ZK_TOPICS);
    node_kill(broker(1));
    AWAIT(has_noted(4, "that partition cannot change until it can be written"));
    HOLDS_FOR(SESSION_MS, !is_leading(2) && !is_leading(3));

    forbid(NULL);
    AWAIT(is_leading(2));
    expect_recovery();
}

SCENARIO(a_lone_leader_commits_nothing_while_it_may_not_revoke_eligibility)
{
    begin(4, IDS(1, 2), "min.insync.replicas=1\n");
    node_kill(broker(2));
    AWAIT(isr_is(IDS(1)));
    forbid(ZK_ELIGIBLE);
    struct call *write = start_write(1, -1);
    HOLDS_FOR(SESSION_MS, !write->ended);
    ck_assert(has_noted(1, "so nothing new is committed there"));

    forbid(NULL);
    ck_assert_int_eq(finish_write(write), KAFKA_NONE);
    expect_recovery();
}

SCENARIO(a_broker_that_may_not_register_stops_unless_it_has_served)
{
    begin(4, IDS(1, 2, 3), "");
    stop(3);
    forbid(ZK_BROKER_IDS);
    broker(3)->may_fail = true;
    node_start(broker(3));
    AWAIT(!broker(3)->process);
    ck_assert_int_eq(broker(3)->exit_status, 1);
    ck_assert(has_noted(3, "cannot register"));

    zookeeper_remove(script.cluster->zookeeper, ZK_BROKER_IDS "/2");
    AWAIT(has_noted(2, "cannot register"));
    forbid(NULL);
    AWAIT(node_registration(broker(2)) >= 0);
    ck_assert_int_eq(broker(2)->lives, 1);
    expect_recovery();
}
