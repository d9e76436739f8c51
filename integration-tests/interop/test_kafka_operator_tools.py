"""Kafka's tools for moving replicas and leadership, used as docs/operations.md shows."""

import json
import os

import pytest

from harness import wait_until
from harness.clients import run


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(3, {"auto.leader.rebalance.enable": False})


@pytest.fixture
def tool(cluster, kafka_home):
    def call(name, *arguments):
        program = kafka_home / f"bin/kafka-{name}.sh"
        return run(program, "--bootstrap-server", cluster.bootstrap, *arguments).stdout

    return call


@pytest.mark.slow
def test_a_reassignment_is_generated_throttled_cancelled_and_verified(cluster, tool, tmp_path):
    cluster.create_topic("t", assignment=[[1]], settings={"min.insync.replicas": 1})
    values = [os.urandom(100_000) for _ in range(200)]
    cluster.produce("t", values)
    topics, plan = tmp_path / "topics.json", tmp_path / "plan.json"
    topics.write_text(json.dumps({"version": 1, "topics": [{"topic": "t"}]}))

    def reassign(action, *arguments):
        return tool("reassign-partitions", action, "--reassignment-json-file", plan, *arguments)

    choice = ("--topics-to-move-json-file", topics, "--broker-list", "2")
    proposal = tool("reassign-partitions", "--generate", *choice)
    plan.write_text(proposal.strip().splitlines()[-1])

    assert "Successfully started" in reassign("--execute", "--throttle", 1000)
    assert "t-0: replicas: 2,1. adding: 2. removing: 1." in tool("reassign-partitions", "--list")
    assert "still in progress" in reassign("--verify")
    assert "Successfully cancelled" in reassign("--cancel")
    assert cluster.replicas("t") == [cluster[1]]
    wait_until(lambda: not cluster[2].partition_dir("t").exists(), "the partial copy to go")

    assert "Successfully started" in reassign("--execute", "--throttle", 50_000_000)
    wait_until(lambda: cluster.replicas("t") == [cluster[2]], "the move to end")
    assert "Reassignment of partition t-0 is completed" in reassign("--verify")
    assert cluster.znodes.json("/config/topics/t")["config"] == {"min.insync.replicas": "1"}
    assert cluster.consume("t") == values


@pytest.mark.slow
def test_preferred_and_unclean_leaders_are_elected(cluster, tool):
    cluster.create_topic("t", assignment=[[1, 2]], settings={"min.insync.replicas": 1})
    cluster[1].restart()
    cluster.wait_isr("t")
    assert cluster.leader("t") is cluster[2]

    printed = tool("leader-election", "--election-type", "preferred", "--all-topic-partitions")
    assert "Successfully completed leader election (PREFERRED) for partitions t-0" in printed
    assert cluster.leader("t") is cluster[1]

    cluster[2].stop()
    cluster.produce("t", ["only on the leader"])
    cluster[1].stop()
    cluster[2].start()
    printed = tool(
        "leader-election", "--election-type", "unclean", "--topic", "t", "--partition", 0
    )
    assert "Successfully completed leader election (UNCLEAN) for partitions t-0" in printed
    assert cluster.leader("t") is cluster[2]
