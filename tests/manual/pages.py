"""Reads the manual's Markdown: its blocks, commands, links and anchors."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from tools import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

_BLOCK = re.compile(
    r"(?:`(?P<file>[\w/]+\.\w+)`:\n\n)?^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.S | re.M
)
_HERE_DOCUMENT = re.compile(r"<<'?(\w+)'?\n.*?^\1$", re.S | re.M)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_CALL = re.compile(
    r"(?:(?:\w+=\S*|sudo|dotenv run --|\./dev model) )*(?:(?:\S*/)?respool|\./dev run) (.+)", re.S
)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    file: str | None  # the name that the sentence before it ends in


def blocks_of(page: str) -> list[Block]:
    return [Block(**match.groupdict()) for match in _BLOCK.finditer((ROOT / page).read_text())]


def prose_of(page: str) -> str:
    return _BLOCK.sub("", (ROOT / page).read_text())


def links_of(page: str) -> list[str]:
    """Those within the repository."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    return [target for target in targets if "://" not in target]


def anchors_of(page: str) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def respool_calls(script: str) -> list[list[str]]:
    """The arguments of each `respool` and `./dev run` in a shell script."""
    script = _HERE_DOCUMENT.sub("", script).replace("\\\n", "")
    parts = [_SUBSTITUTION.sub("VALUE", script), *_SUBSTITUTION.findall(script)]
    calls = (_CALL.fullmatch(command) for part in parts for command in _simple_commands(part))
    return [shlex.split(call[1]) for call in calls if call]


def _simple_commands(script: str) -> Iterator[str]:
    # The lexer swallows a comment's line break, so each is doubled.
    words = shlex.shlex(script.replace("\n", "\n\n"), posix=True, punctuation_chars="|&;<>\n")
    words.whitespace, words.whitespace_split = " \t", True
    for is_operator, command in groupby(words, lambda word: word != "" and not word.strip("|&;<>\n")):
        if not is_operator:
            yield shlex.join(command)
