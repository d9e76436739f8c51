"""odradek status, watch, explain, verify and zk, while things go wrong."""

import re

import pytest

from harness import wait_until
from harness.tool import Running, Tool, status_page


def test_watch_tells_each_step_of_a_failover_in_order(cluster, tmp_path):
    doomed = cluster.controller()
    replicas = [doomed.id] + [broker.id for broker in cluster.others(doomed)]
    topic = cluster.create_topic("t", assignment=[replicas])

    with Running(Tool(cluster), tmp_path / "watch", "watch", "--json") as watch:
        doomed.kill()
        summary = watch.wait_event("summary", partitions_without_leader=1)
        events = [event for event in watch.events()[1:] if event["event"] != "summary"]
        doomed.start()
        assert watch.wait_event("summary", under_replicated=0)["isr_changes"] == 1

    kinds = [event["event"] for event in events]
    assert set(kinds[:2]) == {"broker_gone", "controller_gone"}
    assert kinds[2:] == ["controller_elected", "leader_changed", "isr_shrank"]
    elected, moved, shrank = events[2:]
    assert (elected["broker"], elected["epoch"]) == (cluster.controller().id, 2)
    assert (moved["from"], moved["to"]) == (doomed.id, cluster.leader(topic).id)
    assert moved["znode"] == "/brokers/topics/t/partitions/0/state"
    assert sorted(shrank["to"]) == sorted(replicas[1:])
    gone = events[kinds.index("broker_gone")]
    assert summary["longest_without_leader_ms"] == moved["time_ms"] - gone["time_ms"]


def test_watch_folds_a_burst_and_loses_count_of_nothing(module_solo, tmp_path):
    with Running(Tool(module_solo), tmp_path / "watch", "watch") as watch:
        module_solo.create_topic("wide", partitions=300)

        def told():
            folded = re.findall(r"(\d+) more leader elected", watch.log())
            return watch.log().count("is led by") + sum(map(int, folded))

        wait_until(lambda: told() == 300, "every election to be told")
        assert len(watch.lines()) < 100


@pytest.mark.slow
def test_watch_and_ui_ride_out_a_zookeeper_restart(new_cluster, new_zookeeper, tmp_path):
    zookeeper = new_zookeeper()
    cluster = new_cluster(1, zookeeper=zookeeper)
    ui, get = status_page(cluster, tmp_path)

    with ui, Running(Tool(cluster), tmp_path / "watch", "watch", "--json") as watch:
        zookeeper.kill()
        watch.wait_event("zookeeper_lost")
        wait_until(lambda: '"connected":false' in get("/api/cluster")[1])
        zookeeper.start()
        cluster.create_topic("later")
        watch.wait_event("leader_elected", topic="later")
        wait_until(lambda: "later-0 is led by 1" in get("/api/cluster")[1])
        assert "may have been missed" in watch.wait_event("zookeeper_back")["text"]
        assert "may have been missed" in get("/api/cluster")[1]


def test_status_and_explain_follow_a_partition_down_to_offline(cluster):
    tool = Tool(cluster)
    topic = cluster.create_topic("t", assignment=[[1, 2, 3]])
    cluster.produce(topic, [b"a", b"b"])

    status = tool.json("status")
    assert (status["controller"], status["controller_epoch"]) == (cluster.controller().id, 1)
    [explained] = tool.json("explain", topic)
    assert [(log["end_offset"], log["lag"]) for log in explained["logs"]] == [(2, 0)] * 3
    assert (explained["high_watermark"], explained["failures_while_writable"]) == (2, 1)

    for broker, counts, acks_all in (
        (3, [1, 0, 0], True),
        (2, [1, 1, 0], False),
        (1, [0, 0, 1], False),
    ):
        cluster[broker].stop()
        status = tool.json("status", status=1)
        assert [status[key] for key in ("under_replicated", "below_minimum", "offline")] == counts
        [explained] = tool.json("explain", topic, 0)
        assert explained["acks_all"] is acks_all
        assert re.match(f"Start brokers? {broker}", explained["advice"])
    assert "No broker is up" in tool.text("status", "--timeout", 0, status=1)
    assert [row["topic"] for row in tool.json("topic", "list")] == [topic]

    for broker in cluster.brokers:
        broker.start(wait=False)
    assert tool.json("status", "--wait", "--brokers", 3)["healthy"]


@pytest.mark.parametrize("policy", ["delete", "compact"])
def test_verify_finds_one_changed_byte(cluster, policy):
    tool = Tool(cluster)
    topic = cluster.create_topic("t", assignment=[[1, 2, 3]], settings={"cleanup.policy": policy})
    lines = "".join(f"{number}:value-{number:03}\n" for number in range(200))
    cluster.kcat("-P", "-t", topic, "-K:", "-X", "batch.num.messages=50", input=lines)
    cluster.wait_identical(topic)
    wait_until(lambda: "1 partition, 200 offsets" in tool.text("verify"), "the whole log to pass")

    [segment] = cluster[3].segments(topic)
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(b"value-123"))
        file.write(b"V")

    [row] = tool.json("verify", topic, status=1)
    assert row["differs_at"] == 123
    assert "broker 3" in row["problem"]


def test_zk_shows_data_version_and_owner(module_solo):
    tool = Tool(module_solo)
    session = module_solo.znodes.stat("/controller").ephemeralOwner

    controller = tool.json("zk", "get", "/controller")

    assert controller["data"]["brokerid"] == 1
    assert controller["ephemeral_owner"] == f"{session:#x} (broker 1)"
    assert [(n["name"], n["version"]) for n in tool.json("zk", "ls", "/brokers/ids")] == [("1", 1)]
    paths = {node["path"] for node in tool.json("zk", "tree", "/config")}
    assert paths == set(module_solo.znodes.tree("/config"))


def test_text_from_the_cluster_cannot_steer_the_terminal(module_solo):
    module_solo.znodes.write("/odd", b"\x1b[2J\xc2\x9b\xff\nnext")

    for view in "get", "tree":
        shown = Tool(module_solo).text("zk", view, "/odd")
        assert "\\x1b[2J" in shown and "\\x0anext" in shown and shown.isascii()
        assert "\x1b" not in shown


def test_a_broker_alone_leads_to_every_view(module_solo, topic):
    by_zookeeper, by_broker = Tool(module_solo), Tool(module_solo)
    by_broker.address = ["-b", module_solo.bootstrap]

    for view in ["explain", topic], ["topic", "describe", topic], ["zk", "get", "/cluster/id"]:
        assert by_broker.json(*view) == by_zookeeper.json(*view)
    assert "one broker's view" in by_broker.text("status")
    assert "one broker's view" not in by_zookeeper.text("status")


def test_the_status_page_only_reads_and_keeps_secrets(module_solo, topic, tmp_path):
    module_solo.znodes.write("/config/users/alice", b"sesame")
    ui, get = status_page(module_solo, tmp_path)

    with ui:
        assert topic in get("/api/cluster")[1]
        wait_until(lambda: get("/api/groups")[1] == "[]", "the brokers to be asked")
        wait_until(lambda: "may hold secrets" in get("/api/znode?path=/config/users/alice")[1])
        assert get("/api/znode?path=no//path")[0] == 400
        assert get("/", host="elsewhere.example")[0] == 403
        assert get("/absent")[0] == 404
        assert get("/", method="POST")[0] == 405
        assert "--listen" in Tool(module_solo).refusal("ui", "--listen", module_solo.bootstrap)
