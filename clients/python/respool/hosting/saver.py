"""The saver of hosted graphs."""

import asyncio
from typing import Any, TypeVar

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol

from respool.hosting.assignment import Assignment, current_assignment
from respool.hosting.channel import Channel
from respool.hosting.channel_connection import ChannelConnection
from respool.saver import RespoolSaver
from respool.saving.calls import Calls, Request, Steps
from respool.saving.recall import NO_BASE, Base, Recall
from respool.saving.values import Values
from respool.steps import arun, run

T = TypeVar("T")

_ROUTES = "/respool/saver/"
_OF_HELD_THREAD = frozenset({"read", "put", "put_writes"})


class HostedRecall(Recall):
    """Threads of two spaces may share an id. Whatever holds its thread knows what the server has."""

    def base(self, thread: str, ns: str) -> Base:
        assignment = current_assignment.get()
        if thread == assignment.thread and assignment.bases:
            return assignment.bases.get(ns) or assignment.bases.get("", NO_BASE)
        return super().base(_key_of(assignment, thread), ns)

    def keep_base(self, thread: str, base: Base) -> None:
        assignment = current_assignment.get()
        if thread == assignment.thread:
            assignment.bases[base.ns] = base
        else:
            super().keep_base(_key_of(assignment, thread), base)

    def keep_for_next(self, assignment: Assignment) -> None:
        """So that the thread's next run here is sent only what is new."""
        if base := assignment.bases.get(""):
            super().keep_base(_key_of(assignment, assignment.thread), base)

    def incarnation(self, thread: str, *checkpoints: str | None) -> int | None:
        assignment = current_assignment.get()
        if thread == assignment.thread:
            return assignment.incarnation
        return super().incarnation(_key_of(assignment, thread), *checkpoints)

    def keep_incarnation(self, thread: str, checkpoint: str, incarnation: int) -> None:
        assignment = current_assignment.get()
        if thread == assignment.thread:
            assignment.incarnation = incarnation
        else:
            super().keep_incarnation(_key_of(assignment, thread), checkpoint, incarnation)


class HostedSaver(RespoolSaver):
    """The saves of a thread that the assignment holds go straight to its actor, and are not waited for:
    the server lets nothing of a run out before it is on disk, and ends the run if a save fails.
    """

    def __init__(self, channel: Channel, serde: SerializerProtocol | None) -> None:
        self.recall = HostedRecall()
        super().__init__(ChannelConnection(channel), serde=serde)

    @property
    def values(self) -> Values:
        return self._calls.values

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return _as_resumed(await super().aget_tuple(config))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return _as_resumed(super().get_tuple(config))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await super().aput(_storable(config), checkpoint, metadata, new_versions)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return super().put(_storable(config), checkpoint, metadata, new_versions)

    def _make_calls(self, recall: Recall) -> Calls:
        return Calls(Values(self.serde), self.recall)

    def _run(self, steps: Steps[T]) -> T:
        return run(steps, self._send)

    async def _arun(self, steps: Steps[T]) -> T:
        return await arun(steps, self._asend)

    def _send(self, request: Request) -> Any:
        if callable(request):
            return request()
        assignment, (name, body) = current_assignment.get(), request
        if not _is_of_held_thread(assignment, name, body):
            return self.connection.send("POST", _ROUTES + name, body)
        if _needs_reply(assignment, name):
            return assignment.channel.ask_blocking("note", assignment.number, (name,), body).checked()
        return _saved(assignment, name, body)

    async def _asend(self, request: Request) -> Any:
        if callable(request):
            return await asyncio.to_thread(request)
        assignment, (name, body) = current_assignment.get(), request
        if not _is_of_held_thread(assignment, name, body):
            return await self.connection.asend("POST", _ROUTES + name, body)
        if _needs_reply(assignment, name):
            return (await assignment.channel.ask("note", assignment.number, (name,), body)).checked()
        return _saved(assignment, name, body)


def _key_of(assignment: Assignment, thread: str | None) -> str:
    return f"{assignment.space}\n{thread}"


def _storable(config: RunnableConfig) -> RunnableConfig:
    assignment = current_assignment.get()
    if not assignment.lent:
        return config
    return {
        **config,
        "configurable": assignment.without_context(config["configurable"]),
        "metadata": assignment.without_context(config.get("metadata") or {}),
    }


def _is_of_held_thread(assignment: Assignment, name: str, body: bytes) -> bool:
    """A body is the array [thread, call]."""
    return (
        bool(assignment.thread)
        and name in _OF_HELD_THREAD
        and body.startswith(ormsgpack.packb(assignment.thread), 1)
    )


def _needs_reply(assignment: Assignment, name: str) -> bool:
    return name == "read" or assignment.saves_in_step


def _saved(assignment: Assignment, name: str, body: bytes) -> bytes:
    assignment.note(name, body)
    return ormsgpack.packb((True, assignment.incarnation))


def _as_resumed(saved: CheckpointTuple | None) -> CheckpointTuple | None:
    """LangGraph notes a pause as passed only for the channels that the graph still has. So once a field has
    been removed from the state, it would pause at the same place for ever.
    """
    if saved and current_assignment.get().is_resuming:
        saved.checkpoint["versions_seen"]["__interrupt__"] = dict(saved.checkpoint["channel_versions"])
    return saved
