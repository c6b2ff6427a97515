"""The ways to connect LangGraph to PostgreSQL. Benchmarks try each and report the fastest."""

import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from bench.peer.graphs import Graph
from bench.peer.other_savers import OTHER_SAVERS


@dataclass(frozen=True)
class Setup:
    asynchronous: bool
    pipeline: bool
    saver: str = "PostgresSaver"  # or one of OTHER_SAVERS, which all clients share

    def __str__(self) -> str:
        way = "asyncio" if self.asynchronous else "threads"
        return way if self.is_shared else f"{way}, pipeline {'on' if self.pipeline else 'off'}"

    @property
    def is_shared(self) -> bool:
        return self.saver in OTHER_SAVERS


SETUPS = [Setup(asynchronous, pipeline) for asynchronous in (False, True) for pipeline in (False, True)]


@contextmanager
def connected(graph: Graph, address: str, setup: Setup) -> Iterator[Any]:
    """`graph` compiled with a saver and a connection of its own."""
    on_postgres = partial(PostgresSaver.from_conn_string, pipeline=setup.pipeline)
    with OTHER_SAVERS[setup.saver][0](address) if setup.is_shared else on_postgres(address) as saver:
        yield graph(False).compile(checkpointer=saver)


@asynccontextmanager
async def connected_async(graph: Graph, address: str, setup: Setup) -> AsyncIterator[Any]:
    on_postgres = partial(AsyncPostgresSaver.from_conn_string, pipeline=setup.pipeline)
    async with OTHER_SAVERS[setup.saver][1](address) if setup.is_shared else on_postgres(address) as saver:
        yield graph(True).compile(checkpointer=saver)


def new_thread() -> RunnableConfig:
    return {"configurable": {"thread_id": str(uuid.uuid4())}}
