from typing import TypedDict

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


class Seen(TypedDict, total=False):
    seen: object


def repeat(state: MessagesState):
    return {"messages": [AIMessage(state["messages"][-1].content)]}


def look(state: Seen, config: RunnableConfig):
    configurable = config["configurable"]
    user = configurable["langgraph_auth_user"]
    seen = {"identity": user.identity, "team": user["team"], "has_token": "github_token" in user}
    return {"seen": seen | {"id": configurable["langgraph_auth_user_id"], "plan": configurable["plan"]}}


def ask(state: Seen):
    return {"seen": interrupt("Go on?")}


def graph_of(state, node):
    return StateGraph(state).add_node("node", node).add_edge(START, "node").compile()


echo, whoami, asker = graph_of(MessagesState, repeat), graph_of(Seen, look), graph_of(Seen, ask)
