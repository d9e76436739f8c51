"""Other people's clients write in each codec, read in a group and administer topics."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from harness.broker import BUILD
from harness.clients import run
from harness.groups import Group
from harness.records import CODECS

CLIENTS = Path(__file__).with_name("clients")
DOWNLOAD_TIMEOUT_S = 280


@pytest.fixture(scope="module")
def from_debian():
    return ""


@pytest.fixture(scope="module")
def from_pypi():
    folder = BUILD / "pypi"
    requirements = CLIENTS / "requirements.txt"
    installed = folder / requirements.name
    if not installed.exists() or installed.read_text() != requirements.read_text():
        pip = [sys.executable, "-m", "pip", "install", "--upgrade", "--target", folder]
        run(*pip, "--requirement", requirements, timeout_s=DOWNLOAD_TIMEOUT_S)
        shutil.copy(requirements, installed)
    return folder


@pytest.fixture(scope="module")
def sarama():
    if not shutil.which("go"):
        pytest.skip("install Go to build the sarama client")
    program = BUILD / "sarama-client"
    run("go", "build", "-C", CLIENTS / "sarama", "-o", program, timeout_s=DOWNLOAD_TIMEOUT_S)
    return program


def stored_codecs(cluster, topic):
    return [batch.codec for batch in cluster[1].batches(topic)]


@pytest.mark.parametrize("codec", CODECS)
def test_kcat_compresses_as_it_is_told(module_solo, topic, codec):
    lines = "the same line\n" * 1000

    module_solo.kcat("-P", "-t", topic, "-z", codec, "-X", "linger.ms=100", input=lines)

    largest = max(module_solo[1].batches(topic), key=lambda batch: batch.count)
    assert largest.codec == codec
    assert module_solo.kcat("-C", "-t", topic, "-e", "-X", "fetch.wait.max.ms=10").stdout == lines


@pytest.mark.parametrize("library", ["confluent-kafka", "kafka-python"])
@pytest.mark.parametrize("source", ["debian", pytest.param("pypi", marks=pytest.mark.slow)])
def test_a_python_client_does_everything(request, module_solo, library, source):
    path, topic = request.getfixturevalue(f"from_{source}"), f"{library}-{source}"
    tour = [sys.executable, CLIENTS / "python_tour.py", library, module_solo.bootstrap, topic]

    seen = json.loads(run("env", f"PYTHONPATH={path}", *tour).stdout)

    pinned = f"{library}=={seen.pop('version')}" in (CLIENTS / "requirements.txt").read_text()
    assert pinned == (source == "pypi")
    assert seen == {
        "segment.ms": "60000",
        "partitions": 2,
        "read": list(CODECS),
        "committed": len(CODECS),
        "groups": [topic],
    }
    assert stored_codecs(module_solo, topic) == list(CODECS)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.0.0", "2.1.0", "2.4.0", "2.8.0", "3.6.0"])
def test_a_client_that_does_not_negotiate_finds_its_versions(module_solo, sarama, release):
    topic = f"sarama-{release}"
    codecs = list(CODECS[:-1] if release == "1.0.0" else CODECS)

    read = run(sarama, module_solo.bootstrap, topic, release).stdout

    assert read.split() == stored_codecs(module_solo, topic) == codecs
    assert Group(module_solo, topic).offsets() == {(topic, 0): len(codecs)}
