"""Draws how far ahead of Kafka we are, a bar for each figure, on a logarithmic axis."""

import math
from html import escape
from typing import NamedTuple, Optional, Sequence

_LABEL_WIDTH, _AXIS_WIDTH, _MARGIN, _ROW_HEIGHT, _TOP = 410, 400, 60, 20, 52
_AHEAD, _BEHIND, _RULE = "#2a7ab0", "#c8553d", "#d0d4d9"


class Bar(NamedTuple):
    label: str
    advantage: float
    text: str
    target: Optional[float]


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _rect(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(bars: Sequence[Bar]) -> str:
    powers = [math.log10(n) for bar in bars for n in (1, bar.advantage, bar.target or 1)]
    least, most = math.floor(min(powers) * 4) / 4, max(*powers, 1)

    def x_of(ratio: float) -> float:
        return _LABEL_WIDTH + (math.log10(ratio) - least) / (most - least) * _AXIS_WIDTH

    width, height = _LABEL_WIDTH + _AXIS_WIDTH + _MARGIN, _TOP + len(bars) * _ROW_HEIGHT + 8
    legend = "Times better than Kafka 3.9. A black mark is the target."
    parts = [_rect(0, 0, width, height, "white"), _text(_LABEL_WIDTH, 18, legend, "start")]
    for power in range(math.ceil(least), math.floor(most) + 1):
        x = x_of(10**power)
        parts.append(_rect(x, _TOP - 6, 1, height - _TOP, _RULE))
        parts.append(_text(x, _TOP - 11, f"{10**power:g}x", "middle"))
    for row, bar in enumerate(bars):
        y = _TOP + row * _ROW_HEIGHT
        left, right = sorted([x_of(1), x_of(bar.advantage)])
        colour = _AHEAD if bar.advantage >= (bar.target or 1) else _BEHIND
        parts.append(_text(_LABEL_WIDTH - 8, y + 12, bar.label, "end"))
        parts.append(_rect(left, y + 1, right - left, 14, colour))
        if bar.target:
            parts.append(_rect(x_of(bar.target) - 1, y - 1, 2, 18, "black"))
        parts.append(_text(max(right, x_of(bar.target or 1)) + 6, y + 12, bar.text, "start"))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, *parts, "</svg>", ""])
