"""Real ZooKeeper servers and broker processes, and the clients that drive them.

The tests, the chaos run and the benchmark share it. docs/testing.md shows its use.
"""

from harness.broker import Broker, kafka_home
from harness.cluster import Cluster
from harness.connection import Connection
from harness.errors import Error
from harness.logins import Login
from harness.ports import free_port
from harness.proxy import Proxy
from harness.waiting import holds_for, wait_until
from harness.zookeeper import ZooKeeper

__all__ = [
    "Broker",
    "Cluster",
    "Connection",
    "Error",
    "Login",
    "Proxy",
    "ZooKeeper",
    "free_port",
    "holds_for",
    "kafka_home",
    "wait_until",
]
