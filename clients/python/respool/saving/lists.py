"""Lists as the saver remembers them: each element as bytes, to compare with and to make copies from.

No object is shared with the program, which may change any message in place at any time. So a save looks at
every message and a read makes every one anew, but both in a few passes that run in C.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import ormsgpack
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.jsonplus import EXT_PYDANTIC_V2
from pydantic import BaseModel

# With these, whatever would not come back as it went is an error.
PLAIN_DATA_ONLY = (
    ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_UUID
)

# What LangGraph's serializer writes around the fields of each class of plain message.
_OPENINGS: dict[type, bytes] = {
    kind: b"\x94" + ormsgpack.packb(kind.__module__) + ormsgpack.packb(kind.__name__)
    for kind in (HumanMessage, AIMessage, SystemMessage, ToolMessage)
    if not kind.__private_attributes__
}
_CLOSING = ormsgpack.packb("model_validate_json")
_PLAIN_KINDS = frozenset(_OPENINGS)
_extra_fields = attrgetter("__pydantic_extra__")
_SET_FIELDS, _SET_NAMES, _SET_EXTRA, _SET_PRIVATE = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)

# A plain message's class, or the serializer's name for the type of any other element.
Kind = type | str


class Listed(NamedTuple):
    kinds: list[Kind]
    prints: list[bytes]  # a plain message's fields, or what the serializer made of the element

    def holds_only_messages(self) -> bool:
        return _PLAIN_KINDS.issuperset(self.kinds)


def is_message_list(value: Any) -> bool:
    return type(value) is list and bool(value) and isinstance(value[0], BaseMessage)


def list_messages(elements: list[Any]) -> Listed | None:
    """None unless each is a message of a standard class whose fields are plain data."""
    kinds: list[Kind] = list(map(type, elements))
    if not _PLAIN_KINDS.issuperset(kinds) or any(map(_extra_fields, elements)):
        return None
    try:
        return Listed(
            kinds, list(map(ormsgpack.packb, map(vars, elements), repeat(None), repeat(PLAIN_DATA_ONLY)))
        )
    except ormsgpack.MsgpackEncodeError:
        return None


def make_messages(kinds: list[Any], prints: list[bytes]) -> list[Any]:
    """They were valid when they were listed, so they are not validated again."""
    messages = list(map(object.__new__, kinds))
    fields = list(map(ormsgpack.unpackb, prints))
    _exhaust(map(_SET_FIELDS, messages, fields))
    _exhaust(map(_SET_NAMES, messages, map(set, fields)))
    _exhaust(map(_SET_EXTRA, messages, iter(dict, None)))
    _exhaust(map(_SET_PRIVATE, messages, repeat(None)))
    return messages


def serialized(kind: Kind, printed: bytes) -> tuple[str, bytes]:
    """An element as its serializer writes it."""
    if isinstance(kind, str):
        return kind, printed
    return "msgpack", ormsgpack.packb(ormsgpack.Ext(EXT_PYDANTIC_V2, _OPENINGS[kind] + printed + _CLOSING))


def compare(new: Listed, old: Listed | None) -> Iterator[range | int]:
    """Spells `new` as runs of `old`, and as the indexes of its own elements that `old` lacks."""
    size = len(old.prints) if old else 0
    if not old or (new.prints[:size] == old.prints and new.kinds[:size] == old.kinds):
        if size:
            yield range(size)
        yield from range(size, len(new.prints))
        return
    places = dict(zip(zip(*old, strict=True), count()))
    run = range(0)
    for index, place in enumerate(map(places.get, zip(*new, strict=True))):
        if place == run.stop:
            run = range(run.start, place + 1)
            continue
        if run:
            yield run
        run = range(0) if place is None else range(place, place + 1)
        if place is None:
            yield index
    if run:
        yield run


def _exhaust(calls: Iterable[object]) -> None:
    deque(calls, maxlen=0)
