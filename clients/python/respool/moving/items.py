"""Copies items between any two stores. The source is only read, which does not extend its items' lives."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, SearchOp

from respool.errors import ConflictError, RespoolError, UnavailableError
from respool.moving.deletions import follow_item_deletions
from respool.moving.erased import doubtful_last, without_erased
from respool.moving.lives import Life, lives_of, minutes_until
from respool.moving.progress import with_bar
from respool.moving.report import CopyError, Report
from respool.moving.tables import NO_LIMIT, aware, identity, rows_of, select
from respool.store import RespoolStore

Labels = tuple[str, ...]

_PAGE = 200
# Between the source's clock and the target's, and between reading an item and writing its copy.
_SLACK = timedelta(minutes=1)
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
    follow_item_deletions(source, target, report)
    namespaces = doubtful_last(target, source.list_namespaces(limit=NO_LIMIT))
    for labels in with_bar(namespaces, "Namespaces") if progress else namespaces:
        try:
            _copy_namespace(source, target, labels, report)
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
            elif items := without_erased(self._target, _read(self._source, tuple(op.namespace), [op.key])):
                _copy_items(self._source, self._target, items)
                if isinstance(op, PutOp) and op.ttl is not None:
                    _note_replaced(self._target, items[0])

    def _copy_under(self, prefix: Labels) -> None:
        if any(prefix[:depth] in self._copied_prefixes for depth in range(len(prefix) + 1)):
            return
        report = Report()
        for labels in doubtful_last(
            self._target, self._source.list_namespaces(prefix=prefix, limit=NO_LIMIT)
        ):
            _copy_namespace(self._source, self._target, labels, report)
        for name, reason in report.failures.items():
            raise CopyError(
                f"{name} could not be copied from the fallback; mend or delete it there: {reason}"
            )
        self._copied_prefixes.add(prefix)


def _copy_namespace(source: BaseStore, target: BaseStore, labels: Labels, report: Report) -> None:
    for page in _pages(source, labels):
        items = without_erased(target, page)
        report.erased += len(page) - len(items)
        _copy_page(source, target, items, report)


def _copy_page(source: BaseStore, target: BaseStore, items: Sequence[Item], report: Report) -> None:
    """A page that the target refuses goes item by item, to name the one at fault and copy the others."""
    try:
        copied = _copy_items(source, target, items)
        _extend_lives(source, target, items)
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


def _copy_items(source: BaseStore, target: BaseStore, items: Sequence[Item]) -> int:
    """Copies those of one namespace's `items` that are newer than the target's, and returns how many."""
    while True:
        held: list[Any] = target.batch([GetOp(item.namespace, item.key, False) for item in items])
        differing = [
            pair for pair in zip(items, held, strict=True) if not pair[1] or pair[0].value != pair[1].value
        ]
        histories = [(item, _history(target, item, present)) for item, present in differing]
        due = [(item, history) for item, history in histories if _is_newer(item, history)]
        lives = lives_of(source, [item for item, _ in due]) if due else {}
        expired = {key for key, life in lives.items() if life.is_over}
        due = [
            (item, history)
            for item, history in due
            if history or not (item.key in expired or _was_replaced(target, item))
        ]
        if not due:
            return 0
        versions = [
            history[0].version if history and history[0].value is not None else 0 for _, history in due
        ]
        try:
            _write(source, target, [item for item, _ in due], lives, versions)
        except ConflictError:
            continue  # the program that uses the target wrote first
        _verify(target, [item for item, _ in due])
        return len(due)


def _pages(store: BaseStore, labels: Labels) -> Iterator[Sequence[Item]]:
    """The items of one namespace, without those below it. Oldest first, so that their order is kept."""
    query = "SELECT key FROM store WHERE prefix = ? ORDER BY updated_at"
    if (rows := select(store, query, [".".join(labels)])) is None:
        found = store.search(labels, limit=NO_LIMIT, refresh_ttl=False)
        own = sorted((item for item in found if item.namespace == labels), key=lambda item: item.updated_at)
        yield from (own[first : first + _PAGE] for first in range(0, len(own), _PAGE))
        return
    for first in range(0, len(rows), _PAGE):
        yield _read(store, labels, [key for (key,) in rows[first : first + _PAGE]])


def _read(store: BaseStore, labels: Labels, keys: Sequence[str]) -> list[Item]:
    # PostgresStore's own get is an UPDATE, even if it refreshes nothing.
    rows = rows_of(store, "value, created_at, updated_at", labels, keys)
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


def _history(store: BaseStore, item: Item, present: Item | None) -> list[Change]:
    """Newest first. Other stores than Respool's know only the present."""
    if not isinstance(store, RespoolStore):
        return [Change(present.value, aware(present.updated_at))] if present else []
    return _changes(store, item.namespace, item.key)


def _changes(store: RespoolStore, labels: Labels, key: str) -> list[Change]:
    place = {"namespace": labels, "key": key, "limit": 1000}
    changes = store.connection.request("POST", "/respool/store/history", place)["items"]
    return [Change(each["value"], aware(each["updated_at"]), each["version"]) for each in changes]


def _note_key(item: Item) -> str:
    """Names one version of the source's item, so that a later one is still copied."""
    version = [item.namespace, str(item.key), aware(item.updated_at).timestamp()]
    return hashlib.sha256(json.dumps(version).encode()).hexdigest()


def _note_replaced(store: RespoolStore, item: Item) -> None:
    """The note is deleted at once: its history stays, and no search or listing shows it."""
    if not _was_replaced(store, item):
        key = _note_key(item)
        note = [PutOp(_REPLACED, key, {}, index=False), PutOp(_REPLACED, key, None)]
        store.send(store.operations_of(note))  # not as the running graph's write, which an erasure would take


def _was_replaced(store: BaseStore, item: Item) -> bool:
    return isinstance(store, RespoolStore) and bool(_changes(store, _REPLACED, _note_key(item)))


def _is_newer(item: Item, history: Sequence[Change]) -> bool:
    if not history:
        return True
    was_copied = any(change.value == item.value for change in history)
    return aware(item.updated_at) > history[0].at - (timedelta(0) if was_copied else _SLACK)


def _write(
    source: BaseStore,
    target: BaseStore,
    items: Sequence[Item],
    lives: dict[str, Life],
    versions: Sequence[int],
) -> None:
    """`versions` are those that the items must still have in Respool."""
    ttls = {key: life.as_one_ttl(source, target) for key, life in lives.items()}
    puts = [PutOp(item.namespace, item.key, item.value, ttl=ttls.get(item.key)) for item in items]
    if not isinstance(target, RespoolStore):
        target.batch(puts)
        return
    operations, origin = target.operations_of(puts), identity(source, "store") or type(source).__name__
    for operation, version in zip(operations, versions, strict=True):
        operation.update(if_version=version, moved_from=origin)
        if life := lives.get(operation["key"]):
            operation.update(ttl=life.ttl, ttl_left=life.left)
    target.send(operations)


def _extend_lives(source: BaseStore, target: BaseStore, items: Sequence[Item]) -> None:
    """The source may have renewed an item, or made it permanent, since its value was copied."""
    if not isinstance(target, RespoolStore) or not items:
        return
    copies = target.send(target.operations_of([GetOp(item.namespace, item.key, False) for item in items]))
    expiring = [
        (item, copy)
        for item, copy in zip(items, copies, strict=True)
        if copy and {"expires_at", "moved_from"} <= copy.keys() and copy["value"] == item.value
    ]
    lives = lives_of(source, items) if expiring else {}
    for item, copy in expiring:
        life = lives.get(item.key)
        if not life or timedelta(minutes=life.left - minutes_until(copy["expires_at"])) > _SLACK:
            with suppress(ConflictError):  # the program that uses the target wrote first
                _write(source, target, [item], lives, [copy["version"]])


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
