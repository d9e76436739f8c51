"""The routes of odradek.metrics.listener, and the alert rules that read them."""

import re
import socket

import pytest

from harness import Error, clients, free_port, wait_until
from harness.apis import LIST_OFFSETS
from harness.broker import BUILD, ROOT
from harness.connection import one_partition, only_partition
from harness.metrics import get, scrape, wait_metric, with_metrics
from harness.ports import LOOPBACK
from harness.transactions import TransactionalProducer

PROMTOOL = BUILD / "promtool"


@pytest.fixture
def busy(new_cluster):
    """A broker that has seen a write, a read, a commit and an open transaction."""
    cluster = with_metrics(new_cluster(1, start=False)).start()
    cluster.create_topic("t")
    cluster.produce("t", ["x" * 100] * 3)
    cluster.kcat("-G", 'a "group"', "-X", "auto.offset.reset=earliest", "-e", "t")
    cluster.create_topic("open")
    writer = TransactionalProducer(cluster)
    assert writer.init() == Error.NONE
    writer.send("open", b"value")
    return cluster[1]


def test_traffic_shows_in_the_metrics(busy):
    metrics, size = scrape(busy), len(busy.log_bytes("t"))

    assert metrics['topic_produced_bytes_total{topic="t"}'] == size
    assert metrics['topic_stored_bytes{topic="t"}'] == size
    assert metrics['topic_consumed_bytes_total{topic="t"}'] >= size
    assert metrics['topic_replicated_bytes_total{topic="t"}'] == 0
    assert metrics['partition_high_watermark{topic="t",partition="0"}'] == 3
    assert metrics[r'group_committed_offset{group="a \"group\"",topic="t",partition="0"}'] == 3
    assert 'open_transaction_age_seconds{topic="open",partition="0"}' in metrics
    assert 'open_transaction_age_seconds{topic="t",partition="0"}' not in metrics
    assert metrics['request_duration_seconds_count{api="CreateTopics"}'] >= 2
    assert 0 < metrics['request_duration_seconds_sum{api="CreateTopics"}'] < 120
    assert metrics["zookeeper_request_duration_seconds_count"] > 0
    assert metrics["controller_active"] == metrics["zookeeper_connected"] == metrics["ready"] == 1
    assert 2**20 < metrics["process_resident_memory_bytes"] < 2**31
    assert metrics[f'log_dir_available_bytes{{dir="{busy.data_dir}"}}'] > 0

    served = set(re.findall(r"^# TYPE (\S+)", get(busy, "/metrics")[1], re.MULTILINE))
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(\w+)`", manual, re.MULTILINE)) == served
    assert set(re.findall(r"odradek_\w+", (ROOT / "conf/alerts.yml").read_text())) <= served


def test_a_replica_that_is_being_added_leaves_no_partition_under_replicated(new_cluster):
    cluster = with_metrics(new_cluster(2, start=False)).start()
    source = cluster.controller()
    [target] = cluster.others(source)
    cluster.create_topic("t", assignment=[[source.id]])
    target.pause()

    move = {"topic": "t", "partition": 0, "replicas": [source.id, target.id]}
    epoch = cluster.state("t")["leader_epoch"]
    cluster.znodes.write("/admin/reassign_partitions", {"version": 1, "partitions": [move]})
    topics = one_partition("t", 0, timestamp=-1, current_leader_epoch=epoch + 1)
    with source.connect() as connection:
        wait_until(
            lambda: not only_partition(connection.call(LIST_OFFSETS, 9, topics=topics)).error,
            "the leader to hear of the move",
        )
    assert scrape(source)["under_replicated_partitions"] == 0
    target.resume()


def test_a_lagging_follower_and_a_dead_leader_show(new_cluster):
    cluster = with_metrics(new_cluster(2, {"replica.lag.time.max.ms": 1000}, start=False)).start()
    controller = cluster.controller()
    [other] = cluster.others(controller)
    cluster.create_topic(
        "t", assignment=[[controller.id, other.id]], settings={"min.insync.replicas": 2}
    )
    cluster.create_topic("alone", assignment=[[other.id]])
    cluster.create_topic("moves", assignment=[[other.id, controller.id]])
    cluster.produce("t", ["replicated"])
    assert scrape(other)["controller_active"] == 0
    assert scrape(controller)['topic_replicated_bytes_total{topic="t"}'] > 0

    other.pause()
    cluster.produce("t", ["one", "two"], settings={"acks": 1})
    wait_metric(controller, "under_min_isr_partitions", 1)
    metrics = scrape(controller)
    assert metrics["under_replicated_partitions"] == 1 and metrics["isr_shrinks_total"] >= 1
    assert metrics[f'replica_lag_records{{topic="t",follower="{other.id}"}}'] == 2
    other.resume()
    wait_metric(controller, "under_replicated_partitions", 0)
    assert scrape(controller)["isr_expansions_total"] >= 1

    cluster.wait_isr("moves")
    other.kill()
    wait_metric(controller, "offline_partitions", 1)
    wait_metric(controller, "leader_elections_total", 1)
    assert scrape(controller)["unclean_leader_elections_total"] == 0


def test_a_broker_is_alive_but_not_ready_until_zookeeper_answers(new_cluster, new_proxy):
    cluster = with_metrics(new_cluster(1, start=False))
    broker, proxy = cluster[1], new_proxy(cluster.zookeeper.servers[0].port)
    proxy.drop_replies()
    broker.settings["zookeeper.connect"] = proxy.address + cluster.chroot
    broker.start(wait=False)

    assert wait_until(lambda: get(broker, "/health")) == (200, "alive\n")
    status, reason = get(broker, "/ready")
    assert status == 503 and "waiting for ZooKeeper" in reason
    assert scrape(broker)["ready"] == scrape(broker)["zookeeper_connected"] == 0
    assert get(broker, "/")[0] == 404

    proxy.heal()
    wait_until(lambda: get(broker, "/ready") == (200, "ready\n"), "readiness")
    proxy.close()
    wait_metric(broker, "zookeeper_connected", 0)
    assert get(broker, "/ready")[0] == 200


def test_a_listener_that_cannot_work_stops_the_start(new_cluster):
    broker, port = new_cluster(1, start=False)[1], free_port()
    broker.settings["odradek.metrics.listener"] = "http://localhost"
    assert "odradek.metrics.listener must be host:port" in broker.start_and_fail()

    broker.settings["odradek.metrics.listener"] = f"{LOOPBACK}:{port}"
    with socket.create_server((LOOPBACK, port)):
        assert "in use; change odradek.metrics.listener" in broker.start_and_fail()
    assert not broker.data_dir.exists()


@pytest.mark.slow
def test_promtool_accepts_the_metrics_and_the_rules(busy):
    clients.run(PROMTOOL, "check", "metrics", input=get(busy, "/metrics")[1])
    clients.run(PROMTOOL, "check", "rules", ROOT / "conf/alerts.yml")
    clients.run(PROMTOOL, "test", "rules", ROOT / "conf/alerts_test.yml")
