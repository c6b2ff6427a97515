"""Three kinds of memory: the store keeps preferences, the thread keeps a copy, and context lasts one run."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

import respool
from respool import RespoolSaver, RespoolStore

model = ChatOpenAI(model=os.environ.get("RESPOOL_MODEL", "gpt-4o-mini"))


class State(MessagesState):
    preferences: dict[str, str]


@dataclass
class Visitor:
    username: str
    membership_level: str


def first_node(state: State) -> Literal["recall", "answer"]:
    return "answer" if "preferences" in state else "recall"


def recall(state: State, config: RunnableConfig) -> dict[str, Any]:
    item = get_store().get(("users", config["configurable"]["user_id"]), "preferences")
    return {"preferences": item.value if item else {}}


def answer(state: State, runtime: Runtime[Visitor]) -> dict[str, Any]:
    visitor = runtime.context
    role = "You are a helpful assistant. Answer briefly."
    if visitor and visitor.membership_level == "VIP":
        role = f"You are the concierge of {visitor.username}, a {visitor.membership_level} member."
    system = SystemMessage(f"{role}\nThe user's preferences: {state['preferences']}")
    return {"messages": [model.invoke([system, *state["messages"]])]}


builder = StateGraph(State, Visitor).add_node(recall).add_node(answer).add_edge("recall", "answer")
builder.add_conditional_edges(START, first_node)


def main() -> None:
    respool.record()
    with RespoolSaver.local("respool-data") as saver, RespoolStore.local("respool-data") as store:
        store.put(
            ("users", "Alice"), "preferences", {"course": "计算机组成原理", "sports": "跑步", "food": "酸奶"}
        )
        store.put(("users", "Bob"), "preferences", {"course": "数字电路", "sports": "游泳", "food": "面条"})
        graph: Any = builder.compile(checkpointer=saver, store=store)
        config = {"configurable": {"thread_id": "evening", "user_id": "Alice"}}
        for text, visitor in [("今晚吃什么？", Visitor("Alice", "VIP")), ("饭后做什么？", None)]:
            state = graph.invoke({"messages": [text]}, config, context=visitor)
            print(f"> {text}\n{state['messages'][-1].text}")


if __name__ == "__main__":
    main()
