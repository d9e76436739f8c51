"""Runs the load generator, which is in generator/."""

import json
import subprocess
import time
from dataclasses import dataclass

from bench.stage import PATIENCE_S
from harness import Broker, Cluster
from harness.broker import BUILD

# One for all, so that a reader can check what an earlier writer sent.
_TIMESTAMP_MS = int(time.time() * 1000)
# Acknowledgements that were on their way when a broker died have arrived by then.
_IN_FLIGHT_S = 0.1


@dataclass
class Tally:
    """The time between two calls of Load.tally()."""

    seconds: float
    batches: int
    unread: int
    silence_ms: float  # Since the last acknowledgement, in the partition where that is longest.
    pause_ms: float
    p50_ms: float
    p99_ms: float
    read_p50_ms: float  # Until a reader has the batch.
    read_p99_ms: float


def _port(broker: Broker, tls: bool) -> int:
    """The TLS listener is the last."""
    return int(str(broker.settings["listeners"]).rpartition(":")[2]) if tls else broker.port


class Load:
    """Leaving the `with` block waits until all is written and read back, and fails on any flaw."""

    def __init__(self, cluster: Cluster, topic: str, **options: int) -> None:
        words = [f"topic={topic}", f"timestamp_ms={_TIMESTAMP_MS}"]
        words += [f"port={_port(broker, 'tls' in options)}" for broker in cluster.brokers]
        words += [f"{name}={value}" for name, value in options.items()]
        self._child = subprocess.Popen(
            [str(BUILD / "bench-load"), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._child.communicate(timeout=PATIENCE_S)
                assert self._child.returncode == 0, "the load failed"
        finally:
            self._child.kill()
            self._child.wait()

    def tally(self, after_s: float = 0) -> Tally:
        assert self._child.stdin and self._child.stdout
        time.sleep(after_s)
        self._child.stdin.write(b"\n")
        line = self._child.stdout.readline()
        assert line, "the load failed"
        return Tally(**json.loads(line))

    def await_writes(self) -> float:
        """Waits until every partition takes writes. Returns the longest pause since a tally."""
        tallies = [self.tally(), self.tally(_IN_FLIGHT_S)]
        start = time.monotonic()
        # The clock is read before the tally is, so that no earlier acknowledgement can count.
        while True:
            time.sleep(_IN_FLIGHT_S)
            waited_s = time.monotonic() - start
            tallies.append(self.tally())
            if tallies[-1].silence_ms < waited_s * 1000:
                break
            assert waited_s < PATIENCE_S, "some partitions take no writes"
        return max(tally.pause_ms for tally in tallies)


def run_load(cluster: Cluster, topic: str, batches: int, **options: int) -> None:
    with Load(cluster, topic, batches=batches, **options):
        pass
