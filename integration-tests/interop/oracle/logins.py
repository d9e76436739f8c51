"""Scenarios for SCRAM's users, and for logins on a listener that has none."""

from typing import Any

from harness.logins import SCRAM_256, SCRAM_512, Login
from interop.oracle.side import Side, scenario


def upsertion(name: str, mechanism: str = SCRAM_256, /, **fields: Any) -> dict[str, Any]:
    return {**Login.of(name, mechanism).upsertion(), **fields}


@scenario("SaslHandshake")
def handshake(side: Side) -> None:
    side.ask("without SASL", mechanism="PLAIN")


@scenario("SaslAuthenticate")
def authenticate(side: Side) -> None:
    side.ask("without SASL", auth_bytes=b"\0a\0b")


@scenario("DescribeUserScramCredentials")
def describe_users(side: Side) -> None:
    name = side.name("a b/*")
    side.ask("all of none", users=None)
    both = [upsertion(name), upsertion(name, SCRAM_512, iterations=8192)]
    side.call("AlterUserScramCredentials", upsertions=both)
    side.ask("all", users=None)
    side.ask("an empty list", users=[])
    side.ask("named", users=[{"name": each} for each in (name, "absent", "")])
    side.ask("twice", users=[{"name": each} for each in (name, name, "absent", "absent")])


@scenario("AlterUserScramCredentials")
def alter_users(side: Side) -> None:
    def ask(label: str, **changes: Any) -> None:
        side.ask(label, **changes)
        after = side.call("DescribeUserScramCredentials", users=[{"name": name}])
        side.keep(f"after {label}", after)

    name = side.name("user")
    first, second = ({"name": name, "mechanism": mechanism} for mechanism in (1, 2))
    ask("nothing")
    ask("deleting what is absent", deletions=[first])
    ask("a new user", upsertions=[upsertion(name)])
    ask("twice", upsertions=[upsertion(name)] * 2)
    ask("deleted and set", deletions=[first], upsertions=[upsertion(name)])
    ask("half bad", deletions=[second], upsertions=[upsertion(name, iterations=5000)])
    ask("one for the other", deletions=[first], upsertions=[upsertion(name, SCRAM_512)])
    for iterations in (-1, 0, 4095, 16384, 16385):
        ask(f"{iterations} iterations", upsertions=[upsertion(name, iterations=iterations)])
    for mechanism in (0, 3):
        ask(f"mechanism {mechanism}", upsertions=[upsertion(name, mechanism=mechanism)])
        ask(f"deleting mechanism {mechanism}", deletions=[{**first, "mechanism": mechanism}])
    ask("no name", upsertions=[upsertion("")])
    side.ask("a short hash", upsertions=[upsertion(name, salted_password=b"x")])
    ask("deleting both", deletions=[first, second])
