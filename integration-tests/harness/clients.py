"""The stock clients: librdkafka and kcat. Each takes a list of bootstrap addresses."""

import subprocess
import time
from typing import Any, Iterable, Mapping, Optional, Union

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from harness.process import raise_on_crash
from harness.waiting import TIMEOUT_S, wait_until

ClientSettings = Optional[Mapping[str, object]]

# Notice a failover soon, and keep quiet about the connections that tests break.
QUICK_RECOVERY: dict[str, object] = {
    "reconnect.backoff.ms": 20,
    "reconnect.backoff.max.ms": 200,
    "topic.metadata.refresh.fast.interval.ms": 20,
    "topic.metadata.refresh.interval.ms": 1000,
    "log_level": 2,
}
# These give up on a frozen or cut-off broker soon.
IMPATIENT = {
    "socket.timeout.ms": 3000,
    "socket.connection.setup.timeout.ms": 3000,
}
IMPATIENT_WRITER = {**IMPATIENT, "request.timeout.ms": 2500}
IMPATIENT_MEMBER = {
    **IMPATIENT,
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 500,
    "max.poll.interval.ms": 30_000,
    "fetch.wait.max.ms": 300,
    "coordinator.query.interval.ms": 1000,
}


def producer(bootstrap: str, settings: ClientSettings = None) -> Any:
    """A confluent_kafka.Producer with acks=all."""
    own = {"bootstrap.servers": bootstrap, "acks": "all", "retry.backoff.ms": 20}
    return Producer({**QUICK_RECOVERY, **own, **(settings or {})})


def consumer(bootstrap: str, settings: ClientSettings = None) -> Any:
    """A confluent_kafka.Consumer that starts at the beginning and commits only when told to."""
    own = {
        "bootstrap.servers": bootstrap,
        "group.id": "harness",
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
        "check.crcs": True,
        "fetch.wait.max.ms": 50,
        "fetch.error.backoff.ms": 20,
    }
    return Consumer({**QUICK_RECOVERY, **own, **(settings or {})})


def produce(
    bootstrap: str,
    topic: str,
    values: Iterable[Union[bytes, str]],
    partition: int = 0,
    settings: ClientSettings = None,
) -> list[int]:
    """Writes the values, fails unless all are acknowledged, and returns their offsets."""
    client = producer(bootstrap, settings)
    reports = []
    for value in values:
        client.produce(topic, value, partition=partition, callback=lambda _, m: reports.append(m))
    wait_until(lambda: not client.flush(0.05), f"writes to {topic}-{partition}")
    errors = {report.error().str() for report in reports if report.error()}
    assert not errors, f"writes to {topic}-{partition} failed: {errors}"
    return [report.offset() for report in reports]


def consume(
    bootstrap: str, topic: str, partition: int = 0, settings: ClientSettings = None
) -> dict[int, Optional[bytes]]:
    """Reads a partition from its start to its high watermark. Returns values by offset."""
    client = consumer(bootstrap, {"enable.partition.eof": True, **(settings or {})})
    values: dict[int, Optional[bytes]] = {}
    deadline = time.monotonic() + TIMEOUT_S
    try:
        client.assign([TopicPartition(topic, partition, OFFSET_BEGINNING)])
        while time.monotonic() < deadline:
            message = client.poll(0.1)
            if message is None:
                raise_on_crash()
            elif not message.error():
                values[message.offset()] = message.value()
            elif message.error().code() == KafkaError._PARTITION_EOF:
                return values
            else:
                raise AssertionError(f"reading {topic}-{partition}: {message.error()}")
    finally:
        client.close()
    raise AssertionError(f"found no end of {topic}-{partition} after {len(values)} records")


def run(
    *command: object, input: str = "", check: bool = True, timeout_s: float = TIMEOUT_S
) -> "subprocess.CompletedProcess[str]":
    """Runs a tool to its end. With check, a failure shows what the tool printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=input, capture_output=True, text=True, timeout=timeout_s)
    assert not (check and done.returncode), f"{words} failed:\n{done.stdout}\n{done.stderr}"
    return done
