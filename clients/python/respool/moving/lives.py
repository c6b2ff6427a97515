"""How long a store's items have to live."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from langgraph.store.base import BaseStore, GetOp, Item

from respool.moving.tables import aware, rows_of
from respool.store import RespoolStore

# The life of the copy of an item that has expired: it only takes an older copy with it.
_MOMENT = 1e-6


class Life(NamedTuple):
    """In minutes."""

    ttl: float  # what a read gives it
    left: float

    @property
    def is_over(self) -> bool:
        return self.left <= _MOMENT

    def as_one_ttl(self, source: BaseStore, target: BaseStore) -> float:
        """For a store that has one number for both. With less than the TTL, an item in use could expire."""
        return max(self) if _is_refreshed(source) and _is_refreshed(target) else self.left


def lives_of(store: BaseStore, items: Sequence[Item]) -> dict[str, Life]:
    """By key, for those of one namespace's items that expire."""
    labels, keys = items[0].namespace, [item.key for item in items]
    if isinstance(store, RespoolStore):
        gets = store.send(store.operations_of([GetOp(labels, key, False) for key in keys]))
        return {
            each["key"]: _life(None, each["expires_at"]) for each in gets if each and "expires_at" in each
        }
    rows = rows_of(store, "ttl_minutes, expires_at", labels, keys)
    if rows is None:
        default = (store.ttl_config or {}).get("default_ttl")
        return dict.fromkeys(keys, Life(default, default)) if default else {}
    return {key: _life(ttl, end) for key, ttl, end in rows if end}


def minutes_until(end: datetime | str) -> float:
    return (aware(end) - datetime.now(UTC)) / timedelta(minutes=1)


def _life(ttl: float | None, end: datetime | str) -> Life:
    left = minutes_until(end)
    return Life(ttl or left, left) if left > _MOMENT else Life(_MOMENT, _MOMENT)


def _is_refreshed(store: BaseStore) -> bool:
    return (store.ttl_config or {}).get("refresh_on_read", True)
