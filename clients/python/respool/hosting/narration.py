"""Turns LangGraph's stream into the moments of a thread's own (events/stream_options.h has their topics)."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage, ToolMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks

from respool.hosting.assignment import current_assignment
from respool.hosting.reports import Reports, Venue, blob, place_of

_INTERRUPT = "__interrupt__"
_MODES = {
    "token": "messages",
    "custom": "custom",
    "task": "tasks",
    "step": "checkpoints",
    "checkpoint": "checkpoints",
    "tool_called": "tools",
}
_CHUNK_FIELDS = ("name", "additional_kwargs", "response_metadata", "usage_metadata")


@dataclass(slots=True)
class _Answer:
    """One that is coming in chunks. Providers do not give them all one id, so the first's counts."""

    id: str
    venue: Venue
    metadata: dict[str, Any]  # held, since its address is the answer's key
    chunks: list[AIMessageChunk]


class Narration:
    def __init__(self, reports: Reports, topics: Collection[str]) -> None:
        self._reports = reports
        self._topics = topics
        self._answers: dict[int, _Answer] = {}
        self._tools: dict[str, str] = {}  # names, by call id
        self._steps: dict[str, int] = {}  # by namespace
        self._held_values: tuple[str, Any] | None = None
        self.is_paused = False
        self.has_values = False

    def modes(self) -> set[str]:
        return {"values", "updates", *(_MODES[topic] for topic in self._topics if topic in _MODES)}

    def tell(self, ns: str, mode: str, data: Any) -> None:
        if mode == "checkpoints":
            return self._checkpoint(ns, data)
        if self._held_values:
            self._release_values()
        match mode:
            case "values":
                self._values(ns, data)
            case "updates":
                self._updates(ns, data)
            case "messages":
                self._message(ns, *data)
            case "custom":
                self._reports.moment("custom", (ns,), data)
            case "tasks" if "task" in self._topics:
                self._task(ns, data)
            case "tools":
                self._tool(ns, data)

    def finish(self, is_whole: bool) -> None:
        self._release_values()
        while is_whole and self._answers:
            self._end_answer(self._answers.popitem()[1])

    def _values(self, ns: str, values: Any) -> None:
        if type(values) is dict and _INTERRUPT in values:
            others = {name: value for name, value in values.items() if name != _INTERRUPT}
            return self._reports.state("paused_values", (ns,), others, {_INTERRUPT: values[_INTERRUPT]})
        self.has_values |= not ns
        self._held_values = (ns, values)
        # Clients take a checkpoint to be that of the values which follow it. LangGraph tells it just after.
        if "step" not in self._topics:
            self._release_values()

    def _release_values(self) -> None:
        if self._held_values:
            (ns, values), self._held_values = self._held_values, None
            self._reports.state("values", (ns,), values)

    def _updates(self, ns: str, updates: dict[str, Any]) -> None:
        if _INTERRUPT in updates:
            self.is_paused |= not ns
            return self._reports.moment("pause", (ns,), updates)
        topic = "cached_update" if "__metadata__" in updates else "update"
        for node, update in updates.items():
            if node != "__metadata__":
                self._reports.state(topic, (ns, node), update)

    def _checkpoint(self, ns: str, checkpoint: dict[str, Any]) -> None:
        metadata = checkpoint["metadata"]
        step = self._steps[ns] = metadata["step"]
        config, parent = _bare_config(checkpoint["config"]), _bare_config(checkpoint["parent_config"])
        if "step" in self._topics:
            told = {"id": config["configurable"]["checkpoint_id"], "step": step, "source": metadata["source"]}
            if parent:
                told["parent_id"] = parent["configurable"]["checkpoint_id"]
            self._reports.moment("step", (ns, "", step), told)
        self._release_values()
        if "checkpoint" in self._topics:
            rest = {**checkpoint, "config": config, "parent_config": parent}
            self._reports.state("checkpoint", (ns, "", step), rest.pop("values"), rest, "values")

    def _task(self, ns: str, task: dict[str, Any]) -> None:
        # Its metadata repeats the config, secrets and all.
        rest = {name: value for name, value in task.items() if name != "metadata"}
        topic, key = ("task_result", "result") if "result" in task else ("task", "input")
        self._reports.state(topic, (ns, task["name"], self._steps.get(ns, -1) + 1), rest.pop(key), rest, key)

    def _tool(self, ns: str, event: dict[str, Any]) -> None:
        call = event["tool_call_id"]
        if event["event"] == "tool-started":
            name = self._tools[call] = event["tool_name"]
            self._reports.moment(
                "tool_called", (ns,), {"id": call, "name": name, "arguments": event.get("input")}
            )
        elif event["event"] in ("tool-finished", "tool-error"):
            answer = event.get("output", event.get("message"))
            name = self._tools.pop(call, "")
            if not isinstance(answer, ToolMessage):
                status = "error" if event["event"] == "tool-error" else "success"
                answer = {
                    "type": "tool",
                    "tool_call_id": call,
                    "name": name,
                    "content": answer,
                    "status": status,
                }
            self._reports.moment("tool_answered", (ns,), answer)

    def _message(self, ns: str, message: BaseMessage, metadata: dict[str, Any]) -> None:
        if not isinstance(message, AIMessageChunk):
            return self._whole_message("message", _venue(ns, metadata), message)
        answer = self._answers.get(id(metadata))
        if answer is None:
            answer = self._answers[id(metadata)] = _Answer(
                message.id or "", _venue(ns, metadata), metadata, []
            )
        piece = _piece_of(message, len(answer.chunks))
        if not answer.chunks or piece != {"content": ""}:
            self._reports.token(answer.id, piece, None if answer.chunks else answer.venue)
        answer.chunks.append(message)
        if message.chunk_position == "last":
            self._end_answer(self._answers.pop(id(metadata)))

    def _end_answer(self, answer: _Answer) -> None:
        whole = message_chunk_to_message(add_ai_message_chunks(*answer.chunks))
        whole.id = answer.id
        self._whole_message("answer", answer.venue, whole)

    def _whole_message(self, topic: str, venue: Venue, message: BaseMessage) -> None:
        self._reports.moment(topic, venue, message, message.id or "")
        if venue[0]:  # for whoever is not shown subgraphs
            self._reports.moment("inner_message", ("", *venue[1:]), message, message.id or "")


def _venue(ns: str, metadata: dict[str, Any]) -> Venue:
    told = blob(current_assignment.get().without_context(metadata))
    return ns, metadata.get("langgraph_node", ""), metadata.get("langgraph_step", 0), told


def _piece_of(chunk: AIMessageChunk, number: int) -> dict[str, Any]:
    piece = {
        "content": chunk.content or "",
        **{name: value for name in _CHUNK_FIELDS if (value := getattr(chunk, name))},
    }
    if chunk.tool_call_chunks:  # one with no index is whole, and joins no other
        piece["tool_call_chunks"] = [
            call if isinstance(call["index"], int) else {**call, "index": 1000 * (number + 1) + place}
            for place, call in enumerate(chunk.tool_call_chunks)
        ]
    return piece


def _bare_config(config: Any) -> Any:
    """None unless it names a checkpoint."""
    place = place_of(config) if config else {}
    return {"configurable": place} if place.get("checkpoint_id") else None
