"""Moving replicas between brokers."""

import os
import time

import pytest

from harness import Error, wait_until
from harness.admin_apis import ALTER_REASSIGNMENTS, CREATE_PARTITIONS, LIST_REASSIGNMENTS
from harness.connection import one_partition, only_partition
from harness.load import Load
from harness.settings import BROKER, alter

ADMIN_ZNODE = "/admin/reassign_partitions"


def move(cluster, topic, replicas, partition=0):
    """None cancels."""
    topics = one_partition(topic, partition, replicas=replicas)
    return only_partition(cluster.ask_controller(ALTER_REASSIGNMENTS, 0, topics=topics))


def moving(cluster):
    topics = cluster.ask_controller(LIST_REASSIGNMENTS, 0).topics
    return {(t.name, p.partition): p for t in topics for p in t.partitions}


def wait_moved(cluster, topic, ids, partition=0):
    """Waits until these brokers, and no others, hold the partition."""
    brokers = [cluster[i] for i in ids]
    wait_until(lambda: cluster.replicas(topic, partition) == brokers, f"the replicas to be {ids}")
    wait_until(lambda: (topic, partition) not in moving(cluster), "the move to end")
    cluster.wait_isr(topic, brokers, partition)
    for broker in set(cluster.live) - set(brokers):
        wait_until(lambda: not broker.partition_dir(topic, partition).exists(), "a replica to go")


@pytest.fixture
def stuck(cluster):
    """A move from the controller to a frozen broker, with a third replica that stays."""
    source = cluster.controller()
    stays, target = cluster.others(source)
    cluster.create_topic("t", assignment=[[source.id, stays.id]])
    cluster.produce("t", ["record"])
    target.pause()
    assert move(cluster, "t", [target.id, stays.id]).error == Error.NONE
    return source, stays, target


def test_replicas_move_and_their_number_changes_under_load(new_cluster):
    cluster = new_cluster(4, {"min.insync.replicas": 1})
    cluster.create_topic("t", assignment=[[1, 2]])
    with Load(cluster, "t") as load:
        for ids in ([3, 4], [3, 4, 1], [1, 3, 4], [4], [2, 1]):
            load.wait_progress()
            assert move(cluster, "t", ids).error == Error.NONE
            wait_moved(cluster, "t", ids)
            assert cluster.leader("t").id in ids
        load.wait_progress()
        load.verify()


@pytest.mark.slow
@pytest.mark.parametrize("side", ["leader", "follower"])
def test_a_move_keeps_to_the_throttle_of_either_side(new_cluster, side):
    cluster = new_cluster(2, {"replica.fetch.max.bytes": 100_000})
    cluster.create_topic("t", 1, -1, {f"{side}.replication.throttled.replicas": "*"}, [[1]])
    cluster.produce("t", (os.urandom(10_000) for _ in range(400)), settings={"batch.size": 50_000})
    for broker in cluster.brokers:
        with broker.connect() as connection:
            rate = {f"{side}.replication.throttled.rate": "1000000"}
            assert alter(connection, BROKER, broker.id, rate).error == Error.NONE

    began = time.monotonic()
    assert move(cluster, "t", [2]).error == Error.NONE
    wait_moved(cluster, "t", [2])
    # Of four seconds' worth, one may have been saved up, and a fetch is counted afterwards.
    assert time.monotonic() - began > 2.5


def test_a_move_is_listed_holds_up_growth_and_can_be_cancelled(cluster, stuck):
    source, stays, target = stuck
    listed = moving(cluster)["t", 0]
    assert listed.replicas == [target.id, stays.id, source.id]
    assert (listed.adding, listed.removing) == ([target.id], [source.id])
    znode = cluster.znodes.json("/brokers/topics/t")
    assert znode["adding_replicas"] == {"0": [target.id]}
    assert znode["removing_replicas"] == {"0": [source.id]}
    growth = cluster.ask_controller(CREATE_PARTITIONS, 3, topics=[{"name": "t", "count": 2}])
    assert growth.topics[0].error == Error.REASSIGNMENT_IN_PROGRESS

    assert move(cluster, "t", None).error == Error.NONE
    assert not moving(cluster)
    target.resume()
    wait_moved(cluster, "t", [stays.id, source.id])
    assert cluster.consume("t") == [b"record"]


@pytest.mark.slow
def test_a_move_resumes_under_a_new_controller(cluster, stuck):
    source, stays, target = stuck
    source.kill()
    assert ("t", 0) in moving(cluster)
    source.start()
    target.resume()
    wait_moved(cluster, "t", [target.id, stays.id])
    assert cluster.consume("t") == [b"record"]


def test_a_replica_moved_off_a_dead_broker_is_deleted_when_that_returns(cluster):
    stays = cluster.controller()
    dead, target = cluster.others(stays)
    cluster.create_topic("t", assignment=[[dead.id, stays.id]])
    cluster.produce("t", ["record"])
    dead.stop()

    assert move(cluster, "t", [target.id, stays.id]).error == Error.NONE
    wait_moved(cluster, "t", [target.id, stays.id])
    dead.start()
    wait_until(lambda: not dead.partition_dir("t").exists(), "the old replica to go")


def test_the_admin_znode_starts_moves_and_is_removed_when_they_end(cluster):
    cluster.create_topic("t", assignment=[[1, 2], [2, 3]])
    entries = [("t", 0, [3, 2]), ("t", 1, [2, 9]), ("missing", 0, [1])]
    partitions = [{"topic": t, "partition": p, "replicas": ids} for t, p, ids in entries]
    cluster.znodes.write(ADMIN_ZNODE, {"version": 1, "partitions": partitions})

    wait_until(lambda: not cluster.znodes.stat(ADMIN_ZNODE), "the znode to go")
    assert [[b.id for b in cluster.replicas("t", p)] for p in (0, 1)] == [[3, 2], [2, 3]]
    cluster.controller().wait_log("t-1: refusing the reassignment.*broker 9")


@pytest.mark.parametrize(
    "partition, replicas, error, reason",
    [
        (0, [1, 9], Error.INVALID_REPLICA_ASSIGNMENT, "not alive"),
        (0, [1, 1], Error.INVALID_REPLICA_ASSIGNMENT, "twice"),
        (0, [-1], Error.INVALID_REPLICA_ASSIGNMENT, "negative"),
        (0, [], Error.INVALID_REPLICA_ASSIGNMENT, "Empty"),
        (7, [1], Error.UNKNOWN_TOPIC_OR_PARTITION, "does not exist"),
        (0, None, Error.NO_REASSIGNMENT_IN_PROGRESS, "in progress"),
    ],
)
def test_a_bad_move_is_refused_with_the_reason(
    module_solo, topic, partition, replicas, error, reason
):
    result = move(module_solo, topic, replicas, partition)
    assert result.error == error and reason in result.error_message
    assert module_solo.znodes.stat(f"/brokers/topics/{topic}").version == 0
