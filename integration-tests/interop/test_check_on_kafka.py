"""`odradek check`, and the refusals at start, on what a real Kafka has written."""

import json

import pytest

from harness import clients, wait_until
from harness.clients import run
from harness.settings import BROKER, alter
from harness.tool import ODRADEK

pytestmark = pytest.mark.slow

# What the server.properties of Apache's release sets.
SHIPPED = {
    "num.network.threads": 3,
    "num.io.threads": 8,
    "socket.send.buffer.bytes": 102400,
    "socket.receive.buffer.bytes": 102400,
    "socket.request.max.bytes": 104857600,
    "num.partitions": 1,
    "num.recovery.threads.per.data.dir": 1,
    "log.retention.hours": 168,
    "log.retention.check.interval.ms": 300000,
    "zookeeper.connection.timeout.ms": 18000,
}
PASSWORD = "listener.name.plaintext.ssl.truststore.password"


def check(broker, *options):
    done = run(ODRADEK, "check", broker.settings_path, "--json", *options, check=False)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["swappable"] else 1)
    return report


def write_some_of_everything(cluster):
    cluster.create_topic("kept", settings={"cleanup.policy": "compact,delete", "preallocate": True})
    producer = clients.producer(cluster.bootstrap, {"transactional.id": "books"})
    producer.init_transactions()
    for end in producer.abort_transaction, producer.commit_transaction:
        producer.begin_transaction()
        producer.produce("kept", end.__name__, "key", partition=0)
        producer.flush()
        end()
    wait_until(lambda: cluster.consume("kept") == [b"commit_transaction"], "the marker")


def test_the_verdict_on_a_running_kafka_holds(kafka_home, new_cluster):
    cluster = new_cluster(1, {**SHIPPED, "password.encoder.secret": "hunter2"}, start=False)
    broker = cluster[1]
    broker.jvm = True
    write_some_of_everything(cluster.start())
    with broker.connect() as connection:
        stored = {"log.retention.ms": "7200000", "num.io.threads": "9"}
        assert not alter(connection, BROKER, 1, {**stored, PASSWORD: "hunter3"}).error
    [blocking] = check(broker, "--override", "password.encoder.secret=other")["blocking"]
    assert blocking["setting"] == PASSWORD and "cannot be decrypted" in blocking["text"]

    report = check(broker)

    assert (report["blocking"], report["warnings"]) == ([], [])
    sorted_out = {finding["setting"] for finding in report["honoured"] + report["no_effect"]}
    written = {name for name, value in broker.settings.items() if value is not None}
    assert sorted_out == {*written, *stored, PASSWORD}
    assert "hunter" not in json.dumps(report)
    broker.stop()
    before = broker.files(), cluster.znodes.tree()
    assert check(broker) == report
    assert (broker.files(), cluster.znodes.tree()) == before
    broker.jvm = False
    assert cluster.start().consume("kept") == [b"commit_transaction"]


def test_a_directory_formatted_for_kraft_is_refused_untouched(kafka_home, new_cluster, tmp_path):
    broker = new_cluster(1, start=False)[1]
    kraft = tmp_path / "kraft.properties"
    kraft.write_text(
        "process.roles=broker\nnode.id=1\ncontroller.listener.names=CONTROLLER\n"
        f"controller.quorum.voters=9@localhost:9093\nlog.dirs={broker.data_dir}\n"
    )
    tool = [kafka_home / "bin/kafka-run-class.sh", "kafka.tools.StorageTool"]
    run(*tool, "format", "--config", kraft, "--cluster-id", "MkU3OEVBNTcwNTJENDM2Qg")
    before = broker.files()

    assert "belongs to a KRaft cluster" in broker.start_and_fail()
    assert not check(broker)["swappable"]
    assert broker.files() == before
    broker.settings_path = kraft
    assert "process.roles" in {finding["setting"] for finding in check(broker)["blocking"]}
