"""Trustcall keeping profiles in LangGraph's PostgreSQL store, under many users in two processes."""

import asyncio
import itertools
import json
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from threading import Barrier
from typing import Any

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from openai import DefaultAsyncHttpxClient
from pydantic import SecretStr
from trustcall import create_extractor

from bench.extraction_work import KEY, STORED, Profile, exchange, namespace
from bench.peer.load import PROCESSES
from bench.plan import require


class BareModel(BaseChatModel):
    """The least that Trustcall needs of a model: one request with httpx, and no SDK in between."""

    client: httpx.AsyncClient

    @property
    def _llm_type(self) -> str:
        return "bare"

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **_: Any) -> Any:
        named = {"type": "function", "function": {"name": tool_choice}}
        choice = "required" if tool_choice in (None, "any") else named
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=choice)

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise NotImplementedError("this model is only asynchronous")

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        request = {"model": "simulated", "messages": convert_to_openai_messages(messages), **options}
        reply = (await self.client.post("chat/completions", json=request)).raise_for_status()
        calls = [
            {
                "id": call["id"],
                "name": call["function"]["name"],
                "args": json.loads(call["function"]["arguments"]),
            }
            for call in reply.json()["choices"][0]["message"]["tool_calls"]
        ]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


@dataclass(frozen=True)
class ExtractionLoad:
    address: str
    model_url: str
    users: int
    seconds: float
    uses_sdk: bool

    def __str__(self) -> str:
        model = "ChatOpenAI" if self.uses_sdk else "a model class on bare httpx"
        return f"asyncio in {PROCESSES} processes, {model}, AsyncPostgresStore"


def fill(address: str, users: int) -> None:
    with PostgresStore.from_conn_string(address) as store:
        store.setup()
        for user in range(users):
            store.put(namespace(user), KEY, STORED)


def profiles(address: str) -> list[dict[str, Any]]:
    with PostgresStore.from_conn_string(address) as store:
        return [item.value for item in store.search(("memory",), limit=10_000)]


def play(load: ExtractionLoad, process: int, barrier: Barrier) -> tuple[int, float]:
    """The extractions that this process made, and the seconds that they took."""
    return asyncio.run(_play(load, process, barrier))


async def _play(load: ExtractionLoad, process: int, barrier: Barrier) -> tuple[int, float]:
    async def extract_until(end: float, user: int, extractor: Any) -> int:
        for done in itertools.count(1):
            await _extract(store, extractor, user, done)
            if time.perf_counter() >= end:
                break
        return done

    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(AsyncPostgresStore.from_conn_string(load.address))
        extractors = {
            user: create_extractor(await _model(load, stack), tools=[Profile], tool_choice=KEY)
            for user in range(process, load.users, PROCESSES)
        }
        barrier.wait()
        started = time.perf_counter()
        users = (extract_until(started + load.seconds, *pair) for pair in extractors.items())
        return sum(await asyncio.gather(*users)), time.perf_counter() - started


async def _model(load: ExtractionLoad, stack: AsyncExitStack) -> BaseChatModel:
    """With a connection of its own, since httpx scans its whole pool at each request."""
    # The simulator speaks plain HTTP, and loading certificates takes longer than a trial.
    options: dict[str, Any] = {
        "base_url": load.model_url,
        "trust_env": False,
        "verify": False,
        "timeout": 120,
    }
    if not load.uses_sdk:
        return BareModel(client=await stack.enter_async_context(httpx.AsyncClient(**options)))
    client = await stack.enter_async_context(DefaultAsyncHttpxClient(**options))
    key = SecretStr("simulated")
    return ChatOpenAI(model="simulated", base_url=load.model_url, api_key=key, http_async_client=client)


async def _extract(store: AsyncPostgresStore, extractor: Any, user: int, number: int) -> None:
    stored = await store.aget(namespace(user), KEY, refresh_ttl=False)
    assert stored is not None
    result = await extractor.ainvoke({"messages": exchange(number), "existing": {KEY: stored.value}})
    require(len(result["responses"]) == 1, f"Trustcall gave {result}")
    await store.aput(namespace(user), KEY, result["responses"][0].model_dump(mode="json"))
