"""Consumers share a topic as a group."""

import multiprocessing
import os
import subprocess
from contextlib import ExitStack, closing

import pytest

from harness import Error, clients, wait_until
from harness.groups import FIND_COORDINATOR, HEARTBEAT, JOIN_GROUP, OFFSETS_TOPIC, SYNC_GROUP, Group

QUICK_HEARTBEATS = {"heartbeat.interval.ms": 100}


class Member:
    """A librdkafka consumer that counts the partitions taken from it."""

    def __init__(self, cluster, topic, settings=()):
        self.revoked = 0
        settings = {"group.id": topic, **QUICK_HEARTBEATS, **dict(settings)}
        self.consumer = clients.consumer(cluster.bootstrap, settings)
        self.consumer.subscribe([topic], on_revoke=self._count_revoked)
        self.close = self.consumer.close

    def _count_revoked(self, _consumer, partitions):
        self.revoked += len(partitions)

    def partitions(self):
        self.consumer.poll(0)
        return [assigned.partition for assigned in self.consumer.assignment()]


def wait_for_fair_shares(members, partition_count, timeout_s=60):
    def settled():
        shares = [member.partitions() for member in members]
        return all(shares) and sorted(sum(shares, [])) == list(range(partition_count))

    wait_until(settled, "disjoint and complete assignments", timeout_s)


def test_kcat_in_a_group_resumes_where_it_stopped(module_solo, topic):
    Group(module_solo, topic).coordinator()
    module_solo.produce(topic, ["one", "two"])
    command = ["-G", topic, "-X", "auto.offset.reset=earliest", "-e", topic]
    assert module_solo.kcat(*command).stdout == "one\ntwo\n"

    module_solo.produce(topic, ["three"])

    assert module_solo.kcat(*command).stdout == "three\n"


@pytest.mark.parametrize("assignor, moved", [("range", 3), ("cooperative-sticky", 1)])
def test_a_second_consumer_gets_a_share(module_solo, new_topic, assignor, moved):
    topic = new_topic(partitions=3)
    Group(module_solo, topic).coordinator()
    settings = {"partition.assignment.strategy": assignor}
    with closing(Member(module_solo, topic, settings)) as first:
        wait_for_fair_shares([first], 3)
        with closing(Member(module_solo, topic, settings)) as second:
            wait_for_fair_shares([first, second], 3)
            assert first.revoked == moved
        wait_for_fair_shares([first], 3)


@pytest.mark.slow
def test_a_static_member_restarts_without_disturbing_the_others(module_solo, new_topic):
    topic = new_topic(partitions=2)
    static = {"group.instance.id": "restarting"}
    with closing(Member(module_solo, topic)) as other:
        wait_for_fair_shares([other], 2)
        with closing(Member(module_solo, topic, static)) as before:
            wait_for_fair_shares([other, before], 2)
        revoked = other.revoked

        with closing(Member(module_solo, topic, static)) as after:
            wait_for_fair_shares([other, after], 2)
            assert other.revoked == revoked


def test_200_members_reach_one_generation_and_get_their_own_assignments(module_solo):
    group = Group(module_solo, "crowd")
    first, coordinator = group.join_alone(), group.coordinator()
    join = {"group": "crowd", "protocols": [{"name": "p"}]}
    with ExitStack() as stack:
        links = [stack.enter_context(coordinator.connect()) for _ in range(200)]
        members = {link.call(JOIN_GROUP, 4, **join).member_id: link for link in links[1:]}
        members[first["member_id"]] = links[0]
        links = list(members.values())
        # The ids that were handed out hold the rebalance open until all have joined.
        for member_id, link in members.items():
            link.send(JOIN_GROUP, 4, member_id=member_id, **join)
        joined = [link.receive() for link in links]
        assert {(answer.error, answer.generation) for answer in joined} == {(Error.NONE, 2)}

        for answer, link in zip(joined, links):
            given = [
                {"member_id": m.member_id, "assignment": m.member_id.encode()}
                for m in answer.members
            ]
            link.send(
                SYNC_GROUP,
                2,
                group="crowd",
                generation=2,
                member_id=answer.member_id,
                assignments=given,
            )

        assert [link.receive().assignment.decode() for link in links] == list(members)


@pytest.mark.slow
def test_200_librdkafka_consumers_settle(module_solo, new_topic):
    topic = new_topic(partitions=200)
    idle = {"heartbeat.interval.ms": 1000, "fetch.wait.max.ms": 2000}

    def settle():
        members = [Member(module_solo, topic, idle) for _ in range(200)]
        wait_for_fair_shares(members, 200, timeout_s=180)
        os._exit(0)  # Closing them would sit out a rebalance that each waits on the others for.

    process = multiprocessing.get_context("fork").Process(target=settle, daemon=True)
    process.start()
    process.join(200)
    process.kill()
    assert process.exitcode == 0


def test_members_and_offsets_survive_the_coordinators_death(cluster):
    topic = cluster.create_topic("read")
    group = Group(cluster, "lasting")
    member = group.join_alone(b"its share")
    group.commit(topic, {0: 42}, **member)

    group.coordinator().kill()

    assert group.offsets() == {(topic, 0): 42}
    assert group.call(HEARTBEAT, 2, **member).error == Error.NONE
    assert group.call(SYNC_GROUP, 2, **member).assignment == b"its share"


def test_a_member_that_died_with_the_coordinator_is_dropped(new_cluster):
    cluster = new_cluster(1, {"group.min.session.timeout.ms": 1})
    group = Group(cluster, "orphaned")
    dead = group.join_alone(session_timeout_ms=1500)
    cluster[1].kill()
    cluster.start()

    joined = group.call(JOIN_GROUP, 3, protocols=[{"name": "p"}])

    assert joined.generation > dead["generation"]
    assert [member.member_id for member in joined.members] == [joined.member_id]


def test_a_refused_join_is_explained_in_the_log(module_solo):
    group = Group(module_solo, "picky")
    member = group.join_alone()

    hasty = group.call(JOIN_GROUP, 3, protocols=[{"name": "p"}], session_timeout_ms=1)
    foreign = group.call(JOIN_GROUP, 3, protocols=[{"name": "other"}])

    assert hasty.error == Error.INVALID_SESSION_TIMEOUT
    assert foreign.error == Error.INCONSISTENT_GROUP_PROTOCOL
    assert group.call(HEARTBEAT, 2, **member).error == Error.NONE
    for setting in ("group.min.session.timeout.ms", "partition.assignment.strategy"):
        module_solo[1].wait_log(f"group picky refuses client harness at 127.0.0.1: .*{setting}")


def test_a_group_too_large_to_store_is_refused_with_advice(module_solo):
    group = Group(module_solo, "huge")
    joined = group.call(JOIN_GROUP, 3, protocols=[{"name": "p", "metadata": bytes(1 << 21)}])

    synced = group.call(SYNC_GROUP, 2, member_id=joined.member_id, generation=joined.generation)

    assert synced.error == Error.UNKNOWN_SERVER_ERROR
    module_solo[1].wait_log("group huge is too large to store; raise max.message.bytes")


def test_a_consumer_waits_until_there_are_brokers_for_the_offsets_topic(new_cluster, cleanup):
    cluster = new_cluster(start=False)
    cluster[1].start()
    topic = cluster.create_topic("early", replication=1, settings={"min.insync.replicas": 1})
    cluster.produce(topic, ["waited for"])
    command = ["kcat", "-b", cluster.bootstrap, "-G", "g", "-o", "beginning", "-c", "1", topic]
    kcat = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    cleanup.callback(kcat.kill)

    cluster[1].wait_log("offsets.topic.replication.factor")
    with cluster[1].connect() as connection:
        refusal = connection.call(FIND_COORDINATOR, 3, key="g")
    assert refusal.error == Error.COORDINATOR_NOT_AVAILABLE
    assert "Start more brokers" in refusal.error_message
    cluster.start()

    assert kcat.communicate(timeout=60)[0] == "waited for\n"
    assert len(cluster.replicas(OFFSETS_TOPIC)) == 3
