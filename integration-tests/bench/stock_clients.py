"""The pause that kcat and the Java client see, with their default back-off."""

import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from bench.admin import restore_leaders
from bench.report import Figure, Samples
from bench.stage import Stage, seconds_until
from harness import kafka_home

_TOPIC = "stock"
# kcat reads its input a KiB at a time.
_LINE = b"x" * 1023 + b"\n"
_INTERVAL_S = 0.01


class _Client:
    """A producer that is fed steadily, and prints a line for each delivery."""

    def __init__(self, command: list[str]) -> None:
        self.delivered_at: list[float] = []
        self.failures: list[bytes] = []
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        for job in (self._feed, self._listen):
            threading.Thread(target=job, daemon=True).start()

    def _feed(self) -> None:
        assert self._child.stdin
        with suppress(BrokenPipeError), self._child.stdin as pipe:
            while True:
                pipe.write(_LINE)
                pipe.flush()
                time.sleep(_INTERVAL_S)

    def _listen(self) -> None:
        assert self._child.stdout
        for line in self._child.stdout:
            if b"Message delivered" in line:
                self.delivered_at.append(time.monotonic())
            elif b"Delivery failed" in line:
                self.failures.append(line)

    def longest_pause_since(self, start: float) -> float:
        """Waits until deliveries have been flowing for a while."""
        seconds_until(lambda: self.delivered_at and self.delivered_at[-1] > start + 1)
        assert not self.failures, self.failures
        times = self.delivered_at[:]
        return max((b - a for a, b in zip(times, times[1:]) if b > start), default=0)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()


def _commands(bootstrap: str) -> dict[str, list[str]]:
    commands = {"kcat": ["kcat", "-P", "-vvv", "-b", bootstrap, "-t", _TOPIC]}
    home = kafka_home()
    if home:
        source = Path(__file__).with_name("StockProducer.java")
        commands["the Java client"] = [
            "java",
            "-cp",
            f"{home}/libs/*",
            str(source),
            bootstrap,
            _TOPIC,
        ]
    return commands


def stock_clients(stage: Stage) -> Samples:
    with stage.cluster() as cluster, ExitStack() as stack:
        cluster.create_topic(_TOPIC)
        clients = {name: _Client(words) for name, words in _commands(cluster.bootstrap).items()}
        for client in clients.values():
            stack.callback(client.close)
        for _ in stage.rounds(3 if stage.jvm else 10):
            restore_leaders(cluster.start())
            settled_at = time.monotonic()
            for client in clients.values():
                client.longest_pause_since(settled_at)
            leader, killed_at = cluster.leader(_TOPIC), time.monotonic()
            leader.kill()
            for name, client in clients.items():
                figure = Figure(f"Pause that {name} sees after kill -9 of its leader", "s")
                yield figure, client.longest_pause_since(killed_at)
