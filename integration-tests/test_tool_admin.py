"""odradek topic, group, elect, reassign and dump, and the mistakes that people make with them."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import free_port, wait_until
from harness.clients import run
from harness.tool import ODRADEK, Tool


@pytest.fixture
def tool(module_solo):
    return Tool(module_solo)


def test_a_topic_is_created_altered_and_deleted(module_solo, tool):
    tool.text("topic", "create", "life", "-p", 2, "--set", "retention.ms=1000", "-s", "flush.ms=5")
    tool.text("topic", "alter", "life", "-p", 3, "--set=retention.ms=2000", "--unset", "flush.ms")

    described = tool.json("topic", "describe", "life")
    assert len(described["partitions"]) == 3
    own = [
        (row["setting"], row["value"]) for row in described["settings"] if row["source"] == "topic"
    ]
    assert own == [("retention.ms", "2000")]

    tool.text("topic", "delete", "life", "--yes")
    wait_until(lambda: not module_solo.znodes.stat("/brokers/topics/life"), "the topic to go")


def test_what_destroys_data_needs_consent(module_solo, tool, topic):
    before = module_solo.znodes.data(f"/config/topics/{topic}")

    assert "--yes" in tool.refusal("topic", "delete", topic)
    assert "--yes" in tool.refusal("topic", "alter", topic, "--set", "retention.ms=1")
    unclean = "unclean.leader.election.enable=true"
    assert "--yes" in tool.refusal("topic", "alter", topic, "--set", unclean)

    assert module_solo.znodes.data(f"/config/topics/{topic}") == before


def test_an_address_that_leads_to_another_cluster_is_not_used(module_solo, topic, solo):
    solo.create_topic(topic)
    registration = solo.znodes.json("/brokers/ids/1")
    solo[1].pause()
    elsewhere = [f"PLAINTEXT://{module_solo.bootstrap}"]
    solo.znodes.write("/brokers/ids/1", {**registration, "endpoints": elsewhere})

    assert "another cluster" in Tool(solo).refusal("topic", "delete", topic, "--yes")

    assert module_solo.znodes.stat(f"/brokers/topics/{topic}")
    solo.znodes.write("/brokers/ids/1", registration)


def on_a_terminal(tool, *words, typed=b"", env=None):
    """Returns the exit status and what the terminal showed."""
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    command = [str(ODRADEK), *words, *tool.address]
    env = {"TERM": "xterm", **(env or {})}
    done = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, timeout=60)
    os.close(theirs)
    shown = b""
    try:
        while more := os.read(ours, 4096):
            shown += more
    except OSError:  # How a terminal says that its other end has closed.
        pass
    os.close(ours)
    return done.returncode, shown.decode()


def test_on_a_terminal_it_asks(module_solo, tool, topic):
    for answer, status in (b"n\n", 2), (b"y\n", 0):
        assert module_solo.znodes.stat(f"/brokers/topics/{topic}")
        outcome, shown = on_a_terminal(tool, "topic", "delete", topic, typed=answer)
        assert (outcome, "Go ahead? [y/N]" in shown) == (status, True)


def test_colour_is_for_terminals_that_want_it(tool):
    assert "\x1b[" in on_a_terminal(tool, "status")[1]
    assert "\x1b[" not in on_a_terminal(tool, "status", env={"NO_COLOR": "1"})[1]
    assert "\x1b[" not in tool.run("status").stdout


def test_a_groups_lag_is_shown_and_its_offsets_are_reset(module_solo, tool, topic):
    module_solo.produce(topic, [b"a", b"b"])
    module_solo.kcat("-G", "billing", "-o", "beginning", "-e", topic)
    module_solo.produce(topic, [b"c"])

    def offsets():
        [row] = tool.json("group", "describe", "billing")["partitions"]
        return row["committed"], row["end"], row["lag"]

    assert [(g["group"], g["state"]) for g in tool.json("group", "list")] == [("billing", "Empty")]
    assert "Did you mean billing?" in tool.refusal("group", "describe", "biling")
    assert "--yes" in tool.refusal("group", "reset", "billing", topic, "--to", "earliest")
    assert offsets() == (2, 3, 1)
    for to, offset in ("earliest", 0), (1, 1), (99, 3):
        tool.text("group", "reset", "billing", topic, "--to", to, "--yes")
        assert offsets() == (offset, 3, 3 - offset)


def test_replicas_are_spread_drained_and_led_as_planned(cluster):
    tool = Tool(cluster)
    topic = cluster.create_topic("t", assignment=[[1, 2]] * 3)
    cluster.produce(topic, [b"kept"])

    def placed():
        return [[broker.id for broker in cluster.replicas(topic, p)] for p in range(3)]

    plan = tool.json("reassign", "rebalance")
    assert placed() == [[1, 2]] * 3
    assert "moves have ended" in tool.text("reassign", "rebalance", "--apply")
    assert all(placed()[move["partition"]] == move["to"] for move in plan)
    assert sorted(sum(placed(), [])) == [1, 1, 2, 2, 3, 3]

    tool.text("elect")
    assert sorted(cluster.leader(topic, p).id for p in range(3)) == [1, 2, 3]

    tool.text("reassign", "drain", 1, "--apply")
    assert [sorted(replicas) for replicas in placed()] == [[2, 3]] * 3
    assert cluster.consume(topic) == [b"kept"]


def test_a_move_that_is_stuck_can_be_seen_and_cancelled(cluster):
    tool = Tool(cluster)
    source, target = cluster.others(cluster.controller())
    topic = cluster.create_topic("t", assignment=[[source.id]])
    target.pause()
    move = {"topic": topic, "partition": 0, "replicas": [target.id]}
    cluster.znodes.write("/admin/reassign_partitions", {"version": 1, "partitions": [move]})

    [moving] = wait_until(lambda: tool.json("reassign", "progress"), "the move to begin")
    assert (moving["adding"], moving["removing"]) == ([target.id], [source.id])
    assert "moving already" in tool.refusal("reassign", "drain", 1)

    tool.text("reassign", "cancel")
    wait_until(lambda: cluster.replicas(topic) == [source], "the move to be undone")


def test_an_unclean_election_is_advised_and_needs_consent(new_cluster):
    cluster = new_cluster(2)
    tool = Tool(cluster)
    topic = cluster.create_topic("t", assignment=[[1, 2]])
    cluster[2].stop()
    cluster.wait_isr(topic, [cluster[1]])
    cluster[1].stop()
    cluster[2].start()

    [explained] = tool.json("explain", topic)
    assert re.match("Start broker 1.*odradek elect t 0 --unclean", explained["advice"])
    assert "may lose acknowledged records" in tool.refusal("elect", topic, 0, "--unclean")

    tool.text("elect", topic, 0, "--unclean", "--yes")
    assert cluster.leader(topic) is cluster[2]


def dump(path, *options, status=0):
    done = run(ODRADEK, "dump", path, "--json", *options, check=False)
    assert done.returncode == status, done
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_dump_reads_a_partitions_files_and_finds_damage(solo):
    topic = solo.create_topic("t", settings={"index.interval.bytes": 1})
    client = {"enable.idempotence": True, "compression.type": "gzip"}
    for value in b"one", b"two" * 100:
        solo.produce(topic, [value], settings=client)
    solo[1].stop()
    [segment] = solo[1].segments(topic)

    first, second = dump(segment)[0]
    assert (second["first"], second["position"], second["codec"]) == (1, first["bytes"], "gzip")
    assert [row["value"] for row in dump(segment, "--records")[0]] == ["one", "two" * 100]
    assert dump(segment.with_suffix(".index"))[0] == [{"offset": 1, "position": first["bytes"]}]
    assert dump(segment.with_suffix(".timeindex"))[0][-1]["timestamp"] == second["max_timestamp"]
    producers = dump(max(segment.parent.glob("*.snapshot")))[0]
    assert {row["producer"] for row in producers} == {first["producer"], second["producer"]}

    whole = segment.read_bytes()
    for damaged, complaint in (whole[:-1], "cut short"), (whole[:-1] + b"?", "fails its checksum"):
        segment.write_bytes(damaged)
        assert re.search(f"at byte {first['bytes']}: .*{complaint}", dump(segment, status=1)[1])


@pytest.mark.parametrize(
    "words, advice",
    [
        ("stauts", "Did you mean status?"),
        ("topic lsit", "Did you mean topic list?"),
        ("status --wiat", "Did you mean --wait?"),
        ("explain", "needs TOPIC"),
        ("topic create a/b", "only ASCII letters"),
        ("topic create t --replicas 9", "cannot create t"),
        ("topic create t --partitions many", "a whole number"),
        ("topic create t --set retention.m=1", "Did you mean retention.ms?"),
        ("zk get /controler", "Did you mean /controller?"),
        ("reassign drain 9", "no broker 9"),
    ],
)
def test_a_mistake_gets_one_line_with_the_way_out(tool, words, advice):
    assert advice in tool.refusal(*words.split())


def test_a_misspelt_topic_or_chroot_is_set_right(module_solo, tool, topic):
    assert f"Did you mean {topic}?" in tool.refusal("explain", topic + "x")
    assert "from 0 to 0" in tool.refusal("explain", topic, 1)

    tool.address[1] += "x"
    for view in "status", "watch":
        assert f"Did you mean -z {module_solo.zookeeper.address}/cluster-" in tool.refusal(view)


@pytest.mark.parametrize("option", ["-z", "-b"])
def test_an_unreachable_cluster_is_named(tool, option):
    tool.address = [option, f"127.0.0.1:{free_port()}"]

    for view in ["status"], ["watch"], ["group", "list"]:
        assert f"{tool.address[1]}: nothing listens there" in tool.refusal(*view)


def test_every_command_has_help_with_an_example():
    names = re.findall(r"^  (\w+(?: \w+)?)  ", run(ODRADEK, "--help").stdout, re.MULTILINE)

    assert len(names) > 20
    for name in names:
        assert f"\nExample: odradek {name}" in run(ODRADEK, *name.split(), "--help").stdout
