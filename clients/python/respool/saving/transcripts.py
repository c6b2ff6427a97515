"""LangGraph's TranscriptChannel, kept as a plain list: here each message of a list is stored once anyway.

A channel that is loaded from a list stays one, so only a thread's first run hands the saver a transcript.
The types are told by name, since older releases lack them.
"""

from collections.abc import Mapping
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


def transcripts_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """By channel. Each has the `entries` that follow the first `base` messages of the parent checkpoint."""
    return {channel: value for channel, value in values.items() if type(value).__name__ == "_TranscriptWrite"}


def as_lists(values: Mapping[str, Any], parent: Mapping[str, Any]) -> dict[str, Any]:
    lists = dict(values)
    for channel, write in transcripts_in(values).items():
        earlier = parent.get(channel, [])[: write.base]
        if len(earlier) < write.base:
            raise ValueError(f"the checkpoint's parent lacks the earlier messages of {channel!r}")
        lists[channel] = [*earlier, *(entry.value for entry in write.entries)]
    return lists


def with_messages(saved: CheckpointTuple, saver: BaseCheckpointSaver[Any]) -> CheckpointTuple:
    """A saver that keeps transcripts apart gives only a pointer to each, which means nothing to another."""
    values = dict(saved.checkpoint["channel_values"])
    for channel, value in values.items():
        if type(value).__name__ == "_TranscriptRef":
            transcript = saver.get_transcript(config=saved.config, ref=value)
            values[channel] = [entry.value for entry in transcript.entries]
    return saved._replace(checkpoint={**saved.checkpoint, "channel_values": values})
