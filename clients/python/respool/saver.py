"""LangGraph's checkpointer, on a Respool server."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from respool.client import Client
from respool.connection import Connection
from respool.forking import randomness
from respool.moving.fallback import CallsWithFallback
from respool.moving.threads import ThreadMover
from respool.saving.calls import Calls, Steps
from respool.saving.recall import Recall
from respool.saving.sender import Sender
from respool.saving.serializer import default_serializer
from respool.saving.values import Values
from respool.steps import Done, arun, run

T = TypeVar("T")


class RespoolSaver(Client, BaseCheckpointSaver[str]):
    """One object serves sync and async graphs, any number of threads and event loops, and forked children.

    A save that returns is on disk. One that lost a race, or whose thread was deleted, raises ConflictError.
    `fallback` is a saver that you are moving from: each of its threads is copied here when it is first used.
    """

    def __init__(
        self,
        connection: Connection | str,
        *,
        serde: SerializerProtocol | None = None,
        fallback: BaseCheckpointSaver[Any] | None = None,
    ) -> None:
        super().__init__(serde=serde or default_serializer())
        self.connection = Connection(connection) if isinstance(connection, str) else connection
        self._sender = Sender(self.connection)
        self._mover = fallback and ThreadMover(fallback, RespoolSaver(self.connection, serde=serde))
        self._calls_of_serde = self._make_calls(Recall())

    @classmethod
    def from_conn_string(
        cls, url: str, *, api_key: str | None = None, pipeline: bool = False, **options: Any
    ) -> Self:
        """For `with`, `async with` or neither. `pipeline` is PostgresSaver's, and is ignored."""
        return cls(Connection(url, api_key=api_key), **options)

    def setup(self) -> Done:
        """There is nothing to set up. It may be awaited, as AsyncPostgresSaver's is."""
        return Done()

    async def asetup(self) -> None:
        """There is nothing to set up."""

    def get_next_version(self, current: str | int | float | None, channel: None = None) -> str:
        """In the official savers' form, so that a thread can move in from them and back out."""
        count = int(str(current).partition(".")[0]) if current else 0
        if isinstance(current, (int, float)):  # a thread's versions must compare with each other
            return cast(str, count + 1)
        return f"{count + 1:032}.{randomness.getrandbits(40):013}"

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._run(self._calls.get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._arun(self._calls.get_tuple(config))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return self._run(self._calls.put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._arun(self._calls.put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._run(self._calls.put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._arun(self._calls.put_writes(config, writes, task_id, task_path))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = self._run(self._calls.find(config, filter, before, limit))
        while listing:
            yield from self._run(listing.next_page())

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listing = await self._arun(self._calls.find(config, filter, before, limit))
        while listing:
            for checkpoint in await self._arun(listing.next_page()):
                yield checkpoint

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return self._run(self._calls.delta_history(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await self._arun(self._calls.delta_history(config, channels))

    def delete_thread(self, thread_id: str) -> None:
        self._run(self._calls.delete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._arun(self._calls.delete_thread(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        self._run(self._calls.delete_for_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._arun(self._calls.delete_for_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self._run(self._calls.copy_thread(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._arun(self._calls.copy_thread(source_thread_id, target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        self._run(self._calls.prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._arun(self._calls.prune(thread_ids, strategy))

    def incarnation_seen_by(self, configurable: Mapping[str, Any], checkpoint_id: str) -> int | None:
        """What a running task sends with anything that it saves, so that a deleted thread stays deleted."""
        config: RunnableConfig = {"configurable": dict(configurable)}
        return self._calls._incarnation(config, str(configurable["thread_id"]), checkpoint_id)

    @property
    def _calls(self) -> Calls:
        """LangGraph copies a saver and gives the copy another serializer."""
        if self._calls_of_serde.values.serde is not self.serde:
            self._calls_of_serde = self._make_calls(self._calls_of_serde.recall)
        return self._calls_of_serde

    def _make_calls(self, recall: Recall) -> Calls:
        values = Values(self.serde)
        return CallsWithFallback(values, recall, self._mover) if self._mover else Calls(values, recall)

    def _run(self, steps: Steps[T]) -> T:
        return run(steps, self._sender.send)

    async def _arun(self, steps: Steps[T]) -> T:
        return await arun(steps, self._sender.asend)
