"""What a cluster costs when it is empty, and when it has many partitions."""

import time
from signal import SIGTERM

from bench.admin import all_in_sync, create_topics, placements, restore_leaders, write_everywhere
from bench.report import Figure, Samples
from bench.stage import Stage, cpu_seconds, memory_mib, seconds_until
from harness import Broker, Cluster

_TOPICS = 30
_IDLE_S = 10


def _populate(cluster: Cluster, partitions_each: int) -> float:
    """Returns the seconds until every partition has taken a write."""
    controller, start = cluster.controller(), time.monotonic()
    assert create_topics(controller, [f"many{n}" for n in range(_TOPICS)], partitions_each)
    write_everywhere(cluster, _TOPICS * partitions_each)
    return time.monotonic() - start


def _seconds_to_exit(broker: Broker, since: float) -> float:
    seconds = seconds_until(lambda: not broker.running, since)
    assert broker.wait_exit() == 0 or broker.jvm, broker.log_tail()
    return seconds


def _empty(stage: Stage) -> Samples:
    with stage.cluster(1) as cluster:
        [broker] = cluster.brokers
        for _ in stage.rounds(3 if stage.jvm else 5):
            broker.stop()
            start = time.monotonic()
            broker.start(wait=False)
            seconds = seconds_until(broker.known_brokers, start)
            yield Figure("Start of an empty broker, until it answers Metadata", "s", 25), seconds
            time.sleep(1)
            yield Figure("Its resident memory, idle", "MiB", 20), memory_mib(broker)


def footprint(stage: Stage) -> Samples:
    yield from _empty(stage)
    each = stage.scaled(100)
    title = f"{_TOPICS * each:,} partitions"
    with stage.cluster() as cluster:
        yield Figure(f"{title}: create, until writable", "s", 10), _populate(cluster, each)
        time.sleep(_IDLE_S * stage.scale)
        before = cpu_seconds(cluster.brokers)
        time.sleep(_IDLE_S * stage.scale)
        share = (cpu_seconds(cluster.brokers) - before) / (_IDLE_S * stage.scale)
        yield Figure(f"{title}: idle CPU of three brokers", "% of a core", 20), share * 100
        for broker in cluster.brokers:
            yield Figure(f"{title}: a broker's resident memory", "MiB", 20), memory_mib(broker)

        controller = cluster.controller()
        for broker in cluster.others(controller):
            start = time.monotonic()
            broker.send_signal(SIGTERM)
            yield Figure(f"{title}: one broker's clean stop", "s", 5), _seconds_to_exit(
                broker, start
            )
            start = time.monotonic()
            broker.start(wait=False)
            seconds = seconds_until(lambda: all_in_sync(controller), start)
            yield Figure(f"{title}: its start, until every ISR is full", "s", 5), seconds


def _leads_nothing(gone: Broker, witness: Broker) -> bool:
    return all(p.leader not in (gone.id, -1) for p in placements(witness))


def _replace_controller(cluster: Cluster, probe: str) -> float:
    """Until the dead one's partitions have new leaders, and a new topic has been created."""
    old, start = cluster.controller(), time.monotonic()
    old.kill()
    seconds_until(lambda: _leads_nothing(old, cluster.live[0]))
    cluster.create_topic(probe, replication=2)
    return time.monotonic() - start


def many_partitions(stage: Stage) -> Samples:
    each = stage.scaled(1000)
    title = f"{_TOPICS * each:,} partitions"
    with stage.cluster() as cluster:
        yield Figure(f"{title}: create, until writable", "s"), _populate(cluster, each)
        for number in stage.rounds(3):
            controller = cluster.controller()
            leaving, start = cluster.others(controller)[0], time.monotonic()
            leaving.send_signal(SIGTERM)
            seconds = seconds_until(lambda: _leads_nothing(leaving, controller), start)
            yield Figure(f"{title}: SIGTERM, until it leads nothing", "s", limit=3), seconds
            yield Figure(f"{title}: SIGTERM, until exit", "s", limit=3), _seconds_to_exit(
                leaving, start
            )
            restore_leaders(cluster.start())

            figure = Figure(
                f"{title}: kill -9 of the controller, until another works", "s", limit=3
            )
            yield figure, _replace_controller(cluster, f"probe{number}")
            restore_leaders(cluster.start())
        for broker in cluster.brokers:
            yield Figure(f"{title}: a broker's resident memory", "MiB"), memory_mib(broker)
