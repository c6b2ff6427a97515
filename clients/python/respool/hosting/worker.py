"""Takes the server's calls, each as a task of one event loop."""

import asyncio
import json
import logging
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langgraph.errors import EmptyInputError, GraphRecursionError, InvalidUpdateError

from respool.errors import RespoolError
from respool.hosting import descriptions, runs, states
from respool.hosting.assignment import Assignment, Order, current_assignment
from respool.hosting.channel import Channel, Message
from respool.hosting.channel_connection import ChannelConnection
from respool.hosting.graphs import Graphs
from respool.hosting.project import Project
from respool.hosting.reports import packed
from respool.hosting.saver import HostedSaver
from respool.recording.recorder import record

_log = logging.getLogger("respool")
_OF_GRAPHS: dict[str, Callable[[Graphs, Assignment, Order], Awaitable[Any]]] = {
    "run": runs.run,
    "edit": states.edit,
    "state": states.state,
    "history": states.history,
    "describe": descriptions.describe,
}
_CODES: dict[type, str] = {
    GraphRecursionError: "recursion_limit",
    InvalidUpdateError: "invalid_update",
    EmptyInputError: "invalid_argument",
}


class Worker:
    def __init__(self, project: Project, channel: Channel) -> None:
        self._project = project
        self._channel = channel
        self._saver = HostedSaver(channel, project.serializer)
        self._graphs = Graphs(project, self._saver, partial(ChannelConnection, channel))
        self._open: dict[int, tuple[Assignment, asyncio.Task[None]]] = {}
        record()

    async def serve(self) -> None:
        self._channel.post("ready", body=packed(self._project.describe()))
        await self._channel.listen(self._on_message)

    def _on_message(self, message: Message) -> None:
        if message.kind == "call":
            assignment = Assignment(self._channel, message.call)
            task = asyncio.create_task(self._answer(assignment, message))
            self._open[assignment.number] = (assignment, task)
            task.add_done_callback(lambda _: self._open.pop(assignment.number))
        elif entry := self._open.get(message.call):
            entry[0].is_over = True
            entry[1].cancel()

    async def _answer(self, assignment: Assignment, message: Message) -> None:
        current_assignment.set(assignment)
        try:
            order = json.loads(message.body)
            if method := _OF_GRAPHS.get(message.method):
                assignment.space = order["space"]
                result = await method(self._graphs, assignment, order)
            else:
                result = await self._project.handlers[message.method](order)
            self._channel.post("done", assignment.number, body=packed(result))
        except (Exception, asyncio.CancelledError) as error:
            if not assignment.is_over:
                self._report(assignment, message.method, error)
        assignment.is_over = True
        self._saver.recall.keep_for_next(assignment)

    def _report(self, assignment: Assignment, method: str, error: BaseException) -> None:
        kind = type(error).__name__
        if isinstance(error, RespoolError):
            code, text = error.code, error.message
        else:
            code, text = _CODES.get(type(error), "node_failed"), f"{kind}: {error}"
        if code == "node_failed":  # its text may be a user's, so only the caller gets that
            _log.error("%s raised %s:\n%s", method, kind, "".join(traceback.format_tb(error.__traceback__)))
        self._channel.post("error", assignment.number, (code,), text.encode(errors="replace"))
