"""Retention and compaction, as clients see them."""

from contextlib import closing

from confluent_kafka import TopicPartition

from harness import Error, clients, wait_until
from harness.records import CODECS, Record, encode_batch

EARLIEST = -2
EAGER = {
    "log.retention.check.interval.ms": 50,
    "log.cleaner.backoff.ms": 50,
    "log.cleaner.min.cleanable.ratio": 0,
}


def stored_bytes(broker, topic):
    return sum(segment.stat().st_size for segment in broker.segments(topic))


def test_retention_deletes_by_size_and_time_and_followers_keep_step(new_cluster):
    cluster = new_cluster(3, EAGER)
    by_size = cluster.create_topic(
        "size", settings={"segment.bytes": 1500, "retention.bytes": 3000}
    )
    by_time = cluster.create_topic("time", settings={"segment.ms": 1000, "retention.ms": 10**7})
    values = [b"%1000d" % number for number in range(10)]
    with cluster.leader(by_size).connect() as connection:
        for value in values:
            assert connection.produce(by_size, encode_batch([value])).error == Error.NONE
        wait_until(lambda: connection.list_offset(by_size, EARLIEST).offset == 7, "retention.bytes")
        assert connection.fetch(by_size, 6).error == Error.OFFSET_OUT_OF_RANGE
    with cluster.leader(by_time).connect() as connection:
        for record in Record(b"ancient", timestamp=1000), Record(b"new"):
            assert connection.produce(by_time, encode_batch([record])).error == Error.NONE
        wait_until(lambda: connection.list_offset(by_time, EARLIEST).offset == 1, "retention.ms")

    for topic, kept in (by_size, values[7:]), (by_time, [b"new"]):
        assert cluster.consume(topic) == kept
        for broker in cluster.brokers:
            wait_until(lambda: len(broker.segments(topic)) == len(kept), f"{broker} to delete")


def test_every_codec_is_compacted_and_a_new_follower_copies_the_result(new_cluster):
    cluster = new_cluster(2, EAGER)
    settings = {"cleanup.policy": "compact", "max.compaction.lag.ms": 100, "delete.retention.ms": 0}
    topic = cluster.create_topic("t", assignment=[[1, 2]], settings=settings)
    cluster[2].stop()
    with cluster.leader(topic).connect() as connection:
        for codec in CODECS:
            key = codec.encode()
            records = [Record(b"old", key), Record(key, key), Record(b"doomed", b"gone")]
            assert connection.produce(topic, encode_batch(records, codec)).error == Error.NONE
        assert connection.produce(topic, encode_batch([Record(None, b"gone")])).error == Error.NONE

    newest = {3 * number + 1: codec.encode() for number, codec in enumerate(CODECS)}
    wait_until(lambda: clients.consume(cluster.bootstrap, topic) == newest, "compaction")
    assert [batch.codec for batch in cluster[1].batches(topic) if batch.count] == list(CODECS)

    cluster[2].start()
    cluster.wait_isr(topic)
    cluster[1].stop()
    assert clients.consume(cluster.bootstrap, topic) == newest


def test_the_offsets_topic_stays_small(new_cluster):
    offsets = {"offsets.topic.segment.bytes": 2000, "offsets.topic.num.partitions": 1}
    cluster = new_cluster(1, {**EAGER, **offsets})
    place = TopicPartition(cluster.create_topic("t"), 0)
    with closing(clients.consumer(cluster.bootstrap)) as consumer:
        for place.offset in range(300):
            consumer.commit(offsets=[place], asynchronous=False)

    wait_until(lambda: stored_bytes(cluster[1], "__consumer_offsets") < 6000, "compaction")
    cluster[1].restart()
    cluster[1].wait_log("loaded __consumer_offsets-0")
    with closing(clients.consumer(cluster.bootstrap)) as consumer:
        assert consumer.committed([TopicPartition("t", 0)])[0].offset == 299
