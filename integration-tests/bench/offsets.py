"""A coordinator that starts with a million committed offsets."""

import time
from functools import reduce

from bench.report import Figure, Samples
from bench.stage import Stage, memory_mib, seconds_until
from harness import Broker, Connection
from harness.connection import read_frame
from harness.groups import FIND_COORDINATOR, OFFSET_COMMIT, OFFSET_FETCH

_TOPIC = "committed"
_PARTITIONS = 1000
_OFFSET = 42
_OFFSETS_PARTITIONS = 50


def _commit_all(broker: Broker, groups: list[str]) -> None:
    """Encodes one request, and sends it under each name. All replies must be the same."""
    partitions = [{"partition": n, "offset": _OFFSET} for n in range(_PARTITIONS)]
    fields = {"group": groups[0], "topics": [{"name": _TOPIC, "partitions": partitions}]}
    with broker.connect() as connection:

        def commits() -> bool:
            [topic] = connection.call(OFFSET_COMMIT, 5, **fields).topics
            return not any(partition.error for partition in topic.partitions)

        seconds_until(lambda: not connection.call(FIND_COORDINATOR, 3, key="any").error)
        seconds_until(commits)
        request = connection.encode(OFFSET_COMMIT, 5, **fields)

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
        [topic] = connection.call(OFFSET_FETCH, 1, group=group, topics=topics).topics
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
