"""What a migration did."""

from dataclasses import dataclass, field


class CopyError(RuntimeError):
    """The target refused a copy, or what was read back from it is not what the source holds."""


@dataclass
class Report:
    """Counts are of threads, or of items."""

    copied: int = 0
    unchanged: int = 0
    erased: int = 0  # left out, since an erasure in Respool has covered them
    deleted: int = 0  # as they were in the source
    kept: int = 0  # although gone from the source, since it seems to have been cleared
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by thread, item or namespace
