"""Every API as wire/schemas describes it, under Kafka's names, for tests that go through them all.

These cannot find a fault in a schema, as the ones written out in this package can.
"""

import ast
from typing import Any

from harness.broker import ROOT
from harness.schema import Api, Field, parse_schema

_NEVER = 1 << 15
_PLAIN_TYPES = "bool int8 int16 uint16 int32 int64 float64 uuid string bytes".split()
_WORDS = {"null": None, "true": True, "false": False}


class DescribedApi(Api):
    def __init__(self, name: str, options: dict[str, str]) -> None:
        flexible = int(options["flexible"].rstrip("+")) if "flexible" in options else _NEVER
        super().__init__(int(options["key"]), flexible, "", "")
        self.name = name
        self.latest = int(options["latest"])


def _literal(text: str) -> Any:
    return _WORDS[text] if text in _WORDS else ast.literal_eval(text)


def _field(name: str, kind: str, options: list[str], structs: dict[str, list[Field]]) -> Field:
    element = kind.removeprefix("[]").replace("records", "bytes")
    is_array, is_struct = kind.startswith("[]"), element not in _PLAIN_TYPES
    ours = "[]" * is_array + ("" if is_struct else element) or "{}"
    alike = [option for option in options if option[0].isdigit() or option.startswith("tag=")]
    [field] = parse_schema(" ".join([name, ours, *alike]))
    if is_struct:
        field.fields = structs.setdefault(element, [])
    for option in options:
        field.nullable |= option.startswith("nullable")
        if option.startswith("default="):
            field.default = _literal(option.removeprefix("default="))
    return field


def _read(text: str) -> list[DescribedApi]:
    found: list[DescribedApi] = []
    structs: dict[str, list[Field]] = {}
    open_structs: list[list[Field]] = []
    for line in text.splitlines():
        words = line.partition("#")[0].split()
        depth = (len(line) - len(line.lstrip())) // 4
        if words and depth:
            field = _field(words[0], words[1], words[2:], structs)
            open_structs[depth - 1].append(field)
            open_structs[depth:] = [field.fields]
        elif words and words[0] == "api":
            found.append(DescribedApi(words[1], dict(word.split("=") for word in words[2:])))
        elif words:
            structs, open_structs = {}, [[] if words[0] == "record" else getattr(found[-1], line)]
    return found


APIS = {
    api.name: api
    for path in sorted((ROOT / "wire/schemas").glob("*.schema"))
    for api in _read(path.read_text())
}
