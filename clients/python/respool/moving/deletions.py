"""Deletes from Respool what a migration copied there and its source has deleted since.

Each copy is marked with its source. It goes only if that is the source at hand, and nothing has been written
to it in Respool. Both passes come before any copying, so that they judge by earlier runs alone.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import quote

from langgraph.store.base import BaseStore

from respool.errors import ConflictError, NotFoundError
from respool.moving.report import Report
from respool.moving.tables import NO_LIMIT, identity, select
from respool.store import RespoolStore

Copy = dict[str, Any]  # a thread or an item, as the server lists it

_CLEARED = ("respool_moved", "cleared")
_PAGE = 1000


class ThreadMarks:
    """In a thread's metadata. An extent is text that names a thread together with its checkpoints."""

    def __init__(self, notes: RespoolStore, source: str) -> None:
        self.notes = notes
        self.source = source
        fields = ["thread_id", "metadata", "created_at"]
        query = {"metadata": {"moved_from": source}, "select": fields, "sort_order": "asc"}
        found = _each(lambda page: notes.connection.request("POST", "/threads/search", query | page))
        self.copies: list[Copy] = list(found)
        self.extents = {copy["thread_id"]: copy["metadata"].get("moved_through") for copy in self.copies}

    def mark(self, thread: str, extent: str) -> None:
        if self.extents.get(thread) != extent:
            mark_thread(self.notes, thread, moved_from=self.source, moved_through=extent)


def mark_thread(notes: RespoolStore, thread: str, **marks: str) -> None:
    with suppress(NotFoundError):  # it has been deleted in Respool
        notes.connection.request("PATCH", f"/threads/{quote(thread, safe='')}", {"metadata": marks})


def deletions_to_follow(
    notes: RespoolStore, source: str, copies: Sequence[Copy], gone: Sequence[Copy], report: Report
) -> list[Copy]:
    """A source that has lost most of what was copied was more likely emptied because it had been copied.

    The copies made until then stay for good, and later ones are judged among themselves.
    """
    note = notes.get(_CLEARED, source)
    cleared_through = note.value["through"] if note else 0
    later = [copy for copy in copies if _made_at(copy) > cleared_through]
    doomed = [copy for copy in gone if _made_at(copy) > cleared_through]
    if 2 * len(doomed) > len(later):
        notes.put(_CLEARED, source, {"through": max(map(_made_at, later))}, index=False, ttl=None)
        doomed = []
    report.kept = len(gone) - len(doomed)
    return doomed


def follow_item_deletions(source: BaseStore, target: BaseStore, report: Report) -> None:
    """Not of items with a TTL, which reads may have kept alive in Respool while the source's ran out."""
    if not isinstance(target, RespoolStore) or not (name := identity(source, "store")):
        return
    copies: list[Copy] = []
    gone: list[Copy] = []
    for labels in target.list_namespaces(limit=NO_LIMIT):
        marked = [
            item
            for item in _each(partial(_search, target, labels))
            if item.get("moved_from") == name
            and "expires_at" not in item
            and tuple(item["namespace"]) == labels
        ]
        copies += marked
        rows = marked and select(source, "SELECT key FROM store WHERE prefix = ?", [".".join(labels)])
        keys = {key for (key,) in rows or ()}
        gone += [item for item in marked if item["key"] not in keys]
    for item in deletions_to_follow(target, name, copies, gone, report):
        place = {"namespace": item["namespace"], "key": item["key"]}
        with suppress(ConflictError):  # it has just been written
            target.send([{"op": "delete", **place, "if_version": item["version"]}])
            report.deleted += 1


def _made_at(copy: Copy) -> float:
    return datetime.fromisoformat(copy["created_at"]).timestamp()


def _search(store: RespoolStore, labels: Sequence[str], page: dict[str, int]) -> Any:
    (reply,) = store.send([{"op": "search", "namespace_prefix": labels, "refresh_ttl": False, **page}])
    return reply["items"]


def _each(read: Callable[[dict[str, int]], Any]) -> Iterator[Any]:
    for offset in count(0, _PAGE):
        page = read({"offset": offset, "limit": _PAGE})
        yield from page
        if len(page) < _PAGE:
            return
