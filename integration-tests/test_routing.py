"""What tells a client where to go: the cluster's description, leader hints and nearby replicas."""

import pytest

from harness import Error, apis, wait_until
from harness.connection import one_partition, only_partition
from harness.records import decode_values, encode_batch

RACK_AWARE = {
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    "replica.lag.time.max.ms": 3000,
}


@pytest.fixture
def racks(new_cluster):
    """Broker N is in rack rN, and broker 1 leads "t"."""
    cluster = new_cluster(settings=RACK_AWARE, start=False)
    for broker in cluster.brokers:
        broker.settings["broker.rack"] = f"r{broker.id}"
    cluster.start().create_topic("t", assignment=[[1, 2, 3]])
    return cluster


def endpoint(broker):
    return {"node_id": broker.id, "host": broker.host, "port": broker.port, "rack": f"r{broker.id}"}


def test_the_cluster_is_described_as_zookeeper_has_it(racks):
    with racks[2].connect() as connection:
        for version in 0, 1:
            answer = connection.call(apis.DESCRIBE_CLUSTER, version)
            assert answer.cluster_id == racks.znodes.json("/cluster/id")["id"]
            assert answer.controller_id == racks.controller().id
            described = sorted(answer.brokers, key=lambda broker: broker.node_id)
            assert described == [endpoint(broker) for broker in racks.brokers]

        refusals = {2: Error.MISMATCHED_ENDPOINT_TYPE, 9: Error.UNSUPPORTED_ENDPOINT_TYPE}
        for kind, error in refusals.items():
            assert connection.call(apis.DESCRIBE_CLUSTER, 1, endpoint_type=kind).error == error


def test_a_refusal_names_the_leader_and_its_address(racks):
    racks[1].restart()
    racks.wait_isr("t")
    leader = racks.leader("t")
    hint = {"leader_id": leader.id, "leader_epoch": racks.state("t")["leader_epoch"]}

    with racks[1].connect() as connection:
        topic_id = connection.topic_metadata("t").topic_id
        write = one_partition("t", records=encode_batch([b"v"]))
        read = [{"topic_id": topic_id, "partitions": [{"partition": 0, "current_leader_epoch": 0}]}]
        for api, version, topics, error in (
            (apis.PRODUCE, 10, write, Error.NOT_LEADER_OR_FOLLOWER),
            (apis.FETCH, 16, read, Error.FENCED_LEADER_EPOCH),
        ):
            response = connection.call(api, version, topics=topics)
            answer = only_partition(response)
            assert (answer.error, answer.current_leader) == (error, hint)
            assert response.node_endpoints == [endpoint(leader)]


def test_a_reader_is_sent_to_the_replica_in_its_rack(racks):
    racks.produce("t", [b"a", b"b"])

    with racks[1].connect() as leader, racks[3].connect() as follower:
        sent_on = leader.fetch("t", rack_id="r3", max_wait_ms=200_000)
        assert (sent_on.preferred_read_replica, sent_on.records) == (3, b"")
        for rack in "r1", "elsewhere", "":
            served = leader.fetch("t", rack_id=rack)
            assert served.preferred_read_replica == -1
            assert decode_values(served.records) == [b"a", b"b"]

        served = follower.fetch("t", rack_id="r3", max_wait_ms=60_000)
        assert decode_values(served.records) == [b"a", b"b"]

    reader = ["-C", "-t", "t", "-e", "-c", 2, "-X", "client.rack=r2", "-d", "fetch"]
    done = racks.kcat(*reader)
    assert done.stdout == "a\nb\n"
    assert f"{racks[2].address}/2: Enqueue 2 message" in done.stderr


def test_a_follower_serves_only_what_is_committed_and_a_laggard_is_not_offered(racks):
    racks.create_topic("strict", assignment=[[1, 2, 3]], settings={"min.insync.replicas": 3})
    racks[3].pause()

    with racks[1].connect() as leader, racks[2].connect() as follower:
        for topic in "t", "strict":
            leader.produce(topic, encode_batch([b"v"]), acks=1)
        wait_until(lambda: racks[2].log_bytes("strict"), "the follower to copy the record")
        assert follower.fetch("strict", rack_id="r2").records == b""
        wait_until(
            lambda: leader.fetch("t", rack_id="r3").preferred_read_replica == -1,
            "the leader to serve the frozen follower's rack",
        )

        racks[3].resume()
        woken = follower.fetch("strict", rack_id="r2", max_wait_ms=200_000)
        assert decode_values(woken.records) == [b"v"]
