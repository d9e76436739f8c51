"""More partitions than the controller handles in one slice or one multi."""

import pytest

from harness import wait_until

PARTITIONS = 700


def wait_all(broker, holds, what):
    def all_hold():
        with broker.connect() as connection:
            partitions = connection.topic_metadata("t").partitions
        return len(partitions) == PARTITIONS and all(map(holds, partitions))

    wait_until(all_hold, what)


@pytest.mark.slow
def test_many_partitions_are_handed_over_and_fail_over(cluster):
    cluster.create_topic("t", partitions=PARTITIONS)
    controller = cluster.controller()
    stopping, survivor = cluster.others(controller)

    stopping.stop()
    wait_all(survivor, lambda p: p.leader >= 0 and stopping.id not in p.isr, "a handover")
    stopping.start()
    wait_all(survivor, lambda p: len(p.isr) == 3, "full ISRs")
    controller.kill()
    wait_all(survivor, lambda p: p.leader >= 0 and controller.id not in p.isr, "a failover")
