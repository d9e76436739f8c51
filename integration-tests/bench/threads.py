"""How much of the work I/O threads leave to the state thread, and the ceiling that follows."""

from pathlib import Path

from bench.admin import delete_topic
from bench.report import Figure, Samples
from bench.speed import WORKLOADS
from bench.stage import GIB, MIB, Stage, cpu_seconds
from bench.writes import Writes
from harness import Cluster

_IO_THREADS = 2
_ROUND_S = 3


def _state_thread_seconds(cluster: Cluster) -> float:
    paths = (Path(f"/proc/{b.pid}/task/{b.pid}/schedstat") for b in cluster.brokers)
    return sum(int(path.read_text().split()[0]) for path in paths) / 1e9


def _measure(stage: Stage, cluster: Cluster, writes: Writes, topic: str) -> Samples:
    state, total = _state_thread_seconds(cluster), cpu_seconds(cluster.brokers)
    seconds_per_gib = writes(cluster, topic, _ROUND_S * stage.scale).cost
    share = (_state_thread_seconds(cluster) - state) / (cpu_seconds(cluster.brokers) - total)
    delete_topic(cluster, topic)

    title = f"{writes.title}, with I/O threads"
    ceiling = GIB / (seconds_per_gib * share / len(cluster.brokers))
    if writes.records == 1:
        per_batch = seconds_per_gib / GIB * writes.batch_bytes
        yield Figure(f"{title}: CPU per batch", "µs"), per_batch * 1e6
        yield Figure(f"{title}: estimated ceiling", "batches/s"), ceiling / writes.batch_bytes
    else:
        yield Figure(f"{title}: CPU per GiB", "s"), seconds_per_gib
        yield Figure(f"{title}: estimated ceiling", "MiB/s"), ceiling / MIB
    yield Figure(f"{title}: the state thread's share", "%"), share * 100


def threads(stage: Stage) -> Samples:
    """The ceiling is the load at which each of three state threads would fill a core."""
    stage.need_disk(20 * GIB)
    with stage.cluster(settings={"odradek.io.threads": _IO_THREADS}, tls=True) as cluster:
        for name in ("small", "medium", "tls", "large"):
            writes = WORKLOADS[name]
            assert isinstance(writes, Writes)
            for number in stage.rounds(3):
                yield from _measure(stage, cluster, writes, f"{name}{number}")
