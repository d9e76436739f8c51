"""One broker of each kind shares out the roles in every way, in plain text and secured."""

import itertools

import pytest
from confluent_kafka import TopicPartition

from harness import Error, acls, clients, wait_until
from harness.acls import ACLS_ON, Acl
from harness.described_apis import APIS
from harness.groups import FIND_COORDINATOR, Group
from harness.logins import MECHANISMS, SCRAM_256, SCRAM_512, Login, LoginRefused
from harness.swapping import MIXED_SETTINGS, assign_kinds, start_under
from harness.waiting import TIMEOUT_S

KAFKA, OURS = KINDS = 1, 2
SETTINGS = {
    **MIXED_SETTINGS,
    # One partition for each broker to coordinate, of each sort.
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.num.partitions": 2,
}
GROUP, TRANSACTION = 0, 1
RIGHTS = [
    Acl("User:app", operation, resource, "app-", "Prefixed")
    for operation, resource in [
        ("Read", "Topic"),
        ("Write", "Topic"),
        ("Read", "Group"),
        ("Write", "TransactionalId"),
    ]
]


def plain_text(cluster):
    return {}


def certificates(cluster):
    for broker in cluster.secure().brokers:
        broker.settings.update(ACLS_ON)
        broker.settings["ssl.client.auth"] = "required"
        broker.settings["ssl.principal.mapping.rules"] = "RULE:^CN=(.*)$/$1/"
    return cluster.authority.librdkafka_settings(cluster.authority.issue("CN=app"))


def scram_over_tls(cluster):
    for broker in cluster.secure().require_logins(mechanism=SCRAM_512).brokers:
        broker.settings.update(ACLS_ON)
    login = Login.of("app", SCRAM_256)
    cluster.store_user(login)
    return login.librdkafka_settings()


def on_both(cluster, condition, what):
    for broker in cluster.brokers:
        wait_until(lambda: condition(broker), f"{what} on {broker}")


def rights_known_to(broker):
    with broker.connect() as connection:
        return acls.describe(connection)


def key_coordinated_by(cluster, broker_id, key_type, stem):
    with cluster[broker_id].connect() as connection:

        def is_there(key):
            found = connection.call(FIND_COORDINATOR, 3, key=key, key_type=key_type)
            return found.node_id == broker_id

        keys = [f"{stem}-{number}" for number in range(2)]
        return wait_until(lambda: next(filter(is_there, keys), None), f"broker {broker_id}'s key")


def copy_exactly_once(cluster, access, leader, group_coordinator, transaction_coordinator):
    """A member of a group copies a record in a transaction, after a try that it aborts."""
    name = f"app-{cluster.controller().id}{leader}{group_coordinator}{transaction_coordinator}"
    topic = cluster.create_topic(name, assignment=[[leader, *set(KINDS) - {leader}]])
    group = key_coordinated_by(cluster, group_coordinator, GROUP, name)
    writer = key_coordinated_by(cluster, transaction_coordinator, TRANSACTION, name)
    cluster.produce(topic, ["original"], settings=access)

    settings = {**cluster.client_settings, **access}
    producer = clients.producer(cluster.bootstrap, {**settings, "transactional.id": writer})
    consumer = clients.consumer(cluster.bootstrap, {**settings, "group.id": group})
    consumer.subscribe([topic])
    producer.init_transactions(TIMEOUT_S)
    assert wait_until(lambda: consumer.consume(1, 0.1), "the original")[0].value() == b"original"
    for end, position in (producer.abort_transaction, 7), (producer.commit_transaction, 1):
        producer.begin_transaction()
        producer.produce(topic, end.__name__)
        producer.flush(TIMEOUT_S)
        positions = [TopicPartition(topic, 0, position)]
        member = consumer.consumer_group_metadata()
        producer.send_offsets_to_transaction(positions, member, TIMEOUT_S)
        end(TIMEOUT_S)

    [copy] = wait_until(lambda: consumer.consume(1, 0.1), "the copy")
    consumer.close()
    assert copy.value() == b"commit_transaction"
    wait_until(lambda: Group(cluster, group).offsets() == {(topic, 0): 1}, "the offset")
    cluster.wait_identical(topic)


def change_rights(cluster, editor, other):
    """Literal and prefixed patterns have znodes and notifications of their own."""
    added = {Acl("User:x", "Read", "Topic", "a b:c", form) for form in ("Literal", "Prefixed")}
    with editor.connect() as connection:
        acls.create(connection, *added)
    on_both(cluster, lambda broker: rights_known_to(broker) == {*RIGHTS, *added}, "the new ACLs")
    with other.connect() as connection:
        assert acls.delete(connection, acls.ANY._replace(principal="User:x")) == added
    on_both(cluster, lambda broker: rights_known_to(broker) == set(RIGHTS), "the deletion")


def change_a_user(cluster):
    """Only the controller may. The name needs escaping both in ZooKeeper and in SCRAM."""
    login = Login("new user=*/x", "secret", SCRAM_512)

    def alter(**fields):
        with cluster.controller().connect() as connection:
            [result] = connection.call(APIS["AlterUserScramCredentials"], 0, **fields).results
        assert not result.error_code

    def verdict(broker):
        try:
            with broker.connect(login) as connection:
                return connection.topic_metadata("secret").error
        except LoginRefused as refusal:
            return refusal.response.error

    alter(upsertions=[login.upsertion()])
    on_both(cluster, lambda b: verdict(b) == Error.TOPIC_AUTHORIZATION_FAILED, "the new user")
    alter(deletions=[{"name": login.user, "mechanism": MECHANISMS.index(login.mechanism)}])
    on_both(cluster, lambda b: verdict(b) == Error.SASL_AUTHENTICATION_FAILED, "the user's end")


def hand_the_office_to_kafka(cluster):
    cluster[OURS].restart()
    cluster.wait_fully_replicated()
    assert cluster.controller().jvm
    cluster.znodes.write(
        "/admin/preferred_replica_election",
        {
            "version": 1,
            "partitions": [
                {"topic": topic, "partition": partition}
                for topic in ("__consumer_offsets", "__transaction_state")
                for partition in (0, 1)
            ],
        },
    )
    wait_until(lambda: not cluster.znodes.stat("/admin/preferred_replica_election"), "elections")


@pytest.mark.slow
@pytest.mark.parametrize("secure", [plain_text, certificates, scram_over_tls])
def test_every_role_works_beside_every_other(new_cluster, kafka_home, secure):
    cluster = assign_kinds(new_cluster(2, SETTINGS, start=False), [KAFKA])
    access = secure(cluster)
    start_under(cluster, OURS)
    if secure is not plain_text:
        with cluster[KAFKA].connect() as connection:
            acls.create(connection, *RIGHTS)
        on_both(cluster, lambda broker: rights_known_to(broker) == set(RIGHTS), "the ACLs")
        for editor, other in itertools.permutations(cluster.brokers):
            change_rights(cluster, editor, other)

    for controller in OURS, KAFKA:
        if controller == KAFKA:
            hand_the_office_to_kafka(cluster)
        for roles in itertools.product(KINDS, repeat=3):
            copy_exactly_once(cluster, access, *roles)
        if secure is scram_over_tls:
            change_a_user(cluster)
