"""Kafka's brokers and ours in one cluster, under a controller of each kind."""

import pytest

from harness import Error, quotas, wait_until
from harness.admin_apis import ALTER_REASSIGNMENTS, CREATE_PARTITIONS, DELETE_TOPICS
from harness.connection import one_partition, only_partition
from harness.damage import cut_tail
from harness.load import IDEMPOTENT_WRITER, Load
from harness.records import Record, encode_batch
from harness.settings import BROKER, TOPIC, alter, describe
from harness.swapping import MIXED_SETTINGS, assign_kinds, start_as, start_under
from harness.tool import Tool
from harness.transactions import TransactionalProducer, read_committed
from harness.versions import VERSIONS_BY_PROTOCOL, overhear_versions

SETTINGS = {**MIXED_SETTINGS, "auto.leader.rebalance.enable": False}
KAFKA, OURS, OUR_OTHER = 1, 2, 3


def check_status(cluster):
    status = Tool(cluster).json("status", "--timeout", 30)
    assert [broker["runs"] for broker in status["brokers"]] == ["kafka", "odradek", "odradek"]
    states = {row["protection"]: row["state"] for row in status["protections"]}
    assert states["crash detection"] == "partly"
    assert states["restart fencing"] == ("off" if cluster.controller().jvm else "partly")


def change_settings(cluster):
    """Each kind takes a change, and both obey it."""
    big = encode_batch([Record(b"." * 3000)])
    for editor, limit, verdict in (KAFKA, 2000, Error.MESSAGE_TOO_LARGE), (OURS, 9000, Error.NONE):
        with cluster[editor].connect() as connection:
            assert not alter(connection, TOPIC, "both", {"max.message.bytes": str(limit)}).error
            assert not alter(connection, BROKER, "", {"log.cleaner.backoff.ms": str(limit)}).error
        for partition, leader in enumerate([cluster[KAFKA], cluster[OURS]]):
            with leader.connect() as link:
                wait_until(lambda: link.produce("both", big, partition).error == verdict, "a limit")
                wait_until(
                    lambda: describe(link, BROKER, leader.id)["log.cleaner.backoff.ms"].value
                    == str(limit)
                )


def change_quotas(cluster):
    for editor, other in (KAFKA, OURS), (OURS, KAFKA):
        entity = {"user": "a user/*", "client-id": f"client of {editor}"}
        with cluster[editor].connect() as connection:
            assert not quotas.alter(connection, entity, producer_byte_rate=1024).error
        with cluster[other].connect() as connection:
            wait_until(lambda: quotas.describe(connection, entity) == {"producer_byte_rate": 1024})


def grow_and_delete(cluster):
    grown = cluster.ask_controller(CREATE_PARTITIONS, 3, topics=[{"name": "both", "count": 3}])
    assert not grown.topics[0].error
    cluster.leader("both", 2)

    assert not cluster.ask_controller(DELETE_TOPICS, 5, topic_names=["both"]).topics[0].error
    wait_until(lambda: not cluster.znodes.stat("/brokers/topics/both"), "the topic to go")
    assert not [path for b in cluster.brokers for path in b.data_dir.glob("both-[0-9]")]

    cluster.create_topic("both", assignment=[[KAFKA, OURS], [OURS, KAFKA]])
    assert [cluster.produce("both", ["anew"], partition) for partition in (0, 1)] == [[0], [0]]


def reassign(cluster):
    cluster.create_topic("moved", assignment=[[OURS]], settings={"min.insync.replicas": 1})
    values = [b"%d" % number for number in range(100)]
    cluster.produce("moved", values)
    for source, target in (OURS, KAFKA), (KAFKA, OUR_OTHER):
        topics = one_partition("moved", replicas=[target])
        answer = cluster.ask_controller(ALTER_REASSIGNMENTS, 0, topics=topics)
        assert not only_partition(answer).error
        wait_until(lambda: cluster.replicas("moved") == [cluster[target]], "the move")
        wait_until(
            lambda: not cluster[source].partition_dir("moved").exists(), "the old copy to go"
        )
        assert cluster.consume("moved") == values


def fail_over(cluster):
    """Every broker dies once. The controller is last, so it handles a death of each other one."""
    controller = cluster.controller()
    with Load(cluster, "t", [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        for broker in *cluster.others(controller), controller:
            assert cluster.controller() is controller
            broker.kill()
            load.wait_progress()
            start_as(cluster, broker, broker.jvm)
            cluster.wait_fully_replicated()
        load.verify()


@pytest.mark.slow
@pytest.mark.parametrize("controller_id", [KAFKA, OURS], ids=["kafka", "odradek"])
def test_a_mixed_cluster_is_administered_and_fails_over(new_cluster, kafka_home, controller_id):
    cluster = new_cluster(3, SETTINGS, start=False)
    start_under(assign_kinds(cluster, [KAFKA]), controller_id)
    cluster.create_topic("t", assignment=[[1, 2, 3], [2, 3, 1], [3, 1, 2]])
    cluster.create_topic("both", assignment=[[KAFKA, OURS], [OURS, KAFKA]])

    check_status(cluster)
    change_settings(cluster)
    change_quotas(cluster)
    grow_and_delete(cluster)
    reassign(cluster)
    fail_over(cluster)


@pytest.mark.slow
def test_a_controller_that_loses_its_tail_and_returns_at_once_loses_nothing(
    new_cluster, kafka_home
):
    """Kafka's controller is elected in the moment in which the broker could register again."""
    cluster = new_cluster(2, {**SETTINGS, "min.insync.replicas": 2}, start=False)
    start_under(assign_kinds(cluster, [KAFKA]), OURS)
    cluster.create_topic("t", assignment=[[OURS, KAFKA]])
    values = [b"%d" % number for number in range(10)]
    for value in values:
        cluster.produce("t", [value])

    cluster[OURS].kill()
    cut_tail(cluster[OURS], "t")
    cluster[OURS].start()

    cluster.wait_isr("t")
    assert cluster.leader("t") is cluster[KAFKA]
    assert cluster.consume("t") == values
    cluster.wait_identical("t")


@pytest.mark.slow
@pytest.mark.parametrize("protocol", VERSIONS_BY_PROTOCOL)
def test_both_kinds_send_the_same_versions(new_cluster, new_proxy, kafka_home, protocol):
    cluster = new_cluster(2, {**SETTINGS, "inter.broker.protocol.version": protocol}, start=False)
    heard = overhear_versions(cluster.brokers, new_proxy)
    start_under(assign_kinds(cluster, [KAFKA]), KAFKA)
    feature = cluster.znodes.json("/feature")
    cluster.create_topic("t", assignment=[[KAFKA, OURS], [OURS, KAFKA]])

    producer = TransactionalProducer(cluster, "x")
    producer.send("t", b"record")
    producer.finish(True)
    assert read_committed(cluster, "t") == [b"record"]
    cluster[OURS].restart()
    cluster.wait_fully_replicated()
    cluster[KAFKA].stop()

    assert heard == VERSIONS_BY_PROTOCOL[protocol]
    assert feature == {"features": {}, "status": 1, "version": 1 if protocol == "2.8" else 2}


@pytest.mark.slow
def test_records_of_an_old_format_are_copied_as_they_are(new_cluster, kafka_home):
    cluster = new_cluster(2, {**SETTINGS, "inter.broker.protocol.version": "2.8"}, start=False)
    assign_kinds(cluster, [KAFKA])[KAFKA].start()
    cluster.create_topic("t", assignment=[[KAFKA]])
    values = []
    for release in "0.9.0", "0.10.2", "2.8":
        with cluster[KAFKA].connect() as connection:
            assert not alter(connection, TOPIC, "t", {"message.format.version": release}).error
        cluster[KAFKA].wait_log(f"Processing override .*topics/t .*version -> {release}")
        for codec in "none", "gzip":
            values += [f"{release} {codec} {number}".encode() for number in range(3)]
            cluster.produce("t", values[-3:], settings={"compression.type": codec})
    assert cluster[KAFKA].log_bytes("t")[16] == 0

    cluster[OURS].start()
    topics = one_partition("t", replicas=[KAFKA, OURS])
    assert not only_partition(cluster.ask_controller(ALTER_REASSIGNMENTS, 0, topics=topics)).error
    cluster.wait_isr("t", cluster.brokers)
    cluster.wait_identical("t")
    cluster[KAFKA].stop()

    assert cluster.produce("t", ["ours"]) == [len(values)]
    assert cluster.consume("t") == [*values, b"ours"]
