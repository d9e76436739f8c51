"""Scenarios for groups, their offsets, and producer ids."""

import struct
from typing import Any, Optional

from harness import Error, wait_until
from interop.oracle.side import Side, scenario

Fields = dict[str, Any]


def subscription(topic: str) -> bytes:
    return struct.pack(">hih", 0, 1, len(topic)) + topic.encode() + struct.pack(">i", -1)


def join_request(group: str, topic: str = "read", **fields: Any) -> Fields:
    return {
        "group_id": group,
        "session_timeout_ms": 60000,
        "rebalance_timeout_ms": 60000,
        "protocol_type": "consumer",
        "protocols": [{"name": "range", "metadata": subscription(topic)}],
        **fields,
    }


def joined(side: Side, what: str, **fields: Any) -> Fields:
    """Starts a group of one that has yet to sync. Returns what names that member in a request."""
    group = side.name(what)
    version = 5 if "group_instance_id" in fields else 3
    answer = side.call("JoinGroup", version, **join_request(group, **fields))
    assert not answer.error_code, answer
    return {"group_id": group, "member_id": answer.member_id}


def assigning(member: Fields, **fields: Any) -> Fields:
    return {
        "generation_id": 1,
        "protocol_type": "consumer",
        "protocol_name": "range",
        "assignments": [{"member_id": member["member_id"], "assignment": b"mine"}],
        **member,
        **fields,
    }


def stable(side: Side, what: str, **fields: Any) -> Fields:
    member = joined(side, what, **fields)
    assert not side.call("SyncGroup", 3, **assigning(member)).error_code
    return member


def wait_for_rebalance(side: Side, member: Fields) -> None:
    def told() -> bool:
        answer = side.call("Heartbeat", generation_id=1, **member)
        return bool(answer.error_code == Error.REBALANCE_IN_PROGRESS)

    wait_until(told, "a rebalance to begin")


def preparing(side: Side, what: str) -> Fields:
    """A second member's join is left waiting for the first, who is returned."""
    member = stable(side, what)
    side.send("JoinGroup", 3, **join_request(member["group_id"]))
    wait_for_rebalance(side, member)
    return member


def emptied(side: Side, what: str) -> str:
    member = stable(side, what)
    assert not side.call("LeaveGroup", 0, **member).error_code
    return str(member["group_id"])


def offsets(topic: str, *partitions: int, **fields: Any) -> list[Fields]:
    each = [{"partition_index": p, "committed_offset": 40 + p, **fields} for p in partitions]
    return [{"name": topic, "partitions": each}]


def commit(side: Side, topics: list[Fields], version: int = 8, **sender: Any) -> None:
    answer = side.call("OffsetCommit", version, topics=topics, **sender)
    assert not any(p.error_code for topic in answer.topics for p in topic.partitions), answer


def fetch_request(group: str, topics: Optional[list[Fields]]) -> Fields:
    return {"group_id": group, "topics": topics, "groups": [{"group_id": group, "topics": topics}]}


def keep_offsets(side: Side, label: str, group: str) -> None:
    side.keep(label, side.call("OffsetFetch", **fetch_request(group, None)))


def keep_description(side: Side, label: str, group: str) -> None:
    side.keep(label, side.call("DescribeGroups", groups=[group]))


@scenario("FindCoordinator")
def find_coordinator(side: Side) -> None:
    for label, key in {"a group": "g", "an empty key": "", "beyond ASCII": "žluť🙂"}.items():
        side.ask(label, key=key, coordinator_keys=[key])
    side.ask("several keys", coordinator_keys=["a", "b"])
    side.ask("no keys")
    for label, key_type in {"a share group": 2, "an unknown type": 9}.items():
        side.ask(label, key="k", coordinator_keys=["k"], key_type=key_type)


@scenario("JoinGroup")
def refused_joins(side: Side) -> None:
    group = side.name("refused")
    side.ask("no group id", **join_request(""))
    side.ask("too short a session", **join_request(group, session_timeout_ms=5999))
    side.ask("too long a session", **join_request(group, session_timeout_ms=1800001))
    side.ask("a stranger in no group", **join_request(group, member_id="stranger"))
    side.ask("no protocols", **join_request(group, protocols=[]))
    side.ask("no protocol type", **join_request(group, protocol_type=""))
    keep_description(side, "after refused joins", group)

    group = stable(side, "taken")["group_id"]
    side.ask("a stranger", **join_request(group, member_id="stranger"))
    side.ask("another type", **join_request(group, protocol_type="connect"))
    side.ask("no common protocol", **join_request(group, protocols=[{"name": "other"}]))
    keep_description(side, "the group is undisturbed", group)

    group = preparing(side, "full")["group_id"]
    for size in (3, 4):
        side.send("JoinGroup", 3, **join_request(group))
        wait_until(
            lambda: len(side.call("DescribeGroups", groups=[group]).groups[0].members) == size
        )
    side.ask("a full group", **join_request(group))


@scenario("JoinGroup")
def two_members(side: Side) -> None:
    group = side.name("pair")
    protocols = [{"name": "sticky", "metadata": b"s"}, {"name": "range", "metadata": b"r"}]
    request = join_request(group, protocols=protocols)
    first = side.ask("the first join", **request)
    if side.version >= 4:
        side.ask("with the id that was given", member_id=first.member_id, **request)
    leader = {"group_id": group, "member_id": first.member_id}
    side.ask("again, before the sync", member_id=first.member_id, **request)
    side.call("SyncGroup", 3, **assigning(leader))

    other = join_request(group)
    if side.version >= 4:
        other["member_id"] = side.ask("the second asks for an id", **other).member_id
    waiting = side.send("JoinGroup", side.version, **other)
    wait_for_rebalance(side, leader)
    side.ask("the leader learns of both", member_id=first.member_id, **request)
    other["member_id"] = side.keep("the follower's answer", waiting()).member_id
    side.call("SyncGroup", 3, **assigning(leader, generation_id=2))
    side.ask("the follower again, unchanged", **other)
    keep_description(side, "the pair", group)


@scenario("JoinGroup")
def static_members(side: Side) -> None:
    if side.version < 5:
        return
    old = stable(side, "static", group_instance_id="i")
    request = join_request(old["group_id"], group_instance_id="i")
    new = side.ask("a static leader comes back", **request)
    side.ask("its predecessor", member_id=old["member_id"], **request)
    side.ask("an unknown instance", **{**request, "group_instance_id": "j", "member_id": "m"})
    keep_description(side, "no rebalance", old["group_id"])
    side.ask("the leader asks for a rebalance", member_id=new.member_id, **request)
    side.ask("it comes back before the sync", **request)


@scenario("SyncGroup")
def sync_group(side: Side) -> None:
    member = joined(side, "group", group_instance_id="i")
    side.ask("no group id", **assigning(member, group_id=""))
    side.ask("no such group", **assigning(member, group_id="absent"))
    side.ask("a stranger", **assigning(member, member_id="stranger"))
    side.ask("an impostor", **assigning(member, member_id="other", group_instance_id="i"))
    side.ask("another generation", **assigning(member, generation_id=2))
    side.ask("another protocol", **assigning(member, protocol_name="other"))
    side.ask("another type", **assigning(member, protocol_type="other"))
    side.ask("no protocol", **assigning(member, protocol_name=None))
    side.ask("the leader", **assigning(member))
    side.ask("again, with no assignments", **assigning(member, assignments=[]))
    side.ask("nothing for itself", **assigning(joined(side, "bare"), assignments=[]))
    side.ask("in a rebalance", **assigning(preparing(side, "preparing")))


@scenario("Heartbeat")
def heartbeat(side: Side) -> None:
    member: Fields = {**stable(side, "group", group_instance_id="i"), "generation_id": 1}
    side.ask("a member", **member)
    side.ask("no group id", **{**member, "group_id": ""})
    side.ask("no such group", **{**member, "group_id": "absent"})
    side.ask("a stranger", **{**member, "member_id": "stranger"})
    side.ask("an impostor", **{**member, "member_id": "other", "group_instance_id": "i"})
    side.ask("an unknown instance", **member, group_instance_id="j")
    side.ask("another generation", **{**member, "generation_id": 0})
    side.ask("before the sync", **joined(side, "completing"), generation_id=1)
    side.ask("in a rebalance", **preparing(side, "preparing"), generation_id=1)
    side.ask("an empty group", **{**member, "group_id": emptied(side, "empty")})


@scenario("LeaveGroup")
def leave_group(side: Side) -> None:
    def leave(label: str, group_id: str, member_id: str, **more: Any) -> None:
        members = [{"member_id": member_id, **more}]
        side.ask(label, group_id=group_id, member_id=member_id, members=members)

    member = stable(side, "group")
    leave("no group id", "", "m")
    leave("no such group", "absent", "m")
    leave("a stranger", member["group_id"], "stranger")
    leave("no member id", member["group_id"], "")
    side.ask("nobody", group_id=member["group_id"])
    leave("a member", **member, reason="done")
    leave("twice", **member)
    keep_description(side, "the group is empty", member["group_id"])

    static = stable(side, "static", group_instance_id="i")["group_id"]
    leave("an impostor", static, "other", group_instance_id="i")
    leave("an unknown instance", static, "", group_instance_id="j")
    leave("by its instance alone", static, "", group_instance_id="i")
    pending = side.call("JoinGroup", **join_request(static))
    leave("an id that never joined", static, pending.member_id)


@scenario("OffsetCommit")
def offset_commit(side: Side) -> None:
    topic, group = side.topic(partitions=3), side.name("plain")
    detailed = offsets(topic, 0, committed_leader_epoch=7, committed_metadata="note")
    side.ask("without a member", group_id=group, topics=detailed, retention_time_ms=3600000)
    side.ask("null metadata", group_id=group, topics=offsets(topic, 1, committed_metadata=None))
    side.ask("partly unknown", group_id=group, topics=offsets(topic, 2, 3, -1) + offsets("no", 0))
    for label, text in {"long metadata": "x" * 4097, "wide metadata": "ž" * 4096}.items():
        side.ask(label, group_id=group, topics=offsets(topic, 2, committed_metadata=text))
    side.ask("a negative offset", group_id=group, topics=offsets(topic, 1, committed_offset=-5))
    side.ask("nothing", group_id=group)
    side.ask("no group id", group_id="", topics=detailed)
    keep_offsets(side, "what was stored", group)
    side.keep("in ZooKeeper", side.cluster.znodes.data(f"/consumers/{group}/offsets/{topic}/0"))

    def commit_as(label: str, member: Fields, generation: int = 1, **fields: Any) -> None:
        sender = {**member, "generation_id_or_member_epoch": generation, **fields}
        side.ask(label, **sender, topics=offsets(topic, 0, 9))

    member = stable(side, "stable", group_instance_id="i")
    commit_as("a member", member)
    commit_as("another generation", member, 2)
    commit_as("a member without a generation", member, -1)
    commit_as("a stranger", member, member_id="stranger")
    commit_as("an impostor", member, member_id="other", group_instance_id="i")
    commit_as("an outsider", member, -1, member_id="")
    commit_as("no such group", member, group_id="absent")
    commit_as("before the sync", joined(side, "completing"))
    commit_as("in a rebalance", preparing(side, "preparing"))
    commit_as("a past member", member, group_id=emptied(side, "empty"))


@scenario("OffsetCommit")
def odd_commits(side: Side) -> None:
    topic, group = side.topic("odd"), side.name("odd")
    side.ask("a repeated partition", group_id=group, topics=offsets(topic, 0, 0))
    side.ask(
        "long metadata, refused sender",
        group_id="absent",
        generation_id_or_member_epoch=3,
        topics=offsets(topic, 0, committed_metadata="x" * 4097),
    )


@scenario("OffsetFetch")
def offset_fetch(side: Side) -> None:
    topic, group = side.topic(partitions=3), side.name("group")
    stored = offsets(topic, 0, 1, committed_leader_epoch=7, committed_metadata="note")
    commit(side, stored, 8 if side.version else 0, group_id=group)
    asked = [{"name": topic, "partition_indexes": [0, 2, 9]}]
    asked.append({"name": "no", "partition_indexes": [0]})
    side.ask("some", **fetch_request(group, asked))
    side.ask("stable ones", **fetch_request(group, asked), require_stable=True)
    side.ask("none", **fetch_request(group, []))
    side.ask("a topic without partitions", **fetch_request(group, [{"name": topic}]))
    side.ask("no such group", **fetch_request("absent", asked))
    side.ask("no group id", **fetch_request("", asked))
    if side.version >= 2:
        side.ask("all", **fetch_request(group, None))
        side.ask("all of no group", **fetch_request("absent", None))
    side.ask("two groups", groups=[{"group_id": group, "topics": None}, {"group_id": "absent"}])
    side.ask("a group twice", groups=[{"group_id": group, "topics": None}] * 2)


@scenario("OffsetDelete")
def offset_delete(side: Side) -> None:
    def delete(label: str, group: str, *topics: str) -> None:
        partitions = [{"partition_index": 0}, {"partition_index": 9}]
        side.ask(
            label, group_id=group, topics=[{"name": t, "partitions": partitions} for t in topics]
        )

    read, unread = side.topic("read"), side.topic("unread")
    member = stable(side, "group", topic=read)
    group = member["group_id"]
    commit(side, offsets(read, 0) + offsets(unread, 0), generation_id_or_member_epoch=1, **member)
    delete("no group id", "", read)
    delete("no such group", "absent", read)
    delete("of a live group", group, read, unread, "no")
    keep_offsets(side, "the subscribed one stays", group)
    delete(
        "of another protocol", stable(side, "workers", protocol_type="connect")["group_id"], read
    )
    delete(
        "an unreadable subscription",
        joined(side, "odd", protocols=[{"name": "p"}])["group_id"],
        read,
    )
    side.call("LeaveGroup", 0, **member)
    delete("one that is not there", group, unread)
    delete("the last", group, read)
    keep_description(side, "the group goes with it", group)


def groups_in_every_state(side: Side) -> list[str]:
    commit(side, offsets(side.topic(), 0), group_id=side.name("plain"))
    members = [stable(side, "stable", group_instance_id="i"), joined(side, "completing")]
    members.append(preparing(side, "preparing"))
    return [side.name("plain"), emptied(side, "empty"), *(each["group_id"] for each in members)]


@scenario("DescribeGroups")
def describe_groups(side: Side) -> None:
    groups = groups_in_every_state(side)
    for group in groups:
        side.ask(group.split("-")[-1], groups=[group])
    side.ask("no such group", groups=["absent"])
    side.ask("none", groups=[])
    side.ask("a group twice", groups=[groups[0]] * 2)
    side.ask("with operations", groups=[groups[0], "absent"], include_authorized_operations=True)


@scenario("ListGroups")
def list_groups(side: Side) -> None:
    groups = groups_in_every_state(side)
    cases: dict[str, Fields] = {
        "all": {},
        "by state": {"states_filter": ["Stable", "Empty"]},
        "by a state in other case": {"states_filter": ["preparingREBALANCE", " Stable"]},
        "by an unknown state": {"states_filter": ["odd"]},
        "by type": {"types_filter": ["Classic"]},
        "by another type": {"types_filter": ["consumer"]},
    }
    for label, filters in cases.items():
        answer = side.call("ListGroups", side.version, **filters)
        answer["groups"] = [listed for listed in answer.groups if listed.group_id in groups]
        side.keep(label, answer)


@scenario("DeleteGroups")
def delete_groups(side: Side) -> None:
    groups = groups_in_every_state(side)
    side.ask("in every state", groups_names=[*groups, "absent", groups[0]])
    side.ask("again", groups_names=groups[:2])
    side.ask("none", groups_names=[])
    keep_offsets(side, "the offsets are gone", groups[0])
    side.keep("it starts afresh", side.call("JoinGroup", 3, **join_request(groups[1])))


@scenario("InitProducerId")
def init_producer_id(side: Side) -> None:
    first = side.ask("a new producer", transactional_id=None)
    side.ask("another", transactional_id=None, transaction_timeout_ms=-1)
    side.ask("an old one", transactional_id=None, producer_id=first.producer_id, producer_epoch=0)
    side.ask("an id without an epoch", transactional_id=None, producer_id=5)
    side.ask("an epoch without an id", transactional_id=None, producer_epoch=5)
    side.ask("an empty transactional id", transactional_id="")
