"""The requests with which scenarios arrange and observe a cluster."""

import struct
from typing import NamedTuple

from bench.stage import PATIENCE_S, seconds_until
from harness import Broker, Cluster, Connection, Error, apis
from harness.admin_apis import DELETE_TOPICS, ELECT_LEADERS
from harness.connection import read_frame
from harness.records import encode_batch
from harness.transaction_apis import INIT_PRODUCER_ID


class Placement(NamedTuple):
    topic: str
    partition: int
    leader: int
    replicas: tuple[int, ...]
    isr_size: int


def placements(broker: Broker) -> list[Placement]:
    """Every partition, by Metadata v1. The harness's decoder is too slow to poll many with."""
    with broker.connect() as connection:
        connection.send(apis.METADATA, 1)
        frame = read_frame(connection.socket)
    at = 4

    def take(layout: str) -> tuple[int, ...]:
        nonlocal at
        values = struct.unpack_from(layout, frame, at)
        at += struct.calcsize(layout)
        return values

    for _ in range(take(">i")[0]):
        host_len = take(">4xh")[0]
        take(f">{max(take(f'>{host_len}x4xh')[0], 0)}x")
    found = []
    for _ in range(take(">4xi")[0]):
        name_len = take(">2xh")[0]
        topic = frame[at : at + name_len].decode()
        for _ in range(take(f">{name_len}xxi")[0]):
            partition, leader, count = take(">2xiii")
            *replicas, isr_size = take(f">{count}ii")
            at += 4 * isr_size
            found.append(Placement(topic, partition, leader, tuple(replicas), isr_size))
    return found


def all_in_sync(broker: Broker) -> bool:
    found = placements(broker)
    return bool(found) and all(p.isr_size == len(p.replicas) for p in found)


def restore_leaders(cluster: Cluster) -> None:
    """Waits for full ISRs, and gives each partition back to its preferred leader."""
    cluster.wait_membership()
    for broker in cluster.live:
        seconds_until(lambda: all_in_sync(broker))
    with cluster.controller().connect() as connection:
        connection.send(ELECT_LEADERS, 2)
        read_frame(connection.socket)
    for broker in cluster.live:
        seconds_until(lambda: all(p.leader == p.replicas[0] for p in placements(broker)))


def create_topics(controller: Broker, names: list[str], partitions: int) -> bool:
    """False if the broker is not the controller."""
    topics = [{"name": name, "num_partitions": partitions} for name in names]
    with Connection(controller.host, controller.port, PATIENCE_S) as connection:
        reply = connection.call(apis.CREATE_TOPICS, 4, topics=topics, timeout_ms=PATIENCE_S * 1000)
    errors = {topic.error for topic in reply.topics}
    assert errors <= {Error.NONE, Error.NOT_CONTROLLER}, reply
    return errors == {Error.NONE}


def await_leaders(cluster: Cluster, topic: str, count: int) -> None:
    def knows_all(broker: Broker) -> bool:
        return sum(p.topic == topic and p.leader >= 0 for p in placements(broker)) == count

    seconds_until(lambda: all(map(knows_all, cluster.live)))


def write_everywhere(cluster: Cluster, count: int) -> None:
    """Returns once that many partitions have each acknowledged a write."""
    written: set[tuple[str, int]] = set()
    records = encode_batch([b"x"])

    def write_to_the_rest() -> bool:
        for broker in cluster.live:
            led: dict[str, list[object]] = {}
            for p in placements(broker):
                if p.leader == broker.id and (p.topic, p.partition) not in written:
                    led.setdefault(p.topic, []).append(
                        {"partition": p.partition, "records": records}
                    )
            topics = [{"name": name, "partitions": partitions} for name, partitions in led.items()]
            with Connection(broker.host, broker.port, PATIENCE_S) as connection:
                for topic in connection.call(apis.PRODUCE, 7, topics=topics).topics if led else ():
                    written.update(
                        (topic.name, p.partition) for p in topic.partitions if not p.error
                    )
        return len(written) >= count

    seconds_until(write_to_the_rest)


def delete_topic(cluster: Cluster, name: str) -> None:
    """Returns once its files are gone."""
    with cluster.controller().connect() as connection:
        [result] = connection.call(DELETE_TOPICS, 5, topic_names=[name]).topics
    assert result.error == Error.NONE, result
    seconds_until(lambda: not any(any(b.data_dir.glob(f"{name}-*")) for b in cluster.brokers))


def new_producer_id(cluster: Cluster) -> int:
    with cluster.live[0].connect() as connection:
        seconds_until(lambda: not connection.call(INIT_PRODUCER_ID, 1).error)
        reply = connection.call(INIT_PRODUCER_ID, 1)
    assert reply.error == Error.NONE, reply
    return int(reply.producer_id)
