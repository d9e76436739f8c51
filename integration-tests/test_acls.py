"""What ACLs mean, how they are managed and stored, and how brokers follow them."""

import pytest

from harness import Cluster, Connection, Error, Login, acls, apis, wait_until
from harness.acls import ACLS_ON, ANY, Acl
from harness.connection import one_partition
from harness.described_apis import APIS
from harness.records import encode_batch
from harness.tool import Tool

ALICE, BOB = Login.of("alice"), Login.of("bob")
DENIED = Error.TOPIC_AUTHORIZATION_FAILED


def describe_on(name, **options):
    return Acl("User:alice", "Describe", "Topic", name, **options)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, shared_zookeeper):
    with Cluster(tmp_path_factory.mktemp("acls"), shared_zookeeper, 1, ACLS_ON) as cluster:
        cluster.require_logins(["alice", "bob"]).start().create_topic("orders")
        yield cluster


@pytest.fixture
def admin(guarded):
    with guarded[1].connect() as connection:
        yield connection
        acls.delete(connection)


@pytest.fixture
def alice(guarded):
    with guarded[1].connect(ALICE) as connection:
        yield connection


def sees(connection, topic="orders"):
    return connection.topic_metadata(topic).error != DENIED


@pytest.mark.parametrize(
    "given, allowed",
    [
        ([], False),
        ([describe_on("orders")], True),
        ([describe_on("order")], False),
        ([describe_on("order", pattern="Prefixed")], True),
        ([describe_on("orders-", pattern="Prefixed")], False),
        ([describe_on("*")], True),
        ([describe_on("orders")._replace(principal="User:*")], True),
        ([describe_on("orders")._replace(principal="User:bob")], False),
        ([describe_on("orders")._replace(resource="Group")], False),
        ([describe_on("orders")._replace(operation="Write")], True),
        ([describe_on("orders"), describe_on("o", pattern="Prefixed", permission="Deny")], False),
        ([describe_on("*"), describe_on("orders", permission="Deny")], False),
    ],
)
def test_an_open_connection_has_the_rights_that_the_acls_give(admin, alice, given, allowed):
    acls.create(admin, *given)

    assert sees(alice) == allowed


def test_an_acl_for_a_host_applies_to_that_address_only(guarded, admin, alice):
    with Connection(guarded[1].host, guarded[1].port, source="127.0.0.2") as elsewhere:
        ALICE.on(elsewhere)
        acls.create(admin, describe_on("orders", host="127.0.0.2"))
        assert (sees(alice), sees(elsewhere)) == (False, True)

        acls.create(admin, describe_on("*"), describe_on("*", host="127.0.0.2", permission="Deny"))
        assert (sees(alice), sees(elsewhere)) == (True, False)


def test_no_denial_applies_to_a_super_user(admin):
    acls.create(admin, Acl("User:*", "All", "Topic", "*", permission="Deny"))

    assert sees(admin)


def test_a_denial_is_logged_once_however_often_it_is_repeated(guarded, admin, alice):
    assert not any(sees(alice, "ledger") for _ in range(5))

    line = "denied Describe on Topic ledger to User:alice at 127.0.0.1, in Metadata"
    guarded[1].wait_log(line)
    assert guarded[1].log().count(line) == 1


def test_a_waiting_fetch_gets_nothing_once_the_right_is_withdrawn(admin, alice):
    acls.create(admin, Acl("User:alice", "Read", "Topic", "orders"))
    end = admin.list_offset("orders").offset
    topics = one_partition("orders", fetch_offset=end)
    alice.send(apis.FETCH, 12, topics=topics, max_wait_ms=60_000, min_bytes=1)

    acls.delete(admin)
    assert not admin.produce("orders", encode_batch([b"late"])).error

    answer = alice.receive_partition()
    assert (answer.error, answer.records) == (DENIED, b"")


def test_a_fetch_session_is_of_no_use_to_another_user(guarded, admin, alice):
    acls.create(admin, Acl("User:alice", "Read", "Topic", "orders"))
    opened = alice.call(apis.FETCH, 12, topics=one_partition("orders"), session_epoch=0)
    session = {"session_id": opened.session_id, "session_epoch": 1, "topics": []}

    with guarded[1].connect(BOB) as bob:
        assert bob.call(apis.FETCH, 12, **session).error == Error.FETCH_SESSION_ID_NOT_FOUND
    assert not alice.call(apis.FETCH, 12, **session).error


def test_filters_pick_what_is_described_and_deleted(admin):
    literal, prefixed = describe_on("orders"), describe_on("ord", pattern="Prefixed")
    wildcard, group = describe_on("*"), Acl("User:bob", "Read", "Group", "orders", host="::1")
    acls.create(admin, literal, prefixed, wildcard, group, literal)

    assert acls.describe(admin) == {literal, prefixed, wildcard, group}
    assert acls.describe(admin, ANY._replace(name="orders")) == {literal, group}
    covering = ANY._replace(resource="Topic", name="orders", pattern="Match")
    assert acls.describe(admin, covering) == {literal, prefixed, wildcard}
    assert acls.delete(admin, ANY._replace(host="::1")) == {group}
    assert acls.delete(admin, ANY._replace(pattern="Literal")) == {literal, wildcard}
    assert acls.describe(admin) == {prefixed}


def test_an_acl_that_cannot_be_stored_fails_alone(admin):
    good = describe_on("orders")
    bad = [
        good._replace(name="a/b"),
        good._replace(name=".."),
        good._replace(name=""),
        good._replace(name="\U0001f511"),
        good._replace(principal="alice"),
        good._replace(operation="Any"),
        good._replace(pattern="Match"),
        good._replace(resource="Cluster"),
    ]

    results = acls.try_to_create(admin, [*bad, good])

    assert [result.error_code for result in results] == [Error.INVALID_REQUEST] * len(bad) + [0]
    assert acls.describe(admin) == {good}


def test_acls_are_stored_and_announced_as_kafka_does_it(guarded, admin):
    def last_notice(parent):
        return f"{parent}/{guarded.znodes.children(parent)[-1]}"

    acls.create(admin, describe_on("t"), Acl("User:a", "All", "TransactionalId", "p", "Prefixed"))

    entry = {"principal": "User:alice", "permissionType": "Allow", "operation": "Describe"}
    stored = guarded.znodes.json("/kafka-acl/Topic/t")
    assert stored == {"version": 1, "acls": [{**entry, "host": "*"}]}
    assert guarded.znodes.children("/kafka-acl-extended/prefixed/TransactionalId") == ["p"]
    assert guarded.znodes.data(last_notice("/kafka-acl-changes")) == b"TOPIC:t"
    assert guarded.znodes.json(last_notice("/kafka-acl-extended-changes")) == {
        "version": 1,
        "resourceType": "TRANSACTIONAL_ID",
        "name": "p",
        "patternType": "PREFIXED",
    }
    acls.delete(admin)
    assert guarded.znodes.children("/kafka-acl/Topic") == []


def test_a_znode_that_cannot_be_read_closes_what_it_covers(guarded, admin, alice):
    path = "/kafka-acl/Topic/orders"
    acls.create(admin, describe_on("*"))
    guarded.znodes.write(path, b'{"version":1,"acls":[{"permissionType":"Deny"')
    guarded.znodes.client.create("/kafka-acl-changes/acl_changes_", b"TOPIC:orders", sequence=True)

    guarded[1].wait_log(f"cannot read the ACLs in {path}")
    assert not sees(alice) and sees(alice, "another")

    guarded.znodes.client.delete(path)
    wait_until(lambda: sees(alice), "the broker to see that the znode has gone")


def test_without_an_acl_a_resource_may_be_open_to_all(new_cluster):
    settings = {**ACLS_ON, "allow.everyone.if.no.acl.found": True}
    broker = new_cluster(1, settings, start=False).require_logins(["alice"]).start()[1]

    with broker.connect() as admin, broker.connect(ALICE) as alice:
        assert sees(alice)
        acls.create(admin, Acl("User:bob", "Read", "Topic", "ord", "Prefixed"))
        assert not sees(alice) and sees(alice, "another")


def test_brokers_share_their_acls_and_enforce_them_through_a_failover(new_cluster):
    cluster = new_cluster(3, ACLS_ON, start=False).require_logins(["alice"]).start()
    cluster.create_topic("orders")
    connections = [broker.connect() for broker in cluster.brokers]
    racing = [Acl("User:alice", op, "Topic", "orders") for op in ("Read", "Write", "Delete")]
    for connection, acl in zip(connections, racing):
        connection.send(APIS["CreateAcls"], 3, creations=[acl.creation()])
    assert not any(connection.receive().results[0].error_code for connection in connections)
    for connection in connections:
        with connection:
            assert acls.describe(connection) == set(racing)

    as_alice = ALICE.librdkafka_settings()
    cluster.produce("orders", [b"before"], settings={**as_alice, "enable.idempotence": True})
    leader = cluster.leader("orders")
    leader.kill()
    cluster.produce("orders", [b"after"], settings=as_alice)
    assert cluster.consume("orders") == [b"before", b"after"]

    leader.start()
    with leader.connect(ALICE) as alice:
        assert sees(alice) and not sees(alice, "another")


def test_a_change_is_not_missed_while_a_session_is_lost(new_cluster):
    settings = {**ACLS_ON, "zookeeper.session.timeout.ms": 600}
    cluster = new_cluster(1, settings, start=False).require_logins(["alice"]).start()
    with cluster[1].connect() as admin:
        acls.create(admin, describe_on("orders"))

    cluster[1].pause()
    wait_until(lambda: not cluster.registered(), "the session to expire")
    cluster.znodes.client.delete("/kafka-acl/Topic/orders")
    cluster[1].resume()

    with cluster[1].connect(ALICE) as alice:
        wait_until(lambda: not sees(alice), "the right to be gone")


def test_a_broker_that_lacks_rights_is_named_in_the_log(new_cluster):
    settings = {**ACLS_ON, "super.users": "User:admin", "controlled.shutdown.enable": False}
    broker = new_cluster(1, settings, start=False).require_logins()[1]
    broker.start(wait=False)

    broker.wait_log("denied ClusterAction .* to User:broker .* add it to super.users")


@pytest.fixture
def tool(guarded, admin):
    return Tool(guarded).logged_in(Login.of("admin"))


def test_the_command_allows_denies_lists_and_removes(tool, admin):
    tool.text("acl", "allow", "alice", "read,describe", "--topic", "orders", "--group", "g")
    tool.text("acl", "deny", "*", "all", "--topic", "ord", "--prefixed", "--host", "::1")
    denial = Acl("User:*", "All", "Topic", "ord", "Prefixed", "Deny", "::1")
    assert len(acls.describe(admin) - {denial}) == 4

    listed = tool.json("acl", "list", "--topic", "orders")
    assert [(row["principal"], row["operation"]) for row in listed] == [
        ("User:*", "All"),
        ("User:alice", "Read"),
        ("User:alice", "Describe"),
    ]

    assert "--yes" in tool.refusal("acl", "remove", "alice")
    assert "Removed 1 ACL." in tool.text("acl", "remove", "alice", "read", "-g", "g", "--yes")
    assert "Removed 3 ACLs." in tool.text("acl", "remove", "alice", "--yes")
    assert acls.describe(admin) == {denial}


@pytest.mark.parametrize(
    "words, advice",
    [
        ("allow alice read", "name a --topic"),
        ("allow alice write --group g", "Choose from Read, Delete, Describe"),
        ("allow alice read --topic orders-*", "add --prefixed"),
        ("deny alice read --topic t --host example.org", "IP address"),
        ("remove nobody --yes", "no such ACL"),
    ],
)
def test_the_command_refuses_an_acl_that_would_not_do_what_it_says(tool, admin, words, advice):
    assert advice in tool.refusal("acl", *words.split())
    assert acls.describe(admin) == set()


def test_the_command_says_when_acls_are_off(module_solo):
    assert "authorizer.class.name" in Tool(module_solo).refusal("acl", "list")
