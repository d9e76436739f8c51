"""The APIs for logging in and for SCRAM's users, in the versions of Kafka 3.9."""

from harness.schema import Api

SASL_HANDSHAKE = Api(
    key=17,
    flexible=2,
    request="""
        mechanism string
    """,
    response="""
        error int16
        mechanisms []string
    """,
)

SASL_AUTHENTICATE = Api(
    key=36,
    flexible=2,
    request="""
        token bytes
    """,
    response="""
        error int16
        error_message string?
        token bytes
        session_lifetime_ms int64 1+
    """,
)

DESCRIBE_USER_SCRAM_CREDENTIALS = Api(
    key=50,
    flexible=0,
    request="""
        users []?
            name string
    """,
    response="""
        throttle_time_ms int32
        error int16
        error_message string?
        results []
            user string
            error int16
            error_message string?
            credentials []
                mechanism int8
                iterations int32
    """,
)

ALTER_USER_SCRAM_CREDENTIALS = Api(
    key=51,
    flexible=0,
    request="""
        deletions []
            name string
            mechanism int8
        upsertions []
            name string
            mechanism int8
            iterations int32
            salt bytes
            salted_password bytes
    """,
    response="""
        throttle_time_ms int32
        results []
            user string
            error int16
            error_message string?
    """,
)
