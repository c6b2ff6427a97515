"""Times one long run of a graph on the peer."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from bench.peer.graphs import Graph
from bench.peer.postgres import postgres
from bench.peer.setups import SETUPS, Setup, connected, connected_async, new_thread
from bench.plan import Plan


def fastest_run(
    plan: Plan, graph: Graph, values: object, check: Callable[[Any], None], durability: str = "async"
) -> tuple[list[float], str]:
    """Tries each set-up, then repeats the best. Gives the seconds of each run, and a note that names it."""

    def on_threads(setup: Setup) -> tuple[Any, float]:
        with connected(graph, address, setup) as app:
            started = time.perf_counter()
            return app.invoke(values, new_thread(), durability=durability), time.perf_counter() - started

    async def on_asyncio(setup: Setup) -> tuple[Any, float]:
        async with connected_async(graph, address, setup) as app:
            started = time.perf_counter()
            state = await app.ainvoke(values, new_thread(), durability=durability)
            return state, time.perf_counter() - started

    def seconds(setup: Setup) -> float:
        state, elapsed = asyncio.run(on_asyncio(setup)) if setup.asynchronous else on_threads(setup)
        check(state)
        return elapsed

    with postgres(plan) as address:
        best = min(SETUPS, key=seconds)
        times = [seconds(best) for _ in range(plan.repeats)]
    return times, f"the fastest of {len(SETUPS)} LangGraph set-ups was {best}."
