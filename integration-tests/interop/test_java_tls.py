"""Java's clients and key stores with our TLS, and Kafka's brokers beside ours."""

from pathlib import Path

import pytest
from cryptography import x509
from cryptography.x509.oid import NameOID

from harness import Cluster, Connection, Error, acls
from harness.clients import run
from harness.jks import jks
from harness.load import IDEMPOTENT_WRITER, Load
from harness.logins import SCRAM_512, Login

pytestmark = pytest.mark.slow

QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
PASSWORD = "changeit"
RULES = r"RULE:^CN=(.*?),OU=Service$/$1/L,RULE:CN=(\w+),O=(\w+)\/(\w+)/$1@$3/U,DEFAULT"


def keytool(*words):
    return run("keytool", *(f"-J{option}" for option in QUICK_JVM), "-noprompt", *words)


def store_settings(store, path):
    return {f"ssl.{store}.location": path, f"ssl.{store}.password": PASSWORD}


class Site:
    """A broker on SASL_SSL and on SSL, whose stores keytool has written."""

    def __init__(self, cluster):
        self.cluster, self.broker = cluster.secure().require_logins(), cluster[1]
        keys, trust = cluster.folder / "keys.jks", cluster.folder / "trust.p12"
        source = cluster.authority.issue("CN=broker").pkcs12(PASSWORD)
        keytool(
            *("-importkeystore", "-srckeystore", source, "-srcstorepass", PASSWORD),
            *("-destkeystore", keys, "-deststorepass", PASSWORD, "-deststoretype", "JKS"),
        )
        keytool(
            "-import", "-file", cluster.authority.path, "-keystore", trust, "-storepass", PASSWORD
        )
        self.trust = store_settings("truststore", trust)
        self.ports = {"SASL_SSL": self.broker.port, "SSL": self.broker.add_listener("OWN", "SSL")}
        self.broker.settings |= self.trust | store_settings("keystore", keys) | acls.ACLS_ON
        self.broker.settings |= {
            "ssl.keystore.type": None,
            "ssl.truststore.type": None,
            "ssl.client.auth": "required",
            "ssl.principal.mapping.rules": RULES.replace("\\", "\\\\"),
        }
        cluster.store_user(Login.of("admin", SCRAM_512))
        cluster.start()


@pytest.fixture(scope="module")
def site(kafka_home, shared_zookeeper, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("java"), shared_zookeeper, 1) as cluster:
        yield Site(cluster)


@pytest.mark.parametrize("protocol, version", [("SSL", "TLSv1.3"), ("SASL_SSL", "TLSv1.2")])
def test_the_console_tools_write_and_read(site, kafka_home, tmp_path, protocol, version):
    topic = site.cluster.create_topic(protocol)
    if protocol == "SSL":
        keys = tmp_path / "keys.jks"
        keys.write_bytes(jks(PASSWORD, site.cluster.authority.issue("CN=Admin,OU=Service")))
        settings = {"security.protocol": protocol} | store_settings("keystore", keys)
    else:
        settings = Login.of("admin", SCRAM_512).java_settings(protocol)
    settings |= site.trust | {"ssl.enabled.protocols": version}
    path = tmp_path / "client.properties"
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def tool(name, *words, input=""):
        script = kafka_home / f"bin/kafka-console-{name}.sh"
        address = f"{site.broker.host}:{site.ports[protocol]}"
        words += ("--bootstrap-server", address, "--topic", topic, f"--{name}.config", path)
        options = "KAFKA_OPTS=" + " ".join(QUICK_JVM)
        return run("env", options, script, *words, input=input, timeout_s=180).stdout

    lines = ["one", "two" * 100_000]
    tool("producer", input="\n".join(lines) + "\n")
    assert tool("consumer", "--from-beginning", "--max-messages", 2).splitlines()[-2:] == lines


def test_a_certificate_names_the_user_that_kafka_would(site, kafka_home, tmp_path):
    def name(*parts):
        return x509.Name(
            x509.RelativeDistinguishedName(x509.NameAttribute(*each) for each in part)
            for part in parts
        )

    common = NameOID.COMMON_NAME
    subjects = [
        "CN=Billing,OU=Service",
        "CN=alice,O=example/cz",
        "CN=bob,OU=a,OU=b,O=Example,L=Praha,ST=Praha,C=CZ",
        "UID=carol,STREET=Celetna 3,DC=example,DC=org",
        name([(common, ' #a,b+c="d"<e>;f\\ ')]),
        name([(common, "Řehoř Samsa")]),
        name([(NameOID.EMAIL_ADDRESS, "k@example.org")], [(NameOID.SERIAL_NUMBER, "7")]),
        name([(NameOID.ORGANIZATION_NAME, "o")], [(common, "x"), (NameOID.USER_ID, "y")]),
    ]
    identities = [site.cluster.authority.issue(subject) for subject in subjects]
    files = [tmp_path / f"{number}.pem" for number in range(len(subjects))]
    for identity, file in zip(identities, files):
        file.write_text(identity.chain_pem())
    source = Path(__file__).with_name("PrincipalNames.java")
    java = run(
        "java", *QUICK_JVM, "-cp", kafka_home / "libs/*", source, RULES, *files, timeout_s=180
    )

    topic = site.cluster.create_topic("named")
    for identity, user in zip(identities, java.stdout.splitlines(), strict=True):
        context = site.cluster.authority.context(identity)
        with Connection(site.broker.host, site.ports["SSL"], tls=context) as connection:
            assert connection.topic_metadata(topic).error == Error.TOPIC_AUTHORIZATION_FAILED
            with site.broker.connect() as admin:
                acls.create(admin, acls.Acl(f"User:{user}", "Describe", "Topic", topic))
            assert connection.topic_metadata(topic).error == Error.NONE, user


def test_kafkas_broker_and_ours_replicate_both_ways_over_tls(kafka_home, new_cluster):
    cluster = new_cluster(2, {"ssl.client.auth": "required"}, start=False).secure()
    cluster[2].jvm = True
    cluster.start().create_topic("shared", assignment=[[1, 2], [2, 1]])
    with Load(cluster, "shared", [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        load.verify()
