"""Money moves between accounts while the application and the brokers are killed."""

import pytest

from bank import ledger
from bank.branch import Branch
from bank.ledger import ABORTED, COMMITTED, COMMITTING, entries_of
from harness import wait_until
from harness.load import Load
from harness.records import CONTROL


def test_every_transfer_takes_effect_once_through_kills(cluster):
    cluster.create_topic("orders", partitions=2)

    with Load(cluster, "orders") as load, Branch(cluster, "orders") as branch:

        def wait_progress():
            load.wait_progress()
            branch.wait_applied(load.acknowledged_ends())

        for broker, teller in zip(cluster.brokers, branch.tellers * 2):
            wait_progress()
            # At its worst moment: the offsets are sent, the outcome is not known.
            said = len(teller.log())
            wait_until(lambda: COMMITTING in teller.log()[said:], f"{teller} to commit")
            broker.kill()
            teller.kill()
            teller.start()
            wait_progress()
            wait_until(lambda: broker.id not in cluster.registered(), "the registration to go")
            broker.start()
        wait_until(lambda: ABORTED in branch.outcomes().values(), "an aborted transaction")
        load.verify()
        branch.verify(load.logs)

    stored = [b for p in range(ledger.PARTITIONS) for b in cluster[1].batches(ledger.TOPIC, p)]
    written = sum(batch.count for batch in stored if not batch.attributes & CONTROL)
    assert written > 2 * sum(map(len, load.logs)), "the reader had no aborted entry to skip"


FIRST, SECOND = entries_of((0, 0), "a"), entries_of((0, 1), "b")
OUTCOMES = {"a": COMMITTED, "b": COMMITTING, "c": COMMITTING}


@pytest.mark.parametrize(
    "entries, outcomes, complaint",
    [
        (FIRST + SECOND, OUTCOMES, None),
        (FIRST, OUTCOMES, "once and whole"),
        (FIRST + SECOND[:1], OUTCOMES, "once and whole"),
        (FIRST + SECOND + entries_of((0, 1), "c"), OUTCOMES, "once and whole"),
        (FIRST + SECOND[:1] + entries_of((0, 1), "c")[1:], OUTCOMES, "once and whole"),
        (FIRST + SECOND + entries_of((0, 2), "c"), OUTCOMES, "not in the source"),
        (FIRST + SECOND, {**OUTCOMES, "b": ABORTED}, "was aborted"),
        (FIRST + SECOND, {"a": COMMITTED}, "was aborted"),
        (FIRST + SECOND, {**OUTCOMES, "c": COMMITTED}, "is gone"),
    ],
)
def test_the_audit_names_each_violation(entries, outcomes, complaint):
    violations = list(ledger.audit([(0, 0), (0, 1)], entries, outcomes))

    assert [complaint in violation for violation in violations] == ([True] if complaint else [])
