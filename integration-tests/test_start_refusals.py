"""A broker that must not run says why, and leaves everything as it found it."""

import shutil
import socket

import pytest

from harness.ports import LOOPBACK

SHORT_SESSION = {"zookeeper.session.timeout.ms": 1000}


def data_of(broker):
    return {name: content for name, content in broker.files().items() if name != ".lock"}


def test_a_port_in_use_is_named_and_nothing_is_created(new_cluster):
    cluster = new_cluster(1, start=False)
    with socket.create_server((LOOPBACK, cluster[1].port)):
        printed = cluster[1].start_and_fail()

    assert f"{cluster[1].address}: Address already in use" in printed
    assert not cluster[1].data_dir.exists()
    assert cluster.znodes.stat("/") is None


def test_a_locked_log_directory_is_left_to_its_holder(solo):
    topic = solo.create_topic("kept")
    solo.produce(topic, ["one"])
    registration = solo.znodes.stat("/brokers/ids/1")
    intruder = solo.add_broker({"broker.id": 1, "log.dirs": solo[1].data_dir})

    for _ in range(2):  # The first attempt must not have removed the lock.
        printed = intruder.start_and_fail()
        assert str(solo[1].data_dir) in printed and "lock" in printed

    assert solo.produce(topic, ["two"]) == [1]
    assert solo.znodes.stat("/brokers/ids/1") == registration


def test_a_second_live_broker_with_the_same_id_gives_up(solo):
    registration = solo.znodes.stat("/brokers/ids/1")
    blank = solo.add_broker({"broker.id": 1, **SHORT_SESSION})
    # A copy of the disk even holds the password of the live broker's session.
    clone = solo.add_broker({"broker.id": 1, **SHORT_SESSION})
    shutil.copytree(solo[1].data_dir, clone.data_dir)
    copied = data_of(clone)

    blank.start(wait=False)
    clone.start_and_fail()

    assert blank.wait_exit() != 0
    for twin in blank, clone:
        assert f"id 1 is in use by a live broker at PLAINTEXT://{solo[1].address}" in twin.log()
    assert data_of(blank) == {}
    assert data_of(clone) == copied
    assert solo.znodes.stat("/brokers/ids/1") == registration


@pytest.mark.parametrize("other_is_founded", [True, False])
def test_another_clusters_data_is_refused_untouched(solo, new_cluster, other_is_founded):
    topic = solo.create_topic("kept")
    solo.produce(topic, ["one"])
    solo.stop()
    other = new_cluster(1, start=other_is_founded)
    other.stop()
    files, znodes = data_of(solo[1]), other.znodes.tree()

    solo[1].settings["zookeeper.connect"] = other.settings["zookeeper.connect"]
    printed = solo[1].start_and_fail()

    found = other.znodes.json("/cluster/id")["id"] if other_is_founded else "no cluster"
    assert solo.znodes.json("/cluster/id")["id"] in printed and found in printed
    assert "zookeeper.connect" in printed and "ZooKeeper has lost its data" in printed
    assert (data_of(solo[1]), other.znodes.tree()) == (files, znodes)

    solo[1].settings["zookeeper.connect"] = solo.settings["zookeeper.connect"]
    solo.start()
    assert solo.consume(topic) == [b"one"]


def test_another_brokers_data_is_refused_untouched(solo):
    solo.stop()
    files = data_of(solo[1])
    solo[1].settings["broker.id"] = 5

    printed = solo[1].start_and_fail()

    assert "broker.id" in printed and "meta.properties" in printed
    assert data_of(solo[1]) == files
