"""Scenarios for quotas: keeping them, and the throttle times that they lead to."""

from typing import Any, Optional

from harness import apis
from harness.connection import one_partition
from harness.quotas import BY_ANY, BY_DEFAULT, BY_NAME, Entity, connect_as, set_quotas
from harness.records import encode_batch
from interop.oracle.side import Side, scenario

PLENTY = 1e12


def entry(entity: Entity, **quotas: Optional[float]) -> dict[str, Any]:
    return {
        "entity": [{"entity_type": kind, "entity_name": name} for kind, name in entity.items()],
        "ops": [{"key": k, "value": v or 0, "remove": v is None} for k, v in quotas.items()],
    }


def component(kind: str, match_type: int, name: Optional[str] = None) -> dict[str, Any]:
    return {"entity_type": kind, "match_type": match_type, "match": name}


def by_entity(answer: Any) -> Any:
    """Gives each entry a name to be paired by."""
    for found in answer.entries or []:
        found["name"] = sorted(f"{p.entity_type}={p.entity_name}" for p in found.pop("entity"))
    return answer


@scenario("DescribeClientQuotas")
def describe_client_quotas(side: Side) -> None:
    def describe(label: str, *components: Any) -> None:
        for strict in (False, True):
            answer = side.call(side.api, side.version, components=components, strict=strict)
            side.keep(f"{label}, strictly" if strict else label, by_entity(answer))

    users: list[Entity] = [{"user": "a b/*"}, {"user": None}, {}]
    ids: list[Entity] = [{"client-id": "<default>"}, {"client-id": None}, {}]
    entities = [{**user, **client} for user in users for client in ids][:-1]
    set_up = [entry(e, producer_byte_rate=PLENTY, request_percentage=1000.5) for e in entities]
    side.call("AlterClientQuotas", entries=set_up)

    describe("all")
    for kind, name in (("user", "a b/*"), ("client-id", "<default>")):
        describe(f"one {kind}", component(kind, BY_NAME, name))
        describe(f"an absent {kind}", component(kind, BY_NAME, "absent"))
        describe(f"the default {kind}", component(kind, BY_DEFAULT))
        describe(f"any {kind}", component(kind, BY_ANY))
    describe("a pair", component("user", BY_NAME, "a b/*"), component("client-id", BY_DEFAULT))
    describe("any pair", component("user", BY_ANY), component("client-id", BY_ANY))
    describe("addresses", component("ip", BY_ANY))
    describe("an address and a user", component("ip", BY_ANY), component("user", BY_ANY))
    describe("a type twice", component("user", BY_ANY), component("user", BY_ANY))
    describe("an unknown type", component("team", BY_ANY))
    describe("no type", component("", BY_ANY))
    describe("an unknown match", component("user", 9))

    tear_down = [entry(e, producer_byte_rate=None, request_percentage=None) for e in entities]
    side.call("AlterClientQuotas", entries=tear_down)
    describe("after their removal")


@scenario("AlterClientQuotas")
def alter_client_quotas(side: Side) -> None:
    user = {"user": side.name("user")}

    def alter(label: str, entity: Entity, only_check: bool = False, **quotas: Any) -> None:
        entries = [entry(entity, **quotas)]
        answer = side.call(side.api, side.version, entries=entries, validate_only=only_check)
        side.keep(label, by_entity(answer))
        side.keep(f"{label}, as stored", side.cluster.znodes.json(f"/config/users/{user['user']}"))

    alter("only checking", user, True, producer_byte_rate=1)
    alter("new", user, producer_byte_rate=1000, request_percentage=12.5)
    alter("changed", user, consumer_byte_rate=PLENTY, request_percentage=1e8)
    alter("one removed", user, producer_byte_rate=None, no_such=None)
    alter("an unknown key", user, producer_byte_rate=1, no_such=1)
    alter("a fraction of a byte", user, producer_byte_rate=1.5)
    alter("no entity", {}, producer_byte_rate=1)
    alter("an empty name", {"user": ""}, producer_byte_rate=1)
    alter("an unknown type", {"team": "x"}, producer_byte_rate=1)
    alter("an address and a user", {**user, "ip": "127.0.0.1"}, producer_byte_rate=1)
    alter("not enforced: zero", user, True, producer_byte_rate=0)
    alter("not enforced: mutations", user, True, controller_mutation_rate=1)
    alter("not enforced: an address", {"ip": "127.0.0.1"}, True, connection_creation_rate=1)
    alter("all removed", user, consumer_byte_rate=None, request_percentage=None)
    side.ask("none")


def throttled(side: Side, label: str, quota: dict[str, float], api: Any, **fields: Any) -> None:
    """Keeps the throttle time of one request under a new quota, in whole seconds."""
    broker, entity = side.cluster[1], {"client-id": side.name(label)}
    set_quotas(broker, entity, **quota)
    with connect_as(broker, side.name(label)) as connection:
        answer = connection.call(api, side.version, **fields)
    side.keep(label, round(answer.get("throttle_time_ms", 0) / 1000))
    set_quotas(broker, entity, **dict.fromkeys(quota))


@scenario("Produce")
def throttled_produce(side: Side) -> None:
    topics = one_partition(side.topic("quota"), records=encode_batch([bytes(30_000)]))
    if side.version >= 3:
        for label, rate in (("within a quota", 4000), ("over a quota", 1000)):
            throttled(side, label, {"producer_byte_rate": rate}, apis.PRODUCE, topics=topics)


@scenario("Fetch")
def throttled_fetch(side: Side) -> None:
    topic = side.topic("quota")
    with side.cluster[1].connect() as connection:
        connection.produce(topic, encode_batch([bytes(30_000)]))
        topics = one_partition(topic)
        topics[0]["topic_id"] = connection.topic_metadata(topic).topic_id
    for label, rate in (("within a quota", 4000), ("over a quota", 1000)):
        throttled(side, label, {"consumer_byte_rate": rate}, apis.FETCH, topics=topics)


@scenario("Metadata")
def throttled_metadata(side: Side) -> None:
    throttled(side, "over a quota of time", {"request_percentage": 1e-9}, apis.METADATA, topics=[])
