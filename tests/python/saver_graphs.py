"""Small graphs and hand-made checkpoints for the saver's tests."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import START, MessagesState, StateGraph


class Log(TypedDict):
    log: Annotated[list, operator.add]


def extend(log: list, writes: list[list]) -> list:
    return [*log, *(entry for write in writes for entry in write)]


class DeltaLog(TypedDict):
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=1000)]


def one_node(saver, node, state=MessagesState):
    return StateGraph(state).add_node("node", node).add_edge(START, "node").compile(checkpointer=saver)


def echo(state):
    return {"messages": [AIMessage(state["messages"][-1].content)]}


def nothing(state):
    return {}


def on(thread: str, **configurable) -> dict:
    return {"configurable": {"thread_id": thread, **configurable}}


def say(text: str) -> dict:
    return {"messages": [{"role": "user", "content": text}]}


def texts(state) -> list[str]:
    return [message.content for message in state["messages"]]


def save(saver, parent: dict, metadata: dict | None = None, **values) -> dict:
    """Puts a child of `parent`, in which every channel has the version 1, and returns its config."""
    versions = dict.fromkeys(values, 1)
    checkpoint = {**empty_checkpoint(), "channel_values": values, "channel_versions": versions}
    return saver.put(parent, checkpoint, metadata or {}, versions)


def values_at(saver, config: dict) -> dict:
    return saver.get_tuple(config).checkpoint["channel_values"]
