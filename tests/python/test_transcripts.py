"""A graph whose messages are in LangGraph's TranscriptChannel, beside the saver that keeps transcripts."""

import asyncio
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from respool import migrate, replay
from tests.python.saver_graphs import echo, on, say, texts


class Chat(TypedDict):
    messages: Annotated[list, TranscriptChannel]


def shout(state):
    last = state["messages"][-1]
    return {"messages": [AIMessage(last.content.upper(), id=last.id), AIMessage("done")]}


def graph_on(saver):
    return StateGraph(Chat).add_sequence([echo, shout]).add_edge(START, "echo").compile(checkpointer=saver)


def history(graph) -> list[list[str]]:
    return [texts(state.values) for state in graph.get_state_history(on("t"))]


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_its_history_is_the_same(connect, durability):
    for graph in (graph_on(connect()), reference := graph_on(InMemorySaver())):
        asyncio.run(graph.ainvoke(say("one"), on("t"), durability=durability))
        graph.invoke(say("two"), on("t"), durability=durability)

    assert history(graph_on(connect())) == history(reference)
    assert history(reference)[0] == ["one", "ONE", "done", "two", "TWO", "done"]


def test_its_messages_move_in_with_their_thread(saver):
    graph_on(source := InMemorySaver()).invoke(say("one"), on("t"))

    assert migrate(source, saver).failures == {}
    assert history(graph_on(saver)) == history(graph_on(source))


def test_it_replays(saver):
    graph_on(saver).invoke(say("one"), on("t"))

    assert replay(graph_on(saver), "t").identical
