"""The ledger's entries, and the audit of them."""

from collections import defaultdict
from random import Random
from typing import Iterable, Iterator, Mapping, NamedTuple, Optional

TOPIC = "ledger"
GROUP = "tellers"
PARTITIONS = 3
_ACCOUNTS = 30

# What a teller says of an attempt. One of which it says nothing else was aborted.
COMMITTING = "committing"
COMMITTED = "committed"
ABORTED = "aborted"

Order = tuple[int, int]  # A partition of the source topic, and an offset.


class Entry(NamedTuple):
    attempt: str  # Names the transaction that wrote it.
    order: Order
    account: int
    amount: int

    def encode(self) -> bytes:
        return " ".join(map(str, [self.attempt, *self.order, self.account, self.amount])).encode()

    @classmethod
    def decode(cls, value: Optional[bytes]) -> "Entry":
        attempt, *numbers = (value or b"").decode().split()
        partition, offset, account, amount = map(int, numbers)
        return cls(attempt, (partition, offset), account, amount)


def entries_of(order: Order, attempt: str) -> list[Entry]:
    rng = Random(str(order))
    payer, payee = rng.sample(range(_ACCOUNTS), 2)
    amount = rng.randint(1, 100)
    return [Entry(attempt, order, payer, -amount), Entry(attempt, order, payee, amount)]


def audit(
    orders: Iterable[Order], entries: Iterable[Entry], outcomes: Mapping[str, str]
) -> Iterator[str]:
    """Names each violation in what a read_committed reader was given."""
    by_order: dict[Order, list[Entry]] = defaultdict(list)
    seen = set()
    for entry in entries:
        by_order[entry.order].append(entry)
        seen.add(entry.attempt)
    for attempt in sorted(seen):
        if outcomes.get(attempt) not in (COMMITTING, COMMITTED):
            yield f"transaction {attempt} was aborted, and was read"
    for attempt, outcome in outcomes.items():
        if outcome == COMMITTED and attempt not in seen:
            yield f"transaction {attempt} was committed, and is gone"
    for order in orders:
        found = by_order.pop(order, [])
        if not found or sorted(found) != sorted(entries_of(order, found[0].attempt)):
            yield f"order {order} did not take effect once and whole: {found}"
    for order in by_order:
        yield f"order {order} took effect, and is not in the source topic"
