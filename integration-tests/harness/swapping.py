"""Clusters in which some brokers are Apache Kafka, and changing a broker's kind."""

from typing import Iterable

from harness.broker import Broker
from harness.cluster import Cluster
from harness.waiting import wait_until

# For both kinds, which share each file.
MIXED_SETTINGS = {
    "zookeeper.session.timeout.ms": 4000,
    "zookeeper.connection.timeout.ms": 60_000,
    "log.cleaner.dedupe.buffer.size": 4_000_000,
    "log.index.size.max.bytes": 100_000,
    "controlled.shutdown.retry.backoff.ms": 500,
    "replica.fetch.backoff.ms": 200,
}
_FRUGAL_JVM = "-XX:-UseG1GC -XX:+UseSerialGC"


def assign_kinds(cluster: Cluster, jvm_ids: Iterable[int]) -> Cluster:
    """Before start(): these brokers will be Kafka's, and the others ours."""
    for broker in cluster.brokers:
        broker.jvm = broker.id in jvm_ids
        broker.env["KAFKA_OPTS"] = f"{broker.env.get('KAFKA_OPTS', '')} {_FRUGAL_JVM}"
    return cluster


def start_under(cluster: Cluster, controller_id: int) -> Cluster:
    cluster[controller_id].start()
    assert cluster.start().controller().id == controller_id
    return cluster


def start_as(cluster: Cluster, broker: Broker, jvm: bool, wait: bool = True) -> None:
    """Starts a broker that is down, on the same settings and data."""
    broker.jvm = jvm
    if jvm:  # Kafka exits if it finds its id taken.
        wait_until(lambda: broker.id not in cluster.registered(), f"{broker} to be unregistered")
    broker.start(wait)
