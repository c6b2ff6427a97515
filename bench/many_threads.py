"""Heap, restart time, lists and searches with 100,000 stored threads.

There is no peer here: the LangGraph library has no server to restart, and no search over threads.
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from bench.text import turn_input
from tools.servers import Server, serve

FEW = 1000
THREADS_PER_OWNER = 10
TEAMS = 100
WRITERS = 16
SAMPLES = 100
PAGE = 10


@dataclass(frozen=True)
class Query:
    """Finds PAGE things, or counts at least as many. `body` is given a number to vary it by."""

    name: str
    path: str
    body: Callable[[int], object]


def owner_of(number: int) -> dict[str, str]:
    return {"owner": f"owner-{number // THREADS_PER_OWNER}"}


def team_of(number: int) -> dict[str, str]:
    return {"team": f"team-{number % TEAMS}"}


def search(name: str, body: Callable[[int], object]) -> Query:
    return Query(name, "/threads/search", body)


QUERIES = [
    search("newest", lambda _: {}),
    search("last changed", lambda _: {"sort_by": "updated_at"}),
    search("by id", lambda _: {"sort_by": "thread_id"}),
    search("by status", lambda _: {"sort_by": "status"}),
    search("given ids", lambda n: {"ids": [f"thread-{abs(n - 2 * PAGE) + i}" for i in range(PAGE)]}),
    search("one owner's", lambda n: {"metadata": owner_of(n)}),
    search("one owner's, last changed", lambda n: {"metadata": owner_of(n), "sort_by": "updated_at"}),
    search("one in a hundred", lambda n: {"metadata": team_of(n)}),
    search("one in a hundred, last changed", lambda n: {"metadata": team_of(n), "sort_by": "updated_at"}),
    search(
        "one graph's, last changed", lambda _: {"metadata": {"graph_id": "echo"}, "sort_by": "updated_at"}
    ),
    search("one in a hundred, by id", lambda n: {"metadata": team_of(n), "sort_by": "thread_id"}),
    search("a rare value", lambda _: {"values": {"limit": 1}}),
    Query("count all", "/threads/count", lambda _: {}),
    Query("count one in a hundred", "/threads/count", lambda n: {"metadata": team_of(n)}),
    Query("count one owner's idle", "/threads/count", lambda n: {"metadata": owner_of(n), "status": "idle"}),
    Query("assistants", "/assistants/search", lambda _: {"metadata": {"bench": True}}),
    Query("crons", "/runs/crons/search", lambda _: {}),
]


def fill(server: Server, count: int) -> None:
    """Stores threads of one turn each, all with metadata, after a page of each other thing."""

    def write(numbers: range) -> None:
        with ours.Client(server) as client:
            for number in numbers:
                metadata = owner_of(number) | team_of(number)
                client.post("/threads", {"thread_id": f"thread-{number}", "metadata": metadata})
                client.run(f"thread-{number}", "echo", turn_input(number))

    with ours.Client(server) as client:
        for number in range(PAGE):
            client.run(f"rare-{number}", "loop", {"limit": 1})
            client.post("/assistants", {"graph_id": "echo", "metadata": {"bench": True}})
            client.post("/runs/crons", {"assistant_id": "echo", "schedule": "@daily", "enabled": False})
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, [range(first, count, WRITERS) for first in range(WRITERS)]))


def median_milliseconds(query: Query, stores: list[tuple[Server, int]]) -> list[float]:
    """For each store, from its oldest threads to its newest. They take turns, so that noise falls on all."""
    milliseconds: list[list[float]] = [[] for _ in stores]
    with ExitStack() as stack:
        clients = [(stack.enter_context(ours.Client(server)), count) for server, count in stores]
        for sample in range(SAMPLES):
            for times, (client, count) in zip(milliseconds, clients, strict=True):
                body = query.body(sample * (count // SAMPLES) + sample % THREADS_PER_OWNER)
                started = time.perf_counter()
                found = client.post(query.path, body)
                times.append(1000 * (time.perf_counter() - started))
                require(
                    found >= PAGE if isinstance(found, int) else len(found) == PAGE, f"{body} found too few"
                )
    return [statistics.median(times) for times in milliseconds]


def restart_seconds(server: Server) -> float:
    """From starting the process until it has answered a read of a stored thread."""
    server.stop()
    started = time.perf_counter()
    server.start()
    with ours.Client(server) as client:
        state = client.get("/threads/thread-0/state")
    seconds = time.perf_counter() - started
    require(len(state["values"]["messages"]) == 2, "a thread lost its messages in a restart")
    return seconds


def run(plan: Plan) -> list[Row]:
    many = plan.size(100_000)
    graphs = ("--graphs", ours.GRAPH_FILES)
    with serve(plan.new_folder(), *graphs) as small, serve(plan.new_folder(), *graphs) as large:
        fill(small, FEW)
        with machine.sampling(lambda: machine.heap_megabytes(large.pid)) as heap:
            fill(large, many)
        stores = [(small, FEW), (large, many)]
        timings = {
            query: [median_milliseconds(query, stores) for _ in range(plan.repeats)] for query in QUERIES
        }
        restarts = [restart_seconds(large) for _ in range(plan.repeats)]
    return [
        Row(f"Peak heap while storing {many:,} threads, MB", [max(heap)], target=at_most(300)),
        Row(f"Restart with {many:,} threads, s", restarts, target=at_most(1)),
        *(
            Row(
                f"Time in {many:,} threads over time in {FEW:,}: {query.name}",
                [slow / quick for quick, slow in pairs],
                target=at_most(1.25),  # the aim is no slower; the margin is for noise
                note=f"{statistics.median(slow for _, slow in pairs):.2f} ms.",
            )
            for query, pairs in timings.items()
        ),
    ]
