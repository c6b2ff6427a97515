"""One call to the outside, and the task of a graph that makes it."""

import dataclasses
import json
import re
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from langchain_core.runnables.config import var_child_runnable_config
from pydantic import BaseModel

Json = dict[str, Any]

_MODULES_SHOWN_AS_TEXT = ("builtins", "datetime", "decimal", "pathlib", "uuid")
_UUID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}", re.IGNORECASE)


@dataclass
class Call:
    """In the shape of the server's effects, so that `respool history` shows it as any other."""

    kind: str  # model, tool, store_read or store_write
    request: Json
    system: str = ""
    messages: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Task:
    """A node at work, as LangGraph describes it to the code within."""

    config: Mapping[str, Any]  # its `configurable`

    @classmethod
    def current(cls) -> "Task | None":
        config = (var_child_runnable_config.get() or {}).get("configurable", {})
        return cls(config) if "__pregel_task_id" in config else None

    @property
    def id(self) -> str:
        return str(self.config["__pregel_task_id"])

    @property
    def checkpoint(self) -> tuple[str, str]:
        """The namespace and id of the one that it starts from. A `@task` shares its caller's."""
        ids = self.config["checkpoint_map"]
        own = ids[self.config["checkpoint_ns"].rpartition("|")[0]]
        return min(ns for ns, id in ids.items() if id == own), own

    @property
    def node(self) -> str:
        """Its name, after those of the nodes whose subgraphs it is in."""
        return "|".join(level.partition(":")[0] for level in self.config["checkpoint_ns"].split("|"))

    @property
    def attempt(self) -> float:
        """When it began. A task that is resumed starts again from its top, as a new attempt."""
        return float(self.config["__pregel_runtime"].execution_info.node_first_attempt_time or 0)

    @property
    def context(self) -> Any:
        return self.config["__pregel_runtime"].context

    def private_values(self) -> Json:
        """What the server looks through for values to mask. It stores none of this."""
        configurable = {name: value for name, value in self.config.items() if not name.startswith("__pregel")}
        return {"context": plain(self.context), "configurable": plain(configurable)}


class Playback(Protocol):
    def answer(self, task: Task, call: Call) -> Any:
        """The recorded result, or raises the recorded error."""

    def revision(self, item: Json) -> Json:
        """The item of the store that was read at that version."""


playback: ContextVar[Playback | None] = ContextVar("respool_playback", default=None)


def plain(value: Any) -> Any:
    """`value` as JSON has it. An object with no such form gives only its type's name."""
    return json.loads(json.dumps(value, default=_plainer, skipkeys=True), parse_constant=str)


def without_ids(value: Any) -> str:
    """Text for comparing and showing, in which the ids that each run makes up are all alike."""
    return _UUID.sub("<id>", json.dumps(value, sort_keys=True, indent=1, ensure_ascii=False))


def _plainer(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, type):
        return value.__qualname__
    if type(value).__module__ in _MODULES_SHOWN_AS_TEXT and not callable(value):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "_value_"):
        return value._value_
    return f"<{type(value).__qualname__}>"
