"""Whether a request costs more, or a broker grows, with what is idle or has come and gone."""

import itertools
import resource
import statistics
import time
from contextlib import ExitStack

from bench.admin import await_leaders, create_topics, delete_topic, write_everywhere
from bench.load import Load
from bench.report import Figure, Samples
from bench.stage import Stage, cpu_seconds, memory_mib
from harness import Cluster, Connection, Error, apis
from harness.groups import DELETE_GROUPS, Group

_BUSY_PARTITIONS = 10
_IDLE_TOPICS = 30
_ROUND_S = 3
_CHURN_S = 30 * 60
_CHURN_CYCLE_S = 1
_SHORTEST_SESSION_MS = 100


def _costs_us(stage: Stage, cluster: Cluster, name: str) -> list[float]:
    """Broker 1's CPU for each small batch."""
    assert create_topics(cluster.controller(), [name], _BUSY_PARTITIONS)
    await_leaders(cluster, name, _BUSY_PARTITIONS)
    costs = []
    with Load(cluster, name, partitions=_BUSY_PARTITIONS) as load:
        load.await_writes()
        for _ in stage.rounds(5):
            load.tally()
            before = cpu_seconds([cluster[1]])
            batches = load.tally(_ROUND_S * stage.scale).batches
            costs.append((cpu_seconds([cluster[1]]) - before) / max(batches, 1) * 1e6)
    delete_topic(cluster, name)
    return costs


def _compare(what: str, costs: list[float], base: list[float]) -> Samples:
    for cost in costs:
        ratio = cost / statistics.median(base)
        yield Figure(f"CPU per batch beside {what}, as a multiple", "", limit=1.2), ratio


def growth(stage: Stage) -> Samples:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with stage.cluster() as cluster:
        base = _costs_us(stage, cluster, "alone")
        yield from ((Figure("One broker's CPU per batch, in 10 partitions", "µs"), c) for c in base)
        with ExitStack() as idle:
            for _ in range(stage.scaled(10_000)):
                idle.enter_context(cluster[1].connect()).call(apis.API_VERSIONS, 3)
            yield from _compare("10,000 connections", _costs_us(stage, cluster, "crowded"), base)

        each = stage.scaled(1000)
        for number in range(_IDLE_TOPICS):
            assert create_topics(cluster.controller(), [f"idle{number}"], each)
        write_everywhere(cluster, _IDLE_TOPICS * each)
        yield from _compare("30,000 partitions", _costs_us(stage, cluster, "among"), base)


def _come_and_go(cluster: Cluster, name: str) -> None:
    cluster.create_topic(name, partitions=6)
    values = [str(number).encode() * 100 for number in range(100)]
    cluster.produce(name, values, settings={"enable.idempotence": True})
    assert len(cluster.consume(name)) == len(values)

    group = Group(cluster, name)
    group.commit(name, {0: 1, 5: 1})
    group.join_alone(session_timeout_ms=_SHORTEST_SESSION_MS * 10)
    with ExitStack() as connections:
        for broker in cluster.brokers * 10:
            connection: Connection = connections.enter_context(broker.connect())
            connection.call(apis.METADATA, 9, topics=None)
    delete_topic(cluster, name)


def _delete_group(cluster: Cluster, name: str) -> bool:
    with Group(cluster, name).coordinator().connect() as connection:
        [result] = connection.call(DELETE_GROUPS, 1, groups=[name]).results
    return bool(result.error != Error.NON_EMPTY_GROUP)


def churn(stage: Stage) -> Samples:
    """Each cycle has a topic, a producer, a group and 30 connections, all with new names."""
    settings = {"group.min.session.timeout.ms": _SHORTEST_SESSION_MS}
    with stage.cluster(settings={**settings, "group.initial.rebalance.delay.ms": 0}) as cluster:
        start, seconds = time.monotonic(), _CHURN_S * stage.scale
        sizes: list[list[float]] = []
        groups: list[str] = []
        for cycle in itertools.count():
            _come_and_go(cluster, f"churn{cycle}")
            groups = [g for g in [*groups, f"churn{cycle}"] if not _delete_group(cluster, g)]
            sizes.append([memory_mib(broker) for broker in cluster.brokers])
            if time.monotonic() > start + seconds:
                break
            time.sleep(max(start + cycle * _CHURN_CYCLE_S - time.monotonic(), 0))

    yield Figure("30 minutes of churn: cycles", ""), len(sizes)
    sixth = max(len(sizes) // 6, 1)
    for of_broker in zip(*sizes):
        early = statistics.median(of_broker[sixth : 2 * sixth] or of_broker)
        yield Figure("... a broker's memory in minutes 5 to 10", "MiB"), early
        late = statistics.median(of_broker[-sixth:])
        yield Figure("... its growth by the last five", "MiB", limit=1), late - early
