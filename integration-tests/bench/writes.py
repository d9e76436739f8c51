"""Writes of one shape, as fast as they go or on a schedule, with everything read back."""

from dataclasses import dataclass, field
from typing import Mapping

from bench.admin import await_leaders, create_topics
from bench.load import Load, Tally
from bench.report import Figure, Round, Samples
from bench.stage import GIB, MIB, cpu_seconds
from harness import Cluster


@dataclass(frozen=True)
class Writes:
    title: str
    records: int
    value_bytes: int
    # The targets of its two figures.
    factors: tuple[float, float] = (1, 1)
    partitions: int = 12
    # Any other options of the load.
    options: Mapping[str, int] = field(default_factory=dict)

    @property
    def batch_bytes(self) -> int:
        return self.records * self.value_bytes

    def __call__(self, cluster: Cluster, topic: str, seconds: float) -> Round:
        return self.play(cluster, topic, seconds, 1)[0]

    def play(self, cluster: Cluster, topic: str, seconds: float, rounds: int) -> list[Round]:
        """Several rounds on one topic."""
        assert create_topics(cluster.controller(), [topic], self.partitions)
        await_leaders(cluster, topic, self.partitions)
        shape = {"records": self.records, "value_bytes": self.value_bytes, **self.options}
        with Load(cluster, topic, partitions=self.partitions, **shape) as load:
            load.await_writes()
            return [self._measure(cluster, load, seconds) for _ in range(rounds)]

    def _measure(self, cluster: Cluster, load: Load, seconds: float) -> Round:
        before, cpu_before = load.tally(), cpu_seconds(cluster.brokers)
        tally, cpu = load.tally(seconds), cpu_seconds(cluster.brokers) - cpu_before
        # A batch counts once it has been read too.
        tally.batches = max(tally.batches - max(tally.unread - before.unread, 0), 1)
        cost = cpu / (tally.batches * self.batch_bytes) * GIB
        return Round(cost, list(self._figures(tally, cpu)))

    def _figures(self, tally: Tally, cpu: float) -> Samples:
        title, (first, second) = self.title, self.factors
        if "rate" in self.options:
            yield Figure(f"{title}: median time to acknowledge", "ms", first), tally.p50_ms
            yield Figure(f"{title}: 99th percentile", "ms", second), tally.p99_ms
            yield Figure(f"{title}: median time to a consumer", "ms", 1), tally.read_p50_ms
            yield Figure(f"{title}: its 99th percentile", "ms", 1), tally.read_p99_ms
        elif self.records == 1:
            yield Figure(f"{title}: CPU per batch", "µs", first), cpu / tally.batches * 1e6
            rate = Figure(f"{title}: batches a second", "", second, more_is_better=True)
            yield rate, tally.batches / tally.seconds
        else:
            size = tally.batches * self.batch_bytes
            yield Figure(f"{title}: CPU per GiB", "s", first), cpu / size * GIB
            rate = Figure(f"{title}: throughput", "MiB/s", second, more_is_better=True)
            yield rate, size / MIB / tally.seconds
