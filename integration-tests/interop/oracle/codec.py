"""Encodes and decodes with Kafka's client library, which Codec.java wraps."""

import base64
import json
import subprocess
from pathlib import Path
from typing import Any, Mapping, Sequence

from harness.schema import Message


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Codec:
    def __init__(self, kafka_home: Path) -> None:
        source = Path(__file__).with_name("Codec.java")
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{kafka_home}/libs/*"]
        self._java = subprocess.Popen(
            ["java", *options, str(source)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        # By name, the `key` and `latest` version of each API that Kafka serves on ZooKeeper.
        self.apis: Mapping[str, Message] = self._ask(verb="apis")

    def __enter__(self) -> "Codec":
        return self

    def __exit__(self, *_: object) -> None:
        self._java.communicate()

    def encode(self, api: str, version: int, fields: Mapping[str, Any]) -> bytes:
        """Fields that the version lacks are left out, and those not given have Kafka's default."""
        key = self.apis[api].key
        return base64.b64decode(self._ask(verb="encode", key=key, version=version, fields=fields))

    def decode(self, api: str, version: int, frame: bytes) -> Any:
        return self._ask(verb="decode", key=self.apis[api].key, version=version, frame=frame)

    def records(self, values: Sequence[bytes], timestamp: int, magic: int, codec: str) -> bytes:
        order = {"values": values, "timestamp": timestamp, "magic": magic, "codec": codec}
        return base64.b64decode(self._ask(verb="records", **order))

    def _ask(self, **order: Any) -> Any:
        assert self._java.stdin and self._java.stdout
        self._java.stdin.write(json.dumps(order, default=_base64).encode() + b"\n")
        self._java.stdin.flush()
        reply = json.loads(self._java.stdout.readline(), object_hook=Message)
        assert "result" in reply, f"{reply.failure}, on {str(order)[:500]}"
        return reply.result
