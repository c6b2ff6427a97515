"""What every benchmark is given, and how it says that a run went wrong."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

MESSAGE_CHARACTERS = 200
TURNS_PER_THREAD = 10


class BrokenRun(RuntimeError):
    """A run gave errors, lost turns or a wrong answer, so its timing means nothing."""


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise BrokenRun(problem)


@dataclass(frozen=True)
class Plan:
    folder: Path  # both sides keep their data here, so they wait for the same disk
    quick: bool
    repeats: int = 1

    def size(self, full: int) -> int:
        """How much work to do: a quick run does a tenth."""
        return full // 10 if self.quick else full

    def seconds(self, full: int) -> int:
        """How long to keep a load up."""
        return 1 if self.quick else full

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))
