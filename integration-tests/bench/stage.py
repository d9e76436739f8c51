"""Sets up the servers for a scenario, and reads their cost from the kernel."""

import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator, Optional

from harness import Broker, Cluster, ZooKeeper
from harness.broker import Settings
from harness.process import raise_on_crash

MIB = 2**20
GIB = 2**30
# Only there to end a hang.
PATIENCE_S = 600

_REMOVERS = 16
_KAFKA_HEAP = "-Xms1G -Xmx1G"
_BROKER_SETTINGS = {
    # The harness's shortcuts go back to their defaults.
    "transaction.state.log.num.partitions": None,
    "offsets.topic.num.partitions": None,
    "group.initial.rebalance.delay.ms": None,
    # Frees one round's files before the next.
    "log.segment.delete.delay.ms": 1000,
}
_ZOOKEEPER_SETTINGS = {"forceSync": "yes", "tickTime": 2000, "preAllocSize": 65536}


@dataclass(frozen=True)
class Stage:
    jvm: bool
    folder: Path
    chosen_rounds: Optional[int]
    scale: float
    longest_warm_up_s: float

    def rounds(self, usual: int) -> range:
        return range(self.chosen_rounds or usual)

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 1)

    def need_disk(self, size: int) -> None:
        if shutil.disk_usage(self.folder).free < size * self.scale:
            wanted = f"{size * self.scale / GIB:.0f} GiB"
            raise SystemExit(f"This needs {wanted} free in {self.folder}. Try --folder or --scale.")

    @contextmanager
    def cluster(
        self, size: int = 3, settings: Optional[Settings] = None, tls: bool = False
    ) -> Iterator[Cluster]:
        """A running cluster with a ZooKeeper of its own. A failure keeps the servers' output."""
        folder = Path(tempfile.mkdtemp(prefix="bench-", dir=self.folder))
        zookeeper = ZooKeeper(folder)
        zookeeper.servers[0].settings.update(_ZOOKEEPER_SETTINGS)
        cluster = Cluster(folder, zookeeper, size, {**_BROKER_SETTINGS, **(settings or {})})
        for broker in cluster.brokers:
            broker.jvm = self.jvm
            broker.env = {"KAFKA_HEAP_OPTS": _KAFKA_HEAP} if self.jvm else {}
            if tls:
                broker.certify(cluster.authority)
                broker.add_listener("CLIENT", "SSL")
        try:
            zookeeper.start()
            yield cluster.start()
            raise_on_crash()
        except BaseException:
            print(f"The servers' output is in {folder}", file=sys.stderr)
            raise
        finally:
            _dismantle(cluster)
        shutil.rmtree(folder)


def _dismantle(cluster: Cluster) -> None:
    cluster.forget_znodes()
    for broker in cluster.brokers:
        if broker.running:
            broker.kill()
    cluster.zookeeper.kill()
    # Some disks take milliseconds to free each file.
    with ThreadPoolExecutor(_REMOVERS) as removers:
        removers.map(shutil.rmtree, cluster.folder.glob("broker-*/data/*/"))


def seconds_until(condition: Callable[[], object], since: Optional[float] = None) -> float:
    """Polls closely, but leaves three quarters of the time to the servers."""
    start = since or time.monotonic()
    while time.monotonic() < start + PATIENCE_S:
        raise_on_crash()
        spent = time.thread_time()
        try:
            if condition():
                return time.monotonic() - start
        except ConnectionError:
            pass
        time.sleep(max(3 * (time.thread_time() - spent), 0.001))
    raise TimeoutError(f"gave up after {PATIENCE_S} s")


def cpu_seconds(brokers: Iterable[Broker]) -> float:
    """User plus system time. The clock's id is the one that clock_getcpuclockid() computes."""
    return sum(time.clock_gettime(~broker.pid << 3 | 2) for broker in brokers)


def memory_mib(broker: Broker, field: str = "VmRSS") -> float:
    return broker.memory_bytes(field) / MIB
