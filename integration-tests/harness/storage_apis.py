"""The APIs that look into a broker's log directories, in the versions of Kafka 3.9."""

from harness.schema import Api

ALTER_REPLICA_LOG_DIRS = Api(
    key=34,
    flexible=2,
    request="""
        dirs []
            path string
            topics []
                name string
                partitions []int32
    """,
    response="""
        throttle_time_ms int32
        topics []
            name string
            partitions []
                partition int32
                error int16
    """,
)

DESCRIBE_LOG_DIRS = Api(
    key=35,
    flexible=2,
    request="""
        topics []?
            name string
            partitions []int32
    """,
    response="""
        throttle_time_ms int32
        error int16 3+
        results []
            error int16
            path string
            topics []
                name string
                partitions []
                    partition int32
                    size int64
                    offset_lag int64
                    is_future bool
            total_bytes int64 4+
            usable_bytes int64 4+
    """,
)

DESCRIBE_PRODUCERS = Api(
    key=61,
    flexible=0,
    request="""
        topics []
            name string
            partitions []int32
    """,
    response="""
        throttle_time_ms int32
        topics []
            name string
            partitions []
                partition int32
                error int16
                error_message string?
                producers []
                    id int64
                    epoch int32
                    last_sequence int32
                    last_timestamp int64
                    coordinator_epoch int32
                    transaction_start int64
    """,
)
