"""Several log directories, strangers in them, and disks that fail, rot or fill up."""

import subprocess

import pytest

from harness import Error, admin_apis, wait_until
from harness.connection import only_partition
from harness.damage import flip_byte
from harness.load import Load
from harness.records import Record, encode_batch
from harness.settings import TOPIC, alter
from harness.storage_apis import ALTER_REPLICA_LOG_DIRS, DESCRIBE_LOG_DIRS, DESCRIBE_PRODUCERS


def add_log_dir(broker):
    second = broker.data_dir.with_name("second")
    broker.settings["log.dirs"] = f"{broker.data_dir},{second}"
    return second


def describe(broker, topics=None):
    with broker.connect() as connection:
        return {r.path: r for r in connection.call(DESCRIBE_LOG_DIRS, 4, topics=topics).results}


def sizes(described):
    return {p.partition: p.size for t in described.topics if t.name == "t" for p in t.partitions}


def move(broker, topic, path, partition=0):
    dirs = [{"path": str(path), "topics": [{"name": topic, "partitions": [partition]}]}]
    with broker.connect() as connection:
        return only_partition(connection.call(ALTER_REPLICA_LOG_DIRS, 2, dirs=dirs)).error


def test_replicas_are_spread_described_and_moved_under_load(new_cluster):
    cluster = new_cluster(1, {"log.segment.bytes": 2000}, start=False)
    broker = cluster[1]
    first, second = broker.data_dir, add_log_dir(broker)
    topic = cluster.start().create_topic("t", partitions=2)
    [index] = [p for p in (0, 1) if (second / f"t-{p}").exists()]
    assert move(broker, topic, "/nowhere") == Error.LOG_DIR_NOT_FOUND
    assert move(broker, "absent", first) == Error.UNKNOWN_TOPIC_OR_PARTITION

    with Load(cluster, topic) as load:
        load.wait_progress()
        assert move(broker, topic, first, index) == Error.NONE
        wait_until(lambda: not list(second.glob("t-*")), "the move")
        load.wait_progress()
        load.verify()

    described = describe(broker)
    assert sizes(described[str(first)]) == {p: len(broker.log_bytes("t", p)) for p in (0, 1)}
    assert sizes(described[str(second)]) == {}
    assert 0 < described[str(first)].usable_bytes < described[str(first)].total_bytes
    chosen = describe(broker, [{"name": "t", "partitions": [1, 9]}])
    assert list(sizes(chosen[str(first)])) == [1]


def test_a_failed_directory_goes_offline_alone_and_leadership_moves(new_cluster):
    cluster = new_cluster(2, {"log.segment.bytes": 100}, start=False)
    broker = cluster[1]
    second = add_log_dir(broker)
    cluster.start().create_topic("spared", assignment=[[1, 2]])
    cluster.create_topic("struck", assignment=[[1, 2]])
    cluster.produce("struck", ["before"])

    second.rename(second.with_name("unplugged"))
    cluster.produce("struck", ["after"])

    assert cluster.leader("struck") is cluster[2]
    assert cluster.consume("struck") == [b"before", b"after"]
    assert cluster.produce("spared", ["still here"]) == [0] and cluster.leader("spared") is broker
    assert describe(broker)[str(second)].error == Error.KAFKA_STORAGE_ERROR
    broker.wait_log(f"log directory {second} goes offline")

    broker.stop()
    second.with_name("unplugged").rename(second)
    broker.start()
    cluster.wait_isr("struck")


def test_lost_and_found_and_other_strangers_are_left_alone(new_cluster):
    cluster = new_cluster(1, start=False)
    broker = cluster[1]
    strangers = [broker.data_dir / name for name in ("lost+found", "backup", "t-0.old")]
    for folder in strangers:
        folder.mkdir(parents=True)
        (folder / "00000000000000000000.log").write_text("not ours")
    strangers[0].chmod(0)
    topic = cluster.start().create_topic("t")
    cluster.produce(topic, ["a"])
    notes = broker.partition_dir(topic) / "notes.txt"
    notes.write_text("not ours")

    broker.restart()

    assert cluster.consume(topic) == [b"a"]
    strangers[0].chmod(0o700)
    for path in notes, *(folder / "00000000000000000000.log" for folder in strangers):
        assert path.read_text() == "not ours"
    assert "lost+found" not in broker.log()
    assert all(f"{folder} is not a partition" in broker.log() for folder in strangers[1:])


@pytest.mark.parametrize("victim_leads", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_damage_is_refused_kept_aside_and_restored_from_another_replica(new_cluster, victim_leads):
    cluster = new_cluster(2)
    topic = cluster.create_topic("t", assignment=[[1, 2]])
    batches = [encode_batch([b"%100d" % number]) for number in range(9)]
    with cluster[1].connect() as connection:
        for batch in batches:
            assert connection.produce(topic, batch).error == Error.NONE
    sound = cluster.wait_identical(topic)
    victim, other = cluster.brokers
    victim.stop()
    [segment] = victim.segments(topic)
    start = 4 * len(batches[0])
    flip_byte(segment, start + 100)
    damaged = segment.read_bytes()[start : start + len(batches[0])]
    victim.start()
    cluster.wait_isr(topic)
    if victim_leads:
        other.restart()
        cluster.wait_isr(topic)

    with victim.connect() as connection:
        wait_until(lambda: connection.fetch(topic, 8).records, "the high watermark")
        assert connection.fetch(topic, 0).records == sound[:start]
        assert connection.fetch(topic, 4).error == Error.CORRUPT_MESSAGE
        victim.wait_log(f"{segment} is damaged from byte {start} .* offsets 4 to 4")
        victim.wait_log("restored offsets 4 to 4 from broker 2")
        assert connection.fetch(topic, 0).records == sound
    assert [path.read_bytes() for path in segment.parent.glob("*.damaged")] == [damaged]


@pytest.fixture
def small_disk(cleanup, tmp_path):
    """A file system of 4 MiB, which goes after the brokers that use it."""
    path = tmp_path / "small"
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs takes root")
    cleanup.callback(subprocess.run, ["umount", path], check=True)
    return path


def test_a_read_only_directory_is_refused_with_the_way_out_under_systemd(small_disk, new_cluster):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    printed = new_cluster(1, {"log.dirs": small_disk}, start=False)[1].start_and_fail()
    assert str(small_disk) in printed and "ReadWritePaths=" in printed


def test_a_full_disk_refuses_writes_and_takes_them_again_once_there_is_room(
    small_disk, new_cluster
):
    settings = {"log.segment.bytes": 200_000, "log.retention.check.interval.ms": 50}
    cluster = new_cluster(1, {"log.dirs": small_disk, **settings})
    value = bytes(20_000)

    def write(topic):
        with cluster[1].connect() as connection:
            return connection.produce(topic, encode_batch([value]), timeout_ms=500).error

    def fill(topic):
        errors = [write(topic) for _ in range(220)]
        assert set(errors) == {Error.NONE, Error.KAFKA_STORAGE_ERROR}
        return errors.count(Error.NONE)

    acknowledged = fill(cluster.create_topic("kept"))
    assert acknowledged > 150
    cluster[1].wait_log("is full, and refuses writes")
    cluster[1].restart()
    assert cluster.consume("kept") == [value] * acknowledged

    with cluster[1].connect() as connection:
        assert alter(connection, TOPIC, "kept", {"retention.bytes": "500000"}).error == Error.NONE
    wait_until(lambda: write("kept") == Error.NONE, "retention to make room")
    fill(cluster.create_topic("deleted"))
    cluster.ask_controller(admin_apis.DELETE_TOPICS, 5, topic_names=["deleted"])
    wait_until(lambda: write("kept") == Error.NONE, "the deletion to make room")

    # Someone else takes every last byte.
    with pytest.raises(OSError, match="No space"):
        (small_disk / "hog").write_bytes(bytes(5 << 20))
    wait_until(lambda: write("kept") == Error.KAFKA_STORAGE_ERROR, "a refusal")
    (small_disk / "hog").unlink()
    wait_until(lambda: write("kept") == Error.NONE, "room again")
    cluster[1].kill()
    cluster[1].start()
    assert "damaged" not in cluster[1].log(all_runs=True)
    assert set(cluster.consume("kept")) == {value}


def test_producers_are_described(connection, topic):
    for sequence in 5, 7:
        records = [Record(b"v", timestamp=4 * 10**12)] * 2
        batch = encode_batch(records, producer_id=9, producer_epoch=3, base_sequence=sequence)
        assert connection.produce(topic, batch).error == Error.NONE

    asked = [{"name": topic, "partitions": [0, 1]}, {"name": "a b", "partitions": [0]}]
    known, invalid = connection.call(DESCRIBE_PRODUCERS, 0, topics=asked).topics

    [producer] = known.partitions[0].producers
    assert (producer.id, producer.epoch, producer.last_sequence) == (9, 3, 8)
    assert (producer.last_timestamp, producer.transaction_start) == (4 * 10**12, -1)
    assert known.partitions[1].error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert invalid.partitions[0].error == Error.INVALID_TOPIC_EXCEPTION
