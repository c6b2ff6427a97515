"""A profile that is patched, not rewritten: one node answers with it, and the next brings it up to date."""

import os
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

import respool
from respool import RespoolSaver, RespoolStore, create_extractor


class UserProfile(BaseModel):
    """What is known about the user."""

    user_name: str
    user_location: str | None = None
    interests: list[str] = []


model = ChatOpenAI(model=os.environ.get("RESPOOL_MODEL", "gpt-4o-mini"))
extractor = create_extractor(model, tools=[UserProfile], tool_choice="UserProfile")


def place_of(config: RunnableConfig) -> tuple[tuple[str, str], str]:
    return ("memory", config["configurable"]["user_id"]), "user_memory"


def answer(state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
    profile = get_store().get(*place_of(config))
    system = SystemMessage(f"You are a helpful assistant. About the user: {profile and profile.value}")
    return {"messages": [model.invoke([system, *state["messages"]])]}


def remember(state: MessagesState, config: RunnableConfig) -> None:
    profile = get_store().get(*place_of(config))
    existing = {"UserProfile": profile.value} if profile else None
    for updated in extractor.invoke({"messages": state["messages"], "existing": existing})["responses"]:
        get_store().put(*place_of(config), updated.model_dump())


builder = StateGraph(MessagesState).add_sequence([answer, remember]).add_edge(START, "answer")


def main() -> None:
    respool.record()
    with RespoolSaver.local("respool-data") as saver, RespoolStore.local("respool-data") as store:
        graph: Any = builder.compile(checkpointer=saver, store=store)
        for thread, user, text in [
            ("monday", "lance", "Hi, my name is Lance"),
            ("monday", "lance", "I like to bike around San Francisco"),
            ("monday", "lance", "I also enjoy going to bakeries"),
            ("tuesday", "lance", "What should I do today?"),
            ("stranger", "ada", "I am Ada. What should I do today?"),
        ]:
            state = graph.invoke(
                {"messages": [text]}, {"configurable": {"thread_id": thread, "user_id": user}}
            )
            print(f"> {text}\n{state['messages'][-1].text}")
        for item in store.search(("memory",)):
            print(item.namespace, item.value)


if __name__ == "__main__":
    main()
