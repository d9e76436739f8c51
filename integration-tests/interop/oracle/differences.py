"""Where we mean to answer differently from Kafka. docs/compatibility.md is generated from this.

The oracle fails on any other difference, and on an entry that no longer occurs.
"""

import re
from typing import NamedTuple


class Difference(NamedTuple):
    api: str
    pattern: str  # Matches the start of the oracle's report of it, after the API's name.
    what: str
    why: str

    def covers(self, report: str) -> bool:
        return re.match(self.pattern, report) is not None


_UNCAUGHT = "Kafka's UNKNOWN_SERVER_ERROR comes from an uncaught exception"
_BOUNDED = "A short request cannot make the broker build a huge reply"

DIFFERENCES = [
    Difference(
        "AlterClientQuotas",
        r"v\d not enforced: ",
        "A quota of 0, on an address or on mutations is INVALID_REQUEST",
        "It would not be [enforced](quotas.md)",
    ),
    Difference(
        "AlterUserScramCredentials",
        r"v0 a short hash: .*error_code: Kafka 0, ours 93",
        "A salted password of the wrong length is UNACCEPTABLE_CREDENTIAL",
        "Kafka stores it, and nobody can log in with it",
    ),
    Difference(
        "ApiVersions",
        r'v\d a client: api_keys\[(3[89]|4[01]|5[78]|6[89])\]: .* ours "<absent>"',
        "Leaves out the APIs that are [missing](#what-is-missing), and Envelope",
        "We advertise only what works",
    ),
    Difference(
        "CreateTopics",
        r"v\d placed nowhere: ",
        "An empty list of replicas is INVALID_REPLICA_ASSIGNMENT",
        "Kafka creates a partition that can never have a leader, and times out",
    ),
    Difference(
        "CreateTopics",
        r'v\d a name twice: topics\[twice.*\'\]: .* ours "<absent>"',
        "A name that is given twice is refused once, not twice",
        "Clients look results up by name",
    ),
    Difference(
        "DescribeClientQuotas",
        r"v\d an unknown match[^:]*: error_code: Kafka -1, ours 42",
        "An unknown match type is INVALID_REQUEST",
        _UNCAUGHT,
    ),
    Difference(
        "DescribeConfigs",
        r"v0 .*\.is_default: Kafka false, ours true",
        "Version 0 sets `is_default` on defaults",
        "Kafka never sets it, so old tools show every default as an override",
    ),
    Difference(
        "DescribeGroups",
        r'v\d a group twice: groups\[plain\'\]: .* ours "<absent>"',
        "A group that is named twice is described once",
        _BOUNDED,
    ),
    Difference(
        "ElectLeaders",
        r"v[12] an unknown kind: ",
        "An unknown election type is INVALID_REQUEST",
        _UNCAUGHT,
    ),
    Difference(
        "Fetch",
        r"v[0-3] (zstd|conversion is off): .*records: Kafka null, ours \[\]",
        "Up to version 3, records that cannot be converted are empty, not null",
        "Some clients fail to parse null records",
    ),
    Difference(
        "Fetch",
        r'v[23] [^:]*: .*records\[.*,(9|1[013])\]: Kafka "<absent>"'
        r'|v[0-3] from inside a batch: .*records\[.*,3\]: .* ours "<absent>"'
        r'|v3 a (small )?partition limit[^:]*: .*records\[.*,2\]: .* ours "<absent>"',
        "Converted records start at the offset asked for, and may end at another than Kafka's",
        "Kafka must fix the reply's size before it converts; we count the converted bytes",
    ),
    Difference(
        "IncrementalAlterConfigs",
        r"v\d an unknown operation: .*error_code: Kafka -1, ours 42",
        "An unknown operation is INVALID_REQUEST",
        _UNCAUGHT,
    ),
    Difference(
        "InitProducerId",
        r'v\d once it has been aborted: .*start_time_ms: Kafka "<positive>", ours -1',
        "Afterwards DescribeTransactions gives no start time, as no transaction is open",
        "Kafka shows that of the last one until its next failover",
    ),
    Difference(
        "JoinGroup",
        r'v\d after refused joins: .*group_state: Kafka "Empty", ours "Dead"',
        "A refused join does not create the group",
        "Bad input changes nothing",
    ),
    Difference(
        "OffsetCommit",
        r'v\d a repeated partition: .*partitions\[0\'\]: Kafka "<absent>"',
        "A partition that is named twice is answered twice; the later offset is stored",
        "Every entry gets its own verdict",
    ),
    Difference(
        "OffsetFetch",
        r'v[89] a group twice: groups\[group\'\]: .* ours "<absent>"',
        "All of a group's offsets are listed once, however often they are asked for",
        _BOUNDED,
    ),
    Difference(
        "Produce",
        r"v[0-2] zstd: .*(error_code: Kafka 0, ours 76|base_offset)",
        "zstd is refused below version 7, not only in versions 3 to 6",
        "Kafka's check misses the oldest versions",
    ),
    Difference(
        "Produce",
        r"v[0-2] (no records|cut short): .*error_code: Kafka 0, ours 87",
        "Up to version 2, a set without one whole message is INVALID_RECORD",
        "Kafka reports success and stores nothing",
    ),
    Difference(
        "Produce",
        r"v\d+ (a count|a wrong last|a base|a control|garbage|no sequence|an unknown codec"
        r"|without keys|too old).*log_start_offset: Kafka 0, ours -1",
        "`log_start_offset` is -1 for a batch that is invalid",
        "The log is not consulted; clients use the field only after a sequence error",
    ),
]

# With logins and ACLs on, by the subject of the comparison.
ACCESS_DIFFERENCES: dict[str, list[Difference]] = {
    "no rights": [
        Difference(
            api,
            rf'v\d {api} .*: (partition_errors|topics)\[.*ours "<absent>"',
            "CLUSTER_AUTHORIZATION_FAILED is given once, and not again for each partition",
            "Nothing of the request is looked at",
        )
        for api in ("LeaderAndIsr", "StopReplica")
    ],
    "one right missing": [],
    "operations": [],
    "managing": [
        Difference(
            "CreateAcls",
            r"creating {'principal': 'a'}: .*error_code: Kafka -1, ours 42",
            "A principal without a type is INVALID_REQUEST",
            _UNCAUGHT,
        ),
    ],
    "logins": [],
}
