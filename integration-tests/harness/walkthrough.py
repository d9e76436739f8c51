"""Runs the commands of docs/failover.md, and checks that they print what the page shows."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from harness.broker import ROOT
from harness.clients import run
from harness.process import Process
from harness.waiting import wait_until

PAGE = ROOT / "docs/failover.md"
BOOTSTRAP = "localhost:9092,localhost:9093,localhost:9094"


def steps() -> Iterator[tuple[str, list[str]]]:
    """Each command, with the lines shown after it."""
    for block in re.findall(r"```console\n(.*?)```", PAGE.read_text(), re.DOTALL):
        for step in block.split("$ ")[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def shape(line: str) -> str:
    """Without what differs between runs: ids, addresses, times and alignment."""
    line = re.sub(r"\S*:\d\S*|0x\w+|(?<!\S)[\w-]{22}$", "*", line)
    return " ".join(re.sub(r"\d+", "0", line).split())


def shows(output: str, lines: Sequence[str]) -> bool:
    return {shape(line) for line in lines} <= {shape(line) for line in output.splitlines()}


@dataclass
class Walkthrough:
    odradek: Sequence[object]
    bootstrap: str
    kill: Callable[[int], object]
    start_again: Callable[[int], object]

    def shell(self, command: str) -> list[str]:
        command = re.sub("^odradek", "exec " + shlex.join(map(str, self.odradek)), command)
        return ["bash", "-o", "pipefail", "-c", command.replace(BOOTSTRAP, self.bootstrap)]

    def walk(self, folder: Path) -> dict[str, str]:
        """Returns what each command printed. After a kill, that is what the watch printed."""
        watch = Process("odradek watch", folder / "watch.log")
        printed = {}
        victim = 0
        try:
            for command, shown in steps():
                seen = len(watch.log())
                if command == "odradek watch":
                    victim = json.loads(run(*self.shell("odradek status --json")).stdout)[
                        "controller"
                    ]
                    watch.spawn(self.shell(command))
                elif command.startswith("kill"):
                    (self.kill if "-9" in command else self.start_again)(victim)
                else:
                    printed[command] = run(*self.shell(command)).stdout
                    assert shows(printed[command], shown), (command, printed[command])
                    continue
                wait_until(
                    lambda: shows(watch.log()[seen:], shown), f"{watch.log_path} to show {shown}"
                )
                printed[command] = watch.log()[seen:]
        finally:
            if watch.started:
                watch.kill()
        assert [text.strip() for text in printed.values()][-1] == "200"
        return printed
