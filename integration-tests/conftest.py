"""Fixtures that start servers and end them again. A failed test shows its brokers' logs."""

import os
import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable, Generator, Iterator, Optional

import pytest

import harness
from harness import Cluster, Connection, Proxy, ZooKeeper
from harness.broker import Settings
from harness.ports import LOOPBACK, release_ports

_CLUSTERS = pytest.StashKey[list[Cluster]]()
_FAILED = pytest.StashKey[bool]()


@pytest.fixture(scope="session")
def shared_zookeeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    """Serves every test that leaves ZooKeeper alone, each under its own chroot."""
    with ZooKeeper(tmp_path_factory.mktemp("shared")) as zookeeper:
        yield zookeeper.start()


@pytest.fixture
def cleanup(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[ExitStack]:
    """Unwinds when the test ends. Only a failed test keeps its folder."""
    with ExitStack() as stack:
        yield stack
    if not request.node.stash.get(_FAILED, False):
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def new_zookeeper(cleanup: ExitStack, tmp_path: Path) -> Callable[..., ZooKeeper]:
    """Makes a server or an ensemble that the test may stop."""

    def make(size: int = 1, start: bool = True) -> ZooKeeper:
        folder = tmp_path / f"zookeeper-{len(os.listdir(tmp_path))}"
        zookeeper = cleanup.enter_context(ZooKeeper(folder, [LOOPBACK] * size))
        return zookeeper.start() if start else zookeeper

    return make


@pytest.fixture
def new_cluster(
    request: pytest.FixtureRequest, cleanup: ExitStack, tmp_path: Path
) -> Callable[..., Cluster]:
    def make(
        size: int = 3,
        settings: Optional[Settings] = None,
        zookeeper: Optional[ZooKeeper] = None,
        start: bool = True,
    ) -> Cluster:
        clusters = request.node.stash.setdefault(_CLUSTERS, [])
        zookeeper = zookeeper or request.getfixturevalue("shared_zookeeper")
        cluster = Cluster(tmp_path / f"cluster-{len(clusters) + 1}", zookeeper, size, settings)
        clusters.append(cleanup.enter_context(cluster))
        return cluster.start() if start else cluster

    return make


@pytest.fixture
def cluster(new_cluster: Callable[..., Cluster]) -> Cluster:
    """Three brokers, with three replicas and min.insync.replicas=2."""
    return new_cluster()


@pytest.fixture
def solo(new_cluster: Callable[..., Cluster]) -> Cluster:
    """A cluster of one broker."""
    return new_cluster(1)


@pytest.fixture(scope="module")
def module_solo(
    request: pytest.FixtureRequest,
    shared_zookeeper: ZooKeeper,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Cluster]:
    """One broker for a whole file of tests, each of which must leave it running."""
    with Cluster(tmp_path_factory.mktemp("module"), shared_zookeeper, 1) as cluster:
        request.node.stash[_CLUSTERS] = [cluster]
        yield cluster.start()


@pytest.fixture
def new_topic(module_solo: Cluster) -> Callable[..., str]:
    """Creates a topic with a name of its own on `module_solo`."""
    return lambda **options: module_solo.create_topic(f"t-{uuid.uuid4().hex[:8]}", **options)


@pytest.fixture
def topic(new_topic: Callable[..., str]) -> str:
    """An empty topic of one partition on `module_solo`."""
    return new_topic()


@pytest.fixture
def connection(module_solo: Cluster) -> Iterator[Connection]:
    with module_solo[1].connect() as opened:
        yield opened


@pytest.fixture
def new_proxy(cleanup: ExitStack) -> Callable[[int], Proxy]:
    return lambda target_port: cleanup.enter_context(Proxy(target_port))


@pytest.fixture(scope="session")
def kafka_home() -> Path:
    home = harness.kafka_home()
    if not home:
        pytest.skip("set KAFKA_HOME to an unpacked Apache Kafka 3.9")
    return home


@pytest.fixture(scope="module", autouse=True)
def _bound_the_claims_on_ports() -> Iterator[None]:
    yield
    release_ports()


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not report.failed or item.stash.get(_FAILED, False):
        return
    item.stash[_FAILED] = True
    for node in item.listchain():
        for cluster in node.stash.get(_CLUSTERS, []):
            for broker in cluster.brokers:
                report.sections.append((f"end of {broker.log_path}", broker.log_tail()))
