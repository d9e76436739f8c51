"""Transactional producers and read_committed readers, driven by bare requests."""

import uuid
from collections import Counter
from typing import Any, Optional

from harness.broker import Broker
from harness.cluster import Cluster
from harness.connection import only_partition
from harness.errors import Error
from harness.groups import FIND_COORDINATOR
from harness.records import CONTROL, TRANSACTIONAL, decode_batches, encode_batch
from harness.schema import Api, Message
from harness.transaction_apis import (
    ADD_PARTITIONS_TO_TXN,
    DESCRIBE_TRANSACTIONS,
    END_TXN,
    INIT_PRODUCER_ID,
)
from harness.waiting import wait_until

TRANSACTION_TOPIC = "__transaction_state"
READ_COMMITTED = 1

_PASSING = {
    Error.COORDINATOR_LOAD_IN_PROGRESS,
    Error.COORDINATOR_NOT_AVAILABLE,
    Error.NOT_COORDINATOR,
    Error.CONCURRENT_TRANSACTIONS,
}


def _errors(part: Message) -> list[int]:
    inner = [each for key in ("states", "topics", "partitions") for each in part.get(key, [])]
    found = [error for each in inner if isinstance(each, Message) for error in _errors(each)]
    return [part.get("error", Error.NONE), *found]


class TransactionalProducer:
    """Each call retries what a client would, and returns the error that it ends in."""

    def __init__(self, cluster: Cluster, transactional_id: str = "", timeout_ms: int = 60000):
        self.cluster = cluster
        self.id = transactional_id or f"txn-{uuid.uuid4().hex[:8]}"
        self.producer_id = self.epoch = -1
        self._sequences: Counter[tuple[str, int]] = Counter()
        assert self.init(transaction_timeout_ms=timeout_ms) == Error.NONE

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "transactional_id": self.id,
            "producer_id": self.producer_id,
            "producer_epoch": self.epoch,
        }

    def coordinator(self) -> Broker:
        def named() -> Optional[Broker]:
            with self.cluster.live[0].connect() as connection:
                found = connection.call(FIND_COORDINATOR, 3, key=self.id, key_type=1)
            broker = None if found.error else self.cluster[found.node_id]
            return broker if broker in self.cluster.live else None

        return wait_until(named, f"a coordinator for {self.id}")

    def ask(self, api: Api, version: int, /, **fields: Any) -> Message:
        def answer() -> Optional[Message]:
            with self.coordinator().connect() as connection:
                response = connection.call(api, version, **fields)
            return None if _PASSING.intersection(_errors(response)) else response

        return wait_until(answer, f"the coordinator of {self.id} to answer")

    def init(self, version: int = 4, **fields: Any) -> Error:
        answer = self.ask(INIT_PRODUCER_ID, version, **{**self.identity, **fields})
        if not answer.error:
            self.producer_id, self.epoch = answer.producer_id, answer.producer_epoch
            self._sequences.clear()
        return Error(answer.error)

    def add(self, topic: str, partition: int = 0, version: int = 3) -> Error:
        topics = [{"name": topic, "partitions": [partition]}]
        answer = self.ask(ADD_PARTITIONS_TO_TXN, version, **self.identity, topics=topics)
        return Error(only_partition(answer).error)

    def write(self, topic: str, value: bytes, partition: int = 0, version: int = 11) -> Error:
        batch = encode_batch(
            [value],
            attributes=TRANSACTIONAL,
            producer_id=self.producer_id,
            producer_epoch=self.epoch,
            base_sequence=self._sequences[topic, partition],
        )

        def answer() -> Optional[Message]:
            with self.cluster.leader(topic, partition).connect() as connection:
                got = connection.produce(topic, batch, partition, version, transactional_id=self.id)
            passing = (Error.NOT_ENOUGH_REPLICAS, Error.NOT_LEADER_OR_FOLLOWER)
            return None if got.error in passing else got

        error = Error(wait_until(answer, f"a verdict on the write to {topic}").error)
        self._sequences[topic, partition] += not error
        return error

    def send(self, topic: str, value: bytes, partition: int = 0) -> None:
        assert self.add(topic, partition) == Error.NONE
        assert self.write(topic, value, partition) == Error.NONE

    def end(self, committed: bool, version: int = 3) -> Error:
        return Error(self.ask(END_TXN, version, **self.identity, committed=committed).error)

    def describe(self) -> Message:
        [state] = self.ask(DESCRIBE_TRANSACTIONS, 0, transactional_ids=[self.id]).states
        assert isinstance(state, Message)
        return state

    def wait_state(self, state: str) -> None:
        wait_until(lambda: bool(self.describe().state == state), f"{self.id} to reach {state}")

    def finish(self, committed: bool) -> None:
        assert self.end(committed) == Error.NONE
        self.wait_state("CompleteCommit" if committed else "CompleteAbort")


def read_committed(cluster: Cluster, topic: str, partition: int = 0) -> list[Optional[bytes]]:
    """The values up to the last stable offset, filtered as a consumer filters them."""
    values: list[Optional[bytes]] = []
    offset = 0
    with cluster.leader(topic, partition).connect() as connection:
        while True:
            got = connection.fetch(topic, offset, partition, isolation_level=READ_COMMITTED)
            assert got.error == Error.NONE, got
            if not got.records:
                return values
            ahead = sorted((a.first_offset, a.producer_id) for a in got.aborted_transactions)
            aborting = set()
            for batch in decode_batches(got.records):
                offset = batch.base_offset + batch.last_offset_delta + 1
                while ahead and ahead[0][0] < offset:
                    aborting.add(ahead.pop(0)[1])
                if batch.attributes & CONTROL:
                    aborting.discard(batch.producer_id)
                elif batch.producer_id not in aborting:
                    values += [record.value for record in batch.records]
