"""Throughput, CPU and latency of three brokers, with everything read back."""

import itertools
import statistics
import sys
import time
from typing import Callable, Sequence

from bench.admin import delete_topic
from bench.commits import commit
from bench.kafka_tools import kafka_tools
from bench.replay import replay
from bench.report import Figure, Round, Samples, number
from bench.stage import GIB, Stage, memory_mib
from bench.transactions import transact
from bench.writes import Writes
from harness import Cluster
from harness.broker import BUILD
from harness.clients import run

_ROUND_S = 3
_LEAST_WARM_UP_S = 240
_REPLICAS = 3
# The floor takes all of a connection's requests in one step, as far as they fit a core's cache.
_IN_FLIGHT = 5
_FLOOR_STEP_BYTES = 256 * 1024
_LZ4, _ZSTD = 3, 4

_MEDIUM = Writes("Batches of 16 x 1,000 B", 16, 1000, (5, 3))
_LARGE = Writes("Batches of 512 x 1,000 B", 512, 1000, (2, 1.5))
_SPREAD = Writes("1 x 100 B over 3,000 partitions", 1, 100, partitions=3000)

# Each creates the topic that it is given, and runs on it for so many seconds.
WORKLOADS: dict[str, Callable[[Cluster, str, float], Round]] = {
    "small": Writes("Batches of 1 x 100 B", 1, 100, (15, 8)),
    "medium": _MEDIUM,
    "tls": Writes("16 x 1,000 B, clients on TLS", 16, 1000, (5, 3), options={"tls": 1}),
    "large": _LARGE,
    "latency": Writes("1,000 writes a second", 1, 100, (3, 5), 1, {"rate": 1000}),
    "transactions": transact,
    "lz4": Writes("16 x 1,000 B in lz4", 16, 1000, options={"codec": _LZ4}),
    "zstd": Writes("16 x 1,000 B in zstd", 16, 1000, options={"codec": _ZSTD}),
    "connections": Writes("1 x 100 B from 1,008 connections", 1, 100, options={"writers": 84}),
    "consumers": Writes("16 x 1,000 B to ten consumers each", 16, 1000, options={"readers": 10}),
    "replay": replay,
    "commits": commit,
    "kafka-tools": kafka_tools,
    "partitions": _SPREAD,
}
# These take long to set up, and run no code in the broker that the others leave cold.
_NOT_FOR_WARMING = ("kafka-tools", "partitions")

_topic_numbers = itertools.count()


def _play(cluster: Cluster, name: str, seconds: float) -> Round:
    topic = f"round{next(_topic_numbers)}"
    played = WORKLOADS[name](cluster, topic, seconds)
    delete_topic(cluster, topic)
    return played


def _warm_up(stage: Stage, cluster: Cluster, names: Sequence[str]) -> None:
    """Plays the workloads in turn, until two passes in a row gain less than 5% on each."""
    start = time.monotonic()
    warming = [name for name in names if name not in _NOT_FOR_WARMING] or ["small", "medium"]
    costs: dict[str, list[float]] = {name: [] for name in warming}

    def is_improving() -> bool:
        return any(len(c) < 3 or min(c[-2:]) < 0.95 * min(c[:-2]) for c in costs.values())

    while (spent := (time.monotonic() - start) / stage.scale) < _LEAST_WARM_UP_S or is_improving():
        if spent >= stage.longest_warm_up_s:
            print(
                "  Kafka is not warm yet, so ratios flatter us. Raise --warm-up.", file=sys.stderr
            )
            return
        for name, past in costs.items():
            played = _play(cluster, name, _ROUND_S * stage.scale)
            past.append(played.cost)
            figure, value = played.samples[0]
            print(f"  warming up: {figure.name}: {number(value)} {figure.unit}", file=sys.stderr)


def _floor(stage: Stage, writes: Writes, cpu_per_gib: float) -> Samples:
    size = stage.scaled(GIB)
    step = max(min(_IN_FLIGHT, _FLOOR_STEP_BYTES // writes.batch_bytes), 1) * writes.batch_bytes
    floors = []
    for _ in stage.rounds(5):
        seconds = float(run(BUILD / "bench-floor", stage.folder, step, size).stdout)
        floors.append(_REPLICAS * seconds / size * GIB)
        yield Figure(f"{writes.title}: the floor's CPU per GiB", "s"), floors[-1]
    multiple = Figure(f"{writes.title}: CPU as a multiple of the floor", "", limit=2)
    yield multiple, cpu_per_gib / statistics.median(floors)


def _measure(stage: Stage, cluster: Cluster, name: str) -> Samples:
    count = 3 if name == "kafka-tools" else 5
    rounds = [_play(cluster, name, _ROUND_S * stage.scale) for _ in stage.rounds(count)]
    yield from (sample for played in rounds for sample in played.samples)
    for writes in (_MEDIUM, _LARGE):
        if WORKLOADS[name] is writes and not stage.jvm:
            yield from _floor(stage, writes, statistics.median(r.cost for r in rounds))


def _measure_spread(stage: Stage, cluster: Cluster) -> Samples:
    """Its rounds share a topic, and those in which the logs are first written do not count."""
    count = len(stage.rounds(5))
    rounds = _SPREAD.play(cluster, "spread", _ROUND_S * stage.scale, 2 * count)
    yield from (sample for played in rounds[count:] for sample in played.samples)


def speed(stage: Stage, names: Sequence[str]) -> Samples:
    """The workloads share a cluster, since Kafka takes minutes to warm up."""
    stage.need_disk(20 * GIB)
    with stage.cluster(tls="tls" in names) as cluster:
        if stage.jvm:
            _warm_up(stage, cluster, names)
        for name in names:
            if name != "partitions":
                yield from _measure(stage, cluster, name)
        for broker in cluster.brokers:
            yield Figure("A broker's resident memory afterwards", "MiB", 10), memory_mib(broker)
        if "partitions" in names:
            yield from _measure_spread(stage, cluster)
