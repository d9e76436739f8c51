"""Scenarios for finding the cluster and administering its topics."""

from typing import Any

from harness import wait_until
from interop.oracle.side import UNKNOWN_TOPIC_ID, Side, scenario

PATIENT: dict[str, Any] = {"timeout_ms": 30000}
BAD_NAMES = {"empty": "", "a dot": ".", "a space": "a b", "a slash": "a/b", "too long": "x" * 250}


def keep_metadata(side: Side, label: str, topic: str, partitions: int) -> None:
    def described() -> Any:
        answer = side.call("Metadata", topics=[{"name": topic}], allow_auto_topic_creation=False)
        led = [each for each in answer.topics[0].partitions if each.leader_id >= 0]
        return len(led) == partitions and answer

    side.keep(label, wait_until(described, f"{topic} to have {partitions} partitions"))


@scenario("ApiVersions")
def api_versions(side: Side) -> None:
    side.ask("a client", client_software_name="oracle", client_software_version="1.0")
    if side.version >= 3:
        side.ask("a bad name", client_software_name="a b", client_software_version="1.0")
        side.ask("no name")


@scenario("Metadata")
def metadata(side: Side) -> None:
    def describe(label: str, *names: Any, **fields: Any) -> None:
        fields.setdefault("allow_auto_topic_creation", False)
        side.ask(label, topics=[{"name": name} for name in names], **fields)

    topic = side.topic(partitions=2)
    describe("a topic", topic)
    describe("a topic twice", topic, topic)
    describe("an internal topic", "__consumer_offsets")
    describe("no such topic", side.name("absent"))
    describe("created by asking", side.name("new"), allow_auto_topic_creation=True)
    keep_metadata(side, "what was created", side.name("new"), 1)
    for label, name in BAD_NAMES.items():
        describe(f"name: {label}", name)
        describe(f"name to create: {label}", name, allow_auto_topic_creation=True)
    operations = ["include_cluster_authorized_operations", "include_topic_authorized_operations"]
    describe("with operations", topic, side.name("other"), **dict.fromkeys(operations, True))
    if side.version >= 1:
        describe("no topics")
    if side.version >= 10:
        side.ask("by id", topics=[{"name": None, "topic_id": side.topic_id(topic)}])
        side.ask("by an unknown id", topics=[{"name": None, "topic_id": UNKNOWN_TOPIC_ID}])
    everything = side.call("Metadata", side.version, topics=None if side.version else [])
    everything["topics"] = [listed for listed in everything.topics if listed.name == topic]
    side.keep("all", everything)


@scenario("DescribeCluster")
def describe_cluster(side: Side) -> None:
    side.ask("brokers")
    side.ask("with operations", include_cluster_authorized_operations=True)
    side.ask("controllers", endpoint_type=2)
    side.ask("an unknown kind", endpoint_type=9)


@scenario("CreateTopics")
def create_topics(side: Side) -> None:
    def topic(what: str, **fields: Any) -> dict[str, Any]:
        return {"name": side.name(what), "num_partitions": 1, "replication_factor": 1, **fields}

    def placed(*lists: list[int], first: int = 0) -> dict[str, Any]:
        each = [{"partition_index": first + n, "broker_ids": ids} for n, ids in enumerate(lists)]
        return {"num_partitions": -1, "replication_factor": -1, "assignments": each}

    def setting(name: str, value: Any) -> dict[str, Any]:
        return {"configs": [{"name": name, "value": value}]}

    side.topic("a.b")
    for label, fields in {
        "plain": {"num_partitions": 2},
        "defaults": {"num_partitions": -1, "replication_factor": -1},
        "placed": placed([1], [1]),
        "with a setting": setting("retention.ms", "1000"),
        "it exists": {"name": side.name("a.b")},
        "it collides": {"name": side.name("a_b")},
        "no partitions": {"num_partitions": 0},
        "negative partitions": {"num_partitions": -2},
        "no replicas": {"replication_factor": 0},
        "too many replicas": {"replication_factor": 2},
        "placed and counted": {**placed([1]), "num_partitions": 1},
        "placed twice on a broker": placed([1, 1]),
        "placed unevenly": placed([1], [1, 2]),
        "placed from partition 1": placed([1], first=1),
        "an unknown setting": setting("no.such", "1"),
        "a bad value": setting("retention.ms", "soon"),
        "a value out of range": setting("segment.bytes", "1"),
        "a null value": setting("retention.ms", None),
        **{f"name: {label}": {"name": name} for label, name in BAD_NAMES.items()},
    }.items():
        side.ask(label, topics=[topic(label.replace(" ", "-"), **fields)], **PATIENT)
    side.ask("a name twice", topics=[topic("twice"), topic("twice"), topic("once")], **PATIENT)
    side.ask("placed nowhere", topics=[topic("nowhere", **placed([]))], timeout_ms=1)
    side.ask("without waiting", topics=[topic("hasty")], timeout_ms=0)
    side.ask("only checking", topics=[topic("checked")], validate_only=True, **PATIENT)
    side.ask("it was only checked", topics=[topic("checked")], **PATIENT)
    side.ask("none", **PATIENT)
    keep_metadata(side, "what was created", side.name("plain"), 2)


@scenario("DeleteTopics")
def delete_topics(side: Side) -> None:
    def delete(label: str, *names: str, **fields: Any) -> None:
        topics = [{"name": name} for name in names]
        side.ask(label, topic_names=names, topics=topics, **{**PATIENT, **fields})

    topic = side.topic()
    delete("one of two", topic, "absent")
    keep_metadata(side, "it is gone", topic, 0)
    delete("a bad name", "a b")
    delete("a name twice", *[side.topic("twice")] * 2)
    delete("without waiting", side.topic("hasty"), timeout_ms=0)
    delete("none")
    if side.version >= 6:
        topic = side.topic("by-id")
        known = {"name": None, "topic_id": side.topic_id(topic)}
        side.ask("by name and id", topics=[{**known, "name": topic}], **PATIENT)
        side.ask("by id", topics=[known], **PATIENT)
        side.ask("by an unknown id", topics=[{**known, "topic_id": UNKNOWN_TOPIC_ID}], **PATIENT)


@scenario("CreatePartitions")
def create_partitions(side: Side) -> None:
    topic = side.topic()

    def grow(label: str, count: int, *placed: list[int], name: str = topic, **top: Any) -> None:
        assignments = [{"broker_ids": ids} for ids in placed] or None
        topics = [{"name": name, "count": count, "assignments": assignments}]
        side.ask(label, **{"topics": topics, **PATIENT, **top})

    grow("more", 2)
    grow("as many", 2)
    grow("fewer", 1)
    grow("only checking", 9, validate_only=True)
    grow("placed", 3, [1])
    grow("too few places", 5, [1])
    grow("on an unknown broker", 4, [2])
    grow("twice on a broker", 4, [1, 1])
    grow("no such topic", 2, name="absent")
    grow("a name twice", 0, topics=[{"name": topic, "count": 4, "assignments": None}] * 2)
    keep_metadata(side, "what was added", topic, 3)


@scenario("ElectLeaders")
def elect_leaders(side: Side) -> None:
    topic = side.topic()
    chosen = [{"topic": topic, "partitions": [0, 1]}, {"topic": "absent", "partitions": [0]}]
    side.ask("preferred", topic_partitions=chosen, **PATIENT)
    side.ask("unclean", topic_partitions=chosen, election_type=1, **PATIENT)
    side.ask("an unknown kind", topic_partitions=chosen, election_type=9, **PATIENT)
    side.ask("none", topic_partitions=[], **PATIENT)
    side.ask("all", topic_partitions=None, **PATIENT)


def reassigning(topic: str, replicas: Any, index: int = 0) -> dict[str, Any]:
    partitions = [{"partition_index": index, "replicas": replicas}]
    return {"topics": [{"name": topic, "partitions": partitions}], **PATIENT}


@scenario("AlterPartitionReassignments")
def alter_partition_reassignments(side: Side) -> None:
    topic = side.topic()
    targets: dict[str, Any] = {
        "cancelling nothing": None,
        "to no broker": [],
        "to an unknown broker": [2],
        "to a negative broker": [-1],
        "twice to a broker": [1, 1],
        "to where it is": [1],
    }
    for label, replicas in targets.items():
        side.ask(label, **reassigning(topic, replicas))
    side.ask("no such topic", **reassigning("absent", [1]))
    side.ask("no such partition", **reassigning(topic, [1], 1))


@scenario("ListPartitionReassignments")
def list_partition_reassignments(side: Side) -> None:
    chosen = [{"name": name, "partition_indexes": [0, 1]} for name in (side.topic(), "absent")]
    side.ask("some", topics=chosen, **PATIENT)
    side.ask("all", topics=None, **PATIENT)
