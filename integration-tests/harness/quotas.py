"""The requests about quotas, and short ways to make them."""

import uuid
from typing import Any, Mapping, Optional

from harness import apis
from harness.broker import Broker
from harness.connection import Connection, one_partition
from harness.records import encode_batch
from harness.schema import Api, Message
from harness.waiting import wait_until

BY_NAME, BY_DEFAULT, BY_ANY = range(3)

DESCRIBE_CLIENT_QUOTAS = Api(
    key=48,
    flexible=1,
    request="""
        components []
            type string
            match_type int8
            match string?
        strict bool
    """,
    response="""
        throttle_time_ms int32
        error int16
        message string?
        entries []?
            entity []
                type string
                name string?
            quotas []
                key string
                value float64
    """,
)

ALTER_CLIENT_QUOTAS = Api(
    key=49,
    flexible=1,
    request="""
        entries []
            entity []
                type string
                name string?
            ops []
                key string
                value float64
                remove bool
        validate_only bool
    """,
    response="""
        throttle_time_ms int32
        entries []
            error int16
            message string?
            entity []
                type string
                name string?
    """,
)

# Names by type. None is the default.
Entity = Mapping[str, Optional[str]]


def entry(entity: Entity, quotas: Mapping[str, Optional[float]]) -> dict[str, Any]:
    """A quota of None is removed."""
    return {
        "entity": [{"type": kind, "name": name} for kind, name in entity.items()],
        "ops": [{"key": k, "value": v or 0, "remove": v is None} for k, v in quotas.items()],
    }


def alter(connection: Connection, entity: Entity, **quotas: Optional[float]) -> Message:
    [result] = connection.call(ALTER_CLIENT_QUOTAS, 1, entries=[entry(entity, quotas)]).entries
    assert isinstance(result, Message)
    return result


def describe(connection: Connection, entity: Entity) -> dict[str, float]:
    components = [
        {"type": kind, "match_type": BY_NAME if name else BY_DEFAULT, "match": name}
        for kind, name in entity.items()
    ]
    response = connection.call(DESCRIBE_CLIENT_QUOTAS, 1, components=components, strict=True)
    assert not response.error, response
    return {quota.key: quota.value for found in response.entries for quota in found.quotas}


def connect_as(broker: Broker, client_id: str) -> Connection:
    connection = broker.connect()
    connection.client_id = client_id
    return connection


def wait_in_force(broker: Broker) -> None:
    """Waits until the broker has taken in the changes so far, which Kafka does a little later."""
    marker = {"user": "ANONYMOUS", "client-id": f"marker-{uuid.uuid4().hex}"}

    def is_throttled() -> object:
        with connect_as(broker, marker["client-id"]) as connection:
            topics = one_partition("absent", records=encode_batch([bytes(1000)]))
            return connection.call(apis.PRODUCE, 9, topics=topics).throttle_time_ms

    with broker.connect() as connection:
        alter(connection, marker, producer_byte_rate=1)
        wait_until(is_throttled, "the quotas to be in force")
        alter(connection, marker, producer_byte_rate=None)


def set_quotas(broker: Broker, entity: Entity, **quotas: Optional[float]) -> None:
    with broker.connect() as connection:
        result = alter(connection, entity, **quotas)
    assert not result.error, result
    wait_in_force(broker)
