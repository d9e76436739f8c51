"""Kafka's tools manage users and ACLs here, and each kind of broker uses what the other stores."""

import pytest

from harness import Error, Login, acls, wait_until
from harness.acls import ACLS_ON, Acl
from harness.clients import run
from harness.login_apis import ALTER_USER_SCRAM_CREDENTIALS
from harness.logins import SCRAM_256, SCRAM_512
from harness.settings import BROKER, FROM_BROKER, alter, describe
from harness.tool import Tool

pytestmark = pytest.mark.slow

QUICK_JVM = "KAFKA_OPTS=-XX:TieredStopAtLevel=1"
ADMIN, ALICE = Login.of("admin"), Login.of("alice", SCRAM_512)
RENEWAL_MS = 2000


def test_the_tools_make_a_user_who_then_writes_and_reads(kafka_home, new_cluster):
    settings = {**ACLS_ON, "connections.max.reauth.ms": RENEWAL_MS}
    cluster = new_cluster(1, settings, start=False).require_logins().start()
    cluster.create_topic("orders")

    def tool(name, words, login=ADMIN, option="--command-config", **options):
        path = login.write_java_settings(cluster.folder)
        address = ["--bootstrap-server", cluster.bootstrap, option, path]
        script = kafka_home / f"bin/kafka-{name}.sh"
        done = run("env", QUICK_JVM, script, *words.split(), *address, timeout_s=180, **options)
        return done.stdout + done.stderr

    def stored_acls():
        with cluster[1].connect() as admin:
            return acls.describe(admin)

    user = "--entity-type users --entity-name alice"
    tool("configs", f"--alter {user} --add-config {SCRAM_512}=[password={ALICE.password}]")
    assert f"{SCRAM_512}=iterations=4096" in tool("configs", f"--describe {user}")
    assert "ClusterAuthorizationException" in tool("acls", "--list", ALICE, check=False)

    rights = "--allow-principal User:alice --producer --consumer --topic ord --group g"
    tool("acls", f"--add {rights} --resource-pattern-type prefixed")
    assert Acl("User:alice", "Write", "Topic", "ord", "Prefixed") in stored_acls()
    listed = tool("acls", "--list --topic orders --resource-pattern-type match")
    assert "principal=User:alice, host=*, operation=WRITE, permissionType=ALLOW" in listed

    # At this rate the producer has to log in again on the way.
    slowly = f"--num-records {RENEWAL_MS // 50} --throughput 10 --record-size 4"
    path = ALICE.write_java_settings(cluster.folder)
    script = kafka_home / "bin/kafka-producer-perf-test.sh"
    access = [
        "--producer.config",
        path,
        "--producer-props",
        f"bootstrap.servers={cluster.bootstrap}",
    ]
    run("env", QUICK_JVM, script, "--topic", "orders", *slowly.split(), *access, timeout_s=180)
    words = "--topic orders --group g1 --from-beginning --max-messages 40"
    assert "total of 40 messages" in tool("console-consumer", words, ALICE, "--consumer.config")

    tool("acls", f"--remove --force {rights} --resource-pattern-type prefixed")
    tool("configs", f"--alter {user} --delete-config {SCRAM_512}")
    assert (stored_acls(), Tool(cluster).json("user", "list")) == (set(), [])


def test_each_kind_of_broker_uses_what_the_other_stored(kafka_home, new_cluster):
    password = "listener.name.sasl_plaintext.ssl.truststore.password"
    cluster = new_cluster(2, {**ACLS_ON, "password.encoder.secret": "hunter2"}, start=False)
    kafka, ours = cluster.require_logins().brokers
    kafka.jvm = True
    kafka.start()
    cluster.start()

    def sees(broker, login, topic):
        with broker.connect(login) as connection:
            return connection.topic_metadata(topic).error != Error.TOPIC_AUTHORIZATION_FAILED

    for writer, reader in (kafka, ours), (ours, kafka):
        login = Login.of(f"user {writer.id}", SCRAM_256)
        literal = Acl(f"User:{login.user}", "Read", "Topic", "t")
        prefixed = literal._replace(name="p", pattern="Prefixed")
        with writer.connect() as admin:
            admin.call(ALTER_USER_SCRAM_CREDENTIALS, 0, upsertions=[login.upsertion()])
            acls.create(admin, literal, prefixed)
            wait_until(lambda: reader.accepts(login), "the user to be known")
            wait_until(lambda: sees(reader, login, "t") and sees(reader, login, "pq"))
            acls.delete(admin, prefixed)
            wait_until(lambda: not sees(reader, login, "pq"), "the right to be gone")
            assert not alter(admin, BROKER, writer.id, {password: "hunter3"}).error

    for broker in kafka, ours:
        broker.stop()
        broker.jvm = not broker.jvm
        broker.start()
        with broker.connect() as admin:
            assert describe(admin, BROKER, broker.id)[password].source == FROM_BROKER
