"""Record batches (magic 2), written and read without the broker's code."""

import gzip
import struct
import time
from dataclasses import dataclass, field
from typing import Any, Iterable, Optional, Union

import lz4.frame
import snappy
import zstandard
from crc32c import crc32c

from harness.schema import Reader, uvarint

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
LOG_APPEND_TIME = 0x08
TRANSACTIONAL = 0x10
CONTROL = 0x20

_UNCHECKED = struct.Struct(">qiibI")  # Base offset, length, leader epoch, magic, CRC.
_CHECKED = struct.Struct(">hiqqqhii")  # From the attributes to the count.
_LENGTH_END = 12
_SNAPPY_FRAMING = b"\x82SNAPPY\0" + struct.pack(">ii", 1, 1)


@dataclass
class Record:
    value: Optional[bytes]
    key: Optional[bytes] = None
    timestamp: int = field(default_factory=lambda: int(time.time() * 1000))
    headers: list[tuple[Optional[bytes], Optional[bytes]]] = field(default_factory=list)
    offset: int = -1


@dataclass
class Batch:
    raw: bytes = field(repr=False)
    base_offset: int
    leader_epoch: int
    attributes: int
    last_offset_delta: int
    base_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    count: int

    @property
    def codec(self) -> str:
        return CODECS[self.attributes & 7]

    @property
    def records(self) -> list[Record]:
        reader = Reader(decompress(self.codec, self.raw[_UNCHECKED.size + _CHECKED.size :]))
        records = [self._read_record(Reader(_sized(reader) or b"")) for _ in range(self.count)]
        assert not reader.left, f"{reader.left} stray bytes in {self}"
        return records

    def _read_record(self, reader: Reader) -> Record:
        reader.take(1)
        timestamp = self.base_timestamp + _read_varint(reader)
        offset = self.base_offset + _read_varint(reader)
        key, value = _sized(reader), _sized(reader)
        headers = [(_sized(reader), _sized(reader)) for _ in range(_read_varint(reader))]
        return Record(value, key, timestamp, headers, offset)


def varint(value: int) -> bytes:
    return uvarint((value << 1) ^ (value >> 63))


def _read_varint(reader: Reader) -> int:
    value = reader.uvarint()
    return (value >> 1) ^ -(value & 1)


def _with_size(data: Optional[bytes]) -> bytes:
    return varint(-1) if data is None else varint(len(data)) + data


def _sized(reader: Reader) -> Optional[bytes]:
    size = _read_varint(reader)
    return None if size < 0 else reader.take(size)


def compress(codec: str, data: bytes) -> bytes:
    if codec == "gzip":
        return gzip.compress(data)
    if codec == "snappy":
        block = bytes(snappy.compress(data))
        return _SNAPPY_FRAMING + struct.pack(">i", len(block)) + block
    if codec == "lz4":
        return bytes(lz4.frame.compress(data, block_linked=False, store_size=False))
    return bytes(zstandard.compress(data)) if codec == "zstd" else data


def decompress(codec: str, data: bytes) -> bytes:
    if codec == "gzip":
        return gzip.decompress(data)
    if codec == "snappy" and data.startswith(_SNAPPY_FRAMING):
        reader, blocks = Reader(data[len(_SNAPPY_FRAMING) :]), []
        while reader.left:
            blocks.append(snappy.uncompress(reader.take(reader.unpack(">i"))))
        return b"".join(blocks)
    if codec == "snappy":
        return bytes(snappy.uncompress(data))
    if codec == "lz4":
        return bytes(lz4.frame.decompress(data))
    if codec == "zstd":
        return bytes(zstandard.ZstdDecompressor().decompressobj().decompress(data))
    return data


def encode_record(record: Record, offset_delta: int, base_timestamp: int) -> bytes:
    parts = [b"\0", varint(record.timestamp - base_timestamp), varint(offset_delta)]
    parts += [_with_size(record.key), _with_size(record.value), varint(len(record.headers))]
    parts += [_with_size(key) + _with_size(value) for key, value in record.headers]
    return _with_size(b"".join(parts))


def encode_batch(
    values: Iterable[Union[bytes, Record]], codec: str = "none", **overrides: Any
) -> bytes:
    """Builds a batch with a true CRC. Any header field, or the `payload`, can be overridden."""
    records = [value if isinstance(value, Record) else Record(value) for value in values]
    timestamps = [record.timestamp for record in records] or [-1]
    plain = b"".join(encode_record(r, delta, timestamps[0]) for delta, r in enumerate(records))
    payload: bytes = overrides.pop("payload") if "payload" in overrides else compress(codec, plain)
    header = {
        "attributes": CODECS.index(codec),
        "last_offset_delta": len(records) - 1,
        "base_timestamp": timestamps[0],
        "max_timestamp": max(timestamps),
        "producer_id": -1,
        "producer_epoch": -1,
        "base_sequence": -1,
        "count": len(records),
    }
    checked = _CHECKED.pack(*(overrides.pop(k, v) for k, v in header.items())) + payload
    prefix = {
        "base_offset": 0,
        "length": _UNCHECKED.size - _LENGTH_END + len(checked),
        "leader_epoch": -1,
        "magic": 2,
        "crc": crc32c(checked),
    }
    unchecked = _UNCHECKED.pack(*(overrides.pop(k, v) for k, v in prefix.items()))
    assert not overrides, f"a batch has no {set(overrides)}"
    return unchecked + checked


def decode_batches(data: bytes) -> list[Batch]:
    """Checks each CRC. A partial batch at the end is left out, as consumers leave it."""
    batches = []
    at = 0
    while at + _UNCHECKED.size <= len(data):
        base_offset, length, leader_epoch, magic, crc = _UNCHECKED.unpack_from(data, at)
        raw = data[at : at + _LENGTH_END + length]
        if len(raw) < _LENGTH_END + length:
            break
        assert magic == 2, f"magic {magic} at offset {base_offset}"
        assert crc == crc32c(raw[_UNCHECKED.size :]), f"wrong CRC at offset {base_offset}"
        checked = _CHECKED.unpack_from(raw, _UNCHECKED.size)
        batches.append(Batch(raw, base_offset, leader_epoch, *checked))
        at += len(raw)
    return batches


def decode_records(data: bytes) -> list[Record]:
    return [record for batch in decode_batches(data) for record in batch.records]


def decode_values(data: bytes) -> list[Optional[bytes]]:
    return [record.value for record in decode_records(data)]
