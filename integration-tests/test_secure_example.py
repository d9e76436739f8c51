"""The files of conf/secure make a cluster that keeps strangers out, and fails over."""

import ssl
import stat

from harness import Connection, Error, wait_until
from harness.broker import ROOT
from harness.clients import run
from harness.load import IDEMPOTENT_WRITER, Load
from harness.login_apis import ALTER_USER_SCRAM_CREDENTIALS
from harness.logins import SCRAM_512, Login
from harness.ports import free_port
from harness.records import encode_batch
from harness.tool import ODRADEK
from harness.zookeeper import ENDLESS_SESSION

EXAMPLE = ROOT / "conf/secure"
SCRIPT = EXAMPLE / "make-certificate.sh"
ALICE = Login.of("alice", SCRAM_512)


def localized(name, folder, client_port, certified_port):
    """One of the files, with this test's ports and folder."""
    text = (EXAMPLE / name).read_text().replace("/etc/odradek/certificates", str(folder))
    return text.replace(":9092", f":{client_port}").replace(":9192", f":{certified_port}")


def settings_in(text):
    lines = text.replace("\\\n", "").splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))


def showing(folder, certificate):
    context = ssl.create_default_context(cafile=folder / "ca.pem")
    context.load_cert_chain(folder / certificate)
    return context


def start_example(new_cluster, folder):
    """Returns the cluster, and the port at which each broker takes logins."""
    run(SCRIPT, folder, "broker", "localhost", "127.0.0.1")
    run(SCRIPT, folder, "user", "admin")
    run(SCRIPT, folder, "user", "bob")
    cluster = new_cluster(3, ENDLESS_SESSION, start=False)
    client_ports = {broker: free_port() for broker in cluster.brokers}
    for broker, port in client_ports.items():
        example = settings_in(localized("server.properties", folder, port, broker.port))
        own = {key: broker.settings[key] for key in ("broker.id", "zookeeper.connect", "log.dirs")}
        broker.settings |= example | own
        broker.env["KAFKA_ODRADEK_ZOOKEEPER_LOGIN"] = "kafka:secret"
        broker.tls = showing(folder, "user-admin.pem")
    return cluster.start(), client_ports


def have_clients_log_in_as_alice(cluster, folder, client_ports):
    cluster.client_settings.update(ALICE.librdkafka_settings())
    cluster.client_settings["security.protocol"] = "SASL_SSL"
    cluster.client_settings["ssl.ca.location"] = str(folder / "ca.pem")
    for broker, port in client_ports.items():
        broker.client_port = port


def test_the_example_serves_a_user_through_a_failover(new_cluster, tmp_path):
    folder = tmp_path / "certificates"
    cluster, client_ports = start_example(new_cluster, folder)
    victim, *others = cluster.create_topic_with_controller_at("orders", 0)

    def odradek(who, *words):
        path = tmp_path / f"{who}.properties"
        path.write_text(localized(path.name, folder, client_ports[others[0]], others[0].port))
        return run(ODRADEK, *words, "-c", path, check=False)

    with victim.connect() as admin:
        admin.call(ALTER_USER_SCRAM_CREDENTIALS, 0, upsertions=[ALICE.upsertion()])
    wait_until(lambda: odradek("client", "topic", "list").returncode == 0, "alice to be known")
    assert "orders" not in odradek("client", "topic", "list").stdout
    rights = ["acl", "allow", "alice", "read,write", "--topic", "orders"]
    assert odradek("client", *rights).returncode == 2
    assert odradek("admin", *rights).returncode == 0
    assert odradek("admin", "acl", "allow", "alice", "read", "--group", "harness").returncode == 0
    wait_until(lambda: "orders" in odradek("client", "topic", "list").stdout, "alice's rights")
    with Connection(victim.host, victim.port, tls=showing(folder, "user-bob.pem")) as bob:
        bob.send_produce("orders", encode_batch([b"forged"]))
        assert bob.receive_partition().error == Error.TOPIC_AUTHORIZATION_FAILED
    victim.wait_log("denied .*User:bob")

    have_clients_log_in_as_alice(cluster, folder, client_ports)
    cluster.wait_watched(victim)
    with Load(cluster, "orders", [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        victim.kill()
        load.wait_progress()
        cluster.start().wait_isr("orders")
        load.verify()


def test_the_script_keeps_keys_private_and_its_authority(tmp_path):
    run(SCRIPT, tmp_path, "user", "alice")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    run(SCRIPT, tmp_path, "user", "alice")

    changed = {path.name for path in tmp_path.iterdir() if path.read_bytes() != before[path.name]}
    assert changed == {"user-alice.pem"}
    readable = {path.name for path in tmp_path.iterdir() if path.stat().st_mode & stat.S_IROTH}
    assert readable == {"ca.pem"}
    for words in (["user", "broker"], ["user", "x/OU=brokers"], ["broker"], ["guest", "x"]):
        assert "Usage" in run(SCRIPT, tmp_path, *words, check=False).stderr
