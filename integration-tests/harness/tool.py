"""The odradek command, pointed at a test's cluster."""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Callable

from harness.broker import BUILD
from harness.clients import run
from harness.cluster import Cluster
from harness.logins import Login
from harness.ports import free_port
from harness.process import Process
from harness.waiting import wait_until

ODRADEK = BUILD / "odradek"


class Tool:
    """`address` holds the options that name the cluster, by its ZooKeeper at first."""

    def __init__(self, cluster: Cluster) -> None:
        self.address = ["-z", cluster.zookeeper.address + cluster.chroot]
        self.env: dict[str, str] = {}
        self._folder = cluster.folder

    def logged_in(self, login: Login) -> "Tool":
        """For a SASL_PLAINTEXT listener."""
        self.address += ["--command-config", str(login.write_java_settings(self._folder))]
        return self

    def run(self, *words: object, input: str = "") -> "subprocess.CompletedProcess[str]":
        variables = (f"{name}={value}" for name, value in self.env.items())
        return run("env", *variables, ODRADEK, *words, *self.address, input=input, check=False)

    def text(self, *words: object, status: int = 0, input: str = "") -> str:
        done = self.run(*words, input=input)
        assert (done.returncode, done.stderr) == (status, ""), done
        return done.stdout

    def json(self, *words: object, status: int = 0) -> Any:
        return json.loads(self.text(*words, "--json", status=status))

    def refusal(self, *words: object, input: str = "") -> str:
        """The one line with which a command gives up."""
        done = self.run(*words, input=input)
        assert done.returncode == 2 and done.stderr.count("\n") == 1, done
        return done.stderr


class Running(Process):
    """A command that goes on until it is stopped. Its first line says that it is ready."""

    def __init__(self, tool: Tool, log_path: Path, *words: str) -> None:
        super().__init__(f"odradek {words[0]}", log_path)
        self.spawn([str(ODRADEK), *words, *tool.address], tool.env)
        wait_until(self.lines, f"{self} to begin")

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def lines(self) -> list[str]:
        return self.log().split("\n")[:-1]

    def events(self) -> list[Any]:
        return [json.loads(line) for line in self.lines()]

    def wait_event(self, kind: str, **fields: Any) -> Any:
        wanted = {"event": kind, **fields}.items()
        found = wait_until(
            lambda: [event for event in self.events() if wanted <= event.items()], f"{wanted}"
        )
        return found[0]


def status_page(
    cluster: Cluster, folder: Path, *options: str
) -> tuple[Running, Callable[..., tuple[int, str]]]:
    """The running command, and a function that gives the status and body of a path."""
    port = free_port()

    def get(path: str, host: str = f"localhost:{port}", method: str = "GET") -> tuple[int, str]:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, headers={"Host": host})
            response = connection.getresponse()
            return response.status, response.read().decode()

    return (
        Running(Tool(cluster), folder / "ui.log", "ui", "--listen", f"127.0.0.1:{port}", *options),
        get,
    )
