"""Looks at the product's files from outside."""

import contextlib
from pathlib import Path

from tools import ROOT
from tools.limits import limits

EXAMPLE_GRAPHS = ROOT / "examples" / "graphs"
NESTED_GRAPHS = Path(__file__).with_name("nested_graphs")
TEST_GRAPHS = Path(__file__).parent / "graphs"


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def contents_of(folder: Path) -> dict[Path, bytes]:
    """If a compaction moves a file meanwhile, all are read again."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return {path: path.read_bytes() for path in files_in(folder)}


def files_holding(folder: Path, text: str) -> list[str]:
    return [path.name for path, data in contents_of(folder).items() if text.encode() in data]


def delete_derived(folder: Path) -> None:
    files = list(folder.rglob("derived.mdb"))
    assert files
    for file in files:
        file.unlink()


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder))


def limit(name: str) -> int:
    """A constant of events/limits.h, so that the tests stay on both sides of it when it moves."""
    return limits()[name]
