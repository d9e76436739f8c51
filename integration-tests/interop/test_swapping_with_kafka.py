"""Kafka and Odradek take turns on one log directory, and serve each other's records."""

import re
import time

import pytest

from harness import Error, clients, wait_until
from harness.records import CODECS, Record, encode_batch

SETTINGS = {
    "log.segment.bytes": 3000,
    "log.index.interval.bytes": 200,
    "log.cleaner.backoff.ms": 100,
    "log.cleaner.min.cleanable.ratio": 0.01,
    "log.cleaner.dedupe.buffer.size": 4_000_000,
    "zookeeper.session.timeout.ms": 4000,
}
COMPLAINT = re.compile(r"corrupt|damaged|invalid offset|truncating .* invalid|is torn", re.I)
KEYS = 7


class Books:
    """Writes to three topics, and knows what each must hold."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.values = []
        self.committed = []
        self.times = []
        self.last_batch = b""
        cluster.create_topic("plain")
        cluster.create_topic("compacted", settings={"cleanup.policy": "compact"})
        cluster.create_topic("transactional")

    def write(self):
        with self.cluster.leader("plain").connect() as connection:
            for _ in range(60):
                number = len(self.values)
                self.values.append(b"%d %s" % (number, b"." * 60))
                self.times.append(max([int(time.time() * 1000), *self.times[-1:]]) + 1)
                record = Record(self.values[-1], b"%d" % (number % KEYS), self.times[-1])
                codec = CODECS[number % len(CODECS)]
                producer = {"producer_id": 10**6, "producer_epoch": 0, "base_sequence": number}
                self.last_batch = encode_batch([record], codec, **producer)
                for topic in "plain", "compacted":
                    assert connection.produce(topic, self.last_batch).base_offset == number
        self.write_transactions()
        wait_until(lambda: len(self.read("compacted")) < 30, "compaction")

    def write_transactions(self):
        producer = clients.producer(self.cluster.bootstrap, {"transactional.id": "books"})
        producer.init_transactions()
        for end in producer.abort_transaction, producer.commit_transaction:
            producer.begin_transaction()
            value = b"%s %d" % (end.__name__.encode(), len(self.values))
            producer.produce("transactional", value, partition=0)
            producer.flush()
            end()
        self.committed.append(value)
        wait_until(lambda: self.cluster.consume("transactional") == self.committed, "the marker")

    def read(self, topic):
        return clients.consume(self.cluster.bootstrap, topic)

    def check(self):
        everything = dict(enumerate(self.values))
        assert self.read("plain") == everything
        compacted = self.read("compacted")
        assert len(compacted) < 30 and compacted.items() <= everything.items()
        assert list(compacted.values())[-KEYS:] == self.values[-KEYS:]
        assert self.cluster.consume("transactional") == self.committed
        with self.cluster.leader("plain").connect() as connection:
            retry = connection.produce("plain", self.last_batch)
            assert (retry.error, retry.base_offset) == (Error.NONE, len(self.values) - 1)
            for offset in range(0, len(self.values), 13):
                assert connection.list_offset("plain", self.times[offset]).offset == offset
        assert not COMPLAINT.search(self.cluster[1].log())


@pytest.mark.parametrize("end", ["stop", pytest.param("kill", marks=pytest.mark.slow)])
def test_each_serves_what_the_other_wrote(new_cluster, kafka_home, end):
    state_log = {
        f"transaction.state.log.{key}": 1
        for key in ("replication.factor", "min.isr", "num.partitions")
    }
    cluster = new_cluster(1, {**SETTINGS, **state_log})
    broker = cluster[1]
    books = Books(cluster)
    for broker.jvm in False, True, False:
        if not broker.started:
            wait_until(lambda: not cluster.registered(), "the old registration to go")
            broker.start()
            books.check()
        books.write()
        books.check()
        broker.stop() if end == "stop" else broker.kill()
