"""Plays one long thread on the peer. That takes minutes, so the benchmarks that need it share one run."""

import functools
import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState

from bench.machine import folder_megabytes
from bench.peer.graphs import DeltaMessagesState, echo
from bench.peer.postgres import postgres, table_megabytes
from bench.peer.setups import new_thread
from bench.plan import Plan, require
from bench.text import turn_input

CHANNELS: dict[str, type] = {"DeltaChannel": DeltaMessagesState, "default channel": MessagesState}
SAMPLES = 20  # checkpoints that are read back, evenly spread over the thread
PAGE = 10


@dataclass(frozen=True)
class LongThread:
    turn_milliseconds: list[float]
    megabytes: float
    checkpoint_milliseconds: float = 0
    page_milliseconds: float = 0


@functools.cache
def on_postgres(plan: Plan, channel: str, turns: int) -> LongThread:
    with postgres(plan) as address, PostgresSaver.from_conn_string(address) as saver:
        milliseconds = play_thread(saver, channel, turns)
        return LongThread(milliseconds, table_megabytes(address), *_read_past(saver, channel, turns))


def on_sqlite(plan: Plan, channel: str, turns: int) -> LongThread:
    folder = plan.new_folder()
    with SqliteSaver.from_conn_string(str(folder / "checkpoints.sqlite")) as saver:
        milliseconds = play_thread(saver, channel, turns)
    megabytes = folder_megabytes(folder)
    shutil.rmtree(folder)  # it can pass a gigabyte
    return LongThread(milliseconds, megabytes)


def play_thread(saver: Any, channel: str, turns: int) -> list[float]:
    """The milliseconds of each turn."""
    app = echo(False, CHANNELS[channel]).compile(checkpointer=saver)
    thread = new_thread()
    milliseconds = []
    for turn in range(turns):
        values = turn_input(turn)
        started = time.perf_counter()
        list(app.stream(values, thread, stream_mode="updates"))
        milliseconds.append(1000 * (time.perf_counter() - started))
    stored = len(app.get_state(thread).values["messages"])
    require(stored == 2 * turns, f"LangGraph kept {stored} of {2 * turns} messages")
    return milliseconds


def _read_past(saver: Any, channel: str, turns: int) -> tuple[float, float]:
    """The median milliseconds for a checkpoint of the saver's only thread, and for its newest page."""
    app = echo(False, CHANNELS[channel]).compile(checkpointer=saver)
    ends = [turns * sample // SAMPLES for sample in range(1, SAMPLES + 1)]
    checkpoints = [saved.config for turn in ends for saved in saver.list(None, filter={"step": 3 * turn - 2})]
    require(len(checkpoints) == SAMPLES, f"LangGraph has {len(checkpoints)} of the checkpoints")
    thread = {"configurable": {"thread_id": checkpoints[0]["configurable"]["thread_id"]}}
    # The saver alone is quicker, but only the graph can put a DeltaChannel's value together.
    is_whole = CHANNELS[channel] is MessagesState
    read, history = (saver.get_tuple, saver.list) if is_whole else (app.get_state, app.get_state_history)
    page = _median_milliseconds(lambda config: list(history(config, limit=PAGE)), [thread] * 3)
    return _median_milliseconds(read, checkpoints), page


def _median_milliseconds(read: Callable[[Any], object], configs: list[Any]) -> float:
    milliseconds = []
    for config in configs:
        started = time.perf_counter()
        read(config)
        milliseconds.append(1000 * (time.perf_counter() - started))
    return statistics.median(milliseconds)
