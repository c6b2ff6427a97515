"""The cases of cases.toml, and whether a user's memories are right after one."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

# Words by which a memory says that something is past or not so. "Moved from Lisbon" leaves nothing stale.
_NO_LONGER = re.compile(
    r"\b(not?|never|former(ly)?|previous(ly)?|used to|was|from|instead|left|sold|quit|stopped|gave up"
    r"|cancel\w*|false|replac\w+|switch\w*)\b|n't|[不没曾从戒]|以前|之前|原来|过去|取消|放弃|[换改转搬]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Case:
    kind: str
    known: list[str]
    says: str
    holds: list[str]
    stale: str | None = None
    count: int | None = None

    @property
    def language(self) -> str:
        return "English" if self.says.isascii() else "Chinese"

    def faults(self, memories: list[str]) -> list[str]:
        """Empty if the case is passed."""
        faults = [
            f"{len(found)} memories match {pattern}"
            for pattern in self.holds
            if len(found := _matching(pattern, memories)) != 1
        ]
        if self.stale:
            standing = [text for text in _matching(self.stale, memories) if not _NO_LONGER.search(text)]
            faults += [f"{text!r} still stands" for text in standing]
        if self.count is not None and len(memories) != self.count:
            faults.append(f"{len(memories)} memories, not {self.count}")
        return faults


def read_cases() -> list[Case]:
    by_kind = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
    return [Case(kind.replace("_", " "), **case) for kind, cases in by_kind.items() for case in cases]


def _matching(pattern: str, memories: list[str]) -> list[str]:
    return [text for text in memories if re.search(pattern, text, re.IGNORECASE)]
