"""TLS for clients and between brokers: versions, certificates, and what is refused."""

import os
import random
import socket
import ssl

import pytest

from harness import Cluster, Connection, apis, clients, holds_for
from harness.certificates import Authority
from harness.load import IDEMPOTENT_WRITER, Load
from harness.records import decode_values, encode_batch
from harness.zookeeper import ENDLESS_SESSION

VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}
LISTENERS = {
    "OPEN": {},
    "ASKS": {"ssl.client.auth": "requested"},
    "DEMANDS": {"ssl.client.auth": "required"},
    "NEWEST": {"ssl.enabled.protocols": "TLSv1.3"},
    "CHOOSY": {"ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"},
    "MAPPED": {"ssl.client.auth": "required", "ssl.principal.mapping.rules": "RULE:^CN=(a.*)$/$1/"},
}


class Site:
    """One broker with a plain listener, and the TLS listeners above."""

    def __init__(self, cluster):
        self.cluster, self.broker, self.authority = cluster, cluster[1], cluster.authority
        self.broker.certify(self.authority)
        self.ports = {name: self.broker.add_listener(name, "SSL") for name in LISTENERS}
        for name, own in LISTENERS.items():
            self.broker.settings |= {f"listener.name.{name.lower()}.{k}": v for k, v in own.items()}
        cluster.start()

    def connect(self, listener="OPEN", identity=None, version=None):
        context = self.authority.context(identity)
        if version:
            context.minimum_version = context.maximum_version = VERSIONS[version]
        return Connection(self.broker.host, self.ports[listener], tls=context)

    def serves(self, *how, **more):
        try:
            with self.connect(*how, **more) as connection:
                return connection.call(apis.API_VERSIONS, 3).error == 0
        except (ssl.SSLError, ConnectionError):
            return False


@pytest.fixture(scope="module")
def site(shared_zookeeper, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("tls"), shared_zookeeper, 1) as cluster:
        yield Site(cluster)


@pytest.mark.parametrize("version", VERSIONS)
def test_records_of_every_size_come_back_whole(site, version):
    topic = site.cluster.create_topic(f"sizes-{version}")
    values = [random.randbytes(size) for size in (1, 16_300, 16_384, 70_000, 900_000, 5, 900_000)]
    with site.connect(version=version) as connection:
        assert connection.socket.version() == version
        for value in values:
            connection.send_produce(topic, encode_batch([value]))
        assert [connection.receive_partition().error for _ in values] == [0] * len(values)

        read = []
        while len(read) < len(values):
            read += decode_values(connection.fetch(topic, len(read)).records)
    assert read == values


def test_writes_without_acks_outlive_their_connection(site):
    topic = site.cluster.create_topic("unanswered")
    values = [b"%d" % number * 1000 for number in range(200)]
    with site.connect() as connection:
        for value in values:
            connection.send_produce(topic, encode_batch([value]), acks=0)
    with site.connect() as connection:
        connection.fetch(topic, min_bytes=sum(map(len, values)), max_wait_ms=30000)
    assert site.cluster.consume(topic)[:190] == values[:190]


def test_kcat_and_librdkafka_write_and_read_with_a_certificate(site):
    topic = site.cluster.create_topic("stock")
    address = f"{site.broker.host}:{site.ports['DEMANDS']}"
    settings = site.authority.librdkafka_settings(site.authority.issue("CN=alice"))
    settings["security.protocol"] = "SSL"
    kcat = ["kcat", "-b", address, "-t", topic, *(f"-X{k}={v}" for k, v in settings.items())]

    clients.run(*kcat, "-P", input="one\n")
    clients.produce(address, topic, [b"two"], 0, settings)

    assert clients.run(*kcat, "-C", "-e", "-q").stdout == "one\ntwo\n"
    assert list(clients.consume(address, topic, 0, settings).values()) == [b"one", b"two"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_clients_certificate_is_checked_where_it_is_asked_for(site, tmp_path, version):
    shown = {
        "none": None,
        "trusted": site.authority.issue("CN=alice"),
        "through an intermediate": Authority(tmp_path, "Branch", site.authority).issue("CN=bob"),
        "expired": site.authority.issue("CN=carol", days=-1),
        "forged": Authority(tmp_path).issue("CN=mallory"),
    }

    def let_in(listener):
        return {name for name, each in shown.items() if site.serves(listener, each, version)}

    assert let_in("OPEN") == set(shown)
    assert let_in("ASKS") == {"none", "trusted", "through an intermediate"}
    assert let_in("DEMANDS") == {"trusted", "through an intermediate"}
    site.broker.wait_log("on DEMANDS: .*ssl.client.auth is required")
    site.broker.wait_log("on DEMANDS: .*certificate has expired; renew it")


def test_a_subject_that_no_rule_fits_is_turned_away(site):
    assert site.serves("MAPPED", site.authority.issue("CN=alice"))
    assert not site.serves("MAPPED", site.authority.issue("CN=bob"))
    site.broker.wait_log("no rule fits 'CN=bob'")


def test_a_listener_keeps_to_its_versions_and_suites(site):
    assert site.serves("NEWEST", version="TLSv1.3")
    assert not site.serves("NEWEST", version="TLSv1.2")
    with site.connect("CHOOSY") as connection:
        assert connection.socket.cipher()[:2] == ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")


def test_a_plain_client_is_closed_with_a_hint(site):
    with Connection(site.broker.host, site.ports["OPEN"]) as connection:
        connection.send(apis.API_VERSIONS, 3)
        assert connection.closed_by_broker()
    site.broker.wait_log("it does not speak TLS; give the client security.protocol=SSL")


def test_a_damaged_record_ends_only_its_connection(site):
    with site.connect() as bystander, site.connect() as connection:
        os.write(connection.socket.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))
        assert connection.closed_by_broker()
        assert bystander.call(apis.API_VERSIONS, 3).error == 0


def test_handshakes_that_are_left_halfway_harm_nobody(site, cleanup):
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        site.authority.context().wrap_bio(ssl.MemoryBIO(), hello, False, "localhost").do_handshake()
    flight = hello.read()

    for cut in [0, 1, 5, 100, len(flight)] * 10:
        address = site.broker.host, site.ports["OPEN"]
        cleanup.enter_context(socket.create_connection(address)).sendall(flight[:cut])
        with socket.create_connection(address) as fleeting:
            fleeting.sendall(flight[:cut])
    assert site.serves()


def test_a_cluster_on_tls_fails_over_without_waiting_for_a_session(new_cluster):
    settings = {**ENDLESS_SESSION, "ssl.client.auth": "required"}
    cluster = new_cluster(3, settings, start=False).secure().start()
    victim = cluster.create_topic_with_controller_at("steady", 0)[0]
    cluster.wait_watched(victim)

    with Load(cluster, "steady", [IDEMPOTENT_WRITER]) as load:
        load.wait_progress()
        victim.kill()
        load.wait_progress()
        cluster.start()
        cluster.wait_isr("steady")
        load.verify()


def test_a_broker_whose_certificate_names_another_host_is_not_trusted(new_cluster):
    cluster = new_cluster(2, ENDLESS_SESSION, start=False).secure()
    careful, impostor = cluster.brokers
    identity = cluster.authority.issue("CN=broker", ["elsewhere.example"])
    impostor.settings["ssl.keystore.location"] = identity.path
    assert "could not connect to itself" in impostor.start_and_fail()

    careful.start()
    impostor.settings["ssl.endpoint.identification.algorithm"] = ""
    impostor.start(wait=False)

    careful.wait_log(f"its certificate is not for {impostor.host}; add that")
    impostor.wait_log(f"watching broker {careful.id} ")
    holds_for(0.5, lambda: impostor.id in cluster.registered(), "one that answers is alive")
    assert f"watching broker {impostor.id} " not in careful.log()
    impostor.kill()
