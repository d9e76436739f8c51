"""What lets a broker work beside Kafka's, as far as that shows without a JVM. See also interop/."""

import json

import pytest

from harness import Error, apis, holds_for, wait_until
from harness.admin_apis import ELECT_LEADERS
from harness.damage import cut_tail
from harness.settings import TOPIC, alter
from harness.tool import Tool
from harness.transactions import TransactionalProducer
from harness.versions import VERSIONS_BY_PROTOCOL, overhear_versions

PROTOCOL = "inter.broker.protocol.version"
FORMAT = "message.format.version"
NOT_BUILT = {
    "delegation tokens": {38, 39, 40, 41},
    "UpdateFeatures": {57},
    "KRaft": {52, 53, 54, 55, 58, 59, 62, 63, 64, 70, 73, 80, 81, 82},
}


def register_as_kafka_does(cluster, broker_id):
    """A registration with nothing under /odradek, at an address where nobody listens."""
    absent = cluster.add_broker({"broker.id": broker_id})
    node = {"version": 5, "endpoints": [f"PLAINTEXT://{absent.address}"], "jmx_port": -1}
    node["listener_security_protocol_map"] = {"PLAINTEXT": "PLAINTEXT"}
    cluster.znodes.write(f"/brokers/ids/{broker_id}", node)


@pytest.mark.parametrize("protocol", VERSIONS_BY_PROTOCOL)
def test_requests_between_brokers_follow_the_protocol_version(new_cluster, new_proxy, protocol):
    cluster = new_cluster(2, {PROTOCOL: protocol}, start=False)
    heard = overhear_versions(cluster.brokers, new_proxy)

    cluster.start().create_topic("t", assignment=[[2, 1]])
    TransactionalProducer(cluster, "x").send("t", b"record")
    cluster.wait_identical("t")
    cluster.others(cluster.controller())[0].restart()
    cluster.wait_fully_replicated()

    assert heard == VERSIONS_BY_PROTOCOL[protocol]
    assert cluster.znodes.json("/feature")["version"] == (1 if protocol == "2.8" else 2)
    cluster.stop()  # While the proxies still carry the handovers.


@pytest.mark.parametrize("protocol, mark", [("3.1", None), ("3.2", 1)])
def test_an_unclean_leader_is_marked_from_3_2_on(new_cluster, protocol, mark):
    cluster = new_cluster(2, {PROTOCOL: protocol})
    cluster.create_topic("t", assignment=[[1, 2]])
    cluster[2].stop()
    cluster.produce("t", ["only on the leader"])
    cluster[1].stop()
    cluster[2].start()

    topics = [{"name": "t", "partitions": [0]}]
    cluster.ask_controller(ELECT_LEADERS, 2, election_type=1, topics=topics)

    assert cluster.leader("t") is cluster[2]
    assert cluster.state("t").get("leader_recovery_state") == mark


@pytest.mark.parametrize("protocol", ["2.7", "0.10.2-IV0", "4.0"])
def test_another_protocol_version_stops_the_start(new_cluster, protocol):
    broker = new_cluster(1, {PROTOCOL: protocol}, start=False)[1]

    printed = broker.start_and_fail()

    assert PROTOCOL in printed and "from 2.8 to 3.9" in printed and "topic ids" in printed
    assert not broker.data_dir.exists()


def test_an_old_message_format_is_refused_where_kafka_would_write_it(new_cluster):
    cluster = new_cluster(1, {PROTOCOL: "2.8", "log.message.format.version": "0.10.2"}, start=False)
    assert "log.message.format.version asks for records without" in cluster[1].start_and_fail()

    cluster[1].settings["log.message.format.version"] = "0.11.0"
    with cluster.start()[1].connect() as connection:
        answer = alter(connection, TOPIC, cluster.create_topic("t"), {FORMAT: "0.9.0"})
    assert answer.error == Error.INVALID_CONFIG

    cluster.stop()
    cluster.znodes.write("/config/topics/t", {"version": 1, "config": {FORMAT: "0.9.0"}})
    assert f"/config/topics/t: {FORMAT} asks for" in cluster[1].start_and_fail()
    cluster[1].settings[PROTOCOL] = "3.0"
    assert cluster.start().produce("t", ["record"]) == [0]


def test_a_broker_that_is_not_eligible_serves_but_never_controls(new_cluster):
    cluster = new_cluster(2, start=False)
    cluster[1].settings["odradek.controller.eligible"] = False
    cluster[1].start(wait=False)
    cluster[1].wait_log("there is no controller, and odradek.controller.eligible")
    cluster.start().create_topic("t", assignment=[[1]])
    assert cluster.controller() is cluster[2]

    cluster[2].stop()

    holds_for(0.3, lambda: not cluster.znodes.stat("/controller"), "the office stays empty")
    assert cluster.produce("t", ["still led"]) == [0]
    cluster[2].start()
    cluster[1].stop()


def test_what_was_recorded_before_another_controllers_term_is_void(cluster):
    cluster.create_topic("t", assignment=[[1, 2, 3]])
    cluster.produce("t", ["record"])
    for broker in reversed(cluster.brokers):
        broker.stop()
    assert cluster.znodes.json("/odradek/eligible/t-0")["eligible"] == [2]
    epoch = int(cluster.znodes.data("/controller_epoch"))
    cluster.znodes.client.set("/controller_epoch", b"%d" % (epoch + 1))

    cluster[2].start()

    cluster[2].wait_log(r"t-0: .*waiting for one of brokers \[1\]")
    cluster[1].start()
    assert cluster.leader("t") is cluster[1]


@pytest.mark.slow
def test_beside_a_jvm_broker_an_unclean_start_stays_away_for_a_while(solo):
    solo.create_topic("t")
    solo.produce("t", ["record"])
    register_as_kafka_does(solo, 2)
    solo[1].kill()
    cut_tail(solo[1], "t")

    solo[1].start(wait=False)

    solo[1].wait_log("so that a JVM controller sees this broker gone first")
    assert solo.registered() == {2}
    wait_until(lambda: solo.registered() == {1, 2}, "the registration")


def protections(cluster):
    rows = json.loads(Tool(cluster).run("status", "--json").stdout)["protections"]
    return {row["protection"]: (row["state"], row["why"]) for row in rows}


def test_status_tells_the_kinds_apart_and_where_protections_end(new_cluster):
    cluster = new_cluster(2)
    cluster.create_topic("ours", assignment=[[1, 2]])
    assert set(protections(cluster).values()) == {("on", None)}

    register_as_kafka_does(cluster, 3)
    cluster.controller().wait_log("broker 3 is registered.*it runs Apache Kafka")
    cluster.create_topic("shared", assignment=[[3, 1], [1, 3]])

    brokers = Tool(cluster).json("status")["brokers"]
    assert [broker["runs"] for broker in brokers] == ["odradek", "odradek", "kafka"]
    assert protections(cluster) == {
        "crash detection": ("partly", "not for broker 3"),
        "eligible replicas": ("partly", "Kafka is in the ISR of 2 of 3 partitions"),
        "restart fencing": ("partly", "Kafka leads 1 of 3 partitions"),
    }


def test_status_says_what_an_old_protocol_and_a_lone_broker_lack(new_cluster):
    assert protections(new_cluster(1, {PROTOCOL: "3.4"})) == {
        "crash detection": ("off", "it takes two Odradek brokers"),
        "eligible replicas": ("on", None),
        "restart fencing": ("off", "it takes inter.broker.protocol.version 3.5"),
    }


@pytest.mark.parametrize("subject", NOT_BUILT)
def test_what_is_not_built_is_not_advertised(connection, subject):
    advertised = {api.key for api in connection.call(apis.API_VERSIONS, 3).apis}

    assert advertised and not advertised & NOT_BUILT[subject]
