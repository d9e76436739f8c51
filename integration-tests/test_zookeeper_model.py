"""The simulator's ZooKeeper must behave as the real one does."""

import os
import subprocess

from harness.broker import BUILD


def test_real_zookeeper_passes_the_tests_of_the_model(shared_zookeeper):
    result = subprocess.run(
        [BUILD / "unit/zookeeper-conformance"],
        env={**os.environ, "ZOOKEEPER_ADDRESS": shared_zookeeper.address},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
