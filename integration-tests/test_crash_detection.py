"""Failover on the evidence of a closed connection, and what a wrong suspicion costs.

Sessions here outlast any wait of the harness, so whatever passes did not wait for an expiry.
"""

import pytest

from harness import holds_for, wait_until
from harness.load import IDEMPOTENT_WRITER, Load
from harness.zookeeper import ENDLESS_SESSION


@pytest.mark.parametrize(
    "size, victims",
    [(3, [1]), (3, [0]), pytest.param(5, [0, 1], marks=pytest.mark.slow)],
    ids=["leader", "controller", "both"],
)
def test_writes_resume_without_waiting_for_a_killed_brokers_session(new_cluster, size, victims):
    cluster = new_cluster(size, ENDLESS_SESSION)
    brokers = [cluster.controller(), *cluster.others(cluster.controller())]
    # The first two lead a partition each. With five brokers, neither follows the other.
    ids = [broker.id for broker in brokers]
    assignment = [[leader, *[i for i in ids if i != leader][-2:]] for leader in ids[:2]]
    topic = cluster.create_topic("steady", assignment=assignment)
    cluster.wait_watched()

    with Load(cluster, topic, [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        for victim in victims:
            brokers[victim].kill()
        load.wait_progress()
        assert cluster.registered() == {broker.id for broker in cluster.live}

        cluster.start()
        for partition in range(2):
            cluster.wait_isr(topic, partition=partition)
        load.verify()


def test_a_frozen_broker_is_not_suspected(new_cluster):
    cluster = new_cluster(2, ENDLESS_SESSION)
    cluster.wait_watched()
    frozen = cluster.others(cluster.controller())[0]
    frozen.pause()
    holds_for(1, lambda: frozen.id in cluster.registered(), "it stays registered")


@pytest.mark.parametrize(
    "first", [2, pytest.param(1, marks=pytest.mark.slow)], ids=["leader", "controller"]
)
def test_a_wrong_suspicion_costs_one_election_and_no_record(new_cluster, new_proxy, first):
    cluster = new_cluster(settings=ENDLESS_SESSION, start=False)
    suspect = cluster[1]
    proxy = new_proxy(suspect.port)
    suspect.settings["advertised.listeners"] = f"PLAINTEXT://{proxy.address}"
    cluster[first].start()
    cluster.start()
    assert cluster.controller() is cluster[first]
    topic = cluster.create_topic("steady", assignment=[[1, 2, 3]])
    cluster.wait_watched()

    def elections():
        return cluster.state(topic)["leader_epoch"] + cluster.znodes.json("/controller_epoch") - 1

    def registrations():
        return suspect.log().count("registered as broker 1")

    def hang_up(_frame):
        raise ConnectionError

    with Load(cluster, topic, [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        proxy.on_request = hang_up
        proxy.cut()
        wait_until(lambda: registrations() == 2, "the suspect to register again")
        wait_until(elections, "a new leader or controller")
        holds_for(1, lambda: registrations() == 2, "an unreachable broker is left alone")

        proxy.heal()
        cluster.wait_isr(topic)
        load.wait_progress()
        load.verify()
    cluster.stop()  # While the proxy is still there.
