"""Looks at the product's files from outside."""

from pathlib import Path

from tools import ROOT
from tools.limits import limits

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
    return limits()[name]
