"""A broker obeys the controller's three requests in every version."""

import struct
import uuid

import pytest

from harness import Error
from harness.connection import framed, read_frame
from harness.records import encode_batch
from harness.schema import Api

LEADER_AND_ISR = Api(
    key=4,
    flexible=4,
    request="""
        controller_id int32 =1
        is_kraft_controller bool 7+
        controller_epoch int32 =1
        broker_epoch int64 2+ =-1
        type int8 5+
        partitions [] 0-1
            name string
            partition int32
            controller_epoch int32 =1
            leader int32 =1
            leader_epoch int32
            isr []int32
            partition_epoch int32
            replicas []int32
            is_new bool 1+
        topics [] 2+
            name string
            topic_id uuid 5+
            partitions []
                partition int32
                controller_epoch int32 =1
                leader int32 =1
                leader_epoch int32
                isr []int32
                partition_epoch int32
                replicas []int32
                adding []int32 3+
                removing []int32 3+
                is_new bool
                leader_recovery_state int8 6+
        live_leaders []
            broker_id int32
    """,
    response="""
        error int16
        partitions [] 0-4
            name string
            partition int32
            error int16
        topics [] 5+
            topic_id uuid
            partitions []
                partition int32
                error int16
    """,
)

STOP_REPLICA = Api(
    key=5,
    flexible=2,
    request="""
        controller_id int32 =1
        is_kraft_controller bool 4+
        controller_epoch int32 =1
        broker_epoch int64 1+ =-1
        delete bool 0-2 =True
        partitions [] 0
            name string
            partition int32
        topics [] 1+
            name string
            indexes []int32 1-2
            partitions [] 3+
                partition int32
                leader_epoch int32
                delete bool =True
    """,
    response="""
        error int16
        partitions []
            name string
            partition int32
            error int16
    """,
)

UPDATE_METADATA = Api(
    key=6,
    flexible=6,
    request="""
        controller_id int32 =1
        is_kraft_controller bool 8+
        controller_epoch int32 =1
        broker_epoch int64 5+ =-1
        partitions [] 0-4
            name string
            partition int32
            controller_epoch int32 =1
            leader int32 =1
            leader_epoch int32
            isr []int32
            partition_epoch int32
            replicas []int32
            offline []int32 4+
        topics [] 5+
            name string
            topic_id uuid 7+
            partitions []
                partition int32
                controller_epoch int32 =1
                leader int32 =1
                leader_epoch int32
                isr []int32
                partition_epoch int32
                replicas []int32
                offline []int32
        brokers []
            id int32 =1
            host string 0
            port int32 0
            endpoints [] 1+
                port int32
                host string
                listener string 3+ ="PLAINTEXT"
                security_protocol int16
            rack string? 2+
    """,
    response="error int16",
)


@pytest.mark.parametrize("version", range(9))
def test_a_replica_is_started_listed_and_deleted(module_solo, connection, version):
    broker, name = module_solo[1], f"ordered-{version}"
    state = {"isr": [1], "replicas": [1]}
    layouts = {
        "partitions": [{"name": name, **state}],
        "topics": [{"name": name, "topic_id": uuid.uuid4().bytes, "partitions": [state]}],
    }

    reply = connection.call(LEADER_AND_ISR, min(version, 7), **layouts)
    [result] = reply.topics[0].partitions if version >= 5 else reply.partitions
    assert (reply.error, result.error) == (Error.NONE, Error.NONE)

    address = {"host": broker.host, "port": broker.port}
    brokers = [{**address, "endpoints": [address]}]
    assert connection.call(UPDATE_METADATA, version, **layouts, brokers=brokers).error == Error.NONE
    assert [p.leader for p in connection.topic_metadata(name).partitions] == [1]
    assert connection.produce(name, encode_batch([b"record"])).error == Error.NONE

    topics = [{"name": name, "indexes": [0], "partitions": [{}]}]
    stop = connection.call(
        STOP_REPLICA, min(version, 4), partitions=[{"name": name}], topics=topics
    )
    assert [(p.name, p.error) for p in stop.partitions] == [(name, Error.NONE)]
    assert not broker.partition_dir(name).exists()


@pytest.mark.parametrize(
    "name, partition", [("../outside", 0), ("negative", -1)], ids=["name", "index"]
)
def test_an_order_for_an_impossible_partition_makes_no_folder(
    module_solo, connection, name, partition
):
    state = {"name": name, "partition": partition, "isr": [1], "replicas": [1]}

    [result] = connection.call(LEADER_AND_ISR, 1, partitions=[state]).partitions

    assert result.error == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert not module_solo[1].partition_dir(name, partition).exists()


@pytest.mark.parametrize("controller", ["controller-9", "9"])
@pytest.mark.parametrize("api", [UPDATE_METADATA, LEADER_AND_ISR, STOP_REPLICA])
def test_an_order_on_a_connection_that_the_controller_gave_up_is_dropped(
    module_solo, api, controller
):
    broker = module_solo[1]
    address = {"host": broker.host, "port": broker.port}
    with broker.connect() as given_up, broker.connect() as newer:
        given_up.client_id = newer.client_id = controller
        brokers = [{**address, "endpoints": [address]}]
        assert newer.call(UPDATE_METADATA, 4, brokers=brokers).error == Error.NONE

        given_up.send(api, 4)

        assert given_up.closed_by_broker()
    assert broker.known_brokers() == {1}


def test_the_first_controlled_shutdown_has_no_client_id_in_its_header(connection):
    key, version, correlation_id, stranger = 7, 0, 42, 9
    connection.socket.sendall(framed(struct.pack(">hhii", key, version, correlation_id, stranger)))
    reply = struct.unpack(">ihi", read_frame(connection.socket))
    assert reply == (correlation_id, Error.BROKER_NOT_AVAILABLE, 0)
