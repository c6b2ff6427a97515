"""What clients asked of a cluster and were told, and the check that one correct server could have said it.

Each thread and each namespace is a list or a set that is only added to, and every value is added once. So a
read shows exactly which writes it has seen.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Operation:
    target: str
    began: float
    ended: float
    wrote: str | None  # None for a read
    is_acknowledged: bool  # if not, a write may still have taken effect
    saw: tuple[str, ...] | None = None


def violations(
    target: str, history: Sequence[Operation], final: Sequence[str], is_ordered: bool
) -> Iterator[str]:
    """`history` is that of `target` alone, and `final` what it held once all had settled."""
    writes = {each.wrote: each for each in history if each.wrote}
    for value, count in Counter(final).items():
        if count > 1:
            yield f"doubled: {target} holds {value} {count} times"
        if value not in writes:
            yield f"invented: {target} holds {value}, which nobody wrote"
    for value, write in writes.items():
        if write.is_acknowledged and value not in final:
            yield f"lost: {target} lacks {value}"
    for reader in history:
        if reader.saw is not None:
            yield from _misreadings(reader, reader.saw, history, final, is_ordered)


def _misreadings(
    reader: Operation,
    saw: Sequence[str],
    history: Sequence[Operation],
    final: Sequence[str],
    is_ordered: bool,
) -> Iterator[str]:
    # Only a second owner can show a past that the final state does not continue.
    if not (list(saw) == list(final[: len(saw)]) if is_ordered else set(saw) <= set(final)):
        yield f"two owners: {reader.target} showed a past that ends in {saw[-3:]}, which did not last"
    known: set[str] = set()
    for earlier in history:
        if earlier.is_acknowledged and earlier.ended < reader.began:
            known.update(earlier.saw or (), [earlier.wrote] if earlier.wrote else ())
    if missed := known - set(saw):
        yield f"stale: a read of {reader.target} lacks {sorted(missed)[:3]}"
