"""DescribeConfigs and kafka-configs.sh, on Kafka and on us."""

import pytest

from harness.clients import run
from harness.settings import BROKER, TOPIC, alter, describe
from harness.waiting import wait_until

# docs/settings.md lists these.
OTHER_DEFAULT = {"socket.send.buffer.bytes", "socket.receive.buffer.bytes"}
READ_ONLY_HERE = {"listeners", "advertised.listeners", "listener.security.protocol.map"}
READ_ONLY_HERE |= {"sasl.enabled.mechanisms", "sasl.jaas.config"}
READ_ONLY_HERE |= {"sasl.mechanism.inter.broker.protocol"}


def descriptions(broker):
    with broker.connect() as connection:
        assert not alter(connection, BROKER, "", {"log.retention.ms": "7200000"}).error
        wait_until(lambda: describe(connection, BROKER, 1)["log.retention.ms"].value)
        wait_until(lambda: connection.topic_metadata("t").partitions)
        found = {
            "broker": describe(connection, BROKER, 1),
            "topic": describe(connection, TOPIC, "t"),
        }
    for name in OTHER_DEFAULT:
        del found["broker"][name]
    # Once log.retention.ms is set, Kafka shows the default here, and we what the file says.
    del found["broker"]["log.retention.hours"]["value"]
    for name in READ_ONLY_HERE:
        del found["broker"][name]["read_only"]
    return {(k, n): e for k, each in found.items() for n, e in each.items() if "odradek" not in n}


@pytest.mark.slow
def test_every_setting_is_described_as_kafka_describes_it(kafka_home, new_cluster):
    cluster = new_cluster(1, {"log.retention.hours": 5, "log.roll.hours": 2})
    cluster.create_topic("t", settings={"cleanup.policy": "compact, delete", "segment.ms": 9000})
    ours = descriptions(cluster[1])

    cluster[1].jvm = True
    cluster[1].restart()

    theirs = descriptions(cluster[1])
    assert theirs.keys() == ours.keys()
    differing = [f"{theirs[key]}, not {ours[key]}" for key in ours if theirs[key] != ours[key]]
    assert not differing, "\n".join(differing)


@pytest.mark.slow
def test_kafka_configs_alters_and_describes(kafka_home, solo):
    topic = solo.create_topic("t")
    tool = [kafka_home / "bin/kafka-configs.sh", "--bootstrap-server", solo.bootstrap]

    run(*tool, "--alter", "--topic", topic, "--add-config", "cleanup.policy=[compact,delete]")
    run(*tool, "--alter", "--broker", 1, "--add-config", "log.retention.ms=5000")

    shown = run(*tool, "--describe", "--topic", topic, "--all").stdout
    assert "synonyms={DYNAMIC_TOPIC_CONFIG:cleanup.policy=compact,delete, DEFAULT_CONFIG" in shown
    assert "synonyms={DYNAMIC_BROKER_CONFIG:log.retention.ms=5000" in shown
