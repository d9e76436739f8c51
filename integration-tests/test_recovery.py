"""What a broker makes of its files after a crash."""

import pytest

from harness.damage import cut_tail
from harness.records import Record, encode_batch

VALUES = [b"%0200d" % number for number in range(50)]
SHORT_SESSION = {"zookeeper.session.timeout.ms": 3000}


def fill_and_kill(cluster, **settings):
    """Writes VALUES, a batch each, with the offset as the time."""
    cluster.create_topic(
        "t", settings={"retention.ms": -1, "index.interval.bytes": 500, **settings}
    )
    with cluster[1].connect() as connection:
        for offset, value in enumerate(VALUES):
            connection.produce("t", encode_batch([Record(value, timestamp=offset)]))
    cluster[1].kill()


def assert_holds_and_goes_on(cluster, values):
    cluster[1].start()
    with cluster.leader("t").connect() as connection:
        assert connection.list_offset("t").offset == len(values)
        for time in range(len(values)):
            assert connection.list_offset("t", time).offset == time
        assert connection.produce("t", encode_batch([b"next"])).base_offset == len(values)
    assert cluster.consume("t") == [*values, b"next"]
    assert sum(len(batch.raw) for batch in cluster[1].batches("t")) == len(
        cluster[1].log_bytes("t")
    )


DAMAGE = {
    "none": (lambda data: data, 50),
    "one byte missing": (lambda data: data[:-1], 49),
    "cut within a header": (lambda data: data[: len(data) // 2 + 20], 25),
    "zeros at the end": (lambda data: data + bytes(4096), 50),
    "garbage at the end": (lambda data: data + b"\x7f" * 100, 50),
    "a hole": (
        lambda data: data[: len(data) // 5 + 99] + bytes(9) + data[len(data) // 5 + 108 :],
        10,
    ),
    "all gone": (lambda data: b"", 0),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_torn_tail_is_cut_at_the_last_whole_batch(new_cluster, name):
    damage, survivors = DAMAGE[name]
    cluster = new_cluster(1, SHORT_SESSION)
    fill_and_kill(cluster)
    [segment] = cluster[1].segments("t")

    segment.write_bytes(damage(segment.read_bytes()))

    assert_holds_and_goes_on(cluster, VALUES[:survivors])


def test_lost_indexes_are_rebuilt(new_cluster):
    cluster = new_cluster(1, SHORT_SESSION)
    fill_and_kill(cluster, **{"segment.bytes": 3000})
    cluster[1].start()
    cluster[1].stop()
    indexes = list(cluster[1].partition_dir("t").glob("*index"))
    assert len(indexes) > 6

    for index in indexes:
        index.unlink()

    assert_holds_and_goes_on(cluster, VALUES)


def test_only_a_clean_stop_leaves_the_marker_and_checkpoints_the_end(solo):
    marker = solo[1].data_dir / ".kafka_cleanshutdown"
    solo.produce(solo.create_topic("t"), VALUES)
    assert not marker.exists()

    solo[1].stop()

    assert marker.exists()
    for name in "recovery-point-offset-checkpoint", "replication-offset-checkpoint":
        assert "t 0 50" in (solo[1].data_dir / name).read_text().splitlines()
    solo[1].start()
    assert not marker.exists()


def test_a_follower_refills_its_torn_tail(new_cluster):
    cluster = new_cluster(settings=SHORT_SESSION)
    cluster.create_topic("t")
    cluster.produce("t", VALUES, settings={"batch.num.messages": 3})
    whole = cluster.wait_identical("t")
    follower = cluster.replicas("t")[1]

    follower.kill()
    cut_tail(follower, "t")
    follower.start()

    assert cluster.wait_identical("t") == whole
    cluster.wait_isr("t")
