"""The odradek command against a cluster of Apache Kafka's own brokers."""

import pytest

from harness import wait_until
from harness.tool import Running, Tool
from harness.transactions import TransactionalProducer, read_committed


@pytest.mark.slow
def test_every_command_works_on_kafka(kafka_home, new_cluster, tmp_path):
    cluster = new_cluster(2, start=False)
    for broker in cluster.brokers:
        broker.jvm = True
    tool = Tool(cluster.start())

    tool.text("topic", "create", "t", "--replicas", 1, "--partitions", 2)
    tool.text("topic", "alter", "t", "--set", "segment.ms=600000", "--partitions", 4)
    assert tool.json("status", "--wait", "--brokers", 2)["partitions"] == 4
    cluster.produce(cluster.create_topic("both", assignment=[[1, 2]]), [b"a", b"b"])
    wait_until(lambda: "2 offsets" in tool.text("verify", "both"), "both replicas to be read")
    assert [log["end_offset"] for log in tool.json("explain", "both")[0]["logs"]] == [2, 2]
    tool.text("topic", "delete", "t", "--yes")

    cluster.kcat("-G", "g", "-o", "beginning", "-e", "both")
    tool.text("group", "reset", "g", "both", "--to", "earliest", "--yes")
    assert tool.json("group", "describe", "g")["lag"] == 2

    TransactionalProducer(cluster, "x").send("both", b"pending")
    assert tool.json("explain", "both")[0]["open_transaction"]["transaction"] == "x"
    tool.text("txn", "abort", "x", "--yes")
    assert read_committed(cluster, "both") == [b"a", b"b"]

    cluster.create_topic("lopsided", assignment=[[1], [1]])
    tool.text("reassign", "rebalance", "lopsided", "--apply")
    assert {cluster.leader("lopsided", partition).id for partition in (0, 1)} == {1, 2}

    with Running(tool, tmp_path / "watch", "watch", "--json") as watch:
        cluster[1].stop()
        watch.wait_event("leader_changed", topic="both", to=2)
        watch.wait_event("broker_gone", broker=1)
    assert "out of sync" in tool.text("elect", "both", status=1)
