"""What a forked child must not share with its parent: sockets, locks and random numbers."""

import os
import random
import weakref
from typing import Protocol


class Forkable(Protocol):
    def after_fork(self) -> None: ...


# Not the `random` module's own, which a program may seed. os.urandom would give up the GIL at each call.
randomness = random.Random()
_watched: weakref.WeakSet[Forkable] = weakref.WeakSet()


def watch_forks(target: Forkable) -> None:
    """Has `target.after_fork()` called in each child, for as long as `target` lives."""
    _watched.add(target)


def _in_child() -> None:
    randomness.seed()
    for target in list(_watched):
        target.after_fork()


os.register_at_fork(after_in_child=_in_child)
