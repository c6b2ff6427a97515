"""LangGraph's equivalents of the graphs that Respool runs in the benchmarks.

Each has a blocking form and an asynchronous one, because LangGraph sends a blocking node of an asynchronous
run to a thread pool, which would cost it time.
"""

import asyncio
import json
import operator
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

import httpx
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langgraph.channels.delta import DeltaChannel
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import _messages_delta_reducer
from langgraph.types import Send

Builder = StateGraph[Any, Any, Any, Any]
# Builds a graph, in its asynchronous form if given True.
Graph = Callable[[bool], Builder]


class DeltaMessagesState(TypedDict):
    # The reducer that LangGraph documents for DeltaChannel, in spite of its underscore.
    messages: Annotated[list[Any], DeltaChannel(_messages_delta_reducer)]


class LoopState(TypedDict):
    count: int
    limit: int


class FanOutState(TypedDict):
    items: list[int]
    results: Annotated[list[int], operator.add]


def echo(asynchronous: bool, schema: type = MessagesState) -> Builder:
    return _one_node(_in_form(asynchronous, lambda state: _answer(state["messages"][-1].content)), schema)


def chatbot(model_url: str, asynchronous: bool) -> Builder:
    """Streams each token from the model to the caller, with bare httpx and no SDK in between."""
    url = f"{model_url}/chat/completions"
    client = httpx.Client(trust_env=False, timeout=120)
    async_client = httpx.AsyncClient(trust_env=False, timeout=120)

    def request(state: Any) -> dict[str, Any]:
        messages = convert_to_openai_messages(state["messages"])
        return {"model": "simulated", "stream": True, "messages": messages}

    def ask(state: Any) -> Any:
        write = get_stream_writer()
        with client.stream("POST", url, json=request(state)) as reply:
            return _answer("".join(_relay(line, write) for line in reply.raise_for_status().iter_lines()))

    async def ask_async(state: Any) -> Any:
        write = get_stream_writer()
        async with async_client.stream("POST", url, json=request(state)) as reply:
            lines = reply.raise_for_status().aiter_lines()
            return _answer("".join([_relay(line, write) async for line in lines]))

    return _one_node(ask_async if asynchronous else ask)


def sleeper(seconds: float, asynchronous: bool) -> Builder:
    """Stands for a slow model at no cost. Only asyncio can hold thousands of such runs."""
    assert asynchronous

    async def wait(_: Any) -> Any:
        await asyncio.sleep(seconds)
        return _answer("Done.")

    return _one_node(wait)


def loop(asynchronous: bool) -> Builder:
    def route(state: Any) -> str:
        return "step" if state["count"] < state["limit"] else END

    builder: Builder = StateGraph(LoopState)
    builder.add_node("step", _in_form(asynchronous, lambda state: {"count": state["count"] + 1}))
    return builder.add_edge(START, "step").add_conditional_edges("step", _in_form(asynchronous, route))


def fan_out(asynchronous: bool) -> Builder:
    def spread(state: Any) -> list[Send]:
        return [Send("work", {"item": item}) for item in state["items"]]

    builder: Builder = StateGraph(FanOutState)
    builder.add_node("work", _in_form(asynchronous, lambda task: {"results": [task["item"]]}))
    return builder.add_conditional_edges(START, _in_form(asynchronous, spread))


def _in_form(asynchronous: bool, function: Callable[[Any], Any]) -> Any:
    async def as_coroutine(state: Any) -> Any:
        return function(state)

    return as_coroutine if asynchronous else function


def _one_node(node: Any, schema: type = MessagesState) -> Builder:
    builder: Builder = StateGraph(schema)
    return builder.add_node("answer", node).add_edge(START, "answer")


def _answer(text: str) -> dict[str, Any]:
    return {"messages": [AIMessage(text)]}


def _relay(line: str, write: Callable[[Any], None]) -> str:
    """Writes and returns the token in one line of a streamed completion, if it holds one."""
    if not line.startswith("data: {"):
        return ""
    choices = json.loads(line.removeprefix("data: "))["choices"]
    token = "".join(choice["delta"].get("content") or "" for choice in choices)
    if token:
        write(token)
    return token
