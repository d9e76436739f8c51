"""Offset commits from twelve groups, each with five requests in flight."""

import selectors
import struct
import time

from bench.report import Figure, Round
from bench.stage import PATIENCE_S, cpu_seconds
from harness import Cluster, Error
from harness.connection import framed, read_frame
from harness.groups import OFFSET_COMMIT, Group, commit_topics, errors_of

_GROUPS = 12
_IN_FLIGHT = 5
_OFFSET = struct.Struct(">q")
_PLACEHOLDER = 0x0123456789ABCDEF
_CPU = Figure("Offset commits: CPU for each", "µs", 1)
_RATE = Figure("Offset commits a second", "", 1, more_is_better=True)


class _Committer:
    """Encodes one request and patches its offset. Every reply must be the same, to the byte."""

    def __init__(self, group: Group, topic: str) -> None:
        self.group = group
        self.connection = group.coordinator().connect()
        fields = {"group": group.name, "topics": commit_topics(topic, {0: _PLACEHOLDER})}
        assert errors_of(self.connection.call(OFFSET_COMMIT, 5, **fields)) == {Error.NONE}
        request = self.connection.encode(OFFSET_COMMIT, 5, **fields)
        self._head, self._tail = request.split(_OFFSET.pack(_PLACEHOLDER))
        self.connection.socket.sendall(request)
        self._reply = framed(read_frame(self.connection.socket))
        self._partial = b""
        self.sent = self.answered = 0

    def send(self) -> None:
        offsets = range(self.sent, self.answered + _IN_FLIGHT)
        frames = (self._head + _OFFSET.pack(offset) + self._tail for offset in offsets)
        self.connection.socket.sendall(b"".join(frames))
        self.sent = offsets.stop

    def receive(self) -> None:
        received = self.connection.socket.recv(4096)
        assert received, "the coordinator closed the connection"
        data = self._partial + received
        count = len(data) // len(self._reply)
        assert data.startswith(self._reply * count), "a commit failed"
        self._partial = data[count * len(self._reply) :]
        self.answered += count


def commit(cluster: Cluster, topic: str, seconds: float) -> Round:
    cluster.create_topic(topic)
    committers = [_Committer(Group(cluster, f"committer{n}"), topic) for n in range(_GROUPS)]
    start, cpu_before = time.monotonic(), cpu_seconds(cluster.brokers)
    with selectors.DefaultSelector() as selector:
        for committer in committers:
            selector.register(committer.connection.socket, selectors.EVENT_READ, committer)
            committer.send()
        while (spent := time.monotonic() - start) < seconds:
            for key, _ in selector.select(PATIENCE_S):
                key.data.receive()
                key.data.send()
    cpu = cpu_seconds(cluster.brokers) - cpu_before
    count = max(sum(committer.answered for committer in committers), 1)

    for committer in committers:
        while committer.answered < committer.sent:
            committer.receive()
        committer.connection.close()
        assert committer.group.offsets()[topic, 0] == committer.sent - 1
    return Round(cpu / count, [(_CPU, cpu / count * 1e6), (_RATE, count / spent)])
