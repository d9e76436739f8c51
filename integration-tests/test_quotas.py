"""Quotas on bytes and request time: whom they bind, how they throttle, and how they are kept."""

import time
import uuid
from contextlib import suppress

import pytest

from harness import Error, Login, apis, clients, quotas, wait_until
from harness.acls import ACLS_ON
from harness.connection import one_partition, only_partition
from harness.metrics import refusals, scrape, with_metrics
from harness.quotas import connect_as, set_quotas
from harness.records import decode_batches, encode_batch

ME = "ANONYMOUS"
KB = encode_batch([bytes(930)])


@pytest.fixture
def limited(module_solo, cleanup):
    """Connects under a new client id that has these quotas."""

    def connect(**limits):
        client_id = uuid.uuid4().hex
        set_quotas(module_solo[1], {"client-id": client_id}, **limits)
        return cleanup.enter_context(connect_as(module_solo[1], client_id))

    return connect


def produce(connection, topic, size):
    topics = one_partition(topic, records=encode_batch([bytes(size)]))
    response = connection.call(apis.PRODUCE, 9, topics=topics)
    assert only_partition(response).error == Error.NONE
    return response.throttle_time_ms


def fetch(connection, topic, offset=0, **top):
    topics = one_partition(topic, fetch_offset=offset)
    return connection.call(apis.FETCH, 12, topics=topics, **top)


def batch_count(response):
    return len(decode_batches(only_partition(response).records))


def test_a_write_over_the_quota_is_kept_and_the_next_request_waits(limited, topic):
    connection = limited(producer_byte_rate=1000)
    started = time.monotonic()

    throttle_ms = produce(connection, topic, 11_500)

    assert 0 < throttle_ms < 1800
    assert connection.list_offset(topic).offset == 1
    assert time.monotonic() - started >= (throttle_ms - 2) / 1000


def test_writes_behind_a_throttled_one_are_not_started(limited, topic, connection):
    greedy = limited(producer_byte_rate=1)

    greedy.socket.sendall(
        b"".join(
            greedy.encode(apis.PRODUCE, 9, topics=one_partition(topic, records=KB), acks=acks)
            for acks in (0, 0, 1)
        )
    )

    wait_until(lambda: connection.list_offset(topic).offset, "the first write")
    assert produce(connection, topic, 1000) == 0
    assert connection.list_offset(topic).offset == 2
    assert not greedy.readable()


def test_throttled_producers_take_no_memory_from_the_others(new_cluster, cleanup):
    settings = {"odradek.memory.budget.bytes": 64 << 20}
    cluster = with_metrics(new_cluster(1, settings, start=False)).start()
    broker, topic = cluster[1], cluster.create_topic("t")
    set_quotas(broker, {"client-id": "greedy"}, producer_byte_rate=1)
    large = one_partition(topic, records=encode_batch([bytes(900_000)]))

    for _ in range(20):
        greedy = cleanup.enter_context(connect_as(broker, "greedy"))
        assert produce(greedy, topic, 1000) > 0
        greedy.socket.setblocking(False)
        with suppress(BlockingIOError):
            greedy.send(apis.PRODUCE, 9, topics=large)

    with broker.connect() as modest:
        assert produce(modest, topic, 1_000_000) == 0
    assert not refusals(broker, "traffic_memory")


def test_the_most_specific_quota_binds_and_is_shared_by_what_it_leaves_out(new_cluster):
    cluster = new_cluster(1, {"quota.window.num": 2, "quota.window.size.seconds": 100})
    broker, topic, size = cluster[1], cluster.create_topic("t"), 200_000
    # Each with the writes that its account holds once "other" and then "app" have made one more.
    order = [
        ({"user": ME, "client-id": "app"}, 1),
        ({"user": ME, "client-id": None}, 2),
        ({"user": ME}, 2),
        ({"user": None, "client-id": "app"}, 3),
        ({"user": None, "client-id": None}, 4),
        ({"user": None}, 4),
        ({"client-id": "app"}, 1),
        ({"client-id": None}, 2),
    ]
    set_quotas(broker, {"user": "stranger"}, producer_byte_rate=1)
    for rate, (entity, _) in enumerate(order, 1):
        set_quotas(broker, entity, producer_byte_rate=rate)

    def throttle_s(client_id):
        with connect_as(broker, client_id) as connection:
            return produce(connection, topic, size) / 1000

    for rate, (entity, writes) in enumerate(order, 1):
        if entity.get("client-id") != "app":
            throttle_s("other")
        assert throttle_s("app") == pytest.approx(writes * size / rate, rel=0.02), entity
        set_quotas(broker, entity, producer_byte_rate=None)
    assert throttle_s("app") == 0


def test_a_fetch_is_cut_to_the_quota_and_one_over_it_gets_no_records(
    module_solo, limited, topic, connection
):
    for _ in range(30):
        connection.produce(topic, KB)
    reader = limited(consumer_byte_rate=1050)

    first = fetch(reader, topic, session_epoch=0)
    second = fetch(reader, topic, 10, session_id=first.session_id, session_epoch=1)

    assert (first.throttle_time_ms, batch_count(first)) == (0, 10)
    assert second.throttle_time_ms > 0
    assert (second.error, second.session_id, second.topics) == (0, first.session_id, [])

    with connect_as(module_solo[1], reader.client_id) as again:
        opening = fetch(again, topic, session_epoch=0)
    assert (opening.session_id, opening.topics) == (0, [])

    set_quotas(module_solo[1], {"client-id": reader.client_id}, consumer_byte_rate=None)
    rest = connection.call(apis.FETCH, 12, session_id=first.session_id, session_epoch=2)
    assert batch_count(rest) == 20


def test_a_batch_larger_than_the_quota_allows_does_not_block_its_reader(limited, topic, connection):
    connection.produce(topic, KB)

    response = fetch(limited(consumer_byte_rate=10), topic)

    assert batch_count(response) == 1
    assert response.throttle_time_ms == pytest.approx(90_000, rel=0.01)


def test_request_time_is_throttled_for_one_window_at_most(limited, topic):
    def throttle_ms(percent, api, version, **fields):
        return limited(request_percentage=percent).call(api, version, **fields).throttle_time_ms

    assert throttle_ms(1e-9, apis.METADATA, 12) == 1000
    assert throttle_ms(1e-9, apis.PRODUCE, 9, topics=one_partition(topic, records=KB)) == 1000
    assert throttle_ms(100, apis.METADATA, 12) == 0


def test_librdkafka_is_slowed_and_told_so(module_solo, topic):
    client_id, events = uuid.uuid4().hex, []
    set_quotas(module_solo[1], {"client-id": client_id}, producer_byte_rate=50_000)
    settings = {"client.id": client_id, "throttle_cb": events.append}

    clients.produce(module_solo.bootstrap, topic, [bytes(570_000)], settings=settings)

    assert events[0].throttle_time > 0
    assert module_solo.consume(topic) == [bytes(570_000)]


def test_every_broker_enforces_a_quota_and_none_applies_it_to_replication(cluster):
    topic = cluster.create_topic("t", assignment=[[2, 1, 3]], settings={"min.insync.replicas": 3})
    with cluster[1].connect() as admin:
        quotas.alter(admin, {"user": None}, consumer_byte_rate=1, producer_byte_rate=1)

    def is_throttled():
        with cluster[2].connect() as connection:
            return produce(connection, topic, 1000)

    for _ in range(3):
        wait_until(is_throttled, "the leader to throttle")
    cluster[3].restart()
    cluster.wait_isr(topic)
    wait_until(is_throttled, "the leader to throttle")
    cluster.wait_identical(topic)
    with cluster[3].connect() as connection:
        assert connection.call(apis.PRODUCE, 9, topics=one_partition("none")).throttle_time_ms


def test_a_quota_on_time_binds_a_user_but_neither_brokers_nor_logins(new_cluster):
    cluster = with_metrics(new_cluster(1, ACLS_ON, start=False)).require_logins(["ann"]).start()
    follow = {"replica_id": 2, "topics": one_partition("t")}
    with cluster[1].connect() as admin:
        assert not quotas.alter(admin, {"user": None}, request_percentage=1e-9).error

    with cluster[1].connect(Login.of("broker")) as peer:
        assert peer.call(apis.FETCH, 12, **follow).throttle_time_ms == 0
        assert peer.call(apis.METADATA, 12).throttle_time_ms == 0
    series = (
        'quota_throttle_seconds_total{quota="request_percentage",user="<default>",client_id=""}'
    )
    before = scrape(cluster[1])[series]
    with cluster[1].connect(Login.of("ann")) as impostor:
        assert scrape(cluster[1])[series] == before
        assert impostor.call(apis.FETCH, 12, **follow).throttle_time_ms == 1000
    assert scrape(cluster[1])[series] == pytest.approx(before + 1)


def test_quotas_are_stored_as_kafka_stores_them_beside_credentials(module_solo, connection):
    user, path = {"user": "CN=a b/c"}, "/config/users/CN%3Da%20b%2Fc"
    both = {**user, "client-id": None}
    module_solo.znodes.write(path, {"version": 1, "config": {"SCRAM-SHA-256": "secret"}})

    quotas.alter(connection, user, producer_byte_rate=1024, **{"SCRAM-SHA-256": None})
    quotas.alter(connection, both, request_percentage=200, consumer_byte_rate=2.0**63)

    assert module_solo.znodes.json(path) == {
        "version": 1,
        "config": {"SCRAM-SHA-256": "secret", "producer_byte_rate": "1024"},
    }
    assert module_solo.znodes.json(f"{path}/clients/<default>")["config"] == {
        "request_percentage": "200.0",
        "consumer_byte_rate": "9223372036854775807",
    }
    assert quotas.describe(connection, user) == {"producer_byte_rate": 1024}

    quotas.alter(connection, both, request_percentage=None, consumer_byte_rate=None)
    assert module_solo.znodes.data(f"{path}/clients/<default>") is None


@pytest.mark.parametrize(
    "entity, limits, words",
    [
        ({"user": "u"}, {"controller_mutation_rate": 1}, "enforces no quota named"),
        ({"ip": "127.0.0.1"}, {"connection_creation_rate": 1}, "max.connection.creation.rate"),
        ({"user": "u"}, {"consumer_byte_rate": 5, "producer_byte_rate": 0}, "above 0"),
        ({"user": "u"}, {"request_percentage": float("nan")}, "above 0"),
        ({"user": "u"}, {"producer_byte_rate": 1.5}, "whole number"),
        ({"user": "u"}, {"producer_byte_rate": 1e30}, "whole number"),
        ({"user": "u" * 5000}, {"producer_byte_rate": 1}, "4096 bytes"),
    ],
)
def test_a_quota_that_would_not_be_enforced_is_refused(connection, entity, limits, words):
    result = quotas.alter(connection, entity, **limits)

    assert result.error == Error.INVALID_REQUEST and words in result.message
    assert quotas.describe(connection, entity) == {}


def test_many_entries_apply_in_order_and_fail_alone(connection):
    entity = {"client-id": uuid.uuid4().hex}
    refused = [quotas.entry({}, {})] * 50_000
    entries = [quotas.entry(entity, {"producer_byte_rate": rate}) for rate in (1, -1, 2)]

    response = connection.call(quotas.ALTER_CLIENT_QUOTAS, 0, entries=refused + entries)

    assert [result.error for result in response.entries[-3:]] == [0, Error.INVALID_REQUEST, 0]
    assert quotas.describe(connection, entity) == {"producer_byte_rate": 2}


def test_a_stored_quota_that_is_not_enforced_is_reported_and_can_be_removed(solo):
    stored = {"controller_mutation_rate": "5.0", "producer_byte_rate": "fast"}
    solo.znodes.write("/config/clients/old", {"version": 1, "config": stored})
    solo[1].restart()

    solo[1].wait_log("WARN.*/config/clients/old: controller_mutation_rate is ignored")
    solo[1].wait_log("WARN.*/config/clients/old: producer_byte_rate is ignored")
    with connect_as(solo[1], "old") as connection:
        assert produce(connection, solo.create_topic("t"), 1000) == 0
        assert quotas.describe(connection, {"client-id": "old"}) == {"controller_mutation_rate": 5}
        quotas.alter(connection, {"client-id": "old"}, **dict.fromkeys(stored))
    assert solo.znodes.children("/config/clients") == []
