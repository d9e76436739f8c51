"""odradek ui in a headless Chromium. SCREENSHOTS=FOLDER keeps pictures of it."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import free_port, wait_until
from harness.ports import LOOPBACK
from harness.tool import Running, Tool


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    # Its sandbox does not run as root, or in most containers. It is shown only our own page.
    options.add_argument("--no-sandbox")
    options.add_argument("--headless=new")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--disable-background-networking")
    options.add_argument(f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        self.url = url

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait_text(self, selector, part):
        wait_until(lambda: part in "\n".join(self.texts(selector)), f"{selector} to show {part!r}")

    def open_znode(self, path):
        found = wait_until(
            lambda: self.browser.find_elements(By.CSS_SELECTOR, f'[data-key="{path}"] > summary')
        )
        self.browser.execute_script("arguments[0].click()", found[0])

    def look(self, name, scheme, width):
        """Fails if the page is wider than its window."""
        command = self.browser.execute_cdp_cmd
        command(
            "Emulation.setEmulatedMedia",
            {"features": [{"name": "prefers-color-scheme", "value": scheme}]},
        )
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        command("Emulation.setDeviceMetricsOverride", metrics)
        wide, high = self.browser.execute_script(
            "return [document.documentElement.scrollWidth, document.body.scrollHeight]"
        )
        assert wide <= width
        if folder := os.environ.get("SCREENSHOTS"):
            command("Emulation.setDeviceMetricsOverride", {**metrics, "height": high})
            self.browser.save_screenshot(str(Path(folder, f"{name}-{scheme}-{width}.png")))


@contextmanager
def page_of(cluster, browser, folder):
    address = f"{LOOPBACK}:{free_port()}"
    with Running(Tool(cluster), folder / "ui.log", "ui", "--listen", address):
        page = Page(browser, f"http://{address}/")
        browser.get(page.url)
        yield page
        assert browser.get_log("browser") == []
        browser.get("about:blank")


def test_the_page_follows_a_failover(new_cluster, browser, tmp_path):
    cluster = new_cluster(start=False)
    for broker, zone in zip(cluster.brokers, "abc"):
        broker.settings["broker.rack"] = f"zone-{zone}"
    cluster.start().create_topic("orders", partitions=3)
    cluster.produce("orders", [b"read"] * 50)
    cluster.kcat("-G", "billing", "-o", "beginning", "-e", "orders")
    cluster.produce("orders", [b"unread"] * 12)
    doomed = cluster.controller()

    with page_of(cluster, browser, tmp_path) as page:
        page.wait_text("#verdict", "Healthy")
        page.wait_text("#groups summary", "billing: lag 12")
        page.open_znode("/controller")
        page.wait_text("#znodes pre", f'"brokerid":{doomed.id}')
        browser.execute_script("window.sameLoad = true")

        doomed.kill()

        successor = cluster.controller()
        page.wait_text("#brokers .down", f"Broker {doomed.id}")
        page.wait_text("#brokers .controller", f"Broker {successor.id}")
        page.wait_text("#timeline .summary", "had no leader")
        page.wait_text("#znodes pre", f'"brokerid":{successor.id}')
        page.wait_text("#figures", "Below min. ISR0")
        assert [len(page.texts(f"#map .mark.{kind}")) for kind in ("leader", "down")] == [6, 6]
        for scheme in "light", "dark":
            for width in 1200, 380:
                page.look("failover", scheme, width)

        doomed.start()

        page.wait_text("#verdict", "Healthy")
        assert browser.execute_script("return window.sameLoad")
        loaded = browser.execute_script(
            "return performance.getEntriesByType('resource').map(e => e.name)"
        )
        assert loaded and all(url.startswith(page.url) for url in loaded)


def test_names_stay_text(new_cluster, browser, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    cluster = new_cluster(1, {"broker.rack": name})
    cluster.produce(cluster.create_topic("t"), [b"one"])
    cluster.kcat("-G", name, "-o", "beginning", "-e", "t")
    cluster.znodes.write(f"/consumers/{name}", name.encode())

    with page_of(cluster, browser, tmp_path) as page:
        page.open_znode("/consumers")
        page.open_znode(f"/consumers/{name}")
        for place in "#brokers", "#groups", "#znodes summary", "#znodes pre":
            page.wait_text(place, name)
        assert page.texts("img") == []


@pytest.mark.slow
def test_ten_thousand_partitions_can_be_scrolled_and_filtered(solo, browser, tmp_path):
    with page_of(solo, browser, tmp_path) as page:
        for name in "first", "second":
            solo.create_topic(name, partitions=5000)
        page.wait_text("#shown", "10,000 partitions")
        page.wait_text("#verdict", "Healthy")

        browser.execute_script("document.getElementById('map').scrollTop = 1e9")
        page.wait_text("#map-rows", "second4999")
        browser.find_element(By.ID, "filter").send_keys("fir")
        page.wait_text("#shown", "5,000 of 10,000")

        assert len(page.texts("*")) < 2000
        page.look("large", "light", 1200)
