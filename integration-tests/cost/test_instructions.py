"""Counts the instructions that a request costs, under callgrind. Unlike time, they repeat."""

import json
import re
from pathlib import Path

import pytest

from harness import Connection, Error, apis
from harness.records import encode_batch

BASELINE = json.loads(Path(__file__).with_name("instructions.json").read_text())
ALLOWED_RISE = 1.1
REQUESTS = 100
BATCHES = {"small": encode_batch([bytes(100)]), "medium": encode_batch([bytes(1000)] * 16)}


@pytest.fixture
def counted(new_cluster):
    """Two brokers, which write their count out at each DescribeCluster."""
    cluster = new_cluster(2, start=False)
    for broker in cluster.brokers:
        broker.wrapper = [
            "valgrind",
            "--tool=callgrind",
            "--dump-before=handle_describe_cluster",
            f"--callgrind-out-file={broker.log_path.with_name('counts')}",
        ]
    return cluster.start()


def take_count(broker):
    with broker.connect() as connection:
        connection.call(apis.DESCRIBE_CLUSTER, 0)
    [dump] = broker.log_path.parent.glob("counts.*")
    count = int(re.search(r"^totals: (\d+)", dump.read_text(), re.M)[1])
    dump.unlink()
    return count


def cost_of(request, brokers):
    """The least of three rounds, as housekeeping may fall into one."""
    rounds = []
    for _ in range(3):
        sum(map(take_count, brokers))
        for _ in range(REQUESTS):
            assert request().error == Error.NONE
        rounds.append(sum(map(take_count, brokers)))
    return min(rounds) // REQUESTS


def measure(cluster, size, name):
    alone = cluster.create_topic(f"{name}-alone", assignment=[[1]])
    shared = cluster.create_topic(f"{name}-shared", assignment=[[1, 2]])
    batch, leader = BATCHES[size], cluster[1]
    with leader.connect() as client:
        return {
            f"produce {size}": cost_of(lambda: client.produce(alone, batch), [leader]),
            f"fetch {size}": cost_of(
                lambda: client.fetch(alone, 100, max_bytes=len(batch)), [leader]
            ),
            f"replicate {size}": cost_of(lambda: client.produce(shared, batch), cluster.brokers),
        }


def assert_no_rise(counts, before):
    print(json.dumps(counts, indent=4))
    risen = {path: n for path, n in counts.items() if n > before[path] * ALLOWED_RISE}
    assert not risen, f"these were {({path: before[path] for path in risen})}"


def test_no_path_costs_a_tenth_more_than_its_baseline(counted):
    counts = {**measure(counted, "small", "a"), **measure(counted, "medium", "b")}

    assert_no_rise(counts, BASELINE)


def test_idle_partitions_and_connections_add_nothing_to_a_request(counted, cleanup):
    before = measure(counted, "small", "a")

    counted.create_topic("idle", partitions=500, replication=2)
    for _ in range(500):
        cleanup.enter_context(Connection(counted[1].host, counted[1].port)).call(
            apis.API_VERSIONS, 3
        )

    assert_no_rise(measure(counted, "small", "b"), before)
