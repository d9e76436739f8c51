"""The APIs of the data path, in the versions of Kafka 3.9. A test may define others like them."""

from harness.schema import Api

PRODUCE = Api(
    key=0,
    flexible=9,
    request="""
        transactional_id string? 3+
        acks int16 =-1
        timeout_ms int32 =30000
        topics []
            name string
            partitions []
                partition int32
                records bytes?
    """,
    response="""
        topics []
            name string
            partitions []
                partition int32
                error int16
                base_offset int64
                log_append_time_ms int64 2+
                log_start_offset int64 5+
                record_errors [] 8+
                    batch_index int32
                    message string?
                error_message string? 8+
                current_leader {} 10+ tag=0
                    leader_id int32
                    leader_epoch int32
        throttle_time_ms int32 1+
        node_endpoints [] 10+ tag=0
            node_id int32
            host string
            port int32
            rack string?
    """,
)

FETCH = Api(
    key=1,
    flexible=12,
    request="""
        replica_id int32 0-14 =-1
        replica_state {} 15+ tag=1
            replica_id int32
            replica_epoch int64 =-1
        max_wait_ms int32
        min_bytes int32 =1
        max_bytes int32 3+ =2147483647
        isolation_level int8 4+
        session_id int32 7+
        session_epoch int32 7+ =-1
        topics []
            name string 0-12
            topic_id uuid 13+
            partitions []
                partition int32
                current_leader_epoch int32 9+ =-1
                fetch_offset int64
                last_fetched_epoch int32 12+ =-1
                log_start_offset int64 5+ =-1
                partition_max_bytes int32 =1048576
        forgotten_topics [] 7+
            name string 7-12
            topic_id uuid 13+
            partitions []int32
        rack_id string 11+
    """,
    response="""
        throttle_time_ms int32 1+
        error int16 7+
        session_id int32 7+
        topics []
            name string 0-12
            topic_id uuid 13+
            partitions []
                partition int32
                error int16
                high_watermark int64
                last_stable_offset int64 4+
                log_start_offset int64 5+
                diverging_epoch {} 12+ tag=0
                    epoch int32
                    end_offset int64
                current_leader {} 12+ tag=1
                    leader_id int32
                    leader_epoch int32
                aborted_transactions []? 4+
                    producer_id int64
                    first_offset int64
                preferred_read_replica int32 11+
                records bytes?
        node_endpoints [] 16+ tag=0
            node_id int32
            host string
            port int32
            rack string?
    """,
)

LIST_OFFSETS = Api(
    key=2,
    flexible=6,
    request="""
        replica_id int32 =-1
        isolation_level int8 2+
        topics []
            name string
            partitions []
                partition int32
                current_leader_epoch int32 4+ =-1
                timestamp int64
                max_num_offsets int32 0 =1
    """,
    response="""
        throttle_time_ms int32 2+
        topics []
            name string
            partitions []
                partition int32
                error int16
                old_style_offsets []int64 0
                timestamp int64 1+
                offset int64 1+
                leader_epoch int32 4+
    """,
)

METADATA = Api(
    key=3,
    flexible=9,
    request="""
        topics []?
            topic_id uuid 10+
            name string?
        allow_auto_topic_creation bool 4+
        include_cluster_authorized_operations bool 8-10
        include_topic_authorized_operations bool 8+
    """,
    response="""
        throttle_time_ms int32 3+
        brokers []
            node_id int32
            host string
            port int32
            rack string? 1+
        cluster_id string? 2+
        controller_id int32 1+
        topics []
            error int16
            name string 0-11
            name string? 12+
            topic_id uuid 10+
            is_internal bool 1+
            partitions []
                error int16
                partition int32
                leader int32
                leader_epoch int32 7+
                replicas []int32
                isr []int32
                offline_replicas []int32 5+
            topic_authorized_operations int32 8+
        cluster_authorized_operations int32 8-10
    """,
)

API_VERSIONS = Api(
    key=18,
    flexible=3,
    request="""
        client_software_name string 3+ ="harness"
        client_software_version string 3+ ="1"
    """,
    response="""
        error int16
        apis []
            key int16
            min_version int16
            max_version int16
        throttle_time_ms int32 1+
        supported_features [] 3+ tag=0
            name string
            min_version int16
            max_version int16
        finalized_features_epoch int64 3+ tag=1
        finalized_features [] 3+ tag=2
            name string
            max_version_level int16
            min_version_level int16
        zk_migration_ready bool 3+ tag=3
    """,
)

CREATE_TOPICS = Api(
    key=19,
    flexible=5,
    request="""
        topics []
            name string
            num_partitions int32 =-1
            replication_factor int16 =-1
            assignments []
                partition int32
                broker_ids []int32
            configs []
                name string
                value string?
        timeout_ms int32 =30000
        validate_only bool 1+
    """,
    response="""
        throttle_time_ms int32 2+
        topics []
            name string
            topic_id uuid 7+
            error int16
            error_message string? 1+
            topic_config_error int16 5+ tag=0
            num_partitions int32 5+
            replication_factor int16 5+
            configs []? 5+
                name string
                value string?
                read_only bool
                source int8
                is_sensitive bool
    """,
)

OFFSET_FOR_LEADER_EPOCH = Api(
    key=23,
    flexible=4,
    request="""
        replica_id int32 3+ =-1
        topics []
            name string
            partitions []
                partition int32
                current_leader_epoch int32 2+ =-1
                leader_epoch int32
    """,
    response="""
        throttle_time_ms int32 2+
        topics []
            name string
            partitions []
                error int16
                partition int32
                leader_epoch int32 1+
                end_offset int64
    """,
)

DELETE_RECORDS = Api(
    key=21,
    flexible=2,
    request="""
        topics []
            name string
            partitions []
                partition int32
                offset int64
        timeout_ms int32 =30000
    """,
    response="""
        throttle_time_ms int32
        topics []
            name string
            partitions []
                partition int32
                low_watermark int64
                error int16
    """,
)

DESCRIBE_CLUSTER = Api(
    key=60,
    flexible=0,
    request="""
        include_cluster_authorized_operations bool
        endpoint_type int8 1+ =1
    """,
    response="""
        throttle_time_ms int32
        error int16
        error_message string?
        endpoint_type int8 1+
        cluster_id string
        controller_id int32
        brokers []
            node_id int32
            host string
            port int32
            rack string?
        cluster_authorized_operations int32
    """,
)
