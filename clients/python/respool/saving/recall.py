"""What a saver remembers between calls. All of it is bounded, and no read is answered from it unchecked."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from respool.forking import randomness, watch_forks
from respool.saving.lists import Listed

Key = TypeVar("Key")
Value = TypeVar("Value")

_BASES_BYTES = 128 * 2**20
_BYTES_PER_BASE = 2000
_BYTES_PER_ELEMENT = 100
_REMEMBERED_IDS = 30_000


class Recent(Generic[Key, Value]):
    """A mapping that forgets what was set longest ago once the weights pass `budget`, but never the last."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._weight = 0
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()
        watch_forks(self)

    def get(self, key: Key) -> Value | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def set(self, key: Key, value: Value, weight: int = 1) -> Value:
        with self._lock:
            old = self._entries.get(key)
            self._entries[key] = (value, weight)
            self._entries.move_to_end(key)
            self._weight += weight - (old[1] if old else 0)
            while self._weight > self._budget and len(self._entries) > 1:
                self._weight -= self._entries.popitem(last=False)[1][1]
        return value

    def after_fork(self) -> None:
        self._lock = threading.Lock()


class Base(NamedTuple):
    """A checkpoint that the server has too. Its tag tells the server whether it is still the same."""

    ns: str
    id: str
    tag: int
    versions: Mapping[str, Any]  # of the channels that hold a value
    lists: Mapping[str, Listed]
    claimed_by: int = 0

    def reference(self) -> Any:
        return ((self.ns, self.id), self.tag)

    def weight(self) -> int:
        sizes = (
            sum(map(len, prints)) + _BYTES_PER_ELEMENT * len(prints) for _, prints in self.lists.values()
        )
        return _BYTES_PER_BASE + sum(sizes)


NO_BASE = Base("", "", 0, {}, {})


class Claim(NamedTuple):
    """The server lets one writer go on from a checkpoint: `reader`, unless another has since `seen`."""

    seen: int
    reader: int


_OWN_CHECKPOINT = Claim(0, 0)


class Recall:
    """A race and a fork both save a second child of one checkpoint. What differs is how the writer read it:
    as the latest, or by its id. LangGraph hands the id that it was given back to the saver, and nothing else
    of a read. So each read gives out a string object of its own, and a save looks at which has come back.
    """

    def __init__(self) -> None:
        self._bases: Recent[tuple[str, str], Base] = Recent(_BASES_BYTES)
        # By thread and checkpoint id. The empty id stands for the thread itself.
        self._incarnations: Recent[tuple[str, str], int] = Recent(_REMEMBERED_IDS)
        # By an id's address. Each entry holds its object, so that no other can get that address.
        self._claims: Recent[int, tuple[str, Claim]] = Recent(_REMEMBERED_IDS)
        self._forks: Recent[int, str] = Recent(_REMEMBERED_IDS)

    def base(self, thread: str, ns: str) -> Base:
        """A subgraph starts from a copy of its parent's lists."""
        return self._bases.get((thread, ns)) or self._bases.get((thread, "")) or NO_BASE

    def keep_base(self, thread: str, base: Base) -> None:
        self._bases.set((thread, base.ns), base, base.weight())

    def incarnation(self, thread: str, *checkpoints: str | None) -> int | None:
        """The one in which the first of these checkpoints that is remembered was seen."""
        for checkpoint in checkpoints:
            if checkpoint is not None and (incarnation := self._incarnations.get((thread, checkpoint))):
                return incarnation
        return None

    def keep_incarnation(self, thread: str, checkpoint: str, incarnation: int) -> None:
        self._incarnations.set((thread, checkpoint), incarnation)

    def read_as_latest(self, checkpoint: str, claimed_by: int) -> str:
        """The id to give out."""
        own = _own_copy(checkpoint)
        if own is not checkpoint:  # Python has only one object for each single character
            self._claims.set(id(own), (own, Claim(claimed_by, randomness.getrandbits(63))))
        return own

    def read_by_name(self, checkpoint: str) -> str:
        own = _own_copy(checkpoint)
        self.run_goes_on_from(own, is_fork=True)
        return own

    def run_goes_on_from(self, checkpoint: str, is_fork: bool) -> None:
        """`checkpoint` is the very object that the graph will name next."""
        if is_fork:
            self._forks.set(id(checkpoint), checkpoint)
        elif not self._claims.get(id(checkpoint)):
            self._claims.set(id(checkpoint), (checkpoint, _OWN_CHECKPOINT))

    def claim(self, checkpoint: str, in_run: bool) -> Claim | None:
        entry = self._claims.get(id(checkpoint))
        return entry[1] if entry and (in_run or entry[1].reader) else None

    def follows_latest(self, thread: str, parent: str, in_run: bool) -> bool:
        """A run is a fork only if it is known to be, so that forgetting can never lose a turn."""
        if in_run:
            return not self._forks.get(id(parent))
        return self.claim(parent, in_run) is not None if parent else self._bases.get((thread, "")) is NO_BASE


def _own_copy(text: str) -> str:
    return text.encode().decode()
