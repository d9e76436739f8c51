"""Kafka's console producer writes to us, and its dump tool checks the files that result."""

import re

from harness.clients import run
from harness.records import CODECS, encode_batch

LINES = [f"line {number} {'.' * 100}" for number in range(200)]
COMPLAINT = re.compile(r"isvalid: false|mismatch|invalid|corrupt|error|exception|non-|out of", re.I)


def test_the_dump_tool_accepts_what_the_console_producer_wrote(solo, kafka_home):
    topic = solo.create_topic("t", settings={"segment.bytes": 8000, "index.interval.bytes": 300})
    run(
        *(kafka_home / "bin/kafka-console-producer.sh", "--bootstrap-server", solo.bootstrap),
        *("--topic", topic, "--batch-size", 500, "--producer-property", "enable.idempotence=false"),
        input="".join(f"{line}\n" for line in LINES),
    )
    with solo[1].connect() as connection:
        for codec in CODECS:
            connection.produce(topic, encode_batch([codec.encode()], codec))
    solo[1].stop()
    segments = solo[1].segments(topic)
    files = [s.with_suffix(suffix) for s in segments for suffix in (".log", ".index", ".timeindex")]

    dump = run(
        *(kafka_home / "bin/kafka-dump-log.sh", "--print-data-log", "--deep-iteration"),
        *("--files", ",".join(map(str, files))),
    )

    assert dump.stderr == ""
    assert not COMPLAINT.search(dump.stdout.replace(str(solo.folder), ""))
    assert re.findall(r"payload: (.*)", dump.stdout) == [*LINES, *CODECS]
    assert len(segments) > 2
    for index_entry in r"^offset: \d+ position: \d+$", r"^timestamp: \d+ offset: \d+$":
        assert len(re.findall(index_entry, dump.stdout, re.M)) >= len(segments)
