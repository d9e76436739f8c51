"""Follows a partition's state znode as it changes, and checks what may never happen to it."""

import json
from typing import Any, Optional

from harness.cluster import Cluster, state_path


class StateWatch:
    """ZooKeeper may fold quick changes into one, so `states` can skip versions."""

    def __init__(self, cluster: Cluster, topic: str, partition: int = 0) -> None:
        self.states: list[dict[str, Any]] = []
        cluster.znodes.client.DataWatch(state_path(topic, partition), self._changed)

    def _changed(self, data: Optional[bytes], stat: Any) -> None:
        # A reconnect may land on a server that trails the last one.
        if data and not (self.states and stat.version <= self.states[-1]["znode_version"]):
            self.states.append({**json.loads(data), "znode_version": stat.version})

    @property
    def leader_changes(self) -> int:
        leaders = [state["leader"] for state in self.states if state["leader"] >= 0]
        return sum(old != new for old, new in zip(leaders, leaders[1:]))

    def verify(self) -> None:
        states = list(self.states)
        assert states, "the state znode was never seen"
        for state in states:
            assert state["leader"] in (-1, *state["isr"]), f"a leader outside its ISR: {state}"
        for old, new in zip(states, states[1:]):
            change = f"{old} became {new}"
            assert new["controller_epoch"] >= old["controller_epoch"], change
            assert new["leader_epoch"] >= old["leader_epoch"], change
            assert (
                new["leader"] == old["leader"] or new["leader_epoch"] > old["leader_epoch"]
            ), change
