"""What moving and replaying both read in a checkpoint's pending writes."""

from collections.abc import Iterator
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.types import RESUME

# LangGraph saves the writes of a run's Command under this task id.
COMMAND_TASK = "00000000-0000-0000-0000-000000000000"


def answers_by_task(checkpoint: CheckpointTuple) -> Iterator[tuple[str, list[Any]]]:
    """The answers that each task's interrupts have been given."""
    for task, channel, answers in checkpoint.pending_writes or ():
        if channel == RESUME and task != COMMAND_TASK:
            yield task, answers
