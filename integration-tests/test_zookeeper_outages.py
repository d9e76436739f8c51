"""What brokers do when ZooKeeper is late, gone, moved or emptied."""

import shutil

import pytest

from harness import ZooKeeper, clients, holds_for, wait_until
from harness.load import Load
from harness.zookeeper import ENDLESS_SESSION, SHORT_SESSION


@pytest.mark.slow
def test_a_handshake_that_is_never_answered_is_soon_tried_again(
    new_cluster, new_proxy, shared_zookeeper
):
    proxy = new_proxy(shared_zookeeper.servers[0].port)
    proxy.on_request = lambda _frame: proxy.dropped > 0
    cluster = new_cluster(1, {"zookeeper.session.timeout.ms": 600000}, start=False)
    cluster[1].settings["zookeeper.connect"] = proxy.address + cluster.chroot
    cluster.start()
    assert proxy.dropped == 1


@pytest.mark.parametrize("size", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_session_moves_among_servers_that_differ_only_in_their_port(
    new_cluster, new_proxy, shared_zookeeper, size
):
    proxies = [new_proxy(shared_zookeeper.servers[0].port) for _ in range(size)]
    cluster = new_cluster(1, ENDLESS_SESSION, start=False)
    cluster[1].settings["zookeeper.connect"] = ",".join(p.address for p in proxies) + cluster.chroot
    cluster.start()
    epoch = cluster.broker_epoch(cluster[1])

    def hang_up(_frame):
        raise ConnectionError

    for turn, only in enumerate(proxies * 2):
        only.heal()
        for other in set(proxies) - {only}:
            other.on_request = hang_up
            other.cut()
        cluster.create_topic(f"turn-{turn}")

    assert cluster.broker_epoch(cluster[1]) == epoch
    cluster.stop()  # While the proxies are still there.


@pytest.mark.parametrize("delay_s", [0, pytest.param(60, marks=pytest.mark.slow)])
def test_a_broker_waits_for_a_late_zookeeper_and_rides_out_its_restart(
    new_cluster, new_zookeeper, delay_s
):
    zookeeper = new_zookeeper(start=False)
    cluster = new_cluster(1, ENDLESS_SESSION, zookeeper, start=False)
    broker = cluster[1]
    broker.start(wait=False)
    broker.wait_log(f"cannot connect to ZooKeeper at {zookeeper.address}: Connection refused")
    holds_for(delay_s, lambda: broker.running, "the broker waits")
    zookeeper.start()
    broker.wait_ready()
    topic = cluster.create_topic("kept")
    epoch = cluster.broker_epoch(cluster[1])

    zookeeper.kill()
    assert cluster.produce(topic, ["without ZooKeeper"]) == [0]
    broker.kill()
    broker.start(wait=False)
    zookeeper.start()
    broker.wait_ready()

    assert cluster.broker_epoch(cluster[1]) > epoch
    assert cluster.produce(topic, ["with it"]) == [1]


def test_a_broker_that_waits_for_zookeeper_stops_on_sigterm(new_cluster, new_zookeeper):
    broker = new_cluster(1, zookeeper=new_zookeeper(start=False), start=False)[1]
    broker.start(wait=False)
    broker.wait_log("cannot connect to ZooKeeper")
    broker.stop()
    assert broker.files().keys() <= {".lock"}


def test_zookeeper_is_found_again_at_a_new_address(new_cluster, cleanup, tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 zookeeper\n")
    own_hosts = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    if clients.run(*own_hosts, "true", check=False).returncode:
        pytest.skip("giving a process its own /etc/hosts needs user namespaces")
    zookeeper = cleanup.enter_context(ZooKeeper(tmp_path / "zookeeper", ["127.0.0.2"])).start()
    [server] = zookeeper.servers
    cluster = new_cluster(1, {"zookeeper.connect": f"zookeeper:{server.port}"}, zookeeper, False)
    cluster.chroot = ""
    cluster[1].wrapper = [str(word) for word in own_hosts]
    cluster.start()

    zookeeper.kill()
    server.host = "127.0.0.3"
    hosts.write_text("127.0.0.3 zookeeper\n")
    zookeeper.start()

    cluster[1].wait_log("reconnected to ZooKeeper, in the same session")
    cluster.create_topic("needs-zookeeper")


def test_an_emptied_zookeeper_is_diagnosed_and_deletes_nothing(
    new_cluster, new_zookeeper, tmp_path
):
    zookeeper = new_zookeeper()
    data_dir = zookeeper.servers[0].data_dir
    cluster = new_cluster(1, SHORT_SESSION, zookeeper)
    topic = cluster.create_topic("kept")
    cluster.produce(topic, ["before"])
    cluster_id = cluster.znodes.json("/cluster/id")["id"]
    cluster.forget_znodes()

    zookeeper.kill()
    data_dir.rename(tmp_path / "backup")
    zookeeper.start()

    cluster[1].wait_log(f"ZooKeeper has lost this cluster's data.*{cluster_id} and is now missing")
    assert cluster.produce(topic, ["meanwhile"]) == [1]
    assert cluster.znodes.stat("/") is None
    cluster.forget_znodes()

    zookeeper.wipe()
    shutil.move(tmp_path / "backup", data_dir)
    zookeeper.start()
    cluster.create_topic("needs-zookeeper")
    assert cluster.consume(topic) == [b"before", b"meanwhile"]


@pytest.mark.slow
def test_a_session_moves_from_server_to_server_of_an_ensemble(new_cluster, new_zookeeper):
    zookeeper = new_zookeeper(3)
    cluster = new_cluster(1, ENDLESS_SESSION, zookeeper, start=False)
    # Left to itself, Apache's client gets stuck on a list of even length.
    pair = zookeeper.servers[:2]
    servers = ",".join(f"{server.host}:{server.port}" for server in pair)
    cluster[1].settings["zookeeper.connect"] = servers + cluster.chroot
    cluster.start()
    epoch = cluster.broker_epoch(cluster[1])

    for turn, server in enumerate(pair * 2):
        server.kill()
        wait_until(lambda: sum(bool(s.mode()) for s in zookeeper.servers) == 2, "a quorum")
        cluster.create_topic(f"turn-{turn}")
        zookeeper.start()

    assert cluster.broker_epoch(cluster[1]) == epoch


@pytest.mark.slow
def test_reads_and_writes_go_on_for_a_minute_without_zookeeper(new_cluster, new_zookeeper):
    zookeeper = new_zookeeper()
    cluster = new_cluster(zookeeper=zookeeper)
    topic = cluster.create_topic("steady", partitions=3)
    epochs = [cluster.broker_epoch(broker) for broker in cluster.brokers]

    with Load(cluster, topic) as load:
        zookeeper.kill()
        holds_for(60, lambda: load.wait_progress(10) is None, "the load makes progress")
        zookeeper.start()

        cluster.create_topic("needs-a-controller")
        assert [cluster.broker_epoch(broker) for broker in cluster.brokers] == epochs
        leader = cluster.leader(topic)
        leader.kill()
        load.wait_progress()
        leader.start()
        load.verify()


@pytest.mark.slow
def test_a_frozen_zookeeper_holds_up_neither_clients_nor_a_stop(new_cluster, new_zookeeper):
    zookeeper = new_zookeeper()
    cluster = new_cluster(1, SHORT_SESSION, zookeeper)
    topic = cluster.create_topic("steady")
    cluster.forget_znodes()

    zookeeper.servers[0].pause()
    cluster[1].wait_log("out of contact with ZooKeeper")
    assert cluster.produce(topic, ["meanwhile"]) == [0]
    zookeeper.servers[0].resume()
    cluster.create_topic("needs-zookeeper")
    cluster.forget_znodes()

    zookeeper.servers[0].pause()
    cluster.stop()
    assert (cluster[1].data_dir / ".kafka_cleanshutdown").exists()
