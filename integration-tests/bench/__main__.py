"""Measures Odradek, and beside it the Apache Kafka 3.9 that KAFKA_HOME names."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable

from bench.failover import double_failover, failover, restart
from bench.footprint import footprint, many_partitions
from bench.growth import churn, growth
from bench.offsets import offsets
from bench.report import KAFKA, OURS, Report, Samples, machine, number
from bench.speed import WORKLOADS, speed
from bench.stage import Stage
from bench.stock_clients import stock_clients
from bench.storage import storage
from bench.threads import threads
from harness import kafka_home
from harness.broker import BUILD

Scenario = Callable[[Stage], Samples]

COMPARED: dict[str, Scenario] = {"footprint": footprint, "failover": failover}
# Their targets are absolute.
OURS_ALONE: dict[str, Scenario] = {
    "double-failover": double_failover,
    "restart": restart,
    "stock-clients": stock_clients,
    "many-partitions": many_partitions,
    "storage": storage,
    "offsets": offsets,
    "threads": threads,
    "growth": growth,
    "churn": churn,
}
NAMES = [*WORKLOADS, *COMPARED, *OURS_ALONE]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH='...'", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="SCENARIO", help=f"of {', '.join(NAMES)}; all by default"
    )
    parser.add_argument("--broker", choices=[OURS, KAFKA], help="measure this one alone")
    parser.add_argument("--rounds", type=int, help="samples of each figure, in place of 3 to 10")
    parser.add_argument(
        "--scale", type=float, default=1, help="shrinks times and sizes, for a trial"
    )
    parser.add_argument(
        "--folder", type=Path, default=tempfile.gettempdir(), help="for the brokers' data"
    )
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="for every sample")
    parser.add_argument("--charts", type=Path, default=BUILD, help="the folder for the charts")
    parser.add_argument("--warm-up", type=float, default=900, help="seconds at most, for Kafka")
    arguments = parser.parse_args()
    if not kafka_home() and (arguments.broker == KAFKA or "kafka-tools" in arguments.names):
        parser.error("set KAFKA_HOME to an unpacked Apache Kafka 3.9")
    arguments.names = arguments.names or [n for n in NAMES if n != "kafka-tools" or kafka_home()]
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"there is no scenario {name}; choose from {', '.join(NAMES)}")
    if arguments.scale <= 0 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--scale and --rounds must be above 0")
    for folder in (arguments.folder, arguments.charts, arguments.json.parent):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    return arguments


def plan(names: list[str], brokers: list[str]) -> list[tuple[str, str, Scenario]]:
    workloads = [name for name in WORKLOADS if name in names]
    compared: dict[str, Scenario] = {"speed": partial(speed, names=workloads)} if workloads else {}
    compared.update((name, COMPARED[name]) for name in names if name in COMPARED)
    steps = [(name, broker, scenario) for name, scenario in compared.items() for broker in brokers]
    alone = [(name, OURS, OURS_ALONE[name]) for name in names if name in OURS_ALONE]
    return steps + (alone if OURS in brokers else [])


def main() -> None:
    arguments = parse_arguments()
    brokers = [arguments.broker] if arguments.broker else [KAFKA, OURS]
    if not arguments.broker and not kafka_home():
        print("KAFKA_HOME is not set, so Odradek is measured alone.", file=sys.stderr)
        brokers = [OURS]
    report = Report()
    try:
        for name, broker, scenario in plan(arguments.names, brokers):
            print(f"{time.strftime('%T')} {broker}: {name}", file=sys.stderr)
            stage = Stage(
                broker == KAFKA,
                arguments.folder,
                arguments.rounds,
                arguments.scale,
                arguments.warm_up,
            )
            for figure, value in scenario(stage):
                print(f"  {figure.name}: {number(value)} {figure.unit}", file=sys.stderr)
                report.add(broker, figure, value, "speed" if name == "speed" else "footprint")
    finally:
        print(f"\n{machine()}\n\n{report.table()}")
        report.write_json(arguments.json, vars(arguments))
        report.write_charts(arguments.charts)


main()
