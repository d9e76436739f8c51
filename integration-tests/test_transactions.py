"""The transaction coordinator, and what read_committed consumers see of its work."""

import pytest

from harness import Error, admin_apis, wait_until
from harness.connection import framed
from harness.records import TRANSACTIONAL, decode_batches, encode_batch
from harness.transaction_apis import (
    ADD_PARTITIONS_TO_TXN,
    DESCRIBE_TRANSACTIONS,
    LIST_TRANSACTIONS,
    WRITE_TXN_MARKERS,
)
from harness.transactions import (
    READ_COMMITTED,
    TRANSACTION_TOPIC,
    TransactionalProducer,
    read_committed,
)

QUICK_SWEEPS = {
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 20,
    "transaction.remove.expired.transaction.cleanup.interval.ms": 20,
}


@pytest.fixture
def producer(module_solo):
    return TransactionalProducer(module_solo)


def marker_for(producer, topic, committed, coordinator_epoch):
    topics = [{"name": topic, "partitions": [0]}]
    fields = {"producer_id": producer.producer_id, "producer_epoch": producer.epoch}
    return [
        {**fields, "committed": committed, "topics": topics, "coordinator_epoch": coordinator_epoch}
    ]


def test_a_consumer_sees_commits_and_no_aborts(module_solo, topic, producer):
    for value, committed in [(b"a", True), (b"b", False), (b"c", True), (b"d", False)]:
        producer.send(topic, value)
        assert producer.end(committed) == Error.NONE
    producer.wait_state("CompleteAbort")

    assert read_committed(module_solo, topic) == [b"a", b"c"]
    for isolation, expected in [("read_committed", "a c"), ("read_uncommitted", "a b c d")]:
        read = module_solo.kcat("-C", "-t", topic, "-e", "-X", f"isolation.level={isolation}")
        assert read.stdout.split() == expected.split()


def test_an_open_transaction_holds_back_all_that_follows(module_solo, topic, connection, producer):
    connection.produce(topic, encode_batch([b"before"]))
    producer.send(topic, b"inside")
    connection.produce(topic, encode_batch([b"after"]))

    assert read_committed(module_solo, topic) == [b"before"]
    assert connection.list_offset(topic, isolation_level=READ_COMMITTED).offset == 1
    assert connection.list_offset(topic).offset == 3
    assert connection.fetch(topic).last_stable_offset == 1

    assert producer.end(True) == Error.NONE
    woken = connection.fetch(topic, 1, isolation_level=READ_COMMITTED, max_wait_ms=60000)
    assert woken.last_stable_offset == 4
    assert read_committed(module_solo, topic) == [b"before", b"inside", b"after"]


def test_a_successor_aborts_and_fences_its_predecessor(module_solo, topic, producer):
    producer.send(topic, b"old")

    successor = TransactionalProducer(module_solo, producer.id)

    assert (successor.producer_id, successor.epoch) == (producer.producer_id, producer.epoch + 2)
    assert producer.write(topic, b"zombie") == Error.INVALID_PRODUCER_EPOCH
    assert producer.add(topic) == producer.end(True) == producer.init() == Error.PRODUCER_FENCED
    for old_error in producer.add(topic, version=1), producer.end(True, 1), producer.init(3):
        assert old_error == Error.INVALID_PRODUCER_EPOCH
    successor.send(topic, b"new")
    successor.finish(True)
    assert read_committed(module_solo, topic) == [b"new"]


@pytest.mark.parametrize(
    "version, error", [(10, Error.INVALID_TXN_STATE), (11, Error.TRANSACTION_ABORTABLE)]
)
def test_a_write_outside_its_transaction_is_refused(new_topic, producer, version, error):
    added, other = new_topic(), new_topic()
    producer.send(added, b"fine")

    assert producer.write(other, b"stray", version=version) == error

    assert producer.end(False) == Error.NONE
    assert producer.cluster[1].batches(other) == []


def test_a_transactional_batch_needs_its_id_and_a_plain_one_must_wait(topic, connection, producer):
    producer.send(topic, b"open")
    fields = {"producer_id": producer.producer_id, "producer_epoch": 0, "base_sequence": 1}

    nameless = connection.produce(topic, encode_batch([b"x"], attributes=TRANSACTIONAL, **fields))
    plain = connection.produce(topic, encode_batch([b"x"], **fields))

    assert nameless.error == Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED
    assert plain.error == Error.INVALID_TXN_STATE


def test_steps_in_the_wrong_state_change_nothing(topic, producer):
    assert producer.end(True) == Error.INVALID_TXN_STATE
    assert producer.init(transaction_timeout_ms=900001) == Error.INVALID_TRANSACTION_TIMEOUT
    topics = [{"name": topic, "partitions": [0, 1]}]
    [added] = producer.ask(ADD_PARTITIONS_TO_TXN, 3, **producer.identity, topics=topics).topics
    errors = {each.partition: each.error for each in added.partitions}
    assert errors == {0: Error.OPERATION_NOT_ATTEMPTED, 1: Error.UNKNOWN_TOPIC_OR_PARTITION}
    assert producer.describe().state == "Empty"

    producer.send(topic, b"a")
    producer.finish(True)
    assert producer.end(True) == Error.NONE
    assert producer.end(False) == Error.INVALID_TXN_STATE
    producer.producer_id += 1
    assert producer.add(topic) == Error.INVALID_PRODUCER_ID_MAPPING


def test_transactions_are_listed_by_state_and_producer(module_solo, topic, connection, producer):
    idle = TransactionalProducer(module_solo)
    producer.send(topic, b"a")
    ours = [producer.producer_id, idle.producer_id]

    def listed(**filters):
        answer = connection.call(LIST_TRANSACTIONS, 1, producer_ids=ours, **filters)
        return {each.transactional_id: each.state for each in answer.transactions}

    assert listed() == {producer.id: "Ongoing", idle.id: "Empty"}
    assert listed(states=["Ongoing"]) == {producer.id: "Ongoing"}
    assert listed(states=["Ongoing"], duration_ms=3600_000) == {}
    assert connection.call(LIST_TRANSACTIONS, 1, states=["Odd"]).unknown_states == ["Odd"]
    assert producer.describe().topics == [{"name": topic, "partitions": [0]}]


def test_a_deposed_coordinators_marker_is_refused(module_solo, topic, connection, producer):
    producer.send(topic, b"a")
    connection.call(WRITE_TXN_MARKERS, 1, markers=marker_for(producer, topic, True, 7))

    late = connection.call(WRITE_TXN_MARKERS, 1, markers=marker_for(producer, topic, False, 6))

    assert late.markers[0].topics[0].partitions[0].error == Error.TRANSACTION_COORDINATOR_FENCED
    assert read_committed(module_solo, topic) == [b"a"]


def test_a_marker_on_a_connection_that_its_sender_gave_up_is_dropped(module_solo, topic, producer):
    def send_marker(connection):
        markers = marker_for(producer, topic, False, 0)
        frame = connection.encode(WRITE_TXN_MARKERS, 1, markers=markers)
        connection.socket.sendall(framed(frame[4:].replace(b"\x07harness", b"\x08broker-9", 1)))

    with module_solo[1].connect() as given_up, module_solo[1].connect() as newer:
        send_marker(newer)
        newer.receive()
        producer.send(topic, b"next")
        send_marker(given_up)
        assert given_up.closed_by_broker()

    producer.finish(True)
    assert read_committed(module_solo, topic) == [b"next"]


def test_a_write_that_arrives_after_its_abort_leaves_no_transaction_hanging(cluster):
    """Wherever the coordinator is, one of these partitions is led elsewhere."""
    topic = cluster.create_topic("t", assignment=[[1, 2, 3], [2, 3, 1], [3, 1, 2]])
    producer = TransactionalProducer(cluster)
    for partition in range(3):
        producer.send(topic, b"aborted", partition)
    producer.finish(False)

    for partition in range(3):
        assert producer.write(topic, b"late", partition) == Error.TRANSACTION_ABORTABLE
        with cluster.leader(topic, partition).connect() as connection:
            connection.produce(topic, encode_batch([b"plain"]), partition)
        assert read_committed(cluster, topic, partition) == [b"plain"]


def test_a_late_write_joins_the_next_transaction_unless_the_epoch_was_bumped(topic, producer):
    """The 3.9 protocol cannot tell two transactions of one epoch apart."""
    producer.add(topic)
    producer.finish(False)
    producer.add(topic)
    assert producer.write(topic, b"meant for the aborted one") == Error.NONE
    producer.finish(False)

    assert producer.init() == Error.NONE
    producer.add(topic)
    producer.epoch -= 1
    assert producer.write(topic, b"meant for the aborted one") == Error.INVALID_PRODUCER_EPOCH


def test_a_late_commit_ends_the_next_transaction_unless_the_epoch_was_bumped(topic, producer):
    """Likewise. The producer learns of it at its next step."""
    producer.send(topic, b"first")
    producer.finish(True)
    producer.send(topic, b"second")
    producer.finish(True)  # The first commit's delayed twin.
    assert producer.end(False) == Error.INVALID_TXN_STATE

    assert producer.init() == Error.NONE
    producer.send(topic, b"third")
    producer.epoch -= 1
    assert producer.end(True) == Error.PRODUCER_FENCED
    assert producer.describe().state == "Ongoing"


def test_an_overdue_transaction_is_aborted_and_an_idle_id_expires(new_cluster):
    solo = new_cluster(1, {**QUICK_SWEEPS, "transactional.id.expiration.ms": 3000})
    topic = solo.create_topic("t")
    producer = TransactionalProducer(solo, timeout_ms=1)
    assert producer.add(topic) == Error.NONE

    [marker] = wait_until(lambda: solo[1].batches(topic), "the marker")

    assert marker.producer_epoch == producer.epoch + 1
    assert marker.records[0].key == b"\0\0\0\0"
    wait_until(lambda: producer.describe().error == Error.TRANSACTIONAL_ID_NOT_FOUND, "expiry")
    solo[1].restart()
    assert producer.describe().error == Error.TRANSACTIONAL_ID_NOT_FOUND


def test_a_new_coordinator_finishes_a_commit_and_carries_on_an_open_transaction(cluster):
    producer = TransactionalProducer(cluster)
    coordinator = producer.coordinator()
    doomed = cluster.others(coordinator)[0]
    alone = cluster.create_topic("alone", assignment=[[doomed.id]])
    safe = cluster.create_topic("safe")
    producer.send(alone, b"a")
    producer.send(safe, b"a")
    doomed.stop()
    assert producer.end(True) == Error.NONE
    assert producer.describe().state == "PrepareCommit"

    coordinator.kill()
    cluster.start()

    producer.wait_state("CompleteCommit")
    assert read_committed(cluster, alone) == [b"a"]
    producer.send(safe, b"b")
    for partition in range(3):
        cluster.wait_isr(TRANSACTION_TOPIC, partition=partition)
    producer.coordinator().kill()
    producer.send(safe, b"c")
    producer.finish(True)
    assert read_committed(cluster, safe) == [b"a", b"b", b"c"]


def test_a_commit_completes_once_the_coordinators_log_has_enough_replicas_again(cluster):
    cluster.create_topic(
        TRANSACTION_TOPIC, assignment=[[1, 2]], settings={"min.insync.replicas": 2}
    )
    topic = cluster.create_topic("late", assignment=[[3]])
    producer = TransactionalProducer(cluster)
    producer.send(topic, b"a")
    cluster[3].stop()
    assert producer.end(True) == Error.NONE
    cluster[2].stop()

    cluster[3].start()
    wait_until(lambda: len(decode_batches(cluster[3].log_bytes(topic))) == 2, "the marker")
    wait_until(lambda: read_committed(cluster, topic) == [b"a"], "the commit to show")
    assert producer.describe().state == "PrepareCommit"

    cluster[2].start()
    producer.wait_state("CompleteCommit")


def test_a_deleted_topic_does_not_hold_up_its_transaction(module_solo, new_topic, producer):
    kept, deleted = new_topic(), new_topic()
    producer.send(kept, b"a")
    producer.send(deleted, b"a")
    module_solo.ask_controller(admin_apis.DELETE_TOPICS, 5, topic_names=[deleted])

    producer.finish(True)

    assert read_committed(module_solo, kept) == [b"a"]


@pytest.mark.slow
def test_naming_a_transaction_again_and_again_has_a_limit(connection, new_topic, producer):
    topics = [{"name": new_topic(partitions=100), "partitions": list(range(100))}]
    producer.ask(ADD_PARTITIONS_TO_TXN, 3, **producer.identity, topics=topics)

    asked = [producer.id] * 12000
    states = connection.call(DESCRIBE_TRANSACTIONS, 0, transactional_ids=asked).states

    assert (states[0].state, states[-1].error) == ("Ongoing", Error.INVALID_REQUEST)
