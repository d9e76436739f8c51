"""Two tellers at work, and a read_committed reader that watches their ledger."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Mapping, Sequence

from bank import ledger
from bank.ledger import Entry
from harness import Cluster, clients, wait_until
from harness.groups import Group
from harness.history import Log, misplaced, raise_on
from harness.load import Reader
from harness.process import Process
from harness.waiting import TIMEOUT_S

_READ_COMMITTED = 1


class Teller(Process):
    def __init__(self, name: str, cluster: Cluster, source: str) -> None:
        super().__init__(name, cluster.folder / f"{name}.log")
        self._command = [sys.executable, "-m", "bank.teller", cluster.bootstrap, source, name]
        self._command.append(json.dumps(cluster.client_settings, default=str))

    def start(self) -> None:
        self.spawn(self._command, {"PYTHONPATH": str(Path(__file__).parents[1])})


class Branch:
    """Runs within a `with` block."""

    def __init__(self, cluster: Cluster, source: str) -> None:
        self.cluster = cluster
        cluster.create_topic(ledger.TOPIC, ledger.PARTITIONS)
        sources = cluster.znodes.children(f"/brokers/topics/{source}/partitions")
        Group(cluster, ledger.GROUP).commit(source, dict.fromkeys(map(int, sources), 0))
        self.tellers = [Teller(f"teller-{number}", cluster, source) for number in (1, 2)]
        for teller in self.tellers:
            teller.start()
        self._reader = Reader(
            cluster.bootstrap, ledger.TOPIC, ledger.PARTITIONS, cluster.client_settings
        )
        self._applied: Counter[int] = Counter()  # The end of the orders seen, by partition.
        self._counted = 0

    def __enter__(self) -> "Branch":
        return self

    def __exit__(self, *_: object) -> None:
        for teller in self.tellers:
            if teller.started:
                teller.kill()
        self._reader.stop()

    def wait_applied(self, ends: Mapping[int, int], timeout_s: float = TIMEOUT_S) -> None:
        """Waits until the reader has seen the orders before these offsets take effect."""

        def applied() -> bool:
            for teller in self.tellers:
                assert teller.running or not teller.started, teller.log_tail()
            self._reader.raise_on_failure()
            for seen in self._reader.read[self._counted :]:
                partition, offset = Entry.decode(seen.value).order
                self._applied[partition] = max(self._applied[partition], offset + 1)
                self._counted += 1
            return all(self._applied[partition] >= end for partition, end in ends.items())

        wait_until(applied, f"the orders up to {ends} to take effect", timeout_s)

    def verify(self, source_logs: Sequence[Log]) -> None:
        """Once the source topic has stopped growing."""
        self.wait_applied({partition: len(log) for partition, log in enumerate(source_logs)})
        partitions = range(ledger.PARTITIONS)
        for partition in partitions:
            wait_until(lambda: self._is_stable(partition), "the last transaction to end")
            self.cluster.wait_identical(ledger.TOPIC, partition)
        bootstrap, access = self.cluster.bootstrap, self.cluster.client_settings
        logs = [clients.consume(bootstrap, ledger.TOPIC, p, access) for p in partitions]

        orders = [(p, offset) for p, log in enumerate(source_logs) for offset in log]
        entries = [Entry.decode(value) for log in logs for value in log.values()]
        raise_on(ledger.audit(orders, entries, self.outcomes()))
        self._reader.wait_read(entry.encode() for entry in entries)
        raise_on(misplaced("read", self._reader.read, logs))

    def outcomes(self) -> dict[str, str]:
        """The last word on each attempt."""
        known = (ledger.COMMITTING, ledger.COMMITTED, ledger.ABORTED)
        return {attempt: word for word, attempt in self._reports() if word in known}

    def restarts(self) -> Counter[str]:
        """How often each error made a teller start afresh."""
        return Counter(error for word, error in self._reports() if word == "afresh")

    def _reports(self) -> list[list[str]]:
        lines = [line for t in self.tellers for line in t.log(all_runs=True).splitlines()]
        return [words[:2] for words in map(str.split, lines) if len(words) >= 2]

    def _is_stable(self, partition: int) -> bool:
        with self.cluster.leader(ledger.TOPIC, partition).connect() as connection:
            stable, end = (
                connection.list_offset(ledger.TOPIC, partition=partition, isolation_level=level)
                for level in (_READ_COMMITTED, 0)
            )
        return bool(not stable.error and stable.offset == end.offset)
