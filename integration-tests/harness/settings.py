"""The requests about settings, and short ways to make them."""

from typing import Any, Mapping, Optional, Sequence

from harness.connection import Connection
from harness.schema import Api, Message

TOPIC, BROKER, LOGGER = 2, 4, 8
SET, DELETE, APPEND, SUBTRACT = range(4)
FROM_TOPIC, FROM_BROKER, FROM_CLUSTER, FROM_FILE, FROM_DEFAULT = range(1, 6)

DESCRIBE_CONFIGS = Api(
    key=32,
    flexible=4,
    request="""
        resources []
            type int8
            name string
            only []string?
        include_synonyms bool 1+ =True
        include_documentation bool 3+
    """,
    response="""
        throttle_time_ms int32
        results []
            error int16
            message string?
            type int8
            name string
            configs []
                name string
                value string?
                read_only bool
                is_default bool 0
                source int8 1+
                sensitive bool
                synonyms [] 1+
                    name string
                    value string?
                    source int8
                type int8 3+
                documentation string? 3+
    """,
)

_ALTER_RESPONSE = """
    throttle_time_ms int32
    results []
        error int16
        message string?
        type int8
        name string
"""

ALTER_CONFIGS = Api(
    key=33,
    flexible=2,
    request="""
        resources []
            type int8
            name string
            configs []
                name string
                value string?
        validate_only bool
    """,
    response=_ALTER_RESPONSE,
)

INCREMENTAL_ALTER_CONFIGS = Api(
    key=44,
    flexible=1,
    request="""
        resources []
            type int8
            name string
            configs []
                name string
                operation int8
                value string?
        validate_only bool
    """,
    response=_ALTER_RESPONSE,
)

Values = Mapping[str, Optional[str]]


def resource(kind: int, name: object, values: Values, operation: int = SET) -> dict[str, Any]:
    configs = [{"name": k, "operation": operation, "value": v} for k, v in values.items()]
    return {"type": kind, "name": str(name), "configs": configs}


def send_edit(
    connection: Connection, kind: int, name: object, values: Values, operation: int = SET
) -> None:
    resources = [resource(kind, name, values, operation)]
    connection.send(INCREMENTAL_ALTER_CONFIGS, 1, resources=resources)


def alter(
    connection: Connection, kind: int, name: object, values: Values, operation: int = SET
) -> Message:
    """Edits one resource, and returns its result."""
    send_edit(connection, kind, name, values, operation)
    [result] = connection.receive().results
    assert isinstance(result, Message)
    return result


def describe(
    connection: Connection,
    kind: int,
    name: object,
    only: Optional[Sequence[str]] = None,
    version: int = 4,
) -> dict[str, Message]:
    """One resource's settings, by name."""
    resources = [{"type": kind, "name": str(name), "only": only}]
    [result] = connection.call(DESCRIBE_CONFIGS, version, resources=resources).results
    assert not result.error, result
    return {entry.name: entry for entry in result.configs}
