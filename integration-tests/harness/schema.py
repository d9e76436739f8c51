"""Kafka's message encoding. It shares nothing with the broker's codec, so each checks the other.

A schema has a line per field, and indents the fields of a struct:

    name type [versions] [tag=N] [=default]

Types are int8 to int64, uint16, float64, bool, uuid, string, bytes, {} for a struct, and []type
or [] for an array of values or of structs. A trailing ? allows null, and makes it the default.
Versions are 3+, 0-12 or 5.
"""

import ast
import struct
import textwrap
from dataclasses import dataclass, field
from typing import Any, Mapping, Optional

_FIXED = {
    "int8": ">b",
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "int64": ">q",
    "float64": ">d",
    "bool": ">?",
    "uuid": "16s",
}
_EMPTY = {"string": "", "bytes": b"", "uuid": bytes(16), "bool": False}


class Message(dict[str, Any]):
    """A decoded struct. Fields read as attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no {name} in {self}") from None


@dataclass
class Field:
    name: str
    type: str
    nullable: bool
    default: Any
    versions: range = range(1 << 15)
    tag: Optional[int] = None
    fields: list["Field"] = field(default_factory=list)


def parse_schema(text: str) -> list[Field]:
    top: list[Field] = []
    open_structs = [(-1, top)]
    for line in filter(str.strip, textwrap.dedent(text).splitlines()):
        depth = len(line) - len(line.lstrip())
        while open_structs[-1][0] >= depth:
            open_structs.pop()
        parsed = _parse_field(*line.split())
        open_structs[-1][1].append(parsed)
        open_structs.append((depth, parsed.fields))
    return top


def _parse_field(name: str, kind: str, *options: str) -> Field:
    nullable = kind.endswith("?")
    empty = [] if kind.startswith("[]") else {} if kind == "{}" else _EMPTY.get(kind, 0)
    parsed = Field(name, kind.rstrip("?"), nullable, None if nullable else empty)
    for option in options:
        if option.startswith("="):
            parsed.default = ast.literal_eval(option[1:])
        elif option.startswith("tag="):
            parsed.tag = int(option[4:])
        elif option.endswith("+"):
            parsed.versions = range(int(option[:-1]), 1 << 15)
        else:
            first, _, last = option.partition("-")
            parsed.versions = range(int(first), int(last or first) + 1)
    return parsed


def uvarint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


class Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int) -> bytes:
        assert 0 <= size <= self.left, f"{size} bytes wanted at {self._at}, {self.left} left"
        self._at += size
        return self._data[self._at - size : self._at]

    def unpack(self, layout: str) -> Any:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))[0]

    def uvarint(self) -> int:
        value = shift = 0
        while True:
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value


@dataclass
class Codec:
    """Encodes and decodes one version. Decoding is strict: an unknown tag or a stray null fails."""

    version: int
    flexible: bool

    def encode(self, fields: list[Field], values: Mapping[str, Any]) -> bytes:
        unknown = set(values) - {f.name for f in fields}
        assert not unknown, f"the schema has no {unknown}"
        present = [f for f in fields if self.version in f.versions]
        out = [self._encode(f, values.get(f.name, f.default)) for f in present if f.tag is None]
        if self.flexible:
            tagged = {f.tag: f for f in present if f.tag is not None and f.name in values}
            out.append(uvarint(len(tagged)))
            for tag, f in sorted(tagged.items()):
                data = self._encode(f, values[f.name])
                out += [uvarint(tag), uvarint(len(data)), data]
        return b"".join(out)

    def decode(self, fields: list[Field], reader: Reader) -> Message:
        present = [f for f in fields if self.version in f.versions]
        message = Message((f.name, self._decode(f, reader)) for f in present if f.tag is None)
        for _ in range(reader.uvarint() if self.flexible else 0):
            tag = reader.uvarint()
            known = [f for f in present if f.tag == tag]
            assert known, f"unknown tag {tag} after {message}"
            inner = Reader(reader.take(reader.uvarint()))
            message[known[0].name] = self._decode(known[0], inner)
            assert not inner.left, f"{inner.left} stray bytes in {known[0].name}"
        return message

    def _encode(self, f: Field, value: Any, kind: str = "") -> bytes:
        kind = kind or f.type
        if kind in _FIXED:
            return struct.pack(_FIXED[kind], value)
        if kind == "{}":
            return self.encode(f.fields, value)
        data = value.encode() if isinstance(value, str) else value
        size = -1 if data is None else len(data)
        prefix = uvarint(size + 1) if self.flexible else struct.pack(_size_layout(kind), size)
        if kind.startswith("[]"):
            return prefix + b"".join(self._encode(f, v, kind[2:] or "{}") for v in data or ())
        return prefix + (data or b"")

    def _decode(self, f: Field, reader: Reader, kind: str = "") -> Any:
        kind = kind or f.type
        if kind in _FIXED:
            return reader.unpack(_FIXED[kind])
        if kind == "{}":
            return self.decode(f.fields, reader)
        size = reader.uvarint() - 1 if self.flexible else reader.unpack(_size_layout(kind))
        if size < 0:
            assert f.nullable, f"{f.name} is null"
            return None
        if kind.startswith("[]"):
            return [self._decode(f, reader, kind[2:] or "{}") for _ in range(size)]
        return reader.take(size).decode() if kind == "string" else reader.take(size)


def _size_layout(kind: str) -> str:
    return ">h" if kind == "string" else ">i"


class Api:
    """One API: its key, its first flexible version, and the schemas of both directions."""

    def __init__(self, key: int, flexible: int, request: str, response: str) -> None:
        self.key = key
        self.flexible = flexible
        self.request = parse_schema(request)
        self.response = parse_schema(response)

    def codec(self, version: int) -> Codec:
        return Codec(version, version >= self.flexible)
