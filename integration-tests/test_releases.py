"""What an earlier release stored opens whole."""

import pytest

from harness import Error, acls, wait_until
from harness.groups import Group
from harness.settings import TOPIC, describe
from harness.transactions import TransactionalProducer, read_committed
from releases import sample

SAMPLES = sorted(sample.FOLDER.glob("*.tar.xz"))
assert SAMPLES


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_records_offsets_transactions_users_and_settings_are_all_there(
    path, shared_zookeeper, cleanup, tmp_path
):
    cluster = cleanup.enter_context(sample.new_cluster(tmp_path, shared_zookeeper))
    sample.unpack(path, cluster)

    cluster.start().wait_fully_replicated()

    assert cluster.consume("plain") == [*sample.PLAIN_VALUES, b"once"]
    assert Group(cluster, "readers").offsets() == {("plain", 0): 5}
    with cluster.leader("plain").connect() as admin:
        retry = admin.produce("plain", sample.IDEMPOTENT_BATCH)
        assert retry.base_offset == len(sample.PLAIN_VALUES)
        assert acls.describe(admin) == {sample.READERS_ACL}
        settings = describe(admin, TOPIC, "plain")
        assert settings["segment.bytes"].value == "1024"
        assert settings["max.message.bytes"].value == "123456"
    with cluster.leader("plain").connect(sample.READER) as reader:
        assert reader.fetch("plain").records
        assert reader.fetch("transacted").error == Error.TOPIC_AUTHORIZATION_FAILED

    successor = TransactionalProducer(cluster, "writer")
    assert successor.epoch > 0
    successor.send("transacted", b"new")
    successor.finish(committed=True)
    expected = [b"committed", b"also committed", b"new"]
    wait_until(lambda: read_committed(cluster, "transacted") == expected, "the last commit")
