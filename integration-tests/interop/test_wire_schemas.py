"""wire/schemas and the codec, against the specifications and the code in Kafka's own jars."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from harness.broker import BUILD, ROOT
from harness.clients import run

PRIMITIVES = {"bool", "int8", "int16", "int32", "int64", "uuid", "string", "bytes", "records"}
EVERY = "0+"


def versions(text):
    if text == "none":
        return range(0)
    first, _, last = text.partition("-")
    return range(int(first.rstrip("+")), 1000 if text.endswith("+") else int(last or first) + 1)


def options_of(words):
    return dict(word.partition("=")[::2] for word in words)


def our_field(words, structs):
    name, kind, *rest = words
    options = options_of(rest)
    field = {
        "name": name,
        "type": kind,
        "versions": next((word for word in rest if word[0].isdigit()), EVERY),
        "nullableVersions": options.get("nullable", "none") or EVERY,
        **{key: options[key] for key in ("tag", "default") if key in options},
    }
    if kind.lstrip("[]") not in PRIMITIVES:
        field["fields"] = structs.setdefault(kind.lstrip("[]"), [])
    return field


def our_messages():
    """Our schemas by Kafka's names, in the shape of Kafka's specifications."""
    messages = {}
    for path in sorted(ROOT.glob("wire/schemas/*.schema")):
        for line in re.findall(r"^ *[a-z].*", path.read_text(), re.MULTILINE):
            words, depth = line.split(), (len(line) - len(line.lstrip())) // 4
            if depth == 0 and words[0] in ("api", "record"):
                name, heading = words[1], options_of(words[2:])
            if depth == 0 and words[0] != "api":
                parents, structs = [[]], {}
                suffix = "" if words[0] == "record" else words[0].title()
                messages[name + suffix] = {**heading, "fields": parents[0]}
            elif depth > 0:
                field = our_field(words, structs)
                parents[depth - 1].append(field)
                parents[depth:] = [field.get("fields")]
    return messages


@pytest.fixture(scope="module")
def specifications(kafka_home):
    found = {}
    for path in kafka_home.glob("libs/kafka-*.jar"):
        with zipfile.ZipFile(path) as jar:
            for name in jar.namelist():
                if re.fullmatch(r"common/message/\w+\.json", name):
                    found[Path(name).stem] = jar.read(name).decode()
    return found


def default_of(field):
    text = str(field.get("default", "")).lower()
    if text in ("", "false"):
        return 0
    return text if text in ("null", "true") else int(text, 0)


def layout(fields, version, structs, path=""):
    """What one version has: positional fields in their order, then tagged ones by tag."""
    rows = []
    for field in sorted(fields, key=lambda field: int(field.get("tag", -1))):
        name = path + field["name"].replace("_", "").lower()
        element = field["type"].lstrip("[]")
        kind = field["type"].replace(element, element if element in PRIMITIVES else "struct")
        if version not in versions(field["versions"]):
            rows.append((name, "absent", default_of(field)))
            continue
        nullable = version in versions(field.get("nullableVersions", "none"))
        rows.append((name, kind, nullable, int(field.get("tag", -1)), default_of(field)))
        rows += layout(
            field.get("fields") or structs.get(element, []), version, structs, name + "."
        )
    return rows


def test_every_schema_matches_kafkas_specification_at_every_version(specifications):
    messages = our_messages()
    assert len(messages) > 80
    for name, ours in messages.items():
        theirs = json.loads(re.sub(r"^\s*//.*", "", specifications[name], flags=re.MULTILINE))
        structs = {struct["name"]: struct["fields"] for struct in theirs.get("commonStructs", [])}
        assert int(ours.get("key", -1)) == theirs.get("apiKey", -1), name
        assert int(ours["latest"]) == versions(theirs["validVersions"])[-1], name
        assert ours.get("flexible", "none") == theirs["flexibleVersions"], name
        for version in versions(theirs["validVersions"]):
            expected = layout(theirs["fields"], version, structs)
            assert layout(ours["fields"], version, {}) == expected, f"{name} v{version}"


def test_the_codec_reproduces_every_frame_that_kafkas_library_writes(kafka_home):
    apis = {ours["key"]: int(ours["latest"]) for ours in our_messages().values() if "key" in ours}
    source = Path(__file__).with_name("WireSamples.java")
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", kafka_home / "libs/*", source]
    samples = run(*java, *apis, timeout_s=240).stdout
    covered = {tuple(line.split()[:3]) for line in samples.splitlines()}
    assert len(covered) == 2 * sum(latest + 1 for latest in apis.values())

    echoes = run(BUILD / "wire-echo", input=samples).stdout
    for sample, echo in zip(samples.splitlines(), echoes.splitlines(), strict=True):
        assert echo == sample
