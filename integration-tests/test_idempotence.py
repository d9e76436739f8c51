"""A producer's retry is stored once, whatever happens to the brokers in between."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka import KafkaException

from harness import Error, clients, wait_until
from harness.groups import Group
from harness.records import encode_batch
from harness.transaction_apis import INIT_PRODUCER_ID

PARTITIONS = 6


def new_ids(broker, count):
    with broker.connect() as connection:

        def granted():
            answer = connection.call(INIT_PRODUCER_ID, 2)
            return not answer.error and answer

        return [wait_until(granted, "a producer id").producer_id for _ in range(count)]


def test_no_producer_id_is_given_twice_across_blocks_brokers_and_controllers(cluster):
    ids = new_ids(cluster[1], 1100) + new_ids(cluster[2], 5) + new_ids(cluster[3], 5)
    cluster.controller().kill()
    cluster.start()

    ids += [each for broker in cluster.brokers for each in new_ids(broker, 5)]

    assert len(set(ids)) == len(ids)
    assert max(ids) <= int(cluster.znodes.json("/latest_producer_id_block")["block_end"])


def test_a_retry_gets_its_first_offset_from_a_new_leader_and_after_restarts(cluster):
    topic = cluster.create_topic("once")
    [producer_id] = new_ids(cluster[1], 1)
    values = [b"%d" % number for number in range(5)]
    batches = [
        encode_batch([value], producer_id=producer_id, producer_epoch=0, base_sequence=sequence)
        for sequence, value in enumerate(values)
    ]

    def send_all():
        def answered():
            with cluster.leader(topic).connect() as connection:
                answers = [connection.produce(topic, batch) for batch in batches]
            return all(answer.error == Error.NONE for answer in answers) and answers

        assert [answer.base_offset for answer in wait_until(answered)] == [0, 1, 2, 3, 4]

    send_all()
    cluster.leader(topic).kill()
    send_all()
    for broker in cluster.live:
        broker.kill()
    cluster.start()
    send_all()
    cluster.stop()
    cluster.start()
    send_all()

    assert cluster.consume(topic) == values


class Pipeline:
    """An idempotent producer, and three consumers that commit what they have read."""

    def __init__(self, cluster, topic):
        self.bootstrap, self.topic = cluster.bootstrap, topic
        self.stop_writing, self.stop_reading = threading.Event(), threading.Event()
        self.read = set()
        self.committed = Counter()  # The highest that was acknowledged, by partition.
        self.lock = threading.Lock()

    def write(self):
        """Returns how many records it sent."""
        producer = clients.producer(self.bootstrap, {"enable.idempotence": True, "linger.ms": 1})
        errors, count = [], 0
        while not self.stop_writing.wait(0.002):
            for partition in range(PARTITIONS):
                producer.produce(
                    self.topic,
                    b"%d" % count,
                    partition=partition,
                    callback=lambda error, _: errors.append(error),
                )
                count += 1
            producer.poll(0)
        assert producer.flush(60) == 0 and not any(errors)
        return count

    def consume(self):
        settings = {"group.id": "readers", "heartbeat.interval.ms": 100}
        with closing(clients.consumer(self.bootstrap, settings)) as consumer:
            consumer.subscribe([self.topic])
            while not self.stop_reading.is_set():
                messages = [m for m in consumer.consume(500, 0.05) if not m.error()]
                self.read.update(int(message.value()) for message in messages)
                self.commit(consumer)

    def commit(self, consumer):
        try:
            results = consumer.commit(asynchronous=False)
        except KafkaException:
            return  # Nothing new, or no coordinator. The next round tries again.
        with self.lock:
            for each in results:
                if not each.error:
                    self.committed[each.partition] = max(
                        self.committed[each.partition], each.offset
                    )

    def snapshot(self):
        with self.lock:
            return Counter(self.committed)

    def wait_progress(self):
        before = self.snapshot()
        wait_until(
            lambda: all(self.snapshot()[p] > before[p] for p in range(PARTITIONS)),
            "new commits in every partition",
        )


@pytest.mark.slow
def test_a_group_and_an_idempotent_producer_outlast_the_death_of_each_broker(new_cluster):
    cluster = new_cluster(3, {"offsets.topic.num.partitions": 1})
    topic = cluster.create_topic("orders", partitions=PARTITIONS)
    group, pipeline = Group(cluster, "readers"), Pipeline(cluster, topic)
    with ThreadPoolExecutor(4) as threads:
        writer = threads.submit(pipeline.write)
        readers = [threads.submit(pipeline.consume) for _ in range(3)]
        try:
            for broker in cluster.brokers * 2:
                pipeline.wait_progress()
                broker.kill()
                acknowledged, stored = pipeline.snapshot(), group.offsets()
                assert all(stored[topic, p] >= offset for p, offset in acknowledged.items())
                pipeline.wait_progress()
                cluster.start()
                cluster.wait_fully_replicated()
            pipeline.stop_writing.set()
            count = writer.result()
            wait_until(lambda: len(pipeline.read) == count, "the group to read every record")
        finally:
            pipeline.stop_writing.set()
            pipeline.stop_reading.set()
        for reader in readers:
            reader.result()

    for partition in range(PARTITIONS):
        values = [int(value) for value in cluster.consume(topic, partition)]
        assert values == list(range(partition, count, PARTITIONS))
