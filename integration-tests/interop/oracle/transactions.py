"""Scenarios for transactions."""

from typing import Any

from harness import wait_until
from harness.groups import OFFSETS_TOPIC
from harness.records import TRANSACTIONAL
from interop.oracle import groups
from interop.oracle.records import batch, fill, reading, writing
from interop.oracle.side import Side, scenario

Fields = dict[str, Any]
TIMEOUT_MS = 600000


class Producer:
    """A transactional producer at epoch 1, so that epoch 0 is one that has been fenced."""

    def __init__(self, side: Side, what: str) -> None:
        self.side, self.name = side, side.name(what)
        for _ in range(2):
            answer = self._succeed(
                "InitProducerId", transactional_id=self.name, transaction_timeout_ms=TIMEOUT_MS
            )
        self.id: int = answer.producer_id

    def _succeed(self, api: str, **fields: Any) -> Any:
        answer = self.side.call(api, **fields)
        assert not answer.error_code, answer
        return answer

    def says(self, **fields: Any) -> Fields:
        return {
            "transactional_id": self.name,
            "producer_id": self.id,
            "producer_epoch": 1,
            **fields,
        }

    def adding(self, topic: str, *partitions: int, **fields: Any) -> Fields:
        """An AddPartitionsToTxn of any version."""
        one = self.says(topics=[{"name": topic, "partitions": partitions}], **fields)
        old = {f"v3_and_below_{key}": value for key, value in one.items() if key != "verify_only"}
        return {**old, "transactions": [one]}

    def add(self, topic: str, *partitions: int) -> None:
        answer = self.side.call("AddPartitionsToTxn", 3, **self.adding(topic, *partitions))
        [results] = answer.results_by_topic_v3_and_below
        assert not any(each.partition_error_code for each in results.results_by_partition), answer

    def writing(self, topic: str, sequence: int = 0, epoch: int = 1, **top: Any) -> Fields:
        records = batch(
            attributes=TRANSACTIONAL,
            producer_id=self.id,
            producer_epoch=epoch,
            base_sequence=sequence,
        )
        return {**writing(topic, records, transactional_id=self.name), **top}

    def write(self, topic: str, sequence: int = 0) -> None:
        self.add(topic, 0)
        answer = self.side.call("Produce", **self.writing(topic, sequence))
        assert not answer.responses[0].partition_responses[0].error_code, answer

    def end(self, committed: bool) -> None:
        self._succeed("EndTxn", **self.says(committed=committed))
        self.settle()

    def describe(self) -> Any:
        return self.side.call("DescribeTransactions", transactional_ids=[self.name])

    def settle(self) -> None:
        def settled() -> bool:
            return "Prepare" not in self.describe().transaction_states[0].transaction_state

        wait_until(settled, f"the markers of {self.name}")


# What a request may get wrong about its sender.
IMPOSTORS: dict[str, Fields] = {
    "an old epoch": {"producer_epoch": 0},
    "a future epoch": {"producer_epoch": 2},
    "another producer": {"producer_id": 1 << 40},
    "an unknown id": {"transactional_id": "absent"},
    "an empty id": {"transactional_id": ""},
}


@scenario("FindCoordinator")
def find_transaction_coordinator(side: Side) -> None:
    side.ask("a transaction", key="k", coordinator_keys=["k"], key_type=1)


@scenario("InitProducerId")
def init_transactional_producer(side: Side) -> None:
    def init(label: str, name: str, timeout_ms: int = TIMEOUT_MS, **fields: Any) -> Any:
        return side.ask(label, transactional_id=name, transaction_timeout_ms=timeout_ms, **fields)

    name = side.name("fresh")
    init("no timeout", name, 0)
    init("too long a timeout", name, 900001)
    first = init("a transactional id", name)
    init("its successor", name)
    for label, epoch in {"bumping": 1, "a retry of that": 1, "a fenced producer": 0}.items():
        init(label, name, producer_id=first.producer_id, producer_epoch=epoch)
    init("a stranger's id", name, producer_id=1 << 40, producer_epoch=2)

    busy = Producer(side, "busy")
    busy.write(side.topic())
    if init("during a transaction", busy.name).error_code:
        busy.settle()
        side.call("InitProducerId", transactional_id=busy.name, transaction_timeout_ms=TIMEOUT_MS)
    side.keep("once it has been aborted", busy.describe())


@scenario("AddPartitionsToTxn")
def add_partitions_to_txn(side: Side) -> None:
    producer, topic = Producer(side, "producer"), side.topic(partitions=3)
    for label, fields in IMPOSTORS.items():
        side.ask(label, **producer.adding(topic, 0, **fields))
    side.ask("an unknown partition", **producer.adding(topic, 0, 7))
    side.ask("an unknown topic", **producer.adding("absent", 0))
    side.ask("an internal topic", **Producer(side, "internal").adding(OFFSETS_TOPIC, 0))
    side.keep("nothing began", producer.describe())
    side.ask("two", **producer.adding(topic, 0, 1))
    side.ask("again", **producer.adding(topic, 1))
    if side.version >= 4:
        side.ask("only verifying", **producer.adding(topic, 1, 2, verify_only=True))
        side.ask(
            "verifying an old epoch",
            **producer.adding(topic, 1, verify_only=True, producer_epoch=0),
        )
    side.keep("what was added", producer.describe())


@scenario("AddOffsetsToTxn")
def add_offsets_to_txn(side: Side) -> None:
    producer = Producer(side, "producer")
    for label, fields in IMPOSTORS.items():
        side.ask(label, **producer.says(group_id="g", **fields))
    side.ask("a group", **producer.says(group_id="g"))
    side.ask("no group id", **producer.says(group_id=""))
    side.keep("what was added", producer.describe())


@scenario("EndTxn")
def end_txn(side: Side) -> None:
    producer, topic = Producer(side, "producer"), side.topic()
    side.ask("nothing to commit", **producer.says(committed=True))
    side.ask("nothing to abort", **producer.says(committed=False))
    for sequence, (verb, committed) in enumerate({"commit": True, "abort": False}.items()):
        producer.write(topic, 3 * sequence)
        for label, fields in IMPOSTORS.items():
            side.ask(f"{verb} with {label}", **producer.says(committed=committed, **fields))
        side.ask(verb, **producer.says(committed=committed))
        producer.settle()
        side.ask(f"{verb} again", **producer.says(committed=committed))
        side.ask(f"the opposite of {verb}", **producer.says(committed=not committed))
        side.keep(f"after the {verb}", producer.describe())


@scenario("TxnOffsetCommit")
def txn_offset_commit(side: Side) -> None:
    producer, topic = Producer(side, "producer"), side.topic(partitions=2)
    group = side.name("group")

    def commit(label: str, /, **fields: Any) -> None:
        fields.setdefault("topics", groups.offsets(topic, 0, committed_leader_epoch=7))
        fields.setdefault("group_id", group)
        side.ask(label, **producer.says(**fields))

    def keep_offsets(label: str, stable: bool) -> None:
        request = groups.fetch_request(group, [{"name": topic, "partition_indexes": [0, 1]}])
        side.keep(label, side.call("OffsetFetch", **request, require_stable=stable))

    commit("outside a transaction")
    side.call("AddOffsetsToTxn", **producer.says(group_id=group))
    for label, fields in IMPOSTORS.items():
        commit(label, **fields)
    commit("no group id", group_id="")
    commit("partly unknown", topics=groups.offsets(topic, 0, 9))
    commit("long metadata", topics=groups.offsets(topic, 1, committed_metadata="x" * 4097))
    commit("an offset")
    keep_offsets("pending", False)
    keep_offsets("pending, to one who waits", True)

    member: Fields = {**groups.stable(side, "stable", group_instance_id="i"), "generation_id": 1}
    commit("a member", **member)
    commit("another generation", **{**member, "generation_id": 2})
    commit("a stranger", **{**member, "member_id": "stranger"})
    commit("an impostor", **{**member, "member_id": "other", "group_instance_id": "i"})
    commit("no member named", group_id=member["group_id"])
    commit("no such group", **{**member, "group_id": side.name("absent")})
    commit("before the sync", **groups.joined(side, "completing"), generation_id=1)
    producer.end(True)
    keep_offsets("committed", True)

    side.call("AddOffsetsToTxn", **producer.says(group_id=group))
    commit("to be aborted", topics=groups.offsets(topic, 0, 1, committed_offset=99))
    producer.end(False)
    keep_offsets("aborted", True)


@scenario("WriteTxnMarkers")
def write_txn_markers(side: Side) -> None:
    producer, topic = Producer(side, "producer"), side.topic()
    producer.write(topic)

    def abort(label: str, name: str = topic, **fields: Any) -> None:
        topics = [{"name": name, "partition_indexes": [0]}]
        marker = {"producer_id": producer.id, "producer_epoch": 1, "coordinator_epoch": 5}
        side.ask(label, markers=[{**marker, "topics": topics, **fields}])

    abort("an old epoch", producer_epoch=0)
    abort("no such topic", "absent")
    abort("an abort")
    abort("an old coordinator", coordinator_epoch=4)
    side.ask("no markers")


def producers_in_every_state(side: Side) -> list[Producer]:
    topic = side.topic()
    producers = [Producer(side, state) for state in ("empty", "ongoing", "committed", "aborted")]
    for producer in producers[1:]:
        producer.write(topic)
    producers[2].end(True)
    producers[3].end(False)
    return producers


@scenario("DescribeTransactions")
def describe_transactions(side: Side) -> None:
    names = [producer.name for producer in producers_in_every_state(side)]
    for name in names:
        side.ask(name.split("-")[-1], transactional_ids=[name])
    side.ask("no such id", transactional_ids=["absent"])
    side.ask("an empty id", transactional_ids=[""])


@scenario("ListTransactions")
def list_transactions(side: Side) -> None:
    producers = producers_in_every_state(side)
    names = [producer.name for producer in producers]
    cases: dict[str, Fields] = {
        "all": {},
        "by state": {"state_filters": ["Ongoing", "Empty"]},
        "by an unknown state": {"state_filters": ["odd"]},
        "by producer": {"producer_id_filters": [producers[2].id]},
        "by duration": {"duration_filter": TIMEOUT_MS, "state_filters": ["Ongoing"]},
    }
    for label, filters in cases.items():
        answer = side.call("ListTransactions", side.version, **filters)
        listed = [each for each in answer.transaction_states if each.transactional_id in names]
        answer["transaction_states"] = sorted(listed, key=lambda each: str(each.transactional_id))
        side.keep(label, answer)


@scenario("Produce")
def transactional_writes(side: Side) -> None:
    if side.version < 3:
        return
    producer, topic = Producer(side, "producer"), side.topic("transactional")
    side.ask("before the partition was added", **producer.writing(topic))
    producer.add(topic, 0)
    side.ask("from a fenced producer", **producer.writing(topic, epoch=0))
    side.ask("under another id", **producer.writing(topic, transactional_id="absent"))
    side.ask("in a transaction", **producer.writing(topic))
    plain = batch(producer_id=producer.id, producer_epoch=1, base_sequence=3)
    side.ask("beside its transaction", **writing(topic, plain))
    producer.end(False)
    side.ask("after its transaction", **producer.writing(topic, 3))


def mixed_topic(side: Side) -> str:
    """Holds an aborted transaction, a committed one, an open one and then plain records."""
    producer, topic = Producer(side, "producer"), side.topic("mixed")
    for sequence, committed in (0, False), (3, True):
        producer.write(topic, sequence)
        producer.end(committed)
    producer.write(topic, 6)
    return fill(side, topic, batch())


@scenario("Fetch")
def isolated_reads(side: Side) -> None:
    topic = mixed_topic(side)
    for level in (0, 1):
        for offset in (0, 4, 8, 12):
            request = reading(side, topic, {"isolation_level": level}, fetch_offset=offset)
            side.ask(f"at isolation level {level} from {offset}", **request)


@scenario("ListOffsets")
def isolated_offsets(side: Side) -> None:
    topics = [{"name": mixed_topic(side), "partitions": [{"timestamp": -1}]}]
    for level in (0, 1):
        side.ask(f"at isolation level {level}", replica_id=-1, isolation_level=level, topics=topics)


@scenario("DescribeProducers")
def open_transaction(side: Side) -> None:
    side.ask("in a transaction", topics=[{"name": mixed_topic(side), "partition_indexes": [0]}])
