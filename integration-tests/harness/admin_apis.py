"""The requests that only the controller answers, but for CreateTopics."""

from harness.schema import Api

CONTROLLED_SHUTDOWN = Api(
    key=7,
    flexible=3,
    request="""
        broker_id int32
        broker_epoch int64 2+ =-1
    """,
    response="""
        error int16
        remaining []
            topic string
            partition int32
    """,
)

DELETE_TOPICS = Api(
    key=20,
    flexible=4,
    request="""
        topics [] 6+
            name string?
            topic_id uuid
        topic_names []string 0-5
        timeout_ms int32 =30000
    """,
    response="""
        throttle_time_ms int32 1+
        topics []
            name string 0-5
            name string? 6+
            topic_id uuid 6+
            error int16
            error_message string? 5+
    """,
)

CREATE_PARTITIONS = Api(
    key=37,
    flexible=2,
    request="""
        topics []
            name string
            count int32
            assignments []?
                broker_ids []int32
        timeout_ms int32 =30000
        validate_only bool
    """,
    response="""
        throttle_time_ms int32
        topics []
            name string
            error int16
            error_message string?
    """,
)

ELECT_LEADERS = Api(
    key=43,
    flexible=2,
    request="""
        election_type int8 1+
        topics []?
            name string
            partitions []int32
        timeout_ms int32 =30000
    """,
    response="""
        throttle_time_ms int32
        error int16 1+
        topics []
            name string
            partitions []
                partition int32
                error int16
                error_message string?
    """,
)

ALTER_REASSIGNMENTS = Api(
    key=45,
    flexible=0,
    request="""
        timeout_ms int32 =30000
        topics []
            name string
            partitions []
                partition int32
                replicas []int32?
    """,
    response="""
        throttle_time_ms int32
        error int16
        error_message string?
        topics []
            name string
            partitions []
                partition int32
                error int16
                error_message string?
    """,
)

LIST_REASSIGNMENTS = Api(
    key=46,
    flexible=0,
    request="""
        timeout_ms int32 =30000
        topics []?
            name string
            partitions []int32
    """,
    response="""
        throttle_time_ms int32
        error int16
        error_message string?
        topics []
            name string
            partitions []
                partition int32
                replicas []int32
                adding []int32
                removing []int32
    """,
)

ALTER_PARTITION = Api(
    key=56,
    flexible=0,
    request="""
        broker_id int32
        broker_epoch int64
        topics []
            name string 0-1
            topic_id uuid 2+
            partitions []
                partition int32
                leader_epoch int32
                isr []int32 0-2
                isr_with_epochs [] 3+
                    broker_id int32
                    broker_epoch int64
                leader_recovery_state int8 1+
                partition_epoch int32
    """,
    response="""
        throttle_time_ms int32
        error int16
        topics []
            name string 0-1
            topic_id uuid 2+
            partitions []
                partition int32
                error int16
                leader_id int32
                leader_epoch int32
                isr []int32
                leader_recovery_state int8 1+
                partition_epoch int32
    """,
)

ALLOCATE_PRODUCER_IDS = Api(
    key=67,
    flexible=0,
    request="""
        broker_id int32
        broker_epoch int64
    """,
    response="""
        throttle_time_ms int32
        error int16
        first_id int64
        count int32
    """,
)
