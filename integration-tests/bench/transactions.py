"""Transactions of one small record, one after another."""

import statistics
import time

from bench.report import Figure, Round
from harness import Cluster, Connection, Error, apis
from harness.connection import one_partition, only_partition
from harness.records import TRANSACTIONAL, decode_batches, encode_batch
from harness.schema import Api, Message
from harness.transaction_apis import ADD_PARTITIONS_TO_TXN, END_TXN
from harness.transactions import READ_COMMITTED, TransactionalProducer

_VALUE = b"x" * 100
_COMMITTED = Figure("A small transaction: median time to commit", "ms", 2)
_VISIBLE = Figure("A small transaction: until read_committed sees it", "ms", 2)


class _Client:
    """Asks again at once where a stock client would back off, and encodes off the clock."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._topic = topic
        self._producer = TransactionalProducer(cluster)
        # One for each step, so that a retry cannot overtake a request that is already encoded.
        self._adder = self._producer.coordinator().connect()
        self._ender = self._producer.coordinator().connect()
        self._writer = cluster.leader(topic).connect()
        self._reader = cluster.leader(topic).connect()

    def close(self) -> None:
        for connection in (self._adder, self._ender, self._writer, self._reader):
            connection.close()

    def _steps(self, number: int) -> list[tuple[Connection, Api, int, dict[str, object]]]:
        producer = self._producer
        stamp = {"producer_id": producer.producer_id, "producer_epoch": producer.epoch}
        batch = encode_batch(
            [_VALUE], "none", attributes=TRANSACTIONAL, base_sequence=number, **stamp
        )
        added = [{"name": self._topic, "partitions": [0]}]
        written = one_partition(self._topic, records=batch)
        return [
            (self._adder, ADD_PARTITIONS_TO_TXN, 3, {**producer.identity, "topics": added}),
            (self._writer, apis.PRODUCE, 11, {"transactional_id": producer.id, "topics": written}),
            (self._ender, END_TXN, 3, {**producer.identity, "committed": True}),
        ]

    def transact(self, number: int) -> tuple[float, float]:
        """Returns the seconds until the commit is confirmed, and until a reader has the record."""
        # Each transaction takes two offsets: its record's and its marker's.
        wanted = one_partition(self._topic, fetch_offset=2 * number)
        self._reader.send(
            apis.FETCH, 12, topics=wanted, isolation_level=READ_COMMITTED, max_wait_ms=30000
        )
        steps = self._steps(number)
        frames = [to.encode(api, version, **fields) for to, api, version, fields in steps]

        start = time.perf_counter()
        for frame, (to, api, version, fields) in zip(frames, steps):
            to.socket.sendall(frame)
            error = _error_of(to.receive())
            while error == Error.CONCURRENT_TRANSACTIONS:
                error = _error_of(to.call(api, version, **fields))
            assert error == Error.NONE, Error(error)
        committed = time.perf_counter()
        self._reader.readable(30)
        visible = time.perf_counter()

        fetched = only_partition(self._reader.receive())
        assert not fetched.aborted_transactions, fetched
        assert [record.value for record in decode_batches(fetched.records)[0].records] == [_VALUE]
        return committed - start, visible - start


def _error_of(reply: Message) -> int:
    return int((only_partition(reply) if "topics" in reply else reply).error)


def transact(cluster: Cluster, topic: str, seconds: float) -> Round:
    client = _Client(cluster, cluster.create_topic(topic))
    times = [client.transact(0)]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(client.transact(len(times)))
    client.close()
    committed_ms, visible_ms = (statistics.median(column) * 1000 for column in zip(*times))
    return Round(visible_ms, [(_COMMITTED, committed_ms), (_VISIBLE, visible_ms)])
