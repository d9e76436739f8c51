"""Kafka Streams processes each record exactly once while brokers die."""

import random
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from harness import clients, wait_until
from harness.process import Process

WORDS = "a flat star shaped spool for thread with no fixed abode".split()
PARTITIONS = 3
PATIENCE_S = 240


def start_word_count(cluster, kafka_home, folder):
    settings = {
        "bootstrap.servers": ",".join(broker.address for broker in cluster.brokers),
        "state.dir": folder / "state",
        "num.stream.threads": 2,
        # Without a cache every count is sent on, so none can be lost or repeated unseen.
        "statestore.cache.max.bytes": 0,
        "transaction.timeout.ms": 60000,
    }
    source = Path(__file__).with_name("clients") / "WordCount.java"
    java = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", f"{kafka_home}/libs/*"]
    application = Process("the word count", folder / "word-count.log")
    application.spawn([*java, str(source), *(f"{key}={value}" for key, value in settings.items())])
    return application


def write_lines(bootstrap, stop):
    """Returns how often it wrote each word."""
    producer = clients.producer(bootstrap, {"enable.idempotence": True})
    choose, totals, errors = random.Random(1), Counter(), []
    while not stop.wait(0.01):
        words = choose.choices(WORDS, k=3)
        totals.update(words)
        partition = choose.randrange(PARTITIONS)
        producer.produce(
            "lines",
            " ".join(words),
            partition=partition,
            callback=lambda error, _: errors.append(error),
        )
    assert producer.flush(60) == 0 and not any(errors)
    return totals


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_word_count_is_exact_through_the_death_of_each_broker(
    cluster, kafka_home, cleanup, tmp_path
):
    for topic in ("lines", "counts"):
        cluster.create_topic(topic, partitions=PARTITIONS)
    application = start_word_count(cluster, kafka_home, tmp_path)
    cleanup.callback(application.kill)
    reader = clients.consumer(cluster.bootstrap, {"isolation.level": "read_committed"})
    cleanup.enter_context(closing(reader))
    reader.assign([TopicPartition("counts", p, OFFSET_BEGINNING) for p in range(PARTITIONS)])
    counts = defaultdict(list)

    def wait_for_counts(totals):
        def reached():
            assert application.running, application.log_tail()
            for message in reader.consume(10000, 0.05):
                if not message.error():
                    counts[message.key().decode()].append(int(message.value()))
            return all(len(counts[word]) >= total for word, total in totals.items())

        wait_until(reached, "more counts", PATIENCE_S)

    def wait_for_progress():
        wait_for_counts({word: len(counts[word]) + 20 for word in WORDS})

    stop = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        writer = threads.submit(write_lines, cluster.bootstrap, stop)
        try:
            for broker in cluster.brokers:
                wait_for_progress()
                broker.kill()
                wait_for_progress()
                cluster.start()
                cluster.wait_fully_replicated()
            wait_for_progress()
        finally:
            stop.set()
    totals = writer.result()
    wait_for_counts(totals)

    assert counts == {word: list(range(1, total + 1)) for word, total in totals.items()}
