"""No acknowledged record is lost when the last replica standing loses its tail or its disk."""

import itertools

import pytest

from harness import holds_for, wait_until
from harness.damage import cut_tail, wipe_disk
from harness.load import Load

RECORDS = [f"record {n}".encode() for n in range(20)]
# After a kill of every broker nobody is left to notice, so sessions must run out.
SHORT_SESSIONS = {"zookeeper.session.timeout.ms": 4000}


def filled(cluster, settings=None):
    cluster.create_topic("t", assignment=[[1, 2, 3]], settings=settings)
    for half in (RECORDS[:10], RECORDS[10:]):
        cluster.produce("t", half)
    return cluster.brokers


def assert_whole(cluster, members=None):
    cluster.wait_isr("t", members)
    cluster.leader("t")
    assert cluster.consume("t") == RECORDS


def kill_at_once(cluster):
    for broker in cluster.brokers:
        broker.pause()
    for broker in cluster.brokers:
        broker.kill()


@pytest.mark.parametrize("loss", ["tail", pytest.param("disk", marks=pytest.mark.slow)])
def test_the_last_leader_does_not_lead_again_after_a_loss(new_cluster, loss):
    cluster = new_cluster(3, SHORT_SESSIONS if loss == "disk" else None)
    leader, eligible, stale = filled(cluster)
    stale.stop()
    eligible.stop()
    leader.kill()
    if loss == "disk":
        wipe_disk(leader)
    else:
        cut_tail(leader, "t")

    leader.start()
    leader.wait_log(r"t-0: .*waiting for one of brokers \[2\].*unclean\.leader\.election\.enable")
    stale.start()
    holds_for(0.3, lambda: cluster.state("t")["leader"] == -1, "the partition waits")

    eligible.start()
    assert cluster.leader("t") is eligible
    assert_whole(cluster)
    cluster.wait_identical("t")
    wait_until(lambda: not cluster.znodes.children("/odradek/eligible"), "the list to be dropped")


def test_doubt_outlasts_a_clean_restart_and_a_new_controller(cluster):
    leader, eligible, stale = filled(cluster)
    stale.stop()
    eligible.stop()
    leader.kill()
    cut_tail(leader, "t")
    leader.start()
    wait_until(lambda: cluster.state("t")["leader"] == -1, "the partition to wait")

    leader.restart()
    eligible.start()
    assert cluster.leader("t") is eligible
    assert_whole(cluster, [leader, eligible])


def test_nobody_stays_eligible_once_the_leader_commits_alone(cluster):
    leader, follower, stale = filled(cluster, {"min.insync.replicas": 1})
    stale.stop()
    follower.stop()
    cluster.produce("t", ["alone"])
    leader.stop()

    follower.start()
    follower.wait_log(r"t-0: .*waiting for one of brokers \[1\]")
    assert cluster.state("t")["leader"] == -1
    leader.start()
    assert cluster.leader("t") is leader
    assert cluster.consume("t") == [*RECORDS, b"alone"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", "123")
@pytest.mark.parametrize("order", map("".join, itertools.permutations("123")))
def test_a_cluster_killed_at_once_returns_whole_in_any_order(new_cluster, order, victim):
    cluster = new_cluster(3, SHORT_SESSIONS)
    filled(cluster)
    kill_at_once(cluster)
    cut_tail(cluster[int(victim)], "t")

    for number in order:
        cluster[int(number)].start()
    assert_whole(cluster)
    cluster.wait_identical("t")


@pytest.mark.slow
@pytest.mark.parametrize("absent, victim", itertools.permutations((1, 2, 3), 2))
def test_two_of_a_killed_cluster_carry_on_without_the_third(new_cluster, absent, victim):
    cluster = new_cluster(3, SHORT_SESSIONS)
    filled(cluster)
    kill_at_once(cluster)
    cut_tail(cluster[victim], "t")

    [whole] = cluster.others(cluster[absent], cluster[victim])
    cluster[victim].start()
    whole.start()
    assert cluster.leader("t") is whole
    assert_whole(cluster, [cluster[victim], whole])


def test_a_partition_with_one_replica_returns_unaided(solo):
    solo.create_topic("t")
    solo.produce("t", RECORDS)
    solo[1].kill()
    solo[1].start()
    assert_whole(solo)


def test_an_emptied_follower_leaves_the_isr_however_quickly_it_returns(cluster):
    leader, emptied, other = filled(cluster)
    for broker in (leader, other):
        broker.pause()
    emptied.kill()
    # Its session file lets it take its registration back before anyone has missed it.
    for segment in emptied.segments("t"):
        segment.write_bytes(b"")
    emptied.start(wait=False)
    emptied.wait_log("registered as broker")
    leader.kill()
    other.resume()

    assert cluster.leader("t") is other
    assert_whole(cluster, [emptied, other])


@pytest.mark.slow
def test_rolling_kills_faster_than_the_isr_refills_lose_nothing(new_cluster):
    cluster = new_cluster(3, SHORT_SESSIONS)
    cluster.create_topic("t", partitions=6)
    with Load(cluster, "t") as load:
        load.wait_progress()
        for broker in cluster.brokers * 8:
            broker.kill()
            broker.start(wait=False)
            broker.wait_log("registered as broker")
        load.wait_progress()
        load.verify()
