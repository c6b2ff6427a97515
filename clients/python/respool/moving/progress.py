"""A migration's progress bar."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def with_bar(things: Sequence[T], title: str) -> Iterable[T]:
    """The bar is drawn only on a terminal."""
    from tqdm import tqdm  # not at the top: a hosted project loads the saver, and need not have tqdm

    return tqdm(things, desc=title, unit="", disable=None)
