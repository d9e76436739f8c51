"""Records the sample of this release. One that exists is never replaced."""

import tempfile
from pathlib import Path

from harness import Cluster, Error, ZooKeeper, acls, clients
from harness.broker import BUILD
from harness.groups import Group
from harness.records import CODECS, encode_batch
from harness.settings import BROKER, alter
from harness.transactions import TransactionalProducer
from releases import sample


def fill(cluster: Cluster) -> None:
    cluster.create_topic("plain", assignment=[[1, 2]], settings={"segment.bytes": 1024})
    cluster.create_topic("transacted", assignment=[[2, 1]])
    with cluster[1].connect() as admin:
        for number, value in enumerate(sample.PLAIN_VALUES):
            batch = encode_batch([value], CODECS[number % len(CODECS)])
            assert admin.produce("plain", batch).error == Error.NONE
        assert admin.produce("plain", sample.IDEMPOTENT_BATCH).error == Error.NONE
        acls.create(admin, sample.READERS_ACL)
        assert not alter(admin, BROKER, "", {"message.max.bytes": "123456"}).error
    Group(cluster, "readers").commit("plain", {0: 5})

    producer = TransactionalProducer(cluster, "writer")
    for value, committed in (b"committed", True), (b"aborted", False), (b"also committed", True):
        producer.send("transacted", value)
        producer.finish(committed)
    producer.send("transacted", b"open")


def main() -> None:
    release = clients.run(BUILD / "odradek-broker", "--version").stdout.split()[1]
    path = sample.FOLDER / f"{release}.tar.xz"
    if path.exists():
        raise SystemExit(f"{path} exists; raise the version in wire/base/release.h first")
    with tempfile.TemporaryDirectory() as name, ZooKeeper(Path(name)) as zookeeper:
        with sample.new_cluster(Path(name), zookeeper.start()) as cluster:
            cluster.store_user(sample.READER)
            fill(cluster.start())
            # One after the other, which leaves the first on record as eligible.
            cluster[2].stop()
            cluster[1].stop()
            sample.pack(cluster, path)


main()
