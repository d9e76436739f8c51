"""One broker with ACLs on, and something of every kind on it to read or to damage."""

from dataclasses import dataclass, replace
from typing import Any, Mapping

from harness import acls
from harness.cluster import Cluster
from harness.groups import Group
from harness.logins import Login
from harness.transactions import TransactionalProducer

GUEST = Login.of("guest")
GUEST_PRINCIPAL = "User:guest"
# Each name, and each value that is stored, begins with this.
SECRET = "classified"


@dataclass(frozen=True)
class Scene:
    topic_id: bytes
    log_dir: str
    member: Mapping[str, Any]
    producer: Mapping[str, Any]
    broker_epoch: int
    controller_epoch: int
    topic: str = f"{SECRET}-topic"
    group: str = f"{SECRET}-group"
    idle_group: str = f"{SECRET}-idle"
    transactional_id: str = f"{SECRET}-id"
    user: str = f"{SECRET}-user"

    @staticmethod
    def set_on(cluster: Cluster) -> "Scene":
        """Starts a cluster of one broker that was made with `start=False`."""
        broker = cluster[1]
        broker.settings.update(acls.ACLS_ON)
        broker.settings["group.max.session.timeout.ms"] = session_ms = 3_600_000
        cluster.require_logins([GUEST.user])
        cluster.store_user(Login.of(Scene.user, "SCRAM-SHA-256"))
        cluster.start().create_topic(Scene.topic)
        cluster.produce(Scene.topic, [f"{SECRET} record"])
        for name in Scene.group, Scene.idle_group:
            Group(cluster, name).commit(Scene.topic, {0: 1})
        member = Group(cluster, Scene.group).join_alone(session_timeout_ms=session_ms)
        producer = TransactionalProducer(cluster, Scene.transactional_id, timeout_ms=900_000)
        producer.send(Scene.topic, f"{SECRET} and open".encode())
        with broker.connect() as admin:
            acls.create(admin, acls.Acl(f"User:{Scene.user}", "Read", "Topic", Scene.topic))
            topic_id = admin.topic_metadata(Scene.topic).topic_id
        return Scene(
            topic_id,
            str(broker.data_dir),
            {"member_id": member["member_id"], "generation_id": member["generation"]},
            {"producer_id": producer.producer_id, "producer_epoch": producer.epoch},
            cluster.broker_epoch(broker),
            cluster.znodes.json("/controller_epoch"),
        )

    def renamed(self, prefix: str) -> "Scene":
        """With names that nothing has."""
        names = ("topic", "group", "idle_group", "transactional_id", "user")
        return replace(self, **{n: getattr(self, n).replace(SECRET, prefix) for n in names})

    def outdated(self) -> "Scene":
        """With epochs that make the broker ignore what brokers alone may send."""
        return replace(self, broker_epoch=0, controller_epoch=0)
