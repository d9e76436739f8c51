"""The same requests, good and bad, at every version, get the same answers from Kafka and us."""

import os
from contextlib import closing

import pytest

from harness import wait_until
from interop.oracle import admin, groups, logins, quotas, records, settings, transactions
from interop.oracle.codec import Codec
from interop.oracle.compare import brief, mismatches, summarize
from interop.oracle.differences import DIFFERENCES
from interop.oracle.pair import kafka_and_ours
from interop.oracle.side import SCENARIOS, Side

SCENARIO_MODULES = (admin, groups, logins, quotas, records, settings, transactions)
SETTINGS = {
    "offsets.topic.num.partitions": 1,
    "group.max.size": 3,
    "log.cleaner.dedupe.buffer.size": 1 << 21,
    "log.retention.ms": -1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
}
# `make test-interop-quick` sends only the oldest and the newest version of each API.
QUICK = os.environ.get("ORACLE_VERSIONS") == "ends"
# Only brokers send these, and clusters that mix both kinds of broker put them to the test.
BETWEEN_BROKERS = {
    "LeaderAndIsr",
    "StopReplica",
    "UpdateMetadata",
    "ControlledShutdown",
    "AlterPartition",
    "AllocateProducerIds",
}


@pytest.fixture(scope="module")
def codec(kafka_home):
    with Codec(kafka_home) as started:
        yield started


def warm_up(side):
    """A cluster refuses the first requests that need an internal topic or a producer id."""

    def succeed(api, version, **fields):
        wait_until(lambda: not side.call(api, version, **fields).error_code, f"{api} to succeed")

    for key_type in (0, 1):
        succeed("FindCoordinator", 1, key_type=key_type)
    succeed("OffsetFetch", 2)
    succeed("InitProducerId", 0, transactional_id="first", transaction_timeout_ms=1000)


@pytest.fixture(scope="module")
def clusters(codec, shared_zookeeper, tmp_path_factory):
    """Kafka's and ours."""
    with kafka_and_ours(tmp_path_factory, shared_zookeeper, SETTINGS) as both:
        for cluster in both:
            warm_up(Side(cluster.start(), codec, "FindCoordinator", 0))
        yield both


def answers(cluster, codec, api, version):
    with closing(Side(cluster, codec, api, version)) as side:
        for scenario in SCENARIOS[api]:
            scenario(side)
    return side.answers


def reports(api, version, kafka, ours):
    assert kafka and list(kafka) == list(ours)
    for label in kafka:
        for path, theirs, mine in mismatches(kafka[label], ours[label]):
            line = f"v{version} {label}: {path}: Kafka {brief(theirs)}, ours {brief(mine)}"
            yield line.replace(f"{api}-{version}-", "")


@pytest.mark.parametrize("api", SCENARIOS)
def test_answers_match_kafkas(api, clusters, codec, record_property):
    found, compared = [], 0
    latest = codec.apis[api].latest
    for version in {0, latest} if QUICK else range(latest + 1):
        kafka = answers(clusters[0], codec, api, version)
        ours = answers(clusters[1], codec, api, version)
        found += reports(api, version, kafka, ours)
        compared += len(kafka)
    record_property("answers", compared)

    listed = [difference for difference in DIFFERENCES if difference.api == api]
    unexplained = [line for line in found if not any(each.covers(line) for each in listed)]
    if unexplained:
        pytest.fail(summarize(unexplained), pytrace=False)
    if not QUICK:
        assert [each.what for each in listed if not any(map(each.covers, found))] == []


def test_every_client_api_that_we_serve_is_compared_at_all_of_kafkas_versions(clusters, codec):
    served = Side(clusters[1], codec, "ApiVersions", 0).call("ApiVersions", 0).api_keys
    names = {api.key: name for name, api in codec.apis.items()}
    ranges = {names[api.api_key]: (api.min_version, api.max_version) for api in served}

    assert set(ranges) - BETWEEN_BROKERS == set(SCENARIOS)
    assert ranges == {name: (0, codec.apis[name].latest) for name in ranges}
