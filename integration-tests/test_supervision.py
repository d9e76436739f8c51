"""What the broker tells systemd, and what both programs say of their release."""

import re
import socket
import uuid
from pathlib import Path

import pytest

from harness.broker import BUILD
from harness.clients import run
from harness.waiting import TIMEOUT_S


def test_both_programs_name_one_release():
    tool, broker = (run(BUILD / name, "--version").stdout for name in ("odradek", "odradek-broker"))

    assert re.fullmatch(r"odradek \d+\.\d+\.\d+\n", tool)
    assert broker == tool.replace(" ", "-broker ")


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_of_the_wait_of_readiness_and_of_the_stop(new_cluster, cleanup, abstract):
    cluster = new_cluster(1, start=False)
    broker = cluster[1]
    name = f"{'@' if abstract else '/tmp/'}odradek-notify-{uuid.uuid4().hex}"
    systemd = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(name.replace("@", "\0"))
    cleanup.callback(lambda: abstract or Path(name).unlink())
    systemd.settimeout(TIMEOUT_S)
    broker.env["NOTIFY_SOCKET"] = name

    broker.start(wait=False)

    assert systemd.recv(200).startswith(b"STATUS=it is waiting for ZooKeeper")
    while (message := systemd.recv(200)).startswith(b"STATUS="):
        pass
    assert message == b"READY=1\nSTATUS=it is serving"
    assert broker.known_brokers() == {1}
    broker.stop()
    assert systemd.recv(200).startswith(b"STOPPING=1\n")


def test_a_service_manager_that_is_gone_stops_nothing(new_cluster):
    broker = new_cluster(1, start=False)[1]
    broker.env["NOTIFY_SOCKET"] = "/dev/null/gone"

    broker.start()

    broker.wait_log("cannot reach the service manager")
