"""`make chaos`: reads the arguments, and reports how the run ended."""

import argparse
import os
import random
import shutil
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

from chaos.faults import FAULTS, say
from chaos.network import Network
from chaos.run import Run


def parse_arguments() -> argparse.Namespace:
    names = [fault.name for fault in FAULTS]
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--seconds", type=float, default=60, help="how long to go on striking")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    parser.add_argument("--faults", nargs="+", choices=names, default=names, metavar="FAULT")
    parser.add_argument("--mixed", action="store_true", help="run some brokers from KAFKA_HOME")
    return parser.parse_args()


def play(arguments: argparse.Namespace, folder: Path) -> None:
    with ExitStack() as cleanup:
        asked = [fault for fault in FAULTS if fault.name in arguments.faults]
        wants_network = any(fault.needs_network for fault in asked)
        network = Network.enter(folder, cleanup) if wants_network else None
        if wants_network and not network:
            say("no network partitions in this run: making namespaces takes root")
        faults = [fault for fault in asked if network or not fault.needs_network]
        faults = [fault for fault in faults if arguments.mixed or not fault.needs_kafka]
        assert faults, "none of the faults asked for is possible"
        run = Run(folder, network, arguments.mixed, cleanup)
        run.strike(faults, arguments.seed, arguments.seconds)
        run.verify()
        print(run.summary())


def main() -> None:
    arguments = parse_arguments()
    folder = Path(tempfile.mkdtemp(prefix="odradek-chaos-"))
    say(f"seed {arguments.seed}, for {arguments.seconds:g} s, in {folder}")
    try:
        play(arguments, folder)
    except (Exception, KeyboardInterrupt):
        traceback.print_exc(file=sys.stdout)
        print(f"The logs and the data are kept in {folder}. To strike the same faults again:")
        mixed = " MIXED=1" if arguments.mixed else ""
        print(f"  make chaos SEED={arguments.seed} CHAOS_SECONDS={arguments.seconds:g}{mixed}")
        print("chaos: 1 failed", flush=True)
        os._exit(1)  # The clients' threads may be waiting for a cluster that is gone.
    shutil.rmtree(folder)
    print("chaos: 1 passed")


main()
