"""Scenarios for settings and ACLs."""

from typing import Any

from harness import wait_until
from interop.oracle.side import Side, scenario

TOPIC, BROKER, BROKER_LOGGER = 2, 4, 8
SET, DELETE, APPEND, SUBTRACT = range(4)


def resource(kind: int, name: str, **fields: Any) -> list[dict[str, Any]]:
    return [{"resource_type": kind, "resource_name": name, **fields}]


def keep_setting(side: Side, label: str, kind: int, name: str, key: str, value: str) -> None:
    def described() -> Any:
        resources = resource(kind, name, configuration_keys=[key])
        answer = side.call("DescribeConfigs", resources=resources, include_synonyms=True)
        return [config.value for config in answer.results[0].configs] == [value] and answer

    side.keep(label, wait_until(described, f"{key} to be {value}"))


@scenario("DescribeConfigs")
def describe_configs(side: Side) -> None:
    def describe(label: str, kind: int, name: str, keys: Any = None, **top: Any) -> None:
        side.ask(label, resources=resource(kind, name, configuration_keys=keys), **top)

    topic = side.topic(settings={"segment.ms": 60000})
    describe("a topic", TOPIC, topic)
    describe("with synonyms", TOPIC, topic, include_synonyms=True)
    describe("with documentation", TOPIC, topic, ["segment.ms"], include_documentation=True)
    describe("chosen keys", TOPIC, topic, ["retention.ms", "no.such"])
    describe("an empty list of keys", TOPIC, topic, [])
    describe("an internal topic", TOPIC, "__consumer_offsets", ["cleanup.policy", "segment.bytes"])
    describe("no such topic", TOPIC, "absent")
    describe("a bad name", TOPIC, "a b")
    keys = ["num.partitions", "group.max.size", "log.retention.ms", "log.retention.hours"]
    describe("the broker", BROKER, "1", [*keys, "broker.id", "broker.rack"], include_synonyms=True)
    describe("all brokers", BROKER, "")
    describe("another broker", BROKER, "2")
    describe("no broker's id", BROKER, "one")
    describe("another broker's loggers", BROKER_LOGGER, "2")
    describe("an unknown kind", 99, "x")
    side.ask("none")


def refused_changes(side: Side, topic: str) -> None:
    def alter(label: str, kind: int, name: str, *pairs: tuple[str, Any], **top: Any) -> None:
        configs = [{"name": key, "value": value} for key, value in pairs]
        side.ask(label, resources=resource(kind, name, configs=configs), **top)

    valid = ("segment.ms", "1234")
    alter("only checking", TOPIC, topic, valid, validate_only=True)
    alter("an unknown key", TOPIC, topic, valid, ("no.such", "1"))
    alter("a bad value", TOPIC, topic, ("retention.ms", "soon"))
    alter("out of range", TOPIC, topic, ("min.insync.replicas", "0"))
    alter("a bad policy", TOPIC, topic, ("cleanup.policy", "keep"))
    lags = ("min.compaction.lag.ms", "9"), ("max.compaction.lag.ms", "5")
    alter("values at odds", TOPIC, topic, *lags)
    alter("a null value", TOPIC, topic, ("retention.ms", None))
    alter("a key twice", TOPIC, topic, valid, valid)
    alter("no such topic", TOPIC, "absent", valid)
    alter("a bad name", TOPIC, "a b", valid)
    alter("no name", TOPIC, "", valid)
    alter("a static setting", BROKER, "1", ("broker.id", "5"))
    alter("a bad value for brokers", BROKER, "", ("log.retention.ms", "soon"))
    alter("another broker", BROKER, "2", ("log.retention.ms", "1"))
    alter("no broker's id", BROKER, "one", ("log.retention.ms", "1"))
    alter("an unknown kind", 99, "x", valid)


@scenario("AlterConfigs")
def alter_configs(side: Side) -> None:
    topic = side.topic(settings={"segment.ms": 60000})
    refused_changes(side, topic)
    keep_setting(side, "nothing changed", TOPIC, topic, "segment.ms", "60000")
    configs = [{"name": "flush.ms", "value": "5"}]
    side.ask(
        "one of two", resources=[*resource(TOPIC, topic, configs=configs), *resource(TOPIC, "no")]
    )
    keep_setting(side, "it was set", TOPIC, topic, "flush.ms", "5")
    keep_setting(side, "the rest was dropped", TOPIC, topic, "segment.ms", "604800000")


@scenario("IncrementalAlterConfigs")
def incremental_alter_configs(side: Side) -> None:
    topic = side.topic(settings={"segment.ms": 60000})
    refused_changes(side, topic)

    def alter(label: str, operation: int, key: str, value: Any, of: Any = (TOPIC, topic)) -> None:
        configs = [{"name": key, "config_operation": operation, "value": value}]
        side.ask(label, resources=resource(*of, configs=configs))

    alter("appending", APPEND, "cleanup.policy", "compact")
    keep_setting(side, "appended", TOPIC, topic, "cleanup.policy", "delete,compact")
    alter("subtracting", SUBTRACT, "cleanup.policy", "delete")
    keep_setting(side, "subtracted", TOPIC, topic, "cleanup.policy", "compact")
    keep_setting(side, "the rest was kept", TOPIC, topic, "segment.ms", "60000")
    alter("deleting", DELETE, "segment.ms", None)
    keep_setting(side, "deleted", TOPIC, topic, "segment.ms", "604800000")
    alter("deleting an unknown key", DELETE, "no.such", None)
    alter("appending to a number", APPEND, "retention.ms", "1")
    alter("an unknown operation", 9, "retention.ms", "1")

    key = "log.cleaner.backoff.ms"
    for whom, name, value in (("all brokers", "", "1000"), ("one broker", "1", "2000")):
        alter(f"for {whom}", SET, key, value, (BROKER, name))
        keep_setting(side, f"set for {whom}", BROKER, "1", key, value)
    for whom, name, value in (("one broker", "1", "1000"), ("all brokers", "", "15000")):
        alter(f"no more for {whom}", DELETE, key, None, (BROKER, name))
        keep_setting(side, f"deleted for {whom}", BROKER, "1", key, value)


ANY_ACL = {
    "resource_type_filter": 1,
    "pattern_type_filter": 3,
    "operation": 1,
    "permission_type": 1,
}


@scenario("DescribeAcls")
def describe_acls(side: Side) -> None:
    side.ask("any", **ANY_ACL)


@scenario("CreateAcls")
def create_acls(side: Side) -> None:
    acl = {"resource_type": 2, "resource_name": "t", "principal": "User:a", "host": "*"}
    side.ask("two", creations=[{**acl, "operation": op, "permission_type": 3} for op in (3, 4)])


@scenario("DeleteAcls")
def delete_acls(side: Side) -> None:
    side.ask("any", filters=[ANY_ACL])
