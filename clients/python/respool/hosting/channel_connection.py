"""The way from a worker to the server's routes."""

import asyncio
import time
from typing import Any

from respool.connection import Connection
from respool.errors import ConflictError
from respool.hosting.assignment import current_assignment
from respool.hosting.channel import Channel

_TRIES_WHILE_BUSY = 100
_BUSY_SECONDS = 0.1


class ChannelConnection(Connection):
    """Calls the server's routes in one space, or in that of the current assignment. It needs no key."""

    def __init__(self, channel: Channel, space: str | None = None) -> None:
        self._channel = channel
        self._space = space

    def send(self, method: str, path: str, body: bytes = b"", **_: Any) -> bytes:
        for _try in range(_TRIES_WHILE_BUSY):
            reply = self._channel.ask_blocking("request", 0, (self._own_space(), method, path), body)
            if reply.status != 429:
                break
            time.sleep(_BUSY_SECONDS)
        return reply.checked()

    async def asend(self, method: str, path: str, body: bytes = b"", **_: Any) -> bytes:
        for _try in range(_TRIES_WHILE_BUSY):
            reply = await self._channel.request(self._own_space(), method, path, body)
            if reply.status != 429:
                break
            await asyncio.sleep(_BUSY_SECONDS)
        return reply.checked()

    def close(self) -> None:
        """The channel is the worker's."""

    def _own_space(self) -> str:
        if self._space is not None:
            return self._space
        assignment = current_assignment.get()
        if assignment.is_over:
            raise ConflictError("the run has ended", "cancelled", 409)
        return assignment.space
