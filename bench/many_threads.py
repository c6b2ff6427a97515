"""Heap, restart time and search with 100,000 stored threads.

There is no peer here: the LangGraph library has no server to restart, and no search over threads.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from bench.text import turn_input
from tools.servers import Server, serve

FEW = 1000
THREADS_PER_OWNER = 10
WRITERS = 16


def fill(server: Server, count: int) -> None:
    """Stores threads of one turn each, all with metadata."""

    def write(numbers: range) -> None:
        with ours.Client(server) as client:
            for number in numbers:
                metadata = {"owner": f"owner-{number // THREADS_PER_OWNER}"}
                client.post("/threads", {"thread_id": f"thread-{number}", "metadata": metadata})
                client.run(f"thread-{number}", "echo", turn_input(number))

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, [range(first, count, WRITERS) for first in range(WRITERS)]))


def search_milliseconds(server: Server, count: int) -> float:
    """The median time to find one owner's threads, over a hundred owners from the oldest to the newest."""
    owners = count // THREADS_PER_OWNER
    milliseconds = []
    with ours.Client(server) as client:
        for owner in range(0, owners, owners // 100):
            started = time.perf_counter()
            found = client.post("/threads/search", {"metadata": {"owner": f"owner-{owner}"}, "limit": 100})
            milliseconds.append(1000 * (time.perf_counter() - started))
            require(len(found) == THREADS_PER_OWNER, f"a search found {len(found)} threads of owner {owner}")
    return statistics.median(milliseconds)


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
    with serve(plan.new_folder()) as small, serve(plan.new_folder()) as large:
        fill(small, FEW)
        with machine.sampling(lambda: machine.heap_megabytes(large.pid)) as heap:
            fill(large, many)
        # In turns, so that a change in the machine's speed falls on both.
        searches = [
            (search_milliseconds(small, FEW), search_milliseconds(large, many)) for _ in range(plan.repeats)
        ]
        restarts = [restart_seconds(large) for _ in range(plan.repeats)]
    return [
        Row(f"Peak heap while storing {many:,} threads, MB", [max(heap)], target=at_most(300)),
        Row(f"Restart with {many:,} threads, s", restarts, target=at_most(1)),
        Row(f"Search by metadata in {many:,} threads, ms", [slow for _, slow in searches]),
        Row(
            f"Search in {many:,} threads over search in {FEW:,}",
            [slow / quick for quick, slow in searches],
            target=at_most(1.25),
            note="the aim is no slower; the margin is for noise.",
        ),
    ]
