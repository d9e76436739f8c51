"""A consumer group that reads and commits throughout, and checks that no commit is forgotten."""

import threading
import time
from functools import partial
from typing import Any, Optional

from confluent_kafka import KafkaException, TopicPartition

from harness import Cluster, clients, wait_until
from harness.history import Seen

_MEMBERS = 2
_TURN_S = 0.3


class Group:
    def __init__(self, cluster: Cluster, topic: str, partitions: int) -> None:
        self.read: list[Seen] = []
        self.commits = 0
        self._last_doubts: list[str] = []
        self._topic = topic
        self._settings = {**cluster.client_settings, **clients.IMPATIENT_MEMBER}
        self._committed = dict.fromkeys(range(partitions), -1)
        # A commit that failed or was retried may still be in a socket, and land after a later one.
        self._may_land_late: set[tuple[int, int]] = set()
        self._stopping = threading.Event()
        self._stopped: set[threading.Thread] = set()
        self._members = [
            threading.Thread(target=self._run_member, args=(cluster.bootstrap,), daemon=True)
            for _ in range(_MEMBERS)
        ]
        for member in self._members:
            member.start()

    def wait_committed(self, offsets: dict[int, int], timeout_s: float) -> None:
        """Waits until the group has committed at least these offsets, by partition."""

        def reached() -> bool:
            assert all(member.is_alive() for member in self._members), "a group member has failed"
            return all(self._committed[p] >= offset for p, offset in offsets.items())

        try:
            wait_until(reached, f"the group to commit {offsets}", timeout_s)
        except AssertionError as stall:
            raise AssertionError("\n".join([str(stall), *self._last_doubts])) from None

    def stop(self) -> None:
        """Does not wait for close(), in which librdkafka 2.0 can hang after it has left."""
        self._stopping.set()
        wait_until(
            lambda: all(m in self._stopped or not m.is_alive() for m in self._members),
            "the group to stop",
        )

    def _run_member(self, bootstrap: str) -> None:
        client = clients.consumer(bootstrap, {**self._settings, "group.id": "chaos"})
        uncommitted: dict[int, int] = {}
        subscribe = partial(
            client.subscribe, [self._topic], on_revoke=lambda *_: uncommitted.clear()
        )
        subscribe()
        while not self._stopping.wait(_TURN_S):
            # One at a time: a batch could hold records from before a revocation.
            while (message := client.poll(0)) is not None:
                if message.error():
                    # librdkafka does not start a partition whose offset it has failed to fetch.
                    print(f"a group member subscribes again after {message.error()}", flush=True)
                    client.unsubscribe()
                    subscribe()
                else:
                    self.read.append(Seen(message.partition(), message.offset(), message.value()))
                    uncommitted[message.partition()] = message.offset() + 1
            if uncommitted:
                self._check_and_commit(client, uncommitted)
        self._stopped.add(threading.current_thread())
        client.close()

    def _check_and_commit(self, client: Any, uncommitted: dict[int, int]) -> None:
        """A coordinator that was replaced unawares tells old offsets, but not for ever. So nothing
        is committed over them, and the group stalls for good if they were really forgotten."""
        forgotten = self._find_forgotten(client, list(uncommitted))
        if forgotten:
            self._last_doubts = list(forgotten.values())
        elif forgotten is not None:
            self._commit(client, uncommitted)

    def _find_forgotten(self, client: Any, partitions: list[int]) -> Optional[dict[int, str]]:
        """By partition. None if the coordinator did not answer."""
        expected = dict(self._committed)
        try:
            answers = client.committed([TopicPartition(self._topic, p) for p in partitions], 2)
        except KafkaException:
            return None
        told = {answer.partition: max(answer.offset, -1) for answer in answers if not answer.error}
        return {
            partition: f"the group committed {partition}:{expected[partition]}, then was told {at}"
            for partition, at in told.items()
            if at < expected[partition] and (partition, at) not in self._may_land_late
        }

    def _commit(self, client: Any, uncommitted: dict[int, int]) -> None:
        asked = [TopicPartition(self._topic, p, offset) for p, offset in uncommitted.items()]
        fresh = set(uncommitted.items()) - self._may_land_late
        self._may_land_late |= fresh
        began = time.monotonic()
        try:
            answers = client.commit(offsets=asked, asynchronous=False)
        except KafkaException:
            return
        retried = time.monotonic() - began > 1
        for answer in answers:
            if not answer.error:
                self.commits += 1
                self._committed[answer.partition] = uncommitted.pop(answer.partition)
                if not retried and (answer.partition, answer.offset) in fresh:
                    self._may_land_late.remove((answer.partition, answer.offset))
