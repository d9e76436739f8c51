"""What a sample holds, and how it is packed: two brokers' log directories and their znodes."""

import io
import json
import tarfile
from pathlib import Path

from harness import Cluster, ZooKeeper
from harness.acls import ACLS_ON, Acl
from harness.logins import Login
from harness.records import Record, encode_batch

FOLDER = Path(__file__).parent
READER = Login.of("reader", "SCRAM-SHA-512")
READERS_ACL = Acl("User:reader", "Read", "Topic", "plain")
PLAIN_VALUES = [f"record {number}".encode() * 20 for number in range(12)]
# Dated 2100, so that its producer does not expire.
IDEMPOTENT_BATCH = encode_batch(
    [Record(b"once", timestamp=4_102_444_800_000)],
    producer_id=7777,
    producer_epoch=0,
    base_sequence=0,
)

_ZNODES = "znodes.json"
_SETTINGS: dict[str, object] = {
    **ACLS_ON,
    "min.insync.replicas": 2,
    "log.retention.ms": -1,
    "offsets.retention.minutes": 2**31 - 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
}


def new_cluster(folder: Path, zookeeper: ZooKeeper) -> Cluster:
    return Cluster(folder, zookeeper, 2, _SETTINGS).require_logins()


def pack(cluster: Cluster, path: Path) -> None:
    """Of a cluster that has stopped."""
    znodes = {
        name: {"data": (data or b"").decode(), "version": cluster.znodes.stat(name).version}
        for name, data in cluster.znodes.tree().items()
        if name != "/"
    }
    files = {_ZNODES: json.dumps(znodes, indent=1).encode()}
    for broker in cluster.brokers:
        files.update((f"{broker.id}/{name}", data) for name, data in broker.files().items())
    with tarfile.open(path, "w:xz") as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def _restore_znodes(cluster: Cluster, text: bytes) -> None:
    """With their versions, which serve as epochs."""
    for name, znode in json.loads(text).items():
        for _ in range(znode["version"] + 1):
            cluster.znodes.write(name, znode["data"].encode())


def unpack(path: Path, cluster: Cluster) -> None:
    """Into a cluster that has never started."""
    with tarfile.open(path) as archive:
        for entry in archive:
            content = archive.extractfile(entry)
            assert content
            if entry.name == _ZNODES:
                _restore_znodes(cluster, content.read())
                continue
            broker_id, _, name = entry.name.partition("/")
            target = cluster[int(broker_id)].data_dir / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.read())
