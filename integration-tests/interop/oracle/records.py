"""Scenarios for writing and reading records."""

from typing import Any

from harness.records import CODECS, CONTROL, TRANSACTIONAL, Record, encode_batch
from interop.oracle.side import UNKNOWN_TOPIC_ID, Side, scenario

# Fixed, so that both brokers store the same bytes.
THEN_MS = 1_700_000_000_000
VALUES = [b"one", b"two", b"three"]


def batch(codec: str = "none", at_ms: int = THEN_MS, **overrides: Any) -> bytes:
    records = [Record(value, b"k", at_ms + n, [(b"h", b"v")]) for n, value in enumerate(VALUES)]
    return encode_batch(records, codec, **overrides)


def writing(topic: str, records: bytes, index: int = 0, **top: Any) -> dict[str, Any]:
    data = [{"name": topic, "partition_data": [{"index": index, "records": records}]}]
    return {"acks": -1, "timeout_ms": 30000, "topic_data": data, **top}


def fill(side: Side, topic: str, *batches: bytes) -> str:
    for each in batches:
        answer = side.call("Produce", **writing(topic, each))
        assert not answer.responses[0].partition_responses[0].error_code, answer
    return topic


def reading(side: Side, topic: str, top: Any = (), **partition: Any) -> dict[str, Any]:
    topic_id = UNKNOWN_TOPIC_ID if topic == "absent" else side.topic_id(topic)
    partitions = [{"partition_max_bytes": 1 << 20, **partition}]
    return {
        "topics": [{"topic": topic, "topic_id": topic_id, "partitions": partitions}],
        **dict(top),
    }


def keep_records(side: Side, label: str, topic: str) -> None:
    side.keep(label, side.call("Fetch", 12, **reading(side, topic)))


def native(side: Side, codec: str = "none") -> bytes:
    """Records in the format that clients of this version of Produce write."""
    magic = 0 if side.version < 2 else 1 if side.version == 2 else 2
    return side.codec.records(VALUES, THEN_MS, magic, codec)


@scenario("Produce")
def produce(side: Side) -> None:
    topic = side.topic()
    for codec in CODECS[:-1]:
        for magic in (0, 1, 2):
            records = side.codec.records(VALUES, THEN_MS, magic, codec)
            side.ask(f"format {magic} in {codec}", **writing(topic, records))
    good = native(side)
    side.ask("acks=1", **writing(topic, good, acks=1))
    side.ask("acks=2", **writing(topic, good, acks=2))
    side.ask("acks=0 to no topic", **writing("absent", good, acks=0))
    side.ask("no such topic", **writing("absent", good))
    side.ask("no such partition", **writing(topic, good, 1))
    side.ask("a negative partition", **writing(topic, good, -1))
    side.ask("an internal topic", **writing("__consumer_offsets", good))
    side.ask("no topics", acks=1)
    mixed = writing(topic, good)
    mixed["topic_data"][0]["partition_data"].append({"index": 7, "records": good})
    side.ask("one good partition of two", **mixed)
    keep_records(side, "what was stored", topic)
    side.ask("zstd", **writing(topic, batch("zstd")))


@scenario("Produce")
def malformed_records(side: Side) -> None:
    topic, good = side.topic("malformed"), native(side)
    cases = {
        "no records": b"",
        "a wrong CRC": good[:-1] + b"?",
        "cut short": good[:20],
    }
    if side.version >= 3:
        cases |= {
            "two batches": good + good,
            "an unknown format": batch(magic=3),
            "an unknown codec": batch(attributes=7),
            "a count too high": batch(count=4, last_offset_delta=3),
            "a count too low": batch(count=2, last_offset_delta=1),
            "a count of zero": encode_batch([]),
            "a wrong last offset": batch(last_offset_delta=9),
            "a base offset": batch(base_offset=5),
            "a control batch": batch(attributes=CONTROL),
            "garbage for gzip": batch("gzip", payload=b"garbage"),
            "a transaction without an id": batch(
                attributes=TRANSACTIONAL, producer_id=1, producer_epoch=0, base_sequence=0
            ),
        }
    for label, records in cases.items():
        side.ask(label, **writing(topic, records))
    keep_records(side, "what malformed requests left", topic)


@scenario("Produce")
def topic_rules(side: Side) -> None:
    if side.version not in (0, 2, 3, 7, 8, 11):
        return  # Topics are slow to make, and these are where the rules or their errors change.
    for label, settings in {
        "too large": {"max.message.bytes": 70},
        "without keys": {"cleanup.policy": "compact"},
        "too old": {"message.timestamp.before.max.ms": 1000},
        "under a minimum ISR": {"min.insync.replicas": 2},
        "recompressed": {"compression.type": "lz4"},
    }.items():
        topic = side.topic(label.replace(" ", "-"), settings=settings)
        side.ask(label, **writing(topic, native(side)))
        keep_records(side, f"stored: {label}", topic)
    stamped = side.topic("stamped", settings={"message.timestamp.type": "LogAppendTime"})
    side.ask("log append time", **writing(stamped, native(side)))


@scenario("Produce")
def idempotence(side: Side) -> None:
    if side.version < 3:
        return
    topic = side.topic("idempotent")

    def write(label: str, sequence: int, epoch: int = 1, producer: int = 70) -> None:
        records = batch(producer_id=producer, producer_epoch=epoch, base_sequence=sequence)
        side.ask(label, **writing(topic, records))

    for sequence in range(0, 18, 3):
        write(f"sequence {sequence}", sequence)
    write("a retry of the last", 15)
    write("a retry of the fifth last", 3)
    write("a retry of the sixth last", 0)
    write("an overlap", 16)
    write("a gap", 19)
    write("no sequence", -1)
    write("an old epoch", 18, epoch=0)
    write("a new epoch, not from 0", 18, epoch=2)
    write("a new epoch", 0, epoch=2)
    write("an unknown producer, not from 0", 9, producer=71)


@scenario("Fetch")
def fetch(side: Side) -> None:
    topic = side.topic()
    fill(side, topic, *(batch(codec) for codec in CODECS[:-1]))
    partitions: dict[str, Any] = {
        "everything": {},
        "from inside a batch": {"fetch_offset": 4},
        "at the end": {"fetch_offset": 12},
        "past the end": {"fetch_offset": 13},
        "a negative offset": {"fetch_offset": -1},
        "no such partition": {"partition": 1},
        "a small partition limit": {"partition_max_bytes": 10},
        "a partition limit of 0": {"partition_max_bytes": 0},
        "the right epoch": {"current_leader_epoch": 0},
        "a future epoch": {"current_leader_epoch": 5},
        "a diverging log": {"last_fetched_epoch": 0, "fetch_offset": 20},
        "an unknown last epoch": {"last_fetched_epoch": 3, "fetch_offset": 3},
    }
    for label, partition in partitions.items():
        side.ask(label, **reading(side, topic, **partition))
    requests: dict[str, Any] = {
        "a small total limit": {"max_bytes": 10},
        "committed only": {"isolation_level": 1},
        "more than there is": {"min_bytes": 1 << 20, "max_wait_ms": 10},
        "an unknown session": {"session_id": 12345, "session_epoch": 1},
    }
    for label, top in requests.items():
        side.ask(label, **reading(side, topic, top))
    side.ask("no such topic", **reading(side, "absent"))
    side.ask("no topics")
    side.ask("zstd", **reading(side, fill(side, side.topic("zstd"), batch("zstd"))))
    strict = side.topic("strict", settings={"message.downconversion.enable": False})
    side.ask("conversion is off", **reading(side, fill(side, strict, batch())))


@scenario("Fetch")
def fetch_sessions(side: Side) -> None:
    if side.version < 7:
        return
    topic = fill(side, side.topic("session"), batch())
    opened = side.ask("a new session", **reading(side, topic, {"session_epoch": 0}))

    def in_session(label: str, epoch: int, **fields: Any) -> None:
        side.ask(label, session_id=opened.session_id, session_epoch=epoch, **fields)

    in_session("nothing new", 1, **reading(side, topic, fetch_offset=3))
    fill(side, topic, batch())
    in_session("only what is new", 2)
    in_session("a wrong session epoch", 9)
    forgotten = [{"topic": topic, "topic_id": side.topic_id(topic), "partitions": [0]}]
    in_session("a forgotten partition", 3, forgotten_topics_data=forgotten)
    in_session("closing it", -1)
    in_session("after closing", 4)


@scenario("ListOffsets")
def list_offsets(side: Side) -> None:
    def look_up(label: str, topic: str, timestamp: int, count: int = 1, **fields: Any) -> None:
        partitions = [{"timestamp": timestamp, **fields}] * count
        side.ask(label, replica_id=-1, topics=[{"name": topic, "partitions": partitions}])

    topic = fill(
        side, side.topic(), batch(), batch("gzip", THEN_MS + 200), batch(at_ms=THEN_MS + 100)
    )
    empty = side.topic("empty")
    times = {"latest": -1, "earliest": -2, "largest": -3, "earliest local": -4, "tiered": -5}
    times |= {"unknown kind": -9, "zero": 0, "inside": THEN_MS + 201, "between": THEN_MS + 50}
    for label, timestamp in {**times, "future": 2 * THEN_MS}.items():
        look_up(label, topic, timestamp, max_num_offsets=5)
        look_up(f"{label}, empty", empty, timestamp)
    look_up("no such topic", "absent", -1)
    look_up("no such partition", topic, -1, partition_index=1)
    look_up("a partition twice", topic, -1, count=2)
    look_up("a future epoch", topic, -1, current_leader_epoch=5)


@scenario("OffsetForLeaderEpoch")
def offset_for_leader_epoch(side: Side) -> None:
    topic = fill(side, side.topic(), batch())
    for label, partition in {
        "the current epoch": {"leader_epoch": 0},
        "a later epoch": {"leader_epoch": 4},
        "no epoch": {"leader_epoch": -1},
        "from the future": {"current_leader_epoch": 5},
        "no such partition": {"partition": 1},
    }.items():
        side.ask(label, replica_id=-1, topics=[{"topic": topic, "partitions": [partition]}])
    side.ask("no such topic", topics=[{"topic": "absent", "partitions": [{}]}])


@scenario("DeleteRecords")
def delete_records(side: Side) -> None:
    def delete(label: str, topic: str, offset: int, index: int = 0) -> None:
        partitions = [{"partition_index": index, "offset": offset}]
        side.ask(label, topics=[{"name": topic, "partitions": partitions}], timeout_ms=30000)

    topic = fill(side, side.topic(), batch(), batch())
    delete("inside a batch", topic, 4)
    keep_records(side, "below the start", topic)
    delete("backwards", topic, 1)
    delete("past the end", topic, 7)
    delete("a negative offset", topic, -2)
    delete("everything", topic, -1)
    delete("no such topic", "absent", 0)
    delete("no such partition", topic, 0, 1)
    delete("a compacted topic", side.topic("compact", settings={"cleanup.policy": "compact"}), 0)
    delete("an internal topic", "__consumer_offsets", 0)


@scenario("DescribeProducers")
def describe_producers(side: Side) -> None:
    topic = side.topic(partitions=2)
    fill(side, topic, batch(producer_id=7, producer_epoch=2, base_sequence=0), batch())
    side.ask("some", topics=[{"name": topic, "partition_indexes": [0, 1, 2]}])
    side.ask("no such topic", topics=[{"name": "absent", "partition_indexes": [0]}])
    side.ask("a bad name", topics=[{"name": "a b", "partition_indexes": [0]}])


@scenario("DescribeLogDirs")
def describe_log_dirs(side: Side) -> None:
    topic = fill(side, side.topic(partitions=2), batch())
    side.ask("some", topics=[{"topic": topic, "partitions": [0, 1, 2]}])
    side.ask("no such topic", topics=[{"topic": "absent", "partitions": [0]}])
    side.ask("none", topics=[])
    everything = side.call("DescribeLogDirs", side.version, topics=None)
    for result in everything.results:
        result["topics"] = [listed for listed in result.topics if listed.name == topic]
    side.keep("all", everything)


@scenario("AlterReplicaLogDirs")
def alter_replica_log_dirs(side: Side) -> None:
    topic, here = side.topic(), str(side.cluster[1].data_dir)
    for label, path, name in [
        ("to where it is", here, topic),
        ("to an unknown folder", here + "-other", topic),
        ("to a relative folder", "data", topic),
        ("no such topic", here, side.name("absent")),
    ]:
        side.ask(label, dirs=[{"path": path, "topics": [{"name": name, "partitions": [0]}]}])
