"""One attempt at a run."""

import contextlib
from collections.abc import Sequence
from typing import Any, cast
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, StateSnapshot

from respool.errors import ConflictError
from respool.hosting.assignment import Assignment, Order
from respool.hosting.graphs import FOR_RUN, AnyGraph, Graphs, HostedGraph
from respool.hosting.narration import Narration
from respool.hosting.reports import Reports, latest_of

_RESERVED = ("__", "checkpoint_", "langgraph_")  # how the names begin that say who runs, and from where


async def run(graphs: Graphs, assignment: Assignment, order: Order) -> None:
    assignment.thread = order["thread"]
    assignment.saves_in_step = order["durability"] == "sync"
    assignment.is_resuming = "input" not in order
    config = _run_config(graphs.config_of(order), order)
    assignment.lent = _lent_by(order["context"] or {}, config["configurable"])
    config["configurable"].update(assignment.lent)
    async with graphs.open(assignment, order, config, FOR_RUN) as hosted:
        reports = Reports(assignment, hosted)
        if order.get("next"):
            await _check_can_resume(hosted.graph, config, order)
        if order.get("has_begun") and await _had_reached_pause(hosted.graph, config, order):
            reports.moment("pause", ("",), {"__interrupt__": []})
            await reports.standing(config)
            return
        config["configurable"]["__pregel_runtime"] = Runtime(store=graphs.store_of(assignment.space))
        narration = Narration(reports, order["topics"])
        try:
            await _stream(hosted, config, order, narration, reports)
        except Exception:
            narration.finish(is_whole=False)
            with contextlib.suppress(Exception):  # what failed the run may fail this too
                await reports.standing(config)
            raise
        narration.finish(is_whole=True)
        if narration.is_paused or not narration.has_values:
            await reports.standing(config)
        else:
            reports.finished()


def destinations_of(given: Sequence[Any]) -> list[Any]:
    return [each if isinstance(each, str) else Send(each["node"], each["input"]) for each in given]


def _run_config(config: RunnableConfig, order: Order) -> RunnableConfig:
    configurable = config["configurable"]
    configurable["run_id"] = order["run"]
    if "traceparent" in order:
        configurable["__traceparent"] = order["traceparent"]
    ids = {name: configurable[name] for name in ("run_id", "thread_id", "graph_id", "assistant_id")}
    config["metadata"] = {**order["metadata"], **ids}
    config["run_id"] = UUID(order["run"])  # which becomes its trace's
    if "tags" in order:
        config["tags"] = order["tags"]
    if "recursion_limit" in order:
        config["recursion_limit"] = order["recursion_limit"]
    return config


def _lent_by(context: dict[str, Any], configurable: dict[str, Any]) -> dict[str, Any]:
    """LangGraph's server copies the context to `configurable`, and factories and nodes look for it there."""
    return {
        name: value
        for name, value in context.items()
        if name not in configurable and not name.startswith(_RESERVED)
    }


def _input_of(order: Order) -> Any:
    """Answers always go by id: LangGraph keeps a bare answer, and uses it again for the next question."""
    if "input" in order:
        return order["input"]
    resume = {id: answer for id, _, answer in order.get("answers", ())} or order.get("resume")
    update, goto = order.get("update"), destinations_of(order.get("goto", ()))
    return Command(resume=resume, update=update, goto=goto) if resume is not None or update or goto else None


async def _stream(
    hosted: HostedGraph, config: RunnableConfig, order: Order, narration: Narration, reports: Reports
) -> None:
    modes, transformers = narration.modes(), None
    if order["subgraphs"] and "subgraph_began" in order["topics"]:
        from respool.hosting.transformers import Transformers  # older LangGraphs lack them

        transformers = Transformers(reports, hosted.graph, with_own=order["is_commanded"])
        modes |= transformers.modes()
    stream = hosted.graph.astream(
        _input_of(order),
        config,
        context=hosted.context_from(order["context"], config["configurable"]),
        stream_mode=cast(Any, list(modes)),
        subgraphs=order["subgraphs"],
        interrupt_before=_pauses(order.get("interrupt_before")),
        interrupt_after=_pauses(order.get("interrupt_after")),
        durability=order["durability"],
    )
    try:
        async for part in stream:
            ns, mode, data = cast(Any, part if order["subgraphs"] else ((), *part))
            narration.tell("|".join(ns), mode, data)
            if transformers:
                await transformers.hear(ns, mode, data)
    except Exception as error:
        if transformers:
            await transformers.afail(error)
        raise
    if transformers:
        await transformers.aclose()


def _pauses(nodes: list[str] | None) -> Any:
    return "*" if nodes and "*" in nodes else nodes


async def _check_can_resume(graph: AnyGraph, config: RunnableConfig, order: Order) -> None:
    """LangGraph passes over a step whose node is gone, and with it the answer."""
    missing = [node for node in order["next"] if node not in graph.nodes]
    if not missing and any(node and node not in order["next"] for _, node, _ in order.get("answers", ())):
        asking = _nodes_due(await graph.aget_state(config, subgraphs=True))
        missing = [node for _, node, _ in order["answers"] if node and node not in asking]
    if missing:
        raise ConflictError(
            f'the thread is paused at the node "{missing[0]}", which the graph no longer has; '
            "resume it under the graph as it was, or give it new input",
            "graph_changed",
        )


def _nodes_due(state: StateSnapshot) -> set[str]:
    inner = (_nodes_due(task.state) for task in state.tasks if isinstance(task.state, StateSnapshot))
    return {task.name for task in state.tasks}.union(*inner)


async def _had_reached_pause(root: AnyGraph, config: RunnableConfig, order: Order) -> bool:
    """Whether the last worker died at a place where the run was to pause. Going on would pass it."""

    async def is_at_pause(graph: Any, state: StateSnapshot, before: Any, after: Any) -> bool:
        metadata = state.metadata or {}
        if metadata.get("source") == "loop" and metadata.get("run_id") == order["run"]:
            if _names_any(before or graph.interrupt_before_nodes, state):
                return True
            after = after or graph.interrupt_after_nodes
            if (
                after
                and state.parent_config
                and _names_any(after, await root.aget_state(state.parent_config))
            ):
                return True
        subgraphs = dict(graph.get_subgraphs())
        for task in state.tasks:
            inner = task.state
            if isinstance(inner, StateSnapshot) and await is_at_pause(
                subgraphs[task.name], inner, None, None
            ):
                return True
        return False

    latest = await root.aget_state(latest_of(config), subgraphs=True)
    return await is_at_pause(root, latest, order.get("interrupt_before"), order.get("interrupt_after"))


def _names_any(nodes: Sequence[str], state: StateSnapshot) -> bool:
    return any(task.name != "__start__" and ("*" in nodes or task.name in nodes) for task in state.tasks)
