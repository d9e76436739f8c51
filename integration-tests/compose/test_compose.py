"""docker-compose.yml on a real Docker engine, in a project and on ports of its own."""

import os
import shlex
import shutil
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from harness import Connection, apis, clients, free_port, wait_until
from harness.broker import ROOT
from harness.ports import LOOPBACK
from harness.waiting import TIMEOUT_S
from harness.walkthrough import Walkthrough

BROKERS = (1, 2, 3)
SOURCES = ("broker", "conf", "mk", "tools", "wire", "zk")
PARTITIONS = 30
KILLS = int(os.environ.get("KILLS", 3))
BUILD_TIMEOUT_S = 1800
EAGER_WRITER = {
    "enable.idempotence": True,
    "linger.ms": 0,
    "topic.metadata.refresh.interval.ms": 20,
    "metadata.max.age.ms": 60000,
}

pytestmark = pytest.mark.timeout(BUILD_TIMEOUT_S + 600)


def compose_command():
    if os.environ.get("COMPOSE"):
        return shlex.split(os.environ["COMPOSE"])
    assert shutil.which("docker"), "these tests need Docker"
    has_plugin = clients.run("docker", "compose", "version", check=False).returncode == 0
    return ["docker", "compose"] if has_plugin else ["docker-compose"]


def images_are_current():
    """Whether they were tagged after the last change to what they are built from."""
    template = "{{.Metadata.LastTagTime.Unix}}"
    tagged = clients.run(
        "docker", "image", "inspect", "-f", template, "odradek:broker-1", check=False
    )
    sources = (path for top in SOURCES for path in (ROOT / top).rglob("*"))
    return not tagged.returncode and all(
        path.stat().st_mtime < int(tagged.stdout) for path in sources
    )


class Project:
    def __init__(self, file=ROOT / "docker-compose.yml"):
        self.name = f"odradek-test-{uuid.uuid4().hex[:8]}"
        self.ports = {number: free_port() for number in BROKERS}
        variables = [f"BROKER_{number}_PORT={port}" for number, port in self.ports.items()]
        self.ui_port = free_port()
        variables.append(f"UI_PORT={self.ui_port}")
        self.command = ["env", f"ZOOKEEPER_PORT={free_port()}", *variables, *compose_command()]
        self.command += ["--project-name", self.name, "--file", file]
        self.bootstrap = ",".join(f"{LOOPBACK}:{port}" for port in self.ports.values())

    def __call__(self, *arguments, input=""):
        return clients.run(*self.command, *arguments, input=input, timeout_s=BUILD_TIMEOUT_S).stdout

    def inspect(self, template, *services):
        containers = self("ps", "-q", *services).split()
        return clients.run("docker", "inspect", "--format", template, *containers).stdout.split()

    def up(self):
        self("up", "--detach")
        wait_until(lambda: self.inspect("{{.State.Health.Status}}") == ["healthy"] * 7, "health")

    def kcat(self, *arguments, input=""):
        return clients.run("kcat", "-b", self.bootstrap, *arguments, input=input).stdout

    def partitions(self, topic, asking=1):
        with Connection(LOOPBACK, self.ports[asking]) as connection:
            return connection.topic_metadata(topic).partitions

    def knows_all_brokers(self, asking):
        with Connection(LOOPBACK, self.ports[asking]) as connection:
            return len(connection.call(apis.METADATA, 9, topics=[]).brokers) == len(BROKERS)

    def wait_in_sync(self, topic):
        def in_sync():
            views = [self.partitions(topic, number) for number in BROKERS]
            return all(view and all(len(p.isr) == 3 for p in view) for view in views)

        wait_until(in_sync, f"every replica of {topic} to be in sync")


@pytest.fixture(scope="module")
def project():
    made = Project()
    if not images_are_current():
        made("build")
    try:
        made.up()
        yield made
    finally:
        print(made("logs", "--no-color", "--tail", 20))
        made("down", "--volumes")


# First, as the page expects a cluster without topics.
def test_the_failover_page_can_be_followed(project, tmp_path):
    Walkthrough(
        odradek=[*project.command, "exec", "-T", "ui", "odradek"],
        bootstrap=project.bootstrap,
        kill=lambda broker: project("kill", f"broker-{broker}"),
        start_again=lambda broker: project("start", f"broker-{broker}"),
    ).walk(tmp_path)

    page = HTTPConnection(LOOPBACK, project.ui_port)
    page.request("GET", "/api/cluster")
    assert b"is elected controller" in page.getresponse().read()


def test_records_outlive_a_killed_leader_and_down_and_up(project):
    project.kcat("-P", "-t", "demo", "-X", "acks=all", input="hi\n")
    assert project.kcat("-C", "-t", "demo", "-e") == "hi\n"
    project.wait_in_sync("demo")

    project("kill", f"broker-{project.partitions('demo')[0].leader}")
    project.kcat("-P", "-t", "demo", "-X", "acks=all", input="again\n")
    assert project.kcat("-C", "-t", "demo", "-e") == "hi\nagain\n"

    project("down")
    project.up()
    assert project.kcat("-C", "-t", "demo", "-e") == "hi\nagain\n"


def test_no_server_runs_as_root(project):
    users = project.inspect("{{.Config.User}}")
    assert len(users) == 7
    assert all(int(user.partition(":")[0]) > 0 for user in users)


def test_the_host_and_other_containers_each_get_addresses_that_they_can_reach(project):
    def inside(*arguments, input=""):
        return project("run", "--rm", "-T", "kcat", *arguments, input=input)

    project.kcat("-P", "-t", "shared", input="from the host\n")
    inside("-P", "-t", "shared", input="from a container\n")

    both = "from the host\nfrom a container\n"
    group = ["-X", "auto.offset.reset=earliest", "-e", "-G"]
    assert project.kcat(*group, "outside", "shared") == both
    assert inside(*group, "inside", "shared") == both
    assert "broker 2 at broker-2:9092" in inside("-L")


def longest_pause_s(project, topic, fault):
    """Writes to every partition around the fault, and returns the longest gap in any one's acks."""
    producer = clients.producer(project.bootstrap, EAGER_WRITER)
    acks = [[] for _ in range(PARTITIONS)]
    outstanding = set()

    def acknowledged(error, message):
        assert not error
        acks[message.partition()].append(time.monotonic())
        outstanding.remove(message.partition())

    def write_until(done):
        deadline = time.monotonic() + TIMEOUT_S
        while not done():
            assert time.monotonic() < deadline, "writes have stalled"
            for partition in set(range(PARTITIONS)) - outstanding:
                outstanding.add(partition)
                producer.produce(topic, b"value", partition=partition, callback=acknowledged)
            time.sleep(0.01)
            producer.poll(0)

    write_until(lambda: all(acks))
    began = time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        faulting = thread.submit(fault)
        write_until(faulting.done)
        faulting.result()
    counts = [len(times) for times in acks]
    write_until(lambda: all(len(times) > count + 1 for times, count in zip(acks, counts)))
    return max(b - a for times in acks for a, b in zip(times, times[1:]) if b > began)


def test_a_killed_container_is_noticed_by_its_peers(project, capsys):
    """Also reports the pause in writes, which docs/performance.md quotes."""
    pauses = []
    for kill in range(KILLS):
        # A topic of its own gives every broker partitions to lead again.
        topic, victim = f"pause-{kill}", BROKERS[kill % len(BROKERS)]
        admin = AdminClient({"bootstrap.servers": project.bootstrap, **clients.QUICK_RECOVERY})
        admin.create_topics([NewTopic(topic, PARTITIONS, 3)])[topic].result(TIMEOUT_S)
        project.wait_in_sync(topic)
        suspicions = project("logs").count("removing its registration")

        pauses.append(longest_pause_s(project, topic, lambda: project("kill", f"broker-{victim}")))

        assert project("logs").count("removing its registration") > suspicions
        project.up()
        project.wait_in_sync(topic)

    with capsys.disabled():
        median, worst = statistics.median(pauses), max(pauses)
        print(f"\nPause over {KILLS} kills: median {median:.2f} s, worst {worst:.2f} s")


def test_files_for_other_images_work_and_keep_their_data_on_their_volumes(project, cleanup):
    theirs = Project(ROOT / "integration-tests/compose/other_images.yml")
    cleanup.callback(theirs, "down", "--volumes")

    def up():
        theirs("up", "--detach")
        for number in BROKERS:
            wait_until(lambda: theirs.knows_all_brokers(number), f"broker {number} to join")
        wait_until(lambda: theirs.inspect("{{.State.Health.Status}}") == ["healthy"] * 4, "health")

    up()
    admin = AdminClient({"bootstrap.servers": theirs.bootstrap})
    admin.create_topics([NewTopic("kept", 1, 3)])["kept"].result(TIMEOUT_S)
    theirs.kcat("-P", "-t", "kept", "-X", "acks=all", input="hi\n")
    output = theirs("logs", "--no-color")
    assert "KAFKA_JMX_PORT has no effect here: set KAFKA_ODRADEK_METRICS_LISTENER" in output

    theirs("down")
    up()
    assert theirs.kcat("-C", "-t", "kept", "-e") == "hi\n"
    for service, folder in [("confluent", "/var/lib/kafka"), ("bitnami", "/bitnami/kafka")]:
        assert "kept-0" in theirs("exec", "-T", service, "ls", f"{folder}/data")


def test_the_brokers_image_adds_under_40_mb_to_its_base(project):
    def size(image):
        return int(clients.run("docker", "image", "inspect", "-f", "{{.Size}}", image).stdout)

    added = size("odradek:broker-1") - size("debian:bookworm-slim")
    print(f"it adds {added / 1e6:.1f} MB")
    assert added < 40e6
