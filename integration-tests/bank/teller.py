"""One instance of the application: python -m bank.teller BOOTSTRAP SOURCE_TOPIC NAME ACCESS

ACCESS is a JSON object of the client settings that the brokers ask for.

It answers every error by starting afresh, which fences and aborts whatever it left behind.
"""

import json
import os
import random
import sys
import threading
import time
import uuid
from typing import Any, NoReturn

from confluent_kafka import KafkaException, TopicPartition

from bank import ledger
from harness import clients
from harness.process import DIE_WITH_PARENT

_TURN_S = 0.25
_PATIENCE_S = 10
_SHARE_ABORTED = 0.15
# Half of the clients' socket timeout.
_MAY_HAVE_BEEN_RESENT_S = 1.5


def start_afresh(why: str) -> NoReturn:
    print("afresh", why, flush=True)
    time.sleep(_TURN_S)
    # Only the first thread dies with the harness, and this may be another.
    command = [*DIE_WITH_PARENT, sys.executable, "-m", "bank.teller", *sys.argv[1:]]
    os.execvp(command[0], command)


class Teller:
    def __init__(self, bootstrap: str, source: str, name: str, access: str) -> None:
        self.source = source
        self.orders: list[ledger.Order] = []
        self.turn_began = time.monotonic()
        threading.Thread(target=self.watch, daemon=True).start()
        own = {**json.loads(access), "transactional.id": name, "transaction.timeout.ms": 10_000}
        self.producer = clients.producer(bootstrap, {**clients.IMPATIENT_WRITER, **own})
        self.producer.init_transactions(_PATIENCE_S)
        member = {**json.loads(access), "group.id": ledger.GROUP, "group.instance.id": name}
        # A JVM leader that was replaced unawares calls newer offsets out of range.
        member["auto.offset.reset"] = "error"
        self.consumer = clients.consumer(bootstrap, {**clients.IMPATIENT_MEMBER, **member})
        self.consumer.subscribe([source], on_revoke=lambda *_: self.orders.clear())

    def work(self) -> NoReturn:
        while True:
            time.sleep(_TURN_S)
            self.turn_began = time.monotonic()
            while (message := self.consumer.poll(0)) is not None:
                if message.error():
                    raise KafkaException(message.error())
                self.orders.append((message.partition(), message.offset()))
            if self.orders:
                self.transact(uuid.uuid4().hex[:12])

    def watch(self) -> NoReturn:
        """librdkafka 2.0 can hang in send_offsets_to_transaction() when its coordinator dies."""
        while time.monotonic() - self.turn_began < _PATIENCE_S + 2:
            time.sleep(1)
        start_afresh("STUCK")

    def transact(self, attempt: str) -> None:
        self.producer.begin_transaction()
        for order in self.orders:
            for entry in ledger.entries_of(order, attempt):
                partition = entry.account % ledger.PARTITIONS
                self.producer.produce(ledger.TOPIC, entry.encode(), partition=partition)
        ends = [TopicPartition(self.source, p, last + 1) for p, last in dict(self.orders).items()]
        membership = self.consumer.consumer_group_metadata()
        self.producer.send_offsets_to_transaction(ends, membership, _PATIENCE_S)
        self.producer.flush(_PATIENCE_S)

        if random.random() < _SHARE_ABORTED:
            self.end(self.producer.abort_transaction, f"{ledger.ABORTED} {attempt}")
        else:
            print(ledger.COMMITTING, attempt, flush=True)
            self.end(self.producer.commit_transaction, f"{ledger.COMMITTED} {attempt}")
            self.orders.clear()

    def end(self, end_transaction: Any, outcome: str) -> None:
        began = time.monotonic()
        end_transaction(_PATIENCE_S)
        print(outcome, flush=True)
        # In this protocol a first EndTxn that arrives late ends the epoch's next transaction.
        if time.monotonic() - began > _MAY_HAVE_BEEN_RESENT_S:
            start_afresh("SLOW_END")


try:
    Teller(*sys.argv[1:]).work()
except KafkaException as failure:
    start_afresh(f"{failure.args[0].name()} {failure.args[0].str()}")
