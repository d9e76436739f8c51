"""The ISR, its minimum, the high watermark, and elections from outside the ISR."""

import time

import pytest

from harness import Error, holds_for, wait_until
from harness.records import decode_values, encode_batch

SHORT_LAG = {"replica.lag.time.max.ms": 1500, "replica.fetch.wait.max.ms": 200}
SHORT_SESSION = {"zookeeper.session.timeout.ms": 4000}


def test_with_two_of_three_dead_writes_are_refused_until_one_returns(new_cluster):
    cluster = new_cluster(settings=SHORT_SESSION)
    leader, *followers = cluster.create_topic_with_controller_at("t", 0)
    cluster.produce("t", [b"before"])

    for follower in followers:
        follower.kill()

    with leader.connect() as connection:

        def refused():
            error = connection.produce("t", encode_batch([b"in doubt"]), timeout_ms=200).error
            assert error != Error.NONE
            return error == Error.NOT_ENOUGH_REPLICAS

        wait_until(refused, "the ISR to shrink")
        stored = leader.log_bytes("t")
        assert refused()
        assert leader.log_bytes("t") == stored
        assert cluster.state("t")["isr"] == [leader.id]

    followers[0].start()
    cluster.produce("t", [b"after"])
    assert [value for value in cluster.consume("t") if value != b"in doubt"] == [
        b"before",
        b"after",
    ]


def test_a_write_that_waits_while_the_isr_shrinks_below_its_minimum_fails(new_cluster):
    cluster = new_cluster(settings=SHORT_LAG)
    leader, second, third = cluster.create_topic_with_controller_at("t", 0)
    second.pause()
    third.pause()

    with leader.connect() as connection:
        answer = connection.produce("t", encode_batch([b"alone"]), timeout_ms=5000)
        assert answer.error in (Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND, Error.REQUEST_TIMED_OUT)
        cluster.wait_isr("t", [leader])

        assert connection.produce("t", encode_batch([b"also alone"]), acks=1).error == Error.NONE
        assert connection.list_offset("t").offset == 0

        second.resume()
        cluster.wait_isr("t", [leader, second])
        wait_until(lambda: connection.list_offset("t").offset == 2, "the high watermark to move")


def test_a_frozen_follower_leaves_the_isr_by_lag_and_rejoins(new_cluster):
    cluster = new_cluster(settings=SHORT_LAG)
    leader, second, third = cluster.create_topic_with_controller_at("t", 0)
    cluster.create_topic_with_controller_at("strict", 0, {"min.insync.replicas": 3})

    third.pause()
    with leader.connect() as connection:
        assert connection.produce("strict", encode_batch([b"v"]), acks=1).error == Error.NONE
        assert connection.produce("t", encode_batch([b"v"])).error == Error.NONE
        state = cluster.state("t")
        assert sorted(state["isr"]) == sorted([leader.id, second.id])
        assert state["leader_epoch"] == 0
        assert third.id in cluster.registered()

        cluster.wait_isr("strict", [leader, second])
        wait_until(
            lambda: connection.produce("strict", encode_batch([b"v"]), timeout_ms=100).error
            == Error.NOT_ENOUGH_REPLICAS,
            "the topic's own minimum to apply",
        )

    third.resume()
    cluster.wait_isr("t")
    assert decode_values(cluster.wait_identical("t")) == [b"v"]
    cluster.produce("strict", [b"v"])


def test_consumers_see_nothing_past_the_high_watermark(cluster):
    leader, _, third = cluster.create_topic_with_controller_at("t", 0)
    cluster.produce("t", [b"committed"])
    time_ms = int(time.time() * 1000)
    third.pause()

    with leader.connect() as writer, leader.connect() as reader:
        timed_out = writer.produce("t", encode_batch([b"waiting"]), timeout_ms=100)
        assert timed_out.error == Error.REQUEST_TIMED_OUT
        assert decode_values(leader.log_bytes("t")) == [b"committed", b"waiting"]

        fetched = reader.fetch("t")
        assert (fetched.high_watermark, decode_values(fetched.records)) == (1, [b"committed"])
        assert reader.fetch("t", 1).records == b""
        assert reader.list_offset("t").offset == 1
        assert reader.list_offset("t", time_ms + 1).offset == -1

        third.resume()
        assert decode_values(reader.fetch("t", 1, max_wait_ms=60_000).records) == [b"waiting"]


def test_only_the_leader_takes_writes(cluster):
    _, follower, _ = cluster.create_topic_with_controller_at("t", 0)

    with follower.connect() as connection:
        assert connection.produce("t", encode_batch([b"v"])).error == Error.NOT_LEADER_OR_FOLLOWER
        assert connection.list_offset("t").error == Error.NOT_LEADER_OR_FOLLOWER
        assert connection.fetch("t", version=10).error == Error.NOT_LEADER_OR_FOLLOWER
    assert follower.log_bytes("t") == b""


def leave_only_a_stale_replica(cluster, unclean):
    """Returns the dead leader, which alone holds b"late", and the running replica without it."""
    leader, stale = cluster.others(cluster.controller())
    settings = {"min.insync.replicas": 1, "unclean.leader.election.enable": unclean}
    cluster.create_topic("t", assignment=[[leader.id, stale.id]], settings=settings)
    cluster.produce("t", [b"early"])
    stale.stop()
    cluster.wait_isr("t", [leader])
    cluster.produce("t", [b"late"])
    leader.kill()
    wait_until(lambda: cluster.state("t")["leader"] == -1, "the partition to go offline")
    stale.start()
    return leader, stale


def test_without_unclean_election_the_partition_waits_for_its_last_leader(new_cluster):
    cluster = new_cluster(settings=SHORT_SESSION)
    leader, stale = leave_only_a_stale_replica(cluster, unclean=False)

    holds_for(1, lambda: cluster.state("t")["leader"] == -1, "the partition is offline")
    with stale.connect() as connection:
        [partition] = connection.topic_metadata("t").partitions
        assert (partition.error, partition.leader) == (Error.LEADER_NOT_AVAILABLE, -1)

    leader.start()
    cluster.wait_isr("t")
    assert cluster.consume("t") == [b"early", b"late"]


def test_unclean_election_picks_the_stale_replica_and_the_old_leader_follows_it(new_cluster):
    cluster = new_cluster(settings=SHORT_SESSION)
    leader, stale = leave_only_a_stale_replica(cluster, unclean=True)

    assert cluster.leader("t") is stale
    assert cluster.produce("t", [b"instead"]) == [1]

    leader.start()
    cluster.wait_isr("t")
    assert decode_values(cluster.wait_identical("t")) == [b"early", b"instead"]


@pytest.mark.parametrize("acks", [0, 1, "all"])
def test_every_level_of_acks_is_replicated(cluster, acks):
    cluster.create_topic("t")
    values = [b"%d" % number for number in range(1000)]

    cluster.produce("t", values, settings={"acks": acks, "batch.num.messages": 7})

    wait_until(lambda: decode_values(cluster.wait_identical("t")) == values, "the records")
