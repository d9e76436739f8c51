"""Rewrites the tables at the end of the page named, from the API table and the interop tests."""

import re
import runpy
import sys
from itertools import chain
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[1]
INTEROP = ROOT / "integration-tests/interop"
MARK = "<!-- `make compatibility-page` writes the rest, from the API table and the tests. -->\n"


def apis() -> Iterator[str]:
    schemas = "".join(path.read_text() for path in ROOT.glob("wire/schemas/*.schema"))
    spelling = {name.upper(): name for name in re.findall(r"^api (\w+)", schemas, re.MULTILINE)}
    table = (ROOT / "broker/api/table.c").read_text()
    yield "| Subject | APIs and versions |\n|-|-|"
    for subject, rows in re.findall(r"/\* (.*)\. \*/\n((?: +\S.*\n)+)", table):
        served = [
            spelling[name.replace("_", "")] + (" 0" if newest == "0" else f" 0-{newest}")
            for name, newest in re.findall(r"API\((\w+), (\d+)", rows)
        ]
        yield f"| {subject} | {', '.join(served)} |"


def pinned_clients() -> Iterator[str]:
    yield "| Client | Release | From |\n|-|-|-|"
    for requirement in (INTEROP / "clients/requirements.txt").read_text().split():
        yield f"| {requirement.replace('==', ' | ')} | PyPI |"
    for release in re.findall(
        r"IBM/sarama v(\S+)", (INTEROP / "clients/sarama/go.mod").read_text()
    ):
        yield f"| sarama | {release} | Go's module proxy |"


def differences() -> Iterator[str]:
    yield "| API | Here | Why |\n|-|-|-|"
    listed = runpy.run_path(str(INTEROP / "oracle/differences.py"))
    with_acls = chain.from_iterable(listed["ACCESS_DIFFERENCES"].values())
    for each in sorted(
        [*listed["DIFFERENCES"], *with_acls], key=lambda each: str(each.api).lower()
    ):
        yield f"| {each.api} | {each.what} | {each.why} |"


if __name__ == "__main__":
    page = Path(sys.argv[1])
    sections = {"APIs": apis, "Differences": differences, "Pinned clients": pinned_clients}
    tables = "".join(
        f"\n## {title}\n\n" + "\n".join(rows()) + "\n" for title, rows in sections.items()
    )
    page.write_text(page.read_text().partition(MARK)[0] + MARK + tables)
