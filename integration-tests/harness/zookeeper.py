"""Debian's ZooKeeper server, alone or as an ensemble, and a view of its znodes."""

import json
import logging
import shutil
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Optional, Sequence

from kazoo.client import KazooClient
from kazoo.exceptions import NodeExistsError, NoNodeError
from kazoo.retry import KazooRetry

from harness.ports import LOOPBACK, free_port
from harness.process import Process
from harness.waiting import TIMEOUT_S, wait_until

# A small heap and no optimising compiler: it serves after half a second.
_JAVA = (
    "java -Xms16m -Xmx256m -Xss256k -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    " -Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    " -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"
    " org.apache.zookeeper.server.quorum.QuorumPeerMain"
).split()

_LONGEST_SESSION_MS = 120000
# Longer than any wait of the harness, so that whatever passes did not wait for an expiry.
ENDLESS_SESSION = {"zookeeper.session.timeout.ms": _LONGEST_SESSION_MS}
SHORT_SESSION = {"zookeeper.session.timeout.ms": 1500}

# Tests stop ZooKeeper on purpose, and kazoo would report each attempt to reconnect.
logging.getLogger("kazoo").setLevel(logging.CRITICAL)


class ZooKeeperServer(Process):
    def __init__(self, number: int, folder: Path, host: str) -> None:
        super().__init__(f"zookeeper {number}", folder / "zookeeper.log")
        self.number = number
        self.host = host
        self.port = free_port()
        self.data_dir = folder / "data"
        self.settings: dict[str, object] = {
            "tickTime": 200,
            "initLimit": 50,
            "syncLimit": 15,
            "maxSessionTimeout": _LONGEST_SESSION_MS,
            "maxClientCnxns": 0,
            "admin.enableServer": "false",
            # Only processes die in tests, never the page cache.
            "forceSync": "no",
            "preAllocSize": 1024,
        }

    def start(self) -> None:
        self.data_dir.mkdir(exist_ok=True)
        (self.data_dir / "myid").write_text(f"{self.number}\n")
        own = {"dataDir": self.data_dir, "clientPort": self.port, "clientPortAddress": self.host}
        path = self.data_dir.parent / "zoo.cfg"
        path.write_text("".join(f"{k}={v}\n" for k, v in {**self.settings, **own}.items()))
        self.spawn([*_JAVA, str(path)])

    def mode(self) -> Optional[str]:
        """One of standalone, leader and follower, or None while it does not serve."""
        try:
            with socket.create_connection((self.host, self.port), timeout=2) as connection:
                connection.sendall(b"srvr")
                reply = connection.makefile().read()
        except OSError:
            return None
        return reply.partition("Mode: ")[2].partition("\n")[0] or None


class ZooKeeper:
    """One server for each host given. Nothing runs until start()."""

    def __init__(self, folder: Path, hosts: Sequence[str] = (LOOPBACK,)) -> None:
        self.servers = [
            ZooKeeperServer(number, folder / f"zookeeper-{number}", host)
            for number, host in enumerate(hosts, 1)
        ]
        if len(hosts) > 1:
            peers = {
                f"server.{server.number}": f"{server.host}:{free_port()}:{free_port()}"
                for server in self.servers
            }
            for server in self.servers:
                server.settings.update(peers)

    def __enter__(self) -> "ZooKeeper":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def address(self) -> str:
        return ",".join(f"{server.host}:{server.port}" for server in self.servers)

    def start(self) -> "ZooKeeper":
        """Starts the servers that are down, and waits until all serve."""
        for server in self.servers:
            if not server.started:
                server.start()
        for server in self.servers:
            wait_until(server.mode, f"{server} to serve")
        return self

    def kill(self) -> None:
        for server in self.servers:
            if server.started:
                server.kill()

    def wipe(self) -> None:
        """Kills the servers and deletes their data."""
        self.kill()
        for server in self.servers:
            shutil.rmtree(server.data_dir)


class Znodes:
    """Reads below a chroot, retrying across outages. `client` is kazoo's, for anything else."""

    def __init__(self, address: str, chroot: str = "") -> None:
        # A server that is starting may never answer a connection that it has accepted. Kazoo waits
        # for the session's timeout divided by the number of hosts, so each is named many times.
        self.client = KazooClient(
            hosts=",".join([address] * 6) + chroot,
            timeout=30,
            connection_retry=KazooRetry(max_tries=-1, delay=0.05, max_delay=0.2, max_jitter=0.1),
            command_retry=KazooRetry(max_tries=-1, max_delay=0.2, deadline=TIMEOUT_S),
        )
        self.client.start(TIMEOUT_S)

    def close(self) -> None:
        self.client.stop()
        self.client.close()

    def data(self, path: str) -> Optional[bytes]:
        """None if the znode is absent, and empty if it holds no data."""
        try:
            return self.client.retry(self.client.get, path)[0] or b""
        except NoNodeError:
            return None

    def json(self, path: str) -> Any:
        """None if the znode is absent or empty."""
        return json.loads(self.data(path) or "null")

    def stat(self, path: str) -> Any:
        """kazoo's ZnodeStat, or None if the znode is absent."""
        return self.client.retry(self.client.exists, path)

    def children(self, path: str) -> list[str]:
        try:
            return sorted(self.client.retry(self.client.get_children, path))
        except NoNodeError:
            return []

    def write(self, path: str, value: object) -> None:
        """Creates or overwrites a znode with bytes, or with anything else as JSON."""
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        try:
            self.client.retry(self.client.set, path, data)
        except NoNodeError:
            with suppress(NodeExistsError):  # From an attempt whose reply was lost.
                self.client.retry(self.client.create, path, data, makepath=True)

    def tree(self, path: str = "/") -> dict[str, Optional[bytes]]:
        """Every znode at and below a path."""
        found = {path: self.data(path)}
        for child in self.children(path):
            found.update(self.tree(f"{path.rstrip('/')}/{child}"))
        return found
