"""How long writes pause when brokers die or restart."""

import time
from contextlib import contextmanager
from typing import Callable, Iterator

from bench.admin import all_in_sync, new_producer_id, restore_leaders
from bench.load import Load
from bench.report import Figure, Samples
from bench.stage import Stage, seconds_until
from harness import Broker, Cluster, wait_until
from harness.cluster import state_path

_TOPIC = "steady"
_PARTITIONS = 30
_WRITES_A_SECOND = 50


@contextmanager
def _under_load(
    stage: Stage, size: int = 3, replication: int = 3
) -> Iterator[tuple[Cluster, Load]]:
    with stage.cluster(size) as cluster:
        cluster.create_topic(_TOPIC, _PARTITIONS, replication)
        options = {"partitions": _PARTITIONS, "rate": _WRITES_A_SECOND}
        with Load(cluster, _TOPIC, producer_id=new_producer_id(cluster), **options) as load:
            yield cluster, load


def _settle(cluster: Cluster, load: Load) -> None:
    restore_leaders(cluster.start())
    load.await_writes()
    load.tally(0.25)


def _plain_leader(cluster: Cluster) -> Broker:
    return cluster.others(cluster.controller())[0]


def _kills(
    stage: Stage, cluster: Cluster, load: Load, whom: str, pick: Callable[[], list[Broker]]
) -> Samples:
    for _ in stage.rounds(3 if stage.jvm else 10):
        _settle(cluster, load)
        victims = pick()
        for victim in victims[1:]:
            victim.pause()  # It must not act while the first one dies.
        for victim in victims:
            victim.kill()
        yield Figure(
            f"Pause in writes after kill -9 of {whom}", "s", limit=0.5
        ), load.await_writes() / 1000


def failover(stage: Stage) -> Samples:
    with _under_load(stage) as (cluster, load):
        yield from _kills(stage, cluster, load, "a leader", lambda: [_plain_leader(cluster)])
        yield from _kills(stage, cluster, load, "the controller", lambda: [cluster.controller()])


def double_failover(stage: Stage) -> Samples:
    """Four replicas, so that every partition keeps the two that a write needs."""
    with _under_load(stage, size=5, replication=4) as (cluster, load):
        whom = "both, of five brokers"
        yield from _kills(
            stage, cluster, load, whom, lambda: [cluster.controller(), _plain_leader(cluster)]
        )


def _rejoin_seconds(cluster: Cluster, victim: Broker) -> float:
    """By ZooKeeper's own record of when each ISR was last written."""
    paths = [state_path(_TOPIC, partition) for partition in range(_PARTITIONS)]
    killed_at = time.time()
    victim.kill()
    victim.start(wait=False)

    def rejoined_at(path: str) -> float:
        written_at = float(cluster.znodes.stat(path).mtime / 1000)
        whole = victim.id in cluster.znodes.json(path)["isr"]
        unchanged = cluster.znodes.stat(path).mtime / 1000 == written_at
        return written_at if whole and unchanged and written_at > killed_at else 0

    return max(wait_until(lambda: rejoined_at(path)) for path in paths) - killed_at


def restart(stage: Stage) -> Samples:
    with _under_load(stage) as (cluster, load):
        rejoin = Figure("Killed and restarted at once, until in every ISR", "s", limit=2)
        for number in stage.rounds(10):
            _settle(cluster, load)
            yield rejoin, _rejoin_seconds(cluster, cluster.brokers[number % 3])
        for _ in stage.rounds(5):
            _settle(cluster, load)
            for broker in cluster.brokers:
                broker.restart()
                seconds_until(lambda: all_in_sync(broker))
            restore_leaders(cluster)
            pause = Figure("Longest pause in a rolling restart", "s", limit=0.2)
            yield pause, load.await_writes() / 1000
