"""Asks Respool what an erasure has covered, which must not be copied in again."""

from collections.abc import Sequence

from langgraph.store.base import BaseStore, Item

from respool.connection import Connection
from respool.store import RespoolStore


def was_erased(connection: Connection, thread: str, user: str | None) -> bool:
    asked = {"thread_id": thread, "user_id": user}
    return bool(connection.request("POST", "/respool/erased/thread", asked)["erased"])


def without_erased(target: BaseStore, items: Sequence[Item]) -> Sequence[Item]:
    """`items` are of one namespace."""
    if not items or not isinstance(target, RespoolStore):
        return items
    asked = {"namespace": items[0].namespace, "keys": [str(item.key) for item in items]}
    erased = target.connection.request("POST", "/respool/erased/items", asked)["erased"]
    return [item for item, is_erased in zip(items, erased, strict=True) if not is_erased]


def doubtful_last(target: BaseStore, namespaces: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """A namespace with an erased user's id may be known as theirs only once its like have moved in."""
    if not isinstance(target, RespoolStore):
        return namespaces

    def is_doubtful(labels: tuple[str, ...]) -> bool:
        asked = {"namespace": labels, "keys": []}
        return bool(target.connection.request("POST", "/respool/erased/items", asked)["names_erased_user"])

    return sorted(namespaces, key=is_doubtful)
