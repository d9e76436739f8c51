"""Passwords are planted wherever a broker takes one, and must show up nowhere."""

import json
from urllib.request import ProxyHandler, build_opener

import pytest

from harness import Connection, Error, Login, free_port, wait_until
from harness.broker import BUILD
from harness.clients import run
from harness.login_apis import ALTER_USER_SCRAM_CREDENTIALS, DESCRIBE_USER_SCRAM_CREDENTIALS
from harness.logins import MECHANISMS, PLAIN_MODULE, SCRAM_256, LoginRefused
from harness.settings import BROKER, DELETE, alter, describe
from harness.tool import ODRADEK, Tool, status_page

PLANTED = "xyzzy"
STORE = "listener.name.ssl.ssl.keystore"
JAAS = "listener.name.sasl_ssl.plain.sasl.jaas.config"
CAROL = Login("carol", f"{PLANTED}-carol", SCRAM_256)


def store_settings(authority, password):
    identity = authority.issue("CN=broker")
    path = str(identity.pkcs12(password))
    return identity, {
        f"{STORE}.type": "PKCS12",
        f"{STORE}.location": path,
        f"{STORE}.password": password,
    }


def start_with_planted_settings(new_cluster, metrics):
    settings = {
        "odradek.log.level": "debug",
        "odradek.metrics.listener": metrics,
        "odradek.zookeeper.login": f"kafka:{PLANTED}-zookeeper",
        "password.encoder.secret": f'"{PLANTED}-encoder" # and a comment',
        "password.encoder.secrte": f"{PLANTED}-mistyped",
        "connection.failed.authentication.delay.ms": 0,
    }
    cluster = new_cluster(1, settings, start=False).secure().require_logins()
    broker = cluster[1]
    broker.add_listener("SSL", "SSL")
    broker.settings.update(store_settings(cluster.authority, f"{PLANTED}-store")[1])
    broker.settings[JAAS] = str(broker.settings[JAAS]).replace(";", f' user_bob="{PLANTED}-bob";')
    broker.env["KAFKA_PASSWORD_ENCODER_OLD_SECRET"] = f"{PLANTED}-variable"
    return cluster.start()


def replies_to_an_administrator(cluster):
    with cluster[1].connect() as admin:
        yield admin.call(ALTER_USER_SCRAM_CREDENTIALS, 0, upsertions=[CAROL.upsertion()])
        yield admin.call(DESCRIBE_USER_SCRAM_CREDENTIALS, 0, users=None)
        moved = store_settings(cluster.authority, f"{PLANTED}-dynamic")[1]
        assert not alter(admin, BROKER, 1, moved).error
        for name, key in (
            (1, f"{STORE}.password"),
            ("", f"{STORE}.password"),
            (1, JAAS),
            (1, "ssl.key.pasword"),
        ):
            refusal = alter(admin, BROKER, name, {key: f"{PLANTED}-refused"})
            assert refusal.error, key
            yield refusal
        yield from (describe(admin, BROKER, name, version=v) for name in (1, "") for v in (0, 4))
        assert describe(admin, BROKER, 1)[f"{STORE}.password"].sensitive


def replies_to_logins(broker):
    for login in CAROL, Login("bob", f"{PLANTED}-bob"):
        broker.connect(login).close()
    for mechanism in MECHANISMS:
        for user in "bob", "carol", f"{PLANTED}-typed-as-a-name":
            with pytest.raises(LoginRefused) as refused:
                broker.connect(Login(user, f"{PLANTED}-wrong", mechanism))
            yield refused.value


def views_of_the_status_page(cluster, folder):
    cluster.znodes.write(
        "/config/users/damaged", f'{{"config":{{"SCRAM-SHA-256":{PLANTED}'.encode()
    )
    ui, get = status_page(cluster, folder)
    with ui:
        for path in "/config/users/carol", "/config/users/damaged", "/config/brokers/1":
            yield wait_until(
                lambda: '"version"' in (page := get(f"/api/znode?path={path}")[1]) and page
            )
        yield from (get("/api/cluster"), get("/api/groups"), ui.log())


def test_no_secret_reaches_a_log_a_reply_or_a_page(new_cluster, tmp_path):
    metrics = f"127.0.0.1:{free_port()}"
    cluster = start_with_planted_settings(new_cluster, metrics)
    broker = cluster[1]
    keys = [part.partition("=")[2] for part in CAROL.credential().split(",")[1:3]]

    shown = [
        *replies_to_an_administrator(cluster),
        *replies_to_logins(broker),
        *views_of_the_status_page(cluster, tmp_path),
    ]
    with build_opener(ProxyHandler({})).open(f"http://{metrics}/metrics") as page:
        shown.append(page.read())
    broker.restart()
    shown += [
        run(ODRADEK, "check", broker.settings_path, "--json").stdout,
        Tool(cluster).run("user", "list"),
    ]
    shown += [broker.log(all_runs=True), broker.files(), cluster.znodes.data("/config/brokers/1")]

    assert "carol logged in" in broker.log(all_runs=True)
    assert [
        (secret, each) for each in shown for secret in (PLANTED, *keys) if secret in str(each)
    ] == []


@pytest.mark.parametrize(
    "lines",
    [
        f"{JAAS}={PLAIN_MODULE} required user_a={PLANTED}'",
        f"{JAAS}={PLAIN_MODULE} required user_a= {PLANTED} {PLANTED};",
        f'{JAAS}={PLAIN_MODULE} required\n  user_a="{PLANTED}";',
        f"ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMII{PLANTED}\nMIJ{PLANTED}==\nlog.dirs=,",
        f"ssl.key.password={PLANTED}\\u12",
        f"delegation.token.secret.key={PLANTED}",
        f"odradek.zookeeper.login={PLANTED}",
    ],
)
def test_a_mistake_in_the_settings_is_reported_without_its_secret(tmp_path, lines):
    path = tmp_path / "server.properties"
    path.write_text(
        f"zookeeper.connect=127.0.0.1:{free_port()}\nlog.dirs={tmp_path}\n"
        f"listeners=SASL_SSL://127.0.0.1:{free_port()}\ninter.broker.listener.name=SASL_SSL\n"
        f"sasl.enabled.mechanisms=PLAIN\nsasl.mechanism.inter.broker.protocol=PLAIN\n{lines}\n"
    )

    for command in [BUILD / "odradek-broker"], [ODRADEK, "check"]:
        done = run(*command, path, check=False)
        assert done.returncode and PLANTED not in done.stdout + done.stderr


def test_a_dynamic_password_is_encrypted_and_outlasts_its_secret(new_cluster):
    cluster = new_cluster(1, start=False)
    broker = cluster[1]
    broker.certify(cluster.authority)
    port = broker.add_listener("SSL", "SSL")
    identity, moved = store_settings(cluster.authority, PLANTED)

    def shows_the_new_certificate():
        with Connection(broker.host, port, tls=cluster.authority.context()) as connection:
            return (
                int(connection.socket.getpeercert()["serialNumber"], 16)
                == identity.chain[0].serial_number
            )

    def restart_with(secret):
        broker.settings.update(
            {"password.encoder.secret": secret, "password.encoder.old.secret": None}
        )
        broker.restart()

    with cluster.start()[1].connect() as admin:
        refusal = alter(admin, BROKER, 1, moved)
        assert refusal.error == Error.INVALID_REQUEST and "password.encoder.secret" in str(refusal)
    restart_with("first")
    with broker.connect() as admin:
        assert not alter(admin, BROKER, 1, moved).error
        assert not alter(admin, BROKER, 1, {"log.retention.ms": None}, DELETE).error
    wait_until(shows_the_new_certificate)
    assert PLANTED not in json.dumps(cluster.znodes.json("/config/brokers/1"))

    broker.stop()
    broker.settings["password.encoder.secret"] = "second"
    assert "cannot be decrypted" in broker.start_and_fail()
    broker.settings["password.encoder.old.secret"] = "first"
    broker.start()
    broker.wait_log("password.encoder.old.secret may go")
    restart_with("second")
    assert shows_the_new_certificate()
