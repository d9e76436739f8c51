"""A bare Kafka connection, for what stock clients will not send or do not show."""

import select
import socket
import ssl
import struct
from collections import deque
from typing import Any, Optional

from harness import apis
from harness.schema import Api, Message, Reader
from harness.waiting import TIMEOUT_S

LATEST = -1
EARLIEST = -2
MAX_TIMESTAMP = -3


def framed(payload: bytes) -> bytes:
    return struct.pack(">i", len(payload)) + payload


def read_frame(sock: socket.socket) -> bytes:
    """Returns the next frame without its length. Raises ConnectionError at the end of input."""
    return _read_exactly(sock, struct.unpack(">i", _read_exactly(sock, 4))[0])


def _read_exactly(sock: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        more = sock.recv(min(size - len(data), 1 << 20))
        if not more:
            raise ConnectionError("the peer closed the connection")
        data += more
    return bytes(data)


def request_header(
    key: int, version: int, correlation_id: int, flexible: bool, name: str = "harness"
) -> bytes:
    client_id = name.encode()
    header = struct.pack(">hhih", key, version, correlation_id, len(client_id)) + client_id
    return header + (b"\0" if flexible else b"")


def one_partition(topic: str, partition: int = 0, **fields: Any) -> list[dict[str, Any]]:
    """The `topics` of a request about one partition."""
    return [{"name": topic, "partitions": [{"partition": partition, **fields}]}]


def only_partition(response: Message) -> Message:
    """The answer in a response about one partition."""
    [topic] = response.topics
    [partition] = topic.partitions
    assert isinstance(partition, Message)
    return partition


class Connection:
    """Every response must come in its request's turn, and decode to its last byte."""

    def __init__(
        self,
        host: str,
        port: int,
        timeout_s: float = TIMEOUT_S,
        source: str = "",
        tls: Optional[ssl.SSLContext] = None,
    ) -> None:
        self.socket = socket.create_connection(
            (host, port), timeout_s, (source, 0) if source else None
        )
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.client_id = "harness"
        self._last_id = 0
        self._awaited: deque[tuple[int, Api, int]] = deque()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def encode(self, api: Api, version: int, /, **fields: Any) -> bytes:
        """Returns a request's frame, which the caller must send before any later one."""
        codec = api.codec(version)
        self._last_id += 1
        if api.key != apis.PRODUCE.key or fields.get("acks") != 0:
            self._awaited.append((self._last_id, api, version))
        header = request_header(api.key, version, self._last_id, codec.flexible, self.client_id)
        return framed(header + codec.encode(api.request, fields))

    def send(self, api: Api, version: int, /, **fields: Any) -> None:
        self.socket.sendall(self.encode(api, version, **fields))

    def receive(self) -> Message:
        """Returns the response to the oldest request that has had none."""
        reader = Reader(read_frame(self.socket))
        expected_id, api, version = self._awaited.popleft()
        correlation_id = reader.unpack(">i")
        assert correlation_id == expected_id, f"got response {correlation_id}, not {expected_id}"
        codec = api.codec(version)
        if codec.flexible and api.key != apis.API_VERSIONS.key:
            codec.decode([], reader)
        response = codec.decode(api.response, reader)
        assert not reader.left, f"{reader.left} stray bytes after {response}"
        return response

    def call(self, api: Api, version: int, /, **fields: Any) -> Message:
        self.send(api, version, **fields)
        return self.receive()

    def readable(self, within_s: float = 0) -> bool:
        """Whether a response, or the end of input, arrives in the time given."""
        if isinstance(self.socket, ssl.SSLSocket) and self.socket.pending():
            return True
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(within_s * 1000))

    def closed_by_broker(self) -> bool:
        """Waits for the next byte. True if the connection ends in its place."""
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                return self.socket.recv(1) == b""  # TLS cannot peek, so a byte is lost.
            return self.socket.recv(1, socket.MSG_PEEK) == b""
        except (ConnectionError, ssl.SSLError):
            return True

    def receive_partition(self) -> Message:
        return only_partition(self.receive())

    def send_produce(
        self, topic: str, records: Optional[bytes], partition: int = 0, version: int = 9, **top: Any
    ) -> None:
        topics = one_partition(topic, partition, records=records)
        self.send(apis.PRODUCE, version, topics=topics, **top)

    def produce(
        self, topic: str, records: Optional[bytes], partition: int = 0, version: int = 9, **top: Any
    ) -> Message:
        self.send_produce(topic, records, partition, version, **top)
        return self.receive_partition()

    def fetch(
        self, topic: str, offset: int = 0, partition: int = 0, version: int = 12, **top: Any
    ) -> Message:
        topics = one_partition(topic, partition, fetch_offset=offset)
        return only_partition(self.call(apis.FETCH, version, topics=topics, **top))

    def list_offset(
        self, topic: str, timestamp: int = LATEST, partition: int = 0, version: int = 9, **top: Any
    ) -> Message:
        topics = one_partition(topic, partition, timestamp=timestamp)
        return only_partition(self.call(apis.LIST_OFFSETS, version, topics=topics, **top))

    def topic_metadata(self, topic: str) -> Message:
        """Describes a topic without creating it. Partitions come in order."""
        [found] = self.call(apis.METADATA, 12, topics=[{"name": topic}]).topics
        assert isinstance(found, Message)
        found.partitions.sort(key=lambda described: described.partition)
        return found
