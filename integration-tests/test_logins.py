"""Logging in with SASL, as a client and as another broker."""

import time

import pytest

from harness import Cluster, Error, Login, apis, wait_until
from harness.connection import framed, read_frame
from harness.login_apis import SASL_AUTHENTICATE, SASL_HANDSHAKE
from harness.logins import MECHANISMS, PLAIN, PLAIN_MODULE, SCRAM_256, SCRAM_512, LoginRefused
from harness.zookeeper import ENDLESS_SESSION

DELAY_MS = 50
PLAIN_JAAS = "listener.name.sasl_plaintext.plain.sasl.jaas.config"


def user_of(mechanism):
    return Login.of({PLAIN: "alice", SCRAM_256: "bob", SCRAM_512: "carol"}[mechanism], mechanism)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, shared_zookeeper):
    settings = {
        "connection.failed.authentication.delay.ms": DELAY_MS,
        "connections.max.reauth.ms": 600_000,
        "listener.name.sasl_plaintext.scram-sha-512.connections.max.reauth.ms": 0,
    }
    with Cluster(tmp_path_factory.mktemp("logins"), shared_zookeeper, 1, settings) as cluster:
        cluster.require_logins(["alice"])
        cluster.store_user(user_of(SCRAM_256))
        cluster.store_user(user_of(SCRAM_512))
        yield cluster.start()


def is_served(connection):
    return bool(connection.call(apis.METADATA, 9, topics=[]).brokers)


def refusal_of(login, connection):
    with pytest.raises(LoginRefused) as refused:
        login.on(connection)
    return refused.value.response


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_kcat_and_librdkafka_log_in(guarded, mechanism):
    settings = user_of(mechanism).librdkafka_settings()
    topic = guarded.create_topic(mechanism)

    guarded.kcat(*(f"-X{k}={v}" for k, v in settings.items()), "-P", "-t", topic, input="in\n")

    assert guarded.consume(topic, settings=settings) == [b"in"]


def test_kcat_logs_in_over_tls(new_cluster):
    cluster = new_cluster(1, start=False).secure().require_logins().start()
    topic = cluster.create_topic("t")
    assert cluster.client_settings["security.protocol"] == "SASL_SSL"

    cluster.kcat("-P", "-t", topic, input="in\n")

    assert cluster.kcat("-C", "-t", topic, "-e", "-q").stdout == "in\n"


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_tokens_follow_the_oldest_handshake_as_bare_frames(guarded, mechanism):
    with guarded[1].connect_as_stranger() as connection:
        assert connection.call(SASL_HANDSHAKE, 0, mechanism=mechanism).error == Error.NONE

        def trade(token):
            connection.socket.sendall(framed(token))
            return read_frame(connection.socket)

        user_of(mechanism).exchange(trade)
        assert is_served(connection)


def test_a_wrong_bare_token_is_answered_by_closing(guarded):
    with guarded[1].connect_as_stranger() as connection:
        connection.call(SASL_HANDSHAKE, 0, mechanism=PLAIN)
        connection.socket.sendall(framed(b"\0alice\0wrong"))
        assert connection.closed_by_broker()


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_wrong_password_and_an_unknown_user_get_the_same_late_refusal(guarded, mechanism):
    refusals = []
    for user in (user_of(mechanism).user, "nobody"):
        with guarded[1].connect_as_stranger() as connection:
            started = time.monotonic()
            refusals.append(refusal_of(Login(user, "wrong", mechanism), connection))
            assert time.monotonic() - started >= (DELAY_MS - 2) / 1000
            assert connection.closed_by_broker()

    assert refusals[0] == refusals[1]
    assert refusals[0].error == Error.SASL_AUTHENTICATION_FAILED


def test_a_user_of_one_mechanism_is_unknown_to_the_others(guarded):
    for mechanism in (PLAIN, SCRAM_512):
        with guarded[1].connect_as_stranger() as connection:
            refusal = refusal_of(Login.of("bob", mechanism), connection)
            assert refusal.error == Error.SASL_AUTHENTICATION_FAILED


@pytest.mark.parametrize(
    "mechanism, token",
    [
        (PLAIN, b""),
        (PLAIN, b"\0nobody\0"),
        (PLAIN, b"admin\0alice\0alice-secret"),
        (PLAIN, b"\0alice\0alice-secret\0"),
        (SCRAM_256, b"n,a=admin,n=bob,r=nonce"),
        (SCRAM_256, b"n,,n=bob,r=nonce,tokenauth=true"),
        (SCRAM_256, b"\xff" * 100),
    ],
)
def test_a_token_that_is_malformed_or_acts_for_another_is_refused(guarded, mechanism, token):
    with guarded[1].connect_as_stranger() as connection:
        connection.call(SASL_HANDSHAKE, 1, mechanism=mechanism)
        response = connection.call(SASL_AUTHENTICATE, 2, token=token)
        assert response.error == Error.SASL_AUTHENTICATION_FAILED
        assert connection.closed_by_broker()


def test_a_mechanism_that_is_not_offered_is_answered_with_those_that_are(guarded):
    with guarded[1].connect_as_stranger() as connection:
        response = connection.call(SASL_HANDSHAKE, 1, mechanism="GSSAPI")
        assert response.error == Error.UNSUPPORTED_SASL_MECHANISM
        assert sorted(response.mechanisms) == sorted(MECHANISMS)
        assert connection.closed_by_broker()


@pytest.mark.parametrize("after_handshake", [False, True])
def test_nothing_is_served_before_the_login_is_complete(guarded, after_handshake):
    with guarded[1].connect_as_stranger() as connection:
        assert connection.call(apis.API_VERSIONS, 0).error == Error.NONE
        if after_handshake:
            connection.call(SASL_HANDSHAKE, 1, mechanism=PLAIN)
        connection.send(apis.METADATA, 9, topics=[])
        assert connection.closed_by_broker()


def test_a_request_sent_behind_a_wrong_password_is_not_served(guarded):
    with guarded[1].connect_as_stranger() as connection:
        connection.call(SASL_HANDSHAKE, 1, mechanism=PLAIN)
        connection.socket.sendall(
            connection.encode(SASL_AUTHENTICATE, 2, token=b"\0alice\0wrong")
            + connection.encode(apis.METADATA, 9, topics=[])
        )
        assert connection.receive().error == Error.SASL_AUTHENTICATION_FAILED
        assert connection.closed_by_broker()


def test_a_login_is_renewed_as_the_same_user(guarded):
    with guarded[1].connect(user_of(SCRAM_256)) as connection:
        assert user_of(SCRAM_256).on(connection).session_lifetime_ms == 600_000
        assert is_served(connection)


def test_a_login_is_not_renewed_as_another_user(guarded):
    with guarded[1].connect(user_of(PLAIN)) as connection:
        assert refusal_of(Login.of("admin"), connection).error == Error.SASL_AUTHENTICATION_FAILED
        assert connection.closed_by_broker()


def test_a_login_is_not_renewed_with_another_mechanism(guarded):
    with guarded[1].connect(user_of(PLAIN)) as connection:
        assert refusal_of(user_of(SCRAM_256), connection).error == Error.UNSUPPORTED_SASL_MECHANISM


def test_a_login_that_lasts_for_ever_is_not_renewed(guarded):
    with guarded[1].connect(user_of(SCRAM_512)) as connection:
        assert refusal_of(user_of(SCRAM_512), connection).error == Error.ILLEGAL_SASL_STATE
        assert connection.call(SASL_AUTHENTICATE, 2, token=b"").error == Error.ILLEGAL_SASL_STATE
        assert is_served(connection)


def test_a_listener_without_sasl_says_so(connection):
    assert connection.call(SASL_HANDSHAKE, 1, mechanism=PLAIN).error == Error.ILLEGAL_SASL_STATE
    assert connection.call(SASL_AUTHENTICATE, 2, token=b"").error == Error.ILLEGAL_SASL_STATE


@pytest.mark.parametrize("mechanism", [PLAIN, SCRAM_512])
def test_brokers_log_in_to_each_other_renew_their_logins_and_notice_a_crash(new_cluster, mechanism):
    settings = {
        "connections.max.reauth.ms": 1500,
        "replica.fetch.wait.max.ms": 20,
        **ENDLESS_SESSION,
    }
    cluster = new_cluster(3, settings, start=False).require_logins(mechanism=mechanism).start()
    cluster.create_topic("t")
    cluster.produce("t", [b"before"])
    leader = cluster.leader("t")

    def has_expired():
        connection.send(apis.METADATA, 9, topics=[])
        return connection.closed_by_broker() or not connection.receive()

    with leader.connect() as connection:
        wait_until(has_expired, "a login to expire")
    cluster.produce("t", [b"after"])
    assert "it sent Fetch" not in leader.log()

    leader.kill()
    assert cluster.leader("t") is not leader
    assert cluster.consume("t") == [b"before", b"after"]


def test_a_broker_with_a_wrong_password_says_so(new_cluster):
    broker = new_cluster(1, start=False).require_logins()[1]
    broker.settings[PLAIN_JAAS] = Login("broker", "mistyped").jaas(["broker"])
    broker.settings["controlled.shutdown.enable"] = False
    broker.start(wait=False)

    broker.wait_log("refused the user broker with PLAIN; check the name and the password")
    broker.wait_log("PLAIN login as broker failed: the password is wrong")


@pytest.mark.parametrize("named_in", ["KAFKA_OPTS", "odradek.jaas.file"])
def test_users_come_from_a_jaas_file_whose_listener_section_wins(new_cluster, tmp_path, named_in):
    broker = new_cluster(1, start=False).require_logins()[1]
    broker.settings.update({PLAIN_JAAS: None, "sasl.enabled.mechanisms": PLAIN})
    own = Login.of("broker")
    path = tmp_path / "jaas.conf"
    path.write_text(
        f"KafkaServer {{ {own.jaas(['broker', 'admin', 'general'])} }};\n"
        f"sasl_plaintext.KafkaServer {{ {own.jaas(['broker', 'admin'])} }};\n"
    )
    if named_in == "KAFKA_OPTS":
        broker.env["KAFKA_OPTS"] = f"-Da=b -Djava.security.auth.login.config={path} -Dc=d"
    else:
        broker.settings[named_in] = path
    broker.start()

    with pytest.raises(LoginRefused):
        broker.connect(Login.of("general"))


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"sasl.enabled.mechanisms": None}, "GSSAPI, which this broker lacks"),
        ({"sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER"}, "OAUTHBEARER, which this broker lacks"),
        ({"sasl.enabled.mechanisms": SCRAM_256}, "which the inter-broker listener"),
        ({PLAIN_JAAS: None}, "offers PLAIN, but has no users"),
        ({PLAIN_JAAS: f'{PLAIN_MODULE} required user_a="b";'}, "has no user and password"),
        ({PLAIN_JAAS: f'{PLAIN_MODULE} required user_a="b"'}, "is not valid JAAS"),
        ({"odradek.jaas.file": "/nowhere"}, "odradek.jaas.file cannot be used"),
        ({"listener.name.sasl_plaintext.plain.sasl.server.callback.handler.class": "a.B"}, "Java"),
    ],
)
def test_logins_that_cannot_work_stop_the_start(new_cluster, settings, words):
    broker = new_cluster(1, start=False).require_logins()[1]
    broker.settings.update(settings)

    assert words in broker.start_and_fail()
