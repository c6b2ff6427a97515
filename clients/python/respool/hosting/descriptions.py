"""A graph's drawing, schemas and subgraphs, in the Agent Server's shapes."""

from collections.abc import Callable
from typing import Any

from respool.errors import NotFoundError
from respool.hosting.assignment import Assignment, Order
from respool.hosting.graphs import Graphs

Json = dict[str, Any]


async def describe(graphs: Graphs, assignment: Assignment, question: Order) -> Json:
    assistant = question["assistant"]
    order = {
        **question,
        "graph": assistant["graph_id"],
        "assistant": assistant["assistant_id"],
        "configurable": (assistant.get("config") or {}).get("configurable"),
    }
    config = graphs.config_of(order)
    async with graphs.open(assignment, order, config, "assistants.read") as hosted:
        graph = hosted.graph
        if order["part"] == "drawing":
            return (await graph.aget_graph(config, xray=order["depth"])).to_json()
        if order["part"] == "schemas":
            return _schemas_of(graph, order["graph"])
        ns, recurses = order.get("ns"), order["recurses"]
        found = {
            name: _schemas_of(inner, getattr(inner, "name", name))
            for name, inner in graph.get_subgraphs(recurse=recurses or ns is not None)
            if ns is None or name == ns or (recurses and name.startswith(f"{ns}|"))
        }
        if ns is not None and not found:
            raise NotFoundError(f'the graph has no subgraph "{ns}"', "not_found")
        return found


def _schemas_of(graph: Any, name: str) -> Json:
    def whole_state() -> Any:
        from langgraph.graph.state import _get_json_schema

        builder = graph.builder
        return _get_json_schema(builder.state_schema, builder.schemas, builder.channels, f"{name}_state")

    context = _schema(lambda: graph.get_context_jsonschema())
    return {
        "graph_id": name,
        "input_schema": _schema(graph.get_input_jsonschema),
        "output_schema": _schema(graph.get_output_jsonschema),
        "state_schema": _schema(whole_state),
        "config_schema": context,
        "context_schema": context,
    }


def _schema(make: Callable[[], Any]) -> Any:
    """Null for one that has no form in JSON Schema, as Pydantic finds of many a state."""
    try:
        return make()
    except Exception:
        return None
