"""The faults. Each does its harm to a round's cluster, and leaves the round a way to undo it."""

import itertools
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from random import Random
from typing import Callable, Optional, Sequence, Union

from kazoo.exceptions import ConnectionLoss

from bank.branch import Teller
from chaos.network import CLIENTS, Link, Network
from harness import Broker, Cluster, damage
from harness.process import Process
from harness.swapping import start_as
from harness.zookeeper import ZooKeeperServer

TOPIC = "chaos"
PARTITIONS = 4
REPLICAS = 3
REASSIGNMENTS = "/admin/reassign_partitions"
ELECTIONS = "/admin/preferred_replica_election"
_REGISTRATIONS = "/odradek/registrations"

Server = Union[Broker, ZooKeeperServer]


def say(event: str) -> None:
    print(f"{datetime.now(timezone.utc).isoformat(timespec='milliseconds')} {event}", flush=True)


class Round:
    """Faults that overlap. Victims are chosen first, while ZooKeeper can still be asked."""

    def __init__(
        self, cluster: Cluster, tellers: list[Teller], network: Optional[Network], rng: Random
    ) -> None:
        self.cluster = cluster
        self.tellers = rng.sample(tellers, len(tellers))
        self.network = network
        self.rng = rng
        # The controller, and ZooKeeper's leader, are first in line half of the time.
        self.brokers = rng.sample(cluster.brokers, len(cluster.brokers))
        if rng.random() < 0.5:
            controller = cluster.controller()
            self.brokers.sort(key=lambda broker: broker is not controller)
        self.zookeepers = rng.sample(cluster.zookeeper.servers, len(cluster.zookeeper.servers))
        if rng.random() < 0.5:
            self.zookeepers.sort(key=lambda server: server.mode() != "leader")
        self._undo: list[tuple[str, Callable[[], None]]] = []
        self._undo_last: list[tuple[str, Callable[[], None]]] = []

    def take_brokers(self, count: int = 1, jvm: Optional[bool] = None) -> list[Broker]:
        """As many as no other fault of the round has taken, of one kind if that is given."""
        taken = [broker for broker in self.brokers if jvm in (None, broker.jvm)][:count]
        self.brokers = [broker for broker in self.brokers if broker not in taken]
        return taken

    def take_zookeepers(self, count: int = 1) -> list[ZooKeeperServer]:
        taken, self.zookeepers = self.zookeepers[:count], self.zookeepers[count:]
        return taken

    def take_tellers(self) -> list[Teller]:
        taken, self.tellers = self.tellers[:1], self.tellers[1:]
        return taken

    def pause(self, at_most_s: float) -> None:
        time.sleep(self.rng.uniform(0, at_most_s))

    def later(self, event: str, undo: Callable[[], None], last: bool = False) -> None:
        (self._undo_last if last else self._undo).append((event, undo))

    def heal(self) -> None:
        self.rng.shuffle(self._undo)
        for event, undo in self._undo + self._undo_last:
            say(event)
            undo()
            self.pause(0.5)


def _start(this: Round, broker: Broker, jvm: bool) -> None:
    if broker.started:
        broker.wait_clean_exit()
    if jvm:
        this.cluster.zookeeper.start()
    start_as(this.cluster, broker, jvm, wait=False)


def _start_later(this: Round, broker: Broker, jvm: bool) -> None:
    """A handover may be waiting for another fault to end, and a JVM needs ZooKeeper to start."""
    event = f"start {broker}" + (" as Kafka" if jvm else "")
    this.later(event, partial(_start, this, broker, jvm), last=broker.started or jvm)


def _kill_broker(this: Round, broker: Broker) -> None:
    say(f"kill -9 {broker}")
    broker.kill()
    _start_later(this, broker, broker.jvm)


def _kill_brokers(this: Round, count: int) -> list[Broker]:
    victims = this.take_brokers(count)
    for broker in victims:
        _kill_broker(this, broker)
    return victims


def kill(this: Round) -> None:
    _kill_brokers(this, 1)


def kill_all(this: Round) -> None:
    _kill_brokers(this, len(this.brokers))


def rolling_kill(this: Round) -> None:
    """Faster than the ISR refills."""
    for broker in this.take_brokers(REPLICAS):
        if broker.jvm:
            _kill_broker(this, broker)
        else:
            say(f"kill -9 and start {broker}")
            broker.kill()
            broker.start(wait=False)
        this.pause(0.5)


def power_loss(this: Round) -> None:
    for broker in _kill_brokers(this, 1):
        keep = this.rng.random()
        say(f"cut the last segments of {broker} to {keep:.0%}")
        for folder in broker.data_dir.glob("*-[0-9]"):
            topic, _, partition = folder.name.rpartition("-")
            damage.cut_tail(broker, topic, int(partition), keep)


def wipe(this: Round) -> None:
    for broker in _kill_brokers(this, 1):
        say(f"wipe the disk of {broker}")
        damage.wipe_disk(broker)


def terminate(this: Round) -> None:
    for broker in this.take_brokers():
        say(f"SIGTERM {broker}")
        broker.send_signal(signal.SIGTERM)
        _start_later(this, broker, broker.jvm)


def swap(this: Round) -> None:
    """A broker returns as the other kind. One or two stay Kafka's."""
    to_jvm = sum(broker.jvm for broker in this.cluster.brokers) < 2
    for broker in this.take_brokers(jvm=not to_jvm):
        if this.rng.random() < 0.5:
            say(f"kill -9 {broker}, to swap it")
            broker.kill()
        else:
            say(f"SIGTERM {broker}, to swap it")
            broker.send_signal(signal.SIGTERM)
        _start_later(this, broker, to_jvm)


def _freeze(this: Round, victims: Sequence[Process]) -> None:
    for server in victims:
        say(f"SIGSTOP {server}")
        server.pause()
        this.later(f"SIGCONT {server}", server.resume)


def freeze(this: Round) -> None:
    _freeze(this, this.take_brokers())


def zookeeper_freeze(this: Round) -> None:
    _freeze(this, this.take_zookeepers())


def _kill(this: Round, victims: Sequence[Union[ZooKeeperServer, Teller]]) -> None:
    for victim in victims:
        say(f"kill -9 {victim}")
        victim.kill()
        this.later(f"start {victim}", victim.start)


def zookeeper_kill(this: Round) -> None:
    """One server, or enough to lose the quorum."""
    _kill(this, this.take_zookeepers(this.rng.choice([1, 1, 2, 3])))


def teller_kill(this: Round) -> None:
    _kill(this, this.take_tellers())


def teller_freeze(this: Round) -> None:
    """It may wake as a zombie, after the other teller has taken over its orders."""
    _freeze(this, this.take_tellers())


def reassign(this: Round) -> None:
    partition = this.rng.randrange(PARTITIONS)
    replicas = [broker.id for broker in this.rng.sample(this.cluster.brokers, REPLICAS)]
    say(f"reassign {TOPIC}-{partition} to {replicas}")
    move = {"topic": TOPIC, "partition": partition, "replicas": replicas}
    this.cluster.znodes.write(REASSIGNMENTS, {"version": 1, "partitions": [move]})


def elect_preferred(this: Round) -> None:
    say(f"elect the preferred leaders of {TOPIC}")
    partitions = [{"topic": TOPIC, "partition": partition} for partition in range(PARTITIONS)]
    this.cluster.znodes.write(ELECTIONS, {"version": 1, "partitions": partitions})


def suspect(this: Round) -> None:
    """Does to a live broker what its peers do to one that they take for dead."""
    znodes = this.cluster.znodes
    for broker in this.take_brokers(jvm=False):
        deletions = znodes.client.transaction()
        deletions.check("/controller_epoch", znodes.stat("/controller_epoch").version)
        deletions.delete(f"/brokers/ids/{broker.id}")
        for name in znodes.children(_REGISTRATIONS):
            if name.startswith(f"{broker.id}-"):
                deletions.delete(f"{_REGISTRATIONS}/{name}")
        if (znodes.json("/controller") or {}).get("brokerid") == broker.id:
            deletions.delete("/controller")
        with suppress(ConnectionLoss):
            refused = any(isinstance(result, Exception) for result in deletions.commit())
            say(f"wrongly suspect {broker}" + (", too late" if refused else ""))


def _cut(this: Round, what: str, links: list[Link]) -> None:
    assert this.network
    say(f"cut {what}")
    this.network.cut(links)
    this.later(f"mend {what}", partial(this.network.mend, links))


def _between(these: Sequence[str], those: Sequence[str]) -> list[Link]:
    pairs = [(a, b) for a, b in itertools.product(these, those) if a != b]
    return pairs + [(b, a) for a, b in pairs]


def _hosts(servers: Sequence[Server]) -> list[str]:
    return [server.host for server in servers]


def isolate(this: Round) -> None:
    """A broker that clients can still reach is the more dangerous kind."""
    brokers, zookeepers = _hosts(this.cluster.brokers), _hosts(this.cluster.zookeeper.servers)
    sides = {
        "the other brokers": brokers,
        "ZooKeeper": zookeepers,
        "all but the clients": brokers + zookeepers,
        "everyone": brokers + zookeepers + [CLIENTS],
    }
    side = this.rng.choice(list(sides))
    for broker in this.take_brokers():
        _cut(this, f"{broker} off from {side}", _between([broker.host], sides[side]))


def cut_one_way(this: Round) -> None:
    source, target = this.rng.sample(this.cluster.brokers, 2)
    _cut(this, f"the link from {source} to {target}", [(source.host, target.host)])


def split(this: Round) -> None:
    """Some brokers end up with ZooKeeper's minority. Clients reach both sides."""
    minority: list[Server] = [*this.take_brokers(this.rng.choice([1, 2])), *this.take_zookeepers()]
    everyone: list[Server] = [*this.cluster.brokers, *this.cluster.zookeeper.servers]
    majority = [server for server in everyone if server not in minority]
    if minority:
        _cut(this, f"{minority} off from the rest", _between(_hosts(minority), _hosts(majority)))


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Round], None]
    weight: int = 1
    needs_network: bool = False
    needs_kafka: bool = False
    # The promise covers one such fault between two times at which the ISR is full.
    loses_data: bool = False
    needs_zookeeper: bool = False

    @property
    def name(self) -> str:
        return self.strike.__name__


FAULTS = [
    Fault(reassign, weight=3, needs_zookeeper=True),
    Fault(elect_preferred, needs_zookeeper=True),
    Fault(suspect, weight=2, needs_zookeeper=True),
    Fault(isolate, weight=3, needs_network=True),
    Fault(cut_one_way, needs_network=True),
    Fault(split, weight=2, needs_network=True),
    Fault(zookeeper_freeze),
    Fault(zookeeper_kill, weight=2),
    Fault(freeze, weight=3),
    Fault(terminate, weight=2),
    Fault(swap, weight=3, needs_kafka=True),
    Fault(kill, weight=4),
    Fault(power_loss, weight=2, loses_data=True),
    Fault(wipe, loses_data=True),
    Fault(rolling_kill),
    Fault(kill_all),
    Fault(teller_kill),
    Fault(teller_freeze),
]
