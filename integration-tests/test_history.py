"""The checker behind the failover tests and the chaos run notices each kind of violation."""

import pytest

from harness.history import History, Seen
from harness.records import decode_batches, encode_batch


@pytest.fixture
def history():
    return History(
        sent=[b"a", b"b", b"c", b"d"],
        in_order=[[b"c", b"d"]],
        acknowledged=[Seen(0, 0, b"a"), Seen(0, None, b"c")],
    )


def test_a_plain_writers_retry_and_an_unanswered_write_are_allowed(history):
    assert history.violations([dict(enumerate([b"a", b"b", b"c", b"a"]))]) == []


@pytest.mark.parametrize(
    "log, complaint",
    [
        ({0: b"b", 1: b"b", 2: b"c", 3: b"a"}, "was acknowledged at 0:0"),
        ({0: b"a", 1: b"b"}, "is gone"),
        ({0: b"a", 1: b"b", 3: b"c"}, "gap"),
        ({0: b"a", 1: b"b", 2: b"c", 3: b"x"}, "never sent"),
        ({0: b"a", 1: b"b", 2: b"c", 3: b"c"}, "stored 2 times"),
        ({0: b"a", 1: b"b", 2: b"d", 3: b"c"}, "stored after"),
    ],
)
def test_a_violation_is_named(history, log, complaint):
    [violation] = history.violations([log])
    assert complaint in violation


@pytest.mark.parametrize(
    "read, complaint",
    [
        ({0: b"a", 1: b"d", 2: b"c"}, "was read at 0:1"),
        ({0: b"a", 1: b"b"}, "never read"),
    ],
)
def test_a_readers_violation_is_named(history, read, complaint):
    seen = [Seen(0, offset, value) for offset, value in read.items()]

    [violation] = history.reader_violations(seen, [{0: b"a", 1: b"b", 2: b"c"}])
    assert complaint in violation


@pytest.mark.parametrize("second_epoch, faults", [(0, 1), (1, 0)])
def test_a_second_copy_is_excused_only_under_another_epoch(second_epoch, faults):
    history = History(sent=[b"a"], in_order=[[b"a"]])
    log = {0: b"a", 1: b"a"}
    stored = encode_batch([b"a"], producer_id=7, producer_epoch=0)
    stored += encode_batch([b"a"], base_offset=1, producer_id=7, producer_epoch=second_epoch)

    history.note_resends(0, log, decode_batches(stored))

    assert len(history.violations([log])) == faults
