"""What a saver remembers between calls. All of it is bounded, and no read is answered from it unchecked."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from respool.forking import watch_forks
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

    def reference(self) -> Any:
        return ((self.ns, self.id), self.tag)

    def weight(self) -> int:
        sizes = (
            sum(map(len, prints)) + _BYTES_PER_ELEMENT * len(prints) for _, prints in self.lists.values()
        )
        return _BYTES_PER_BASE + sum(sizes)


NO_BASE = Base("", "", 0, {}, {})


class Recall:
    """A race and a fork both save a second child of one checkpoint. What differs is how the writer read it:
    as the latest, or by its id. LangGraph hands the id that it was given back to `put`, so each way of
    reading gives out its own string object, and `put` looks at which of them has come back.
    """

    def __init__(self) -> None:
        self._bases: Recent[tuple[str, str], Base] = Recent(_BASES_BYTES)
        # These three are keyed by thread and checkpoint id. The empty id stands for the thread itself.
        self._incarnations: Recent[tuple[str, str], int] = Recent(_REMEMBERED_IDS)
        self._as_latest: Recent[tuple[str, str], str] = Recent(_REMEMBERED_IDS)
        self._as_named: Recent[tuple[str, str], str] = Recent(_REMEMBERED_IDS)

    def base(self, thread: str, ns: str) -> Base:
        """A subgraph starts from a copy of its parent's lists."""
        return self._bases.get((thread, ns)) or self._bases.get((thread, "")) or NO_BASE

    def keep_base(self, thread: str, base: Base) -> None:
        self._bases.set((thread, base.ns), base, base.weight())

    def incarnation(self, thread: str, *ids: str | None) -> int | None:
        """The one in which the first of these checkpoints that is remembered was seen."""
        for id in ids:
            if id is not None and (incarnation := self._incarnations.get((thread, id))):
                return incarnation
        return None

    def keep_incarnation(self, thread: str, id: str, incarnation: int) -> None:
        self._incarnations.set((thread, id), incarnation)

    def read_as_latest(self, thread: str, id: str) -> str:
        return self._as_latest.get((thread, id)) or self._as_latest.set((thread, id), _own_copy(id))

    def read_by_name(self, thread: str, id: str) -> str:
        return self._as_named.set((thread, id), self._as_named.get((thread, id)) or _own_copy(id))

    def fork_goes_on_from(self, thread: str, id: str) -> None:
        """`id` is the very object that the graph will name as its next parent."""
        self._as_named.set((thread, id), id)

    def follows_latest(self, thread: str, parent: str, in_run: bool) -> bool:
        """A run is a fork only if it is known to be, so that forgetting can never lose a turn."""
        if in_run:
            return not parent or parent is not self._as_named.get((thread, parent))
        if not parent:
            return self._bases.get((thread, "")) is NO_BASE
        # Python keeps only one object for each single character.
        return len(parent) > 1 and parent is self._as_latest.get((thread, parent))


def _own_copy(text: str) -> str:
    return text.encode().decode()
