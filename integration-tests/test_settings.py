"""Where settings come from, how wrong ones are met, and how changes spread."""

import json
import re
import shutil
import sys

import pytest

from harness import Error, holds_for, wait_until
from harness.broker import BUILD, ROOT
from harness.clients import run
from harness.records import encode_batch
from harness.settings import BROKER, DELETE, FROM_FILE, TOPIC, alter, describe, send_edit

LARGE = encode_batch([b"x" * 2000])


def write_and_announce(cluster, entity, data):
    """As a script would."""
    cluster.znodes.write(f"/config/{entity}", data)
    notice = json.dumps({"version": 2, "entity_path": entity}).encode()
    cluster.znodes.client.create("/config/changes/config_change_", notice, sequence=True)


def node(settings):
    return {"version": 1, "config": settings}


def wait_for_produce(broker, topic, error, partition=0):
    """Shows the setting in force. DescribeConfigs would read ZooKeeper afresh."""
    with broker.connect() as connection:
        wait_until(
            lambda: connection.produce(topic, LARGE, partition).error == error,
            f"{broker} to answer {error!r}",
        )


def test_a_wrong_setting_stops_the_start_and_names_its_line(new_cluster):
    broker = new_cluster(1, {"num.partitions": "many"}, start=False)[1]

    message = broker.start_and_fail()

    line = broker.settings_path.read_text().splitlines().index("num.partitions=many") + 1
    assert f"{broker.settings_path}:{line}: num.partitions must be a whole number from 1" in message
    assert not broker.data_dir.exists()


def test_variables_set_settings_and_service_links_do_no_harm(new_cluster):
    cluster = new_cluster(1, {"num.partitions": 2, "broker.rack": "file"}, start=False)
    cluster[1].env = {
        "KAFKA_PORT": "tcp://127.0.0.1:9092",
        "KAFKA_CFG_NUM_PARTITIONS": "4",
        "KAFKA_BROKER_RACK": "variable",
        "KAFKA_LOG_RETENTON_HOURS": "1",
    }
    cluster[1].arguments = ["--override", "broker.rack=override"]

    cluster.start().create_topic("t", partitions=-1)

    assert len(cluster.znodes.json("/brokers/topics/t")["partitions"]) == 4
    assert cluster.znodes.json("/brokers/ids/1")["rack"] == "override"
    assert re.search("WARN.*KAFKA_LOG_RETENTON_HOURS.*log.retention.hours[?]", cluster[1].log())
    assert "KAFKA_PORT" not in cluster[1].log()


def test_the_example_file_starts_a_broker_however_it_was_saved(new_cluster):
    broker = new_cluster(1, start=False)[1]
    text = (ROOT / "conf/server.properties").read_text() + "broker.rack : Zürich  \n"
    broker.settings_path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    local = ["listeners", "log.dirs", "zookeeper.connect"]
    overrides = [f"--override={key}={broker.settings[key]}" for key in local]

    broker.spawn([str(BUILD / "odradek-broker"), str(broker.settings_path), *overrides])
    broker.wait_ready()

    with broker.connect() as connection:
        found = describe(connection, BROKER, 1)
    assert (found["broker.rack"].value, found["broker.rack"].source) == ("Zürich", FROM_FILE)
    assert found["min.insync.replicas"].value == "2"
    assert "server.properties" not in broker.log(), "no setting of the example draws a remark"


def test_a_change_reaches_every_broker(cluster):
    topic = cluster.create_topic("t", assignment=[[1], [2], [3]])

    def every_broker_answers(error):
        for partition, broker in enumerate(cluster.brokers):
            wait_for_produce(broker, topic, error, partition)

    with cluster[1].connect() as connection:
        assert not alter(connection, BROKER, "", {"message.max.bytes": "1000"}).error
        every_broker_answers(Error.MESSAGE_TOO_LARGE)
        assert not alter(connection, TOPIC, topic, {"max.message.bytes": "9000"}).error
        every_broker_answers(Error.NONE)

    write_and_announce(cluster, f"topics/{topic}", node({}))
    every_broker_answers(Error.MESSAGE_TOO_LARGE)

    write_and_announce(cluster, "brokers/2", node({"message.max.bytes": "9000"}))
    wait_for_produce(cluster[2], topic, Error.NONE, 1)
    cluster[3].restart()
    wait_for_produce(cluster[3], topic, Error.MESSAGE_TOO_LARGE, 2)


def test_a_quota_on_an_address_is_said_to_be_ignored(solo):
    write_and_announce(solo, "ips/127.0.0.9", node({"connection_creation_rate": "1"}))
    solo[1].wait_log("WARN.*/config/ips/127.0.0.9 is ignored")

    solo[1].restart()

    solo[1].wait_log("WARN.*/config/ips is ignored")


def test_edits_that_race_all_count(module_solo, topic):
    keys = ["retention.ms", "segment.ms", "flush.ms", "delete.retention.ms", "retention.bytes"]
    connections = [module_solo[1].connect() for _ in keys]

    for connection, key in zip(connections, keys):
        send_edit(connection, TOPIC, topic, {key: "86400000"})
    for connection in connections:
        with connection:
            assert not connection.receive().results[0].error

    assert set(module_solo.znodes.json(f"/config/topics/{topic}")["config"]) == set(keys)


def test_changes_are_followed_after_their_notifications_were_wiped(module_solo, topic):
    write_and_announce(module_solo, f"topics/{topic}", node({"max.message.bytes": "1000"}))
    wait_for_produce(module_solo[1], topic, Error.MESSAGE_TOO_LARGE)

    module_solo.znodes.client.delete("/config/changes", recursive=True)
    wait_until(lambda: module_solo.znodes.stat("/config/changes"), "the parent to be made anew")

    write_and_announce(module_solo, f"topics/{topic}", node({}))
    wait_for_produce(module_solo[1], topic, Error.NONE)


@pytest.mark.parametrize("data", [b'{"config":', node({"retention.ms": "for ever"})])
def test_a_broken_znode_deletes_nothing_until_it_is_corrected(new_cluster, data):
    cluster = new_cluster(1, {"log.retention.ms": 1, "log.retention.check.interval.ms": 10})
    topic = cluster.create_topic("t", settings={"retention.ms": -1})
    cluster.produce(topic, [b"kept"])

    write_and_announce(cluster, "topics/t", data)
    cluster[1].restart()

    cluster[1].wait_log("ERROR.*/config/topics/t.*until that is corrected")
    cluster.leader(topic)
    with cluster[1].connect() as connection:
        holds_for(0.3, lambda: connection.list_offset(topic, -2).offset == 0, "the record stays")
        write_and_announce(cluster, "topics/t", node({}))
        wait_until(lambda: connection.list_offset(topic, -2).offset == 1, "the record to expire")


@pytest.mark.slow
def test_settings_are_described_but_not_altered_while_zookeeper_is_away(new_cluster, new_zookeeper):
    zookeeper = new_zookeeper()
    cluster = new_cluster(1, {"zookeeper.session.timeout.ms": 2000}, zookeeper)
    topic = cluster.create_topic("t", settings={"retention.ms": 1000})
    cluster.leader(topic)

    zookeeper.kill()

    with cluster[1].connect() as connection:
        assert describe(connection, TOPIC, topic)["retention.ms"].value == "1000"
        result = alter(connection, TOPIC, topic, {"retention.ms": None}, DELETE)
        assert result.error == Error.REQUEST_TIMED_OUT
        zookeeper.start()
        wait_until(lambda: not alter(connection, TOPIC, topic, {"retention.ms": "5"}).error)


def test_the_reference_page_is_current(tmp_path):
    page = shutil.copy(ROOT / "docs/settings.md", tmp_path)
    table = run(BUILD / "odradek", "settings", "--json").stdout

    run(sys.executable, ROOT / "mk/settings_page.py", page, input=table)

    current = (ROOT / "docs/settings.md").read_text()
    assert (tmp_path / "settings.md").read_text() == current, "run make settings-page"


def test_every_honoured_setting_is_read_by_the_broker():
    """A row fills its field whether or not anything looks at it."""
    folder = ROOT / "broker/config"
    rows = "".join(path.read_text() for path in folder.glob("rows_*.c"))
    fields = set(re.findall(r"_FIELD\(\w+,\s+(\w+)\)", rows))
    users = [
        path
        for path in (ROOT / "broker").rglob("*.c")
        if not path.stem.endswith(("_test", "_testing"))
        and (path.parent != folder or path.stem in ("topic_config", "budget", "connection_limits"))
    ]
    code = "".join(path.read_text() for path in users)
    read = set(re.findall(r"(?:->|\.)(\w+)\b(?! = )", code))

    assert len(fields) > 80
    assert not fields - read, f"nothing reads {sorted(fields - read)}"
