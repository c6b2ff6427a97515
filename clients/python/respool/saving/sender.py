"""Sends the saver's calls. The small ones that an event loop's tasks make at one moment share a request.

A request costs a Python process more than all else in a save, so with many graphs at once this is what
sets the rate.
"""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any

import ormsgpack

from respool.connection import Connection
from respool.saving.calls import Request
from respool.turn_batcher import TurnBatcher

_ROUTES = "/respool/saver/"
_MSGPACK = "application/msgpack"
_BATCHED = frozenset({"read", "put", "put_writes"})
_LARGEST_BATCHED_BYTES = 16384


class Sender:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._batcher = TurnBatcher(self._send_together)
        self._puts_in_flight: dict[tuple[asyncio.AbstractEventLoop, str], asyncio.Event] = {}

    def send(self, request: Request) -> Any:
        if callable(request):
            return request()
        name, body = request
        return self._connection.send("POST", _ROUTES + name, body, content_type=_MSGPACK)

    async def asend(self, request: Request) -> Any:
        if callable(request):
            return await asyncio.to_thread(request)
        name, body = request
        reply: bytes | None = None
        if name in _BATCHED and len(body) <= _LARGEST_BATCHED_BYTES:
            reply = await self._send_batched(name, body)
        # A batch does not say why a call failed. Alone, it is retried or raises as it should.
        return await self._send_alone(name, body) if reply is None else reply

    async def _send_batched(self, name: str, body: bytes) -> Any:
        """Writes wait for their thread's checkpoint that is on its way, and so share a sync with the next.

        LangGraph saves checkpoints one after another. Writes sent between two would take a sync of their
        own, which the second would have to wait for.
        """
        thread, _ = ormsgpack.unpackb(body)
        key = (asyncio.get_running_loop(), thread)
        earlier = self._puts_in_flight.get(key)
        if earlier and name == "put_writes":
            await earlier.wait()
        if earlier or name != "put":
            return await self._batcher.submit((name, body))
        answered = self._puts_in_flight[key] = asyncio.Event()
        try:
            return await self._batcher.submit((name, body))
        finally:
            del self._puts_in_flight[key]
            answered.set()

    def _send_alone(self, name: str, body: bytes) -> Awaitable[bytes]:
        return self._connection.asend("POST", _ROUTES + name, body, content_type=_MSGPACK)

    async def _send_together(self, calls: Sequence[tuple[str, bytes]]) -> list[bytes | None]:
        replies = ormsgpack.unpackb(await self._send_alone("batch", ormsgpack.packb(calls)))
        return [reply and reply[1] for reply in replies]
