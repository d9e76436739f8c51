"""Produce: what is stored, and what is refused."""

import time

import pytest

from harness import Error, apis
from harness.records import (
    CODECS,
    CONTROL,
    LOG_APPEND_TIME,
    Record,
    compress,
    decode_batches,
    decode_records,
    decode_values,
    encode_batch,
    encode_record,
    varint,
)

GOOD = encode_batch([b"good"])
ONE_RECORD = encode_record(Record(b"value", timestamp=0), 0, 0)

BAD_BATCHES = {
    "wrong CRC": (encode_batch([b"v"], crc=1), Error.CORRUPT_MESSAGE),
    "flipped bit": (GOOD[:-2] + b"X" + GOOD[-1:], Error.CORRUPT_MESSAGE),
    "length below a header": (encode_batch([b"v"], length=13), Error.CORRUPT_MESSAGE),
    "negative length": (encode_batch([b"v"], length=-5), Error.CORRUPT_MESSAGE),
    "unknown magic": (encode_batch([b"v"], magic=3), Error.CORRUPT_MESSAGE),
    "cut short": (GOOD[:-1], Error.INVALID_RECORD),
    "no batch": (b"", Error.INVALID_RECORD),
    "two batches": (GOOD + GOOD, Error.INVALID_RECORD),
    "base offset set": (encode_batch([b"v"], base_offset=5), Error.INVALID_RECORD),
    "no records": (encode_batch([]), Error.INVALID_RECORD),
    "count against last delta": (encode_batch([b"v"], last_offset_delta=3), Error.INVALID_RECORD),
    "count too high": (encode_batch([b"v"], count=2, last_offset_delta=1), Error.INVALID_RECORD),
    "count too low": (encode_batch([b"v"] * 2, count=1, last_offset_delta=0), Error.INVALID_RECORD),
    "huge count": (
        encode_batch([b"v"], count=2**31 - 1, last_offset_delta=2**31 - 2),
        Error.INVALID_RECORD,
    ),
    "record overruns": (
        encode_batch([b"v"], payload=varint(1000) + ONE_RECORD[1:]),
        Error.INVALID_RECORD,
    ),
    "null header key": (
        encode_batch([Record(b"v", headers=[(None, b"v")])]),
        Error.INVALID_RECORD,
    ),
    "control batch": (encode_batch([b"v"], attributes=CONTROL), Error.INVALID_RECORD),
    "producer without sequence": (
        encode_batch([b"v"], producer_id=7, producer_epoch=0),
        Error.INVALID_RECORD,
    ),
    "too large": (encode_batch([bytes(1_100_000)]), Error.MESSAGE_TOO_LARGE),
    "unknown codec": (encode_batch([b"v"], attributes=5), Error.UNKNOWN_SERVER_ERROR),
    **{
        f"{codec} of garbage": (
            encode_batch([b"v"], codec, payload=b"\xff" * 40),
            Error.UNKNOWN_SERVER_ERROR,
        )
        for codec in CODECS[1:]
    },
    **{
        f"{codec} of too many records": (
            encode_batch([b"v"], codec, payload=compress(codec, ONE_RECORD * 2)),
            Error.INVALID_RECORD,
        )
        for codec in CODECS[1:]
    },
}


@pytest.mark.parametrize("name", BAD_BATCHES)
def test_a_bad_batch_is_refused_and_appends_nothing(module_solo, connection, topic, name):
    batch, error = BAD_BATCHES[name]

    answer = connection.produce(topic, batch)

    assert (Error(answer.error), answer.base_offset) == (error, -1)
    assert module_solo[1].log_bytes(topic) == b""
    assert connection.produce(topic, GOOD).base_offset == 0


def test_a_bad_batch_does_not_hold_back_the_rest_of_its_request(connection, new_topic):
    topic = new_topic(partitions=2)
    batches = {0: encode_batch([b"v"], crc=1), 1: GOOD, 2: GOOD}
    partitions = [{"partition": p, "records": batch} for p, batch in batches.items()]

    response = connection.call(apis.PRODUCE, 9, topics=[{"name": topic, "partitions": partitions}])

    assert {p.partition: p.error for p in response.topics[0].partitions} == {
        0: Error.CORRUPT_MESSAGE,
        1: Error.NONE,
        2: Error.UNKNOWN_TOPIC_OR_PARTITION,
    }


def test_a_request_that_breaks_a_rule_is_refused(module_solo, connection, topic):
    zstd = encode_batch([b"v"], "zstd")

    assert connection.produce(topic, GOOD, acks=2).error == Error.INVALID_REQUIRED_ACKS
    assert connection.produce(topic, zstd, version=6).error == Error.UNSUPPORTED_COMPRESSION_TYPE
    assert connection.produce("absent", GOOD).error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert connection.produce(topic, GOOD, partition=-1).error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert module_solo[1].log_bytes(topic) == b""


@pytest.mark.parametrize(
    "settings, record, error",
    [
        ({"max.message.bytes": 200}, Record(bytes(200)), Error.MESSAGE_TOO_LARGE),
        ({"segment.bytes": 200}, Record(bytes(200)), Error.RECORD_LIST_TOO_LARGE),
        ({"cleanup.policy": "compact"}, Record(b"keyless"), Error.INVALID_RECORD),
        (
            {"message.timestamp.before.max.ms": 60_000},
            Record(b"old", timestamp=1000),
            Error.INVALID_TIMESTAMP,
        ),
    ],
    ids=["batch size", "segment size", "key", "timestamp"],
)
def test_a_topics_limits_apply(connection, new_topic, settings, record, error):
    topic = new_topic(settings=settings)

    assert connection.produce(topic, encode_batch([record])).error == error
    assert connection.produce(topic, encode_batch([Record(b"v", b"key")])).base_offset == 0


def test_every_version_appends(connection, topic):
    for offset, version in enumerate(range(3, 12)):
        answer = connection.produce(topic, GOOD, version=version)
        assert (answer.error, answer.base_offset, answer.log_append_time_ms) == (0, offset, -1)
        assert answer.get("log_start_offset", 0) == 0


@pytest.mark.parametrize("codec", CODECS)
def test_a_batch_is_stored_as_sent_but_for_its_offset_and_epoch(
    module_solo, connection, topic, codec
):
    records = [
        Record(b"value" * 30_000, b"key", headers=[(b"name", b"text"), (b"empty", None)]),
        Record(None, b"tombstone"),
        Record(b""),
    ]
    batch = encode_batch(records, codec)
    connection.produce(topic, GOOD)

    assert connection.produce(topic, batch).base_offset == 1

    stored = module_solo[1].batches(topic)[1]
    assert (stored.base_offset, stored.leader_epoch, stored.raw[16:]) == (1, 0, batch[16:])
    assert module_solo.consume(topic)[1:] == [record.value for record in records]


def test_the_broker_corrects_a_wrong_maximum_timestamp(connection, topic):
    records = [Record(b"v", timestamp=time_ms) for time_ms in (100, 300, 200)]

    connection.produce(topic, encode_batch(records, max_timestamp=200))

    [batch] = decode_batches(connection.fetch(topic).records)
    assert batch.max_timestamp == 300


def test_log_append_time_replaces_the_clients(connection, new_topic):
    topic = new_topic(settings={"message.timestamp.type": "LogAppendTime"})
    before_ms = int(time.time() * 1000)

    answer = connection.produce(topic, encode_batch([Record(b"v", timestamp=5)]))

    [batch] = decode_batches(connection.fetch(topic).records)
    assert batch.attributes & LOG_APPEND_TIME
    assert before_ms <= batch.max_timestamp == answer.log_append_time_ms


def test_acks_0_gets_no_response_and_is_stored(connection, topic):
    connection.send_produce(topic, GOOD, acks=0)

    assert connection.topic_metadata(topic).name == topic
    assert decode_values(connection.fetch(topic, max_wait_ms=60_000).records) == [b"good"]


def test_a_failed_acks_0_write_closes_the_connection(connection, topic):
    connection.send_produce(topic, encode_batch([b"v"], crc=1), acks=0)

    assert connection.closed_by_broker()


def test_pipelined_writes_keep_their_order(connection, topic):
    for number in range(300):
        connection.send_produce(topic, encode_batch([b"%d" % number]), acks=(1, -1)[number % 2])

    assert [connection.receive_partition().base_offset for _ in range(300)] == list(range(300))
    stored = decode_records(connection.fetch(topic).records)
    assert [(record.offset, int(record.value)) for record in stored] == [(n, n) for n in range(300)]


@pytest.mark.parametrize("internal", ["__consumer_offsets", "__transaction_state"])
def test_a_client_cannot_write_to_an_internal_topic(connection, internal):
    assert connection.produce(internal, encode_batch([b"v"])).error == Error.INVALID_TOPIC_EXCEPTION
