"""What a power loss or a dead disk does to a stopped broker. kill -9 alone spares its files."""

import os
import shutil
from pathlib import Path

from harness.broker import Broker


def cut_tail(broker: Broker, topic: str, partition: int = 0, keep: float = 0.5) -> None:
    """Keeps only that share of the last segment, wherever in a batch that falls."""
    assert not broker.started
    for segment in broker.segments(topic, partition)[-1:]:
        os.truncate(segment, int(segment.stat().st_size * keep))


def wipe_disk(broker: Broker) -> None:
    assert not broker.started
    shutil.rmtree(broker.data_dir)


def flip_byte(path: Path, position: int) -> None:
    """Changes a byte as a failing disk would, without a trace in the file's times."""
    before = path.stat()
    with path.open("r+b") as file:
        [byte] = os.pread(file.fileno(), 1, position)
        os.pwrite(file.fileno(), bytes([byte ^ 0xFF]), position)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
