"""The table of results: figures, ratios, targets and verdicts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    bound: float
    is_minimum: bool
    on_ratio: bool  # the bound is on Respool's median over the peer's, not on Respool's own

    def is_met(self, value: float) -> bool:
        return value >= self.bound if self.is_minimum else value <= self.bound

    def __str__(self) -> str:
        return f"{'>=' if self.is_minimum else '<='} {number(self.bound)}{'x' if self.on_ratio else ''}"


def ratio_at_least(bound: float) -> Target:
    return Target(bound, is_minimum=True, on_ratio=True)


def ratio_at_most(bound: float) -> Target:
    return Target(bound, is_minimum=False, on_ratio=True)


def at_least(bound: float) -> Target:
    return Target(bound, is_minimum=True, on_ratio=False)


def at_most(bound: float) -> Target:
    return Target(bound, is_minimum=False, on_ratio=False)


@dataclass(frozen=True)
class Row:
    """One figure, with a value for each time that it was measured."""

    label: str
    ours: Sequence[float]
    peer: Sequence[float] = ()
    target: Target | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.peer)

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        if self.target.on_ratio and not self.peer:
            return "NO PEER"
        value = self.ratio if self.target.on_ratio else statistics.median(self.ours)
        return "met" if self.target.is_met(value) else "NOT MET"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def with_spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(map(number, values))
    return f"{number(statistics.median(values))} ({number(min(values))} to {number(max(values))})"


def grid(lines: list[list[str]]) -> str:
    """A Markdown table that also lines up in a terminal. The first line is its heading."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in ruled)


def table(rows: Sequence[Row]) -> str:
    """The rows as a grid, followed by their notes."""
    lines = [["Median (least to most)", "Respool", "Peer", "Ratio", "Target", "Result"]]
    for row in rows:
        ratio = f"{number(row.ratio)}x" if row.peer else ""
        target = str(row.target or "")
        lines.append([row.label, with_spread(row.ours), with_spread(row.peer), ratio, target, row.verdict])
    notes = [f"- {row.label}: {row.note}" for row in rows if row.note]
    return "\n".join([grid(lines), "", *notes])
