"""Certificate authorities, and the keys and stores that they give to brokers and clients."""

import ipaddress
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Optional, Sequence, Union

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

from harness.ports import LOOPBACK

Key = Union[ec.EllipticCurvePrivateKey, rsa.RSAPrivateKey]


def _protection(password: Optional[str]) -> serialization.KeySerializationEncryption:
    if password is None:
        return serialization.NoEncryption()
    return serialization.BestAvailableEncryption(password.encode())


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


@dataclass
class Identity:
    """A key and its chain, own certificate first. `path` holds them all as PEM."""

    key: Key
    chain: list[x509.Certificate]
    path: Path

    def key_pem(self, password: Optional[str] = None) -> str:
        protection = _protection(password)
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, protection).decode()

    def chain_pem(self) -> str:
        return "".join(link.public_bytes(Encoding.PEM).decode() for link in self.chain)

    def pkcs12(self, password: str) -> Path:
        path = self.path.with_suffix(".p12")
        own, *issuers = self.chain
        protection = _protection(password)
        path.write_bytes(
            pkcs12.serialize_key_and_certificates(b"key", self.key, own, issuers, protection)
        )
        return path


class Authority:
    """A root, or with `parent` an intermediate. `path` holds the root's certificate as PEM."""

    def __init__(
        self, folder: Path, name: str = "Test CA", parent: Optional["Authority"] = None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        is_authority = x509.BasicConstraints(ca=True, path_length=None)
        self.certificate = (parent or self)._sign(self._name, self._key, [is_authority], days=2)
        self._intermediates: list[x509.Certificate] = (
            [self.certificate, *parent._intermediates] if parent else []
        )
        self.path: Path = parent.path if parent else folder / f"ca-{self._serial()}.pem"
        if not parent:
            self.path.write_bytes(self.certificate.public_bytes(Encoding.PEM))

    def _serial(self) -> str:
        return f"{self.certificate.serial_number:x}"[:8]

    def _sign(
        self, subject: x509.Name, key: Key, extensions: Sequence[x509.ExtensionType], days: int
    ) -> x509.Certificate:
        now = datetime.now(timezone.utc)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=7),
            now + timedelta(days=days),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256())

    def issue(
        self,
        subject: Union[str, x509.Name],
        hosts: Sequence[str] = (LOOPBACK, "localhost"),
        days: int = 1,
        key: Optional[Key] = None,
    ) -> Identity:
        """`subject` is like "CN=alice,O=Example". With negative `days` it has expired."""
        key = key or ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string(subject) if isinstance(subject, str) else subject
        names = [x509.SubjectAlternativeName(map(_host_name, hosts))] if hosts else []
        own = self._sign(name, key, names, days)
        path = self.folder / f"{own.serial_number:x}.pem"
        identity = Identity(key, [own, *self._intermediates], path)
        path.write_text(identity.key_pem() + identity.chain_pem())
        return identity

    def java_settings(self, identity: Optional[Identity] = None) -> dict[str, object]:
        """For a broker or a Java client that trusts this authority."""
        trust = {"ssl.truststore.type": "PEM", "ssl.truststore.location": self.path}
        if not identity:
            return trust
        return {**trust, "ssl.keystore.type": "PEM", "ssl.keystore.location": identity.path}

    def librdkafka_settings(self, identity: Optional[Identity] = None) -> dict[str, object]:
        trust: dict[str, object] = {"ssl.ca.location": str(self.path)}
        if not identity:
            return trust
        own = str(identity.path)
        return {**trust, "ssl.key.location": own, "ssl.certificate.location": own}

    def context(self, identity: Optional[Identity] = None) -> ssl.SSLContext:
        """For a Connection."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.path)
        if identity:
            context.load_cert_chain(identity.path)
        return context
