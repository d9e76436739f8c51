"""Overhears in which versions brokers send each other requests."""

import struct
from typing import Callable, Iterable

from harness.broker import Broker
from harness.proxy import Proxy

_NAMES = {
    1: "Fetch",
    4: "LeaderAndIsr",
    5: "StopReplica",
    6: "UpdateMetadata",
    7: "ControlledShutdown",
    56: "AlterPartition",
    67: "AllocateProducerIds",
}

Heard = dict[str, set[int]]


def _row(*versions: int) -> Heard:
    return {name: {version} for name, version in zip(_NAMES.values(), versions)}


# What Kafka 3.9 sends, in the order above. The interop tests hold it to that.
VERSIONS_BY_PROTOCOL = {
    "2.8": _row(12, 5, 3, 7, 3, 3),
    "3.3": _row(13, 6, 3, 7, 3, 3, 0),
    "3.9": _row(17, 7, 4, 8, 3, 3, 0),
}


def overhear_versions(brokers: Iterable[Broker], new_proxy: Callable[[int], Proxy]) -> Heard:
    """Before the start: puts proxies between the brokers. The result fills as requests pass."""
    heard: Heard = {}

    def note(frame: bytes) -> bool:
        key, version = struct.unpack_from(">hh", frame)
        if key in _NAMES:
            heard.setdefault(_NAMES[key], set()).add(version)
        return True

    for broker in brokers:
        proxy = new_proxy(broker.add_listener("INNER"))
        proxy.on_request = note
        broker.settings["inter.broker.listener.name"] = "INNER"
        advertised = f"PLAINTEXT://{broker.address},INNER://{proxy.address}"
        broker.settings["advertised.listeners"] = advertised
    return heard
