"""With logins and ACLs on, Kafka and we refuse the same requests with the same errors."""

import pytest

from harness import Login, acls
from harness.acls import ANY, Acl
from harness.described_apis import APIS
from harness.logins import MECHANISMS, LoginRefused
from harness.rights import assert_least_rights_suffice, attempts, errors_in
from harness.scene import GUEST, GUEST_PRINCIPAL, Scene
from interop.oracle.compare import brief, mismatches, summarize
from interop.oracle.differences import ACCESS_DIFFERENCES
from interop.oracle.pair import kafka_and_ours

pytestmark = pytest.mark.slow

SETTINGS = {"log.cleaner.dedupe.buffer.size": 1 << 21}
# These differ from one cluster to the next.
OWN_FIELDS = {"brokers", "cluster_id", "topic_id"}


@pytest.fixture(scope="module")
def sides(kafka_home, shared_zookeeper, tmp_path_factory):
    """Kafka's broker and ours, each with its scene."""
    with kafka_and_ours(tmp_path_factory, shared_zookeeper, SETTINGS) as both:
        yield [(cluster[1], Scene.set_on(cluster)) for cluster in both]


def comparable(value):
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if key not in OWN_FIELDS}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value


def compare(sides, subject, ask):
    """`ask` yields a label and an answer for each of its requests."""
    kafka, ours = (comparable(dict(ask(broker, scene))) for broker, scene in sides)
    assert kafka and list(kafka) == list(ours)
    found = [
        f"{label}: {path}: Kafka {brief(theirs)}, ours {brief(mine)}"
        for label in kafka
        for path, theirs, mine in mismatches(kafka[label], ours[label])
    ]
    listed = ACCESS_DIFFERENCES[subject]
    unexplained = [line for line in found if not any(each.covers(line) for each in listed)]
    if unexplained:
        pytest.fail(summarize(unexplained), pytrace=False)
    assert [each.what for each in listed if not any(map(each.covers, found))] == []


def answer_or_closed(broker, attempt, version):
    with broker.connect(GUEST) as guest:
        try:
            return attempt.send(guest, version)
        except ConnectionError:
            return "closed"


def test_a_user_with_no_rights_gets_the_same_answers(sides):
    def ask(broker, scene):
        with broker.connect() as admin:
            acls.replace(admin, GUEST_PRINCIPAL, [])
        for number, attempt in enumerate(attempts(scene)):
            for version in attempt.all_versions:
                yield f"v{version} {attempt} #{number}", answer_or_closed(broker, attempt, version)

    compare(sides, "no rights", ask)


def test_a_user_who_lacks_one_right_gets_the_same_errors(sides):
    def ask(broker, scene):
        with broker.connect() as admin, broker.connect(GUEST) as guest:
            for number, attempt in enumerate(attempts(scene)):
                for most in attempt.most_acls():
                    acls.replace(admin, GUEST_PRINCIPAL, most)
                    for version in attempt.all_versions:
                        label = f"v{version} {attempt} #{number} but {most[-1].resource}"
                        yield label, sorted(errors_in(attempt.send(guest, version)))

    compare(sides, "one right missing", ask)


def test_the_same_operations_are_said_to_be_allowed(sides):
    def ask(broker, scene):
        with broker.connect() as admin, broker.connect(GUEST) as guest:
            for operation in acls.OPERATIONS[2:13]:
                names = {"Topic": scene.topic, "Group": scene.group, "Cluster": acls.CLUSTER_NAME}
                given = [Acl(GUEST_PRINCIPAL, operation, *each) for each in names.items()]
                acls.replace(admin, GUEST_PRINCIPAL, given)
                wanted = {
                    f"include_{of}authorized_operations": True for of in ("topic_", "cluster_", "")
                }
                for api, version, fields in (
                    ("Metadata", 10, {"topics": [{"name": scene.topic}]}),
                    ("DescribeCluster", 1, {}),
                    ("DescribeGroups", 5, {"groups": [scene.group]}),
                ):
                    known = {field.name for field in APIS[api].request}
                    flags = {name: True for name in wanted if name in known}
                    answer = guest.call(APIS[api], version, **fields, **flags)
                    parts = [answer, *answer.get("topics", []), *answer.get("groups", [])]
                    told = [v for part in parts for k, v in part.items() if "operations" in k]
                    yield f"{api} with {operation}", told

    compare(sides, "operations", ask)


def test_acls_are_created_found_and_deleted_alike(sides):
    plain = Acl("User:a", "Read", "Topic", "orders")
    good = [
        plain,
        plain._replace(permission="Deny", host="192.0.2.1"),
        plain._replace(name="*", principal="User:*"),
        plain._replace(name="ord", pattern="Prefixed"),
        plain._replace(resource="Group", principal="Group:odd", operation="All"),
        Acl("User:a", "CreateTokens", "User", "b"),
    ]
    bad = [{"name": ""}, {"name": "a/b"}, {"resource": "Cluster"}, {"principal": "a"}]
    mine = ANY._replace(principal="User:a")
    filters = [
        mine,
        *(ANY._replace(name="orders", pattern=each) for each in acls.PATTERN_TYPES[1:]),
        *(mine._replace(host=host) for host in ("*", "192.0.2.1", "")),
        *(mine._replace(operation=each) for each in ("All", "Read", "Describe")),
        ANY._replace(principal="User:*"),
        ANY._replace(permission="Deny"),
    ]

    def ask(broker, _):
        with broker.connect() as admin:
            acls.replace(admin, GUEST_PRINCIPAL, [])
            for change in bad:
                yield f"creating {change}", acls.try_to_create(admin, [plain._replace(**change)])
            for like in filters:
                acls.create(admin, *good)
                yield f"describing {like}", sorted(acls.describe(admin, like))
                yield f"deleting {like}", sorted(acls.delete(admin, like))
            acls.create(admin, *good)
            for version in range(APIS["DescribeAcls"].latest + 1):
                like = ANY._replace(resource="Group", pattern="Literal").filter()
                creations = [good[4].creation()] * 2
                yield f"v{version} described", admin.call(APIS["DescribeAcls"], version, **like)
                yield f"v{version} deleted", admin.call(
                    APIS["DeleteAcls"], version, filters=[like] * 2
                )
                yield f"v{version} made", admin.call(
                    APIS["CreateAcls"], version, creations=creations
                )

    compare(sides, "managing", ask)


def test_logins_are_refused_alike(sides):
    def ask(broker, scene):
        for mechanism in *MECHANISMS, "GSSAPI":
            for user in GUEST.user, scene.user, "nobody":
                with pytest.raises(LoginRefused) as refused:
                    broker.connect(Login(user, "wrong", mechanism))
                response = refused.value.response
                yield f"{user} with {mechanism}", [response.error, response.get("error_message")]

    compare(sides, "logins", ask)


def test_the_rights_that_are_enough_for_us_are_enough_for_kafka(kafka_home, new_cluster):
    cluster = new_cluster(1, SETTINGS, start=False)
    cluster[1].jvm = True
    assert_least_rights_suffice(cluster[1], Scene.set_on(cluster))
