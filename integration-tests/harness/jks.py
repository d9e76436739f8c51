"""Writes Java's key store format without a JVM. An interop test has keytool read the result."""

import os
import struct
from hashlib import sha1
from typing import Optional, Sequence

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness.certificates import Identity

_KEY_PROTECTION = bytes.fromhex("300e060a2b060104012a021101010500")


def _der(tag: int, body: bytes) -> bytes:
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8, "big")
    return bytes([tag]) + (size if len(body) < 128 else bytes([128 + len(size)]) + size) + body


def _text(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()


def _sized(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def _certificate(certificate: x509.Certificate) -> bytes:
    return _text("X.509") + _sized(certificate.public_bytes(Encoding.DER))


def _entry(tag: int, alias: str) -> bytes:
    return struct.pack(">I", tag) + _text(alias) + bytes(8)


def _key_entry(identity: Identity, password: bytes) -> bytes:
    key = identity.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    pads = [os.urandom(20)]
    while 20 * (len(pads) - 1) < len(key):
        pads.append(sha1(password + pads[-1]).digest())
    hidden = bytes(a ^ b for a, b in zip(key, b"".join(pads[1:])))
    sealed = _der(4, pads[0] + hidden + sha1(password + key).digest())
    chain = struct.pack(">I", len(identity.chain)) + b"".join(map(_certificate, identity.chain))
    return _entry(1, "key") + _sized(_der(0x30, _KEY_PROTECTION + sealed)) + chain


def jks(
    password: str,
    identity: Optional[Identity] = None,
    trusted: Sequence[x509.Certificate] = (),
    key_password: Optional[str] = None,
) -> bytes:
    entries = [_entry(2, f"ca{i}") + _certificate(each) for i, each in enumerate(trusted)]
    if identity:
        entries.append(_key_entry(identity, (key_password or password).encode("utf-16-be")))
    body = struct.pack(">III", 0xFEEDFEED, 2, len(entries)) + b"".join(entries)
    return body + sha1(password.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()
