"""The limits that keep one client from using up a broker."""

import struct
import time
from contextlib import ExitStack

from harness import Connection, Error, apis, wait_until
from harness.connection import one_partition
from harness.metrics import refusals, with_metrics
from harness.records import encode_batch
from harness.settings import BROKER, alter

OTHER_LOOPBACK = "127.0.0.2"


def is_served(connection, within_s=60):
    connection.send(apis.API_VERSIONS, 3)
    return connection.readable(within_s) and not connection.closed_by_broker()


def test_an_address_gets_only_its_share_of_connections(new_cluster):
    broker = new_cluster(1, {"max.connections.per.ip": 8})[1]

    def connect():
        return Connection(broker.host, broker.port, source=OTHER_LOOPBACK)

    with ExitStack() as stack:
        held = [stack.enter_context(connect()) for _ in range(8)]
        assert all(is_served(connection) for connection in held)
        assert stack.enter_context(connect()).closed_by_broker()
        assert is_served(stack.enter_context(broker.connect()))

        held[0].close()
        wait_until(lambda: is_served(stack.enter_context(connect())), "the freed place")


def test_a_full_listener_makes_newcomers_wait_and_spares_the_brokers_own(new_cluster):
    cluster = new_cluster(1, {"max.connections": 6}, start=False)
    port = cluster[1].add_listener("OUTSIDE")
    cluster.start()

    with ExitStack() as stack:
        held = []
        while is_served(newest := stack.enter_context(Connection(cluster[1].host, port)), 2):
            held.append(newest)
            assert len(held) <= 6
        for connection in held:
            connection.close()
        assert newest.receive().error == Error.NONE

        for _ in range(8):
            stack.enter_context(Connection(cluster[1].host, port))
        cluster.create_topic("t")


def test_an_idle_connection_is_closed_and_a_busy_one_is_not(new_cluster):
    broker = new_cluster(1, {"connections.max.idle.ms": 2000})[1]

    with broker.connect() as busy, broker.connect() as idle:
        wait_until(
            lambda: busy.call(apis.API_VERSIONS, 3) and idle.readable(), "the idle one's end"
        )

        assert idle.closed_by_broker()
        assert is_served(busy)


def test_a_request_over_the_size_limit_closes_its_connection(new_cluster):
    cluster = new_cluster(1, {"socket.request.max.bytes": 10_000})
    topic = cluster.create_topic("t")

    with cluster[1].connect() as connection:
        assert connection.produce(topic, encode_batch([bytes(9000)])).error == Error.NONE
        connection.send_produce(topic, encode_batch([bytes(10_000)]))
        assert connection.closed_by_broker()


def test_writes_that_fill_the_memory_budget_do_not_stop_their_own_replication(new_cluster):
    limits = {"queued.max.request.bytes": 1 << 20, "socket.request.max.bytes": 1 << 20}
    cluster = new_cluster(settings=limits)
    topic = cluster.create_topic("t")
    leader = cluster.leader(topic)
    topics = one_partition(topic, records=encode_batch([bytes(400_000)]))

    with ExitStack() as stack:
        writers = [stack.enter_context(leader.connect()) for _ in range(8)]
        for writer in writers * 4:
            writer.send(apis.PRODUCE, 9, topics=topics)
        offsets = [writer.receive_partition().base_offset for writer in writers * 4]

    assert sorted(offsets) == list(range(32))


def test_an_address_may_have_a_limit_of_its_own_which_can_change(new_cluster, cleanup):
    broker = new_cluster(1, {"max.connections.per.ip.overrides": f"{OTHER_LOOPBACK}:1"})[1]

    def connect():
        return cleanup.enter_context(Connection(broker.host, broker.port, source=OTHER_LOOPBACK))

    assert is_served(connect())
    assert connect().closed_by_broker()
    with broker.connect() as admin:
        raised = {"max.connections.per.ip.overrides": f"{OTHER_LOOPBACK}:5"}
        assert not alter(admin, BROKER, broker.id, raised).error
    wait_until(lambda: is_served(connect()), "the higher limit")


def test_connections_beyond_a_listeners_rate_wait_their_turn(new_cluster, cleanup):
    settings = {"listener.name.outside.max.connection.creation.rate": 5}
    cluster = with_metrics(new_cluster(1, settings, start=False))
    port = cluster[1].add_listener("OUTSIDE")
    cluster.start()

    began = time.monotonic()
    burst = [cleanup.enter_context(Connection(cluster[1].host, port)) for _ in range(11)]

    assert all(is_served(connection) for connection in burst)
    assert time.monotonic() - began > 0.9
    assert refusals(cluster[1], "connection_rate")


def test_a_stranger_has_little_time_and_little_room(new_cluster):
    settings = {"odradek.login.timeout.ms": 2000, "sasl.server.max.receive.size": 1000}
    cluster = with_metrics(new_cluster(1, settings, start=False)).require_logins().start()
    broker, topic = cluster[1], cluster.create_topic("t")

    with broker.connect() as user, broker.connect_as_stranger() as dawdler:
        assert user.produce(topic, encode_batch([bytes(5000)])).error == Error.NONE
        with broker.connect_as_stranger() as stranger:
            stranger.socket.sendall(struct.pack(">i", 1001))
            assert stranger.closed_by_broker()
        broker.wait_log("a frame of 1001 bytes, and sasl.server.max.receive.size is 1000")

        assert is_served(dawdler) and dawdler.receive()
        assert dawdler.closed_by_broker() and refusals(broker, "login_time")
        assert is_served(user)
