"""One broker's part in a scenario: it asks, and keeps the answers under labels."""

import re
import socket
from typing import Any, Callable, Optional

from harness import Cluster
from harness.connection import framed, read_frame
from harness.waiting import TIMEOUT_S
from interop.oracle.codec import Codec

CLOSED = "the connection was closed"
NO_TOPIC_ID = "A" * 22
UNKNOWN_TOPIC_ID = "B" * 21 + "A"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ONLY_POSITIVE = (
    "total_bytes",
    "usable_bytes",
    "log_append_time_ms",
    "session_id",
    "transaction_start_time_ms",
)


class Side:
    def __init__(self, cluster: Cluster, codec: Codec, api: str, version: int) -> None:
        self.cluster = cluster
        self.codec = codec
        self.api = api
        self.version = version
        self.answers: dict[str, Any] = {}
        self._connections: list[socket.socket] = []
        # Values that differ from one cluster to the next, and what stands for them in answers.
        self._aliases: dict[object, str] = {str(cluster[1].data_dir): "<log dir>"}

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def name(self, what: str) -> str:
        """A name for a topic or a group that no other scenario or version uses."""
        return f"{self.api}-{self.version}-{what}"

    def topic(self, what: str = "topic", **options: Any) -> str:
        return self.cluster.create_topic(self.name(what), **options)

    def topic_id(self, topic: str) -> str:
        [found] = self.call("Metadata", topics=[{"name": topic}]).topics
        return str(found.topic_id)

    def ask(self, label: str, /, **fields: Any) -> Any:
        """Sends the scenario's API at its version, and keeps the answer."""
        return self.keep(label, self.send(self.api, self.version, **fields)())

    def call(self, api: str, version: Optional[int] = None, /, **fields: Any) -> Any:
        """Sends any API, by default at its latest version."""
        return self.send(api, version, **fields)()

    def send(self, api: str, version: Optional[int], /, **fields: Any) -> Callable[[], Any]:
        """Sends on a connection of its own. Returns a function that waits for the answer."""
        chosen = self.codec.apis[api].latest if version is None else version
        broker = self.cluster[1]
        request = framed(self.codec.encode(api, chosen, fields))
        connection = socket.create_connection((broker.host, broker.port), TIMEOUT_S)
        self._connections.append(connection)
        connection.sendall(request)

        def receive() -> Any:
            with connection:
                try:
                    frame = read_frame(connection)
                except ConnectionError:
                    return CLOSED
            return self.codec.decode(api, chosen, frame)

        return receive

    def keep(self, label: str, answer: Any) -> Any:
        assert label not in self.answers, f"two requests are labelled {label!r}"
        self.answers[label] = self._comparable("", answer)
        return answer

    def _alias(self, value: object, kind: str) -> str:
        count = len([alias for alias in self._aliases.values() if alias.startswith(f"<{kind}")])
        return self._aliases.setdefault(value, f"<{kind} {count + 1}>")

    def _comparable(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._comparable(key, item) for key, item in value.items()}
        if name == "partitions" and all(isinstance(item, int) for item in value):
            return sorted(value)
        if isinstance(value, list):
            return [self._comparable(name, item) for item in value]
        if name == "port" and value == self.cluster[1].port:
            return "<port>"
        if name == "producer_id" and value >= 0:
            return self._alias(value, "producer")
        if name in _ONLY_POSITIVE and value > 0:
            return "<positive>"
        if not isinstance(value, str):
            return value
        if name == "topic_id" and value not in (NO_TOPIC_ID, UNKNOWN_TOPIC_ID):
            return "<topic id>"
        if name == "cluster_id" and value:
            return "<cluster id>"
        named = _UUID.sub(lambda found: self._alias(found[0], "member"), value)
        return self._aliases.get(named, named)


Scenario = Callable[[Side], None]
SCENARIOS: dict[str, list[Scenario]] = {}


def scenario(api: str) -> Callable[[Scenario], Scenario]:
    def register(function: Scenario) -> Scenario:
        SCENARIOS.setdefault(api, []).append(function)
        return function

    return register
