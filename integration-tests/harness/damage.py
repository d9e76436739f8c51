"""What a power loss or a dead disk does to a stopped broker. kill -9 alone spares its files."""

import os
import shutil

from harness.broker import Broker


def cut_tail(broker: Broker, topic: str, partition: int = 0, keep: float = 0.5) -> None:
    """Keeps only that share of the last segment, wherever in a batch that falls."""
    assert not broker.started
    for segment in broker.segments(topic, partition)[-1:]:
        os.truncate(segment, int(segment.stat().st_size * keep))


def wipe_disk(broker: Broker) -> None:
    assert not broker.started
    shutil.rmtree(broker.data_dir)
