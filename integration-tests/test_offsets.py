"""Looking offsets up by time and by leader epoch."""

import pytest

from harness import Error, apis
from harness.connection import EARLIEST, LATEST, MAX_TIMESTAMP, one_partition
from harness.records import CODECS, Record, encode_batch

# Out of order within and between batches, as clients' clocks are.
TIMES = [[1000, 1010, 1005], [990, 1020], [2000, 3000, 2500], [1500], [3000, 2999]]


def found(answer):
    assert answer.error == Error.NONE
    return answer.offset, answer.timestamp


@pytest.mark.parametrize("codec", CODECS)
def test_a_time_finds_the_first_record_at_or_after_it(connection, new_topic, codec):
    topic = new_topic(
        settings={"segment.bytes": 300, "index.interval.bytes": 1, "retention.ms": -1}
    )
    for times in TIMES:
        connection.produce(topic, encode_batch([Record(b"v", timestamp=t) for t in times], codec))
    records = list(enumerate(sum(TIMES, [])))

    for asked in [0, *(time + step for _, time in records for step in (-1, 0, 1))]:
        expected = next((record for record in records if record[1] >= asked), (-1, -1))
        assert found(connection.list_offset(topic, asked)) == expected, asked
    assert found(connection.list_offset(topic, MAX_TIMESTAMP)) == (6, 3000)


def test_every_version_finds_both_ends(connection, topic):
    connection.produce(topic, encode_batch([b"a", b"b"]))

    assert connection.list_offset(topic, LATEST, version=0).old_style_offsets == [2]
    assert connection.list_offset(topic, EARLIEST, version=0).old_style_offsets == [0]
    for version in range(1, 10):
        assert found(connection.list_offset(topic, EARLIEST, version=version)) == (0, -1)
        assert found(connection.list_offset(topic, LATEST, version=version)) == (2, -1)


def test_an_empty_partition_has_ends_and_no_times(connection, topic):
    assert found(connection.list_offset(topic, EARLIEST)) == (0, -1)
    assert found(connection.list_offset(topic, LATEST)) == (0, -1)
    assert found(connection.list_offset(topic, 0)) == (-1, -1)
    assert found(connection.list_offset(topic, MAX_TIMESTAMP)) == (-1, -1)


def test_a_lookup_that_makes_no_sense_is_refused(connection, topic):
    assert connection.list_offset("absent").error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert connection.list_offset(topic, -9).error == Error.UNSUPPORTED_VERSION
    assert (
        connection.list_offset(topic, MAX_TIMESTAMP, version=6).error == Error.UNSUPPORTED_VERSION
    )


def test_kcat_starts_from_a_time(module_solo, connection, new_topic):
    topic = new_topic(settings={"retention.ms": -1})
    for time in 1000, 2000, 3000:
        connection.produce(topic, encode_batch([Record(b"%d" % time, timestamp=time)]))

    assert module_solo.kcat("-C", "-t", topic, "-o", "s@1500", "-e").stdout == "2000\n3000\n"


def test_epochs_end_where_their_successors_begin(cluster):
    cluster.create_topic("t")
    cluster.produce("t", [b"a", b"b"])
    cluster.leader("t").stop()
    leader = cluster.leader("t")
    cluster.produce("t", [b"c"])
    epoch = cluster.state("t")["leader_epoch"]

    def ask(api, version, **fields):
        with leader.connect() as connection:
            connection.send(api, version, topics=one_partition("t", **fields))
            return connection.receive_partition()

    for version in range(5):
        assert ask(apis.OFFSET_FOR_LEADER_EPOCH, version, leader_epoch=0).end_offset == 2
        assert ask(apis.OFFSET_FOR_LEADER_EPOCH, version, leader_epoch=epoch).end_offset == 3
    assert ask(apis.OFFSET_FOR_LEADER_EPOCH, 4, leader_epoch=epoch + 1).end_offset == -1
    assert ask(apis.LIST_OFFSETS, 9, timestamp=EARLIEST).leader_epoch == 0
    assert ask(apis.LIST_OFFSETS, 9, timestamp=LATEST).leader_epoch == epoch

    diverged = ask(apis.FETCH, 12, fetch_offset=3, last_fetched_epoch=0)
    assert diverged.diverging_epoch == {"epoch": 0, "end_offset": 2}

    for api, version in (apis.FETCH, 12), (apis.LIST_OFFSETS, 9), (apis.OFFSET_FOR_LEADER_EPOCH, 4):
        assert ask(api, version, current_leader_epoch=0).error == Error.FENCED_LEADER_EPOCH
        assert ask(api, version, current_leader_epoch=epoch + 1).error == Error.UNKNOWN_LEADER_EPOCH
