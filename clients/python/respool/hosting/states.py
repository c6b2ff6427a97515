"""Reading and editing a thread's state, in the Agent Server's shapes."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command, PregelTask, StateSnapshot, StateUpdate

from respool.hosting.assignment import Assignment, Order
from respool.hosting.graphs import Graphs
from respool.hosting.reports import Reports, place_of
from respool.hosting.runs import destinations_of

Json = dict[str, Any]


async def state(graphs: Graphs, assignment: Assignment, order: Order) -> Json:
    config = graphs.config_of(order)
    async with graphs.open(assignment, order, config, "threads.read") as hosted:
        return _state_json(await hosted.graph.aget_state(config, subgraphs=order["subgraphs"]))


async def history(graphs: Graphs, assignment: Assignment, order: Order) -> list[Json]:
    config = graphs.config_of(order)
    before: Any = {"configurable": {"checkpoint_id": order["before"]}} if order["before"] else None
    async with graphs.open(assignment, order, config, "threads.read") as hosted:
        states = hosted.graph.aget_state_history(
            config, filter=order["filter"], before=before, limit=order["limit"]
        )
        return [_state_json(each) async for each in states]


async def edit(graphs: Graphs, assignment: Assignment, order: Order) -> Json:
    assignment.thread = order["thread"]
    config = graphs.config_of(order)
    config["configurable"].setdefault("checkpoint_ns", "")
    if "run" in order:
        config["metadata"] = {"run_id": order["run"]}
    supersteps = [[_update_of(each) for each in edits] for edits in order["supersteps"]]
    async with graphs.open(assignment, order, config, "threads.update") as hosted:
        try:
            saved = _checkpoint_json(await hosted.graph.abulk_update_state(config, supersteps))
        except (ValueError, TypeError, KeyError, NotImplementedError) as error:  # a reducer's, of bad values
            raise InvalidUpdateError(str(error)) from error
        reports = Reports(assignment, hosted)
        reports.state("values", ("",), (await reports.standing(config)).values)
    return {"checkpoint": saved, "checkpoint_id": saved and saved["checkpoint_id"]}


def _update_of(given: Json) -> StateUpdate:
    goto = destinations_of(given["goto"])
    values: Any = Command(update=given["values"], goto=goto) if goto else given["values"]
    return StateUpdate(values, given["as_node"] or None)


def _checkpoint_json(config: RunnableConfig | None) -> Json | None:
    return place_of(config) if config else None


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
