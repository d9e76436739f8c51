"""A broker with much stored: its start, and what its background work does to other clients."""

import os
import struct
import time
from pathlib import Path
from typing import Callable

from bench.admin import delete_topic
from bench.load import Load, run_load
from bench.report import Figure, Samples
from bench.stage import GIB, MIB, Stage, memory_mib, seconds_until
from harness import Broker, Cluster
from harness.settings import TOPIC, alter

_BULK = {"partitions": 4, "records": 512, "value_bytes": 1000}
_KEYED_BATCH_RECORDS = 1000
_CLEANER_BUDGET_MIB = 128  # The default of log.cleaner.dedupe.buffer.size.
_QUIET_S = 5
# Offset, length, what lies between, and the count of records.
_BATCH_HEADER = struct.Struct(">qi45xi")


def _evict(broker: Broker) -> None:
    """Takes the broker's files out of the page cache."""
    for path in broker.data_dir.glob("*/*"):
        with path.open("rb") as file:
            os.fdatasync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _clean_start(broker: Broker, end_offset: int) -> float:
    def serves_everything() -> bool:
        with broker.connect() as connection:
            answers = (
                connection.list_offset("bulk", partition=n) for n in range(_BULK["partitions"])
            )
            return all(answer.offset == end_offset for answer in answers)

    broker.stop()
    _evict(broker)
    start = time.monotonic()
    broker.start(wait=False)
    return seconds_until(serves_everything, start)


def _count_records(segment: Path) -> int:
    data, at, total = segment.read_bytes(), 0, 0
    while at < len(data):
        _, length, count = _BATCH_HEADER.unpack_from(data, at)
        at, total = at + 12 + length, total + count
    return total


def _write_each_key_twice(stage: Stage, cluster: Cluster, broker: Broker, keys: int) -> None:
    settings = {"segment.bytes": stage.scaled(64 * MIB), "min.insync.replicas": 1}
    cluster.create_topic("keyed", settings=settings, assignment=[[broker.id]])
    batches = 2 * keys // _KEYED_BATCH_RECORDS
    run_load(
        cluster,
        "keyed",
        batches,
        records=_KEYED_BATCH_RECORDS,
        value_bytes=20,
        keys=keys,
        readers=0,
    )


def _compact(broker: Broker) -> None:
    """Turns compaction on, and waits until it has reached the active segment."""
    done = f"keyed 0 {int(broker.segments('keyed')[-1].stem)}\n"
    changes = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0"}
    with broker.connect() as connection:
        assert not alter(connection, TOPIC, "keyed", changes).error
    checkpoint = broker.data_dir / "cleaner-offset-checkpoint"
    while not (checkpoint.exists() and done in checkpoint.read_text()):
        assert broker.running, broker.log_tail()
        time.sleep(0.1)


def _beside(probe: Load, title: str, quiet_p99_ms: float, work: Callable[[], None]) -> Samples:
    probe.tally()
    work()
    tally = probe.tally()
    yield Figure(f"{title}: takes", "s"), tally.seconds
    yield Figure(f"{title}: another client's p99", "ms"), tally.p99_ms
    yield Figure(
        f"{title}: that p99 over its quiet value", "", limit=3
    ), tally.p99_ms / quiet_p99_ms


def storage(stage: Stage) -> Samples:
    """The bulk data has one replica, on the broker that also leads the other client's partition."""
    stage.need_disk(13 * GIB)
    size, keys = stage.scaled(10 * GIB), stage.scaled(10_000) * _KEYED_BATCH_RECORDS
    stored = f"{size / GIB:.3g} GiB"
    batches = size // (_BULK["partitions"] * _BULK["records"] * _BULK["value_bytes"]) + 1
    with stage.cluster(settings={"log.cleaner.backoff.ms": 200}) as cluster:
        broker = cluster.others(cluster.controller())[0]
        alone = [[broker.id]] * _BULK["partitions"]
        cluster.create_topic("bulk", assignment=alone, settings={"min.insync.replicas": 1})
        run_load(cluster, "bulk", batches, readers=0, **_BULK)
        _write_each_key_twice(stage, cluster, broker, keys)
        for _ in stage.rounds(5):
            seconds = _clean_start(broker, batches * _BULK["records"])
            yield Figure(
                f"Clean start with {stored} stored, none of it cached", "s", limit=0.5
            ), seconds

        cluster.create_topic(
            "probe", assignment=[[b.id for b in [broker, *cluster.others(broker)]]]
        )
        with Load(cluster, "probe", rate=1000) as probe:
            probe.await_writes()
            quiet = probe.tally(_QUIET_S * stage.scale).p99_ms
            yield Figure("Another client's p99, quiet", "ms"), quiet
            yield from _beside(
                probe,
                f"Reading {stored} cold",
                quiet,
                lambda: run_load(cluster, "bulk", batches, writers=0, **_BULK),
            )

            title, before = f"Compacting {keys:,} keys", memory_mib(broker)
            Path(f"/proc/{broker.pid}/clear_refs").write_text("5")  # Resets VmHWM.
            yield from _beside(probe, title, quiet, lambda: _compact(broker))
            growth = Figure(f"{title}: extra memory", "MiB", limit=_CLEANER_BUDGET_MIB)
            yield growth, memory_mib(broker, "VmHWM") - before
            left = sum(map(_count_records, broker.segments("keyed")[:-1]))
            assert left == keys, f"compaction left {left} records of {keys} keys"

            yield from _beside(
                probe, f"Deleting {stored}", quiet, lambda: delete_topic(cluster, "bulk")
            )
