"""Znodes that belong to the brokers' login: strangers write nothing, and read no secret."""

import pytest
from kazoo.exceptions import NoAuthError

from harness import Login, acls, wait_until
from harness.groups import Group
from harness.logins import SCRAM_256
from harness.settings import BROKER, alter
from harness.tool import Tool
from harness.zookeeper import Znodes

LOGIN_KEY = "odradek.zookeeper.login"
OLD, NEW = "kafka:first-secret", "kafka:second:secret"
PROTECTED = {LOGIN_KEY: OLD, "zookeeper.set.acl": True}


def tool_with(cluster, login):
    tool = Tool(cluster)
    tool.env["ODRADEK_ZOOKEEPER_LOGIN"] = login
    return tool


@pytest.fixture
def session(cleanup):
    def open_session(cluster, login=None):
        znodes = Znodes(cluster.zookeeper.address, cluster.chroot)
        cleanup.callback(znodes.close)
        if login:
            znodes.client.add_auth("digest", login)
        return znodes

    return open_session


def is_denied(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except NoAuthError:
        return True
    return False


def assert_closed(owner, stranger):
    client, tree = stranger.client, owner.tree()
    assert "/controller" in tree
    for path, data in tree.items():
        assert is_denied(client.set, path, data), path
        assert is_denied(client.create, f"{path.rstrip('/')}/intruder"), path
        assert path == "/" or is_denied(client.delete, path), path
        is_secret = path.startswith(("/config/users", "/config/brokers"))
        assert (
            is_denied(client.get, path) == is_denied(client.get_children, path) == is_secret
        ), path


def test_every_znode_of_a_protected_cluster_is_closed(new_cluster, session):
    settings = {**PROTECTED, **acls.ACLS_ON}
    cluster = new_cluster(3, settings, start=False).require_logins()
    tool_with(cluster, OLD).text("user", "set", "alice", input="alice-secret")
    cluster.start().create_topic("t")
    Group(cluster, "g").commit("t", {0: 0})
    with cluster[1].connect() as admin:
        acls.create(admin, acls.Acl("User:alice", "Read", "Topic", "t"))
        assert not alter(admin, BROKER, "", {"log.retention.ms": "99999999"}).error
    cluster.controller().kill()
    cluster.produce("t", [b"after a failover"])
    cluster.wait_isr("t", cluster.live)

    assert_closed(session(cluster, OLD), session(cluster))
    assert not any("open to strangers" in broker.log() for broker in cluster.brokers)
    cluster.live[0].connect(Login.of("alice", SCRAM_256)).close()
    stranger = Tool(cluster)
    assert stranger.json("topic", "describe", "t")
    assert "ODRADEK_ZOOKEEPER_LOGIN" in stranger.refusal("user", "list")
    assert "ODRADEK_ZOOKEEPER_LOGIN" in stranger.refusal("zk", "get", "/config/users/alice")


def test_a_cluster_is_closed_given_another_login_and_opened_again(new_cluster, session):
    cluster = new_cluster(1)
    broker = cluster[1]
    cluster.create_topic("t")

    def restart_with(settings):
        broker.settings.update(settings)
        broker.restart()

    assert "USER:PASSWORD" in Tool(cluster).refusal("zk", "secure", "--yes")
    assert "locked out" in tool_with(cluster, OLD).refusal("zk", "secure", "--yes")
    restart_with(PROTECTED)
    assert "run odradek zk secure" in broker.log()
    assert "another login" in tool_with(cluster, NEW).refusal("zk", "secure", "--yes")
    tool_with(cluster, OLD).text("zk", "secure", "--yes")
    assert_closed(session(cluster, OLD), session(cluster, NEW))

    restart_with({LOGIN_KEY: f"{OLD} {NEW}"})
    tool_with(cluster, f"{OLD} {NEW}").text("zk", "secure", "--yes")
    restart_with({LOGIN_KEY: NEW})
    tool_with(cluster, NEW).text("zk", "secure", "--yes")
    assert_closed(session(cluster, NEW), session(cluster, OLD))

    restart_with({"zookeeper.set.acl": False})
    assert "denied access" in Tool(cluster).refusal("zk", "unsecure", "--yes")
    tool_with(cluster, NEW).text("zk", "unsecure", "--yes")
    restart_with({LOGIN_KEY: None})
    cluster.produce("t", [b"open again"])


@pytest.mark.slow
def test_without_a_chroot_the_root_is_closed_but_not_its_other_trees(
    new_cluster, new_zookeeper, session
):
    zookeeper = new_zookeeper()
    cluster = new_cluster(
        1, {**PROTECTED, "zookeeper.connect": zookeeper.address}, zookeeper, False
    )
    cluster.chroot = ""
    cluster.znodes.write("/neighbour", b"")
    assert "/ is still open" in cluster.start()[1].log()

    tool_with(cluster, OLD).text("zk", "secure", "--yes")
    stranger = session(cluster)
    assert is_denied(stranger.client.delete, "/controller")
    stranger.write("/neighbour/child", b"")

    cluster.forget_znodes()
    zookeeper.kill()
    zookeeper.start()
    cluster[1].wait_log("reconnected to ZooKeeper")
    cluster.create_topic("after-a-reconnect")


def test_a_new_session_has_the_login_too(new_cluster):
    cluster = new_cluster(1, {**PROTECTED, "zookeeper.session.timeout.ms": 600})

    cluster[1].pause()
    wait_until(lambda: not cluster.registered(), "the session to expire")
    cluster[1].resume()

    wait_until(cluster.registered, "the broker to register again")


def test_a_broker_with_another_login_or_none_does_not_start(new_cluster, tmp_path):
    cluster = new_cluster(1, PROTECTED)
    second = cluster.add_broker()

    for settings, words in [
        ({LOGIN_KEY: NEW}, "login of the other brokers"),
        ({LOGIN_KEY: "first-secret"}, "must be USER:PASSWORD"),
        ({LOGIN_KEY: None}, "needs a login"),
        ({"zookeeper.set.acl": False}, "login of the other brokers"),
    ]:
        second.settings.update(settings)
        log = second.start_and_fail()
        assert words in log and "secret" not in log.replace(str(tmp_path), "")

    jaas = tmp_path / "jaas.conf"
    module = "org.apache.zookeeper.server.auth.DigestLoginModule"
    jaas.write_text(f'Client {{ {module} required username="kafka" password="first-secret"; }};')
    second.settings.update({"odradek.jaas.file": jaas, "zookeeper.set.acl": True})
    second.start()
    assert "goes to ZooKeeper in plain text" in second.log()
