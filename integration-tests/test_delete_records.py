"""DeleteRecords moves a partition's start, on every replica."""

from harness import Error, apis, wait_until
from harness.connection import EARLIEST, one_partition
from harness.records import Record, encode_batch

VALUES = [b"%0200d" % number for number in range(20)]
HIGH_WATERMARK = -1


def delete(connection, topic, offset, version=2, **top):
    connection.send(apis.DELETE_RECORDS, version, topics=one_partition(topic, offset=offset), **top)
    answer = connection.receive_partition()
    return Error(answer.error), answer.low_watermark


def test_the_start_moves_forward_and_never_back(module_solo, connection, new_topic):
    topic = new_topic(settings={"retention.ms": -1})
    records = [Record(value, timestamp=offset) for offset, value in enumerate(VALUES)]
    connection.produce(topic, encode_batch(records))

    for version in range(3):
        assert delete(connection, topic, 3 + version, version) == (Error.NONE, 3 + version)
    assert delete(connection, topic, 2) == (Error.NONE, 5)

    assert connection.list_offset(topic, EARLIEST).offset == 5
    assert connection.list_offset(topic, 0).offset == 5
    assert connection.fetch(topic, 4).error == Error.OFFSET_OUT_OF_RANGE
    assert connection.fetch(topic, 5).log_start_offset == 5
    assert module_solo.consume(topic) == VALUES[5:]


def test_everything_can_be_deleted_and_offsets_go_on(module_solo, connection, topic):
    connection.produce(topic, encode_batch(VALUES))

    assert delete(connection, topic, HIGH_WATERMARK) == (Error.NONE, 20)

    assert module_solo.consume(topic) == []
    answer = connection.produce(topic, encode_batch([b"next"]))
    assert (answer.base_offset, answer.log_start_offset) == (20, 20)


def test_a_deletion_that_makes_no_sense_is_refused(connection, topic, new_topic):
    compacted = new_topic(settings={"cleanup.policy": "compact"})
    for name in topic, compacted:
        connection.produce(name, encode_batch([Record(b"v", b"key")]))

    assert delete(connection, topic, 2) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert delete(connection, topic, -2) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert delete(connection, "absent", 0) == (Error.UNKNOWN_TOPIC_OR_PARTITION, -1)
    assert delete(connection, compacted, 1) == (Error.POLICY_VIOLATION, -1)
    assert connection.list_offset(topic, EARLIEST).offset == 0


def test_the_answer_waits_for_the_followers_and_outlives_the_leader(cluster):
    leader, second, third = cluster.create_topic_with_controller_at("t", 2)
    cluster.produce("t", VALUES)
    with second.connect() as connection:
        assert delete(connection, "t", 5) == (Error.NOT_LEADER_OR_FOLLOWER, -1)

    with leader.connect() as connection:
        second.pause()
        assert delete(connection, "t", 5, timeout_ms=200)[0] == Error.REQUEST_TIMED_OUT
        second.resume()
        assert delete(connection, "t", 7) == (Error.NONE, 7)
    leader.stop()

    assert cluster.leader("t") is second
    assert cluster.consume("t") == VALUES[7:]


def test_a_follower_that_slept_through_a_deletion_starts_again_at_the_new_start(new_cluster):
    cluster = new_cluster(settings={"log.retention.check.interval.ms": 100})
    settings = {"segment.bytes": 1000, "file.delete.delay.ms": 0}
    leader, _, sleeper = cluster.create_topic_with_controller_at("t", 0, settings)
    cluster.produce("t", [b"early"])
    sleeper.stop()
    cluster.produce("t", VALUES, settings={"batch.num.messages": 1})
    with leader.connect() as connection:
        assert delete(connection, "t", 15) == (Error.NONE, 15)
    wait_until(lambda: int(leader.segments("t")[0].stem) > 1, "the old segments to go")

    sleeper.start()

    cluster.wait_isr("t")
    assert sleeper.batches("t") == [b for b in leader.batches("t") if b.base_offset >= 15]
