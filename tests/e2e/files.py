"""Looks at the product's files from outside."""

import re
from pathlib import Path

from tools import ROOT

EXAMPLE_GRAPHS = ROOT / "examples" / "graphs"
NESTED_GRAPHS = Path(__file__).with_name("nested_graphs")
TEST_GRAPHS = Path(__file__).parent / "graphs"


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def files_holding(folder: Path, text: str) -> list[str]:
    return [path.name for path in files_in(folder) if text.encode() in path.read_bytes()]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder))


def limit(name: str) -> int:
    """A constant of events/limits.h, so that the tests stay on both sides of it when it moves."""
    header = (ROOT / "events" / "limits.h").read_text()
    number, mebibytes = re.search(rf"\b{name} =\s+([\d']+)( \* kMebibyte)?;", header).groups()
    return int(number.replace("'", "")) * (2**20 if mebibytes else 1)
