"""A thread remembers: a one-node chatbot, with a list of messages and with a list of strings."""

import operator
import os
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

import respool
from respool import RespoolSaver

model = ChatOpenAI(model=os.environ.get("RESPOOL_MODEL", "gpt-4o-mini"))


class Lines(TypedDict):
    lines: Annotated[list[str], operator.add]


def answer(state: MessagesState) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])]}


def answer_lines(state: Lines) -> Lines:
    return {"lines": [model.invoke("\n".join(state["lines"])).text]}


builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
lines_builder = StateGraph(Lines).add_node(answer_lines).add_edge(START, "answer_lines")


def thread(name: str) -> RunnableConfig:
    return {"configurable": {"thread_id": name}}


def say(graph: Any, config: RunnableConfig, text: str) -> None:
    print(f"> {text}\n{graph.invoke({'messages': [text]}, config)['messages'][-1].text}")


def main() -> None:
    respool.record()
    with RespoolSaver.local("respool-data") as saver:
        graph = builder.compile(checkpointer=saver)
        for text in ["你好，我叫小明", "我叫什么名字？", "我喜欢贝多芬的音乐"]:
            say(graph, thread("user-abc"), text)
        say(graph, thread("lisi"), "我叫什么名字？")

    with RespoolSaver.local("respool-data") as saver:  # the server has stopped, and starts again
        graph = builder.compile(checkpointer=saver)
        say(graph, thread("user-abc"), "我喜欢什么？")

        ends_of_turns = [state for state in graph.get_state_history(thread("user-abc")) if not state.next]
        print("Going back two turns")
        say(graph, ends_of_turns[2].config, "我喜欢什么？")

        lines = lines_builder.compile(checkpointer=saver)
        for text in ["你好，我叫小明", "我叫什么名字？"]:
            print(f"> {text}\n{lines.invoke({'lines': [text]}, thread('lines'))['lines'][-1]}")


if __name__ == "__main__":
    main()
