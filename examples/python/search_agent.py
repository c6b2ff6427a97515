"""An agent with a search tool: with a thread, without one, and with a person who approves each search."""

import os
from typing import Any

import httpx
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import respool
from respool import RespoolSaver


@tool
def web_search(query: str) -> str:
    """Searches the web."""
    found = httpx.post(
        os.environ.get("TAVILY_BASE_URL", "https://api.tavily.com") + "/search",
        headers={"authorization": f"Bearer {os.environ['TAVILY_API_KEY']}"},
        json={"query": query, "max_results": 2},
        timeout=60,
    )
    return "\n".join(page["content"] for page in found.raise_for_status().json()["results"])


model = ChatOpenAI(model=os.environ.get("RESPOOL_MODEL", "gpt-4o-mini")).bind_tools([web_search])


def agent(state: MessagesState) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])]}


builder = (
    StateGraph(MessagesState)
    .add_node(agent)
    .add_node("tools", ToolNode([web_search]))
    .add_edge(START, "agent")
    .add_conditional_edges("agent", tools_condition)
    .add_edge("tools", "agent")
)


def ask(graph: Any, text: str, config: RunnableConfig | None = None) -> None:
    print(f"> {text}\n{graph.invoke({'messages': [text]}, config)['messages'][-1].text}")


def main() -> None:
    respool.record()
    with RespoolSaver.local("respool-data") as saver:
        for text in ["What is on in St. Louis?", "How is the weather in that place?"]:
            ask(builder.compile(checkpointer=saver), text, {"configurable": {"thread_id": "trip"}})
        ask(builder.compile(), "How is the weather in that place?")

        careful = builder.compile(checkpointer=saver, interrupt_before=["tools"])
        config: RunnableConfig = {"configurable": {"thread_id": "approved"}}
        ask(careful, "What is on in St. Louis?", config)
        while (state := careful.get_state(config)).next:
            request = state.values["messages"][-1]
            for call in request.tool_calls:
                print(f"Narrowing the search for {call['args']['query']!r}")
                call["args"]["query"] += " this weekend"
            careful.update_state(config, {"messages": [request]})
            print(careful.invoke(None, config)["messages"][-1].text)


if __name__ == "__main__":
    main()
