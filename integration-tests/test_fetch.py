"""Fetch: waiting, size limits, sessions, topic ids and epochs."""

import time

import pytest

from harness import Error, apis
from harness.connection import one_partition, only_partition
from harness.records import decode_batches, decode_values, encode_batch

LONG_WAIT_MS = 200_000  # Beyond the connection's timeout: only a wake-up passes.
BATCH = encode_batch([bytes(1000)])


def wanted(topic, offsets, **fields):
    partitions = [{"partition": p, "fetch_offset": at, **fields} for p, at in offsets.items()]
    return [{"name": topic, "partitions": partitions}]


def batch_counts(response):
    return {
        partition.partition: len(decode_batches(partition.records))
        for topic in response.topics
        for partition in topic.partitions
    }


def test_every_version_reads_by_name_or_id(connection, topic):
    connection.produce(topic, encode_batch([b"a", b"b"]))
    topics = wanted(topic, {0: 1})
    topics[0]["topic_id"] = connection.topic_metadata(topic).topic_id

    for version in range(4, 18):
        answer = only_partition(connection.call(apis.FETCH, version, topics=topics))
        assert (answer.error, answer.high_watermark, answer.last_stable_offset) == (0, 2, 2)
        assert decode_values(answer.records) == [b"a", b"b"]


def test_what_cannot_be_read_is_an_error_at_once(connection, topic):
    waiting = {"max_wait_ms": LONG_WAIT_MS}
    unknown_id = [{"topic_id": b"x" * 16, "partitions": [{"partition": 0}]}]
    future_epoch = one_partition(topic, current_leader_epoch=5)

    assert connection.fetch(topic, 1, **waiting).error == Error.OFFSET_OUT_OF_RANGE
    assert connection.fetch(topic, -1, **waiting).error == Error.OFFSET_OUT_OF_RANGE
    assert connection.fetch(topic, 0, 1, **waiting).error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert connection.fetch("absent", **waiting).error == Error.UNKNOWN_TOPIC_OR_PARTITION
    connection.send(apis.FETCH, 13, topics=unknown_id, **waiting)
    assert connection.receive_partition().error == Error.UNKNOWN_TOPIC_ID
    connection.send(apis.FETCH, 12, topics=future_epoch, **waiting)
    assert connection.receive_partition().error == Error.UNKNOWN_LEADER_EPOCH


def test_an_empty_partition_has_empty_records_not_null(module_solo, connection, new_topic):
    topic = new_topic(partitions=3)
    connection.produce(topic, encode_batch([b"only"]), partition=1)

    assert [connection.fetch(topic, version=v).records for v in (4, 11, 12)] == [b""] * 3
    done = module_solo.kcat("-C", "-t", topic, "-e", "-q")
    assert (done.stdout, done.stderr) == ("only\n", "")


def test_an_idle_fetch_waits_its_time_and_then_returns(connection, topic):
    for _ in range(3):
        began = time.monotonic()
        assert connection.fetch(topic, max_wait_ms=200).records == b""
        assert time.monotonic() - began > 0.19


def test_a_waiting_fetch_returns_once_it_has_its_minimum(module_solo, connection, new_topic):
    topic = new_topic(partitions=2)
    topics = wanted(topic, {0: 0, 1: 0})
    connection.send(apis.FETCH, 12, topics=topics, max_wait_ms=LONG_WAIT_MS, min_bytes=1500)

    with module_solo[1].connect() as writer:
        writer.produce(topic, BATCH, partition=0)
        assert not connection.readable(within_s=0.2)
        writer.produce(topic, BATCH, partition=1)

    assert batch_counts(connection.receive()) == {0: 1, 1: 1}


def test_a_client_may_leave_while_its_fetch_waits(module_solo, connection, topic):
    with module_solo[1].connect() as leaver:
        leaver.send(apis.FETCH, 12, topics=wanted(topic, {0: 0}), max_wait_ms=LONG_WAIT_MS)
        assert not leaver.readable(within_s=0.05)

    assert connection.produce(topic, BATCH).error == Error.NONE


@pytest.mark.parametrize(
    "max_bytes, partition_max_bytes, expected",
    [
        (10**6, 10**6, {0: 4, 1: 4}),
        (10**6, 2 * len(BATCH) + 500, {0: 2, 1: 2}),
        (5 * len(BATCH) + 500, 10**6, {0: 4, 1: 1}),
        # The first batch of a response passes any limit, so that a consumer always advances.
        (1, 10**6, {0: 1, 1: 0}),
        (10**6, 1, {0: 1, 1: 0}),
    ],
)
def test_size_limits(connection, new_topic, max_bytes, partition_max_bytes, expected):
    topic = new_topic(partitions=2)
    for partition in [0, 1] * 4:
        connection.produce(topic, BATCH, partition)
    topics = wanted(topic, {0: 0, 1: 0}, partition_max_bytes=partition_max_bytes)

    response = connection.call(apis.FETCH, 12, topics=topics, max_bytes=max_bytes)

    assert batch_counts(response) == expected


def test_every_offset_is_found_across_segments(module_solo, connection, new_topic):
    topic = new_topic(settings={"segment.bytes": 4000, "index.interval.bytes": 500})
    for first in range(0, 300, 3):
        connection.produce(topic, encode_batch([b"%0100d" % n for n in range(first, first + 3)]))
    assert len(module_solo[1].segments(topic)) > 5

    for offset in range(300):
        batch = decode_batches(connection.fetch(topic, offset).records)[0]
        assert batch.base_offset == offset - offset % 3
    assert [int(value) for value in module_solo.consume(topic)] == list(range(300))


def test_a_slow_reader_of_a_large_response_holds_up_nobody(module_solo, connection, topic):
    large = encode_batch([bytes(range(256)) * 4000])
    for _ in range(20):
        connection.produce(topic, large)

    with module_solo[1].connect() as slow:
        slow.send(apis.FETCH, 12, topics=wanted(topic, {0: 0}, partition_max_bytes=10**8))
        assert slow.readable(within_s=60)
        assert connection.produce(topic, BATCH).base_offset == 20
        assert batch_counts(slow.receive()) == {0: 20}


class Session:
    def __init__(self, connection, topics):
        self.connection = connection
        self.opening = connection.call(apis.FETCH, 12, topics=topics, session_epoch=0)
        self.id = self.opening.session_id
        self.epoch = 0
        assert self.id != 0

    def fetch(self, **fields):
        self.epoch += 1
        session = {"session_id": self.id, "session_epoch": self.epoch}
        return self.connection.call(apis.FETCH, 12, **{**session, **fields})


def test_a_session_carries_only_what_changed(connection, new_topic):
    topic = new_topic(partitions=3)
    session = Session(connection, wanted(topic, {0: 0, 1: 0}))
    assert batch_counts(session.opening) == {0: 0, 1: 0}
    assert batch_counts(session.fetch()) == {}

    for partition in 1, 2:
        connection.produce(topic, BATCH, partition)
    assert batch_counts(session.fetch()) == {1: 1}
    assert batch_counts(session.fetch()) == {1: 1}, "the client has not moved on"
    assert batch_counts(session.fetch(topics=wanted(topic, {1: 1}))) == {}
    assert batch_counts(session.fetch(topics=wanted(topic, {2: 0}))) == {2: 1}

    connection.produce(topic, BATCH, 0)
    forgotten = [{"name": topic, "partitions": [0, 2]}]
    assert batch_counts(session.fetch(forgotten_topics=forgotten)) == {}


def test_a_write_wakes_a_session_that_did_not_name_the_partition_again(
    module_solo, connection, topic
):
    session = Session(connection, wanted(topic, {0: 0}))
    connection.send(apis.FETCH, 12, session_id=session.id, session_epoch=1, max_wait_ms=200_000)
    assert not connection.readable(within_s=0.05)

    module_solo.produce(topic, [b"v"])

    assert batch_counts(connection.receive()) == {0: 1}


def test_a_session_under_a_tight_limit_starves_no_partition(connection, new_topic):
    topic = new_topic(partitions=3)
    session = Session(connection, wanted(topic, {0: 0, 1: 0, 2: 0}))
    for partition in range(3):
        connection.produce(topic, BATCH, partition)

    served = []
    for _ in range(3):
        served += [p for p, count in batch_counts(session.fetch(max_bytes=1)).items() if count]

    assert sorted(served) == [0, 1, 2]


def test_a_session_refuses_a_wrong_epoch_and_can_be_closed(connection, topic):
    session = Session(connection, wanted(topic, {0: 0}))

    assert session.fetch(session_epoch=7).error == Error.INVALID_FETCH_SESSION_EPOCH
    assert session.fetch(session_epoch=1).error == Error.NONE
    closing = session.fetch(session_epoch=-1, topics=wanted(topic, {0: 0}))
    assert (closing.session_id, batch_counts(closing)) == (0, {0: 0})
    assert session.fetch(session_epoch=2).error == Error.FETCH_SESSION_ID_NOT_FOUND


def test_a_follower_takes_the_last_session_from_a_consumer(new_cluster):
    cluster = new_cluster(1, {"max.incremental.fetch.session.cache.slots": 1})
    topics = wanted(cluster.create_topic("t"), {0: 0})

    with cluster[1].connect() as connection:
        consumers = Session(connection, topics)
        followers = connection.call(apis.FETCH, 12, replica_id=2, topics=topics, session_epoch=0)

        assert followers.session_id
        assert consumers.fetch().error == Error.FETCH_SESSION_ID_NOT_FOUND


def test_without_room_for_a_session_a_fetch_is_served_in_full(new_cluster):
    cluster = new_cluster(1, {"max.incremental.fetch.session.cache.slots": 0})
    topic = cluster.create_topic("t")

    with cluster[1].connect() as connection:
        response = connection.call(apis.FETCH, 12, topics=wanted(topic, {0: 0}), session_epoch=0)

    assert (response.error, response.session_id, batch_counts(response)) == (0, 0, {0: 0})
