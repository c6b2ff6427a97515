"""The ways to connect LangGraph to PostgreSQL. Benchmarks try each and report the fastest."""

import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from bench.peer.graphs import Graph


@dataclass(frozen=True)
class Setup:
    asynchronous: bool
    pipeline: bool

    def __str__(self) -> str:
        return f"{'asyncio' if self.asynchronous else 'threads'}, pipeline {'on' if self.pipeline else 'off'}"


SETUPS = [Setup(asynchronous, pipeline) for asynchronous in (False, True) for pipeline in (False, True)]


@contextmanager
def connected(graph: Graph, address: str, setup: Setup) -> Iterator[Any]:
    """`graph` compiled with a saver and a connection of its own."""
    with PostgresSaver.from_conn_string(address, pipeline=setup.pipeline) as saver:
        yield graph(False).compile(checkpointer=saver)


@asynccontextmanager
async def connected_async(graph: Graph, address: str, setup: Setup) -> AsyncIterator[Any]:
    async with AsyncPostgresSaver.from_conn_string(address, pipeline=setup.pipeline) as saver:
        yield graph(True).compile(checkpointer=saver)


def new_thread() -> RunnableConfig:
    return {"configurable": {"thread_id": str(uuid.uuid4())}}
