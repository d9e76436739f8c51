"""Consumers that read a log from its start, out of the page cache."""

import time

from bench.load import run_load
from bench.report import Figure, Round
from bench.stage import GIB, MIB, cpu_seconds
from harness import Cluster

_SHAPE = {"partitions": 12, "records": 512, "value_bytes": 1000}
_BATCHES_FOR_EACH_SECOND = 30
_CPU = Figure("Reading a log from its start: CPU per GiB", "s", 1)
_RATE = Figure("Reading a log from its start: throughput", "MiB/s", 1, more_is_better=True)


def replay(cluster: Cluster, topic: str, seconds: float) -> Round:
    """The time includes the load's start, and its connecting, on each pass."""
    cluster.create_topic(topic, _SHAPE["partitions"])
    batches = max(round(_BATCHES_FOR_EACH_SECOND * seconds), 1)
    run_load(cluster, topic, batches, readers=0, **_SHAPE)

    size, start, cpu_before = 0, time.monotonic(), cpu_seconds(cluster.brokers)
    while (spent := time.monotonic() - start) < seconds / 2:
        run_load(cluster, topic, batches, writers=0, **_SHAPE)
        size += batches * _SHAPE["partitions"] * _SHAPE["records"] * _SHAPE["value_bytes"]
    cost = (cpu_seconds(cluster.brokers) - cpu_before) / size * GIB
    return Round(cost, [(_CPU, cost), (_RATE, size / MIB / spent)])
