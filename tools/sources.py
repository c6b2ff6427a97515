"""Finds the project's C++ files and what they include. Run as a program, it lists the files."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools import ROOT

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


@dataclass(frozen=True)
class Include:
    line: int
    name: str  # as written between the quotes or brackets
    target: Path | None  # the project's file that it names; None for a library's header


def cpp_files() -> list[Path]:
    """Every C++ file in the work tree that git does not ignore, committed or not."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.cpp", "*.h"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def includes(file: Path, root: Path) -> list[Include]:
    """The includes of `file`, looked up beside it and then under `root`, as the compiler does."""
    found = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), start=1):
        if match := _INCLUDE.match(line):
            candidates = (folder / match[1] for folder in (file.parent, root))
            target = next((path.resolve() for path in candidates if path.is_file()), None)
            found.append(Include(number, match[1], target))
    return found


def with_headers(file: Path, root: Path) -> set[Path]:
    """`file` and every project header that it includes, directly or not."""
    seen = {file}
    pending = [file]
    while pending:
        headers = {include.target for include in includes(pending.pop(), root) if include.target}
        pending.extend(headers - seen)
        seen |= headers
    return seen


if __name__ == "__main__":
    print(*cpp_files(), sep="\n")
