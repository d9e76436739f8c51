"""The benchmark still runs, and its load notices wrong data. No figure is judged here."""

import json
import os
import subprocess
import sys

import pytest

from bench.load import run_load
from harness.broker import ROOT

pytestmark = pytest.mark.slow


def test_the_load_fails_on_records_that_it_did_not_write(solo, capfd):
    topic = solo.create_topic("loaded")
    run_load(solo, topic, batches=20)
    run_load(solo, topic, batches=20, writers=0)

    with pytest.raises(AssertionError, match="the load failed"):
        run_load(solo, topic, batches=20, writers=0, value_bytes=99)
    assert "batch 0 of partition 0 is not what was written" in capfd.readouterr().err

    with pytest.raises(AssertionError, match="the load failed"):
        run_load(solo, topic, batches=1, readers=0)
    assert "batch 0 of partition 0 was stored at offset 20" in capfd.readouterr().err


def test_a_short_run_reports_each_figure_of_its_scenarios(tmp_path):
    output = tmp_path / "bench.json"
    options = ["--broker=odradek", "--rounds=1", "--scale=0.05", f"--folder={tmp_path}"]
    command = [sys.executable, "-m", "bench", "small", "failover", *options, f"--json={output}"]
    subprocess.run(
        command, env={**os.environ, "PYTHONPATH": ROOT / "integration-tests"}, check=True
    )

    figures = json.loads(output.read_text())["figures"]
    assert [figure["unit"] for figure in figures] == ["µs", "", "MiB", "s", "s"]
    assert all(min(figure["odradek"]) > 0 and not figure["kafka"] for figure in figures)
