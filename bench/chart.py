"""Draws docs/ratios.svg from the tables of docs/performance.md. Run it as `python3 -m bench.chart`.

A table with a column called Ratio or Ratios is a group of bars, and the column before that names its peer.
A row with an empty ratio is left out, and one with several, as in "6.4; 4.6", is drawn at the least.
"""

import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from tools import ROOT

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "ratios.svg"

_RATIO = re.compile(r"[1-9][\d,]*(\.\d+)?|0\.\d*[1-9]\d*")
_WIDTH, _MARGIN, _ROW, _TOP = 880, 20, 22, 76
_PLOT_LEFT, _PLOT_RIGHT = 430, 860
_AHEAD, _BEHIND, _INK, _FAINT, _GRID = "#2a6fb0", "#c8501e", "#1f2328", "#59636e", "#e1e4e8"


class ChartError(ValueError):
    """The page is not laid out as the chart needs."""


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float


@dataclass(frozen=True)
class Group:
    title: str
    bars: list[Bar]


def read_groups(page: str) -> list[Group]:
    groups = []
    for heading, (header, _, *rows) in _tables(page):
        for column, name in enumerate(header):
            if name in ("Ratio", "Ratios"):
                bars = [bar for row in rows if (bar := _bar(heading, row, header, column))]
                groups.append(Group(f"{heading}, beside {header[column - 1]}", bars))
    if not any(group.bars for group in groups):
        raise ChartError("no table has a number in a column called Ratio")
    return groups


def _tables(page: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Each table's cells, with the heading that it stands under."""
    heading = ""
    for title, table in re.findall(r"^#+ (.+)|((?:^\|.*\n?){2,})", page.replace("`", ""), re.MULTILINE):
        heading = title or heading
        if table:
            yield heading, [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()]


def _bar(heading: str, row: list[str], header: list[str], column: int) -> Bar | None:
    place = f'under "{heading}", the row "{row[0]}"'
    if len(row) != len(header):
        raise ChartError(f"{place} has {len(row)} cells, and its table has {len(header)} columns")
    if not row[column]:
        return None
    ratios = [part.strip() for part in row[column].split(";")]
    if not all(map(_RATIO.fullmatch, ratios)):
        raise ChartError(f'{place} has the ratio "{row[column]}"; write a number above 0, such as 45 or 0.48')
    return Bar(row[0], min(float(ratio.replace(",", "")) for ratio in ratios))


class _Scale:
    """Logarithmic, with room for a number beyond each end's bar."""

    def __init__(self, ratios: list[float]) -> None:
        self._low = math.log10(min(1, *ratios) / 2.5)
        self._high = math.log10(max(1, *ratios) * 2.5)
        self.ticks = [10.0**power for power in range(math.ceil(self._low), math.floor(self._high) + 1)]

    def x(self, ratio: float) -> int:
        share = (math.log10(ratio) - self._low) / (self._high - self._low)
        return round(_PLOT_LEFT + share * (_PLOT_RIGHT - _PLOT_LEFT))


def draw(groups: list[Group]) -> str:
    scale = _Scale([bar.ratio for group in groups for bar in group.bars])
    rows, y = [], _TOP
    for group in groups:
        y += _ROW
        rows.append(_text(_MARGIN, y, group.title, weight="bold"))
        for bar in group.bars:
            y += _ROW
            rows += _draw_bar(bar, y, scale)
        y += _ROW // 2
    size = f'width="{_WIDTH}" height="{y + _MARGIN}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {y + _MARGIN}"',
        '     font-family="system-ui, sans-serif" font-size="13">',
        f'<rect {size} rx="6" fill="white"/>',
        _text(_MARGIN, 30, "Respool's speed, as a multiple of its peer's", weight="bold"),
        _text(_MARGIN, 48, "The scale is logarithmic. Left of 1, the peer is faster.", colour=_FAINT),
        *(part for tick in scale.ticks for part in _draw_tick(tick, y, scale)),
        *rows,
        "</svg>\n",
    ]
    return "\n".join(parts)


def _draw_tick(tick: float, bottom: int, scale: _Scale) -> list[str]:
    x, colour = scale.x(tick), _FAINT if tick == 1 else _GRID
    line = f'<path d="M{x} {_TOP + 6}V{bottom}" stroke="{colour}"/>'
    return [line, _text(x, _TOP, f"{tick:,g}×", colour=_FAINT, anchor="middle")]


def _draw_bar(bar: Bar, y: int, scale: _Scale) -> list[str]:
    left, right = sorted([scale.x(1), scale.x(bar.ratio)])
    colour, x, anchor = (_AHEAD, right + 6, "start") if bar.ratio >= 1 else (_BEHIND, left - 6, "end")
    return [
        _text(_MARGIN + 12, y, bar.label),
        f'<rect x="{left}" y="{y - 12}" width="{right - left}" height="15" fill="{colour}"/>',
        _text(x, y, f"{bar.ratio:,g}×", colour=colour, anchor=anchor, weight="bold"),
    ]


def _text(
    x: int, y: int, text: str, colour: str = _INK, anchor: str = "start", weight: str = "normal"
) -> str:
    style = f'fill="{colour}" text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x}" y="{y}" {style}>{escape(text, quote=False)}</text>'


def main() -> None:
    try:
        CHART.write_text(draw(read_groups(PAGE.read_text(encoding="utf-8"))), encoding="utf-8")
    except ChartError as error:
        sys.exit(f"{PAGE.relative_to(ROOT)}: {error}")


if __name__ == "__main__":
    main()
