"""Plays one long thread on the peer. That takes minutes, so the benchmarks that need it share one run."""

import functools
import shutil
import time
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


@dataclass(frozen=True)
class LongThread:
    turn_milliseconds: list[float]
    megabytes: float


@functools.cache
def on_postgres(plan: Plan, channel: str, turns: int) -> LongThread:
    with postgres(plan) as address, PostgresSaver.from_conn_string(address) as saver:
        return LongThread(play_thread(saver, channel, turns), table_megabytes(address))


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
