"""Framing, negotiation, metadata and the order of responses."""

import random
import struct

import pytest

from harness import Connection, Error, apis, clients, free_port, wait_until
from harness.connection import framed, one_partition, read_frame, request_header
from harness.records import encode_batch

METADATA_V1 = request_header(apis.METADATA.key, 1, 1, flexible=False)
METADATA_V9 = request_header(apis.METADATA.key, 9, 1, flexible=True)

BAD_FRAMES = {
    "negative size": struct.pack(">i", -1),
    "oversized": struct.pack(">i", 200 << 20),
    "empty": framed(b""),
    "half a header": framed(METADATA_V1[:5]),
    "unknown API": framed(request_header(999, 0, 1, flexible=False)),
    "negative API": framed(request_header(-2, 0, 1, flexible=False)),
    "version too new": framed(request_header(apis.METADATA.key, 99, 1, flexible=True) + bytes(9)),
    "client id overruns": framed(struct.pack(">hhih", 3, 1, 1, 500) + b"short"),
    "no body": framed(METADATA_V1),
    "array overruns": framed(METADATA_V1 + struct.pack(">i", 2**31 - 1)),
    "string overruns": framed(METADATA_V1 + struct.pack(">ih", 1, 500) + b"short"),
    "endless varint": framed(METADATA_V9 + b"\xff" * 12),
    "HTTP": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "TLS": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03" + bytes(100),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_closes_only_its_own_connection(module_solo, connection, name):
    connection.call(apis.API_VERSIONS, 3)

    with module_solo[1].connect() as offender:
        offender.socket.sendall(BAD_FRAMES[name])
        assert offender.closed_by_broker()

    assert connection.call(apis.API_VERSIONS, 3).error == Error.NONE


def test_damaged_requests_do_not_harm_the_broker(module_solo, connection, topic):
    rng = random.Random(1)
    requests = [
        (apis.PRODUCE, 9, one_partition(topic, records=encode_batch([b"v"], "lz4"))),
        (apis.FETCH, 12, one_partition(topic)),
        (apis.LIST_OFFSETS, 5, one_partition(topic)),
        (apis.OFFSET_FOR_LEADER_EPOCH, 4, one_partition(topic)),
    ]
    for api, version, topics in requests * 100:
        with module_solo[1].connect() as offender:
            frame = bytearray(offender.encode(api, version, topics=topics))
            for _ in range(rng.randint(1, 3)):
                frame[rng.randrange(8, len(frame))] = rng.choice([0, 1, 0x7F, 0x80, 0xFF])
            offender.socket.sendall(frame)
            offender.readable(within_s=0.02)

    assert connection.produce(topic, encode_batch([b"v"])).error == Error.NONE


def test_a_request_may_arrive_a_byte_at_a_time(module_solo, connection):
    with module_solo[1].connect() as slow:
        for byte in slow.encode(apis.METADATA, 12, topics=[]):
            slow.socket.sendall(bytes([byte]))
            connection.call(apis.API_VERSIONS, 0)
        assert slow.receive().controller_id == 1


def test_a_client_from_the_future_learns_which_versions_to_try(connection):
    connection.socket.sendall(framed(request_header(apis.API_VERSIONS.key, 99, 7, flexible=True)))

    assert read_frame(connection.socket) == bytes.fromhex("00000007 0023 00000001 0012 0000 0004")
    assert connection.call(apis.API_VERSIONS, 3).error == Error.NONE


@pytest.mark.parametrize("version", range(5))
def test_the_data_path_is_advertised_in_kafkas_versions(connection, version):
    listed = connection.call(apis.API_VERSIONS, version).apis
    ranges = {api.key: (api.min_version, api.max_version) for api in listed}

    expected = {0: (0, 11), 1: (0, 17), 2: (0, 9), 3: (0, 12), 18: (0, 4), 19: (0, 7), 23: (0, 4)}
    assert {key: ranges[key] for key in expected} == expected


@pytest.mark.parametrize("version", range(13))
def test_metadata_has_each_versions_layout(module_solo, connection, topic, version):
    absent = f"absent-{version}"

    response = connection.call(apis.METADATA, version, topics=[{"name": topic}, {"name": absent}])

    assert [(b.node_id, b.port) for b in response.brokers] == [(1, module_solo[1].port)]
    topics = {described.name: described for described in response.topics}
    [partition] = topics[topic].partitions
    assert (partition.leader, partition.replicas, partition.isr) == (1, [1], [1])
    # Before version 4 a client cannot decline to create the topic.
    created = version < 4
    expected = Error.LEADER_NOT_AVAILABLE if created else Error.UNKNOWN_TOPIC_OR_PARTITION
    assert (topics[absent].error, topics[absent].partitions) == (expected, [])
    wait_until(lambda: bool(connection.topic_metadata(absent).partitions) == created)


def test_metadata_lists_all_topics_or_none_or_one_by_id(module_solo, connection, topic):
    def names(version, topics):
        return [t.name for t in connection.call(apis.METADATA, version, topics=topics).topics]

    assert topic in names(0, []) and topic in names(1, None)
    assert names(1, []) == []
    assert names(12, [{"topic_id": connection.topic_metadata(topic).topic_id}]) == [topic]
    assert f'topic "{topic}" with 1 partitions' in module_solo.kcat("-L").stdout
    cluster_id = module_solo.znodes.json("/cluster/id")["id"]
    assert connection.call(apis.METADATA, 12, topics=[]).cluster_id == cluster_id


def test_an_impossible_topic_name_is_not_created(module_solo, connection):
    for name in "../escape", "..", "a b", "x" * 250:
        topics = [{"name": name}]
        response = connection.call(apis.METADATA, 12, topics=topics, allow_auto_topic_creation=True)
        assert response.topics[0].error == Error.INVALID_TOPIC_EXCEPTION


def test_responses_keep_the_order_of_their_requests(cluster):
    for name in "idle", "busy":
        cluster.create_topic(name, assignment=[[1, 2, 3]])

    with cluster.leader("idle").connect() as connection:
        connection.send(apis.FETCH, 12, topics=one_partition("idle"), max_wait_ms=1000)
        connection.send_produce("busy", encode_batch([b"v"]))
        for _ in range(50):
            connection.send(apis.METADATA, 12, topics=[])

        assert connection.receive_partition().records == b""
        assert connection.receive_partition().base_offset == 0
        assert [len(connection.receive().brokers) for _ in range(50)] == [3] * 50


def test_each_listener_answers_with_its_own_addresses(new_cluster, new_proxy):
    cluster = new_cluster(start=False)
    published = {}
    for broker in cluster.brokers:
        # The proxy stands for a container's remapped port.
        proxy = published[broker.id] = new_proxy(free_port())
        inside = f"INSIDE://{broker.address}"
        broker.settings |= {
            "listeners": f"{inside},OUTSIDE://127.0.0.1:{proxy.target_port}",
            "advertised.listeners": f"{inside},OUTSIDE://{proxy.address}",
            "listener.security.protocol.map": "INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT",
            "inter.broker.listener.name": "INSIDE",
        }
    cluster.start().create_topic("t")

    def ports_told_by(port):
        with Connection("127.0.0.1", port) as connection:
            return {b.node_id: b.port for b in connection.call(apis.METADATA, 12).brokers}

    assert ports_told_by(cluster[1].port) == {b.id: b.port for b in cluster.brokers}
    assert ports_told_by(published[1].port) == {i: proxy.port for i, proxy in published.items()}
    clients.produce(published[1].address, "t", [b"from outside"])
    cluster.produce("t", [b"from inside"])
    assert clients.consume(published[2].address, "t") == {0: b"from outside", 1: b"from inside"}


def test_an_unreachable_advertised_address_is_reported(new_cluster):
    cluster = new_cluster(1, {"controlled.shutdown.enable": False}, start=False)
    closed = f"127.0.0.1:{free_port()}"
    cluster[1].settings["advertised.listeners"] = f"PLAINTEXT://{closed}"

    cluster[1].start(wait=False)

    assert closed in cluster[1].wait_log(r"WARN.*advertised\.listeners.*")[0]
