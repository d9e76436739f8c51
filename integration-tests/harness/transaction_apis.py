"""The APIs of producer ids and transactions."""

from harness.schema import Api

INIT_PRODUCER_ID = Api(
    key=22,
    flexible=2,
    request="""
        transactional_id string?
        transaction_timeout_ms int32 =60000
        producer_id int64 3+ =-1
        producer_epoch int16 3+ =-1
    """,
    response="""
        throttle_time_ms int32
        error int16
        producer_id int64
        producer_epoch int16
    """,
)

ADD_PARTITIONS_TO_TXN = Api(
    key=24,
    flexible=3,
    request="""
        transactional_id string
        producer_id int64
        producer_epoch int16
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

END_TXN = Api(
    key=26,
    flexible=3,
    request="""
        transactional_id string
        producer_id int64
        producer_epoch int16
        committed bool
    """,
    response="""
        throttle_time_ms int32
        error int16
    """,
)

WRITE_TXN_MARKERS = Api(
    key=27,
    flexible=1,
    request="""
        markers []
            producer_id int64
            producer_epoch int16
            committed bool
            topics []
                name string
                partitions []int32
            coordinator_epoch int32
    """,
    response="""
        markers []
            producer_id int64
            topics []
                name string
                partitions []
                    partition int32
                    error int16
    """,
)

DESCRIBE_TRANSACTIONS = Api(
    key=65,
    flexible=0,
    request="""
        transactional_ids []string
    """,
    response="""
        throttle_time_ms int32
        states []
            error int16
            transactional_id string
            state string
            timeout_ms int32
            start_time_ms int64
            producer_id int64
            producer_epoch int16
            topics []
                name string
                partitions []int32
    """,
)

LIST_TRANSACTIONS = Api(
    key=66,
    flexible=0,
    request="""
        states []string
        producer_ids []int64
        duration_ms int64 1+ =-1
    """,
    response="""
        throttle_time_ms int32
        error int16
        unknown_states []string
        transactions []
            transactional_id string
            producer_id int64
            state string
    """,
)

ADD_OFFSETS_TO_TXN = Api(
    key=25,
    flexible=3,
    request="""
        transactional_id string
        producer_id int64
        producer_epoch int16
        group string
    """,
    response="""
        throttle_time_ms int32
        error int16
    """,
)

TXN_OFFSET_COMMIT = Api(
    key=28,
    flexible=3,
    request="""
        transactional_id string
        group string
        producer_id int64
        producer_epoch int16
        topics []
            name string
            partitions []
                partition int32
                offset int64
                metadata string?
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
