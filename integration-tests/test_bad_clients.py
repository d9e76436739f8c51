"""A broker with 512 MiB goes on serving a well-behaved client beside each kind of bad one."""

import resource
import socket
import struct
import zlib
from contextlib import suppress

import pytest
import zstandard

from harness import Connection, Error, apis, wait_until
from harness.broker import BUILD
from harness.connection import one_partition
from harness.load import Load
from harness.metrics import refusals, scrape, with_metrics
from harness.records import encode_batch, varint

MIB = 1 << 20
CAP_BYTES = 512 * MIB
# The sanitizers reserve terabytes, and keep what is freed.
IS_SANITIZED = b"__asan_init" in (BUILD / "odradek-broker").read_bytes()


@pytest.fixture
def capped(new_cluster):
    """Past the cap an allocation fails, which ends the broker."""
    cluster = with_metrics(new_cluster(1, start=False))
    broker = cluster[1]
    broker.settings["socket.listen.backlog.size"] = 4096
    if IS_SANITIZED:
        broker.settings["odradek.memory.budget.bytes"] = CAP_BYTES
    else:
        broker.wrapper = ["prlimit", f"--data={CAP_BYTES}"]
    cluster.start().create_topic("good")
    cluster.create_topic("bad")
    assert scrape(broker)["memory_budget_bytes"] == CAP_BYTES
    return cluster


@pytest.fixture
def good(capped):
    """Writes and reads all the while, and must have lost nothing at the end."""
    with Load(capped, "good") as load:
        load.wait_progress()
        yield load
        load.wait_progress()
        load.verify()
    assert IS_SANITIZED or capped[1].memory_bytes("VmHWM") < CAP_BYTES


@pytest.fixture
def crowd(capped, cleanup):
    """Opens bare sockets, which stay open until the test ends."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    address = (capped[1].host, capped[1].port)

    def open_sockets(count):
        if limits[1] < 2 * count:
            pytest.skip(f"raise ulimit -Hn to {2 * count}")
        return [cleanup.enter_context(socket.create_connection(address)) for _ in range(count)]

    return open_sockets


def push(sockets, data):
    """Sends each as much as it takes without waiting. The broker may have closed some."""
    for each in sockets:
        with suppress(BlockingIOError, ConnectionError):
            each.send(data, socket.MSG_DONTWAIT)


def assert_newcomer_is_served(cluster):
    with cluster[1].connect() as connection:
        assert connection.produce("bad", encode_batch([bytes(900_000)])).error == Error.NONE


@pytest.mark.slow
def test_ten_thousand_idle_connections(capped, good, crowd):
    before = scrape(capped[1])["process_resident_memory_bytes"]
    crowd(10_000)
    wait_until(lambda: scrape(capped[1])["connections"] >= 10_000, "all to be accepted")

    good.wait_progress()
    assert_newcomer_is_served(capped)
    grown = scrape(capped[1])["process_resident_memory_bytes"] - before
    assert IS_SANITIZED or grown < 10_000 * 2048


@pytest.mark.slow
def test_clients_that_send_a_large_frame_a_byte_at_a_time(capped, good, crowd):
    tricklers = crowd(1000)
    for byte in struct.pack(">ih", 30 * MIB, apis.PRODUCE.key):
        push(tricklers, bytes([byte]))
        good.wait_progress()

    assert_newcomer_is_served(capped)


def test_clients_that_stop_in_the_middle_of_large_frames(capped, good, crowd):
    stallers = crowd(100)
    push(stallers, struct.pack(">ih", 30 * MIB, apis.PRODUCE.key))

    def some_are_closed():
        push(stallers, bytes(MIB // 16))
        return refusals(capped[1], "traffic_memory")

    for _ in range(8):
        push(stallers, bytes(MIB))
    wait_until(some_are_closed, "the broker to take its memory back")
    assert_newcomer_is_served(capped)


@pytest.mark.slow
def test_clients_that_never_read(capped, good, crowd):
    capped.create_topic("wide", partitions=200)
    assert_newcomer_is_served(capped)
    with capped[1].connect() as connection:
        metadata = connection.encode(apis.METADATA, 9, topics=None)
        fetch = connection.encode(apis.FETCH, 12, topics=one_partition("bad"))
        converted = connection.encode(apis.FETCH, 3, topics=one_partition("bad"))
    deaf = crowd(300)
    for each in deaf:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)

    push(deaf[:25], metadata * 1000)
    push(deaf[25:100], fetch * 1000)
    push(deaf[100:], converted * 1000)

    wait_until(lambda: refusals(capped[1], "traffic_memory"), "the broker to take its memory back")
    assert_newcomer_is_served(capped)


@pytest.mark.slow
def test_clients_on_tls_that_never_read(new_cluster, cleanup):
    """Each leaves the broker with records that are encrypted, and that its socket cannot take."""
    settings = {"odradek.memory.budget.bytes": 64 * MIB, "socket.send.buffer.bytes": 4096}
    settings |= {"max.connections": 1000, "max.connections.per.ip": 1000}
    cluster = with_metrics(new_cluster(1, settings, start=False)).secure().start()
    cluster.create_topic("good")
    cluster.create_topic("bad")
    assert_newcomer_is_served(cluster)

    with Load(cluster, "good") as load:
        for _ in range(400):
            deaf = cleanup.enter_context(cluster[1].connect())
            deaf.send(apis.FETCH, 12, topics=one_partition("bad"))
        wait_until(lambda: refusals(cluster[1], "traffic_memory"), "memory to be taken back")
        assert_newcomer_is_served(cluster)
        load.wait_progress()
        load.verify()


@pytest.mark.parametrize("claimed", [2**31 - 1, 2**31, 33 * MIB])
def test_frames_that_claim_more_than_there_is(capped, good, crowd, claimed):
    push(crowd(200), struct.pack(">I", claimed) + bytes(10_000))

    wait_until(lambda: refusals(capped[1], "request_size") == 200, "all to be refused")
    assert_newcomer_is_served(capped)


def bomb(codec, record_bytes, count):
    """A batch of records of zeroes. Frames of either codec may be strung together."""
    squeeze = zstandard.compress if codec == "zstd" else lambda data: zlib.compress(data, 9, 31)
    zeroes = squeeze(bytes(16 * MIB)) * (record_bytes // (16 * MIB))
    payload = b""
    for delta in range(count):
        head = b"\0\0" + varint(delta) + varint(-1) + varint(record_bytes)
        payload += squeeze(varint(len(head) + record_bytes + 1) + head) + zeroes + squeeze(b"\0")
    return encode_batch([], codec, payload=payload, count=count, last_offset_delta=count - 1)


@pytest.mark.parametrize(
    "codec, record_bytes, count",
    [("zstd", 1024 * MIB, 10), ("zstd", 16 * MIB, 640), ("gzip", 1024 * MIB, 10)],
)
@pytest.mark.slow
def test_batches_that_expand_to_ten_gibibytes(capped, good, cleanup, codec, record_bytes, count):
    capped.create_topic("roomy", settings={"max.message.bytes": 16 * MIB})
    batch = bomb(codec, record_bytes, count)
    bombers = [cleanup.enter_context(capped[1].connect()) for _ in range(3)]

    for bomber in bombers:
        bomber.send_produce("roomy", batch)
    good.wait_progress()

    for bomber in bombers:
        answer = bomber.receive_partition()
        assert answer.error == Error.MESSAGE_TOO_LARGE and "decompressed" in answer.error_message
    assert refusals(capped[1], "decompressed_size") == 3


@pytest.mark.slow
def test_connections_leave_the_logs_their_descriptors(new_cluster, cleanup):
    cluster = with_metrics(new_cluster(1, {"socket.listen.backlog.size": 1024}, start=False))
    broker = cluster[1]
    broker.wrapper = ["prlimit", "--nofile=256"]
    cluster.start().create_topic("good", partitions=4, settings={"segment.bytes": 1024})

    with Load(cluster, "good") as load:
        load.wait_progress()
        for _ in range(600):
            cleanup.enter_context(Connection(broker.host, broker.port, source="127.0.0.2"))
        broker.wait_log(r"to make room.*ulimit -n")
        cluster.create_topic("later", partitions=100)
        load.wait_progress()
        load.verify()

    assert "Too many open files" not in broker.log()


def test_a_broker_with_no_descriptor_left_loses_nothing_and_recovers(new_cluster, cleanup):
    cluster = new_cluster(1)
    broker = cluster[1]
    cluster.create_topic("t", partitions=40, settings={"segment.bytes": 1024})
    writer = cleanup.enter_context(broker.connect())
    batch = encode_batch([bytes(600)])
    for partition in range(40):
        assert writer.produce("t", batch, partition).error == Error.NONE
    limits = resource.prlimit(broker.pid, resource.RLIMIT_NOFILE)

    resource.prlimit(broker.pid, resource.RLIMIT_NOFILE, (32, limits[1]))
    newcomer = cleanup.enter_context(Connection(broker.host, broker.port))
    writer.send_produce("t", batch)
    broker.wait_log("cannot accept a connection.*ulimit -n")
    resource.prlimit(broker.pid, resource.RLIMIT_NOFILE, limits)

    assert writer.receive_partition().base_offset == 1
    assert newcomer.produce("t", batch).base_offset == 2
    assert len(broker.batches("t")) == 3
