"""In LangGraph, the graphs that the other tests have as files."""

import operator
import os
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import httpx
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from scripted import model


def in_turn(state, **nodes):
    return StateGraph(state).add_sequence(list(nodes.items())).set_entry_point(next(iter(nodes)))


def answering(system=""):
    async def answer(state):
        opening = [SystemMessage(system.format(**state))] if system else []
        return {"messages": [await model.ainvoke(opening + state["messages"])]}

    return answer


def asking(question, channel):
    return lambda _: {channel: interrupt(question)}


echo = in_turn(MessagesState, echo=lambda state: {"messages": [AIMessage(state["messages"][-1].content)]})
chatbot = in_turn(MessagesState, chatbot=answering())


class Booking(MessagesState):
    decision: Any


concierge = StateGraph(Booking).add_sequence(
    [("ask", asking("Shall I?", "decision")), ("answer", answering())]
)
concierge.add_conditional_edges(
    START, lambda state: "ask" if "book" in state["messages"][-1].content else "answer", ["ask", "answer"]
)
lobby = in_turn(MessagesState, desk=concierge.compile(), sign=lambda _: {"messages": [AIMessage("Goodbye.")]})

twins = StateGraph(MessagesState)
for side in ("left", "right"):
    twins.add_node(side, answering(side)).add_edge(START, side)


class Count(TypedDict):
    count: Annotated[int, operator.add]
    last: int
    load: str


treadmill = in_turn(Count, step=lambda _: {"count": 1})
treadmill.add_conditional_edges("step", lambda state: "step" if state["count"] < state["last"] else END)


@tool
def web_search(query: str) -> str:
    """Searches the web."""
    headers = {"authorization": f"Bearer {os.environ['TAVILY_API_KEY']}"}
    url = f"{os.environ['TAVILY_BASE_URL']}/search"
    return httpx.post(
        url, json={"query": query}, headers=headers, verify=False, trust_env=False, timeout=None
    ).text


search_agent = in_turn(MessagesState, agent=answering()).add_node("tools", ToolNode([web_search]))
search_agent.add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
search_agent_with_approval = search_agent.compile(interrupt_before=["tools"])


class Verdict(TypedDict):
    verdict: Any


class Order(Verdict):
    steps: Annotated[list, operator.add]
    stage: str
    customer: str


approval = in_turn(Verdict, ask=asking("Approve?", "verdict"))
order = StateGraph(Order).add_node("review", approval.compile(name="approval"))
order.add_node("price", lambda _: {"steps": ["price"], "stage": "open"})
order.add_node("stock", lambda _: {"steps": ["stock"]})
order.add_node("close", lambda _: {"steps": ["close"], "stage": "closed"})
for branch in ("price", "stock"):
    order.add_edge(START, branch).add_edge(branch, "review")
order.add_conditional_edges(
    "review", lambda state: "close" if state["verdict"] == "yes" else END, ["close", END]
)


class Visit(MessagesState):
    name: str


greeter = in_turn(Visit, ask=asking("Who is there?", "name"), greet=answering("Greet {name}."))


@dataclass
class Manner:
    tone: str = ""
    topic: str = ""


async def in_manner(state, config, runtime):
    user = config["configurable"].get("user_id", "")
    return await answering(f"tone={runtime.context.tone} topic={runtime.context.topic} user={user}")(state)


persona = (
    StateGraph(MessagesState, context_schema=Manner).add_node("answer", in_manner).set_entry_point("answer")
)
