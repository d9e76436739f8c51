"""Finds where two answers differ."""

import json
import re
from typing import Any, Iterator, NamedTuple

ABSENT = "<absent>"

# The protocol gives no meaning to the order of structs, so they are paired by these fields.
_IDENTITIES = (
    "name topic topic_name resource_type resource_name topic_id group_id member_id key api_key "
    "transactional_id partition partition_index partition_id user mechanism index source offset"
).split()
# We word these ourselves. Where Kafka has one, so must we.
_TEXTS = ("error_message", "batch_index_error_message", "documentation")


class Mismatch(NamedTuple):
    path: str
    kafka: Any
    ours: Any


def _by_identity(structs: list[dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for struct in sorted(structs, key=lambda struct: struct.get("error_code", 0)):
        identity = ",".join(str(struct[name]) for name in _IDENTITIES if name in struct)
        while f"[{identity}]" in found:
            identity += "'"
        found[f"[{identity}]"] = struct
    return found


def _holds_structs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def mismatches(kafka: Any, ours: Any, path: str = "") -> Iterator[Mismatch]:
    if _holds_structs(kafka) and _holds_structs(ours):
        yield from mismatches(_by_identity(kafka), _by_identity(ours), path)
    elif isinstance(kafka, dict) and isinstance(ours, dict):
        for key in {**kafka, **ours}:
            if key in _TEXTS and (ours.get(key) or not kafka.get(key)):
                continue
            inner = path + key if key.startswith("[") or not path else f"{path}.{key}"
            yield from mismatches(kafka.get(key, ABSENT), ours.get(key, ABSENT), inner)
    elif kafka != ours:
        yield Mismatch(path, kafka, ours)


def brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) < 300 else text[:300] + "..."


def summarize(reports: list[str]) -> str:
    """Of the reports about one field of one request, shows the first and lists the versions."""
    alike: dict[str, list[str]] = {}
    for report in reports:
        subject = re.sub(r"^v\d+|\[[^]]*\]", "", report.partition(": Kafka ")[0])
        alike.setdefault(subject, []).append(report)
    return "\n".join(
        f"{each[0]} (in {' '.join(dict.fromkeys(report.split()[0] for report in each))})"
        for each in alike.values()
    )
