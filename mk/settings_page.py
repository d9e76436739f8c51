"""Rewrites the tables at the end of the page named, from `odradek settings --json` on stdin."""

import itertools
import json
import sys
from operator import itemgetter
from pathlib import Path
from typing import Any, Iterator

MARK = "<!-- `make settings-page` writes the rest, from broker/config/rows_*.c. -->\n"
UNLIMITED = {"2147483647", "9223372036854775807", "1.7976931348623157E308"}

Setting = dict[str, Any]


def names(setting: Setting) -> str:
    broker, topic = setting["broker"], setting["topic"]
    if not broker:
        return f"`{topic}` (topic only)"
    return f"`{broker}`" + (f" (topic: `{topic}`)" if topic and topic != broker else "")


def default(setting: Setting) -> str:
    value = setting["default"]
    return "no limit" if value in UNLIMITED else f"`{value}`" if value else ""


def honoured(settings: list[Setting]) -> Iterator[str]:
    yield "| Setting | Default | Dynamic | Meaning |\n|-|-|-|-|"
    for each in settings:
        dynamic = "yes" if each["dynamic"] or not each["broker"] else ""
        allowed = each["allowed"]
        choices = f" Takes {allowed}." if allowed.startswith(("one of", "a list")) else ""
        yield f"| {names(each)} | {default(each)} | {dynamic} | {each['description']}{choices} |"


def by_reason(settings: list[Setting]) -> Iterator[str]:
    yield "| Why | Settings |\n|-|-|"
    for reason in dict.fromkeys(each["description"] for each in settings):
        group = (names(each) for each in settings if each["description"] == reason)
        yield f"| {reason} | {', '.join(group)} |"


def tables(settings: list[Setting]) -> Iterator[str]:
    for title, group in itertools.groupby(settings, itemgetter("section")):
        rows = list(group)
        yield f"\n## {title}\n"
        yield from honoured(rows) if rows[0]["support"] == "honoured" else by_reason(rows)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    prose = page.read_text().partition(MARK)[0]
    page.write_text(prose + MARK + "\n".join(tables(json.load(sys.stdin))) + "\n")
