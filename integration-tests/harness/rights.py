"""A request of each kind, aimed at a scene, and the rights that it needs."""

from typing import Any, Iterator, NamedTuple

from harness import acls
from harness.acls import Acl
from harness.broker import Broker
from harness.connection import Connection
from harness.described_apis import APIS
from harness.errors import Error
from harness.logins import Login
from harness.records import TRANSACTIONAL, encode_batch
from harness.scene import GUEST, GUEST_PRINCIPAL, Scene
from harness.schema import Message

# They tell how to reach the cluster and how to log in, and no more.
OPEN_APIS = {"ApiVersions", "DescribeCluster", "SaslHandshake", "SaslAuthenticate"}

_DENIALS = {error for error in Error if error.name.endswith("_AUTHORIZATION_FAILED")}
_EVERY_VERSION = range(1 << 15)
_BROKER = "Cluster:ClusterAction"


def _acl(right: str, permission: str) -> Acl:
    resource, operation = right.split(":")
    name = acls.CLUSTER_NAME if resource == "Cluster" else "*"
    return Acl(GUEST_PRINCIPAL, operation, resource, name, permission=permission)


def errors_in(part: Any) -> set[int]:
    """At any depth."""
    if isinstance(part, list):
        return {error for item in part for error in errors_in(item)}
    if not isinstance(part, dict):
        return set()
    own = {part[key] for key in ("error_code", "partition_error_code") if part.get(key)}
    return own | errors_in(list(part.values()))


class Attempt(NamedTuple):
    api: str
    # Spaces part the rights that are all needed, and bars those of which one will do.
    needs: str
    fields: dict[str, Any]
    versions: range = _EVERY_VERSION
    # The field from which a denial leaves things out, where there is no error for it.
    lists: str = ""

    def __str__(self) -> str:
        return f"{self.api} for {self.needs}"

    @property
    def all_versions(self) -> list[int]:
        return [v for v in range(APIS[self.api].latest + 1) if v in self.versions]

    def send(self, connection: Connection, version: int) -> Message:
        return connection.call(APIS[self.api], version, **self.fields)

    def is_denied(self, answer: Message) -> bool:
        return bool(errors_in(answer) & _DENIALS or (self.lists and not answer[self.lists]))

    def least_acls(self) -> Iterator[list[Acl]]:
        """Each smallest set of ACLs with which it is served."""
        needs = [need.split("|") for need in self.needs.split()]
        for choice in range(max(map(len, needs))):
            yield [_acl(need[choice % len(need)], "Allow") for need in needs]

    def most_acls(self) -> Iterator[list[Acl]]:
        """Each set of ACLs that gives every right but one that it needs."""
        resources = ("Cluster", "Topic", "Group", "TransactionalId")
        everything = [_acl(f"{resource}:All", "Allow") for resource in resources]
        for need in self.needs.split():
            yield everything + [_acl(right, "Deny") for right in need.split("|")]


def _since(version: int) -> range:
    return _EVERY_VERSION[version:]


def _records(s: Scene) -> Iterator[Attempt]:
    def produce(**header: Any) -> dict[str, Any]:
        data = [{"records": encode_batch([b"forged"], **header)}]
        return {"acks": 1, "topic_data": [{"name": s.topic, "partition_data": data}]}

    yield Attempt("Produce", "Topic:Write", produce())
    yield Attempt(
        "Produce",
        "TransactionalId:Write Topic:Write",
        {
            "transactional_id": s.transactional_id,
            **produce(attributes=TRANSACTIONAL, base_sequence=1, **s.producer),
        },
        _since(3),
    )
    partitions = [{"partition_max_bytes": 10000}]
    fetch = {"topics": [{"topic": s.topic, "topic_id": s.topic_id, "partitions": partitions}]}
    yield Attempt("Fetch", "Topic:Read", fetch)
    yield Attempt("Fetch", "Topic:Read", {**fetch, "replica_id": -2}, range(15))
    yield Attempt("Fetch", _BROKER, {**fetch, "replica_id": 2}, range(15))
    yield Attempt("Fetch", _BROKER, {**fetch, "replica_state": {"replica_id": 2}}, _since(15))
    end = [{"name": s.topic, "partitions": [{"timestamp": -1}]}]
    yield Attempt("ListOffsets", "Topic:Describe", {"replica_id": -1, "topics": end})
    epoch = [{"topic": s.topic, "partitions": [{}]}]
    yield Attempt("OffsetForLeaderEpoch", f"Topic:Describe|{_BROKER}", {"topics": epoch})
    indexes = [{"name": s.topic, "partition_indexes": [0]}]
    yield Attempt("DescribeProducers", "Topic:Read", {"topics": indexes})
    cut = [{"name": s.topic, "partitions": [{"offset": 1}]}]
    yield Attempt("DeleteRecords", "Topic:Delete", {"topics": cut})


def _between_brokers(s: Scene) -> Iterator[Attempt]:
    order = {"controller_epoch": s.controller_epoch, "broker_epoch": s.broker_epoch}
    state: dict[str, Any] = {"controller_epoch": s.controller_epoch, "leader": 2, "leader_epoch": 9}
    state = {**state, "topic_name": s.topic, "isr": [2], "replicas": [1, 2]}
    states = {
        "ungrouped_partition_states": [state],
        "topic_states": [
            {"topic_name": s.topic, "topic_id": s.topic_id, "partition_states": [state]}
        ],
    }
    yield Attempt("LeaderAndIsr", _BROKER, {**order, **states})
    yield Attempt("UpdateMetadata", _BROKER, {**order, **states})
    stop = {"leader_epoch": -2, "delete_partition": True}
    stops = {
        "delete_partitions": True,
        "ungrouped_partitions": [{"topic_name": s.topic}],
        "topics": [{"name": s.topic, "partition_indexes": [0]}],
        "topic_states": [{"topic_name": s.topic, "partition_states": [stop]}],
    }
    yield Attempt("StopReplica", _BROKER, {**order, **stops})
    sender = {"broker_id": 1, "broker_epoch": s.broker_epoch}
    yield Attempt("ControlledShutdown", _BROKER, sender)
    yield Attempt("AllocateProducerIds", _BROKER, sender)
    change = {"new_isr": [1], "new_isr_with_epochs": [sender]}
    topics = [{"topic_name": s.topic, "topic_id": s.topic_id, "partitions": [change]}]
    yield Attempt("AlterPartition", _BROKER, {**sender, "topics": topics})


def _groups(s: Scene) -> Iterator[Attempt]:
    group, idle = {"group_id": s.group}, {"group_id": s.idle_group}
    yield Attempt(
        "FindCoordinator", "Group:Describe", {"key": s.group, "coordinator_keys": [s.group]}
    )
    described = {"groups": [s.group], "include_authorized_operations": True}
    yield Attempt("DescribeGroups", "Group:Describe", described)
    yield Attempt("ListGroups", "Group:Describe|Cluster:Describe", {}, lists="groups")
    named: dict[str, Any] = {**group, "topics": [{"name": s.topic, "partition_indexes": [0]}]}
    both = "Group:Describe Topic:Describe"
    yield Attempt("OffsetFetch", both, {**named, "groups": [named]})
    yield Attempt("OffsetFetch", both, {**group, "topics": None}, range(2, 8), lists="topics")
    offsets = [{"name": s.topic, "partitions": [{"committed_offset": 7}]}]
    yield Attempt("OffsetCommit", "Group:Read Topic:Read", {**idle, "topics": offsets})
    yield Attempt("Heartbeat", "Group:Read", {**group, **s.member})
    protocol = {"protocol_type": "test", "protocol_name": "p"}
    yield Attempt("SyncGroup", "Group:Read", {**group, **s.member, **protocol})
    member = {"member_id": s.member["member_id"]}
    yield Attempt("LeaveGroup", "Group:Read", {**group, **member, "members": [member]})
    join = {"session_timeout_ms": 10000, "protocol_type": "consumer", "protocols": [{"name": "p"}]}
    yield Attempt("JoinGroup", "Group:Read", {**group, **join})
    partitions = [{"name": s.topic, "partitions": [{}]}]
    yield Attempt("OffsetDelete", "Group:Delete Topic:Read", {**idle, "topics": partitions})
    yield Attempt("DeleteGroups", "Group:Delete", {"groups_names": [s.idle_group]})


def _transactions(s: Scene) -> Iterator[Attempt]:
    look, write = "TransactionalId:Describe", "TransactionalId:Write"
    key = {"key_type": 1, "key": s.transactional_id, "coordinator_keys": [s.transactional_id]}
    yield Attempt("FindCoordinator", look, key, _since(1))
    yield Attempt("DescribeTransactions", look, {"transactional_ids": [s.transactional_id]})
    yield Attempt("ListTransactions", look, {}, lists="transaction_states")
    own = {"transactional_id": s.transactional_id, **s.producer}
    addition: dict[str, Any] = {**own, "topics": [{"name": s.topic, "partitions": [0]}]}
    old = {f"v3_and_below_{name}": value for name, value in addition.items()}
    yield Attempt("AddPartitionsToTxn", f"{write} Topic:Write", old, range(4))
    yield Attempt("AddPartitionsToTxn", _BROKER, {"transactions": [addition]}, _since(4))
    with_group = {**own, "group_id": s.idle_group}
    yield Attempt("AddOffsetsToTxn", f"{write} Group:Read", with_group)
    offsets = {"topics": [{"name": s.topic, "partitions": [{"committed_offset": 7}]}]}
    yield Attempt("TxnOffsetCommit", f"{write} Group:Read Topic:Read", {**with_group, **offsets})
    yield Attempt("EndTxn", write, {**own, "committed": True})
    marker = {**s.producer, "topics": [{"name": s.topic, "partition_indexes": [0]}]}
    yield Attempt("WriteTxnMarkers", f"{_BROKER}|Cluster:Alter", {"markers": [marker]})
    fence = {"transactional_id": s.transactional_id, "transaction_timeout_ms": 60000}
    yield Attempt("InitProducerId", write, fence)
    yield Attempt(
        "InitProducerId", "Cluster:IdempotentWrite|Topic:Write", {"transactional_id": None}
    )


def _settings(s: Scene) -> Iterator[Attempt]:
    topic = {"resource_type": 2, "resource_name": s.topic}
    broker, logger = ({"resource_type": kind, "resource_name": "1"} for kind in (4, 8))
    for resource, holder, name, value in (
        (topic, "Topic", "retention.ms", "999999999999"),
        (broker, "Cluster", "log.retention.ms", "999999999999"),
        (logger, "Cluster", "root", "WARN"),
    ):
        every_key: dict[str, Any] = {"resources": [{**resource, "configuration_keys": None}]}
        yield Attempt("DescribeConfigs", f"{holder}:DescribeConfigs", every_key)
        change: dict[str, Any] = {
            "resources": [{**resource, "configs": [{"name": name, "value": value}]}]
        }
        yield Attempt("IncrementalAlterConfigs", f"{holder}:AlterConfigs", change)
        if resource is not logger:
            yield Attempt("AlterConfigs", f"{holder}:AlterConfigs", change)


def _access(s: Scene) -> Iterator[Attempt]:
    acl = Acl(f"User:{s.user}", "Read", "Topic", s.topic)
    yield Attempt("DescribeAcls", "Cluster:Describe", acl.filter())
    yield Attempt(
        "CreateAcls", "Cluster:Alter", {"creations": [acl._replace(operation="All").creation()]}
    )
    yield Attempt("DeleteAcls", "Cluster:Alter", {"filters": [acl.filter()]})
    yield Attempt("DescribeUserScramCredentials", "Cluster:Describe", {"users": []})
    stolen = Login(s.user, "stolen", "SCRAM-SHA-256").upsertion()
    yield Attempt("AlterUserScramCredentials", "Cluster:Alter", {"upsertions": [stolen]})
    yield Attempt("DescribeClientQuotas", "Cluster:DescribeConfigs", {})
    entity = [{"entity_type": "user", "entity_name": s.user}]
    entries = [{"entity": entity, "ops": [{"key": "producer_byte_rate", "value": 1.0}]}]
    yield Attempt("AlterClientQuotas", "Cluster:AlterConfigs", {"entries": entries})


def _replicas(s: Scene) -> Iterator[Attempt]:
    yield Attempt("DescribeLogDirs", "Cluster:Describe", {"topics": None}, lists="results")
    dirs = [{"path": s.log_dir, "topics": [{"name": s.topic, "partitions": [0]}]}]
    yield Attempt("AlterReplicaLogDirs", "Cluster:Alter", {"dirs": dirs})
    elections = {"topic_partitions": [{"topic": s.topic, "partitions": [0]}]}
    yield Attempt("ElectLeaders", "Cluster:Alter", elections)
    moves = [{"name": s.topic, "partitions": [{"replicas": [1]}]}]
    yield Attempt("AlterPartitionReassignments", "Cluster:Alter", {"topics": moves})
    yield Attempt("ListPartitionReassignments", "Cluster:Describe", {})


def _topics(s: Scene) -> Iterator[Attempt]:
    create, wait = "Topic:Create|Cluster:Create", {"timeout_ms": 10000}
    yield Attempt("Metadata", "Topic:Describe", {"topics": []}, range(1), lists="topics")
    yield Attempt("Metadata", "Topic:Describe", {"topics": None}, _since(1), lists="topics")
    operations = {"include_topic_authorized_operations": True}
    yield Attempt("Metadata", "Topic:Describe", {"topics": [{"name": s.topic}], **operations})
    by_id = {"topics": [{"name": None, "topic_id": s.topic_id}]}
    yield Attempt("Metadata", "Topic:Describe", by_id, _since(12))
    yield Attempt("Metadata", f"Topic:Describe {create}", {"topics": [{"name": f"{s.topic}-new"}]})
    again = [{"name": s.topic, "num_partitions": 1, "replication_factor": 1}]
    yield Attempt("CreateTopics", create, {"topics": again, **wait})
    grown = [{"name": s.topic, "count": 2, "assignments": None}]
    yield Attempt("CreatePartitions", "Topic:Alter", {"topics": grown, **wait})
    yield Attempt("DeleteTopics", "Topic:Delete", {**by_id, **wait}, _since(6))
    by_name = {"topic_names": [s.topic], "topics": [{"name": s.topic}]}
    yield Attempt("DeleteTopics", "Topic:Delete", {**by_name, **wait})


def attempts(scene: Scene) -> list[Attempt]:
    """In an order in which those that are served leave the rest something to aim at."""
    parts = (
        _records,
        _between_brokers,
        _groups,
        _transactions,
        _settings,
        _access,
        _replicas,
        _topics,
    )
    return [attempt for part in parts for attempt in part(scene)]


def assert_least_rights_suffice(broker: Broker, scene: Scene) -> None:
    with broker.connect() as admin, broker.connect(GUEST) as guest:
        for attempt in attempts(scene.outdated()):
            for least in attempt.least_acls():
                acls.replace(admin, GUEST_PRINCIPAL, least)
                answer = attempt.send(guest, attempt.all_versions[-1])
                assert not attempt.is_denied(answer), (str(attempt), least, answer)
