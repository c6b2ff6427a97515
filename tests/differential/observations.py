"""What is compared: a thread's answers, less the ids and orders that may differ from run to run."""

import json
from collections import defaultdict

from tests.differential.graphs import CHANNELS


def unordered(items) -> list:
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


def questions(interrupts: list) -> list:
    return unordered(interrupt["value"] for interrupt in interrupts)


def without_ids(data):
    if data and "__interrupt__" in data:
        return data | {"__interrupt__": questions(data["__interrupt__"])}
    return data


def observe_stream(events: list) -> list:
    """For each call of a graph, its states in order, and between them each step's events as a set."""
    calls = defaultdict(lambda: [[]])
    for ns, mode, data in events:
        if mode == "values" and "__interrupt__" not in data:
            calls[ns] += [[{"state": data}], []]
        else:
            calls[ns][-1].append({mode: without_ids(data)})
    return unordered(
        {
            "graph": [level.partition(":")[0] for level in ns.split("|")],
            "steps": [unordered(step) for step in steps if step],
        }
        for ns, steps in calls.items()
    )


def observe_outcome(outcome: dict) -> dict:
    return {
        "error": outcome.get("error"),
        "output": without_ids(outcome.get("output")),
        "stream": observe_stream(outcome.get("events", [])),
    }


def observe_state(state: dict) -> dict:
    return {
        "values": state["values"],
        "next": sorted(state["next"]),
        "step": state["metadata"].get("step"),
        "source": state["metadata"].get("source"),
    }


def observe_latest(state: dict) -> dict:
    observed = observe_state(state) | {"questions": questions(state["interrupts"])}
    if any(task["result"] is not None for task in state["tasks"]):
        # LangGraph shows what a finished task has written to any channel but an ephemeral one.
        observed["values"] = {
            name: value for name, value in state["values"].items() if CHANNELS[name] != "ephemeral"
        }
    return observed


def observe_history(thread, ns: str = "") -> list:
    """Every checkpoint, oldest first, each with the histories of the subgraphs that its tasks ran."""
    history = thread.history(ns)
    places = {state["checkpoint"]["checkpoint_id"]: place for place, state in enumerate(history)}
    observed = []
    for state in history:
        parent = state["parent_checkpoint"]
        subgraphs = {
            json.dumps(task["path"][:2], ensure_ascii=False): child
            for task in state["tasks"]
            if task["checkpoint"] and (child := observe_history(thread, task["checkpoint"]["checkpoint_ns"]))
        }
        observed.append(
            observe_state(state)
            | {
                "parent": parent and places.get(parent["checkpoint_id"], "not in the history"),
                "enclosing_graphs": len(state["metadata"]["parents"]),
                "subgraphs": subgraphs,
                "under_exit": state["metadata"].get("under_exit"),
            }
        )
    return observed


def first_difference(expected, actual, path: str = "") -> str | None:
    if expected == actual:
        return None
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        parts = [(f"{path}.{key}", expected[key], actual[key]) for key in expected]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        parts = [(f"{path}[{i}]", *pair) for i, pair in enumerate(zip(expected, actual, strict=True))]
    else:
        return f"{path}\n  LangGraph: {json.dumps(expected)}\n  Respool:   {json.dumps(actual)}"
    return next(first_difference(left, right, where) for where, left, right in parts if left != right)
