"""A private network whose links can be cut. It needs root, and vanishes with this process.

This process moves to a network namespace of its own, which holds a bridge and the clients. Each
server gets a further namespace on that bridge. Nothing is connected to the machine's network.
"""

import ctypes
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Iterable, Optional

from harness import clients, wait_until
from harness.process import Process

CLIENTS = "192.0.2.1"

_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:00:00"

Link = tuple[str, str]  # From one host to another.


def _ip(wrapper: list[str], command: str) -> None:
    clients.run(*wrapper, "ip", *command.split())


def _namespace_of(pid: int) -> str:
    return f"/proc/{pid}/ns/net"


class Network:
    @classmethod
    def enter(cls, folder: Path, cleanup: ExitStack) -> Optional["Network"]:
        """None without the privilege. Call it before any thread starts: only later ones follow."""
        return None if ctypes.CDLL(None).unshare(_CLONE_NEWNET) else cls(folder, cleanup)

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._folder = folder
        self._cleanup = cleanup
        self._wrappers: dict[str, list[str]] = {CLIENTS: []}
        _ip([], "link add lan type bridge")
        self._bring_up(CLIENTS)

    def add_host(self) -> str:
        """Returns the address of a new namespace."""
        number = len(self._wrappers) + 1
        host = f"192.0.2.{number}"
        holder = Process(f"the holder of {host}", self._folder / "network.log")
        holder.spawn(["unshare", "--net", "sleep", "infinity"])
        self._cleanup.callback(holder.kill)
        namespace, own = _namespace_of(holder.pid), os.readlink(_namespace_of(os.getpid()))
        wait_until(lambda: os.readlink(namespace) != own, f"the namespace of {host}")

        self._wrappers[host] = ["nsenter", f"--net={namespace}"]
        _ip([], f"link add port{number} type veth peer name lan netns {holder.pid}")
        _ip([], f"link set port{number} master lan up")
        self._bring_up(host)
        return host

    def wrapper(self, host: str) -> list[str]:
        """The words that make a command run on the host."""
        return self._wrappers[host]

    def cut(self, links: Iterable[Link]) -> None:
        """Packets go to a hardware address that nobody has, so the sender gets no error."""
        for source, target in links:
            _ip(self.wrapper(source), f"neigh replace {target} lladdr {_NOBODY} dev lan")

    def mend(self, links: Iterable[Link]) -> None:
        for source, target in links:
            _ip(self.wrapper(source), f"neigh flush to {target} dev lan nud all")

    def _bring_up(self, host: str) -> None:
        for command in f"address add {host}/24 dev lan", "link set lan up", "link set lo up":
            _ip(self.wrapper(host), command)
