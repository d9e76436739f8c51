"""Creating, growing and deleting topics."""

import uuid

import pytest

from harness import Error, apis, wait_until
from harness.admin_apis import CREATE_PARTITIONS, DELETE_TOPICS


def fresh_name():
    return f"t-{uuid.uuid4().hex[:8]}"


def listed(*replica_lists, first=0):
    return [{"partition": p, "broker_ids": ids} for p, ids in enumerate(replica_lists, first)]


def create(cluster, *topics, version=7, **top):
    response = cluster.ask_controller(apis.CREATE_TOPICS, version, topics=list(topics), **top)
    return {result.name: result for result in response.topics}


def grow(cluster, name, count, version=3, assignments=None, **top):
    lists = assignments and [{"broker_ids": ids} for ids in assignments]
    topics = [{"name": name, "count": count, "assignments": lists}]
    return cluster.ask_controller(CREATE_PARTITIONS, version, topics=topics, **top).topics[0]


def delete(cluster, name, version=6):
    fields = {"topics": [{"name": name}]} if version >= 6 else {"topic_names": [name]}
    return cluster.ask_controller(DELETE_TOPICS, version, **fields).topics[0]


def traces_of(cluster, name):
    znodes = [path for path in cluster.znodes.tree() if name in path]
    return znodes + [b for b in cluster.brokers if b.partition_dir(name).exists()]


@pytest.mark.parametrize("version", range(8))
def test_a_topic_is_created_grown_and_deleted_at_every_version(module_solo, connection, version):
    name = fresh_name()
    topic = {"name": name, "num_partitions": 2, "replication_factor": 1}
    assert create(module_solo, topic, version=version)[name].error == Error.NONE
    assert [p.leader for p in connection.topic_metadata(name).partitions] == [1, 1]

    assert grow(module_solo, name, 3, min(version, 3)).error == Error.NONE
    assert [p.leader for p in connection.topic_metadata(name).partitions] == [1, 1, 1]

    assert delete(module_solo, name, min(version, 6)).error == Error.NONE
    assert connection.topic_metadata(name).error == Error.UNKNOWN_TOPIC_OR_PARTITION


def test_a_new_topic_has_kafkas_znodes_and_reports_its_settings(module_solo, connection):
    name = fresh_name()
    settings = [{"name": "retention.ms", "value": "1000"}]
    result = create(module_solo, {"name": name, "configs": settings})[name]

    assert (result.num_partitions, result.replication_factor) == (1, 1)
    assert result.topic_id == connection.topic_metadata(name).topic_id
    own = [(c.name, c.value) for c in result.configs if c.source == 1]
    assert own == [("retention.ms", "1000")]
    znode = module_solo.znodes.json(f"/brokers/topics/{name}")
    assert len(znode.pop("topic_id")) == 22
    moves = {"adding_replicas": {}, "removing_replicas": {}}
    assert znode == {"version": 3, "partitions": {"0": [1]}, **moves}
    state = {"version": 1, "controller_epoch": 1, "leader": 1, "leader_epoch": 0, "isr": [1]}
    assert module_solo.state(name) == state
    assert module_solo.znodes.json(f"/config/topics/{name}")["config"] == {"retention.ms": "1000"}


@pytest.mark.parametrize(
    "fields, error",
    [
        ({"name": ""}, Error.INVALID_TOPIC_EXCEPTION),
        ({"name": ".."}, Error.INVALID_TOPIC_EXCEPTION),
        ({"name": "a/b"}, Error.INVALID_TOPIC_EXCEPTION),
        ({"name": "x" * 250}, Error.INVALID_TOPIC_EXCEPTION),
        ({"num_partitions": 0}, Error.INVALID_PARTITIONS),
        ({"num_partitions": -2}, Error.INVALID_PARTITIONS),
        ({"replication_factor": 0}, Error.INVALID_REPLICATION_FACTOR),
        ({"replication_factor": 2}, Error.INVALID_REPLICATION_FACTOR),
        ({"num_partitions": 1, "assignments": listed([1])}, Error.INVALID_REQUEST),
        ({"assignments": listed([1, 1])}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({"assignments": listed([1], [1, 2])}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({"assignments": listed([1], first=1)}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({"configs": [{"name": "no.such.setting", "value": "1"}]}, Error.INVALID_CONFIG),
        ({"configs": [{"name": "retention.ms", "value": "soon"}]}, Error.INVALID_CONFIG),
        ({"configs": [{"name": "retention.ms"}]}, Error.INVALID_CONFIG),
    ],
)
def test_a_bad_topic_is_refused_while_its_neighbour_is_created(module_solo, fields, error):
    bad, good = {"name": fresh_name(), **fields}, fresh_name()
    results = create(module_solo, bad, {"name": good})

    assert (results[bad["name"]].error, results[good].error) == (error, Error.NONE)
    assert results[bad["name"]].error_message
    for folder in ("/brokers/topics", "/config/topics"):
        assert bad["name"] not in module_solo.znodes.children(folder)


def test_more_partitions_than_a_znode_holds_are_refused(module_solo, topic):
    name = fresh_name()
    huge = {"name": name, "num_partitions": 2**31 - 1}
    assert create(module_solo, huge)[name].error == Error.INVALID_PARTITIONS
    assert grow(module_solo, topic, 2**31 - 1).error == Error.INVALID_PARTITIONS


def test_an_endless_list_of_replicas_is_refused(module_solo):
    topic = {"name": "endless", "assignments": listed(list(range(1, 100_000)))}

    assert create(module_solo, topic)["endless"].error == Error.INVALID_REPLICA_ASSIGNMENT
    assert not traces_of(module_solo, "endless")


def test_one_request_cannot_ask_for_millions_of_partitions(module_solo):
    topics = [{"name": fresh_name(), "num_partitions": 50_000} for _ in range(100)]

    errors = [r.error for r in create(module_solo, *topics, validate_only=True).values()]

    assert errors == [Error.NONE] * 2 + [Error.POLICY_VIOLATION] * 98


def test_a_name_that_is_taken_repeated_or_colliding_is_refused(module_solo):
    stem, twice = fresh_name(), fresh_name()
    module_solo.create_topic(f"{stem}.a")
    names = (f"{stem}.a", f"{stem}_a", twice, twice)
    results = create(module_solo, *({"name": name} for name in names))

    assert {name: result.error for name, result in results.items()} == {
        f"{stem}.a": Error.TOPIC_ALREADY_EXISTS,
        f"{stem}_a": Error.INVALID_TOPIC_EXCEPTION,
        twice: Error.INVALID_REQUEST,
    }


def test_validating_changes_nothing(module_solo, topic):
    name = fresh_name()
    before = module_solo.znodes.tree(f"/brokers/topics/{topic}")

    assert create(module_solo, {"name": name}, validate_only=True)[name].error == Error.NONE
    assert grow(module_solo, topic, 5, validate_only=True).error == Error.NONE
    module_solo.create_topic(fresh_name())
    assert not module_solo.znodes.stat(f"/brokers/topics/{name}")
    assert module_solo.znodes.tree(f"/brokers/topics/{topic}") == before


def test_a_creation_without_patience_times_out_and_goes_ahead(module_solo):
    name = fresh_name()
    assert create(module_solo, {"name": name}, timeout_ms=0)[name].error == Error.REQUEST_TIMED_OUT
    assert module_solo.leader(name).id == 1


@pytest.mark.parametrize(
    "count, assignments, error",
    [
        (1, None, Error.INVALID_PARTITIONS),
        (0, None, Error.INVALID_PARTITIONS),
        (3, [[1]], Error.INVALID_REPLICA_ASSIGNMENT),
        (2, [[9]], Error.INVALID_REPLICA_ASSIGNMENT),
        (2, [[1, 1]], Error.INVALID_REPLICA_ASSIGNMENT),
        (2, [[]], Error.INVALID_REPLICA_ASSIGNMENT),
    ],
)
def test_bad_growth_is_refused(module_solo, topic, count, assignments, error):
    result = grow(module_solo, topic, count, assignments=assignments)
    assert result.error == error and result.error_message
    assert module_solo.znodes.json(f"/brokers/topics/{topic}")["partitions"] == {"0": [1]}


def test_a_missing_topic_is_neither_grown_nor_deleted(module_solo):
    assert grow(module_solo, "missing", 2).error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert delete(module_solo, "missing").error == Error.UNKNOWN_TOPIC_OR_PARTITION
    by_id = module_solo.ask_controller(DELETE_TOPICS, 6, topics=[{"topic_id": b"x" * 16}])
    assert by_id.topics[0].error == Error.UNKNOWN_TOPIC_ID


def test_a_topic_deleted_by_id_can_be_made_again_at_once_and_is_empty(
    module_solo, connection, topic
):
    module_solo.produce(topic, ["old"])
    old_id = connection.topic_metadata(topic).topic_id
    [result] = module_solo.ask_controller(DELETE_TOPICS, 6, topics=[{"topic_id": old_id}]).topics
    assert (result.error, result.name) == (Error.NONE, topic)

    module_solo.create_topic(topic)
    assert connection.topic_metadata(topic).topic_id != old_id
    assert module_solo.produce(topic, ["new"]) == [0]


def test_a_script_can_create_grow_and_delete_a_topic_through_znodes(module_solo):
    name, znodes = fresh_name(), module_solo.znodes
    path = f"/brokers/topics/{name}"
    znodes.write(path, {"version": 1, "partitions": {"0": [1]}})
    assert module_solo.leader(name).id == 1
    topic_id = znodes.json(path)["topic_id"]

    znodes.write(path, {"version": 1, "partitions": {"0": [1], "1": [1]}})
    assert module_solo.leader(name, 1).id == 1
    assert znodes.json(path)["topic_id"] == topic_id

    znodes.write(f"/admin/delete_topics/{name}", b"")
    wait_until(lambda: not traces_of(module_solo, name), "the topic to be gone")


def test_a_partition_with_no_live_replica_gets_its_leader_when_one_arrives(solo):
    assert create(solo, {"name": "t", "assignments": listed([1], [2])})["t"].error == Error.NONE
    assert solo.state("t", 1) is None

    solo.add_broker().start()
    assert solo.leader("t", 1).id == 2


def test_deletion_waits_for_a_dead_replica_and_outlives_the_controller(cluster):
    controller, absent, _ = cluster.create_topic_with_controller_at("doomed", 0)
    cluster.produce("doomed", ["record"])
    absent.stop()

    assert delete(cluster, "doomed").error == Error.NONE
    assert cluster.znodes.children("/admin/delete_topics") == ["doomed"]
    again = create(cluster, {"name": "doomed", "replication_factor": 1})["doomed"]
    assert again.error == Error.TOPIC_ALREADY_EXISTS and "deletion" in again.error_message

    controller.kill()
    cluster.start()
    wait_until(lambda: not traces_of(cluster, "doomed"), "the topic to be gone")


def test_nothing_is_deleted_where_that_is_switched_off(new_cluster):
    solo = new_cluster(1, {"delete.topic.enable": False})
    solo.create_topic("kept")
    solo.produce("kept", ["record"])

    assert delete(solo, "kept").error == Error.TOPIC_DELETION_DISABLED
    assert delete(solo, "kept", version=2).error == Error.INVALID_REQUEST
    solo.znodes.write("/admin/delete_topics/kept", b"")
    wait_until(lambda: not solo.znodes.children("/admin/delete_topics"), "the marker to go")
    assert solo.consume("kept") == [b"record"]
