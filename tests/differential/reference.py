"""Builds a graph of graphs.py on real LangGraph. spec_server.cpp does the same, function for function."""

import json
import operator
import zlib
from typing import Annotated, Any, NamedTuple, TypedDict

from langchain_core.messages import BaseMessage
from langgraph.channels import EphemeralValue
from langgraph.graph import StateGraph, add_messages
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Interrupt, Send, interrupt

GROWN_BYTES = 1500
NUMBERS = 1000


class ToldToFailError(Exception):
    pass


class Call(NamedTuple):
    """A node that ran to its end."""

    spec: dict
    node: dict
    was_sent: bool
    chosen: dict


def plain(value):
    """`value` as the JSON that Respool would send for it."""
    if isinstance(value, BaseMessage):
        return {"id": value.id, "type": value.type, "content": value.content}
    if isinstance(value, Interrupt):
        return {"id": value.id, "value": value.value}
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value


class Roll:
    def __init__(self, seen):
        text = json.dumps(plain(seen), sort_keys=True, separators=(",", ":"))
        self.number = zlib.crc32(text.encode()) % NUMBERS
        self.has_grown = len(text) > GROWN_BYTES

    def filled(self, pattern):
        if isinstance(pattern, dict):
            return {key: self.filled(part) for key, part in pattern.items()}
        if isinstance(pattern, list):
            return [self.filled(part) for part in pattern]
        return {"$number": self.number, "$text": str(self.number)}.get(pattern, pattern)

    def pick(self, cases):
        return self.filled(cases[0 if self.has_grown else self.number % len(cases)])


def destinations_of(targets: list) -> list:
    return [
        target if isinstance(target, str) else Send(target["node"], target["input"]) for target in targets
    ]


def node_function(spec: dict, node: dict, calls: list):
    def run(state, config):
        seen = [node["salt"], {key: value for key, value in state.items() if key != "remaining_steps"}]
        if node["counts_steps"] and "sent" not in state:
            seen.append(state["remaining_steps"])
        for _ in range(node["questions"]):
            seen.append(interrupt(Roll(seen).number))
        if node["fails"] and config["configurable"].get("failing"):
            raise ToldToFailError
        chosen = Roll(seen).pick(node["cases"])
        calls.append(Call(spec, node, "sent" in state, chosen))
        if not chosen["goto"] and not chosen["to_parent"]:
            return chosen["update"]
        graph = Command.PARENT if chosen["to_parent"] else None
        return Command(update=chosen["update"], goto=destinations_of(chosen["goto"]), graph=graph)

    return run


def router_function(router: dict, schema: type):
    # A router without a schema would also be shown its node's result as it was before the reducers.
    def route(state: schema):
        seen = [router["salt"], *(state.get(channel) for channel in router["reads"])]
        return destinations_of(Roll(seen).pick(router["cases"]))

    return route


def mix(current, written):
    return (current * 31 + written) % 1_000_003


ANNOTATIONS = {
    "last_value": Any,
    "ephemeral": Annotated[Any, EphemeralValue],
    "append": Annotated[list, operator.add],
    "messages": Annotated[list, add_messages],
    "sum": Annotated[int, operator.add],
    "merge": Annotated[dict, operator.or_],
    "custom": Annotated[int, mix],
    "custom_unset": Annotated[Any, mix],
}


def build(spec: dict, calls: list[Call], checkpointer=None):
    def schema(names, **managed):
        return TypedDict("Schema", {name: ANNOTATIONS[spec["channels"][name]] for name in names} | managed)

    shared = [name for name in spec["channels"] if name not in spec["private"]]
    builder = StateGraph(
        schema(shared), input_schema=schema(spec["input"]), output_schema=schema(spec["output"])
    )
    for node in spec["nodes"]:
        action = build(node["subgraph"], calls) if "subgraph" in node else node_function(spec, node, calls)
        managed = {"remaining_steps": RemainingSteps} if node.get("counts_steps") else {}
        builder.add_node(
            node["name"], action, input_schema=schema(node["reads"], **managed), defer=node["defer"]
        )
    for edge in spec["edges"] + spec["barriers"]:
        builder.add_edge(edge["from"], edge["to"])
    for router in spec["routers"]:
        builder.add_conditional_edges(router["from"], router_function(router, schema(router["reads"])))
    return builder.compile(
        checkpointer, interrupt_before=spec["interrupt_before"], interrupt_after=spec["interrupt_after"]
    )
