"""What LangGraph's interfaces do not tell, read from the tables of its PostgreSQL and SQLite classes."""

import asyncio
import hashlib
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

NO_LIMIT = 2**31 - 1  # their stores need a number, even to list everything

_SQL_CLASSES = {"PostgresSaver", "SqliteSaver", "PostgresStore", "SqliteStore"}
_ASYNC_SQL_STORES = {"AsyncPostgresStore", "AsyncSqliteStore"}


def _class_names(backend: object) -> set[str]:
    return {each.__name__ for each in type(backend).__mro__ if each.__module__.startswith("langgraph.")}


def select(backend: Any, query: str, parameters: Sequence[str] = ()) -> list[tuple[Any, ...]] | None:
    """The rows of `query`, whose placeholders are `?`; None if `backend` is not one of those classes."""
    names = _class_names(backend) & (_SQL_CLASSES | _ASYNC_SQL_STORES)
    if not names:
        return None
    if any("Postgres" in name for name in names):
        query = query.replace("?", "%s")
    open_cursor = backend.cursor if "SqliteSaver" in names else backend._cursor
    if names & _ASYNC_SQL_STORES:
        rows = asyncio.run_coroutine_threadsafe(
            _fetch(open_cursor, query, parameters), backend._loop
        ).result()
    else:
        with open_cursor() as cursor:
            rows = cursor.execute(query, parameters).fetchall()
    return [tuple(row.values() if isinstance(row, dict) else row) for row in rows]


def rows_of(
    store: object, columns: str, labels: Sequence[str], keys: Sequence[str]
) -> list[tuple[Any, ...]] | None:
    marks = ", ".join("?" * len(keys))
    query = f"SELECT key, {columns} FROM store WHERE prefix = ? AND key IN ({marks}) ORDER BY updated_at"
    return select(store, query, [".".join(labels), *keys])


def identity(backend: object, table: str) -> str:
    """A name that no other table has, not even a restored copy of this one; empty if there is none to give.

    It may change while the table stays, as when PostgreSQL restarts.
    """
    if any("Postgres" in name for name in _class_names(backend)):
        started = "extract(epoch FROM pg_postmaster_start_time())::text"
        facts = select(backend, f"SELECT {started} AS started, current_database(), '{table}'::regclass::oid")
    else:
        files = select(backend, "SELECT file FROM pragma_database_list WHERE name = 'main' AND file != ''")
        facts = [(platform.node(), file, Path(file).stat().st_ino) for (file,) in files or ()]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16] if facts else ""


def aware(time: datetime | str) -> datetime:
    parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


async def _fetch(open_cursor: Any, query: str, parameters: Sequence[str]) -> Any:
    async with open_cursor() as cursor:
        await cursor.execute(query, parameters)
        return await cursor.fetchall()
