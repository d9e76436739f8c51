"""Writers, a reader, a consumer group and a transactional application on one topic."""

from collections import Counter

from bank.branch import Branch
from chaos.group import Group
from harness import Cluster
from harness.load import IDEMPOTENT_WRITER, PLAIN_WRITER, Load

_RECOVERY_TIMEOUT_S = 120


def tally(counts: Counter[str]) -> str:
    parts = ", ".join(f"{name} {count}" for name, count in counts.most_common())
    return f"{sum(counts.values())} ({parts})"


class Workload:
    """Runs until verify(), or to the end of a `with` block."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self.load = Load(cluster, topic, [PLAIN_WRITER, IDEMPOTENT_WRITER], interval_s=0.025)
        self.group = Group(cluster, topic, len(self.load.partitions))
        self.branch = Branch(cluster, topic)

    def __enter__(self) -> "Workload":
        return self

    def __exit__(self, *_: object) -> None:
        with self.load, self.branch:
            self.group.stop()

    def wait_service(self) -> None:
        """Waits until new records are written, read, committed and applied in every partition."""
        self.load.wait_progress(_RECOVERY_TIMEOUT_S)
        self._wait_group()
        self.branch.wait_applied(self.load.acknowledged_ends(), _RECOVERY_TIMEOUT_S)

    def verify(self) -> None:
        self.load.verify()
        self._wait_group()
        self.group.stop()
        self.load.verify_reader(self.group.read)
        with self.branch:
            self.branch.verify(self.load.logs)

    def summary(self) -> str:
        return (
            f"{len(self.load.history.acknowledged)} records acknowledged,"
            f" {self.group.commits} offsets committed\n"
            f"transactions: {tally(Counter(self.branch.outcomes().values()))}\n"
            f"writers replaced: {self.load.writers_replaced}, "
            f"records resent under a new epoch: {len(self.load.history.resent_as_new)}\n"
            f"tellers started afresh: {tally(self.branch.restarts())}"
        )

    def _wait_group(self) -> None:
        self.group.wait_committed(self.load.acknowledged_ends(), _RECOVERY_TIMEOUT_S)
