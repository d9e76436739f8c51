"""Brokers that share a ZooKeeper, and the questions that tests ask about them."""

import subprocess
import uuid
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable, Optional, Sequence, Union

from harness import apis, clients
from harness.broker import Broker, Settings, setting_text
from harness.certificates import Authority
from harness.clients import ClientSettings
from harness.connection import Connection
from harness.errors import Error
from harness.logins import PLAIN, Login
from harness.ports import LOOPBACK
from harness.schema import Api, Message
from harness.waiting import wait_until
from harness.zookeeper import Znodes, ZooKeeper


def state_path(topic: str, partition: int = 0) -> str:
    return f"/brokers/topics/{topic}/partitions/{partition}/state"


def _count_led(connection: Connection, topic: str) -> int:
    return len([p for p in connection.topic_metadata(topic).partitions if p.leader >= 0])


def _says_not_controller(part: Message) -> bool:
    inner = [*part.get("topics", []), *part.get("partitions", [])]
    return part.get("error") == Error.NOT_CONTROLLER or any(map(_says_not_controller, inner))


class Cluster:
    """Brokers 1 to `size`, under a chroot of their own. Nothing runs until start().

    Closing stops each broker with SIGTERM, and fails if any has crashed or exits uncleanly.
    """

    def __init__(
        self, folder: Path, zookeeper: ZooKeeper, size: int = 3, settings: Optional[Settings] = None
    ) -> None:
        self.folder = folder
        self.zookeeper = zookeeper
        self.chroot = f"/cluster-{uuid.uuid4().hex[:8]}"
        self.settings = {
            "zookeeper.connect": zookeeper.address + self.chroot,
            "default.replication.factor": min(size, 3),
            "min.insync.replicas": 2 if size >= 3 else 1,
            "offsets.topic.replication.factor": min(size, 3),
            "offsets.topic.num.partitions": 3,
            "transaction.state.log.replication.factor": min(size, 3),
            "transaction.state.log.min.isr": 2 if size >= 3 else 1,
            "transaction.state.log.num.partitions": 3,
            "group.initial.rebalance.delay.ms": 0,
            **(settings or {}),
        }
        self.brokers: list[Broker] = []
        self._znodes: Optional[Znodes] = None
        for _ in range(size):
            self.add_broker()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, broker_id: int) -> Broker:
        [found] = [broker for broker in self.brokers if broker.id == broker_id]
        return found

    # Processes

    def add_broker(self, settings: Optional[Settings] = None, host: str = LOOPBACK) -> Broker:
        """Adds a broker with the next id, without starting it."""
        number = len(self.brokers) + 1
        merged = {**self.settings, **(settings or {})}
        self.brokers.append(Broker(number, self.folder / f"broker-{number}", merged, host))
        return self.brokers[-1]

    @cached_property
    def authority(self) -> Authority:
        return Authority(self.folder / "certificates")

    def secure(self, protocol: str = "SSL") -> "Cluster":
        """Before start(): brokers and the harness's clients will use TLS throughout."""
        for broker in self.brokers:
            broker.secure(self.authority, protocol)
        return self

    def require_logins(self, users: Sequence[str] = (), mechanism: str = PLAIN) -> "Cluster":
        """Before start(), and after any secure(): see Broker.require_logins()."""
        for broker in self.brokers:
            broker.require_logins(users, mechanism)
        if mechanism != PLAIN:
            self.store_user(Login.of("broker", mechanism))
        return self

    def store_user(self, login: Login) -> None:
        """Before start(): writes a SCRAM user, whose name needs no escaping, into ZooKeeper."""
        stored = {"version": 1, "config": {login.mechanism: login.credential()}}
        self.znodes.write(f"/config/users/{login.user}", stored)

    def start(self) -> "Cluster":
        """Starts the brokers that are down, and waits until all know each other."""
        for broker in self.brokers:
            if not broker.started:
                broker.start(wait=False)
        self.wait_membership()
        return self

    def stop(self) -> None:
        """Stops every broker that was started, even if one fails, and paused ones wake first."""
        with ExitStack() as stops:
            for broker in self.brokers:
                if broker.started:
                    stops.callback(broker.stop)
                if broker.paused:
                    broker.resume()

    def close(self) -> None:
        self.forget_znodes()
        for broker in self.brokers:
            if broker.jvm and broker.running:
                broker.kill()  # Kafka's exit is slow, and not ours to test.
        self.stop()

    @property
    def live(self) -> list[Broker]:
        return [broker for broker in self.brokers if broker.started and not broker.paused]

    def others(self, *these: Broker) -> list[Broker]:
        return [broker for broker in self.brokers if broker not in these]

    def wait_membership(self) -> None:
        """Waits until each live broker lists exactly the live brokers."""
        ids = {broker.id for broker in self.live}
        for broker in self.live:
            wait_until(lambda: broker.known_brokers() == ids, f"{broker} to list brokers {ids}")

    def wait_watched(self, *these: Broker) -> None:
        """Waits until the live brokers would notice a crash of these, by default of any."""
        for watched in these or self.brokers:
            for broker in self.live:
                if broker is not watched:
                    broker.wait_log(f"watching broker {watched.id} ")

    # ZooKeeper's view

    @property
    def znodes(self) -> Znodes:
        if not self._znodes:
            self._znodes = Znodes(self.zookeeper.address, self.chroot)
        return self._znodes

    def forget_znodes(self) -> None:
        """Ends our own ZooKeeper session, as is needed once the servers are wiped or moved."""
        if self._znodes:
            self._znodes.close()
            self._znodes = None

    def registered(self) -> set[int]:
        return {int(name) for name in self.znodes.children("/brokers/ids")}

    def controller(self) -> Broker:
        """Waits until a live broker holds /controller."""
        return wait_until(lambda: self._live_in("/controller", "brokerid"), "a live controller")

    def state(self, topic: str, partition: int = 0) -> Any:
        """The JSON of the partition's state znode, or None."""
        return self.znodes.json(state_path(topic, partition))

    def replicas(self, topic: str, partition: int = 0) -> list[Broker]:
        assignment = self.znodes.json(f"/brokers/topics/{topic}")["partitions"]
        return [self[broker_id] for broker_id in assignment[str(partition)]]

    def leader(self, topic: str, partition: int = 0) -> Broker:
        """Waits until ZooKeeper names a live leader, and that broker serves the partition."""

        def serving() -> Optional[Broker]:
            broker = self._live_in(state_path(topic, partition), "leader")
            if not broker:
                return None
            with broker.connect() as connection:
                return None if connection.list_offset(topic, -2, partition).error else broker

        return wait_until(serving, f"a leader of {topic}-{partition}")

    def wait_isr(
        self, topic: str, members: Optional[Iterable[Broker]] = None, partition: int = 0
    ) -> None:
        """Waits until the ISR in ZooKeeper is exactly the members, by default every replica."""
        ids = sorted(broker.id for broker in members or self.replicas(topic, partition))
        wait_until(
            lambda: sorted((self.state(topic, partition) or {}).get("isr", [])) == ids,
            f"the ISR of {topic}-{partition} to be {ids}",
        )

    def wait_fully_replicated(self) -> None:
        """Waits until every replica of every topic is in sync."""
        for topic in self.znodes.children("/brokers/topics"):
            for partition in self.znodes.json(f"/brokers/topics/{topic}")["partitions"]:
                self.wait_isr(topic, partition=int(partition))

    def _live_in(self, path: str, key: str) -> Optional[Broker]:
        broker_id = (self.znodes.json(path) or {}).get(key)
        return next((broker for broker in self.live if broker.id == broker_id), None)

    def broker_epoch(self, broker: Broker) -> int:
        return int(self.znodes.stat(f"/brokers/ids/{broker.id}").czxid)

    # Topics

    def ask_controller(self, api: Api, version: int, /, **fields: Any) -> Message:
        """Sends a request to the controller, again and again while one is being elected."""

        def answer() -> Optional[Message]:
            with self.controller().connect() as connection:
                response = connection.call(api, version, **fields)
            return None if _says_not_controller(response) else response

        return wait_until(answer, "the controller to answer")

    def create_topic(
        self,
        name: str,
        partitions: int = 1,
        replication: int = -1,
        settings: Optional[Settings] = None,
        assignment: Sequence[Sequence[int]] = (),
    ) -> str:
        """Creates a topic, and waits until it is led and every live broker knows so."""
        topic = {
            "name": name,
            "num_partitions": -1 if assignment else partitions,
            "replication_factor": replication,
            "assignments": [{"partition": p, "broker_ids": b} for p, b in enumerate(assignment)],
            "configs": [{"name": k, "value": setting_text(v)} for k, v in (settings or {}).items()],
        }

        [result] = self.ask_controller(apis.CREATE_TOPICS, 7, topics=[topic]).topics
        assert result.error == Error.NONE, result
        count: int = result.num_partitions
        for broker in self.live:
            with broker.connect() as connection:
                what = f"{broker} to know the leaders of {name}"
                wait_until(lambda: _count_led(connection, name) == count, what)
        return name

    def create_topic_with_controller_at(
        self, name: str, place: int, settings: Optional[Settings] = None
    ) -> list[Broker]:
        """Creates one partition on every broker, and returns its replicas. Place 0 leads."""
        controller = self.controller()
        replicas = self.others(controller)
        replicas.insert(place, controller)
        self.create_topic(name, assignment=[[broker.id for broker in replicas]], settings=settings)
        return replicas

    def wait_identical(self, topic: str, partition: int = 0) -> bytes:
        """Waits until every replica's segments hold the same bytes, and returns them."""
        replicas = self.replicas(topic, partition)
        wait_until(
            lambda: len({broker.log_bytes(topic, partition) for broker in replicas}) == 1,
            f"the replicas of {topic}-{partition} to be identical",
        )
        return replicas[0].log_bytes(topic, partition)

    # Stock clients

    @property
    def bootstrap(self) -> str:
        return ",".join(broker.client_address for broker in self.live)

    @property
    def client_settings(self) -> dict[str, object]:
        """What librdkafka needs to reach the bootstrap addresses."""
        return self.brokers[0].client_settings

    def produce(
        self,
        topic: str,
        values: Iterable[Union[bytes, str]],
        partition: int = 0,
        settings: ClientSettings = None,
    ) -> list[int]:
        settings = {**self.client_settings, **(settings or {})}
        return clients.produce(self.bootstrap, topic, values, partition, settings)

    def consume(
        self, topic: str, partition: int = 0, settings: ClientSettings = None
    ) -> list[Optional[bytes]]:
        settings = {**self.client_settings, **(settings or {})}
        return list(clients.consume(self.bootstrap, topic, partition, settings).values())

    def kcat(
        self, *arguments: object, input: str = "", check: bool = True
    ) -> "subprocess.CompletedProcess[str]":
        access = [f"-X{key}={value}" for key, value in self.client_settings.items()]
        return clients.run(
            "kcat", "-b", self.bootstrap, *access, *arguments, input=input, check=check
        )
