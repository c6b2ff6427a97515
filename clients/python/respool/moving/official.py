"""What LangGraph's interfaces do not tell, read from the tables of its PostgreSQL and SQLite classes."""

import asyncio
from collections.abc import Sequence
from typing import Any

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


async def _fetch(open_cursor: Any, query: str, parameters: Sequence[str]) -> Any:
    async with open_cursor() as cursor:
        await cursor.execute(query, parameters)
        return await cursor.fetchall()
