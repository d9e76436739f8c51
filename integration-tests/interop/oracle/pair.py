"""The two brokers whose answers are compared."""

from contextlib import contextmanager
from typing import Iterator

import pytest

from harness import Cluster, ZooKeeper
from harness.broker import Settings


@contextmanager
def kafka_and_ours(
    folders: pytest.TempPathFactory, zookeeper: ZooKeeper, settings: Settings
) -> Iterator[tuple[Cluster, Cluster]]:
    """Two clusters of one broker each, not yet started."""
    with Cluster(folders.mktemp("kafka"), zookeeper, 1, settings) as kafka:
        kafka[1].jvm = True
        with Cluster(folders.mktemp("ours"), zookeeper, 1, settings) as ours:
            yield kafka, ours
