"""Clients that predate record batches write and read message sets of formats 0 and 1."""

import pytest
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords

from harness import Error, apis
from harness.connection import one_partition, only_partition
from harness.records import CODECS, Record, encode_batch

VALUES = [b"one" * 50, b"two" * 50, b"three" * 50]
OLD_CODECS = CODECS[:4]


def message_set(magic, codec="none"):
    builder = LegacyRecordBatchBuilder(magic, CODECS.index(codec), batch_size=1 << 20)
    for offset, value in enumerate(VALUES):
        builder.append(offset, timestamp=1000 + offset, key=b"key", value=value)
    return bytes(builder.build())


def read_messages(data, magic):
    """Returns each message's offset, value and timestamp."""
    found = []
    records = MemoryRecords(data)
    while records.has_next():
        wrapper = records.next_batch()
        assert wrapper._magic == magic and wrapper.validate_crc()
        found += [(message.offset, message.value, message.timestamp) for message in wrapper]
    return found


@pytest.mark.parametrize("codec", OLD_CODECS[:3])
@pytest.mark.parametrize("version, magic", [(0, 0), (1, 0), (2, 1)])
def test_a_message_set_is_stored_as_one_batch(
    module_solo, connection, new_topic, version, magic, codec
):
    topic = new_topic(settings={"retention.ms": -1})

    for base_offset in 0, 3:
        answer = connection.produce(topic, message_set(magic, codec), version=version)
        assert (answer.error, answer.base_offset) == (Error.NONE, base_offset)

    batch = module_solo[1].batches(topic)[1]
    assert batch.codec == codec
    assert [(r.offset, r.key, r.value, r.timestamp) for r in batch.records] == [
        (3 + n, b"key", value, 1000 + n if magic else -1) for n, value in enumerate(VALUES)
    ]


def test_each_message_of_a_set_is_checked(module_solo, connection, topic):
    good = message_set(1)

    damaged = good[:-1] + b"X"
    assert connection.produce(topic, damaged, version=2).error == Error.CORRUPT_MESSAGE
    assert connection.produce(topic, good, version=3).error == Error.INVALID_RECORD
    assert module_solo[1].log_bytes(topic) == b""


@pytest.mark.parametrize("codec", OLD_CODECS[:3])
@pytest.mark.parametrize("version, magic", [(0, 0), (1, 0), (2, 1), (3, 1)])
def test_an_old_fetch_gets_the_format_that_it_knows(connection, new_topic, version, magic, codec):
    topic = new_topic(settings={"retention.ms": -1})
    records = [Record(v, timestamp=n, headers=[(b"h", b"v")]) for n, v in enumerate(VALUES)]
    for _ in range(2):
        connection.produce(topic, encode_batch(records, codec))

    answer = connection.fetch(topic, 1, version=version)

    expected = [(n, VALUES[n % 3], n % 3 if magic else None) for n in range(1, 6)]
    # A response may start early, and end at the size of the stored batches.
    messages = [message for message in read_messages(answer.records, magic) if message[0] >= 1]
    assert len(messages) >= 2 and messages == expected[: len(messages)]
    assert answer.high_watermark == 6


def test_what_cannot_be_converted_is_refused(connection, new_topic):
    zstd = new_topic(settings={"compression.type": "zstd"})
    forbidden = new_topic(settings={"message.downconversion.enable": False})
    for topic in zstd, forbidden:
        connection.produce(topic, encode_batch(VALUES))

    assert connection.fetch(zstd, version=3).error == Error.UNSUPPORTED_COMPRESSION_TYPE
    assert connection.fetch(zstd, version=9).error == Error.UNSUPPORTED_COMPRESSION_TYPE
    assert connection.fetch(zstd, version=10).error == Error.NONE
    assert connection.fetch(forbidden, version=3).error == Error.UNSUPPORTED_VERSION
    assert connection.fetch(forbidden, version=4).error == Error.NONE


def test_only_from_version_3_may_a_first_batch_pass_the_limit(connection, topic):
    connection.produce(topic, encode_batch([bytes(1000)]))
    topics = one_partition(topic, partition_max_bytes=100)

    cut, whole = (only_partition(connection.call(apis.FETCH, v, topics=topics)) for v in (2, 3))

    assert (cut.error, read_messages(cut.records, 1)) == (Error.NONE, [])
    assert [value for _, value, _ in read_messages(whole.records, 1)] == [bytes(1000)]


@pytest.mark.parametrize("codec", OLD_CODECS)
@pytest.mark.parametrize("release", ["0.8.2", "0.9.0"])
def test_librdkafka_as_an_old_client_writes_and_reads(module_solo, topic, release, codec):
    old = ["-X", "api.version.request=false", "-X", f"broker.version.fallback={release}"]
    lines = "".join(f"line {number} {'.' * 50}\n" for number in range(100))

    module_solo.kcat("-P", "-t", topic, "-z", codec, *old, input=lines)

    reader = ["-C", "-t", topic, "-e", "-X", "fetch.wait.max.ms=10", "-X", "check.crcs=true"]
    assert module_solo.kcat(*reader, *old).stdout == lines
    assert module_solo.kcat(*reader).stdout == lines
