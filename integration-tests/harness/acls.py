"""ACLs, and short ways to manage them."""

from typing import Any, Iterable, NamedTuple, Optional

from harness.connection import Connection
from harness.described_apis import APIS
from harness.errors import Error

# For a cluster after require_logins().
ACLS_ON = {
    "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer",
    "super.users": "User:broker;User:admin",
}
CLUSTER_NAME = "kafka-cluster"

# By their numbers on the wire.
RESOURCES = "Unknown Any Topic Group Cluster TransactionalId DelegationToken User".split()
PATTERN_TYPES = "Unknown Any Match Literal Prefixed".split()
PERMISSIONS = "Unknown Any Deny Allow".split()
OPERATIONS = (
    "Unknown Any All Read Write Create Delete Alter Describe ClusterAction DescribeConfigs "
    "AlterConfigs IdempotentWrite CreateTokens DescribeTokens"
).split()


class Acl(NamedTuple):
    """An ACL, or a filter, in which None matches any text."""

    principal: Optional[str]
    operation: str
    resource: str
    name: Optional[str]
    pattern: str = "Literal"
    permission: str = "Allow"
    host: Optional[str] = "*"

    def creation(self) -> dict[str, Any]:
        return {
            "resource_type": RESOURCES.index(self.resource),
            "resource_name": self.name,
            "resource_pattern_type": PATTERN_TYPES.index(self.pattern),
            "principal": self.principal,
            "host": self.host,
            "operation": OPERATIONS.index(self.operation),
            "permission_type": PERMISSIONS.index(self.permission),
        }

    def filter(self) -> dict[str, Any]:
        return {
            "resource_type_filter": RESOURCES.index(self.resource),
            "resource_name_filter": self.name,
            "pattern_type_filter": PATTERN_TYPES.index(self.pattern),
            "principal_filter": self.principal,
            "host_filter": self.host,
            "operation": OPERATIONS.index(self.operation),
            "permission_type": PERMISSIONS.index(self.permission),
        }


ANY = Acl(None, "Any", "Any", None, "Any", "Any", None)


def _acl_of(fields: dict[str, Any]) -> Acl:
    return Acl(
        fields["principal"],
        OPERATIONS[fields["operation"]],
        RESOURCES[fields["resource_type"]],
        fields["resource_name"],
        PATTERN_TYPES[fields["pattern_type"]],
        PERMISSIONS[fields["permission_type"]],
        fields["host"],
    )


def try_to_create(connection: Connection, acls: Iterable[Acl]) -> list[Any]:
    creations = [acl.creation() for acl in acls]
    return list(connection.call(APIS["CreateAcls"], 3, creations=creations).results)


def create(connection: Connection, *acls: Acl) -> None:
    results = try_to_create(connection, acls)
    assert [result.error_code for result in results] == [Error.NONE] * len(acls), results


def describe(connection: Connection, like: Acl = ANY) -> set[Acl]:
    answer = connection.call(APIS["DescribeAcls"], 3, **like.filter())
    assert not answer.error_code, answer
    return {_acl_of({**pattern, **entry}) for pattern in answer.resources for entry in pattern.acls}


def delete(connection: Connection, like: Acl = ANY) -> set[Acl]:
    """Returns those that were deleted."""
    [result] = connection.call(APIS["DeleteAcls"], 3, filters=[like.filter()]).filter_results
    assert not any(part.error_code for part in [result, *result.matching_acls]), result
    return {_acl_of(found) for found in result.matching_acls}


def replace(connection: Connection, principal: str, acls: Iterable[Acl]) -> None:
    """Leaves the principal with exactly these."""
    delete(connection, ANY._replace(principal=principal))
    create(connection, *acls)
