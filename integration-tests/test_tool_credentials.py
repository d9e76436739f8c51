"""The odradek command reaches secured brokers with the file that Kafka's tools take."""

import pytest

from harness import Cluster, wait_until
from harness.broker import setting_text
from harness.certificates import Authority
from harness.clients import run
from harness.logins import PLAIN, SCRAM_512, Login
from harness.tool import ODRADEK, Tool, status_page


class Site:
    """A broker on SASL_SSL, with two more listeners."""

    def __init__(self, cluster):
        self.cluster, self.broker = cluster.secure().require_logins(["alice"]), cluster[1]
        self.ports = {
            "SASL_SSL": self.broker.port,
            "SSL": self.broker.add_listener("CERTIFIED", "SSL"),
        }
        self.broker.settings["ssl.client.auth"] = "required"
        self.trust = cluster.authority.java_settings()
        self.alice = Login.of("alice").java_settings("SASL_SSL") | self.trust
        cluster.store_user(Login.of("bob", SCRAM_512))
        cluster.start().create_topic("seen")

    def file(self, settings):
        path = self.cluster.folder / "client.properties"
        lines = (f"{k}={setting_text(v)}\n" for k, v in settings.items() if v is not None)
        path.write_text("".join(lines))
        return path

    def tool(self, settings, listener=None):
        """Without a listener, it finds the broker through ZooKeeper."""
        tool = Tool(self.cluster)
        if listener:
            tool.address = ["-b", f"{self.broker.host}:{self.ports[listener]}"]
        tool.address += ["--command-config", self.file(settings)]
        return tool


@pytest.fixture(scope="module")
def site(shared_zookeeper, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("credentials"), shared_zookeeper, 1) as cluster:
        yield Site(cluster)


@pytest.mark.parametrize("login", [Login.of("alice", PLAIN), Login.of("bob", SCRAM_512)])
def test_it_logs_in_over_tls(site, login):
    settings = login.java_settings("sasl_ssl") | site.trust | {"acks": "all", "group.id": "g"}
    site.tool(settings).text("topic", "create", login.user)
    assert login.user in site.tool(settings, "SASL_SSL").text("topic", "list")


def test_it_shows_a_certificate_on_the_listener_of_its_protocol(site):
    store = site.cluster.authority.issue("CN=carol").pkcs12("secret")
    keys = {"ssl.keystore.location": store, "ssl.keystore.password": "secret"}
    site.tool({"security.protocol": "SSL"} | site.trust | keys).text("topic", "create", "carol")
    assert site.cluster.state("carol")


def test_the_file_may_come_from_the_environment_and_name_the_brokers(site):
    path = site.file(site.alice | {"bootstrap.servers": site.broker.address})
    command = ["env", f"ODRADEK_COMMAND_CONFIG={path}", ODRADEK]
    assert "seen" in run(*command, "topic", "list").stdout
    assert "is ready" in run(*command, "ready", site.broker.address).stdout


def test_the_status_page_asks_the_brokers_with_them_too(site, tmp_path):
    ui, get = status_page(site.cluster, tmp_path, "--command-config", str(site.file(site.alice)))
    with ui:
        wait_until(lambda: get("/api/groups")[1] == "[]", "the brokers to answer")


def test_a_refusal_by_either_side_names_its_cause(site, tmp_path):
    guess = Login("alice", "guessed").java_settings("SASL_SSL")
    faults = [
        ("SASL_SSL", site.alice | guess, "alice"),
        ("SASL_SSL", site.alice | Authority(tmp_path, "Other").java_settings(), "trust store"),
        ("SASL_SSL", {}, "give --command-config"),
        ("SSL", {"security.protocol": "SSL"} | site.trust, "set ssl.keystore.location"),
        (None, {}, "no broker has a PLAINTEXT listener"),
    ]
    for listener, settings, words in faults:
        refusal = site.tool(settings, listener).refusal("topic", "create", "refused")
        assert words in refusal and "guessed" not in refusal


def test_a_faulty_file_is_refused_before_anything_is_sent(site):
    faults = {
        "set security.protocol": {"security.protocol": None},
        "SASL_PLAINTEXT or SASL_SSL": {"security.protocol": "TLS"},
        "Did you mean security.protocol?": {"securty.protocol": "SSL"},
        "Did you mean ssl.truststore.location?": {"ssl.trustore.location": "ca.pem"},
        "a setting of librdkafka": {"ssl.ca.location": "ca.pem"},
        "plug-ins": {"sasl.login.class": "Mine"},
        "set sasl.mechanism": {"sasl.mechanism": "GSSAPI"},
        "a username and a password": {"sasl.jaas.config": None},
        "is not valid JAAS": {"sasl.jaas.config": Login.of("alice").jaas().rstrip(";")},
        "No such file": {"ssl.truststore.location": "/absent"},
        "JKS, PKCS12, PEM": {"ssl.truststore.type": "DER"},
    }
    for words, fault in faults.items():
        refusal = site.tool(site.alice | fault).refusal("status")
        assert words in refusal and "client.properties" in refusal and "secret" not in refusal


def test_the_status_page_leaves_listeners_of_another_protocol_alone(new_cluster, tmp_path):
    cluster = new_cluster(1, start=False)
    cluster[1].certify(Authority(tmp_path, "Own"))
    cluster[1].add_listener("CERTIFIED", "SSL")
    ui, get = status_page(cluster.start(), tmp_path)
    with ui:
        wait_until(lambda: get("/api/groups")[1] == "[]", "the broker to answer")
    cluster[1].stop()
    assert "does not speak TLS" not in cluster[1].log()
