"""Reading and editing a thread's state, and describing a graph, in the Agent Server's shapes."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command, PregelTask, StateSnapshot, StateUpdate

from respool.errors import NotFoundError
from respool.hosting.graphs import Graphs
from respool.hosting.job import Job, Order
from respool.hosting.reports import Reports
from respool.hosting.runs import destinations_of

Json = dict[str, Any]


async def state(graphs: Graphs, job: Job, order: Order) -> Json:
    config = graphs.config_of(order)
    async with graphs.open(job, order, config, "threads.read") as hosted:
        return _state_json(await hosted.graph.aget_state(config, subgraphs=order["subgraphs"]))


async def history(graphs: Graphs, job: Job, order: Order) -> list[Json]:
    config = graphs.config_of(order)
    before: Any = {"configurable": {"checkpoint_id": order["before"]}} if order["before"] else None
    async with graphs.open(job, order, config, "threads.read") as hosted:
        states = hosted.graph.aget_state_history(
            config, filter=order["filter"], before=before, limit=order["limit"]
        )
        return [_state_json(each) async for each in states]


async def edit(graphs: Graphs, job: Job, order: Order) -> Json:
    job.thread = order["thread"]
    config = graphs.config_of(order)
    config["configurable"].setdefault("checkpoint_ns", "")
    if "run" in order:
        config["metadata"] = {"run_id": order["run"]}
    supersteps = [[_update_of(each) for each in edits] for edits in order["supersteps"]]
    async with graphs.open(job, order, config, "threads.update") as hosted:
        try:
            saved = _checkpoint_json(await hosted.graph.abulk_update_state(config, supersteps))
        except (ValueError, TypeError, KeyError, NotImplementedError) as error:  # a reducer's, of bad values
            raise InvalidUpdateError(str(error)) from error
        reports = Reports(job, hosted)
        reports.state("values", ("",), (await reports.standing(config)).values)
    return {"checkpoint": saved, "checkpoint_id": saved and saved["checkpoint_id"]}


async def describe(graphs: Graphs, job: Job, question: Order) -> Json:
    assistant = question["assistant"]
    order = {
        **question,
        "graph": assistant["graph_id"],
        "assistant": assistant["assistant_id"],
        "configurable": (assistant.get("config") or {}).get("configurable"),
    }
    config = graphs.config_of(order)
    async with graphs.open(job, order, config, "assistants.read") as hosted:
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


def _update_of(given: Json) -> StateUpdate:
    goto = destinations_of(given["goto"])
    values: Any = Command(update=given["values"], goto=goto) if goto else given["values"]
    return StateUpdate(values, given["as_node"] or None)


def _checkpoint_json(config: RunnableConfig | None) -> Json | None:
    if not config:
        return None
    named = config["configurable"]
    keys = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")
    return {key: named[key] for key in keys if key in named}


def _state_json(snapshot: StateSnapshot) -> Json:
    checkpoint, parent = _checkpoint_json(snapshot.config), _checkpoint_json(snapshot.parent_config)
    return {
        "values": snapshot.values,
        "next": snapshot.next,
        "tasks": [_task_json(task) for task in snapshot.tasks],
        "interrupts": snapshot.interrupts,
        "metadata": snapshot.metadata or {},
        "created_at": snapshot.created_at,
        "checkpoint": checkpoint,
        "parent_checkpoint": parent,
        "checkpoint_id": checkpoint and checkpoint.get("checkpoint_id"),
        "parent_checkpoint_id": parent and parent["checkpoint_id"],
    }


def _task_json(task: PregelTask) -> Json:
    inner = task.state
    return {
        "id": task.id,
        "name": task.name,
        "path": task.path,
        "error": None if task.error is None else str(task.error),
        "interrupts": task.interrupts,
        "result": task.result,
        "checkpoint": _checkpoint_json(inner.config if isinstance(inner, StateSnapshot) else inner),
        "state": _state_json(inner) if isinstance(inner, StateSnapshot) else None,
    }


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
