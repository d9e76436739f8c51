"""A coordinator that starts with a million committed offsets."""

import time
from functools import reduce

from bench.report import Figure, Samples
from bench.stage import Stage, memory_mib, seconds_until
from harness import Broker, Connection
from harness.connection import read_frame
from harness.schema import Api

_TOPIC = "committed"
_PARTITIONS = 1000
_OFFSET = 42
_OFFSETS_PARTITIONS = 50

_FIND_COORDINATOR_V0 = Api(
    key=10,
    flexible=3,
    request="group string",
    response="""
        error int16
        node_id int32
        host string
        port int32
    """,
)

_OFFSET_COMMIT_V2 = Api(
    key=8,
    flexible=8,
    request="""
        group string
        generation int32 =-1
        member string
        retention_ms int64 =-1
        topics []
            name string
            partitions []
                partition int32
                offset int64
                metadata string
    """,
    response="""
        topics []
            name string
            partitions []
                partition int32
                error int16
    """,
)

_OFFSET_FETCH_V1 = Api(
    key=9,
    flexible=6,
    request="""
        group string
        topics []
            name string
            partitions []int32
    """,
    response="""
        topics []
            name string
            partitions []
                partition int32
                offset int64
                metadata string?
                error int16
    """,
)


def _commit_all(broker: Broker, groups: list[str]) -> None:
    """Encodes one request, and sends it under each name. All replies must be the same."""
    partitions = [{"partition": n, "offset": _OFFSET} for n in range(_PARTITIONS)]
    fields = {"group": groups[0], "topics": [{"name": _TOPIC, "partitions": partitions}]}
    with broker.connect() as connection:

        def commits() -> bool:
            [topic] = connection.call(_OFFSET_COMMIT_V2, 2, **fields).topics
            return not any(partition.error for partition in topic.partitions)

        seconds_until(lambda: not connection.call(_FIND_COORDINATOR_V0, 0, group="any").error)
        seconds_until(commits)
        request = connection.encode(_OFFSET_COMMIT_V2, 2, **fields)

        def reply_for(group: str) -> bytes:
            connection.socket.sendall(request.replace(groups[0].encode(), group.encode(), 1))
            return read_frame(connection.socket)

        success = reply_for(groups[0])
        for group in groups[1:]:
            seconds_until(lambda: reply_for(group) == success)


def _one_of_each_partition(groups: list[str]) -> list[str]:
    """A group's partition of __consumer_offsets follows from Java's hash of its name."""

    def partition(name: str) -> int:
        code = reduce(lambda code, byte: (31 * code + byte) % 2**32, name.encode(), 0)
        return min(code, 2**32 - code) % _OFFSETS_PARTITIONS

    return list({partition(group): group for group in groups}.values())


def _longest_answer_until_loaded(connection: Connection, groups: list[str]) -> float:
    topics = [{"name": _TOPIC, "partitions": [_PARTITIONS - 1]}]
    longest = 0.0

    def is_loaded(group: str) -> bool:
        nonlocal longest
        asked_at = time.monotonic()
        [topic] = connection.call(_OFFSET_FETCH_V1, 1, group=group, topics=topics).topics
        longest = max(longest, time.monotonic() - asked_at)
        return bool(topic.partitions[0].offset == _OFFSET)

    for group in _one_of_each_partition(groups):
        seconds_until(lambda: is_loaded(group))
    return longest


def offsets(stage: Stage) -> Samples:
    groups = [f"group{n:06}" for n in range(stage.scaled(1000))]
    title = f"{len(groups) * _PARTITIONS:,} offsets"
    with stage.cluster(1) as cluster:
        [broker] = cluster.brokers
        cluster.create_topic(_TOPIC, _PARTITIONS)
        _commit_all(broker, groups)
        for _ in stage.rounds(5):
            broker.stop()
            start = time.monotonic()
            broker.start(wait=False)
            seconds_until(broker.known_brokers)
            with broker.connect() as connection:
                longest = _longest_answer_until_loaded(connection, groups)
            loaded = Figure(f"{title}: start, until every group is served", "s", limit=2)
            yield loaded, time.monotonic() - start
            yield Figure(f"{title}: slowest answer meanwhile", "ms"), longest * 1000
            yield Figure(f"{title}: resident memory", "MiB"), memory_mib(broker)
