"""A graph with a subgraph that pauses twice, a delta channel, and state that holds a class of the user's."""

import operator
from dataclasses import dataclass
from typing import Annotated

from langgraph.channels.delta import DeltaChannel
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt


@dataclass
class Parcel:
    grams: int


def extend(held, writes):
    return [*held, *(entry for write in writes for entry in write)]


class Errand(MessagesState):
    parcel: Parcel
    answers: list[str]
    turns: Annotated[int, operator.add]
    trail: Annotated[list, DeltaChannel(extend, snapshot_frequency=5)]


class Questions(MessagesState):
    answers: list[str]


def ask(state):
    return {"answers": [interrupt("Where?"), interrupt("When?")]}


def reply(state):
    text = state["messages"][-1].text
    return {"messages": [("ai", f"re: {text}")], "parcel": Parcel(len(text)), "turns": 1}


def errands() -> StateGraph:
    builder = StateGraph(Errand).add_node(reply).add_edge(START, "reply")
    builder.add_node("questions", StateGraph(Questions).add_node(ask).add_edge(START, "ask").compile())
    builder.add_conditional_edges("reply", lambda s: "questions" if "send" in s["messages"][-1].text else END)
    for name in "abc":
        builder.add_node(name, lambda _, name=name: {"trail": [name]}).add_edge(START, name)
    return builder


def thread(name: str, **more) -> dict:
    return {"configurable": {"thread_id": name, **more}}


def texts(state: dict) -> list[str]:
    return [message.text for message in state["messages"]]


def fill(saver, plain_threads: int = 3) -> None:
    """Plain threads, one with two forks, one that has been through its subgraph, and one paused within it."""
    graph = errands().compile(saver)
    for name in [*(f"plain-{n}" for n in range(plain_threads)), "forked"]:
        for text in ["你好", "two", "three"]:
            graph.invoke({"messages": [text]}, thread(name, topic="ferries"))
    earlier = [state for state in graph.get_state_history(thread("forked")) if not state.next][-1].config
    graph.invoke({"messages": ["instead"]}, earlier)
    graph.update_state(earlier, {"messages": [("ai", "note")]}, as_node="reply")
    for name, answers in [("answered", ["Oslo", "May"]), ("paused", ["Bergen"])]:
        graph.invoke({"messages": ["send it"]}, thread(name))
        for answer in answers:
            graph.invoke(Command(resume=answer), thread(name))
