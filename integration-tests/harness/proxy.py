"""A TCP proxy for Kafka's and ZooKeeper's length-prefixed frames that can lose or delay them."""

import socket
import threading
from contextlib import suppress
from typing import Callable

from harness.connection import framed, read_frame
from harness.ports import LOOPBACK, free_port

# Gets a frame without its length, on the connection's own thread, and says whether to pass it on.
# It may block to delay the frame, or raise ConnectionError to cut the connection.
Filter = Callable[[bytes], bool]


def _pass_all(_frame: bytes) -> bool:
    return True


class Proxy:
    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.target_port = target_port
        self.on_request: Filter = _pass_all
        self.on_reply: Filter = _pass_all
        self.dropped = 0
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server((LOOPBACK, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def drop_replies(self) -> None:
        self.on_reply = lambda _frame: False

    def heal(self) -> None:
        """Passes everything again, on new connections: one that lost a frame is out of step."""
        self.cut()
        self.on_request = self.on_reply = _pass_all

    def cut(self) -> None:
        """Ends every connection. New ones are still accepted."""
        while self._sockets:
            _shut(self._sockets.pop())

    def close(self) -> None:
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        target = (LOOPBACK, self.target_port)
        with suppress(OSError), client, socket.create_connection(target) as server:
            self._sockets.append(client)
            replies = threading.Thread(target=self._pump, args=(server, client, True), daemon=True)
            replies.start()
            self._pump(client, server, False)
            replies.join()

    def _pump(self, source: socket.socket, sink: socket.socket, replies: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                frame = read_frame(source)
                if (self.on_reply if replies else self.on_request)(frame):
                    sink.sendall(framed(frame))
                else:
                    self.dropped += 1
        _shut(source)
        _shut(sink)


def _shut(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
