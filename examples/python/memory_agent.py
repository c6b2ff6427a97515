"""The search agent with fact memory: it recalls before it answers, and hands each exchange to memory."""

import os
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from search_agent import model, web_search

import respool
from respool import Memory, RespoolSaver

memory = Memory.from_config(
    {
        "version": "v1.1",
        "llm": {"provider": "openai", "config": {"model": os.environ.get("RESPOOL_MODEL", "gpt-4o-mini")}},
        "vector_store": {"provider": "chroma", "config": {"collection_name": "chat_memory", "path": "./db"}},
    }
)


def agent(state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
    user = config["configurable"]["user_id"]
    said = next(message.text for message in reversed(state["messages"]) if message.type == "human")
    known = [hit["memory"] for hit in memory.search(said, user_id=user)["results"]]
    reply = model.invoke(
        [SystemMessage("\n".join(["What you know of the user:", *known])), *state["messages"]]
    )
    if not reply.tool_calls:
        exchange = [{"role": "user", "content": said}, {"role": "assistant", "content": reply.text}]
        memory.add(exchange, user_id=user)
    return {"messages": [reply]}


builder = (
    StateGraph(MessagesState)
    .add_node(agent)
    .add_node("tools", ToolNode([web_search]))
    .add_edge(START, "agent")
    .add_conditional_edges("agent", tools_condition)
    .add_edge("tools", "agent")
)


def main() -> None:
    respool.record()
    with memory, RespoolSaver.local("respool-data") as saver:
        graph: Any = builder.compile(checkpointer=saver)
        for thread, text in [
            ("spring", "I work as a baker"),
            ("summer", "I have left the bakery, and now work as a tram driver"),
            ("autumn", "Find me a union for my work"),
        ]:
            config = {"configurable": {"thread_id": thread, "user_id": "testuser"}}
            print(f"> {text}\n{graph.invoke({'messages': [text]}, config)['messages'][-1].text}")
        print([each["memory"] for each in memory.get_all(user_id="testuser")["results"]])


if __name__ == "__main__":
    main()
