"""`odradek local`, which is what `make run` starts, and `odradek ready`."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import clients, free_port, wait_until
from harness.broker import BUILD
from harness.ports import LOOPBACK, free_ports
from harness.process import Process
from harness.walkthrough import Walkthrough

ODRADEK = BUILD / "odradek"


class Local(Process):
    def __init__(self, folder, brokers):
        super().__init__("odradek local", folder / "local.log")
        self.port = free_ports(brokers)
        self.dir = folder / "a cluster, with\\an odd name"
        self.command = [ODRADEK, "local", "--brokers", brokers, "--dir", self.dir]
        self.command += ["--port", self.port, "--zookeeper-port", free_port()]

    def start(self):
        self.spawn([str(word) for word in self.command])
        self.wait_for("The data stays in")

    def wait_for(self, text):
        wait_until(lambda: text in self.log() or not self.running, f"{self} to print {text}")
        assert text in self.log()

    def pids(self):
        """ZooKeeper's, and then each broker's."""
        return [int(pid) for pid in re.findall(r"  pid (\d+)", self.log())]

    def kcat(self, *arguments, input=""):
        return clients.run("kcat", "-b", f"localhost:{self.port}", *arguments, input=input).stdout

    def fail(self, *arguments):
        done = clients.run(*self.command, *arguments, check=False)
        assert done.returncode == 1
        return done.stdout + done.stderr


@pytest.fixture
def new_local(cleanup, tmp_path):
    def make(brokers):
        local = Local(tmp_path, brokers)
        cleanup.callback(lambda: local.started and local.kill())
        return local

    return make


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except FileNotFoundError:
        return True


def test_it_survives_a_killed_broker_stops_on_ctrl_c_and_keeps_its_data(new_local):
    local = new_local(3)
    local.start()
    assert f"kcat -C -b localhost:{local.port} -t demo -e" in local.log()
    local.kcat("-P", "-t", "demo", "-X", "acks=all", input="hi\n")
    assert re.search(r"replicas: \d,\d,\d", local.kcat("-L", "-t", "demo"))

    os.kill(local.pids()[3], signal.SIGKILL)
    local.wait_for(f"Start it again with: kill -USR1 {local.pid}")
    assert "Broker 3 was ended by signal 9" in local.log()
    local.kcat("-P", "-t", "demo", "-X", "acks=all", input="again\n")
    local.send_signal(signal.SIGUSR1)
    third = f"{LOOPBACK}:{local.port + 2}"
    wait_until(lambda: clients.run(ODRADEK, "ready", third, check=False).returncode == 0)

    local.send_signal(signal.SIGINT)
    assert local.wait_exit() == 0
    assert all(has_ended(pid) for pid in local.pids())
    assert len(list(local.dir.glob("broker-*/data/.kafka_cleanshutdown"))) == 3

    local.start()
    assert local.kcat("-C", "-t", "demo", "-e") == "hi\nagain\n"
    local.stop()


def test_one_broker_works_keeps_its_folder_to_itself_and_leaves_no_orphan(new_local):
    local = new_local(1)
    metrics_port = free_port()
    local.command += ["--override", "num.partitions=2", "--metrics-port", metrics_port]
    local.start()
    socket.create_connection((LOOPBACK, metrics_port)).close()
    local.kcat("-P", "-t", "demo", "-X", "acks=all", input="hi\n")
    assert "with 2 partitions" in local.kcat("-L", "-t", "demo")
    other_ports = ["--port", free_port(), "--zookeeper-port", free_port()]
    assert "another `odradek local` is using" in local.fail(*other_ports)

    local.kill()
    wait_until(lambda: all(has_ended(pid) for pid in local.pids()), "the servers to end")


def test_a_taken_port_is_named_before_anything_is_made(new_local):
    local = new_local(2)
    with socket.create_server((LOOPBACK, local.port + 1)):
        assert f"port {local.port + 1}: Address already in use" in local.fail()
    assert not local.dir.exists()


def test_a_server_that_cannot_start_ends_the_run_with_its_own_words(new_local):
    local = new_local(1)
    assert "num.partitions" in local.fail("--override", "num.partitions=many")
    assert "ZooKeeperServerMain" in local.fail("--zookeeper-classpath", "/nowhere.jar")


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("local --brokers 0", "--brokers"),
        ("local --port x", "--port"),
        ("local --port 65535", "do not fit"),
        ("local --zookeeper-port 9093", "among the brokers' ports"),
        ("local --override x", "KEY=VALUE"),
        ("local --dir", "--dir"),
        ("local --nonsense", "--nonsense"),
        ("local stray", "stray"),
        ("ready", "HOST:PORT"),
        ("nonsense", "nonsense"),
    ],
)
def test_a_wrong_argument_is_named(arguments, complaint):
    done = clients.run(ODRADEK, *arguments.split(), check=False)
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.slow
def test_a_broker_is_not_ready_without_zookeeper(new_cluster, new_zookeeper):
    broker = new_cluster(1, zookeeper=new_zookeeper(start=False), start=False)[1]
    broker.start(wait=False)
    broker.wait_log("cannot connect to ZooKeeper")
    done = clients.run(ODRADEK, "ready", broker.address, check=False)
    assert done.returncode == 1
    assert "is not ready" in done.stdout


def test_the_failover_page_can_be_followed(new_local, tmp_path):
    local = new_local(3)
    local.start()

    Walkthrough(
        odradek=["env", f"ODRADEK_ZOOKEEPER=localhost:{local.command[-1]}", ODRADEK],
        bootstrap=",".join(f"localhost:{local.port + i}" for i in range(3)),
        kill=lambda broker: os.kill(local.pids()[broker], signal.SIGKILL),
        start_again=lambda _: local.send_signal(signal.SIGUSR1),
    ).walk(tmp_path)
