"""Managing the users who log in with SCRAM, by request and with `odradek user`."""

import pytest

from harness import Cluster, Error, Login, wait_until
from harness.login_apis import ALTER_USER_SCRAM_CREDENTIALS, DESCRIBE_USER_SCRAM_CREDENTIALS
from harness.logins import SCRAM_256, SCRAM_512
from harness.tool import Tool


@pytest.fixture(scope="module")
def pair(tmp_path_factory, shared_zookeeper):
    settings = {"connection.failed.authentication.delay.ms": 0}
    with Cluster(tmp_path_factory.mktemp("users"), shared_zookeeper, 2, settings) as cluster:
        yield cluster.require_logins().start()


@pytest.fixture
def admin(pair):
    with pair.others(pair.controller())[0].connect() as connection:
        yield connection


def alter(connection, **changes):
    results = connection.call(ALTER_USER_SCRAM_CREDENTIALS, 0, **changes).results
    return {result.user: result.error for result in results}


def described(connection, name):
    [result] = connection.call(DESCRIBE_USER_SCRAM_CREDENTIALS, 0, users=[{"name": name}]).results
    return [(each.mechanism, each.iterations) for each in result.credentials]


def test_a_password_is_set_replaced_and_deleted_on_every_broker(pair, admin):
    name = "CN=a b,O=*/é"
    first, second = Login(name, "first", SCRAM_512), Login(name, "second", SCRAM_512)

    assert alter(admin, upsertions=[first.upsertion()]) == {name: Error.NONE}
    wait_until(lambda: pair.controller().accepts(first))
    alter(admin, upsertions=[second.upsertion(iterations=5000)])
    wait_until(lambda: pair.controller().accepts(second))
    assert not any(broker.accepts(first) for broker in pair.brokers)
    assert described(admin, name) == [(2, 5000)]

    assert alter(admin, deletions=[{"name": name, "mechanism": 2}]) == {name: Error.NONE}
    wait_until(lambda: not pair.controller().accepts(second))
    assert described(admin, name) == []


def test_a_credential_is_stored_as_kafka_does_it_beside_the_quotas(pair, admin):
    login, path = Login.of("metered", SCRAM_256), "/config/users/metered"
    quota = {"producer_byte_rate": "1000"}
    pair.znodes.write(path, {"version": 1, "config": quota})

    alter(admin, upsertions=[login.upsertion()])
    assert pair.znodes.json(path)["config"] == {**quota, SCRAM_256: login.credential()}
    Tool(pair).text("user", "delete", "metered", "--yes")
    assert pair.znodes.json(path)["config"] == quota


def test_a_user_with_one_bad_change_gets_none_and_holds_up_no_other(admin):
    def upsertion(name, **fields):
        return {**Login.of(name, SCRAM_256).upsertion(), **fields}

    results = alter(
        admin,
        deletions=[{"name": "half", "mechanism": 2}],
        upsertions=[
            upsertion("half"),
            upsertion("whole"),
            upsertion(".."),
            upsertion("saltless", salt=b""),
            upsertion("short", salted_password=b"x"),
        ],
    )

    unacceptable = dict.fromkeys(["..", "saltless", "short"], Error.UNACCEPTABLE_CREDENTIAL)
    assert results == {"half": Error.RESOURCE_NOT_FOUND, "whole": Error.NONE, **unacceptable}
    assert (described(admin, "half"), described(admin, "whole")) == ([], [(1, 4096)])


@pytest.mark.parametrize("through", ["ZooKeeper", "a broker"])
def test_the_command_sets_lists_and_deletes(pair, through):
    tool = Tool(pair)
    if through == "a broker":
        tool.address = ["-b", pair.bootstrap]
        tool.logged_in(Login.of("admin"))

    def mechanisms():
        return [row["mechanism"] for row in tool.json("user", "list") if row["user"] == through]

    assert "pass word" not in tool.text("user", "set", through, input="pass word\n")
    assert mechanisms() == [SCRAM_256, SCRAM_512]
    for mechanism in SCRAM_256, SCRAM_512:
        wait_until(lambda: pair[1].accepts(Login(through, "pass word", mechanism)))

    assert "--yes" in tool.refusal("user", "delete", through)
    tool.text("user", "delete", through, "--mechanism", SCRAM_256, "--yes")
    assert mechanisms() == [SCRAM_512]
    tool.text("user", "delete", through, "--yes")
    wait_until(lambda: not pair[1].accepts(Login(through, "pass word", SCRAM_512)))
    assert "no such credential" in tool.refusal("user", "delete", through, "--yes")


@pytest.mark.parametrize(
    "words, password, advice",
    [
        ("set eve", "", "password is empty"),
        ("set eve", "x" * 2000, "too long"),
        ("set User:eve", "x", "Leave out User:"),
        ("set ..", "x", "another name"),
        ("set eve --mechanism PLAIN", "x", "JAAS"),
        ("set eve --iterations 10", "x", "4096"),
    ],
    ids=lambda value: value[:30],
)
def test_the_command_refuses_what_could_not_log_in(pair, words, password, advice):
    assert advice in Tool(pair).refusal("user", *words.split(), input=password)
    assert not pair.znodes.stat("/config/users/eve")


def test_the_first_user_is_made_before_any_broker_has_run(new_cluster):
    cluster = new_cluster(1, start=False)
    cluster[1].require_logins(mechanism=SCRAM_512)

    told = Tool(cluster).text("user", "set", "broker", input=Login.of("broker").password)

    assert "No broker has used" in told
    cluster.start().create_topic("t")
