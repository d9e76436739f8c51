/* Settings that a broker cannot read, and so has to guess. Broker 4 is the controller. */
#include "integration-tests/sim/scenarios/script.h"
#include "zk/configs.h"

#define RECKLESS_DEFAULTS "min.insync.replicas=1\nunclean.leader.election.enable=true\n"
#define TOPIC_CONFIG ZK_TOPIC_CONFIGS "/" TOPIC

static void begin_with_znode(const char *path, const char *data)
{
    begin(4, IDS(1, 2), RECKLESS_DEFAULTS);
    zookeeper_put(script.cluster->zookeeper, path, data);
    NODES_EACH (node, script.cluster)
        node_kill(node);
    start_cluster();
}

static void expect_no_lone_commit_and_no_unclean_election(void)
{
    int32_t first = leader(), other = 3 - first;
    stop(other);
    AWAIT(isr_is(IDS(first)) && is_leading(first));
    ck_assert_int_eq(finish_write(start_write(first, -1)), KAFKA_NOT_ENOUGH_REPLICAS);

    /* Only an unclean election would choose an emptied replica without a comparison. */
    node_kill(broker(first));
    node_wipe(broker(other));
    node_start(broker(other));
    HOLDS_FOR(3 * SESSION_MS, leader() != other);
    expect_recovery();
}

SCENARIO(a_topic_whose_settings_are_malformed_takes_no_risks)
{
    begin_with_znode(TOPIC_CONFIG, "{\"config\":");
    expect_no_lone_commit_and_no_unclean_election();
}

SCENARIO(a_topic_with_a_wrong_minimum_takes_no_risks)
{
    begin_with_znode(TOPIC_CONFIG, "{\"version\":1,\"config\":{\"min.insync.replicas\":\"two\"}}");
    expect_no_lone_commit_and_no_unclean_election();
}

SCENARIO(a_cluster_whose_defaults_are_malformed_takes_no_risks)
{
    begin_with_znode(ZK_CLUSTER_CONFIG, "{\"config\":");
    expect_no_lone_commit_and_no_unclean_election();
}
