"""Key and trust stores: their formats, their faults, and their renewal while a broker runs."""

import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import Connection, Error, apis, wait_until
from harness.certificates import Authority
from harness.clients import run
from harness.jks import jks
from harness.settings import BROKER, alter, describe
from harness.tool import ODRADEK

PASSWORD = "sésame-42"
WRITTEN_PASSWORD = r"s\u00e9same-42"
KEY_STORE = "listener.name.ssl.ssl.keystore.location"


def shown(broker, port=None, context=None):
    """The certificate with which a broker serves a new connection."""
    with Connection(broker.host, port or broker.port, tls=context or broker.tls) as connection:
        assert connection.call(apis.API_VERSIONS, 3).error == 0
        return x509.load_der_x509_certificate(connection.socket.getpeercert(True))


def written(path, contents):
    """Replaces the file in one step, as a certificate manager does."""
    draft = path.with_suffix(".new")
    draft.write_bytes(contents)
    return draft.replace(path)


def formats(folder, root, identity):
    """Settings for the same keys and authority, in each form that Kafka takes."""

    def stores(kind, keys, trust):
        return {
            f"ssl.{store}.{part}": value
            for store, path in (("keystore", keys), ("truststore", trust))
            for part, value in (("type", kind), ("location", path), ("password", WRITTEN_PASSWORD))
        }

    def export(name, *words):
        path = folder / name
        run("openssl", "pkcs12", "-export", "-passout", f"pass:{PASSWORD}", "-out", path, *words)
        return path

    trust_jks = written(folder / "trust.jks", jks(PASSWORD, trusted=[root.certificate]))
    trust_p12 = export("trust.p12", "-nokeys", "-in", root.path)
    locked_pem = (identity.key_pem("other") + identity.chain_pem()).encode()
    locked_jks = jks(PASSWORD, identity, key_password="other")
    other = {"ssl.key.password": "other"}
    return {
        "JKS": stores(None, written(folder / "a.jks", jks(PASSWORD, identity)), trust_jks),
        "KEYED": stores("JKS", written(folder / "b.jks", locked_jks), trust_jks) | other,
        "PKCS12": stores("PKCS12", identity.pkcs12(PASSWORD), trust_p12),
        "MISNAMED": stores("JKS", identity.pkcs12(PASSWORD), trust_p12),
        "OLD": stores("pkcs12", export("old.p12", "-legacy", "-in", identity.path), trust_p12),
        "PEM": root.java_settings(identity)
        | {"ssl.keystore.location": written(folder / "locked.pem", locked_pem), **other},
        "INLINE": {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": identity.key_pem().replace("\n", " "),
            "ssl.keystore.certificate.chain": identity.chain_pem().replace("\n", " \\\n"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": root.path.read_text().replace("\n", r"\n"),
        },
    }


def test_every_format_gives_a_key_its_chain_and_trust(new_cluster, tmp_path):
    cluster = new_cluster(1, {"ssl.client.auth": "required"}, start=False)
    broker, root = cluster[1], cluster.authority
    key = rsa.generate_private_key(65537, 2048)
    identity = Authority(tmp_path, "Branch", root).issue("CN=broker", key=key)
    ports = []
    for name, own in formats(tmp_path, root, identity).items():
        ports.append(broker.add_listener(name, "SSL"))
        broker.settings |= {f"listener.name.{name.lower()}.{k}": v for k, v in own.items()}
    cluster.start()

    client = root.context(root.issue("CN=alice"))
    assert [shown(broker, port, client) for port in ports] == [identity.chain[0]] * len(ports)
    with broker.connect() as connection:
        told = repr(describe(connection, BROKER, broker.id)) + broker.log()
    assert "same-42" not in told and identity.key_pem().splitlines()[1] not in told


def test_stores_that_cannot_work_stop_the_start_and_fail_the_check(new_cluster, tmp_path):
    cluster = new_cluster(1, start=False).secure()
    broker, identity = cluster[1], cluster.authority.issue("CN=broker")
    store = jks("secret", identity)

    def keys(name, contents, **more):
        path = written(tmp_path / name, contents)
        return {"ssl.keystore.location": path, **{f"ssl.keystore.{k}": v for k, v in more.items()}}

    mismatched = cluster.authority.issue("CN=x").key_pem() + identity.chain_pem()
    faults = {
        "set ssl.keystore.location": {"ssl.keystore.location": None},
        "No such file": {"ssl.truststore.location": tmp_path / "absent"},
        "the store's password is wrong": keys("a", store, type="JKS", password="guess"),
        "cut short": keys("b", store[:200], type="JKS", password="secret"),
        "if it is PEM, set its type": {"ssl.keystore.type": None},
        "holds no private key": keys("c", identity.chain_pem().encode()),
        "the key's password is wrong": keys("d", identity.key_pem("secret").encode()),
        "no certificate that matches its key": keys("e", mismatched.encode()),
        "check the trust store": {"ssl.truststore.location": Authority(tmp_path, "Other").path},
        "'AES', which is unknown": {"ssl.cipher.suites": "AES"},
        "neither TLSv1.2 nor TLSv1.3": {"ssl.enabled.protocols": "TLSv1.1"},
        "faulty pattern": {"ssl.principal.mapping.rules": "RULE:(/x/"},
    }
    sound = broker.settings
    for words, fault in faults.items():
        broker.settings = sound | fault
        assert words in broker.start_and_fail()
        check = run(ODRADEK, "check", broker.settings_path, check=False)
        assert check.returncode == 1 and words in " ".join(check.stdout.split())

    broker.settings = sound
    broker.start()
    assert run(ODRADEK, "check", broker.settings_path).returncode == 0


@pytest.fixture
def secured(new_cluster):
    return new_cluster(1, {"ssl.client.auth": "required"}, start=False).secure().start()


def test_a_changed_file_is_taken_up_and_a_broken_one_is_not(secured):
    broker, renewed = secured[1], secured.authority.issue("CN=broker")
    path, first = broker.settings["ssl.keystore.location"], shown(broker)

    with broker.connect() as earlier:
        written(path, path.read_bytes()[:400])
        broker.wait_log("cut short. The earlier certificates stay in use")
        assert shown(broker) == first

        written(path, renewed.path.read_bytes())
        wait_until(lambda: shown(broker) == renewed.chain[0], "the new certificate")
        assert earlier.call(apis.API_VERSIONS, 3).error == 0


def test_an_authority_is_replaced_step_by_step_through_settings(secured, tmp_path):
    broker, old, new = secured[1], secured.authority, Authority(tmp_path, "Successor")
    both = written(tmp_path / "both.pem", old.path.read_bytes() + new.path.read_bytes())
    identity = new.issue("CN=broker")
    trust_store = KEY_STORE.replace("keystore", "truststore")
    clients = [each.context(each.issue("CN=alice")) for each in (old, new)]
    for client in clients:
        client.load_verify_locations(both)

    def let_in(client):
        try:
            return bool(shown(broker, context=client))
        except (ssl.SSLError, ConnectionError):
            return False

    with broker.connect() as connection:

        def change(values):
            return alter(connection, BROKER, broker.id, {k: str(v) for k, v in values.items()})

        assert change({KEY_STORE: identity.path, trust_store: new.path}).error
        assert not change({trust_store: both}).error
        wait_until(lambda: let_in(clients[1]), "trust in the new authority")
        assert not change({KEY_STORE: identity.path}).error
        wait_until(lambda: shown(broker, context=clients[1]) == identity.chain[0], "the new key")
        assert not change({trust_store: new.path}).error
        wait_until(lambda: not let_in(clients[0]), "the end of trust in the old one")

    broker.settings["ssl.keystore.location"].unlink()
    broker.tls = clients[1]
    broker.restart()
    assert shown(broker) == identity.chain[0]


def test_a_setting_that_would_lock_somebody_out_is_refused(secured):
    broker, issue = secured[1], secured.authority.issue
    first = shown(broker)
    faults = [
        (broker.id, KEY_STORE, "/absent", "No such file"),
        (broker.id, KEY_STORE, issue("CN=other").path, "ssl.allow.dn.changes"),
        (broker.id, KEY_STORE, issue("CN=broker", [broker.host]).path, "ssl.allow.san.changes"),
        (broker.id, KEY_STORE, issue("CN=broker", days=-1).path, "expired"),
        (broker.id, "ssl.keystore.location", issue("CN=broker").path, "listener.name."),
        ("", KEY_STORE, issue("CN=broker").path, "one broker at a time"),
    ]
    with broker.connect() as connection:
        for entity, key, value, words in faults:
            result = alter(connection, BROKER, entity, {key: str(value)})
            assert result.error == Error.INVALID_REQUEST
            assert broker.jvm or words in result.message
        assert KEY_STORE not in describe(connection, BROKER, broker.id)
    assert shown(broker) == first


def test_a_setting_for_a_listener_that_does_not_exist_is_refused(secured):
    with secured[1].connect() as connection:
        result = alter(connection, BROKER, 1, {"listener.name.typo.ssl.keystore.location": "a.pem"})
    assert result.error == Error.INVALID_REQUEST
    assert "would be ignored. Write it as listener.name.LISTENER.ssl.keystore" in result.message


def test_names_may_change_where_that_is_allowed(new_cluster):
    settings = {"ssl.allow.dn.changes": True, "ssl.allow.san.changes": True}
    cluster = new_cluster(1, settings, start=False).secure().start()
    broker = cluster[1]
    identity = cluster.authority.issue("CN=other", [broker.host])
    with broker.connect() as connection:
        assert not alter(connection, BROKER, broker.id, {KEY_STORE: str(identity.path)}).error
    wait_until(lambda: shown(broker) == identity.chain[0], "the new certificate")
