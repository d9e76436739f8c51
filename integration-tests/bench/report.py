"""Figures, their samples and their targets, as a table, as JSON and as charts."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from bench.chart import Bar, draw

OURS = "odradek"
KAFKA = "kafka"


@dataclass(frozen=True)
class Figure:
    """A target is either a factor by which to beat Kafka, or a limit to stay under."""

    name: str
    unit: str
    factor: Optional[float] = None
    limit: Optional[float] = None
    more_is_better: bool = False


Samples = Iterator[tuple[Figure, float]]


class Round(NamedTuple):
    cost: float  # Falls while a JVM warms up.
    samples: list[tuple[Figure, float]]


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{float(f'{value:.3g}'):,.6f}".rstrip("0").rstrip(".")


def _summary(values: list[float], unit: str) -> str:
    if not values:
        return ""
    spread = f" ({number(min(values))}-{number(max(values))})" if len(values) > 1 else ""
    return f"{number(statistics.median(values))} {unit}".rstrip() + spread


def _advantage(figure: Figure, ours: list[float], kafka: list[float]) -> Optional[float]:
    if not ours or not kafka:
        return None
    ratio = statistics.median(kafka) / max(statistics.median(ours), 1e-9)
    return 1 / ratio if figure.more_is_better else ratio


def _verdict(figure: Figure, ours: list[float], advantage: Optional[float]) -> str:
    if figure.limit is not None and ours:
        target, met = f"under {number(figure.limit)}", statistics.median(ours) < figure.limit
    elif figure.factor is not None and advantage is not None:
        target, met = f"{number(figure.factor)}x", advantage >= figure.factor
    else:
        return ""
    return target if met else f"{target}: **missed**"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return (
        f"{os.cpu_count()} cores of {processor}, {memory_gib:.0f} GiB, Linux {platform.release()}"
    )


class Report:
    def __init__(self) -> None:
        self._samples: dict[Figure, dict[str, list[float]]] = {}
        self._chart_of: dict[Figure, str] = {}

    def add(self, broker: str, figure: Figure, value: float, chart: str) -> None:
        self._chart_of[figure] = chart
        self._samples.setdefault(figure, {OURS: [], KAFKA: []})[broker].append(value)

    def table(self) -> str:
        """Markdown, padded to be read in a terminal too."""
        rows = [["Figure: median (range)", "Odradek", "Kafka", "Better by", "Target"]]
        for figure, samples in self._samples.items():
            ours, kafka = samples[OURS], samples[KAFKA]
            advantage = _advantage(figure, ours, kafka)
            cells = [figure.name, _summary(ours, figure.unit), _summary(kafka, figure.unit)]
            cells.append(f"{number(advantage)}x" if advantage else "")
            rows.append([*cells, _verdict(figure, ours, advantage)])
        widths = [max(map(len, column)) for column in zip(*rows)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)

    def write_charts(self, folder: Path) -> None:
        """Of the figures that were measured on both brokers."""
        charts: dict[str, list[Bar]] = {}
        for figure, samples in self._samples.items():
            if advantage := _advantage(figure, samples[OURS], samples[KAFKA]):
                bar = Bar(figure.name, advantage, f"{number(advantage)}x", figure.factor)
                charts.setdefault(self._chart_of[figure], []).append(bar)
        for name, bars in charts.items():
            (folder / f"bench-{name}.svg").write_text(draw(bars))

    def write_json(self, path: Path, options: dict[str, object]) -> None:
        figures: list[dict[str, object]] = [
            {
                **asdict(figure),
                **samples,
                "better_by": _advantage(figure, samples[OURS], samples[KAFKA]),
            }
            for figure, samples in self._samples.items()
        ]
        document = {"machine": machine(), "options": options, "figures": figures}
        path.write_text(json.dumps(document, indent=1, default=str) + "\n")
