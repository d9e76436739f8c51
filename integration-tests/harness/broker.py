"""A broker process: ours, or Apache Kafka on the same settings and folders."""

import os
import re
import ssl
from contextlib import ExitStack
from pathlib import Path
from typing import Iterable, Mapping, Optional

from harness import apis
from harness.certificates import Authority, Identity
from harness.connection import Connection
from harness.logins import PLAIN, Login, LoginRefused, listener_settings
from harness.ports import LOOPBACK, free_port
from harness.process import Process
from harness.records import Batch, decode_batches
from harness.waiting import TIMEOUT_S, wait_until

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("ODRADEK_BUILD", "build")

_SMALL_JVM = "-Xmx256m -XX:TieredStopAtLevel=1"
_JVM_SIGTERM_STATUS = 143

Settings = Mapping[str, object]


def kafka_home() -> Optional[Path]:
    """The unpacked Apache Kafka release that KAFKA_HOME names, if any."""
    home = os.environ.get("KAFKA_HOME")
    return Path(home) if home else None


def setting_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Broker(Process):
    """`settings`, `env`, `arguments` and `jvm` may be changed between runs."""

    def __init__(self, broker_id: int, folder: Path, settings: Settings, host: str = LOOPBACK):
        super().__init__(f"broker {broker_id}", folder / "broker.log")
        self.id = broker_id
        self.host = host
        self.port = free_port()
        self.data_dir = folder / "data"
        self.settings_path = folder / "server.properties"
        # A value of None leaves its key out of the file.
        self.settings: dict[str, object] = {
            "broker.id": broker_id,
            "listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": self.data_dir,
            "odradek.io.threads": os.environ.get("ODRADEK_TEST_IO_THREADS"),
            **settings,
        }
        # What connect(), and librdkafka, need to reach the first listener.
        self.tls: Optional[ssl.SSLContext] = None
        self.login: Optional[Login] = None
        self.client_settings: dict[str, object] = {}
        self.client_port: Optional[int] = None  # If librdkafka is to use another listener.
        self.env: dict[str, str] = {}
        self.arguments: list[str] = []
        # ODRADEK_TEST_KAFKA=1 tries a test on Kafka, to show that it expects the right thing.
        self.jvm = os.environ.get("ODRADEK_TEST_KAFKA") == "1"

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def client_address(self) -> str:
        return f"{self.host}:{self.client_port or self.port}"

    def add_listener(self, name: str, protocol: str = "PLAINTEXT") -> int:
        """Adds a listener that brokers do not use, and returns its port."""
        port = free_port()
        listeners = str(self.settings["listeners"])
        first = listeners.partition(":")[0]
        protocols = self.settings.get("listener.security.protocol.map") or f"{first}:{first}"
        self.settings["listeners"] = f"{listeners},{name}://{self.host}:{port}"
        self.settings["listener.security.protocol.map"] = f"{protocols},{name}:{protocol}"
        return port

    def certify(self, authority: Authority) -> Identity:
        """Gives it a key store for CN=broker, and a trust store, for all its TLS listeners."""
        identity = authority.issue("CN=broker", [self.host, "localhost"])
        self.settings.update(authority.java_settings(identity))
        return identity

    def secure(self, authority: Authority, protocol: str = "SSL") -> None:
        """Puts TLS on its only listener. The harness then connects as CN=admin, if it is asked."""
        self.certify(authority)
        self.settings["listeners"] = f"{protocol}://{self.address}"
        self.settings["security.inter.broker.protocol"] = protocol
        admin = authority.issue("CN=admin")
        self.tls = authority.context(admin)
        self.client_settings.update(authority.librdkafka_settings(admin))
        self.client_settings["security.protocol"] = protocol

    def require_logins(self, users: Iterable[str] = (), mechanism: str = PLAIN) -> None:
        """Puts SASL on its only listener, over TLS after secure(). PLAIN knows admin, broker and
        `users`. Brokers log in as broker with `mechanism`, and the harness as admin."""
        protocol = "SASL_SSL" if self.tls else "SASL_PLAINTEXT"
        own = Login.of("broker", mechanism)
        self.settings["listeners"] = f"{protocol}://{self.address}"
        self.settings["security.inter.broker.protocol"] = protocol
        self.settings.update(listener_settings(protocol, ["admin", "broker", *users], own))
        self.login = Login.of("admin")
        self.client_settings.update(self.login.librdkafka_settings())
        self.client_settings["security.protocol"] = protocol

    def start(self, wait: bool = True) -> None:
        self.settings_path.write_text(
            "".join(f"{k}={setting_text(v)}\n" for k, v in self.settings.items() if v is not None)
        )
        program, env = BUILD / "odradek-broker", self.env
        if self.jvm:
            home = kafka_home()
            assert home, "set KAFKA_HOME to an unpacked Kafka 3.9"
            program = home / "bin/kafka-server-start.sh"
            env = {"KAFKA_HEAP_OPTS": _SMALL_JVM, "LOG_DIR": str(self.log_path.parent), **env}
        self.spawn([str(program), str(self.settings_path), *self.arguments], env)
        if wait:
            self.wait_ready()

    def start_and_fail(self) -> str:
        """Starts a broker that must refuse to run, and returns what it printed."""
        self.start(wait=False)
        status = self.wait_exit()
        assert status != 0, f"{self} exited with status 0:\n{self.log()}"
        return self.log()

    def is_clean(self, status: int) -> bool:
        return status == 0 or (self.jvm and status == _JVM_SIGTERM_STATUS)

    def restart(self) -> None:
        self.stop()
        self.start()

    def wait_ready(self) -> None:
        """Waits until the controller has told this broker about itself."""
        wait_until(lambda: self.id in self.known_brokers(), f"{self} to be ready")

    def known_brokers(self) -> set[int]:
        if not self.running:
            raise self._failure(f"exited with status {self.wait_exit()}")
        with self.connect() as connection:
            return {b.node_id for b in connection.call(apis.METADATA, 9, topics=[]).brokers}

    def connect(self, login: Optional[Login] = None) -> Connection:
        """Logs in if the listener asks for it, by default as admin."""
        login = login or self.login
        with ExitStack() as on_failure:
            connection = on_failure.enter_context(self.connect_as_stranger())
            if login:
                login.on(connection)
            on_failure.pop_all()
        return connection

    def accepts(self, login: Login) -> bool:
        try:
            with self.connect(login):
                return True
        except LoginRefused:
            return False

    def connect_as_stranger(self) -> Connection:
        return Connection(self.host, self.port, tls=self.tls)

    def wait_log(self, pattern: str, timeout_s: float = TIMEOUT_S) -> "re.Match[str]":
        """Waits for a regular expression to match the latest run's output."""
        what = f"{self} to log {pattern!r}"
        return wait_until(lambda: re.search(pattern, self.log()), what, timeout_s)

    def partition_dir(self, topic: str, partition: int = 0) -> Path:
        return self.data_dir / f"{topic}-{partition}"

    def segments(self, topic: str, partition: int = 0) -> list[Path]:
        return sorted(self.partition_dir(topic, partition).glob("*.log"))

    def log_bytes(self, topic: str, partition: int = 0) -> bytes:
        """The partition's segments, end to end."""
        return b"".join(path.read_bytes() for path in self.segments(topic, partition))

    def batches(self, topic: str, partition: int = 0) -> list[Batch]:
        return decode_batches(self.log_bytes(topic, partition))

    def files(self) -> dict[str, bytes]:
        """Everything in the data folder, by relative path."""
        paths = (path for path in self.data_dir.rglob("*") if path.is_file())
        return {str(path.relative_to(self.data_dir)): path.read_bytes() for path in paths}
