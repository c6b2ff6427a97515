"""LangGraph's store, on Respool's long-term memory."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    IndexConfig,
    Op,
    PutOp,
    Result,
    TTLConfig,
)

from respool.client import Client
from respool.connection import Connection
from respool.steps import Done, Steps, arun, run
from respool.store_wire import Embedder, Operation, Origin, encode, operation_of, origin_of, result_of
from respool.turn_batcher import TurnBatcher

_BATCH = "/respool/store/batch"
_PAGE = 1000  # the most that the server lists at once
_OPERATIONS_PER_REQUEST = 1000


class RespoolStore(Client, BaseStore):
    """Sync and async in one class, for any number of threads, event loops and forks.

    With `index`, texts are embedded here by your own model, and a query ranks by cosine. Without it the
    server ranks by keyword, and also by meaning if it has an embedder.
    `fallback` is a store that you are moving from.
    """

    supports_ttl = True

    def __init__(
        self,
        connection: Connection | str,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        fallback: BaseStore | None = None,
    ) -> None:
        self.connection = Connection(connection) if isinstance(connection, str) else connection
        self.index_config = index
        self.ttl_config = ttl
        self._embedder = Embedder(index) if index else None
        self._reads = TurnBatcher(self._asend)
        self._writes = TurnBatcher(self._asend_writes)
        self._fallback = None
        if fallback is not None:
            from respool.moving.items import ItemFallback  # it imports this module

            self._fallback = ItemFallback(fallback, RespoolStore(self.connection, index=index, ttl=ttl))

    @classmethod
    def from_conn_string(
        cls,
        url: str,
        *,
        api_key: str | None = None,
        pipeline: bool = False,
        pool_config: object = None,
        **options: Any,
    ) -> Self:
        """For `with`, `async with` or neither. PostgresStore's `pipeline` and `pool_config` are ignored."""
        return cls(Connection(url, api_key=api_key), **options)

    def setup(self) -> Done:
        """There is nothing to set up. It may be called or awaited."""
        return Done()

    def start_ttl_sweeper(self, sweep_interval_minutes: int | None = None) -> Done:
        """The server removes each item when its time is up, so there is nothing to start."""
        return Done()

    def stop_ttl_sweeper(self, timeout: float | None = None) -> Done:
        return Done()

    def sweep_ttl(self) -> Done:
        return Done()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        return list(map(result_of, ops, self._replies_to(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        return list(map(result_of, ops, await self._areplies_to(ops)))

    def _replies_to(self, ops: Sequence[Op]) -> list[Any]:
        if self._fallback:
            self._fallback.prepare(ops)
        return run(_exchange(ops, self.operations_of(ops)), partial(self.send, origin=origin_of(ops)))

    async def _areplies_to(self, ops: Sequence[Op]) -> list[Any]:
        if self._fallback:
            await asyncio.to_thread(self._fallback.prepare, ops)
        operations = list(map(operation_of, ops))
        if self._embedder:
            await self._embedder.aadd_vectors(ops, operations)
        origin = origin_of(ops)
        if len(ops) != 1 or operations[0].get("limit", 0) > _PAGE:
            return await arun(_exchange(ops, operations), partial(self._asend, origin=origin))
        if isinstance(ops[0], PutOp):
            return [await self._writes.submit((operations[0], origin), group=origin)]
        return [await self._reads.submit(operations[0])]

    def operations_of(self, ops: Sequence[Op]) -> list[Operation]:
        """LangGraph's operations as the server takes them, with their vectors."""
        operations = list(map(operation_of, ops))
        if self._embedder:
            self._embedder.add_vectors(ops, operations)
        return operations

    def send(self, operations: Sequence[Operation], origin: Origin = ()) -> list[Any]:
        """One request of the server's own operations (docs/memory.md), and their replies."""
        replies: list[Any] = self.connection.request("POST", _BATCH, encode(operations, origin))
        return replies

    async def _asend(self, operations: Sequence[Operation], origin: Origin = ()) -> list[Any]:
        replies: list[Any] = await self.connection.arequest("POST", _BATCH, encode(operations, origin))
        return replies

    async def _asend_writes(self, writes: Sequence[tuple[Operation, Origin]]) -> list[Any]:
        """They all have one origin."""
        return await self._asend([operation for operation, _ in writes], writes[0][1])


def _exchange(ops: Sequence[Op], operations: Sequence[Operation]) -> Steps[Sequence[Operation], list[Any]]:
    """The replies to any number of operations of any length. All reads come before any write."""
    replies: list[Any] = [None] * len(ops)
    places = []
    for place, operation in enumerate(operations):
        if operation.get("limit", 0) > _PAGE:
            replies[place] = yield from _listing(operation)
        else:
            places.append(place)
    places.sort(key=lambda place: isinstance(ops[place], PutOp))
    for first in range(0, len(places), _OPERATIONS_PER_REQUEST):
        part = places[first : first + _OPERATIONS_PER_REQUEST]
        for place, reply in zip(part, (yield [operations[place] for place in part]), strict=True):
            replies[place] = reply
    return replies


def _listing(operation: Operation) -> Steps[Sequence[Operation], Any]:
    name = "items" if operation["op"] == "search" else "namespaces"
    entries: list[Any] = []
    while limit := min(_PAGE, operation["limit"] - len(entries)):
        (page,) = yield [{**operation, "offset": operation["offset"] + len(entries), "limit": limit}]
        entries += page[name]
        if len(page[name]) < limit:
            break
    return {name: entries}
