"""Deletes from Respool what a migration copied there and its source has deleted since.

Each copy is marked with its source. It goes only if that is the source at hand, and nothing has been written
to it in Respool. Both passes come before any copying, so that they judge by earlier runs alone.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import quote

from langgraph.store.base import BaseStore

from respool.errors import ConflictError, NotFoundError
from respool.moving.report import Report
from respool.moving.tables import NO_LIMIT, identity, select
from respool.store import RespoolStore

_CLEARED = ("respool_moved", "cleared")
_PAGE = 1000


class ThreadMarks:
    """In a thread's metadata. An extent is text that names a thread together with its checkpoints."""

    def __init__(self, notes: RespoolStore, source: str) -> None:
        self.notes = notes
        self.source = source
        query = {"metadata": {"moved_from": source}, "select": ["thread_id", "metadata"], "sort_order": "asc"}
        found = _each(lambda page: notes.connection.request("POST", "/threads/search", query | page))
        self.extents = {thread["thread_id"]: thread["metadata"].get("moved_through") for thread in found}

    def mark(self, thread: str, extent: str) -> None:
        if self.extents.get(thread) == extent:
            return
        mark = {"metadata": {"moved_from": self.source, "moved_through": extent}}
        with suppress(NotFoundError):  # it has been deleted in Respool
            self.notes.connection.request("PATCH", f"/threads/{quote(thread, safe='')}", mark)


def is_cleared_out(notes: RespoolStore, source: str, gone: int, copies: int, report: Report) -> bool:
    """A source that has lost most of what was copied was more likely emptied because it had been copied.

    That is noted for good, or those copies would go once later ones had come to outnumber them.
    """
    if 2 * gone > copies:
        notes.put(_CLEARED, source, {}, index=False, ttl=None)
    elif not notes.get(_CLEARED, source):
        return False
    report.kept = gone
    return True


def follow_item_deletions(source: BaseStore, target: BaseStore, report: Report) -> None:
    """Not of items with a TTL, which reads may have kept alive in Respool while the source's ran out."""
    if not isinstance(target, RespoolStore) or not (name := identity(source, "store")):
        return
    copies, gone = 0, []
    for labels in target.list_namespaces(limit=NO_LIMIT):
        marked = [
            item
            for item in _each(partial(_search, target, labels))
            if item.get("moved_from") == name
            and "expires_at" not in item
            and tuple(item["namespace"]) == labels
        ]
        copies += len(marked)
        rows = marked and select(source, "SELECT key FROM store WHERE prefix = ?", [".".join(labels)])
        keys = {key for (key,) in rows or ()}
        gone += [item for item in marked if item["key"] not in keys]
    if is_cleared_out(target, name, len(gone), copies, report):
        return
    for item in gone:
        place = {"namespace": item["namespace"], "key": item["key"]}
        with suppress(ConflictError):  # it has just been written
            target.send([{"op": "delete", **place, "if_version": item["version"]}])
            report.deleted += 1


def _search(store: RespoolStore, labels: Sequence[str], page: dict[str, int]) -> Any:
    (reply,) = store.send([{"op": "search", "namespace_prefix": labels, "refresh_ttl": False, **page}])
    return reply["items"]


def _each(read: Callable[[dict[str, int]], Any]) -> Iterator[Any]:
    for offset in count(0, _PAGE):
        page = read({"offset": offset, "limit": _PAGE})
        yield from page
        if len(page) < _PAGE:
            return
