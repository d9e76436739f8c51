"""`odradek check` changes nothing, and a broker refuses to start on just what blocks there."""

import json
import shutil
import struct

import pytest

from harness.acls import ACLS_ON
from harness.clients import run
from harness.logins import SCRAM_512
from harness.ports import LOOPBACK, free_port
from harness.tool import ODRADEK

SEGMENT = "kept-0/00000000000000000000"


def check(broker, *options):
    variables = [f"{name}={value}" for name, value in broker.env.items()]
    command = [ODRADEK, "check", broker.settings_path, "--json", *options]
    done = run("env", *variables, *command, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if report["swappable"] else 1, "")
    assert report["swappable"] == (not report["blocking"])
    return report


def settings_in(report, kind):
    return {finding["setting"] for finding in report[kind]}


def texts_in(report, kind):
    return "\n".join(finding["text"] for finding in report[kind])


def state_of(cluster):
    paths = sorted(cluster[1].data_dir.rglob("*"))
    times = [(path, path.stat().st_mtime_ns) for path in paths if path.name != ".lock"]
    return times, cluster[1].files(), cluster.znodes.tree()


def assert_both_refuse(cluster, *words):
    before = state_of(cluster)
    printed = cluster[1].start_and_fail()
    [finding] = check(cluster[1])["blocking"]

    assert finding["text"] in printed
    assert all(word in finding["text"] for word in words), finding
    assert state_of(cluster) == before
    return printed


@pytest.fixture
def stopped(solo):
    """One broker with a few batches, stopped cleanly."""
    solo.create_topic("kept")
    for value in "abc":
        solo.produce("kept", [value])
    solo.stop()
    return solo


def test_a_running_broker_has_its_settings_sorted(new_cluster):
    cluster = new_cluster(1, {"num.io.threads": 16, "log.retention.hour": 1})
    stored = {"log.retention.ms": "5000", "log.cleaner.threads": "2"}
    cluster.znodes.write("/config/brokers/1", {"version": 1, "config": stored})

    report = check(cluster[1])

    assert (report["swappable"], report["broker"]) == (True, 1)
    assert report["cluster_id"] == cluster.znodes.json("/cluster/id")["id"]
    assert {"broker.id", "listeners", "log.retention.ms"} <= settings_in(report, "honoured")
    assert {"num.io.threads", "log.cleaner.threads"} <= settings_in(report, "no_effect")
    assert "Did you mean log.retention.hours?" in texts_in(report, "warnings")
    text = run(ODRADEK, "check", cluster[1].settings_path).stdout
    assert "num.io.threads" in text and text.endswith("\nBroker 1 can be swapped.\n")


def test_stored_quotas_that_would_not_be_enforced_are_warned_of(new_cluster):
    cluster = new_cluster(1)
    ignored = {
        "/config/users/alice": {"controller_mutation_rate": "5"},
        "/config/users/bob/clients/app": {"controller_mutation_rate": "5"},
        "/config/clients/<default>": {"producer_byte_rate": "0"},
        "/config/ips/127.0.0.9": {"connection_creation_rate": "1"},
    }
    fine = {"/config/users/carol": {"consumer_byte_rate": "9"}, "/config/ips/127.0.0.8": {}}
    for path, quotas in (ignored | fine).items():
        cluster.znodes.write(path, {"version": 1, "config": quotas})

    report = check(cluster[1])

    texts = [finding["text"] for finding in report["warnings"]]
    assert report["swappable"]
    assert [text.split(" is ignored")[0] for text in texts if text.startswith("/config")] == [
        f"{path}: {key}" for path, quotas in ignored.items() for key in quotas
    ]


def test_the_settings_of_tls_logins_and_acls_are_honoured(new_cluster):
    cluster = new_cluster(1, {**ACLS_ON, "ssl.client.auth": "requested"}, start=False)
    broker = cluster.secure().require_logins(mechanism=SCRAM_512).start()[1]

    report = check(broker)

    assert settings_in(report, "honoured") == {
        k for k, v in broker.settings.items() if v is not None
    }
    assert not report["warnings"] and broker.login.password not in json.dumps(report)

    broker.stop()
    broker.settings["sasl.enabled.mechanisms"] = f"GSSAPI,{SCRAM_512}"
    assert "GSSAPI" in broker.start_and_fail()
    assert settings_in(check(broker), "blocking") == {"sasl.enabled.mechanisms"}


def test_every_setting_that_blocks_is_listed_and_no_secret(new_cluster):
    blocking = {
        "create.topic.policy.class.name": "com.example.Policy",
        "delegation.token.secret.key": "hunter2",
        "remote.log.storage.system.enable": "true",
        "zookeeper.metadata.migration.enable": "true",
        "num.partitions": "many",
        "inter.broker.listener.name": "ABSENT",
    }
    cluster = new_cluster(1, blocking, start=False)

    printed = cluster[1].start_and_fail()
    report = check(cluster[1])

    assert settings_in(report, "blocking") == set(blocking)
    assert not settings_in(report, "honoured") & set(blocking)
    assert "`odradek check FILE` lists this and 5 more" in printed
    assert "hunter2" not in printed + json.dumps(report)
    assert "does not exist" in texts_in(report, "warnings")
    assert not cluster[1].data_dir.exists() and cluster.znodes.stat("/") is None
    overridden = check(cluster[1], "--override", "num.partitions=2")
    assert settings_in(overridden, "blocking") == set(blocking) - {"num.partitions"}


def test_what_kafka_would_find_in_its_variables_is_judged(stopped):
    broker = stopped[1]
    broker.env["KAFKA_OPTS"] = "-javaagent:/opt/exporter.jar=7071 -Dzookeeper.client.secure=true"
    broker.env["KAFKA_MIN_INSYNC_REPLICAS"] = "3"

    assert_both_refuse(stopped, "KAFKA_OPTS", "zookeeper.ssl.client.enable")
    warnings = texts_in(check(broker), "warnings")
    assert "a Java agent" in warnings
    assert f"KAFKA_MIN_INSYNC_REPLICAS replaces the value from {broker.settings_path}" in warnings
    assert check(broker, "--override", "zookeeper.ssl.client.enable=false")["swappable"]


def test_what_zookeeper_holds_can_block(stopped):
    def stored(name, value):
        return {"version": 1, "config": {name: value}}

    password = "listener.name.plaintext.ssl.keystore.password"
    kraft = {"version": 2, "brokerid": 3000, "timestamp": "1", "kraftControllerEpoch": 4}
    feature = {"version": 2, "status": 1, "features": {"flight": {"max_version_level": 1}}}
    cases = [
        ("/migration", {"version": 0, "kraft_controller_id": 3000}, "migration to KRaft"),
        ("/controller", kraft, "KRaft controller"),
        ("/feature", feature, "the feature flight"),
        ("/delegation_token/tokens/abc", {"version": 3}, "delegation tokens"),
        ("/config/topics/cold", stored("remote.storage.enable", "true"), "tiered storage"),
        ("/config/brokers/<default>", stored("metric.reporters", "com.example.R"), "plug-ins"),
        ("/config/brokers/1", stored("listeners", "PLAINTEXT://:1"), "not taken from ZooKeeper"),
        ("/config/brokers/1", stored(password, "encryptedPassword:c2VjcmV0"), password),
    ]
    (stopped[1].data_dir / ".lock").touch()
    for path, value, cause in cases:
        stopped.znodes.write(path, value)
        assert "c2VjcmV0" not in assert_both_refuse(stopped, path.removesuffix("/abc"), cause)
        stopped.znodes.client.delete(path)

    stopped.znodes.write("/config/brokers/2", stored("listeners", "PLAINTEXT://:1"))
    assert check(stopped[1])["swappable"]
    assert stopped.start().consume("kept") == [b"a", b"b", b"c"]


def in_format_3(log):
    changed, position = bytearray(log), 0
    while position < len(log):
        changed[position + 16] = 3
        position += 12 + struct.unpack_from(">i", log, position + 8)[0]
    return changed


def test_files_of_kraft_or_of_a_later_release_are_refused_untouched(stopped, tmp_path):
    data = stopped[1].data_dir
    (data / ".lock").unlink(missing_ok=True)
    shutil.copytree(data, tmp_path / "saved")
    cases = [
        ("meta.properties", lambda _: b"version=1\nnode.id=1\ncluster.id=x\n", "KRaft"),
        ("__cluster_metadata-0/quorum-state", lambda _: b"{}", "KRaft"),
        (".kafka_cleanshutdown", lambda _: b'{"version":1,"brokerEpoch":7}', "format 1"),
        ("replication-offset-checkpoint", lambda old: b"1" + old[1:], "format 1"),
        ("kept-0/partition.metadata", lambda old: old.replace(b": 0", b": 2", 1), "format 2"),
        ("kept-0/leader-epoch-checkpoint", lambda old: b"1" + old[1:], "format 1"),
        ("kept-0/00000000000000000003.snapshot", lambda old: b"\0\2" + old[2:], "format 2"),
        (f"{SEGMENT}.txnindex", lambda _: b"\0\1" + bytes(40), "format 1"),
        (f"{SEGMENT}.log", in_format_3, "format 3"),
    ]
    for name, rewrite, cause in cases:
        path = data / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(rewrite(path.read_bytes() if path.exists() else b""))
        assert_both_refuse(stopped, str(data / name.removesuffix("/quorum-state")), cause)
        shutil.rmtree(data)
        shutil.copytree(tmp_path / "saved", data)


def test_a_newer_format_is_found_at_the_end_of_a_long_segment(solo):
    solo.create_topic("kept")
    for _ in range(8):
        solo.produce("kept", ["x" * 20000])
    solo.stop()
    path = solo[1].data_dir / f"{SEGMENT}.log"
    log = path.read_bytes()
    tail = len(log) // 8 * 6

    path.write_bytes(log[:tail] + in_format_3(log[tail:]))

    assert_both_refuse(solo, "format 3")


def test_one_batch_of_an_odd_format_is_only_damage(stopped):
    path = stopped[1].data_dir / f"{SEGMENT}.log"
    log = path.read_bytes()
    path.write_bytes(log[:16] + b"\3" + log[17:])

    assert check(stopped[1])["swappable"]
    stopped[1].start()
    stopped[1].wait_log("is damaged from byte 0")


def test_the_data_must_be_of_this_broker_and_cluster(stopped):
    connect = stopped.settings["zookeeper.connect"]
    for override, cause in [
        ("broker.id=2", "belongs to broker 1"),
        (f"zookeeper.connect={connect}-other", "holds no cluster"),
        (f"zookeeper.connect={LOOPBACK}:{free_port()}", "does not answer"),
    ]:
        assert cause in texts_in(check(stopped[1], "--override", override), "blocking")


def test_a_directory_that_kafka_named_in_latin_1_is_not_started_afresh(stopped):
    broker = stopped[1]
    meant = broker.data_dir.with_name("données")
    broker.data_dir = broker.data_dir.rename(meant.with_name("données".encode().decode("latin-1")))
    broker.settings["log.dirs"] = meant

    assert_both_refuse(stopped, str(broker.data_dir), "Latin-1")
    assert "log.dirs is read as UTF-8" in texts_in(check(broker), "warnings")
    assert not meant.exists()


def test_a_file_reads_the_same_however_it_was_saved(stopped):
    path = stopped[1].settings_path
    plain, expected = path.read_text(), check(stopped[1])
    forms = [
        plain.replace("\n", "\r\n").encode("utf-8-sig"),
        plain.replace("=", " : ").replace("\n", " \t\n").encode(),
        plain.replace("=", "   ").encode("utf-16"),
        ("# Zürich\n" + plain.replace("=", "=\\\n    ").rstrip()).encode("latin-1"),
        (plain + plain).encode(),
    ]
    for form in forms:
        path.write_bytes(form)
        assert check(stopped[1]) == expected
