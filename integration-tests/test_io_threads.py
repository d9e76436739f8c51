"""Brokers with I/O threads, under traffic that is heavy enough to be handed to them.

`make test-threads` runs these under ThreadSanitizer.
"""

import os
import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Cluster, apis, wait_until
from harness.admin_apis import DELETE_TOPICS
from harness.connection import one_partition
from harness.load import IDEMPOTENT_WRITER, Load
from harness.records import decode_values, encode_batch
from harness.zookeeper import ENDLESS_SESSION

pytestmark = pytest.mark.slow

THREADS = {"odradek.io.threads": 3}
SIZES = (10, 3_000, 40_000, 40_000, 200_000, 700_000)


def io_threads(broker):
    tasks = Path(f"/proc/{broker.pid}/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "io\n"]


def times_woken(broker):
    return sum(int((task / "status").read_text().split()[-3]) for task in io_threads(broker))


def write(connection, topic, values, partition=0):
    for value in values:
        connection.send_produce(topic, encode_batch([value]), partition=partition)
    answers = [connection.receive_partition() for _ in values]
    assert [answer.error for answer in answers] == [0] * len(values)


def ask_for_start(connection, topic):
    connection.send(apis.FETCH, 12, topics=one_partition(topic, 0, fetch_offset=0))


def read(connection, topic, count, partition=0):
    values = []
    while len(values) < count:
        values += decode_values(connection.fetch(topic, len(values), partition=partition).records)
    return values


@pytest.fixture(scope="module", params=["PLAINTEXT", "SSL"])
def threaded(request, shared_zookeeper, tmp_path_factory):
    settings = {**THREADS, "log.segment.bytes": 2**21, **ENDLESS_SESSION}
    with Cluster(tmp_path_factory.mktemp("threads"), shared_zookeeper, 3, settings) as cluster:
        yield (cluster.secure() if request.param == "SSL" else cluster).start()


def test_writers_side_by_side_keep_their_order_on_every_replica(threaded):
    topic = threaded.create_topic("parallel", partitions=6)
    before = [times_woken(broker) for broker in threaded.brokers]

    def write_and_read(partition):
        values = [random.randbytes(size) for size in random.sample(SIZES * 3, 18)]
        with leaders[partition].connect() as connection:
            write(connection, topic, values, partition)
            assert read(connection, topic, len(values), partition) == values

    leaders = [threaded.leader(topic, partition) for partition in range(6)]
    with ThreadPoolExecutor(6) as writers:
        list(writers.map(write_and_read, range(6)))
    for partition in range(6):
        threaded.wait_identical(topic, partition)
    assert all(times_woken(broker) > count for broker, count in zip(threaded.brokers, before))


def test_a_reader_that_lags_gets_all_its_replies_from_a_cold_disk(threaded):
    topic = threaded.create_topic("lagging", replication=1)
    broker, value = threaded.leader(topic), random.randbytes(900_000)
    with broker.connect() as connection:
        write(connection, topic, [value])
        for _ in range(12):
            ask_for_start(connection, topic)
        for _ in range(12):
            with broker.segments(topic)[0].open("rb") as segment:
                os.fsync(segment.fileno())
                os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            assert decode_values(connection.receive_partition().records) == [value]


def test_clients_that_vanish_in_mid_transfer_harm_nobody(threaded):
    topic = threaded.create_topic("deserted")
    broker, value = threaded.leader(topic), random.randbytes(500_000)
    with broker.connect() as bystander:
        write(bystander, topic, [value])
        for number in range(30):
            with broker.connect() as connection:
                reset = struct.pack("ii", number % 2, 0)
                connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset)
                ask_for_start(connection, topic)
                connection.socket.sendall(struct.pack(">i", 400_000) + value[: number * 10_000])
        assert read(bystander, topic, 1) == [value]


def test_a_batch_with_a_wrong_checksum_is_refused_in_its_turn(threaded):
    topic = threaded.create_topic("checked")
    batches = [bytearray(encode_batch([bytes([number]) * 300_000])) for number in range(3)]
    batches[1][-1000] ^= 1
    with threaded.leader(topic).connect() as connection:
        for batch in batches:
            connection.send_produce(topic, bytes(batch))
        answers = [connection.receive_partition() for _ in batches]
    assert [(bool(a.error), a.base_offset) for a in answers] == [(False, 0), (True, -1), (False, 1)]


def test_nothing_acknowledged_is_lost_to_a_kill_a_stop_or_a_deletion(threaded):
    topic = threaded.create_topic("steady")
    doomed = threaded.create_topic("doomed", assignment=[[1, 2, 3]])
    ballast = encode_batch([bytes(300_000)])
    with Load(threaded, topic, [IDEMPOTENT_WRITER]) as load:
        for end in ("kill", "stop"):
            load.wait_progress()
            with threaded.leader(doomed).connect() as connection:
                for _ in range(10):
                    connection.send_produce(doomed, ballast, acks=1)
                getattr(threaded.leader(topic), end)()
            load.wait_progress()
            threaded.start().wait_isr(topic)
        threaded.wait_identical(doomed)
        with threaded.leader(doomed).connect() as connection:
            for _ in range(10):
                connection.send_produce(doomed, ballast, acks=1)
            threaded.ask_controller(DELETE_TOPICS, 5, topic_names=[doomed])
        wait_until(lambda: not threaded.state(doomed), "the deletion")
        load.verify()


def test_a_broker_on_one_core_has_none(new_cluster):
    broker = new_cluster(1, {"odradek.io.threads": None}, start=False)[1]
    broker.wrapper = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    broker.start()
    assert not io_threads(broker) and "1 core" in broker.log()
