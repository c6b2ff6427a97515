"""What a worker tells the actor of the thread that it holds: the structs of graph/hosted/reports.h."""

from collections.abc import Iterator, Mapping
from typing import Any

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.types import Interrupt, PregelTask, StateSnapshot

from respool.hosting.assignment import Assignment
from respool.hosting.graphs import HostedGraph
from respool.recording.calls import plain
from respool.saving.recall import NO_BASE
from respool.saving.serializer import pack

Venue = tuple[Any, ...]  # namespace, node, step and a message's metadata; those at the end may be left out

_WHOLE_STATE = "__root__"
_PLACE_KEYS = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")


def packed(value: Any) -> bytes:
    """The server turns it into JSON. What cannot be serialized is shown by its type."""
    try:
        return pack(value)
    except (TypeError, ormsgpack.MsgpackEncodeError):
        return pack(plain(value))


def blob(value: Any) -> tuple[str, bytes]:
    return "msgpack", packed(value)


class Reports:
    def __init__(self, assignment: Assignment, hosted: HostedGraph) -> None:
        self._assignment = assignment
        self._hosted = hosted

    def moment(self, topic: str, venue: Venue, content: Any, message: str = "") -> None:
        self._note("moment", (topic, venue, message, blob(content)))

    def state(
        self, topic: str, venue: Venue, state: Any, rest: Mapping[str, Any] | None = None, key: str = ""
    ) -> None:
        """A moment that is `state`, with the members of `rest`; or is `rest`, with `state` under `key`."""
        if type(state) is dict and all(type(name) is str for name in state):
            self._note("moment", (topic, venue, None, rest and blob(rest), *self._channels(state), key))
        else:
            self.moment(topic, venue, {**(rest or {}), key: state} if key else state)

    def token(self, message: str, chunk: Mapping[str, Any], venue: Venue | None) -> None:
        self._note("token", (message, blob(chunk), venue))

    def finished(self) -> None:
        """The graph has nothing left to do, and its values are the last that were reported."""
        self._note("standing", (self._hosted.output,))

    async def standing(self, config: RunnableConfig) -> StateSnapshot:
        """Reads how the thread stands, and reports that."""
        state = await self._hosted.graph.aget_state(latest_of(config), subgraphs=True)
        values = state.values if type(state.values) is dict else {_WHOLE_STATE: state.values}
        tasks = [
            (task.id, task.name, None if task.path[0] == "__pregel_pull" else blob(None))
            for task in state.tasks
        ]
        questions = [
            (task.id, ns, node, asked.id, blob(asked.value))
            for task in state.tasks
            for ns, node, asked in questions_of(task)
        ]
        self._note("standing", (self._hosted.output, *self._channels(values), tasks, questions))
        return state

    def _channels(self, values: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        base, encode = self._assignment.bases.get("", NO_BASE), self._hosted.saver.values.encode
        sent = {}
        for name, value in values.items():
            if name in self._hosted.untracked:
                continue
            try:
                sent[name] = encode(value, base.lists.get(name))[0]
            except (TypeError, ormsgpack.MsgpackEncodeError):
                sent[name] = (blob(value),)
        return base.reference(), sent

    def _note(self, name: str, report: tuple[Any, ...]) -> None:
        self._assignment.note(name, ormsgpack.packb(report))


def place_of(config: RunnableConfig) -> dict[str, Any]:
    """Of its `configurable`, only what names a checkpoint."""
    named = config["configurable"]
    return {key: named[key] for key in _PLACE_KEYS if key in named}


def latest_of(config: RunnableConfig) -> RunnableConfig:
    return {"configurable": {"thread_id": config["configurable"]["thread_id"]}}


def questions_of(task: PregelTask, ns: str = "") -> Iterator[tuple[str, str, Interrupt]]:
    """With the namespace and the node that ask. `task` is of a state that was read with its subgraphs."""
    if task.result is not None:
        return
    if not isinstance(task.state, StateSnapshot):
        yield from ((ns, task.name, asked) for asked in task.interrupts)
        return
    inner_ns = task.state.config["configurable"].get("checkpoint_ns", ns)
    inner = [question for each in task.state.tasks for question in questions_of(each, inner_ns)]
    yield from inner
    known = {asked.id for _, _, asked in inner}
    yield from ((ns, task.name, asked) for asked in task.interrupts if asked.id not in known)
