"""A project's graphs, given our saver: made once, or by their factories for each call."""

import dataclasses
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from functools import lru_cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.channels import UntrackedValue
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from respool.errors import NotFoundError
from respool.hosting.assignment import Assignment, Order
from respool.hosting.channel_connection import ChannelConnection
from respool.hosting.imports import ProjectError
from respool.hosting.project import Project
from respool.hosting.saver import HostedSaver
from respool.hosting.user import USER_KEY, User
from respool.store import RespoolStore

AnyGraph = Pregel[Any, Any, Any, Any]
FOR_RUN = "threads.create_run"

_STORES_KEPT = 1024


class HostedGraph:
    def __init__(self, made: Any, name: str, saver: HostedSaver) -> None:
        if isinstance(made, StateGraph):
            made = made.compile()
        if not isinstance(made, Pregel):
            raise ProjectError(f'"{name}" is a {type(made).__name__}, which is no graph and makes none')
        self.graph: AnyGraph = made.copy({"checkpointer": saver})
        self.saver = saver
        every = [self.graph, *(inner for _, inner in self.graph.get_subgraphs(recurse=True))]
        # Their values are never to be stored, and what a worker reports is.
        self.untracked = {
            name
            for graph in every
            for name, channel in getattr(graph, "channels", {}).items()
            if isinstance(channel, UntrackedValue)
        }
        output, streamed = self.graph.output_channels, self.graph.stream_channels_asis
        self.output = None if isinstance(output, str) or set(output) == set(streamed) else list(output)

    def context_from(self, given: dict[str, Any] | None, configurable: dict[str, Any]) -> Any:
        """A run with no context still gets the schema's defaults, and older clients send it as config."""
        schema: Any = self.graph.context_schema
        if schema is None or schema is dict:
            return given
        if dataclasses.is_dataclass(schema):
            names = [each.name for each in dataclasses.fields(schema) if each.init]
        else:
            names = list(getattr(schema, "model_fields", None) or getattr(schema, "__annotations__", ()))
        known = {**configurable, **(given or {})}
        values = {name: known[name] for name in names if name in known}
        try:
            return schema(**values)
        except (TypeError, ValueError):
            if given:
                raise
            return None


class Graphs:
    def __init__(
        self, project: Project, saver: HostedSaver, connect: Callable[[str], ChannelConnection]
    ) -> None:
        self._saver = saver
        self._factories = {name: each for name, each in project.graphs.items() if _is_factory(each)}
        self._made = {
            name: HostedGraph(each, name, saver)
            for name, each in project.graphs.items()
            if name not in self._factories
        }
        # A store sends its callers' operations together, so each space has its own.
        self.store_of: Callable[[str], BaseStore] = lru_cache(_STORES_KEPT)(
            lambda space: RespoolStore(connect(space), **project.store_options())
        )

    def config_of(self, order: Order) -> RunnableConfig:
        configurable = dict(order.get("configurable") or {})
        if user := order.get("user"):
            configurable[USER_KEY] = user
        for name in ("checkpoint_ns", "checkpoint_map", "run_id"):
            configurable.pop(name, None)
        # Those are LangGraph's own, by which a client could replace the saver or the answers.
        configurable = {
            name: value for name, value in configurable.items() if not name.startswith("__pregel")
        }
        configurable.update(graph_id=order["graph"], assistant_id=order["assistant"])
        if "thread" in order:
            configurable["thread_id"] = order["thread"]
        if order.get("ns"):
            configurable["checkpoint_ns"] = order["ns"]
        if "checkpoint_id" in order:
            configurable.update(checkpoint_id=order["checkpoint_id"], checkpoint_ns=order.get("ns", ""))
        if isinstance(fields := configurable.get(USER_KEY), dict):
            configurable[USER_KEY] = User(fields)
        return {"configurable": configurable}

    @asynccontextmanager
    async def open(
        self, assignment: Assignment, order: Order, config: RunnableConfig, purpose: str
    ) -> AsyncIterator[HostedGraph]:
        name = order["graph"]
        if made := self._made.get(name):
            yield made
            return
        if name not in self._factories:
            raise NotFoundError(f'the project no longer has a graph "{name}"', "not_found")
        factory = self._factories[name]
        runtime = _server_runtime(purpose, config, self.store_of(assignment.space), order.get("context"))
        async with AsyncExitStack() as stack:
            graph = _call_factory(factory, config, runtime)
            if inspect.isawaitable(graph):
                graph = await graph
            if isinstance(graph, AbstractAsyncContextManager):
                graph = await stack.enter_async_context(graph)
            elif isinstance(graph, AbstractContextManager):
                graph = stack.enter_context(graph)
            yield HostedGraph(graph, name, self._saver)


def _is_factory(value: Any) -> bool:
    return callable(value) and not isinstance(value, Pregel | StateGraph)


def _call_factory(factory: Callable[..., Any], config: RunnableConfig, runtime: Any) -> Any:
    """Annotations are matched as text, since they are often imported only for type checkers."""
    positional, named = [], {}
    for parameter in inspect.signature(factory).parameters.values():
        about = f"{parameter.name} {parameter.annotation}".lower()
        is_known = "runtime" in about or "config" in about
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if not is_known and parameter.default is not parameter.empty:
            continue
        value = runtime if "runtime" in about else config
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(value)
        else:
            named[parameter.name] = value
    return factory(*positional, **named)


def _server_runtime(purpose: Any, config: RunnableConfig, store: BaseStore, context: Any) -> Any:
    from langgraph_sdk.runtime import (  # slow to import, and only for factories
        _ExecutionRuntime,
        _ReadRuntime,
    )

    user = config["configurable"].get(USER_KEY)
    if purpose == FOR_RUN:
        return _ExecutionRuntime(access_context=purpose, user=user, store=store, context=context)
    return _ReadRuntime(access_context=purpose, user=user, store=store)
