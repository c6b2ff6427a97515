"""Joins the calls that an event loop's tasks make in one turn of the loop into one request."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any

from respool.errors import RespoolError

# Several smaller requests let the server work on one while Python prepares the next.
_MOST_CALLS = 32

_Call = tuple[Any, asyncio.Future[Any]]
_Lane = tuple[asyncio.AbstractEventLoop, Hashable]


class TurnBatcher:
    """`send` takes a list of calls and gives a reply for each. No call waits for others to arrive."""

    def __init__(self, send: Callable[[Sequence[Any]], Awaitable[Sequence[Any]]]) -> None:
        self._send = send
        self._open: dict[_Lane, list[_Call]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly

    def submit(self, call: Any, group: Hashable = None) -> asyncio.Future[Any]:
        """Only calls of one `group` are sent together."""
        loop = asyncio.get_running_loop()
        lane = (loop, group)
        calls = self._open.get(lane)
        if calls is None or len(calls) == _MOST_CALLS:
            calls = self._open[lane] = []
            task = loop.create_task(self._close_and_send(lane, calls))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        reply = loop.create_future()
        calls.append((call, reply))
        return reply

    async def _close_and_send(self, lane: _Lane, calls: list[_Call]) -> None:
        if self._open.get(lane) is calls:
            del self._open[lane]
        await self._answer(calls)

    async def _answer(self, calls: list[_Call]) -> None:
        try:
            replies = await self._send([call for call, _ in calls])
        except Exception as error:
            if len(calls) > 1 and _may_be_one_calls_fault(error):
                await asyncio.gather(*(self._answer([call]) for call in calls))
                return
            for _, future in calls:
                if not future.done():
                    future.set_exception(error)
        else:
            for (_, future), reply in zip(calls, replies, strict=True):
                if not future.done():
                    future.set_result(reply)


def _may_be_one_calls_fault(error: Exception) -> bool:
    if isinstance(error, RespoolError):
        return error.status in (400, 413, 422)
    return isinstance(error, TypeError | ValueError)
