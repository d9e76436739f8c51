"""The controller's fences, its checks of what brokers ask, and znodes that it cannot read."""

import struct

import pytest

from harness import Error, apis, free_port, wait_until
from harness.admin_apis import (
    ALLOCATE_PRODUCER_IDS,
    ALTER_PARTITION,
    CONTROLLED_SHUTDOWN,
    CREATE_PARTITIONS,
    DELETE_TOPICS,
    LIST_REASSIGNMENTS,
)
from harness.cluster import state_path
from harness.connection import only_partition

ZOOKEEPER_MULTI = 14


def register_stand_in(cluster, broker_id):
    """Registers a broker at a port where nothing listens, and returns its epoch."""
    path = f"/brokers/ids/{broker_id}"
    if cluster.znodes.stat(path):
        cluster.znodes.client.delete(path)
    cluster.znodes.write(path, {"version": 1, "host": "127.0.0.1", "port": free_port()})
    epoch = cluster.znodes.stat(path).czxid
    cluster[1].wait_log(f"broker {broker_id} is registered, with broker epoch {epoch}")
    return epoch


def test_only_the_controller_answers(cluster):
    other = cluster.others(cluster.controller())[0]
    with other.connect() as connection:
        for api, version, topic in (
            (apis.CREATE_TOPICS, 7, {"name": "t"}),
            (DELETE_TOPICS, 6, {"name": "t"}),
            (CREATE_PARTITIONS, 3, {"name": "t", "count": 2}),
        ):
            [result] = connection.call(api, version, topics=[topic]).topics
            assert result.error == Error.NOT_CONTROLLER
        for api in (LIST_REASSIGNMENTS, ALTER_PARTITION, ALLOCATE_PRODUCER_IDS):
            assert connection.call(api, 0).error == Error.NOT_CONTROLLER


def test_a_change_of_the_isr_is_checked_against_every_epoch(solo):
    epochs = {broker_id: register_stand_in(solo, broker_id) for broker_id in (7, 8)}
    solo.create_topic("t", assignment=[[7, 8, 9]])
    with solo[1].connect() as connection:
        topic_id = connection.topic_metadata("t").topic_id

    def propose(isr, leader_epoch, partition_epoch, version=3, **top):
        members = [{"broker_id": i, "broker_epoch": epochs.get(i, -1)} for i in isr]
        change = {"leader_epoch": leader_epoch, "partition_epoch": partition_epoch}
        change |= {"isr": isr, "isr_with_epochs": members}
        topics = [{"name": "t", "topic_id": topic_id, "partitions": [change]}]
        top = {"broker_id": 7, "broker_epoch": epochs[7], **top}
        with solo[1].connect() as connection:
            response = connection.call(ALTER_PARTITION, version, topics=topics, **top)
        return response.error or only_partition(response).error

    assert propose([7], 0, 0, broker_epoch=epochs[7] - 1) == Error.STALE_BROKER_EPOCH
    assert propose([7], 1, 0) == Error.NOT_CONTROLLER
    assert propose([8], 0, 0) == Error.INVALID_REQUEST
    assert propose([7], 0, 0, version=0) == Error.NONE
    assert propose([7], 0, 0, version=2) == Error.NONE, "a repeat changes nothing"
    assert propose([7, 8], 0, 0) == Error.INVALID_UPDATE_VERSION
    assert propose([7, 9], 0, 1) == Error.INELIGIBLE_REPLICA
    assert propose([7, 9], 0, 1, version=1) == Error.OPERATION_NOT_ATTEMPTED

    # The follower that caught up is not the one that is registered now.
    new_epoch = register_stand_in(solo, 8)
    assert propose([7, 8], 0, 1) == Error.INELIGIBLE_REPLICA
    assert solo.state("t")["isr"] == [7]
    epochs[8] = new_epoch
    assert propose([7, 8], 0, 1) == Error.NONE

    # A leader that registers anew has died and been born.
    epochs[7] = register_stand_in(solo, 7)
    wait_until(lambda: solo.state("t")["leader"] == 8, "the other replica to lead")
    assert propose([7], 0, 2) == Error.FENCED_LEADER_EPOCH


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_shutdown_is_refused_for_a_stranger_or_an_old_epoch(module_solo, version):
    ask = module_solo.ask_controller
    assert ask(CONTROLLED_SHUTDOWN, version, broker_id=9).error == Error.BROKER_NOT_AVAILABLE
    if version >= 2:
        response = ask(CONTROLLED_SHUTDOWN, version, broker_id=1, broker_epoch=1)
        assert response.error == Error.STALE_BROKER_EPOCH


def test_a_shutdown_under_a_future_epoch_does_not_bind_the_next_registration(solo):
    register_stand_in(solo, 7)
    solo.ask_controller(CONTROLLED_SHUTDOWN, 3, broker_id=7, broker_epoch=2**62)
    register_stand_in(solo, 7)
    solo.create_topic("t", assignment=[[7, 1]])
    assert solo.state("t")["leader"] == 7


def allocate(cluster):
    asker = {"broker_id": 1, "broker_epoch": cluster.broker_epoch(cluster[1])}
    block = cluster.ask_controller(ALLOCATE_PRODUCER_IDS, 0, **asker)
    assert (block.error, block.count) == (Error.NONE, 1000)
    return block.first_id


def test_producer_id_blocks_never_overlap(solo):
    assert [allocate(solo), allocate(solo)] == [0, 1000]
    solo[1].restart()
    assert allocate(solo) == 2000
    stored = {"version": 1, "broker": 1, "block_start": "2000", "block_end": "2999"}
    assert solo.znodes.json("/latest_producer_id_block") == stored
    stale = solo.ask_controller(ALLOCATE_PRODUCER_IDS, 0, broker_id=1, broker_epoch=1)
    assert stale.error == Error.STALE_BROKER_EPOCH


def test_no_producer_id_and_no_controller_epoch_is_guessed_from_a_malformed_znode(solo):
    asker = {"broker_id": 1, "broker_epoch": solo.broker_epoch(solo[1])}
    solo.znodes.write("/latest_producer_id_block", b'{"block_end":999}')
    refusal = solo.ask_controller(ALLOCATE_PRODUCER_IDS, 0, **asker)
    assert refusal.error == Error.UNKNOWN_SERVER_ERROR
    solo[1].wait_log('cannot use znode .*/latest_producer_id_block: "block_end" is not')

    solo.znodes.write("/controller_epoch", b"seven")
    solo.znodes.client.delete("/controller")
    solo[1].wait_log("cannot use znode .*/controller_epoch: it must hold a number")
    solo.znodes.write("/controller_epoch", b"7")
    solo[1].wait_log("elected controller, in epoch 8")


def test_a_new_controller_trusts_no_state_that_changed_behind_its_brokers_back(solo):
    register_stand_in(solo, 7)
    solo.create_topic("t", assignment=[[1, 7], [1, 7]])
    solo.znodes.write(state_path("t"), {**solo.state("t"), "leader": 7, "leader_epoch": 5})
    solo.znodes.client.delete("/controller")

    with solo[1].connect() as connection:
        wait_until(
            lambda: [p.leader for p in connection.topic_metadata("t").partitions] == [7, 1],
            "the stored leaders to be announced",
        )
    solo.znodes.client.delete("/brokers/ids/7")


def test_a_controller_whose_epoch_has_passed_changes_nothing(solo):
    solo.create_topic("t", assignment=[[1]])
    # What a successor's election does, without the watch on /controller to give it away.
    solo.znodes.write("/controller_epoch", b"5")
    solo.znodes.write("/brokers/topics/late", {"version": 1, "partitions": {"0": [1]}})

    solo[1].wait_log("no longer the controller: /controller_epoch has changed")
    assert solo.leader("late").id == 1
    assert solo.state("late")["controller_epoch"] == 6


@pytest.mark.slow
def test_a_frozen_controller_is_replaced_and_wakes_as_an_ordinary_broker(new_cluster):
    cluster = new_cluster(3, {"zookeeper.session.timeout.ms": 4000})
    frozen, _, _ = cluster.create_topic_with_controller_at("t", 0)
    frozen.pause()
    successor, leader = cluster.controller(), cluster.leader("t")
    frozen.resume()

    frozen.wait_log("no longer the controller")
    cluster.wait_isr("t")
    assert (cluster.controller(), cluster.leader("t")) == (successor, leader)
    assert cluster.state("t")["controller_epoch"] == int(cluster.znodes.data("/controller_epoch"))


@pytest.mark.slow
def test_every_kind_of_write_survives_the_loss_of_its_reply(new_cluster, new_proxy):
    solo = new_cluster(1, start=False)
    proxy = new_proxy(int(solo.zookeeper.address.rpartition(":")[2]))
    solo[1].settings["zookeeper.connect"] = proxy.address + solo.chroot
    paths = [b"/controller_epoch", b"/config/topics/t", b"/t/partitions/0/state", b'"1":[1]']
    paths += [b"/latest_producer_id_block", b"/admin/delete_topics/t"]
    doomed_calls = set()

    def note_call(frame):
        matches = [path for path in paths if path in frame]
        # The creation of a base path is no write of the controller's.
        is_controllers = b"_epoch" in frame or b"block_end" in frame
        if matches and struct.unpack(">i", frame[4:8]) == (ZOOKEEPER_MULTI,) and is_controllers:
            paths.remove(matches[0])
            doomed_calls.add(frame[:4])
        elif matches == [b"/config/topics/t"] and b"topic_id" in frame:
            paths.remove(matches[0])
            doomed_calls.add(frame[:4])
        return True

    def lose_reply(frame):
        if frame[:4] in doomed_calls:
            doomed_calls.remove(frame[:4])
            raise ConnectionError
        return True

    proxy.on_request, proxy.on_reply = note_call, lose_reply
    solo.start().create_topic("t")
    assert solo.znodes.data("/controller_epoch") == b"1"
    assert solo.state("t")["leader_epoch"] == 0
    growth = solo.ask_controller(CREATE_PARTITIONS, 3, topics=[{"name": "t", "count": 2}])
    assert growth.topics[0].error == Error.NONE
    assert allocate(solo) == 1000, "the block in doubt is skipped"
    assert solo.ask_controller(DELETE_TOPICS, 5, topic_names=["t"]).topics[0].error == Error.NONE
    assert not solo.znodes.children("/brokers/topics")
    assert not paths and not doomed_calls


def test_a_malformed_znode_is_reported_and_harms_only_what_it_describes(solo):
    for name in ("good", "bad-state", "bad-topic"):
        solo.create_topic(name, partitions=2)
        solo.produce(name, [name])
    solo[1].stop()
    originals = {
        p: solo.znodes.data(p) for p in (state_path("bad-state"), "/brokers/topics/bad-topic")
    }
    others = ["/brokers/ids/7", "/admin/reassign_partitions", "/admin/preferred_replica_election"]
    others += ["/log_dir_event_notification/log_dir_event_0000000000", "/odradek/eligible/good-0"]
    for path in (*originals, *others):
        solo.znodes.write(path, b'{"version":1,')

    solo[1].start()
    for path in (*originals, *others):
        solo[1].wait_log(f"cannot use znode {solo.chroot}{path}: .*not valid JSON")
    solo.leader("good")
    assert solo.consume("good") == [b"good"]
    assert solo.leader("bad-state", 1).id == 1
    solo.create_topic("new")

    for path, data in originals.items():
        solo.znodes.write(path, data)
    for name in ("bad-state", "bad-topic"):
        solo.leader(name)
        assert solo.consume(name) == [name.encode()]
