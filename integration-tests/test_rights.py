"""Goes through every request that the broker serves, with no login, no rights, and just enough."""

import pytest

from harness import Cluster, Error, acls
from harness.described_apis import APIS
from harness.rights import OPEN_APIS, assert_least_rights_suffice, attempts
from harness.scene import GUEST, GUEST_PRINCIPAL, SECRET, Scene

MAY_PRECEDE_A_LOGIN = {"ApiVersions", "SaslHandshake"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, shared_zookeeper):
    with Cluster(tmp_path_factory.mktemp("rights"), shared_zookeeper, 1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def scene(shared):
    return Scene.set_on(shared)


@pytest.fixture
def broker(shared, scene):
    with shared[1].connect() as admin:
        acls.replace(admin, GUEST_PRINCIPAL, [])
    return shared[1]


def served_versions(broker):
    names = {api.key: api.name for api in APIS.values()}
    with broker.connect() as connection:
        listed = connection.call(APIS["ApiVersions"], 0).api_keys
    return {names[api.api_key]: range(api.min_version, api.max_version + 1) for api in listed}


def everything(cluster, scene):
    """What is stored, and what the broker tells a super user."""
    reading = ("Describe", "List", "OffsetFetch", "Heartbeat", "Fetch", "Metadata")
    with cluster[1].connect() as admin:
        told = [
            attempt.send(admin, attempt.all_versions[-1])
            for attempt in attempts(scene)
            if attempt.api.startswith(reading)
            and attempt.api != "DescribeLogDirs"  # It tells the disk's free space.
            and "Create" not in attempt.needs
        ]
    logs = {path: data for path, data in cluster[1].files().items() if path.endswith(".log")}
    return cluster.znodes.tree(), logs, told


def test_every_version_of_every_request_has_an_attempt(broker, scene):
    tried = {(each.api, version) for each in attempts(scene) for version in each.all_versions}
    served = {
        (api, version)
        for api, versions in served_versions(broker).items()
        for version in versions
        if api not in OPEN_APIS
    }

    assert served == tried


def test_a_client_that_has_not_logged_in_is_told_nothing(shared, broker, scene):
    before = everything(shared, scene)
    fields = {attempt.api: attempt.fields for attempt in attempts(scene)}

    for api, versions in served_versions(broker).items():
        for version in () if api in MAY_PRECEDE_A_LOGIN else versions:
            with broker.connect_as_stranger() as stranger:
                stranger.send(APIS[api], version, **fields.get(api, {}))
                if api == "SaslAuthenticate" and not stranger.closed_by_broker():
                    assert stranger.receive().error_code == Error.ILLEGAL_SASL_STATE
                assert stranger.closed_by_broker(), (api, version)

    assert everything(shared, scene) == before


def test_a_user_with_no_rights_reads_changes_and_learns_nothing(shared, broker, scene):
    before = everything(shared, scene)

    with broker.connect(GUEST) as guest:
        for real, invented in zip(attempts(scene), attempts(scene.renamed("invented"))):
            for version in real.all_versions:
                answer = real.send(guest, version)
                assert real.is_denied(answer), (str(real), version, answer)
                # It is the same whether or not the thing exists, and so names nothing else.
                blind = str(invented.send(guest, version))
                assert str(answer).replace(SECRET, "invented") == blind, (str(real), version)
                assert SECRET not in blind

    assert everything(shared, scene) == before


def test_all_other_rights_do_not_make_up_for_one_that_is_needed(shared, broker, scene):
    _, *before = everything(shared, scene)

    with broker.connect() as admin, broker.connect(GUEST) as guest:
        for attempt in attempts(scene):
            for most in attempt.most_acls():
                acls.replace(admin, GUEST_PRINCIPAL, most)
                for version in attempt.all_versions:
                    answer = attempt.send(guest, version)
                    assert attempt.is_denied(answer), (str(attempt), most[-1], version, answer)

    assert list(everything(shared, scene)[1:]) == before


def test_the_rights_that_are_needed_are_enough(new_cluster):
    cluster = new_cluster(1, start=False)
    assert_least_rights_suffice(cluster[1], Scene.set_on(cluster))
