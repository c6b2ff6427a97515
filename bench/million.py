"""Recovery from a crash, and throughput, with 1,000,000 threads and 10,000,000 events in the folder."""

import time
from concurrent.futures import ThreadPoolExecutor

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_least, at_most
from bench.text import turn_input
from tools.servers import Server, serve

CLIENTS = 64
EVENTS_PER_THREAD = 10


def catch_up(server: Server) -> int:
    """Waits for the indexes, and returns the number of threads."""
    with ours.Client(server) as client:
        return int(client.post("/threads/count", {}))


def fill(server: Server, threads: int) -> int:
    """Stores threads of one turn each, with random ids, and returns the number of events."""
    with ours.Client(server) as client:
        client.run("first", "echo", turn_input(0))
        events = sum(len(record["events"]) for record in client.get("/respool/threads/first/events"))
    require(events >= EVENTS_PER_THREAD, f"a turn is only {events} events")
    ours.load(server, CLIENTS, -(-threads // CLIENTS), turns_per_thread=1)
    return events * catch_up(server)


def rate(plan: Plan, server: Server) -> tuple[float, float]:
    """Turns a second, and the most seconds' worth of them that the indexes were behind."""
    with (
        ours.Client(server) as client,
        machine.sampling(lambda: client.get("/respool/stats")["projection_lag"]) as lag,
    ):
        turns = float(ours.load(server, CLIENTS, plan.size(1000))["turns_per_second"])
    return turns, max(lag) / turns


def recovery_seconds(server: Server) -> float:
    """From kill -9 under load until a new process has taken a turn on an old thread, and searched."""
    before = catch_up(server)
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(ours.try_load, server, "--users", str(CLIENTS), "--duration", "60")
        while catch_up(server) < before + 10 * CLIENTS and not load.done():
            time.sleep(0.5)
        time.sleep(0.15)  # so that the indexes are behind again
        started = time.perf_counter()
        server.kill()
        server.start()
        with ours.Client(server) as client:
            client.get("/ok")
            require(len(client.run("first", "echo", turn_input(1))["messages"]) > 2, "a thread was lost")
        require(catch_up(server) > before, "threads were lost")
        return time.perf_counter() - started


def run(plan: Plan) -> list[Row]:
    threads = 30_000 if plan.quick else 1_000_000
    folder = plan.new_folder()
    with serve(folder) as full:
        events = fill(full, threads)
        megabytes = machine.folder_megabytes(folder)
        recoveries, empty_rates, measured = [], [], []
        for _ in range(plan.repeats):  # in turns, so that a change in the machine's speed falls on both
            recoveries.append(recovery_seconds(full))
            measured.append(rate(plan, full))
            with serve(plan.new_folder()) as empty:
                empty_rates.append(rate(plan, empty)[0])
    full_rates, lags = zip(*measured, strict=True)
    return [
        Row(
            f"Ready after kill -9 with {threads:,} threads, s",
            recoveries,
            target=at_most(2),
            note=f"{events:,} events in {megabytes:,.0f} MB, with the files in the page cache.",
        ),
        Row("Turns a second in that folder", full_rates),
        Row("Greatest lag of its indexes, s", lags, target=at_most(2)),
        Row("Turns a second in an empty one", empty_rates),
        Row(
            "The rate in the full folder over that in the empty one",
            [slow / quick for slow, quick in zip(full_rates, empty_rates, strict=True)],
            target=at_least(0.8),
        ),
    ]
