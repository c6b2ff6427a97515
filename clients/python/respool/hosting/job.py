"""The call that some code is running for, and its way to the server's routes."""

import asyncio
import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from respool.connection import Connection
from respool.errors import ConflictError
from respool.hosting.channel import Channel
from respool.saving.recall import Base

Order = dict[str, Any]  # as graph/hosted/orders.cpp writes it

_TRIES_WHILE_BUSY = 100
_BUSY_SECONDS = 0.1


@dataclass(slots=True)
class Job:
    channel: Channel
    number: int
    space: str = ""
    thread: str | None = None  # that it holds, and alone may write to
    saves_in_step: bool = False
    is_resuming: bool = False
    is_over: bool = False
    incarnation: int | None = None
    bases: dict[str, Base] = field(default_factory=dict)  # by namespace; the server is sure to have these
    lent: dict[str, Any] = field(default_factory=dict)  # by the run's context to its `configurable`

    def without_context(self, section: Mapping[str, Any]) -> dict[str, Any]:
        """Of `configurable`, or of metadata that repeats it, what may be stored."""
        lent = self.lent
        return {name: value for name, value in section.items() if name not in lent or lent[name] != value}

    def note(self, name: str, body: bytes) -> None:
        self.channel.post("note", self.number, (name,), body)


current_job: ContextVar[Job] = ContextVar("respool_job")


class ChannelConnection(Connection):
    """Calls the server's routes in one space, or in that of the current job. It needs no key."""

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
        job = current_job.get()
        if job.is_over:
            raise ConflictError("the run has ended", "cancelled", 409)
        return job.space
