"""Users and their logins, with a SCRAM client that shares nothing with the broker's."""

import hashlib
import hmac
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable

from harness.connection import Connection
from harness.errors import Error
from harness.login_apis import SASL_AUTHENTICATE, SASL_HANDSHAKE
from harness.schema import Message

PLAIN, SCRAM_256, SCRAM_512 = MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
PLAIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule"
ITERATIONS = 4096


class LoginRefused(Exception):
    def __init__(self, response: Message) -> None:
        super().__init__(response)
        self.response = response


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


@dataclass(frozen=True)
class Login:
    user: str
    password: str
    mechanism: str = PLAIN

    @staticmethod
    def of(user: str, mechanism: str = PLAIN) -> "Login":
        """With the password that the harness gives its users."""
        return Login(user, f"{user}-secret", mechanism)

    def jaas(self, plain_users: Iterable[str] = ()) -> str:
        module = PLAIN_MODULE if self.mechanism == PLAIN else SCRAM_MODULE
        users = "".join(f' user_{user}="{Login.of(user).password}"' for user in plain_users)
        return f'{module} required username="{self.user}" password="{self.password}"{users};'

    def librdkafka_settings(self) -> dict[str, object]:
        return {
            "sasl.mechanism": self.mechanism,
            "sasl.username": self.user,
            "sasl.password": self.password,
        }

    def java_settings(self, protocol: str = "SASL_PLAINTEXT") -> dict[str, object]:
        return {
            "security.protocol": protocol,
            "sasl.mechanism": self.mechanism,
            "sasl.jaas.config": self.jaas(),
        }

    def write_java_settings(self, folder: Path) -> Path:
        """For --command-config."""
        path = folder / f"{self.user}-{self.mechanism}.properties"
        path.write_text("".join(f"{k}={v}\n" for k, v in self.java_settings().items()))
        return path

    def upsertion(self, salt: bytes = b"salt", iterations: int = ITERATIONS) -> dict[str, Any]:
        """For AlterUserScramCredentials."""
        return {
            "name": self.user,
            "mechanism": MECHANISMS.index(self.mechanism),
            "iterations": iterations,
            "salt": salt,
            "salted_password": self._salted(salt, iterations),
        }

    def credential(self, salt: bytes = b"salt", iterations: int = ITERATIONS) -> str:
        """As ZooKeeper holds it."""
        _, stored_key, server_key = self._keys(salt, iterations)
        return (
            f"salt={_base64(salt)},stored_key={_base64(stored_key)},"
            f"server_key={_base64(server_key)},iterations={iterations}"
        )

    def on(self, connection: Connection, version: int = 2) -> Message:
        """Logs in and returns the last response, or raises LoginRefused."""
        responses = [connection.call(SASL_HANDSHAKE, 1, mechanism=self.mechanism)]

        def trade(token: bytes) -> bytes:
            if responses[-1].error == Error.NONE:
                responses.append(connection.call(SASL_AUTHENTICATE, version, token=token))
            if responses[-1].error != Error.NONE:
                raise LoginRefused(responses[-1])
            return bytes(responses[-1].token)

        self.exchange(trade)
        return responses[-1]

    def exchange(self, trade: Callable[[bytes], bytes]) -> None:
        """Runs the mechanism. `trade` sends a token, and returns the broker's."""
        if self.mechanism == PLAIN:
            assert trade(f"\0{self.user}\0{self.password}".encode()) == b""
            return
        nonce = secrets.token_hex(12)
        first = f"n={self.user.replace('=', '=3D').replace(',', '=2C')},r={nonce}"
        challenge = trade(f"n,,{first}".encode()).decode()
        asked = {part[0]: part[2:] for part in challenge.split(",")}
        assert asked["r"].startswith(nonce)
        client_key, stored_key, server_key = self._keys(b64decode(asked["s"]), int(asked["i"]))
        final = f"c=biws,r={asked['r']}"
        transcript = f"{first},{challenge},{final}".encode()
        proof = bytes(a ^ b for a, b in zip(client_key, self._sign(stored_key, transcript)))
        verdict = trade(f"{final},p={_base64(proof)}".encode())
        assert verdict.decode() == f"v={_base64(self._sign(server_key, transcript))}"

    @property
    def _digest(self) -> str:
        return "sha" + self.mechanism[-3:]

    def _sign(self, key: bytes, data: bytes) -> bytes:
        return hmac.digest(key, data, self._digest)

    def _salted(self, salt: bytes, iterations: int) -> bytes:
        return hashlib.pbkdf2_hmac(self._digest, self.password.encode(), salt, iterations)

    def _keys(self, salt: bytes, iterations: int) -> tuple[bytes, bytes, bytes]:
        salted = self._salted(salt, iterations)
        client_key = self._sign(salted, b"Client Key")
        stored_key = hashlib.new(self._digest, client_key).digest()
        return client_key, stored_key, self._sign(salted, b"Server Key")


def listener_settings(listener: str, users: Iterable[str], own: Login) -> dict[str, object]:
    """Offers every mechanism. `users` are PLAIN's, and `own` is the broker's login."""
    prefix = f"listener.name.{listener.lower()}"
    return {
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "sasl.mechanism.inter.broker.protocol": own.mechanism,
        **{
            f"{prefix}.{mechanism.lower()}.sasl.jaas.config": Login(
                own.user, own.password, mechanism
            ).jaas(users if mechanism == PLAIN else ())
            for mechanism in MECHANISMS
        },
    }
