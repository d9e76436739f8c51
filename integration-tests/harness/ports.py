"""Ports that stay free while a server is down, however many runs share the machine."""

import random
import socket

LOOPBACK = "127.0.0.1"

# Below the kernel's ephemeral range, so that no outgoing connection takes one.
_PORTS = range(12000, 32000)
_claims: list[socket.socket] = []


def _claim(port: int) -> bool:
    # An abstract socket's name is a machine-wide lock that dies with its holder.
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0odradek-test-port-{port}")
        with socket.socket() as probe:
            probe.bind((LOOPBACK, port))
    except OSError:
        claim.close()
        return False
    _claims.append(claim)
    return True


def free_ports(count: int) -> int:
    """The first of consecutive ports that no other run will be given until this process ends."""
    for first in random.SystemRandom().sample(_PORTS, 500):
        if all(_claim(port) for port in range(first, first + count)):
            return first
    raise RuntimeError(f"found no free port in {_PORTS}")


def free_port() -> int:
    return free_ports(1)


def release_ports() -> None:
    """Gives up every port claimed so far. Servers that still listen keep theirs by listening."""
    while _claims:
        _claims.pop().close()
