"""A controller with thousands of partitions. ODRADEK_PARTITIONS=30000 with `pytest -s` prints the
times at that size."""

import os
import time

import pytest

from harness import apis, wait_until

PARTITIONS = int(os.environ.get("ODRADEK_PARTITIONS", "3000"))
TOPICS = [f"t-{number}" for number in range(PARTITIONS // 1000)]
PATIENCE_S = 240


def wait_all(broker, holds, what):
    """Asks for one topic at a time, so that the test's own decoding stays out of the times."""
    with broker.connect() as connection:
        for topic in TOPICS:

            def all_hold():
                partitions = connection.topic_metadata(topic).partitions
                return len(partitions) == 1000 and all(map(holds, partitions))

            wait_until(all_hold, f"{what} in {topic}", PATIENCE_S)


@pytest.mark.slow
def test_thousands_of_partitions_are_handed_over_and_fail_over(new_cluster):
    cluster = new_cluster(3, {"auto.leader.rebalance.enable": False})
    for topic in TOPICS:
        cluster.create_topic(topic, partitions=1000)
    controller = cluster.controller()
    stopping, survivor = cluster.others(controller)

    began = time.monotonic()
    stopping.stop()
    print(f"\nstopped in {time.monotonic() - began:.2f} s")
    wait_all(survivor, lambda p: p.leader >= 0 and stopping.id not in p.isr, "a handover")
    stopping.start()
    wait_all(survivor, lambda p: len(p.isr) == 3, "full ISRs")

    began = time.monotonic()
    controller.kill()
    cluster.ask_controller(apis.CREATE_TOPICS, 7, topics=[{"name": "new", "replication_factor": 2}])
    print(f"a new controller created a topic after {time.monotonic() - began:.2f} s")
    wait_all(survivor, lambda p: p.leader >= 0 and controller.id not in p.isr, "a failover")
    print(f"all partitions were seen to have failed over after {time.monotonic() - began:.2f} s")
