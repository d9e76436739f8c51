"""The benchmark still runs, and its load notices wrong data. No figure is judged here."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bench.load import run_load
from bench.report import KAFKA, OURS, Figure, Report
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
    names = ["small", "tls", "zstd", "connections", "replay", "commits", "failover"]
    command = [sys.executable, "-m", "bench", *names, *options, f"--json={output}"]
    subprocess.run(
        command, env={**os.environ, "PYTHONPATH": ROOT / "integration-tests"}, check=True
    )

    figures = json.loads(output.read_text())["figures"]
    counted, weighed = ["µs", ""], ["s", "MiB/s"]
    speed = [*counted, *weighed, *weighed, *counted, *weighed, *counted, "MiB"]
    assert [figure["unit"] for figure in figures] == [*speed, "s", "s"]
    assert all(min(figure["odradek"]) > 0 and not figure["kafka"] for figure in figures)


def test_a_chart_shows_a_loss_as_a_bar_to_the_left_of_parity(tmp_path):
    report = Report()
    for name, ours, kafka in [("won", 1, 10), ("lost", 10, 1)]:
        report.add(OURS, Figure(name, "s"), ours, "both")
        report.add(KAFKA, Figure(name, "s"), kafka, "both")

    report.write_charts(tmp_path)

    svg = ElementTree.parse(tmp_path / "bench-both.svg").getroot()
    won, lost = (bar.attrib for bar in svg if bar.get("height") == "14")
    assert won["width"] == lost["width"]
    assert int(lost["x"]) + int(lost["width"]) == int(won["x"])
