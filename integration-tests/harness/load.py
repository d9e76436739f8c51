"""A light, steady load of librdkafka writers and a reader that records what they are told."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, Iterable, Iterator, Sequence

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition, libversion

from harness import clients
from harness.cluster import Cluster
from harness.errors import Error
from harness.history import History, Log, Seen, raise_on
from harness.records import CODECS, decode_batches
from harness.waiting import TIMEOUT_S, wait_until

PLAIN_WRITER = {"enable.idempotence": False}
IDEMPOTENT_WRITER = {"enable.idempotence": True}

# Before 2.3, librdkafka counts a batch that timed out or was cut off as stored. If it was not, the
# next is rightly out of order, which the client takes as fatal (librdkafka pull request 4438).
_MISCOUNTS_SEQUENCES = libversion()[1] < 0x02030000

# Kafka answers Metadata before its controller has told it of any topic. librdkafka believes it, and
# fails its writes until it asks again.
DENIED_BY_A_STARTING_JVM = {
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.INVALID_REPLICATION_FACTOR,
}

_MAX_UNACKNOWLEDGED = 500


class Reader:
    """Reads what is committed in a topic, from its start, until stop()."""

    def __init__(
        self, bootstrap: str, topic: str, partitions: int, settings: clients.ClientSettings = None
    ) -> None:
        self._settings: dict[str, object] = {"fetch.wait.max.ms": 200, **clients.IMPATIENT}
        self._settings.update(settings or {})
        self.read: list[Seen] = []
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1).submit(self._run, bootstrap, topic, partitions)

    def wait_read(self, values: Iterable[bytes], timeout_s: float = TIMEOUT_S) -> None:
        unread = set(values)
        checked = 0

        def all_read() -> bool:
            nonlocal checked
            self.raise_on_failure()
            fresh = self.read[checked:]
            checked += len(fresh)
            unread.difference_update(seen.value for seen in fresh)
            return not unread

        wait_until(all_read, "the reader to see the records", timeout_s)

    def raise_on_failure(self) -> None:
        if self._thread.done():
            self._thread.result()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.result()

    def _run(self, bootstrap: str, topic: str, partitions: int) -> None:
        client = clients.consumer(bootstrap, self._settings)
        client.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in range(partitions)])
        with closing(client):
            while not self._stopping.is_set():
                for message in client.consume(1000, 0.05):
                    if not message.error():
                        seen = Seen(message.partition(), message.offset(), message.value())
                        self.read.append(seen)


class Load:
    """Runs within a `with` block. Every writer uses acks=all and writes to every partition."""

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        writers: Sequence[dict[str, Any]] = (PLAIN_WRITER,),
        interval_s: float = 0.01,
    ) -> None:
        self.cluster = cluster
        self.topic = topic
        self.history = History()
        self.writers_replaced = 0
        self.partitions = range(len(cluster.znodes.children(f"/brokers/topics/{topic}/partitions")))
        self._interval_s = interval_s
        self.logs: list[Log] = []  # As verify() found them.
        self._bootstrap = ",".join(broker.client_address for broker in cluster.brokers)
        self._stop_writing = threading.Event()
        self._abandoned = threading.Event()
        # The latest acknowledged value's place in history.sent, by writer and partition.
        self._progress = {(w, p): -1 for w in range(len(writers)) for p in self.partitions}
        self._threads = ThreadPoolExecutor(len(writers))
        self._writers = [self._threads.submit(self._keep_writing, *w) for w in enumerate(writers)]
        self._reader = Reader(self._bootstrap, topic, len(self.partitions), cluster.client_settings)

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_writing.set()
        self._abandoned.set()
        self._threads.shutdown()
        self._reader.stop()

    def wait_progress(self, timeout_s: float = TIMEOUT_S) -> None:
        """Waits until, in every partition, writes sent from now on are acknowledged and read."""
        sent = len(self.history.sent)

        def stalled() -> list[tuple[int, int]]:
            self._raise_writer_failure()
            return [key for key, latest in self._progress.items() if latest < sent]

        try:
            wait_until(lambda: not stalled(), "new writes to be acknowledged", timeout_s)
        except AssertionError as error:
            raise AssertionError(f"{error}; stalled (writer, partition): {stalled()}") from None
        self._wait_read(timeout_s)

    def verify(self) -> None:
        """Stops writing, lets the cluster settle, and checks the history and the replicas."""
        self._stop_writing.set()
        wait_until(lambda: all(w.done() for w in self._writers), "the last writes", 2 * TIMEOUT_S)
        self._raise_writer_failure()
        self._wait_read(TIMEOUT_S)
        self._reader.stop()
        bootstrap, access = self.cluster.bootstrap, self.cluster.client_settings
        self.logs = [clients.consume(bootstrap, self.topic, p, access) for p in self.partitions]
        for partition, log in enumerate(self.logs):
            stored = self.cluster.wait_identical(self.topic, partition)
            self.history.note_resends(partition, log, decode_batches(stored))
        raise_on(self.history.violations(self.logs))
        self.verify_reader(self._reader.read)

    def verify_reader(self, read: Sequence[Seen]) -> None:
        """After verify(): checks what a reader of the whole topic was given."""
        raise_on(self.history.reader_violations(read, self.logs))

    def acknowledged_ends(self) -> dict[int, int]:
        """The offset after the last acknowledged record, for partitions written to of late."""
        ends: dict[int, int] = {}
        for partition, offset, _ in self._latest_acknowledged():
            if offset is not None:
                ends[partition] = max(ends.get(partition, 0), offset + 1)
        return ends

    def _latest_acknowledged(self) -> list[Seen]:
        return self.history.acknowledged[-_MAX_UNACKNOWLEDGED:]

    def _wait_read(self, timeout_s: float) -> None:
        self._reader.wait_read((seen.value for seen in self._latest_acknowledged()), timeout_s)

    def _raise_writer_failure(self) -> None:
        for writer in self._writers:
            if writer.done():
                writer.result()

    def _keep_writing(self, writer: int, settings: dict[str, Any]) -> None:
        """A replaced writer's acknowledged records are checked like any others."""
        numbers = itertools.count()
        while True:
            try:
                return self._write(writer, settings, numbers)
            except KafkaException as error:
                code = error.args[0].code()
                miscounted = code == Error.OUT_OF_ORDER_SEQUENCE_NUMBER and _MISCOUNTS_SEQUENCES
                misled = code in DENIED_BY_A_STARTING_JVM and any(
                    b.jvm for b in self.cluster.brokers
                )
                if not (miscounted or misled):
                    raise
                self.writers_replaced += 1

    def _write(self, writer: int, settings: dict[str, Any], numbers: Iterator[int]) -> None:
        own = {"compression.type": CODECS[writer % len(CODECS)], "message.timeout.ms": 0}
        access = self.cluster.client_settings
        client = clients.producer(
            self._bootstrap, {**clients.IMPATIENT_WRITER, **access, **own, **settings}
        )
        own_values: list[bytes] = []
        if settings.get("enable.idempotence"):
            self.history.in_order.append(own_values)
        places: dict[bytes, int] = {}

        def delivered(error: Any, message: Any) -> None:
            place = places.pop(message.value())
            if not error:
                seen = Seen(message.partition(), message.offset(), message.value())
                self.history.acknowledged.append(seen)
                key = (writer, seen.partition)
                self._progress[key] = max(self._progress[key], place)

        for number in numbers:
            if self._stop_writing.wait(self._interval_s):
                break
            client.poll(0)
            if len(places) < _MAX_UNACKNOWLEDGED:
                value = f"writer {writer} record {number} ".encode() + b"." * (number % 97)
                places[value] = len(self.history.sent)
                self.history.sent.append(value)
                own_values.append(value)
                partition = number % len(self.partitions)
                try:
                    client.produce(self.topic, value, partition=partition, callback=delivered)
                except KafkaException:
                    for _ in range(50):
                        client.poll(0.1)  # Raises the cause of a fatal error.
                    raise
        while places and not self._abandoned.is_set():
            client.poll(0.05)
