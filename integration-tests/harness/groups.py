"""Consumer groups, driven by bare requests. Fields are those of the versions that tests send."""

from typing import Any, Mapping, Optional

from harness.broker import Broker
from harness.cluster import Cluster
from harness.errors import Error
from harness.schema import Api, Message
from harness.waiting import wait_until

OFFSETS_TOPIC = "__consumer_offsets"

FIND_COORDINATOR = Api(
    key=10,
    flexible=3,
    request="""
        key string
        key_type int8
    """,
    response="""
        throttle_time_ms int32
        error int16
        error_message string?
        node_id int32
        host string
        port int32
    """,
)

JOIN_GROUP = Api(
    key=11,
    flexible=6,
    request="""
        group string
        session_timeout_ms int32 =120000
        rebalance_timeout_ms int32 =120000
        member_id string
        protocol_type string ="test"
        protocols []
            name string
            metadata bytes
    """,
    response="""
        throttle_time_ms int32
        error int16
        generation int32
        protocol string
        leader string
        member_id string
        members []
            member_id string
            metadata bytes
    """,
)

SYNC_GROUP = Api(
    key=14,
    flexible=4,
    request="""
        group string
        generation int32
        member_id string
        assignments []
            member_id string
            assignment bytes
    """,
    response="""
        throttle_time_ms int32
        error int16
        assignment bytes
    """,
)

HEARTBEAT = Api(
    key=12,
    flexible=4,
    request="""
        group string
        generation int32
        member_id string
    """,
    response="""
        throttle_time_ms int32
        error int16
    """,
)

OFFSET_COMMIT = Api(
    key=8,
    flexible=8,
    request="""
        group string
        generation int32 1+ =-1
        member_id string 1+
        retention_time_ms int64 2-4 =-1
        topics []
            name string
            partitions []
                partition int32
                offset int64
                metadata string?
    """,
    response="""
        throttle_time_ms int32 3+
        topics []
            name string
            partitions []
                partition int32
                error int16
    """,
)

OFFSET_FETCH = Api(
    key=9,
    flexible=6,
    request="""
        group string
        topics []?
            name string
            partitions []int32
        require_stable bool 7+
    """,
    response="""
        throttle_time_ms int32 3+
        topics []
            name string
            partitions []
                partition int32
                offset int64
                leader_epoch int32 5+
                metadata string?
                error int16
        error int16 2+
    """,
)

DELETE_GROUPS = Api(
    key=42,
    flexible=2,
    request="""
        groups []string
    """,
    response="""
        throttle_time_ms int32
        results []
            group string
            error int16
    """,
)


def commit_topics(topic: str, offsets: Mapping[int, int], metadata: str = "") -> list[Any]:
    partitions = [{"partition": p, "offset": o, "metadata": metadata} for p, o in offsets.items()]
    return [{"name": topic, "partitions": partitions}]


def errors_of(response: Message) -> set[Error]:
    return {Error(each.error) for topic in response.topics for each in topic.partitions}


class Group:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.name = name

    def coordinator(self) -> Broker:
        """Waits until a live broker has loaded the group."""

        def serving(broker: Broker) -> bool:
            with broker.connect() as connection:
                found = connection.call(FIND_COORDINATOR, 3, key=self.name)
                asked = connection.call(OFFSET_FETCH, 7, group=self.name, topics=[])
            return found.node_id == broker.id and not asked.error

        def find() -> Optional[Broker]:
            return next((broker for broker in self.cluster.live if serving(broker)), None)

        return wait_until(find, f"a coordinator of {self.name}")

    def call(self, api: Api, version: int, /, **fields: Any) -> Message:
        with self.coordinator().connect() as connection:
            return connection.call(api, version, group=self.name, **fields)

    def commit(self, topic: str, offsets: Mapping[int, int], **fields: Any) -> None:
        answer = self.call(OFFSET_COMMIT, 3, topics=commit_topics(topic, offsets), **fields)
        assert errors_of(answer) == {Error.NONE}

    def offsets(self) -> dict[tuple[str, int], int]:
        """Everything that the group has committed, by topic and partition."""

        def fetched() -> Optional[Message]:
            answer = self.call(OFFSET_FETCH, 7)
            return None if answer.error else answer

        topics = wait_until(fetched, f"the offsets of {self.name}").topics
        return {(t.name, p.partition): p.offset for t in topics for p in t.partitions}

    def join_alone(self, assignment: bytes = b"all", **fields: Any) -> dict[str, Any]:
        """Makes a stable group of one. Returns the fields that name the member."""
        fields.setdefault("protocols", [{"name": "p"}])
        joined = self.call(JOIN_GROUP, 3, **fields)
        member = {"member_id": joined.member_id, "generation": joined.generation}
        assignments = [{"member_id": joined.member_id, "assignment": assignment}]
        assert self.call(SYNC_GROUP, 2, **member, assignments=assignments).error == Error.NONE
        return member
