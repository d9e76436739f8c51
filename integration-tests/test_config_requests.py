"""DescribeConfigs, AlterConfigs, IncrementalAlterConfigs and the ACL requests, on one broker."""

import pytest

from harness import Error
from harness.schema import Api
from harness.settings import (
    ALTER_CONFIGS,
    APPEND,
    BROKER,
    DELETE,
    DESCRIBE_CONFIGS,
    FROM_BROKER,
    FROM_CLUSTER,
    FROM_DEFAULT,
    FROM_FILE,
    FROM_TOPIC,
    INCREMENTAL_ALTER_CONFIGS,
    LOGGER,
    SET,
    SUBTRACT,
    TOPIC,
    alter,
    describe,
    resource,
)
from harness.waiting import wait_until


def stored(cluster, topic):
    return cluster.znodes.json(f"/config/topics/{topic}")["config"]


def synonyms(entry):
    return [(s.name, s.value, s.source) for s in entry.synonyms]


@pytest.mark.parametrize("version", range(5))
def test_every_version_tells_own_settings_from_defaults(connection, new_topic, version):
    topic = new_topic(settings={"retention.ms": 1000})

    found = describe(connection, TOPIC, topic, version=version)

    assert len(found) == 36
    own, default = found["retention.ms"], found["segment.ms"]
    assert (own.value, default.value) == ("1000", "604800000")
    if version == 0:
        assert (own.is_default, default.is_default) == (False, True)  # Kafka says False.
    else:
        assert (own.source, default.source) == (FROM_TOPIC, FROM_DEFAULT)


def test_only_the_keys_asked_for_are_described(connection):
    found = describe(connection, BROKER, 1, ["num.partitions", "no.such.key"])

    [entry] = found.values()
    assert (entry.name, entry.value, entry.source) == ("num.partitions", "1", FROM_DEFAULT)
    assert entry.read_only
    assert len(describe(connection, BROKER, 1, [])) > 300


@pytest.mark.parametrize(
    "kind, name, error",
    [
        (TOPIC, "absent", Error.UNKNOWN_TOPIC_OR_PARTITION),
        (BROKER, "2", Error.INVALID_REQUEST),
        (BROKER, "one", Error.INVALID_REQUEST),
        (LOGGER, "", Error.INVALID_REQUEST),
    ],
)
def test_a_bad_resource_fails_alone(connection, topic, kind, name, error):
    resources = [resource(kind, name, {}), resource(TOPIC, topic, {"retention.ms": "5"})]
    names = [{"type": each["type"], "name": each["name"]} for each in resources]

    for api, resources in (INCREMENTAL_ALTER_CONFIGS, resources), (DESCRIBE_CONFIGS, names):
        results = {r.name: r for r in connection.call(api, 1, resources=resources).results}
        assert (results[name].error, results[topic].error) == (error, Error.NONE)
    assert describe(connection, TOPIC, topic)["retention.ms"].value == "5"


@pytest.mark.parametrize("version", range(3))
def test_alter_configs_replaces_every_setting(module_solo, connection, new_topic, version):
    topic = new_topic(settings={"retention.ms": 1000})
    resources = [
        {"type": TOPIC, "name": topic, "configs": [{"name": "segment.ms", "value": "2000"}]}
    ]

    [result] = connection.call(ALTER_CONFIGS, version, resources=resources).results

    assert result.error == Error.NONE
    assert stored(module_solo, topic) == {"segment.ms": "2000"}


def test_incremental_edits_leave_other_settings_alone(module_solo, connection, new_topic):
    topic = new_topic(settings={"retention.ms": 1000})

    for operation, value, outcome in [
        (APPEND, "compact", {"cleanup.policy": "delete,compact"}),
        (APPEND, "compact", {"cleanup.policy": "delete,compact"}),
        (SUBTRACT, "delete", {"cleanup.policy": "compact"}),
        (SET, "delete", {"cleanup.policy": "delete"}),
        (DELETE, None, {}),
    ]:
        assert not alter(connection, TOPIC, topic, {"cleanup.policy": value}, operation).error
        assert stored(module_solo, topic) == {"retention.ms": "1000", **outcome}


def test_validate_only_checks_and_writes_nothing(module_solo, connection, topic):
    for value, error in ("1", Error.NONE), ("soon", Error.INVALID_CONFIG):
        resources = [resource(TOPIC, topic, {"retention.ms": value})]
        reply = connection.call(
            INCREMENTAL_ALTER_CONFIGS, 0, resources=resources, validate_only=True
        )
        assert reply.results[0].error == error
    assert stored(module_solo, topic) == {}


@pytest.mark.parametrize(
    "values, operation, error, advice",
    [
        ({"retention.m": "1"}, SET, Error.INVALID_CONFIG, "Did you mean retention.ms?"),
        ({"min.insync.replicas": "0"}, SET, Error.INVALID_CONFIG, "from 1 to"),
        ({"cleanup.policy": "shred"}, APPEND, Error.INVALID_CONFIG, "compact, delete"),
        ({"retention.ms": "1"}, APPEND, Error.INVALID_CONFIG, "not a list"),
        ({"retention.ms": None}, SET, Error.INVALID_REQUEST, "not null"),
        ({"remote.storage.enable": "true"}, SET, Error.INVALID_CONFIG, "no tiered storage"),
        (
            {"min.compaction.lag.ms": "9", "max.compaction.lag.ms": "8"},
            SET,
            Error.INVALID_CONFIG,
            "at most",
        ),
    ],
)
def test_a_bad_topic_setting_changes_nothing(
    module_solo, connection, topic, values, operation, error, advice
):
    result = alter(connection, TOPIC, topic, values, operation)

    assert result.error == error
    assert stored(module_solo, topic) == {}
    assert advice in result.message or module_solo[1].jvm


@pytest.mark.parametrize(
    "values", [{"num.partitions": "4"}, {"log.retention.ms": "soon"}, {"log.segment.bytes": "1"}]
)
@pytest.mark.parametrize("name", ["", "1"])
def test_a_bad_broker_setting_is_refused(module_solo, connection, name, values):
    before = module_solo.znodes.tree("/config/brokers")

    assert alter(connection, BROKER, name, values).error == Error.INVALID_REQUEST
    assert module_solo.znodes.tree("/config/brokers") == before


def test_repeats_are_refused(connection, topic):
    once = resource(TOPIC, topic, {"retention.ms": "1"})

    for resources in [once, once], [{**once, "configs": once["configs"] * 2}]:
        results = connection.call(INCREMENTAL_ALTER_CONFIGS, 1, resources=resources).results
        assert {result.error for result in results} == {Error.INVALID_REQUEST}


def test_synonyms_list_each_layer_with_the_winner_first(connection, new_topic):
    key = "min.insync.replicas"
    topic = new_topic(settings={key: 4})
    assert not alter(connection, BROKER, "", {key: "2"}).error
    assert not alter(connection, BROKER, 1, {key: "3"}).error

    layers = [FROM_TOPIC, FROM_BROKER, FROM_CLUSTER, FROM_FILE, FROM_DEFAULT]
    expected = [(key, value, source) for value, source in zip("43211", layers)]
    wait_until(lambda: synonyms(describe(connection, TOPIC, topic)[key]) == expected)
    assert synonyms(describe(connection, BROKER, 1)[key]) == expected[1:]
    assert {k: e.value for k, e in describe(connection, BROKER, "").items()} == {key: "2"}

    for name in "", 1:
        assert not alter(connection, BROKER, name, {key: None}, DELETE).error
    wait_until(lambda: describe(connection, BROKER, 1)[key].source == FROM_FILE)


def test_the_log_level_changes_while_the_broker_runs(connection):
    assert alter(connection, LOGGER, 1, {"root": "LOUD"}).error == Error.INVALID_CONFIG
    assert alter(connection, LOGGER, 1, {"absent": "INFO"}).error == Error.INVALID_CONFIG

    for level in "WARN", "INFO":
        assert not alter(connection, LOGGER, 1, {"root": level}).error
        assert describe(connection, LOGGER, 1)["root"].value == level


ACL = """
    resource_type int8 =2
    resource_name string? ='t'
    pattern_type int8 1+ =3
    principal string? ='User:a'
    host string? ='*'
    operation int8 =3
    permission int8 =3
"""
ACLS = "\nacls []" + ACL
FAILURE = "\nthrottle_time_ms int32\nresults []\n    error int16\n    message string?"
DESCRIBE_ACLS = Api(29, 2, ACL, "throttle int32\nerror int16\nmessage string?\nacls []int8")
CREATE_ACLS = Api(30, 2, ACLS, FAILURE)
DELETE_ACLS = Api(31, 2, ACLS, FAILURE + "\n    matches []int8")


@pytest.mark.parametrize("version", range(4))
def test_acl_requests_say_that_security_is_disabled(connection, version):
    assert connection.call(DESCRIBE_ACLS, version).error == Error.SECURITY_DISABLED
    for api in CREATE_ACLS, DELETE_ACLS:
        results = connection.call(api, version, acls=[{}, {}]).results
        assert [result.error for result in results] == [Error.SECURITY_DISABLED] * 2


def test_an_impossible_topic_is_invalid_to_describe_and_unknown_to_alter(connection):
    described = connection.call(DESCRIBE_CONFIGS, 1, resources=[{"type": TOPIC, "name": "a/b"}])

    assert described.results[0].error == Error.INVALID_TOPIC_EXCEPTION
    assert alter(connection, TOPIC, "a/b", {}).error == Error.UNKNOWN_TOPIC_OR_PARTITION
