"""Offsets that are committed inside a transaction take effect with it, or not at all."""

from harness import Error, wait_until
from harness.groups import OFFSET_FETCH, Group, commit_topics, errors_of
from harness.transaction_apis import ADD_OFFSETS_TO_TXN, TXN_OFFSET_COMMIT
from harness.transactions import TransactionalProducer


def try_to_stage(producer, group, topic, offset):
    def verdict():
        topics = commit_topics(topic, {0: offset})
        errors = errors_of(group.call(TXN_OFFSET_COMMIT, 1, **producer.identity, topics=topics))
        return errors - {Error.COORDINATOR_NOT_AVAILABLE, Error.NOT_COORDINATOR}

    return wait_until(verdict, "a verdict on the commit").pop()


def stage(producer, group, topic, offset):
    group.coordinator()
    assert not producer.ask(ADD_OFFSETS_TO_TXN, 3, **producer.identity, group=group.name).error
    assert try_to_stage(producer, group, topic, offset) == Error.NONE


def stable_offset(group, topic):
    """None while a commit is pending."""
    asked = [{"name": topic, "partitions": [0]}]
    [found] = group.call(OFFSET_FETCH, 7, topics=asked, require_stable=True).topics[0].partitions
    return None if found.error == Error.UNSTABLE_OFFSET_COMMIT else found.offset


def test_an_open_transactions_offset_outlives_its_coordinators_and_follows_the_verdict(cluster):
    topic, group = cluster.create_topic("read"), Group(cluster, "processor")
    producer = TransactionalProducer(cluster)
    group.commit(topic, {0: 1})

    for offset, committed in (2, True), (3, False):
        stage(producer, group, topic, offset)
        group.coordinator().kill()
        assert stable_offset(group, topic) is None
        assert group.offsets() == {(topic, 0): offset - 1}

        producer.finish(committed)

        assert stable_offset(group, topic) == 2
        cluster.start()
        cluster.wait_fully_replicated()

    cluster.stop()
    cluster.start()
    assert stable_offset(group, topic) == 2


def test_a_later_plain_commit_outranks_a_transaction_that_ends_after_it(module_solo, topic):
    group, producer = Group(module_solo, topic), TransactionalProducer(module_solo)
    stage(producer, group, topic, 5)
    group.commit(topic, {0: 9})

    producer.finish(True)

    assert stable_offset(group, topic) == 9


def test_a_commit_after_its_transaction_is_refused_and_leaves_nothing_pending(module_solo, topic):
    group, producer = Group(module_solo, topic), TransactionalProducer(module_solo)
    stage(producer, group, topic, 5)
    producer.finish(False)

    assert try_to_stage(producer, group, topic, 6) == Error.INVALID_TXN_STATE
    assert stable_offset(group, topic) == -1
