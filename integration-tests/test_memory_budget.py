"""Each thing that clients can make a broker keep has a limit, a refusal and a metric."""

import itertools
from contextlib import suppress

import pytest

from harness import Error, apis, wait_until
from harness.acls import ACLS_ON
from harness.admin_apis import CREATE_PARTITIONS, DELETE_TOPICS
from harness.connection import one_partition, only_partition
from harness.groups import DELETE_GROUPS, JOIN_GROUP, OFFSET_COMMIT, Group, commit_topics
from harness.logins import Login
from harness.metrics import refusals, scrape, with_metrics
from harness.records import encode_batch
from harness.settings import BROKER, DESCRIBE_CONFIGS, alter
from harness.transaction_apis import INIT_PRODUCER_ID, WRITE_TXN_MARKERS
from harness.transactions import TransactionalProducer

MIB = 1 << 20


@pytest.fixture
def small(new_cluster):
    settings = {
        "odradek.memory.budget.bytes": 64 * MIB,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.num.partitions": 1,
    }
    cluster = with_metrics(new_cluster(1, settings, start=False)).start()
    cluster.create_topic("t")
    return cluster


@pytest.fixture
def client(small):
    with small[1].connect() as connection:
        yield connection


def first_refusal(attempt, bound):
    """How many attempts succeed, and the error of the next."""
    for number in range(bound):
        if error := attempt(number):
            return number, error
    pytest.fail(f"all {bound} attempts succeeded")


def assert_share_is_nearly_full(broker, share):
    metrics = scrape(broker)
    used, size = (metrics[f'memory_{kind}_bytes{{share="{share}"}}'] for kind in ("used", "share"))
    assert size / 2 < used <= size


def test_writes_parked_behind_long_polls_give_way_to_other_producers(small, client, cleanup):
    small.create_topic("quiet")
    poll = {"topics": one_partition("quiet"), "max_wait_ms": 600_000, "min_bytes": 1}
    large = one_partition("t", records=encode_batch([bytes(900_000)]))

    for _ in range(20):
        hoarder = cleanup.enter_context(small[1].connect())
        hoarder.send(apis.FETCH, 12, **poll)
        hoarder.socket.setblocking(False)
        with suppress(BlockingIOError, ConnectionError):
            hoarder.send(apis.PRODUCE, 9, topics=large)

    wait_until(lambda: refusals(small[1], "traffic_memory"), "a hoarder to be closed")
    assert client.produce("t", encode_batch([bytes(1_000_000)])).error == Error.NONE


def test_the_cluster_has_only_so_many_partitions(small, client):
    def create(name, count):
        topics = [{"name": name, "num_partitions": count, "replication_factor": 1}]
        return small.ask_controller(apis.CREATE_TOPICS, 7, topics=topics).topics[0]

    def grow(count):
        topics = [{"name": "t", "count": count, "assignments": None}]
        return small.ask_controller(CREATE_PARTITIONS, 3, topics=topics).topics[0].error

    def name_unknown_topic():
        asked = {"topics": [{"name": "auto"}], "allow_auto_topic_creation": True}
        return client.call(apis.METADATA, 9, **asked).topics[0].error

    assert "4095 more of its 4096" in create("huge", 5000).error_message
    assert not alter(client, BROKER, "", {"odradek.max.partitions": "10"}).error
    wait_until(lambda: "of its 10 " in create("huge", 5000).error_message, "the new limit")
    assert grow(11) == Error.POLICY_VIOLATION
    small.create_topic("rest", partitions=9)

    refused = create("more", 1)
    assert refused.error == Error.POLICY_VIOLATION
    assert "odradek.max.partitions" in refused.error_message
    assert name_unknown_topic() == Error.POLICY_VIOLATION
    assert refusals(small[1], "partitions") >= 5

    small.ask_controller(DELETE_TOPICS, 6, topics=[{"name": "rest"}])
    wait_until(lambda: name_unknown_topic() == Error.NONE, "the room to be used again")


def test_new_groups_are_refused_and_those_that_exist_go_on(small, client):
    old = Group(small, "old")
    old.commit("t", {0: 1})

    def commit(number):
        topics = commit_topics("t", {0: 1}, "m" * 4000)
        answer = client.call(OFFSET_COMMIT, 3, group=f"g{number}", topics=topics)
        return only_partition(answer).error

    count, error = first_refusal(commit, 2000)
    assert error == Error.POLICY_VIOLATION and refusals(small[1], "groups") == 1
    assert_share_is_nearly_full(small[1], "groups")
    small[1].wait_log("groups have used up.*odradek.memory.budget.bytes")
    old.commit("t", {0: 2})
    old.join_alone()

    client.call(DELETE_GROUPS, 1, groups=[f"g{number}" for number in range(count)])
    wait_until(lambda: commit(count) == Error.NONE, "the room to be used again")


def test_a_group_that_hoards_members_is_refused_before_a_modest_one(small, cleanup):
    modest = Group(small, "modest")
    modest.commit("t", {0: 1})
    protocols = [{"name": "p", "metadata": bytes(100_000)}]
    members = [cleanup.enter_context(small[1].connect()) for _ in range(40)]

    for member in members:
        member.send(JOIN_GROUP, 3, group="hoard", protocols=protocols)

    wait_until(lambda: refusals(small[1], "members"), "a member to be refused")
    errors = {member.receive().error for member in members if member.readable()}
    assert Error.GROUP_MAX_SIZE_REACHED in errors
    modest.join_alone()


def test_new_transactional_ids_are_refused_and_those_that_exist_go_on(small, client):
    old = TransactionalProducer(small)

    def init(number):
        name = f"{number}-" + "x" * 10_000
        return client.call(INIT_PRODUCER_ID, 4, transactional_id=name).error

    assert first_refusal(init, 1000)[1] == Error.POLICY_VIOLATION
    assert refusals(small[1], "transactional_ids") == 1
    assert_share_is_nearly_full(small[1], "transactions")
    old.send("t", b"still")
    old.finish(committed=True)


def test_new_producer_ids_are_refused_and_none_is_forgotten(small, client):
    small.create_topic("modest")

    def batch(producer_id):
        return encode_batch([b"v"], producer_id=producer_id, producer_epoch=0, base_sequence=0)

    def write_hundreds(number):
        ids = range(number * 500, (number + 1) * 500)
        topics = [{"name": "t", "partitions": [{"records": batch(each)} for each in ids]}]
        return client.call(apis.PRODUCE, 9, topics=topics).topics[0].partitions[-1].error

    assert first_refusal(write_hundreds, 100)[1] == Error.POLICY_VIOLATION
    assert "reuse producers" in client.produce("t", batch(10**6)).error_message
    assert refusals(small[1], "producer_ids")
    assert_share_is_nearly_full(small[1], "producers")
    assert client.produce("t", batch(7)).base_offset == 7
    assert client.produce("modest", batch(10**6)).error == Error.NONE


def test_a_fetch_is_served_without_a_session_once_those_are_full(small, client):
    topics = [{"name": "t", "partitions": [{"partition": p} for p in range(500)]}]
    answers = (client.call(apis.FETCH, 12, topics=topics, session_epoch=0) for _ in range(20))

    plain = next(itertools.dropwhile(lambda answer: answer.session_id, answers))

    assert plain.error == Error.NONE and plain.topics[0].partitions[0].error == Error.NONE
    assert refusals(small[1], "fetch_sessions") == 1


def test_a_request_may_list_only_so_many_things(small, client):
    def ask(count):
        client.send(apis.LIST_OFFSETS, 7, topics=[{"name": "t", "partitions": [{}] * count}])

    ask(8191)
    assert client.receive().topics
    ask(8192)

    assert client.closed_by_broker() and refusals(small[1], "array_length") == 1
    small[1].wait_log("its ListOffsets lists more than 8192 things")


def test_only_brokers_may_list_more(new_cluster):
    settings = {**ACLS_ON, "odradek.memory.budget.bytes": 64 * MIB}
    broker = new_cluster(1, settings, start=False).require_logins(["alice"]).start()[1]
    markers = [{"topics": [{"name": "t", "partitions": list(range(9000))}]}]

    with broker.connect() as peer, broker.connect(Login.of("alice")) as user:
        assert peer.call(WRITE_TXN_MARKERS, 1, markers=markers).markers
        user.send(WRITE_TXN_MARKERS, 1, markers=markers)
        assert user.closed_by_broker()


def test_a_reply_may_take_only_so_much_memory(small, client):
    client.send(DESCRIBE_CONFIGS, 4, resources=[{"type": BROKER, "name": "1"}] * 1000)

    assert client.closed_by_broker() and refusals(small[1], "reply_size") == 1
