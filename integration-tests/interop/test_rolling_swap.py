"""Three Kafka brokers become ours one by one, and Kafka's again, under every kind of load."""

import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import KafkaException

from bank import ledger
from chaos.workload import Workload
from harness import clients, wait_until
from harness.acls import ACLS_ON
from harness.load import DENIED_BY_A_STARTING_JVM, IDEMPOTENT_WRITER
from harness.logins import SCRAM_256
from harness.process import Process
from harness.swapping import MIXED_SETTINGS, assign_kinds, start_as
from harness.tool import Tool

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SETTINGS = {
    **MIXED_SETTINGS,
    # Small enough that logs roll, and that the compacted ones are cleaned under each kind.
    "log.segment.bytes": 100_000,
    "offsets.topic.segment.bytes": 4000,
    "transaction.state.log.segment.bytes": 4000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.min.cleanable.ratio": 0.1,
    # Each broker takes back its partitions, and with them its share of both coordinators.
    "leader.imbalance.check.interval.seconds": 1,
    "leader.imbalance.per.broker.percentage": 0,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
}


class Updates:
    """Overwrites a few keys of a compacted topic, again and again."""

    TOPIC = "compacted"
    KEYS = 11

    def __init__(self, cluster):
        self.cluster = cluster
        cluster.create_topic(
            self.TOPIC, settings={"cleanup.policy": "compact", "segment.bytes": 16_000}
        )
        self.acknowledged = []
        self._stopping = threading.Event()
        self._writer = ThreadPoolExecutor(1).submit(self._keep_writing, cluster.bootstrap)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._writer.result()

    def _keep_writing(self, bootstrap):
        numbers = itertools.count()
        settings = {**self.cluster.client_settings, **IDEMPOTENT_WRITER, "message.timeout.ms": 0}
        settings["batch.size"] = 4000  # A batch must fit a segment.
        while not self._stopping.is_set():
            try:
                self._write(clients.producer(bootstrap, settings), numbers)
            except KafkaException as error:
                if error.args[0].code() not in DENIED_BY_A_STARTING_JVM:
                    raise

    def _write(self, producer, numbers):
        while not self._stopping.wait(0.05):
            number = next(numbers)
            value = b"%d %d %s" % (number % self.KEYS, number, b"." * 200)
            producer.produce(self.TOPIC, value, value.split()[0], 0, callback=self._delivered)
            producer.poll(0)
        wait_until(lambda: not producer.flush(0.1), "the last updates")

    def _delivered(self, error, message):
        if error:
            raise KafkaException(error)
        self.acknowledged.append((message.offset(), message.value()))

    def verify(self):
        self.__exit__()
        access = self.cluster.client_settings
        log = clients.consume(self.cluster.bootstrap, self.TOPIC, settings=access)
        kept = {value.split()[0]: offset for offset, value in log.items()}
        for offset, value in self.acknowledged:
            key, number, _ = value.split()
            is_replaced = int(log[kept[key]].split()[1]) > int(number)
            if offset is None:  # librdkafka may know that a retry was stored, but not where.
                assert value in log.values() or is_replaced
            else:
                assert log.get(offset) == value or (offset not in log and is_replaced)
        assert len(set(log.values())) == len(log), "an update is stored twice"
        assert len(log) < len(self.acknowledged) / 2, "too little was compacted"


def leads_its_share(cluster, broker):
    for topic in cluster.znodes.children("/brokers/topics"):
        for index, ids in cluster.znodes.json(f"/brokers/topics/{topic}")["partitions"].items():
            if ids[0] == broker.id and cluster.state(topic, int(index))["leader"] != broker.id:
                return False
    return True


def verify_with_kafkas_tool(cluster, kafka_home, topics, partitions):
    """It compares batch by batch, so it cannot be used on compacted topics."""
    tool = Process("the replica verification", cluster.folder / "verification.log")
    options = f"--time -2 --report-interval-ms 500 --topics-include {'|'.join(topics)}".split()
    program = str(kafka_home / "bin/kafka-replica-verification.sh")
    tool.spawn([program, "--broker-list", cluster.bootstrap, *options])
    done = rf"max lag is 0 for .* among {partitions} partitions"
    wait_until(lambda: re.search(done, tool.log()) or not tool.running, "the replica verification")
    assert tool.running and "doesn't match" not in tool.log() and "unmatched" not in tool.log()
    tool.kill()


def swap_there_and_back(cluster, end):
    cluster.create_topic("plain", partitions=3)
    with Workload(cluster, "plain") as workload, Updates(cluster) as updates:
        workload.wait_service()
        for jvm, broker in itertools.product([False, True], cluster.brokers):
            cluster.wait_fully_replicated()
            broker.stop() if end == "stop" else broker.kill()
            workload.wait_service()
            start_as(cluster, broker, jvm)
            cluster.wait_fully_replicated()
            wait_until(lambda: leads_its_share(cluster, broker), f"{broker} to lead again")
            workload.wait_service()
        updates.verify()
        workload.verify()
        print(workload.summary())


@pytest.mark.parametrize(
    "end, protocol", [("stop", "3.9"), ("kill", "3.9"), ("stop", "2.8"), ("kill", "3.3")]
)
def test_a_cluster_is_swapped_there_and_back(new_cluster, kafka_home, end, protocol):
    cluster = new_cluster(3, {**SETTINGS, "inter.broker.protocol.version": protocol}, start=False)
    assign_kinds(cluster, [1, 2, 3]).start()

    swap_there_and_back(cluster, end)

    assert "The replicas agree" in Tool(cluster).text("verify")
    verify_with_kafkas_tool(cluster, kafka_home, ["plain", ledger.TOPIC], 3 + ledger.PARTITIONS)


def test_a_secured_cluster_is_swapped_there_and_back(new_cluster, kafka_home):
    cluster = new_cluster(3, {**SETTINGS, **ACLS_ON}, start=False)
    assign_kinds(cluster.secure().require_logins(mechanism=SCRAM_256), [1, 2, 3]).start()

    swap_there_and_back(cluster, "stop")

    access = {**cluster.authority.java_settings(), **cluster[1].login.java_settings("SASL_SSL")}
    path = cluster.folder / "client.properties"
    path.write_text("".join(f"{name}={value}\n" for name, value in access.items()))
    assert "The replicas agree" in Tool(cluster).text("verify", "--command-config", path)
