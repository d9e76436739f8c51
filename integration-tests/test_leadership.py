"""Leadership that moves on purpose: shutdowns, preferred and unclean elections, racks."""

import pytest

from harness import Error, wait_until
from harness.admin_apis import ELECT_LEADERS
from harness.connection import only_partition
from harness.load import IDEMPOTENT_WRITER, Load
from harness.state_watch import StateWatch

PREFERRED, UNCLEAN = 0, 1
MANUAL = {"auto.leader.rebalance.enable": False}


def elect(cluster, kind, topic="t", version=2):
    topics = [{"name": topic, "partitions": [0]}]
    fields = {"election_type": kind} if version else {}
    return only_partition(cluster.ask_controller(ELECT_LEADERS, version, topics=topics, **fields))


def displace(cluster, broker):
    broker.restart()
    cluster.wait_isr("t")
    assert cluster.leader("t") is not broker


@pytest.mark.slow
def test_a_rolling_restart_under_load_loses_duplicates_and_fails_nothing(cluster):
    cluster.create_topic("t", partitions=6)
    watches = [StateWatch(cluster, "t", partition) for partition in range(6)]
    with Load(cluster, "t", [IDEMPOTENT_WRITER]) as load:
        for broker in cluster.brokers:
            load.wait_progress()
            broker.stop()
            assert all(broker.id not in cluster.state("t", p)["isr"] for p in range(6))
            broker.start()
            for partition in range(6):
                cluster.wait_isr("t", partition=partition)
        load.verify()
    assert len(load.history.acknowledged) == len(load.history.sent)
    for watch in watches:
        watch.verify()
        assert all(state["leader"] >= 0 for state in watch.states)


def test_the_preferred_leader_is_elected_on_request_once_it_is_in_sync(new_cluster):
    cluster = new_cluster(3, MANUAL)
    preferred, _, _ = cluster.create_topic_with_controller_at("t", 1)
    assert elect(cluster, PREFERRED, version=0).error == Error.ELECTION_NOT_NEEDED
    assert elect(cluster, PREFERRED, "missing").error == Error.UNKNOWN_TOPIC_OR_PARTITION
    preferred.stop()
    assert elect(cluster, PREFERRED, version=1).error == Error.PREFERRED_LEADER_NOT_AVAILABLE

    preferred.start()
    cluster.wait_isr("t")
    assert elect(cluster, PREFERRED).error == Error.NONE
    assert cluster.state("t")["leader"] == preferred.id

    displace(cluster, preferred)
    cluster.create_topic("balanced")
    [everywhere] = cluster.ask_controller(ELECT_LEADERS, 2).topics
    assert (everywhere.name, everywhere.partitions[0].error) == ("t", Error.NONE)
    assert cluster.state("t")["leader"] == preferred.id

    displace(cluster, preferred)
    znode = "/admin/preferred_replica_election"
    cluster.znodes.write(znode, {"version": 1, "partitions": [{"topic": "t", "partition": 0}]})
    wait_until(lambda: not cluster.znodes.stat(znode), "the znode to go")
    assert cluster.state("t")["leader"] == preferred.id


def test_leadership_returns_to_the_preferred_replica_by_itself(new_cluster):
    cluster = new_cluster(2, {"leader.imbalance.check.interval.seconds": 1})
    preferred, successor = cluster.create_topic_with_controller_at("t", 1)
    preferred.stop()
    assert cluster.leader("t") is successor
    preferred.start()
    wait_until(lambda: cluster.leader("t") is preferred, "leadership to return")


def test_an_unclean_election_on_request_revives_a_partition(new_cluster):
    cluster = new_cluster(2, MANUAL)
    leader, stale = cluster.create_topic_with_controller_at("t", 1)
    cluster.create_topic("single", assignment=[[leader.id]])
    assert elect(cluster, UNCLEAN).error == Error.ELECTION_NOT_NEEDED
    cluster.produce("t", ["shared"])
    stale.stop()
    cluster.produce("t", ["lost"])
    leader.stop()
    stale.start()

    assert elect(cluster, UNCLEAN, "single").error == Error.ELIGIBLE_LEADERS_NOT_AVAILABLE
    assert elect(cluster, UNCLEAN).error == Error.NONE
    assert cluster.leader("t") is stale
    assert cluster.consume("t") == [b"shared"]
    stale.wait_log("t-0: .*unclean election")


@pytest.mark.slow
def test_losing_a_whole_rack_loses_nothing(new_cluster):
    cluster = new_cluster(6, start=False)
    for broker, rack in zip(cluster.brokers, "aabbcc"):
        broker.settings["broker.rack"] = rack
    cluster.start().create_topic("t", partitions=12)
    for partition in range(12):
        racks = [broker.settings["broker.rack"] for broker in cluster.replicas("t", partition)]
        assert sorted(racks) == ["a", "b", "c"]

    lost_rack = cluster.controller().settings["broker.rack"]
    with Load(cluster, "t") as load:
        load.wait_progress()
        for broker in cluster.brokers:
            if broker.settings["broker.rack"] == lost_rack:
                broker.kill()
        load.wait_progress()
        cluster.start()
        load.verify()
