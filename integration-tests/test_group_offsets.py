"""Committed offsets: how they are stored, loaded and removed."""

import struct

import pytest

from harness import Error, wait_until
from harness.connection import read_frame
from harness.described_apis import APIS
from harness.groups import (
    DELETE_GROUPS,
    OFFSET_COMMIT,
    OFFSET_FETCH,
    OFFSETS_TOPIC,
    Group,
    commit_topics,
    errors_of,
)
from harness.records import decode_records

ONE_SHARD = {"offsets.topic.num.partitions": 1}


def try_commit(group, topic, offsets, metadata=""):
    return errors_of(group.call(OFFSET_COMMIT, 3, topics=commit_topics(topic, offsets, metadata)))


def delete(group):
    with group.coordinator().connect() as connection:
        return connection.call(DELETE_GROUPS, 2, groups=[group.name]).results[0].error


def delete_offsets(group, *topics):
    """Of each topic's first partition. Returns the group's error, and each topic's."""
    listed = [{"name": name, "partitions": [{"partition_index": 0}]} for name in topics]
    with group.coordinator().connect() as connection:
        answer = connection.call(APIS["OffsetDelete"], 0, group_id=group.name, topics=listed)
    return answer.error_code, [topic.partitions[0].error_code for topic in answer.topics]


def live_keys(broker):
    """What compaction would leave."""
    latest = {r.key: r.value for r in decode_records(broker.log_bytes(OFFSETS_TOPIC))}
    return [key for key, value in latest.items() if value is not None]


def test_version_0_keeps_offsets_in_zookeeper_apart_from_the_others(
    module_solo, connection, new_topic
):
    topic = new_topic(partitions=50)
    offsets = {partition: 100 + partition for partition in range(50)}
    module_solo.znodes.write(f"/consumers/old/offsets/{topic}/1", "5")

    stored = connection.call(OFFSET_COMMIT, 0, group="old", topics=commit_topics(topic, offsets))

    assert errors_of(stored) == {Error.NONE}
    assert module_solo.znodes.data(f"/consumers/old/offsets/{topic}/49") == b"149"
    asked = [{"name": topic, "partitions": list(offsets)}]
    [fetched] = connection.call(OFFSET_FETCH, 0, group="old", topics=asked).topics
    assert {each.partition: each.offset for each in fetched.partitions} == offsets
    assert Group(module_solo, "old").offsets() == {}


@pytest.mark.parametrize("group", ["", "..", "../brokers", "a//b", "nul\0", "\x01"])
def test_version_0_refuses_a_group_that_is_no_znode_name(module_solo, connection, topic, group):
    before = module_solo.znodes.tree()

    stored = connection.call(OFFSET_COMMIT, 0, group=group, topics=commit_topics(topic, {0: 1}))

    assert errors_of(stored) == {Error.UNKNOWN_SERVER_ERROR}
    assert module_solo.znodes.tree() == before


def test_a_commit_too_large_for_one_batch_changes_nothing(module_solo, new_topic):
    topic = new_topic(partitions=40)
    group = Group(module_solo, "g" * 30000)

    assert try_commit(group, topic, dict.fromkeys(range(40), 1)) == {
        Error.INVALID_COMMIT_OFFSET_SIZE
    }
    assert group.offsets() == {}


def test_long_metadata_and_an_unknown_generation_are_refused(module_solo, topic):
    group = Group(module_solo, "refused")
    stale = group.call(OFFSET_COMMIT, 3, generation=4, topics=commit_topics(topic, {0: 1}))

    assert errors_of(stale) == {Error.ILLEGAL_GENERATION}
    assert try_commit(group, topic, {0: 1}, "m" * 4097) == {Error.OFFSET_METADATA_TOO_LARGE}
    assert group.offsets() == {}


def test_a_group_with_a_member_is_not_deleted(module_solo, topic):
    group = Group(module_solo, "busy")
    group.commit(topic, {0: 1}, **group.join_alone())

    assert delete(group) == Error.NON_EMPTY_GROUP
    assert group.offsets() == {(topic, 0): 1}


def test_only_offsets_that_no_member_reads_are_deleted(module_solo, new_topic):
    read, unread = new_topic(), new_topic()
    subscription = struct.pack(f">hih{len(read)}si", 0, 1, len(read), read.encode(), -1)
    group = Group(module_solo, "readers")
    protocols = [{"name": "p", "metadata": subscription}]
    member = group.join_alone(protocol_type="consumer", protocols=protocols)
    for name in read, unread:
        group.commit(name, {0: 1}, **member)

    assert delete_offsets(group, read, unread, "absent") == (
        Error.NONE,
        [Error.GROUP_SUBSCRIBED_TO_TOPIC, Error.NONE, Error.UNKNOWN_TOPIC_OR_PARTITION],
    )
    assert group.offsets() == {(read, 0): 1}
    assert delete_offsets(Group(module_solo, "absent"), read) == (Error.GROUP_ID_NOT_FOUND, [])


@pytest.mark.parametrize(
    "protocol_type, refusal",
    [
        ("consumer", (Error.NONE, [Error.GROUP_SUBSCRIBED_TO_TOPIC])),
        ("connect", (Error.NON_EMPTY_GROUP, [])),
    ],
)
def test_no_offset_is_deleted_while_it_is_unknown_what_members_read(
    module_solo, topic, protocol_type, refusal
):
    group = Group(module_solo, f"opaque-{protocol_type}")
    group.commit(topic, {0: 1}, **group.join_alone(protocol_type=protocol_type))

    assert delete_offsets(group, topic) == refusal
    assert group.offsets() == {(topic, 0): 1}


def test_a_group_too_large_for_one_batch_is_deleted_for_good(new_cluster):
    cluster = new_cluster(1, {**ONE_SHARD, "message.max.bytes": 1000})
    topic = cluster.create_topic("wide", partitions=40)
    group = Group(cluster, "a-group-with-a-long-name")
    for partition in range(40):
        group.commit(topic, {partition: 1})

    assert delete(group) == Error.NONE

    assert live_keys(cluster[1]) == []
    cluster[1].restart()
    assert delete(group) == Error.GROUP_ID_NOT_FOUND


def test_deleting_a_topic_deletes_its_offsets(module_solo, new_topic):
    doomed, kept = new_topic(), new_topic()
    group = Group(module_solo, "reader")
    group.commit(doomed, {0: 1})
    group.commit(kept, {0: 2})

    module_solo.znodes.write(f"/admin/delete_topics/{doomed}", "")

    wait_until(lambda: group.offsets() == {(kept, 0): 2}, "the deleted topic's offset to go")


def test_offsets_expire_and_an_empty_group_goes_with_its_last(new_cluster):
    quick = {"offsets.retention.check.interval.ms": 20, "group.min.session.timeout.ms": 1}
    cluster = new_cluster(1, {**ONE_SHARD, **quick})
    topic = cluster.create_topic("read", partitions=2)
    brief, lasting = Group(cluster, "brief"), Group(cluster, "lasting")
    lasting.commit(topic, {0: 1})
    brief.commit(topic, {0: 1}, retention_time_ms=1, **brief.join_alone(session_timeout_ms=1500))

    wait_until(lambda: len(live_keys(cluster[1])) == 1, "the brief group's tombstones")

    assert brief.offsets() == {}
    assert lasting.offsets() == {(topic, 0): 1}


def test_a_commit_shows_only_once_replicated_even_if_it_timed_out(new_cluster):
    cluster = new_cluster(3, {**ONE_SHARD, "offsets.commit.timeout.ms": 300})
    topic = cluster.create_topic("read")
    group = Group(cluster, "patient")
    wait_until(lambda: try_commit(group, topic, {0: 1}) == {Error.NONE}, "a first commit")
    follower = cluster.others(group.coordinator())[0]
    follower.pause()

    assert try_commit(group, topic, {0: 2}) == {Error.REQUEST_TIMED_OUT}
    assert group.offsets() == {(topic, 0): 1}
    assert errors_of(group.call(OFFSET_FETCH, 7, require_stable=True)) == {
        Error.UNSTABLE_OFFSET_COMMIT
    }

    follower.resume()
    wait_until(lambda: group.offsets() == {(topic, 0): 2}, "memory to follow the log")

    for follower in cluster.others(group.coordinator()):
        follower.stop()
    wait_until(lambda: try_commit(group, topic, {0: 3}) == {Error.COORDINATOR_NOT_AVAILABLE})
    assert group.offsets() == {(topic, 0): 2}


def test_a_damaged_log_is_reported_and_never_served_in_part(new_cluster):
    small = {"offsets.topic.segment.bytes": 200, "log.cleaner.enable": False}
    cluster = new_cluster(1, {**ONE_SHARD, **small})
    topic = cluster.create_topic("read")
    for offset in range(4):
        Group(cluster, f"g{offset}").commit(topic, {0: offset})
    cluster[1].stop()
    segment = cluster[1].segments(OFFSETS_TOPIC)[1]
    segment.write_bytes(segment.read_bytes()[:-3] + b"bad")

    cluster.start()

    cluster[1].wait_log("cannot read __consumer_offsets-0 at offset 1: the batch is damaged")
    with cluster[1].connect() as connection:
        answer = connection.call(OFFSET_FETCH, 7, group="g0")
    assert answer.error == Error.COORDINATOR_LOAD_IN_PROGRESS


@pytest.mark.slow
def test_the_latest_offsets_are_loaded_from_a_compacted_log(new_cluster):
    small = {"offsets.topic.segment.bytes": 2000, "log.cleaner.backoff.ms": 50}
    cluster = new_cluster(1, {**ONE_SHARD, **small, "offsets.load.buffer.size": 300})
    topic = cluster.create_topic("read", partitions=3)
    group = Group(cluster, "busy")
    group.commit(topic, {2: 7})
    for offset in range(200):
        group.commit(topic, {offset % 2: offset})
    wait_until(lambda: len(decode_records(cluster[1].log_bytes(OFFSETS_TOPIC))) < 100, "compaction")

    cluster[1].restart()

    assert group.offsets() == {(topic, 0): 198, (topic, 1): 199, (topic, 2): 7}


@pytest.mark.slow
def test_a_million_offsets_load_while_other_requests_are_served(new_cluster):
    cluster = new_cluster(1, ONE_SHARD)
    topic = cluster.create_topic("wide", partitions=1000)
    offsets = {partition: 3 * partition for partition in range(1000)}
    with Group(cluster, "g000").coordinator().connect() as connection:
        frame = connection.encode(
            OFFSET_COMMIT, 3, group="g000", topics=commit_topics(topic, offsets)
        )
        for number in range(1000):
            connection.socket.sendall(frame.replace(b"g000", b"g%03d" % number, 1))
            read_frame(connection.socket)
    cluster[1].restart()

    answers = []
    with cluster[1].connect() as connection:
        while not answers or answers[-1]:
            answers.append(connection.call(OFFSET_FETCH, 7, group="g000", topics=[]).error)

    assert answers.count(Error.COORDINATOR_LOAD_IN_PROGRESS) > 10
    for name in ("g000", "g500", "g999"):
        assert Group(cluster, name).offsets() == {(topic, p): o for p, o in offsets.items()}
