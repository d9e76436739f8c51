"""Reads what a broker serves on odradek.metrics.listener."""

import urllib.error
import urllib.request

from harness.broker import Broker
from harness.cluster import Cluster
from harness.ports import LOOPBACK, free_port
from harness.waiting import TIMEOUT_S, wait_until


def with_metrics(cluster: Cluster) -> Cluster:
    """For a cluster that has not started."""
    for broker in cluster.brokers:
        broker.settings["odradek.metrics.listener"] = f"{LOOPBACK}:{free_port()}"
    return cluster


def get(broker: Broker, path: str) -> tuple[int, str]:
    url = f"http://{broker.settings['odradek.metrics.listener']}{path}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(url, timeout=TIMEOUT_S)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


def scrape(broker: Broker) -> dict[str, float]:
    """Values by series, without the common prefix."""
    lines = [line for line in get(broker, "/metrics")[1].splitlines() if line[0] != "#"]
    pairs = (line.removeprefix("odradek_").rsplit(" ", 1) for line in lines)
    return {series: float(value) for series, value in pairs}


def wait_metric(broker: Broker, series: str, value: float) -> None:
    wait_until(lambda: scrape(broker).get(series) == value, f"{series} of {broker} to be {value}")


def refusals(broker: Broker, limit: str) -> float:
    return scrape(broker)[f'limit_refusals_total{{limit="{limit}"}}']
