"""Copies items between any two stores. The source is only read, which does not extend its items' lives."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, SearchOp
from tqdm import tqdm

from respool.errors import ConflictError, RespoolError, UnavailableError
from respool.moving.official import select
from respool.moving.report import CopyError, Report
from respool.store import RespoolStore

Labels = tuple[str, ...]

_PAGE = 200
_EVERYTHING = 2**31 - 1
# Between the source's clock and the target's, and between reading an item and writing its copy.
_SLACK = timedelta(minutes=1)
# The life, in minutes, of the copy of an item that has expired: it only takes an older copy with it.
_MOMENT = 1e-6
# An item that expires takes its history along, so notes here say which of the source's it had replaced.
_REPLACED = ("respool_moved", "items")


class Change(NamedTuple):
    """One entry in an item's history in the target."""

    value: Any  # None for a deletion
    at: datetime
    version: int = 0


def migrate_items(source: BaseStore, target: BaseStore, *, progress: bool = False) -> Report:
    """Brings every item of `source` up to date in `target`. One that fails does not stop the rest."""
    report = Report()
    namespaces = source.list_namespaces(limit=_EVERYTHING)
    for labels in tqdm(namespaces, desc="Namespaces", unit="", disable=None if progress else True):
        try:
            for page in _pages(source, labels):
                _copy_page(source, target, page, report)
        except Exception as error:
            report.failures[".".join(labels)] = f"{type(error).__name__}: {error}"
    return report


class ItemFallback:
    """Copies from `source` whatever some operations are about to touch in `target`."""

    def __init__(self, source: BaseStore, target: RespoolStore) -> None:
        self._source = source
        self._target = target
        self._copied_prefixes: set[Labels] = set()

    def prepare(self, ops: Sequence[Op]) -> None:
        for op in ops:
            if isinstance(op, SearchOp):
                self._copy_under(tuple(op.namespace_prefix))
            elif isinstance(op, ListNamespacesOp):
                paths = [each.path for each in op.match_conditions or () if each.match_type == "prefix"]
                self._copy_under(tuple(takewhile(lambda label: label != "*", paths[0] if paths else ())))
            # Before a write too, so that the target's history shows that the source's value is the older.
            elif items := _read(self._source, tuple(op.namespace), [op.key]):
                copy_items(self._source, self._target, items)
                if isinstance(op, PutOp) and op.ttl is not None:
                    _note_replaced(self._target, items[0])

    def _copy_under(self, prefix: Labels) -> None:
        if any(prefix[:depth] in self._copied_prefixes for depth in range(len(prefix) + 1)):
            return
        report = Report()
        for labels in self._source.list_namespaces(prefix=prefix, limit=_EVERYTHING):
            for page in _pages(self._source, labels):
                _copy_page(self._source, self._target, page, report)
        for name, reason in report.failures.items():
            raise CopyError(
                f"{name} could not be copied from the fallback; mend or delete it there: {reason}"
            )
        self._copied_prefixes.add(prefix)


def _copy_page(source: BaseStore, target: BaseStore, items: Sequence[Item], report: Report) -> None:
    """A page that the target refuses goes item by item, to name the one at fault and copy the others."""
    try:
        copied = copy_items(source, target, items)
    except UnavailableError:
        raise
    except (RespoolError, TypeError, ValueError) as error:
        if len(items) == 1:
            name = f"item {items[0].key!r} of {'.'.join(items[0].namespace)}"
            report.failures[name] = f"{type(error).__name__}: {error}"
            return
        for item in items:
            _copy_page(source, target, [item], report)
    else:
        report.copied += copied
        report.unchanged += len(items) - copied


def copy_items(source: BaseStore, target: BaseStore, items: Sequence[Item]) -> int:
    """Copies those of one namespace's `items` that are newer than the target's, and returns how many."""
    while True:
        held: list[Any] = target.batch([GetOp(item.namespace, item.key, False) for item in items])
        differing = [
            pair for pair in zip(items, held, strict=True) if not pair[1] or pair[0].value != pair[1].value
        ]
        histories = [(item, _history(target, item, present)) for item, present in differing]
        due = [(item, history) for item, history in histories if _is_newer(item, history)]
        lives = _minutes_to_live(source, [item for item, _ in due], _is_refreshed(target)) if due else {}
        due = [
            (item, history)
            for item, history in due
            if history or not (lives.get(item.key) == _MOMENT or _was_replaced(target, item))
        ]
        if not due:
            return 0
        puts = [PutOp(item.namespace, item.key, item.value, ttl=lives.get(item.key)) for item, _ in due]
        try:
            _write(target, puts, [history for _, history in due])
        except ConflictError:
            continue  # the program that uses the target wrote first
        _verify(target, [item for item, _ in due])
        return len(due)


def _pages(store: BaseStore, labels: Labels) -> Iterator[Sequence[Item]]:
    """The items of one namespace, without those below it. Oldest first, so that their order is kept."""
    query = "SELECT key FROM store WHERE prefix = ? ORDER BY updated_at"
    if (rows := select(store, query, [".".join(labels)])) is None:
        found = store.search(labels, limit=_EVERYTHING, refresh_ttl=False)
        own = sorted((item for item in found if item.namespace == labels), key=lambda item: item.updated_at)
        yield from (own[first : first + _PAGE] for first in range(0, len(own), _PAGE))
        return
    for first in range(0, len(rows), _PAGE):
        yield _read(store, labels, [key for (key,) in rows[first : first + _PAGE]])


def _read(store: BaseStore, labels: Labels, keys: Sequence[str]) -> list[Item]:
    # PostgresStore's own get is an UPDATE, even if it refreshes nothing.
    rows = _rows_of(store, "value, created_at, updated_at", labels, keys)
    if rows is None:
        found: list[Any] = store.batch([GetOp(labels, key, False) for key in keys])
        return [item for item in found if item]
    return [
        Item(
            namespace=labels,
            key=key,
            value=value if isinstance(value, dict) else json.loads(value),
            created_at=created,
            updated_at=updated,
        )
        for key, value, created, updated in rows
    ]


def _rows_of(
    store: BaseStore, columns: str, labels: Labels, keys: Sequence[str]
) -> list[tuple[Any, ...]] | None:
    marks = ", ".join("?" * len(keys))
    query = f"SELECT key, {columns} FROM store WHERE prefix = ? AND key IN ({marks}) ORDER BY updated_at"
    return select(store, query, [".".join(labels), *keys])


def _history(store: BaseStore, item: Item, present: Item | None) -> list[Change]:
    """Newest first. Other stores than Respool's know only the present."""
    if not isinstance(store, RespoolStore):
        return [Change(present.value, _aware(present.updated_at))] if present else []
    return _changes(store, item.namespace, item.key)


def _changes(store: RespoolStore, labels: Labels, key: str) -> list[Change]:
    place = {"namespace": labels, "key": key, "limit": 1000}
    changes = store.connection.request("POST", "/respool/store/history", place)["items"]
    return [Change(each["value"], _aware(each["updated_at"]), each["version"]) for each in changes]


def _note_key(item: Item) -> str:
    """Names one version of the source's item, so that a later one is still copied."""
    version = [item.namespace, str(item.key), _aware(item.updated_at).timestamp()]
    return hashlib.sha256(json.dumps(version).encode()).hexdigest()


def _note_replaced(store: RespoolStore, item: Item) -> None:
    """The note is deleted at once: its history stays, and no search or listing shows it."""
    if not _was_replaced(store, item):
        store.put(_REPLACED, _note_key(item), {}, index=False, ttl=None)
        store.delete(_REPLACED, _note_key(item))


def _was_replaced(store: BaseStore, item: Item) -> bool:
    return isinstance(store, RespoolStore) and bool(_changes(store, _REPLACED, _note_key(item)))


def _is_newer(item: Item, history: Sequence[Change]) -> bool:
    if not history:
        return True
    was_copied = any(change.value == item.value for change in history)
    return _aware(item.updated_at) > history[0].at - (timedelta(0) if was_copied else _SLACK)


def _is_refreshed(store: BaseStore) -> bool:
    return (store.ttl_config or {}).get("refresh_on_read", True)


def _minutes_to_live(store: BaseStore, items: Sequence[Item], is_copy_refreshed: bool) -> dict[str, float]:
    """By key, for those that expire. An item that the source has only not swept yet gets a moment."""
    labels, keys = items[0].namespace, [item.key for item in items]
    now = datetime.now(UTC)
    if isinstance(store, RespoolStore):
        gets = store.send(store.operations_of([GetOp(labels, key, False) for key in keys]))
        ends = {each["key"]: _aware(each["expires_at"]) for each in gets if each and "expires_at" in each}
        return {key: _life(None, end - now) for key, end in ends.items()}
    rows = _rows_of(store, "ttl_minutes, expires_at", labels, keys)
    if rows is None:
        default = (store.ttl_config or {}).get("default_ttl")
        return dict.fromkeys(keys, default) if default else {}
    slides = is_copy_refreshed and _is_refreshed(store)
    return {key: _life(minutes if slides else None, _aware(end) - now) for key, minutes, end in rows if end}


def _life(minutes: float | None, left: timedelta) -> float:
    """The time left, or the whole TTL if reads extend the item: by less, it could expire while in use."""
    if left <= timedelta(0):
        return _MOMENT
    return max(minutes or 0, left.total_seconds() / 60)


def _write(store: BaseStore, puts: Sequence[PutOp], histories: Sequence[Sequence[Change]]) -> None:
    if not isinstance(store, RespoolStore):
        store.batch(puts)
        return
    operations = store.operations_of(puts)
    for operation, history in zip(operations, histories, strict=True):
        operation["if_version"] = history[0].version if history and history[0].value is not None else 0
    store.send(operations)


def _verify(store: BaseStore, items: Sequence[Item]) -> None:
    copies: list[Any] = store.batch([GetOp(item.namespace, item.key, False) for item in items])
    for item, copy in zip(items, copies, strict=True):
        # One that is gone has expired or been deleted, and one that differs may have been written since.
        if (
            copy
            and copy.value != item.value
            and all(c.value != item.value for c in _history(store, item, copy))
        ):
            raise CopyError(f"item {item.key!r} reads back with another value")


def _aware(time: datetime | str) -> datetime:
    parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
