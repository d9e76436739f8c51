"""Throughput, CPU and latency of three brokers, with everything read back."""

import itertools
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Sequence

from bench.admin import delete_topic
from bench.load import Load, Tally
from bench.report import Figure, Samples, number
from bench.stage import GIB, MIB, Stage, cpu_seconds, memory_mib
from harness import Cluster
from harness.broker import BUILD
from harness.clients import run

_ROUND_S = 3
_WARM_UP_ROUND_S = 10
_LEAST_WARM_UP_S = 240
_REPLICAS = 3
# The floor takes all of a connection's requests in one step, as far as they fit a core's cache.
_IN_FLIGHT = 5
_FLOOR_STEP_BYTES = 256 * 1024


@dataclass(frozen=True)
class Workload:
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


WORKLOADS = {
    "small": Workload("Batches of 1 x 100 B", 1, 100, (15, 8)),
    "medium": Workload("Batches of 16 x 1,000 B", 16, 1000, (5, 3)),
    "large": Workload("Batches of 512 x 1,000 B", 512, 1000, (2, 1.5)),
    "latency": Workload("1,000 writes a second", 1, 100, (3, 5), partitions=1, rate=1000),
}

_topic_numbers = itertools.count()


def _play(cluster: Cluster, workload: Workload, seconds: float) -> tuple[Tally, float]:
    """One round on a fresh topic. Returns its tally and the brokers' CPU seconds."""
    topic = cluster.create_topic(f"round{next(_topic_numbers)}", workload.partitions)
    options = {
        key: getattr(workload, key) for key in ("partitions", "records", "value_bytes", "rate")
    }
    with Load(cluster, topic, **options) as load:
        load.await_writes()
        before, cpu_before = load.tally(), cpu_seconds(cluster.brokers)
        tally, cpu = load.tally(seconds), cpu_seconds(cluster.brokers) - cpu_before
    # A batch counts once it has been read too.
    tally.batches -= max(tally.unread - before.unread, 0)
    delete_topic(cluster, topic)
    return tally, cpu


def _warm_up(stage: Stage, cluster: Cluster, workloads: Sequence[Workload]) -> None:
    """Kafka runs the workloads in turn until two passes in a row gain less than 3% on any."""
    start = time.monotonic()
    costs: dict[Workload, list[float]] = {workload: [] for workload in workloads}
    while time.monotonic() < start + _LEAST_WARM_UP_S * stage.scale or any(
        len(past) < 3 or min(past[-2:]) < 0.97 * min(past[:-2]) for past in costs.values()
    ):
        for workload, past in costs.items():
            seconds = _ROUND_S if workload.batch_bytes > 100_000 else _WARM_UP_ROUND_S
            tally, cpu = _play(cluster, workload, seconds * stage.scale)
            past.append(cpu / max(tally.batches, 1))
            print(
                f"  warming up: {workload.title}: {number(past[-1] * 1e6)} µs a batch",
                file=sys.stderr,
            )


def _figures(workload: Workload, tally: Tally, cpu: float) -> Samples:
    title, (first, second) = workload.title, workload.factors
    if workload.rate:
        yield Figure(f"{title}: median time to acknowledge", "ms", first), tally.p50_ms
        yield Figure(f"{title}: 99th percentile", "ms", second), tally.p99_ms
    elif workload.records == 1:
        yield Figure(f"{title}: CPU per batch", "µs", first), cpu / tally.batches * 1e6
        rate = Figure(f"{title}: batches a second", "", second, more_is_better=True)
        yield rate, tally.batches / tally.seconds
    else:
        size = tally.batches * workload.batch_bytes
        yield Figure(f"{title}: CPU per GiB", "s", first), cpu / size * GIB
        rate = Figure(f"{title}: throughput", "MiB/s", second, more_is_better=True)
        yield rate, size / MIB / tally.seconds


def _floor(stage: Stage, workload: Workload, costs: list[float]) -> Samples:
    size = stage.scaled(GIB)
    step = max(min(_IN_FLIGHT, _FLOOR_STEP_BYTES // workload.batch_bytes), 1) * workload.batch_bytes
    floors = []
    for _ in stage.rounds(5):
        seconds = float(run(BUILD / "bench-floor", stage.folder, step, size).stdout)
        floors.append(_REPLICAS * seconds / size * GIB)
        yield Figure(f"{workload.title}: the floor's CPU per GiB", "s"), floors[-1]
    multiple = statistics.median(costs) / statistics.median(floors)
    yield Figure(f"{workload.title}: CPU as a multiple of the floor", "", limit=2), multiple


def speed(stage: Stage, names: Sequence[str]) -> Samples:
    """The workloads share a cluster, since Kafka takes minutes to warm up."""
    stage.need_disk(20 * GIB)
    workloads = [WORKLOADS[name] for name in names]
    with stage.cluster() as cluster:
        if stage.jvm:
            _warm_up(stage, cluster, workloads)
        for workload in workloads:
            _play(cluster, workload, _ROUND_S * stage.scale)
            costs = []
            for _ in stage.rounds(5):
                tally, cpu = _play(cluster, workload, _ROUND_S * stage.scale)
                costs.append(cpu / (tally.batches * workload.batch_bytes) * GIB)
                yield from _figures(workload, tally, cpu)
            if workload.records > 1 and not stage.jvm:
                yield from _floor(stage, workload, costs)
        for broker in cluster.brokers:
            yield Figure("A broker's resident memory afterwards", "MiB", 10), memory_mib(broker)
