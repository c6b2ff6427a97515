"""Documents from a conversation: one with a deep schema, and a collection of small ones."""

import os
from typing import Any

from langchain_openai import ChatOpenAI
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

import respool
from respool import RespoolSaver, RespoolStore, create_extractor


class Booking(BaseModel):
    seats: int


class Activity(BaseModel):
    name: str
    booking: Booking | None = None


class Stop(BaseModel):
    place: str
    activities: list[Activity] | None = None


class Day(BaseModel):
    stops: list[Stop] | None = None


class Trip(BaseModel):
    """The trip that the user plans."""

    days: list[Day]


class Contact(BaseModel):
    """Somebody whom the user knows."""

    name: str
    notes: list[str] = []


class State(MessagesState):
    trip: dict[str, Any]
    changes: list[str]


CONTACTS = ("contacts", "lance")

model = ChatOpenAI(model=os.environ.get("RESPOOL_MODEL", "gpt-4o-mini"))
trip_extractor = create_extractor(model, tools=[Trip], tool_choice="Trip")
contact_extractor = create_extractor(model, tools=[Contact], enable_inserts=True)


def plan(state: State) -> dict[str, Any]:
    """An answer that fails the schema goes back to the model with the error, and is repaired by a patch."""
    return {"trip": trip_extractor.invoke({"messages": state["messages"]})["responses"][0].model_dump()}


def collect(state: State) -> dict[str, Any]:
    """A result that patches a document names it in `json_doc_id`. Any other is a new one."""
    existing = [(item.key, "Contact", item.value) for item in get_store().search(CONTACTS, limit=1000)]
    result = contact_extractor.invoke({"messages": state["messages"], "existing": existing})
    count, changes = len(existing), []
    for contact, metadata in zip(result["responses"], result["response_metadata"], strict=True):
        if key := metadata.get("json_doc_id"):
            changes.append(f"patched {key}")
        else:
            count += 1
            key = f"contact-{count}"
            changes.append(f"inserted {key}")
        get_store().put(CONTACTS, key, contact.model_dump())
    return {"changes": changes}


trip_builder = StateGraph(State).add_node(plan).add_edge(START, "plan")
contacts_builder = StateGraph(State).add_node(collect).add_edge(START, "collect")


def main() -> None:
    respool.record()
    with RespoolSaver.local("respool-data") as saver, RespoolStore.local("respool-data") as store:
        planner: Any = trip_builder.compile(checkpointer=saver)
        wish = "One day in Oslo, with a pair of seats at the opera"
        state = planner.invoke({"messages": [wish]}, {"configurable": {"thread_id": "trip"}})
        print(Trip(**state["trip"]).model_dump_json())

        collector: Any = contacts_builder.compile(checkpointer=saver, store=store)
        for text in ["I had lunch with Mia", "Mia plays the cello, and I have met her brother Tom"]:
            state = collector.invoke({"messages": [text]}, {"configurable": {"thread_id": "friends"}})
            print(*state["changes"], sep="\n")


if __name__ == "__main__":
    main()
