"""Throughput, CPU and latency of three brokers, with everything read back."""

import itertools
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Callable, Sequence

from bench.admin import delete_topic
from bench.load import Load, Tally
from bench.report import Figure, Round, Samples, number
from bench.stage import GIB, MIB, Stage, cpu_seconds, memory_mib
from bench.transactions import transact
from harness import Cluster
from harness.broker import BUILD
from harness.clients import run

_ROUND_S = 3
_WARM_UP_ROUND_S = 5
_LEAST_WARM_UP_S = 240
_REPLICAS = 3
# The floor takes all of a connection's requests in one step, as far as they fit a core's cache.
_IN_FLIGHT = 5
_FLOOR_STEP_BYTES = 256 * 1024


@dataclass(frozen=True)
class Writes:
    title: str
    records: int
    value_bytes: int
    # The targets of its two figures.
    factors: tuple[float, float]
    partitions: int = 12
    rate: int = 0

    @property
    def batch_bytes(self) -> int:
        return self.records * self.value_bytes

    def __call__(self, cluster: Cluster, topic: str, seconds: float) -> Round:
        cluster.create_topic(topic, self.partitions)
        shape = {"records": self.records, "value_bytes": self.value_bytes, "rate": self.rate}
        with Load(cluster, topic, partitions=self.partitions, **shape) as load:
            load.await_writes()
            before, cpu_before = load.tally(), cpu_seconds(cluster.brokers)
            tally, cpu = load.tally(seconds), cpu_seconds(cluster.brokers) - cpu_before
        # A batch counts once it has been read too.
        tally.batches = max(tally.batches - max(tally.unread - before.unread, 0), 1)
        return Round(
            cpu / (tally.batches * self.batch_bytes) * GIB, list(self._figures(tally, cpu))
        )

    def _figures(self, tally: Tally, cpu: float) -> Samples:
        title, (first, second) = self.title, self.factors
        if self.rate:
            yield Figure(f"{title}: median time to acknowledge", "ms", first), tally.p50_ms
            yield Figure(f"{title}: 99th percentile", "ms", second), tally.p99_ms
        elif self.records == 1:
            yield Figure(f"{title}: CPU per batch", "µs", first), cpu / tally.batches * 1e6
            rate = Figure(f"{title}: batches a second", "", second, more_is_better=True)
            yield rate, tally.batches / tally.seconds
        else:
            size = tally.batches * self.batch_bytes
            yield Figure(f"{title}: CPU per GiB", "s", first), cpu / size * GIB
            rate = Figure(f"{title}: throughput", "MiB/s", second, more_is_better=True)
            yield rate, size / MIB / tally.seconds


# Each creates the topic that it is given, and runs on it for so many seconds.
WORKLOADS: dict[str, Callable[[Cluster, str, float], Round]] = {
    "small": Writes("Batches of 1 x 100 B", 1, 100, (15, 8)),
    "medium": Writes("Batches of 16 x 1,000 B", 16, 1000, (5, 3)),
    "large": Writes("Batches of 512 x 1,000 B", 512, 1000, (2, 1.5)),
    "latency": Writes("1,000 writes a second", 1, 100, (3, 5), partitions=1, rate=1000),
    "transactions": transact,
}

_topic_numbers = itertools.count()


def _play(cluster: Cluster, name: str, seconds: float) -> Round:
    topic = f"round{next(_topic_numbers)}"
    played = WORKLOADS[name](cluster, topic, seconds)
    delete_topic(cluster, topic)
    return played


def _warm_up(stage: Stage, cluster: Cluster, names: Sequence[str]) -> None:
    """Plays the workloads in turn, until two passes in a row gain less than 5% on each."""
    start = time.monotonic()
    costs: dict[str, list[float]] = {name: [] for name in names}

    def is_improving() -> bool:
        return any(len(c) < 3 or min(c[-2:]) < 0.95 * min(c[:-2]) for c in costs.values())

    while (spent := (time.monotonic() - start) / stage.scale) < _LEAST_WARM_UP_S or is_improving():
        if spent >= stage.longest_warm_up_s:
            print(
                "  Kafka is not warm yet, so ratios flatter us. Raise --warm-up.", file=sys.stderr
            )
            return
        for name, past in costs.items():
            played = _play(cluster, name, _WARM_UP_ROUND_S * stage.scale)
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


def speed(stage: Stage, names: Sequence[str]) -> Samples:
    """The workloads share a cluster, since Kafka takes minutes to warm up."""
    stage.need_disk(20 * GIB)
    with stage.cluster() as cluster:
        if stage.jvm:
            _warm_up(stage, cluster, names)
        for name in names:
            rounds = [_play(cluster, name, _ROUND_S * stage.scale) for _ in stage.rounds(5)]
            yield from (sample for played in rounds for sample in played.samples)
            workload = WORKLOADS[name]
            if isinstance(workload, Writes) and workload.records > 1 and not stage.jvm:
                yield from _floor(stage, workload, statistics.median(r.cost for r in rounds))
        for broker in cluster.brokers:
            yield Figure("A broker's resident memory afterwards", "MiB", 10), memory_mib(broker)
