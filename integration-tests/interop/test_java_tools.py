"""Kafka's own tools, and with them its Java client, from releases 3.9 and 4."""

import json
import os
import re
import uuid
from pathlib import Path

import pytest

from harness import clients, quotas
from harness.clients import run
from harness.groups import OFFSETS_TOPIC, Group
from harness.records import CODECS

QUICK_JVM = "KAFKA_OPTS=-XX:TieredStopAtLevel=1"


@pytest.fixture(params=["3.9", pytest.param("4", marks=pytest.mark.slow)])
def home(request):
    if request.param == "3.9":
        return request.getfixturevalue("kafka_home")
    if not os.environ.get("KAFKA_4_HOME"):
        pytest.skip("set KAFKA_4_HOME to an unpacked Apache Kafka 4")
    return Path(os.environ["KAFKA_4_HOME"])


@pytest.fixture
def tool(home, module_solo):
    """Runs kafka-NAME.sh against the broker. Words are split at spaces."""

    def run_tool(name, words, bootstrap="--bootstrap-server {}", **options):
        command = [home / f"bin/kafka-{name}.sh"]
        if name == "configs" and not command[0].exists():
            # A release that was laid out from its jars may lack the script.
            command = [home / "bin/kafka-run-class.sh", "org.apache.kafka.tools.ConfigCommand"]
        if name == "consumer-groups":
            words += " --timeout 60000"  # Its own 5 s can pass while a busy machine starts the JVM.
        words = f"{words} {bootstrap.format(module_solo.bootstrap)}".split()
        return run("env", QUICK_JVM, *command, *words, timeout_s=180, **options)

    return run_tool


def test_the_console_tools_write_and_read_in_a_group(tool, module_solo, topic):
    tool("console-producer", f"--topic {topic}", input="one\ntwo\n")

    words = f"--topic {topic} --group {topic} --from-beginning --max-messages 2"
    assert tool("console-consumer", words).stdout.splitlines()[-2:] == ["one", "two"]
    assert all(batch.producer_id >= 0 for batch in module_solo[1].batches(topic))
    assert Group(module_solo, topic).offsets() == {(topic, 0): 2}


@pytest.mark.slow
def test_kafkas_formatters_decode_the_offsets_topic(tool, module_solo, topic):
    group = Group(module_solo, topic)
    group.commit(topic, {0: 42}, **group.join_alone())
    [index] = [p for p in range(3) if topic.encode() in module_solo[1].log_bytes(OFFSETS_TOPIC, p)]
    count = sum(batch.count for batch in module_solo[1].batches(OFFSETS_TOPIC, index))

    def decoded(formatter, wanted):
        words = f"--topic {OFFSETS_TOPIC} --partition {index} --offset 0 --max-messages {count}"
        text = tool("console-consumer", f"{words} --formatter {formatter}").stdout
        records = json.loads("[" + re.sub(r'}\s*{"key"', '},{"key"', text[text.index("{") :]) + "]")
        [value] = [each["value"] for each in records if each["key"]["data"] == wanted]
        return value

    package = "org.apache.kafka.tools.consumer"
    key = {"group": topic, "topic": topic, "partition": 0}
    offset = decoded(f"{package}.OffsetsMessageFormatter", key)
    assert (offset["version"], offset["data"]["offset"]) == (3, 42)
    roster = decoded(f"{package}.GroupMetadataMessageFormatter", {"group": topic})
    assert [member["clientHost"] for member in roster["data"]["members"]] == ["/127.0.0.1"]


@pytest.mark.slow
def test_kafka_topics_manages_a_topics_life(tool, module_solo):
    topic = f"managed-{uuid.uuid4().hex[:8]}"
    tool("topics", f"--create --topic {topic} --partitions 2 --config retention.ms=5000")
    tool("topics", f"--alter --topic {topic} --partitions 3")

    described = tool("topics", f"--describe --topic {topic}").stdout
    assert "PartitionCount: 3" in described and "retention.ms=5000" in described
    assert described.count("Leader: 1") == 3
    refused = tool("topics", f"--create --topic {topic}", check=False)
    assert refused.returncode and "already exists" in refused.stdout + refused.stderr

    tool("topics", f"--delete --topic {topic}")
    listed = tool("topics", "--list").stdout.split()
    assert topic not in listed


@pytest.mark.slow
@pytest.mark.parametrize("kind, key", [("topics", "segment.ms"), ("brokers", "log.roll.ms")])
def test_kafka_configs_changes_and_shows_a_setting(tool, topic, kind, key):
    entity = f"--entity-type {kind} --entity-name {topic if kind == 'topics' else 1}"

    tool("configs", f"{entity} --alter --add-config {key}=123456789")
    assert f"{key}=123456789 " in tool("configs", f"{entity} --describe").stdout

    tool("configs", f"{entity} --alter --delete-config {key}")
    everything = tool("configs", f"{entity} --describe --all").stdout
    assert f"{key}=" in everything and "123456789" not in everything


@pytest.mark.slow
def test_kafka_configs_sets_shows_and_lifts_quotas(tool, connection):
    entity, words = {"user": "CN=alice", "client-id": None}, "--user CN=alice --client-defaults"

    tool("configs", f"{words} --alter --add-config producer_byte_rate=1024,request_percentage=2.5")
    both = {"producer_byte_rate": 1024, "request_percentage": 2.5}
    assert quotas.describe(connection, entity) == both
    assert "producer_byte_rate=1024.0" in tool("configs", f"{words} --describe").stdout

    tool("configs", f"{words} --alter --delete-config {','.join(both)}")
    assert quotas.describe(connection, entity) == {}


@pytest.mark.slow
def test_kafka_consumer_groups_shows_lag_resets_and_deletes(tool, module_solo, topic):
    module_solo.produce(topic, "abcde")
    group = Group(module_solo, topic)
    group.commit(topic, {0: 3})

    assert topic in tool("consumer-groups", "--list").stdout.split()
    described = tool("consumer-groups", f"--describe --group {topic}").stdout
    assert re.search(rf"{topic}\s+0\s+3\s+5\s+2\s", described)

    reset = f"--group {topic} --topic {topic} --reset-offsets --execute"
    for how, offset in ("--shift-by -2", 1), ("--to-datetime 2001-01-01T00:00:00.000", 0):
        tool("consumer-groups", f"{reset} {how}")
        assert group.offsets() == {(topic, 0): offset}

    tool("consumer-groups", f"--delete-offsets --group {topic} --topic {topic}")
    assert group.offsets() == {}
    group.commit(topic, {0: 1})
    tool("consumer-groups", f"--delete --group {topic}")
    assert group.offsets() == {}


@pytest.mark.slow
def test_the_perf_tools_write_each_codec_and_read_it_all(tool, module_solo, topic):
    for codec in CODECS:
        words = f"--topic {topic} --num-records 2000 --record-size 100 --throughput -1"
        properties = f"--producer-props compression.type={codec} bootstrap.servers={{}}"
        assert "2000 records sent" in tool("producer-perf-test", words, properties).stdout

    report = tool("consumer-perf-test", f"--topic {topic} --messages 10000 --timeout 60000").stdout

    assert report.splitlines()[-1].split(", ")[4] == "10000"
    assert {batch.codec for batch in module_solo[1].batches(topic)} == set(CODECS)


@pytest.mark.slow
def test_the_inspecting_tools_report_offsets_sizes_and_no_security(tool, module_solo, topic):
    module_solo.produce(topic, "abc")
    size = len(module_solo[1].log_bytes(topic))

    assert tool("get-offsets", f"--topic {topic}").stdout.split()[-1] == f"{topic}:0:3"
    report = tool("log-dirs", f"--describe --topic-list {topic}").stdout.splitlines()[-1]
    [partition] = json.loads(report)["brokers"][0]["logDirs"][0]["partitions"]
    assert (partition["partition"], partition["size"]) == (f"{topic}-0", size)
    acls = tool("acls", "--list", check=False)
    assert acls.returncode and "SecurityDisabledException" in acls.stdout + acls.stderr


@pytest.mark.slow
def test_kafka_transactions_shows_and_aborts_an_open_transaction(tool, module_solo, topic):
    settings = {"transactional.id": topic, "transaction.timeout.ms": 600000}
    producer = clients.producer(module_solo.bootstrap, settings)
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, "never committed")
    assert producer.flush(60) == 0
    module_solo.produce(topic, ["held back"])

    def transactions(words):
        return tool("transactions", "", f"--bootstrap-server {{}} {words}").stdout

    assert re.search(rf"{topic}\s+1\s+\d+\s+Ongoing", transactions("list"))
    assert f"{topic}-0" in transactions(f"describe --transactional-id {topic}")
    partition = f"--topic {topic} --partition 0"
    assert transactions(f"describe-producers {partition}").split()[-1] == "0"
    assert topic not in transactions("find-hanging --broker-id 1")

    transactions(f"abort {partition} --start-offset 0")

    assert module_solo.consume(topic, settings={"isolation.level": "read_committed"}) == [
        b"held back"
    ]
