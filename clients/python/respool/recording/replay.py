"""Runs each step of a thread again with today's graph, from the state that it had, and compares."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint, CheckpointTuple, DeltaChannelHistory
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import INTERRUPT, RESUME
from langgraph.types import Command

from respool.pending_writes import COMMAND_TASK, answers_by_task
from respool.recording.calls import Json, plain, playback, without_ids
from respool.recording.outside import UncapturedStore, block_outside
from respool.recording.playback import Diverged, StepPlayback, diff
from respool.recording.recorder import calls_path, wrap_methods
from respool.saver import RespoolSaver
from respool.saving.transcripts import as_lists
from respool.store import RespoolStore

_NO_START = 'not captured: the checkpoint before it was pruned, or its run had durability="exit"'
_OWN_METADATA = {"source", "step", "parents", "counters_since_delta_snapshot"}


@dataclass(frozen=True)
class Replayed:
    steps: int  # that came out as recorded
    step: int | None = None  # the first that did not
    checkpoint_id: str | None = None  # that it starts from
    difference: str = ""

    @property
    def identical(self) -> bool:
        return self.step is None

    def __str__(self) -> str:
        if self.identical:
            return f"identical: {self.steps} step{'s' * (self.steps != 1)}"
        start = f", from checkpoint {self.checkpoint_id}" if self.checkpoint_id else ""
        return f"step {self.step}{start}: {self.difference}"


def replay(graph: Any, thread_id: str, *, saver: RespoolSaver | None = None, **options: Any) -> Replayed:
    """Replays a thread of a compiled graph, whose checkpointer is `saver` by default. Nothing is written.

    What is never stored must be given again: `context` for the runs that had runtime context, and
    `configurable` for secrets and objects.
    """
    with ThreadPoolExecutor(1) as own_thread:  # the caller's may have an event loop, as in a notebook
        return own_thread.submit(asyncio.run, _replay(graph, str(thread_id), saver, **options)).result()


async def _replay(
    graph: Any,
    thread: str,
    saver: RespoolSaver | None,
    context: Any = None,
    configurable: Mapping[str, Any] | None = None,
) -> Replayed:
    saver = saver or graph.checkpointer
    if not isinstance(saver, RespoolSaver):
        raise ValueError("the graph's checkpointer is not a RespoolSaver; name the one that has the thread")
    wrap_methods()
    block_outside()
    record = _Record(saver, thread)
    if not isinstance(graph.store, RespoolStore):
        graph = graph.copy({"store": UncapturedStore() if graph.store else RespoolStore(saver.connection)})
    steps = 0
    for before, after in record.steps():
        if before is None:
            return Replayed(steps, after.metadata["step"], None, _NO_START)
        step = _Step(graph, record, before, after)
        if difference := await step.difference(context, configurable or {}):
            return Replayed(steps, after.metadata["step"], before.checkpoint["id"], difference)
        steps += 1
    return Replayed(steps)


class _Record:
    """What a thread holds, by the checkpoint of the root graph that each step starts from."""

    def __init__(self, saver: RespoolSaver, thread: str) -> None:
        self.saver = saver
        self.thread = thread
        self._ends: list[RunnableConfig] = []
        # By that checkpoint and the root graph's task.
        self.answers: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._places: dict[str, list[Json]] = defaultdict(list)  # itself, and those of its subgraphs
        for each in saver.list({"configurable": {"thread_id": thread}}):  # newest first
            self._note(each)
            if not _ns_of(each.config) and each.metadata.get("source") == "loop":
                self._ends.append(each.config)
        if not self._places:
            raise ValueError(f"there is no thread {thread!r}")

    def calls_from(self, start: str) -> list[Json]:
        path, places = f"{calls_path(self.thread)}/list", reversed(self._places[start])
        return [call for place in places for call in self.saver.connection.request("POST", path, place)]

    def steps(self) -> Iterator[tuple[CheckpointTuple | None, CheckpointTuple]]:
        """The checkpoints before and after each step. The first is None if it was not kept."""
        for config in sorted(self._ends, key=lambda end: end["configurable"]["checkpoint_id"]):
            if after := self.saver.get_tuple(config):
                before = self.saver.get_tuple(after.parent_config) if after.parent_config else None
                is_previous = before and before.metadata["step"] + 1 == after.metadata["step"]
                yield (before if before and is_previous else None), after

    def _note(self, checkpoint: CheckpointTuple) -> None:
        ns = _ns_of(checkpoint.config)
        start = checkpoint.metadata.get("parents", {}).get("", checkpoint.checkpoint["id"])
        self._places[start].append({"checkpoint_ns": ns, "checkpoint_id": checkpoint.checkpoint["id"]})
        for task, answers in answers_by_task(checkpoint):
            self.answers[start, ns.partition("|")[0].partition(":")[2] or task][:0] = answers


class _StepTaken(Exception):
    pass


class _Scratch(InMemorySaver):
    """Holds the checkpoint that a step starts from, and stops the graph when it has made the next."""

    def __init__(self, record: _Record, start: CheckpointTuple) -> None:
        super().__init__(serde=record.saver.serde)
        self._record = record
        self._start = start
        self.made: Checkpoint | None = None
        super().put(start.config, start.checkpoint, start.metadata, start.checkpoint["channel_versions"])
        given = [write[1:] for write in start.pending_writes or () if write[0] == COMMAND_TASK]
        self.put_writes(start.config, [write for write in given if write[0] != RESUME], COMMAND_TASK)

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, *rest: Any, **named: Any) -> RunnableConfig:
        if _ns_of(config):
            return super().put(config, checkpoint, *rest, **named)
        self.made = checkpoint
        raise _StepTaken

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        found, ns = super().get_tuple(config), _ns_of(config)
        if found or ":" in ns:
            return found
        # A subgraph with a checkpointer of its own goes on from where it stood then.
        place: RunnableConfig = {"configurable": {"thread_id": self._record.thread, "checkpoint_ns": ns}}
        return next(self._record.saver.list(place, before=self._start.config, limit=1), None)

    def get_next_version(self, current: Any, channel: None) -> str:
        return self._record.saver.get_next_version(current, channel)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        if ":" in _ns_of(config):
            return await super().aget_delta_channel_history(config=config, channels=channels)
        return self._record.saver.get_delta_channel_history(config=config, channels=channels)


class _Step:
    def __init__(self, graph: Any, record: _Record, before: CheckpointTuple, after: CheckpointTuple) -> None:
        self._record = record
        self._before = before
        self._after = after
        self._scratch = _Scratch(record, before)
        self._graph = graph.copy({"checkpointer": self._scratch, "cache": None})

    async def difference(self, context: Any, configurable: Mapping[str, Any]) -> str:
        calls = self._record.calls_from(self._before.checkpoint["id"])
        had_context = [call["request"]["replay"]["has_context"] for call in calls]
        player = StepPlayback(self._record.saver.connection, calls)
        token = playback.set(player)
        try:
            await self._run(player, context if any(had_context) or not calls else None, configurable)
            player.check_all_used()
        except Diverged:
            pass
        except Exception as error:
            player.problem = player.problem or f"the graph raises {type(error).__name__}: {error}"
        finally:
            playback.reset(token)
        difference = player.problem or self._state_difference()
        lacks_context = difference and context is None and any(had_context)
        return difference + (
            "\nThis run had runtime context, which is never stored: give it." if lacks_context else ""
        )

    async def _run(self, player: StepPlayback, context: Any, configurable: Mapping[str, Any]) -> None:
        stored = {name: value for name, value in self._after.metadata.items() if name not in _OWN_METADATA}
        config = {"configurable": {**stored, **configurable, "thread_id": self._record.thread}}
        given: Command[Any] | None = None
        while True:
            try:
                await self._graph.ainvoke(given, config, context=context, durability="sync")
            except _StepTaken:
                return
            given = Command(resume=dict(self._next_answers(player)))
            if not given.resume:
                player.stop("the graph has no node to run here")

    def _next_answers(self, player: StepPlayback) -> Iterator[tuple[str, Any]]:
        writes = self._writes()
        finished = {task for task, channel, _ in writes if channel not in WRITES_IDX_MAP}
        askers: dict[str, list[list[Any]]] = defaultdict(list)  # a `@task` asks, and its caller passes it on
        for task, channel, questions in writes:
            for question in questions if channel == INTERRUPT and task not in finished else ():
                askers[question.id].append(self._record.answers[self._before.checkpoint["id"], task])
        for question, answers in askers.items():
            if not any(answers):
                player.stop("the graph pauses with a question that it did not ask then")
            yield question, next(filter(None, answers)).pop(0)

    def _writes(self) -> list[tuple[str, str, Any]]:
        held = self._scratch.get_tuple(self._before.config)
        return (held and held.pending_writes) or []

    def _state_difference(self) -> str:
        assert self._scratch.made is not None
        serde = self._record.saver.serde
        recorded = dict(self._after.checkpoint["channel_values"])
        values = as_lists(self._scratch.made["channel_values"], self._before.checkpoint["channel_values"])
        made = serde.loads_typed(serde.dumps_typed(values))
        # A delta channel's value is in its writes.
        for name, channel in self._graph.channels.items():
            if type(channel).__name__ == "DeltaChannel":
                now = self._writes()
                tasks = {task for task, _, _ in now}
                recorded[name] = [
                    w[2] for w in self._before.pending_writes or () if w[1] == name and w[0] in tasks
                ]
                made[name] = [w[2] for w in now if w[1] == name]
        old, new = (without_ids(plain(_next_named(values))) for values in (recorded, made))
        if old == new:
            return ""
        return (
            f"it ends in another state:\n{diff(old, new)}\n"
            "The clock, random numbers and files are not captured, so those may be the cause too."
        )


def _next_named(values: Json) -> Json:
    """LangGraph keeps the nodes that come next as channels."""
    return {name.replace("branch:to:", "next node: "): value for name, value in values.items()}


def _ns_of(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns", ""))
