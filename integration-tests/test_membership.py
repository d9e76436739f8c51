"""A broker's registration, through restarts, expired sessions and lost replies."""

import time

from harness import wait_until
from harness.zookeeper import ENDLESS_SESSION, SHORT_SESSION


def epoch_of(cluster, broker_id):
    stat = cluster.znodes.stat(f"/brokers/ids/{broker_id}")
    return stat.czxid if stat else -1


def test_the_registration_is_kafkas_and_ends_with_a_clean_stop(new_cluster):
    cluster = new_cluster(1, {"broker.rack": "r1", **ENDLESS_SESSION})
    node = cluster.znodes.json("/brokers/ids/1")

    assert abs(int(node.pop("timestamp")) / 1000 - time.time()) < 600
    assert node == {
        "version": 5,
        "host": cluster[1].host,
        "port": cluster[1].port,
        "endpoints": [f"PLAINTEXT://{cluster[1].address}"],
        "listener_security_protocol_map": {"PLAINTEXT": "PLAINTEXT"},
        "rack": "r1",
        "jmx_port": -1,
        "features": {},
    }
    cluster.stop()
    assert cluster.registered() == set()
    assert cluster.znodes.stat("/controller") is None


def test_a_generated_id_is_above_the_reserved_ones_and_is_kept(new_cluster):
    cluster = new_cluster(1, {"broker.id": None}, start=False)
    broker = cluster[1]
    broker.id = 1001
    cluster.start()
    broker.restart()
    assert cluster.registered() == {1001}


def test_a_killed_broker_takes_its_registration_back_with_no_peer_to_help(new_cluster):
    cluster = new_cluster(1, ENDLESS_SESSION)
    topic = cluster.create_topic("kept")
    for offset in range(3):
        epoch = epoch_of(cluster, 1)
        cluster[1].kill()
        cluster[1].start()
        assert epoch_of(cluster, 1) > epoch
        assert cluster.produce(topic, ["value"]) == [offset]
    assert (cluster[1].data_dir / ".odradek_session").stat().st_mode & 0o777 == 0o600


def test_without_its_session_a_killed_broker_waits_for_the_old_znode_to_go(new_cluster):
    cluster = new_cluster(1, SHORT_SESSION)
    epoch = epoch_of(cluster, 1)
    cluster[1].kill()
    (cluster[1].data_dir / ".odradek_session").write_bytes(b"torn")
    cluster[1].start()
    assert epoch_of(cluster, 1) > epoch


def test_a_broker_outlives_the_expiry_of_its_session(new_cluster):
    cluster = new_cluster(1, SHORT_SESSION)
    topic = cluster.create_topic("kept")
    cluster.produce(topic, ["before"])
    epoch = epoch_of(cluster, 1)

    cluster[1].pause()
    wait_until(lambda: not cluster.registered(), "the session to expire")
    cluster[1].resume()

    wait_until(lambda: epoch_of(cluster, 1) > epoch, "a new registration")
    cluster.create_topic("needs-a-controller")
    assert cluster.produce(topic, ["after"]) == [1]


def test_a_lost_reply_to_the_registration_is_not_taken_for_a_rival(
    new_cluster, new_proxy, shared_zookeeper
):
    proxy = new_proxy(shared_zookeeper.servers[0].port)
    lost = []

    def lose_once(frame):
        if b"/brokers/ids/1" in frame and b"/odradek/registrations/1-" in frame and not lost:
            lost.append(frame)
            raise ConnectionError
        return True

    proxy.on_reply = lose_once
    cluster = new_cluster(1, start=False)
    cluster[1].settings["zookeeper.connect"] = proxy.address + cluster.chroot
    cluster.start()

    assert lost
    assert cluster.znodes.children("/odradek/registrations") == ["1-0000000000"]
