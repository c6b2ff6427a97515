"""What the server has asked of the worker, and some code is running for: a run, a read or an edit."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from respool.hosting.channel import Channel
from respool.saving.recall import Base

Order = dict[str, Any]  # as graph/hosted/orders.cpp writes it


@dataclass(slots=True)
class Assignment:
    channel: Channel
    number: int
    space: str = ""
    thread: str | None = None  # that it holds, and alone may write to
    saves_in_step: bool = False
    is_resuming: bool = False
    is_over: bool = False
    incarnation: int | None = None
    bases: dict[str, Base] = field(default_factory=dict)  # by namespace; the server is sure to have these
    lent: dict[str, Any] = field(default_factory=dict)  # by the run's context to its `configurable`

    def without_context(self, section: Mapping[str, Any]) -> dict[str, Any]:
        """Of `configurable`, or of metadata that repeats it, what may be stored."""
        lent = self.lent
        return {name: value for name, value in section.items() if name not in lent or lent[name] != value}

    def note(self, name: str, body: bytes) -> None:
        self.channel.post("note", self.number, (name,), body)


current_assignment: ContextVar[Assignment] = ContextVar("respool_assignment")
