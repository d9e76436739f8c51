"""Brokers die and freeze under acks=all load."""

import pytest

from harness import Error, wait_until
from harness.load import Load
from harness.records import decode_values, encode_batch
from harness.state_watch import StateWatch

SHORT_SESSION = {"zookeeper.session.timeout.ms": 3000}

# A place in the partition's assignment: the leader's is 0.
ROLES = {
    "leader": {"victim": 0, "controller": 1},
    "leader and controller": {"victim": 0, "controller": 0},
    "follower and controller": {"victim": 1, "controller": 1},
    "other follower": {"victim": 2, "controller": 1},
}


@pytest.mark.parametrize("role", ROLES)
def test_a_killed_broker_costs_no_acknowledged_record(new_cluster, role):
    cluster = new_cluster(settings={"zookeeper.session.timeout.ms": 6000})
    replicas = cluster.create_topic_with_controller_at("t", ROLES[role]["controller"])
    victim = replicas[ROLES[role]["victim"]]
    survivors = [broker for broker in replicas if broker is not victim]
    was_controller = victim is cluster.controller()
    controller_epoch = cluster.znodes.json("/controller_epoch")
    watch = StateWatch(cluster, "t")

    with Load(cluster, "t") as load:
        load.wait_progress()
        victim.kill()

        cluster.wait_isr("t", survivors)
        assert cluster.leader("t") is survivors[0]
        assert cluster.registered() == {broker.id for broker in survivors}
        assert cluster.controller() in survivors
        assert cluster.znodes.json("/controller_epoch") == controller_epoch + was_controller
        assert cluster.state("t")["leader_epoch"] > 0
        load.wait_progress()

        victim.start()
        cluster.wait_isr("t")
        load.wait_progress()
        load.verify()

    watch.verify()
    assert {len(state["isr"]) for state in watch.states} == {2, 3}


def test_each_broker_in_turn_is_killed_and_restarted_at_once(new_cluster):
    cluster = new_cluster(settings={**SHORT_SESSION, "log.segment.bytes": 4096})
    cluster.create_topic("t", partitions=3)
    watches = [StateWatch(cluster, "t", partition) for partition in range(3)]

    with Load(cluster, "t") as load:
        for broker in cluster.brokers:
            load.wait_progress()
            broker.kill()
            broker.start()
        for partition in range(3):
            cluster.wait_isr("t", partition=partition)
        load.wait_progress()
        load.verify()

    for watch in watches:
        watch.verify()


@pytest.mark.parametrize("controller_place", [0, 1], ids=["also controller", "only leader"])
def test_a_leader_that_wakes_after_its_successor_acknowledges_nothing(
    new_cluster, controller_place
):
    cluster = new_cluster(settings=SHORT_SESSION)
    zombie, *_ = cluster.create_topic_with_controller_at("t", controller_place)
    cluster.produce("t", [b"before"])
    first_registration = cluster.znodes.stat(f"/brokers/ids/{zombie.id}").czxid

    with zombie.connect() as connection:
        connection.topic_metadata("t")
        zombie.pause()
        connection.send_produce("t", encode_batch([b"stale"]))
        assert cluster.leader("t") is not zombie
        cluster.produce("t", [b"after"])
        zombie.resume()
        assert connection.receive_partition().error == Error.NOT_LEADER_OR_FOLLOWER

    cluster.wait_isr("t")
    assert cluster.znodes.stat(f"/brokers/ids/{zombie.id}").czxid > first_registration
    assert decode_values(cluster.wait_identical("t")) == [b"before", b"after"]


def test_a_leader_that_may_be_deposed_does_not_call_its_successors_clients_wrong(
    new_cluster, new_proxy
):
    cluster = new_cluster(settings=SHORT_SESSION, start=False)
    zombie = cluster[1]
    proxy = new_proxy(cluster.zookeeper.servers[0].port)
    zombie.settings["zookeeper.connect"] = proxy.address + cluster.chroot
    cluster.start().create_topic("t", assignment=[[1, 2, 3]])

    def write(connection, sequence):
        batch = encode_batch([b"v"], producer_id=7, producer_epoch=0, base_sequence=sequence)
        return connection.produce("t", batch).error

    def answers_to_a_client_that_is_ahead(connection):
        return write(connection, 9), connection.fetch("t", 9).error

    final = (Error.OUT_OF_ORDER_SEQUENCE_NUMBER, Error.OFFSET_OUT_OF_RANGE)
    with zombie.connect() as connection:
        assert write(connection, 0) == Error.NONE
        assert answers_to_a_client_that_is_ahead(connection) == final

        proxy.on_request = lambda _frame: False
        zombie.wait_log("lost the connection to ZooKeeper")
        wait_until(lambda: cluster.state("t")["leader"] == 2, "the successor")
        assert answers_to_a_client_that_is_ahead(connection) == (Error.NOT_LEADER_OR_FOLLOWER,) * 2

        proxy.heal()
        cluster.wait_isr("t")
        cluster[2].stop()
        assert cluster.leader("t") is zombie
        assert answers_to_a_client_that_is_ahead(connection) == final


def test_a_returning_leader_drops_what_only_it_held(new_cluster):
    cluster = new_cluster(settings={"zookeeper.session.timeout.ms": 6000})
    leader, *followers = cluster.create_topic_with_controller_at("t", 1)
    cluster.produce("t", [b"shared"])

    for follower in followers:
        follower.pause()
    with leader.connect() as connection:
        # The first may ride on a fetch that was already waiting. The second cannot.
        for value in b"perhaps shared", b"never shared":
            assert connection.produce("t", encode_batch([value * 50_000]), acks=1).error == 0
    leader.kill()
    for follower in followers:
        follower.resume()
    cluster.leader("t")
    cluster.produce("t", [b"new"])
    leader.start()

    cluster.wait_isr("t")
    values = decode_values(cluster.wait_identical("t"))
    assert (values[0], values[-1]) == (b"shared", b"new")
    assert b"never shared" * 50_000 not in values


def test_the_log_says_why_the_leader_and_the_isr_changed(new_cluster):
    cluster = new_cluster(settings=SHORT_SESSION)
    leader, controller, _ = cluster.create_topic_with_controller_at("t", 1)
    seen = len(controller.log())

    leader.kill()

    wait_until(lambda: "t-0" in controller.log()[seen:], "the controller to name the partition")
    line = next(line for line in controller.log()[seen:].splitlines() if "t-0" in line)
    assert "leader" in line and "ISR" in line and f"broker {leader.id}" in line
