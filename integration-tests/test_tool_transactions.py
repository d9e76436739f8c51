"""odradek txn, and what explain says of open transactions."""

import shlex

from harness import Error
from harness.tool import Tool
from harness.transactions import TransactionalProducer, read_committed


def blocker(tool, topic):
    return tool.json("explain", topic, 0)[0]["open_transaction"]


def test_an_open_transaction_is_named_and_aborted(module_solo, topic):
    tool = Tool(module_solo)
    module_solo.produce(topic, [b"before"])
    producer = TransactionalProducer(module_solo, "payments")
    producer.send(topic, b"pending")
    module_solo.produce(topic, [b"after"])

    assert [(t["transaction"], t["state"]) for t in tool.json("txn", "list")] == [
        ("payments", "Ongoing")
    ]
    assert tool.json("txn", "describe", "payments")["partitions"] == [f"{topic}-0"]
    assert "stop at offset 1. Transaction payments has been open" in tool.text("explain", topic)
    assert "Did you mean payments?" in tool.refusal("txn", "describe", "payment")
    assert "--yes" in tool.refusal("txn", "abort", "payments")
    assert "does not hang" in tool.refusal("txn", "abort", "-t", topic, "-p", 0, "--yes")
    assert read_committed(module_solo, topic) == [b"before"]

    tool.text("txn", "abort", "payments", "--yes")

    assert read_committed(module_solo, topic) == [b"before", b"after"]
    assert blocker(tool, topic) is None
    assert producer.end(committed=True) == Error.PRODUCER_FENCED
    assert "nothing to abort" in tool.refusal("txn", "abort", "payments", "--yes")


def test_a_hanging_transaction_is_aborted_on_its_partition(new_cluster):
    cluster = new_cluster(1, {"transaction.partition.verification.enable": False})
    tool = Tool(cluster)
    topic = cluster.create_topic("t")
    assert TransactionalProducer(cluster).write(topic, b"never announced") == Error.NONE
    cluster.produce(topic, [b"after"])
    assert blocker(tool, topic)["hanging"]

    tool.text("txn", "abort", "--topic", topic, "--partition", 0, "--yes")

    assert read_committed(cluster, topic) == [b"after"]


def test_a_suggested_command_keeps_an_odd_id_as_one_word(module_solo, topic):
    odd_id = "team's job; $HOME"
    TransactionalProducer(module_solo, odd_id).send(topic, b"pending")

    command = blocker(Tool(module_solo), topic)["advice"].partition("To end it: ")[2]
    assert shlex.split(command) == ["odradek", "txn", "abort", odd_id]
