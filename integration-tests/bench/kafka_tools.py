"""A cross-check of our load, by the three measuring tools that come with Kafka."""

import re

from bench.report import Figure, Round
from bench.stage import GIB, PATIENCE_S, cpu_seconds
from harness import Cluster, kafka_home
from harness.clients import run

_RECORD_BYTES = 1000
_RECORDS_FOR_EACH_SECOND = 130_000
_ROUND_TRIPS_FOR_EACH_SECOND = 1500
_WRITTEN = Figure("kafka-producer-perf-test.sh: throughput", "MiB/s", more_is_better=True)
_READ = Figure("kafka-consumer-perf-test.sh: throughput", "MiB/s", more_is_better=True)
_CPU = Figure("Under those two: CPU per GiB", "s")
_LATENCY = Figure("kafka-e2e-latency.sh: mean", "ms")


def _ask(tool: str, words: str, pattern: str) -> float:
    """Runs the tool, and returns the last number in its output that the pattern finds."""
    home = kafka_home()
    assert home, "set KAFKA_HOME to an unpacked Apache Kafka 3.9"
    output = run(home / f"bin/kafka-{tool}.sh", *words.split(), timeout_s=PATIENCE_S).stdout
    found = re.findall(pattern, output, re.MULTILINE)
    assert found, output
    return float(found[-1])


def kafka_tools(cluster: Cluster, topic: str, seconds: float) -> Round:
    cluster.create_topic(topic, 12)
    servers, records = cluster.bootstrap, round(_RECORDS_FOR_EACH_SECOND * seconds)
    cpu_before = cpu_seconds(cluster.brokers)
    written = _ask(
        "producer-perf-test",
        f"--topic {topic} --num-records {records} --record-size {_RECORD_BYTES} --throughput -1"
        f" --producer-props bootstrap.servers={servers} acks=all",
        rf"^{records} records sent, .* \(([\d.]+) MB/sec\)",
    )
    # The last columns leave out the time that the consumer took to join its group.
    read = _ask(
        "consumer-perf-test",
        f"--topic {topic} --group {topic} --messages {records} --bootstrap-server {servers}",
        rf", {records}, [\d.]+, \d+, \d+, ([\d.]+), [\d.]+$",
    )
    cost = (cpu_seconds(cluster.brokers) - cpu_before) / (records * _RECORD_BYTES) * GIB
    round_trips = round(_ROUND_TRIPS_FOR_EACH_SECOND * seconds)
    latency = _ask(
        "e2e-latency", f"{servers} {topic} {round_trips} all 100", r"^Avg latency: ([\d.]+) ms"
    )
    return Round(cost, [(_WRITTEN, written), (_READ, read), (_CPU, cost), (_LATENCY, latency)])
