"""What clients were told, and the checks of it against the records that remain."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Iterable, Mapping, NamedTuple, Optional, Sequence

from harness.records import Batch

Log = Mapping[int, Optional[bytes]]  # Values by offset.


class Seen(NamedTuple):
    partition: int
    offset: Optional[int]  # librdkafka may know that a retry was stored, but not where.
    value: bytes


@dataclass
class History:
    """Every value is sent once. Client threads only append."""

    sent: list[bytes] = field(default_factory=list)
    # The values of idempotent writers, in the order sent. Others' retries may repeat and reorder.
    in_order: list[list[bytes]] = field(default_factory=list)
    acknowledged: list[Seen] = field(default_factory=list)
    # The partitions and offsets of copies that no broker could tell from new records.
    resent_as_new: set[tuple[int, int]] = field(default_factory=set)

    def note_resends(self, partition: int, log: Log, batches: Iterable[Batch]) -> None:
        """librdkafka raises its own epoch after a gap in its sequences, in any partition, and
        sends again under that epoch whatever has had no answer."""
        senders: dict[Optional[bytes], set[tuple[int, int]]] = {}
        for batch in batches:
            sender = batch.producer_id, batch.producer_epoch
            for offset in range(batch.base_offset, batch.base_offset + batch.last_offset_delta + 1):
                earlier = senders.setdefault(log.get(offset), set())
                if earlier and sender not in earlier and batch.producer_id >= 0:
                    self.resent_as_new.add((partition, offset))
                earlier.add(sender)

    def violations(self, logs: Sequence[Log]) -> list[str]:
        """Compares with the final log of each partition. Empty if every promise was kept."""
        found = list(misplaced("acknowledged", self.acknowledged, logs))
        sent = set(self.sent)
        for partition, log in enumerate(logs):
            if list(log) != list(range(len(log))):
                found.append(f"partition {partition} has a gap in its offsets")
            found += [f"{v!r:.40} was stored but never sent" for v in log.values() if v not in sent]
            judged = {at: v for at, v in log.items() if (partition, at) not in self.resent_as_new}
            for values in self.in_order:
                found += _repeated_or_reordered(values, judged)
        return found

    def reader_violations(self, read: Sequence[Seen], logs: Sequence[Log]) -> list[str]:
        """A reader may be given a record twice, but may not miss one or see one that is gone."""
        missed = {seen.value for seen in self.acknowledged} - {seen.value for seen in read}
        return [
            *misplaced("read", read, logs),
            *(f"{value!r:.40} was acknowledged and never read" for value in sorted(missed)),
        ]


def raise_on(violations: Iterable[str]) -> None:
    found = list(violations)
    assert not found, f"{len(found)} violations:\n" + "\n".join(found[:20])


def misplaced(how: str, events: Iterable[Seen], logs: Sequence[Log]) -> Iterable[str]:
    stored = [set(log.values()) for log in logs]
    for partition, offset, value in events:
        if offset is None:
            if value not in stored[partition]:
                yield f"{value!r:.40} was {how} in partition {partition}, and is gone"
        elif (now := logs[partition].get(offset)) != value:
            yield f"{value!r:.40} was {how} at {partition}:{offset}, which now holds {now!r:.40}"


def _repeated_or_reordered(values: Sequence[bytes], log: Log) -> Iterable[str]:
    rank = {value: place for place, value in enumerate(values)}
    stored = [value for value in log.values() if value is not None and value in rank]
    for value, copies in Counter(stored).items():
        if copies > 1:
            yield f"{value!r:.40} of an idempotent writer is stored {copies} times"
    for earlier, later in zip(stored, stored[1:]):
        if rank[later] < rank[earlier]:
            yield f"{later!r:.40} of an idempotent writer is stored after {earlier!r:.40}"
