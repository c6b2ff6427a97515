"""The savers that all clients of a Python graph share, one to a process."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from respool import RespoolSaver


class FreeSaver(BaseCheckpointSaver[int]):
    """Holds each thread's latest checkpoint by reference and encodes nothing: no saver can be quicker."""

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[str, CheckpointTuple] = {}

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._latest.get(config["configurable"]["thread_id"])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread = config["configurable"]["thread_id"]
        saved: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_id": checkpoint["id"]}}
        self._latest[thread] = CheckpointTuple(saved, checkpoint, metadata, None, [])
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        pass

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *arguments: Any, **named: Any) -> RunnableConfig:
        return self.put(*arguments, **named)

    async def aput_writes(self, *arguments: Any, **named: Any) -> None:
        pass


_FREE = FreeSaver()

# By name, how to open each at an address: for threads, and for asyncio.
OTHER_SAVERS: dict[
    str,
    tuple[Callable[[str], AbstractContextManager[Any]], Callable[[str], AbstractAsyncContextManager[Any]]],
] = {
    "RespoolSaver": (RespoolSaver.from_conn_string, RespoolSaver.from_conn_string),
    "one PostgresSaver": (PostgresSaver.from_conn_string, AsyncPostgresSaver.from_conn_string),
    "SqliteSaver": (SqliteSaver.from_conn_string, AsyncSqliteSaver.from_conn_string),
    "FreeSaver": (lambda _: nullcontext(_FREE), lambda _: nullcontext(_FREE)),
}
