"""Development tools, and the process helpers that the tests and benchmarks share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
