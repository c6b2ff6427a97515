"""The peer's counterpart of `respool load`: concurrent users in two processes, read back afterwards."""

import asyncio
import gc
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass, replace
from threading import Barrier
from typing import Any

from langchain_core.runnables import RunnableConfig

from bench.peer.graphs import Graph, echo
from bench.peer.postgres import postgres
from bench.peer.setups import Setup, connected, connected_async, new_thread
from bench.plan import TURNS_PER_THREAD, Plan, require
from bench.text import turn_input

PROCESSES = 2
# Users have a saver each up to this many in a process, and share them beyond that.
SAVERS_PER_PROCESS = 32

Turn = tuple[RunnableConfig, dict[str, Any]]


@dataclass(frozen=True)
class Load:
    graph: Graph
    setup: Setup
    users: int
    turns: int  # for each user
    stream_mode: str = "values"

    def __str__(self) -> str:
        return f"{self.setup}, {self.users:,} at a time"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    cpu_seconds: float  # Python's alone, not PostgreSQL's
    turns: int

    @property
    def turns_per_second(self) -> float:
        return self.turns / self.seconds


def fastest(plan: Plan, candidates: Sequence[Load]) -> tuple[list[float], str]:
    """Tries each candidate, then repeats the best. Gives its turns a second, and a note that names it."""
    with postgres(plan) as address:
        return fastest_on(address, plan, candidates)


def fastest_on(address: str, plan: Plan, candidates: Sequence[Load]) -> tuple[list[float], str]:
    best = max(candidates, key=lambda load: play(load, address).turns_per_second)
    rates = [play(best, address).turns_per_second for _ in range(plan.repeats)]
    return rates, f"the fastest of {len(candidates)} LangGraph set-ups was {best}."


def play(load: Load, address: str) -> Outcome:
    """Times `load` from the moment when every process is connected and warm."""
    processes = min(PROCESSES, load.users)
    share = replace(load, users=load.users // processes)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        barrier = manager.Barrier(processes, timeout=120)
        futures = [pool.submit(_play_share, share, address, barrier) for _ in range(processes)]
        outcomes = [future.result() for future in futures]
    return Outcome(
        seconds=max(outcome.seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        turns=sum(outcome.turns for outcome in outcomes),
    )


def play_here(load: Load, address: str) -> Outcome:
    """Times `load` in this one process."""
    return _play_share(load, address, Barrier(1))


def _play_share(load: Load, address: str, barrier: Barrier) -> Outcome:
    scripts = [list(_script(user, load.turns)) for user in range(load.users)]

    def timed(play_all: Callable[[], object]) -> Outcome:
        gc.freeze()  # or a sweep of all that is imported falls on one side by chance
        barrier.wait()
        started, cpu_started = time.perf_counter(), time.process_time()
        play_all()
        cpu_seconds = time.process_time() - cpu_started
        return Outcome(time.perf_counter() - started, cpu_seconds, load.users * load.turns)

    run = _on_asyncio if load.setup.asynchronous else _on_threads
    outcome = run(load, address, scripts, timed)
    barrier.wait()  # reading back must not take time from a process that is still being measured
    _read_back(load, address, scripts)
    return outcome


def _script(user: int, turns: int) -> Iterator[Turn]:
    for turn in range(turns):
        if turn % TURNS_PER_THREAD == 0:
            thread = new_thread()
        yield thread, turn_input(user * turns + turn)


Timer = Callable[[Callable[[], object]], Outcome]


def _on_threads(load: Load, address: str, scripts: list[list[Turn]], timed: Timer) -> Outcome:
    def converse(app: Any, script: list[Turn]) -> None:
        for thread, values in script:
            require(bool(list(app.stream(values, thread, stream_mode=load.stream_mode))), "an empty stream")

    with ExitStack() as stack, ThreadPoolExecutor(load.users) as pool:
        savers = 1 if load.setup.is_shared else load.users
        apps = [stack.enter_context(connected(load.graph, address, load.setup)) for _ in range(savers)]
        apps *= load.users // savers
        list(pool.map(converse, apps, [list(_script(0, 1)) for _ in apps]))
        return timed(lambda: list(pool.map(converse, apps, scripts)))


def _on_asyncio(load: Load, address: str, scripts: list[list[Turn]], timed: Timer) -> Outcome:
    async def converse(app: Any, script: list[Turn]) -> None:
        for thread, values in script:
            chunks = [chunk async for chunk in app.astream(values, thread, stream_mode=load.stream_mode)]
            require(bool(chunks), "an empty stream")

    async def converse_all(chosen: list[list[Turn]]) -> None:
        await asyncio.gather(
            *(converse(apps[user % len(apps)], script) for user, script in enumerate(chosen))
        )

    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            apps = [
                runner.run(stack.enter_async_context(connected_async(load.graph, address, load.setup)))
                for _ in scripts[: 1 if load.setup.is_shared else SAVERS_PER_PROCESS]
            ]
            runner.run(converse_all([list(_script(0, 1)) for _ in scripts[:SAVERS_PER_PROCESS]]))
            return timed(lambda: runner.run(converse_all(scripts)))
        finally:
            runner.run(stack.aclose())


def _read_back(load: Load, address: str, scripts: list[list[Turn]]) -> None:
    threads = [thread for script in scripts for thread, _ in script[::TURNS_PER_THREAD]]
    with connected(echo, address, replace(load.setup, asynchronous=False, pipeline=False)) as app:
        stored = sum(len(app.get_state(thread).values["messages"]) for thread in threads)
    sent = 2 * load.users * load.turns
    require(stored == sent, f"LangGraph kept {stored} of {sent} messages ({load})")
