"""One run: a cluster under load, rounds of faults, and then the checks."""

import itertools
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Optional, Sequence

from chaos.faults import ELECTIONS, PARTITIONS, REASSIGNMENTS, REPLICAS, TOPIC, Fault, Round, say
from chaos.network import Network
from chaos.workload import Workload, tally
from harness import Cluster, ZooKeeper, wait_until
from harness.ports import LOOPBACK
from harness.state_watch import StateWatch
from harness.swapping import MIXED_SETTINGS, assign_kinds

_BROKERS = REPLICAS + 1  # One to spare, for reassignments.
_SETTINGS = {
    "default.replication.factor": REPLICAS,
    "offsets.topic.replication.factor": REPLICAS,
    "transaction.state.log.replication.factor": REPLICAS,
    "transaction.state.log.min.isr": 2,
    "min.insync.replicas": 2,
    # Short timers, so that faults of a few seconds fall on both sides of each.
    "zookeeper.session.timeout.ms": 4000,
    "replica.lag.time.max.ms": 2000,
    "replica.socket.timeout.ms": 3000,
    "controller.socket.timeout.ms": 3000,
    "leader.imbalance.check.interval.seconds": 10,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "transaction.state.log.segment.bytes": 64 * 1024,
    "log.segment.bytes": 64 * 1024,
    "offsets.topic.segment.bytes": 64 * 1024,
}
_HOLDS_S = (0.3, 1.5, 3.5, 7)


def _start_cluster(
    folder: Path, network: Optional[Network], mixed: bool, cleanup: ExitStack
) -> Cluster:
    def host() -> str:
        return network.add_host() if network else LOOPBACK

    zookeeper = cleanup.enter_context(ZooKeeper(folder, [host() for _ in range(3)]))
    cluster = Cluster(folder, zookeeper, 0, {**(MIXED_SETTINGS if mixed else {}), **_SETTINGS})
    for _ in range(_BROKERS):
        cluster.add_broker(host=host())
    if mixed:
        assign_kinds(cluster, [1, 2])
    if network:
        for server in zookeeper.servers:
            server.wrapper = network.wrapper(server.host)
        for broker in cluster.brokers:
            broker.wrapper = network.wrapper(broker.host)
    zookeeper.start()
    cluster.start().create_topic(TOPIC, PARTITIONS)
    return cluster


def _draw(faults: Sequence[Fault], rng: Random, mixed: bool) -> list[Fault]:
    """One to three faults in the order in which they strike, with one loss and one swap at most."""
    drawn = rng.choices(faults, [fault.weight for fault in faults], k=rng.randint(1, 3))
    losses = [fault for fault in drawn if fault.loses_data]
    if mixed and losses:
        return losses[:1]  # By Kafka's rules, a loss is safe only while the ISR stays full.
    swaps = [fault for fault in drawn if fault.needs_kafka]
    for extra in losses[1:] + swaps[1:]:
        drawn.remove(extra)
    return sorted(drawn, key=lambda fault: not fault.needs_zookeeper)


class Run:
    """After a failure nothing is stopped in good order: the servers die with this process."""

    def __init__(
        self, folder: Path, network: Optional[Network], mixed: bool, cleanup: ExitStack
    ) -> None:
        self.network = network
        self.mixed = mixed
        self.cluster = _start_cluster(folder, network, mixed, cleanup)
        self.watches = [StateWatch(self.cluster, TOPIC, p) for p in range(PARTITIONS)]
        self.workload = Workload(self.cluster, TOPIC)
        self.struck: Counter[str] = Counter()
        self.controllers: Counter[str] = Counter()

    def strike(self, faults: Sequence[Fault], seed: int, seconds: float) -> None:
        self._wait_service()
        deadline = time.monotonic() + seconds
        for number in itertools.count(1):
            # A generator for each round, so that one round's luck does not shift the next.
            self._play_round(number, faults, Random(f"{seed} {number}"))
            if time.monotonic() > deadline:
                return

    def verify(self) -> None:
        say("check the history and the replicas")
        self._wait_full_isr()
        self.workload.verify()
        for watch in self.watches:
            watch.verify()
        self.cluster.close()

    def summary(self) -> str:
        leader_changes = sum(watch.leader_changes for watch in self.watches)
        return (
            f"faults: {tally(self.struck)}\n"
            f"rounds, by the controller that they began under: {tally(self.controllers)}\n"
            f"{leader_changes} leader changes, {self.workload.summary()}"
        )

    def _play_round(self, number: int, faults: Sequence[Fault], rng: Random) -> None:
        drawn = _draw(faults, rng, self.mixed)
        if any(fault.loses_data for fault in drawn):
            self._wait_full_isr()
        say(f"-- round {number}")
        self.controllers["Kafka" if self.cluster.controller().jvm else "Odradek"] += 1
        this = Round(self.cluster, self.workload.branch.tellers, self.network, rng)
        for fault in drawn:
            fault.strike(this)
            self.struck[fault.name] += 1
            this.pause(1.5)
        time.sleep(rng.choice(_HOLDS_S))
        this.heal()
        self._wait_service()

    def _wait_service(self) -> None:
        """Once the faults have ended, everything must work again unaided."""
        self.cluster.zookeeper.start()
        self.cluster.wait_membership()
        self.workload.wait_service()
        for request in REASSIGNMENTS, ELECTIONS:
            wait_until(lambda: not self.cluster.znodes.stat(request), f"{request} to be done")

    def _wait_full_isr(self) -> None:
        znodes = self.cluster.znodes
        for topic in znodes.children("/brokers/topics"):
            for partition in znodes.children(f"/brokers/topics/{topic}/partitions"):
                self.cluster.wait_isr(topic, partition=int(partition))
