"""What a newcomer does first."""

from harness.records import decode_values


def test_kcat_writes_to_a_new_topic_and_reads_it_back(cluster):
    cluster.kcat("-P", "-t", "demo", "-X", "acks=all", input="hi\n")

    assert cluster.kcat("-C", "-t", "demo", "-e").stdout == "hi\n"
    assert len(cluster.replicas("demo")) == 3
    assert decode_values(cluster.wait_identical("demo")) == [b"hi"]


def test_records_outlive_a_restart(solo):
    topic = solo.create_topic("kept")
    assert solo.produce(topic, [b"one", b"two"]) == [0, 1]

    solo[1].restart()

    assert solo.produce(topic, [b"three"]) == [2]
    assert solo.consume(topic) == [b"one", b"two", b"three"]
