"""Turns a second of a cluster beside LangGraph on the same PostgreSQL, and what forwarding costs."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import machine, ours, throughput
from bench.peer.load import fastest_on
from bench.peer.postgres import table_megabytes, with_langgraph_tables
from bench.plan import Plan
from bench.report import Row, ratio_at_least
from bench.text import turn_input
from tools.cluster import Cluster
from tools.postgres import Postgres
from tools.servers import Server

CLIENTS = 66  # a multiple of three


class Costs(NamedTuple):
    """Microseconds of CPU and bytes, for each turn."""

    turns_per_second: float
    in_nodes: float
    in_copying: float  # on one node
    bytes_in_postgres: float


def copying_seconds(node: Server) -> float:
    """The CPU time of the threads that keep a node's copy of the log, and its indexes."""
    threads = Path(f"/proc/{node.pid}/task").iterdir()
    copiers = [each for each in threads if (each / "comm").read_text().strip() in ("journal", "projections")]
    return sum(int((each / "schedstat").read_text().split()[0]) for each in copiers) / 1e9


def costs_of(plan: Plan, postgres: Postgres, size: int) -> Costs:
    """With the clients spread over the nodes."""
    with Cluster.of(postgres.new_database(), plan.new_folder(), size=size) as cluster:
        play = partial(ours.load, users=CLIENTS // size, turns=plan.size(500))
        with ThreadPoolExecutor(size) as pool:
            reports = list(pool.map(play, cluster.nodes))
        turns = sum(report["turns"] for report in reports)
        return Costs(
            turns / max(report["seconds"] for report in reports),
            1e6 * sum(machine.cpu_seconds(node.pid) for node in cluster.nodes) / turns,
            1e6 * copying_seconds(cluster.nodes[0]) / turns,
            table_megabytes(cluster.database) * machine.MEGABYTE / turns,
        )


def median_milliseconds(node: Server, threads: list[str], is_turn: bool) -> list[float]:
    """For each thread, from one client."""
    medians = []
    with ours.Client(node) as client:
        for thread in threads:
            times = []
            for turn in range(10):
                started = time.perf_counter()
                client.run(thread, "echo", turn_input(turn)) if is_turn else client.get(f"/threads/{thread}")
                times.append(1000 * (time.perf_counter() - started))
            medians.append(statistics.median(times))
    return medians


def owner_of(cluster: Cluster, thread: str) -> Server:
    """The node on which a look at a new thread starts an actor."""

    def actors(node: Server) -> int:
        with ours.Client(node) as client:
            return int(client.get("/respool/stats")["live_actors"])

    before = [actors(node) for node in cluster.nodes]
    with ours.Client(cluster.nodes[0]) as client:
        client.post("/threads", {"thread_id": thread})
    return next(node for node, count in zip(cluster.nodes, before, strict=True) if actors(node) > count)


def forwarding_rows(plan: Plan, postgres: Postgres) -> list[Row]:
    with Cluster.of(postgres.new_database(), plan.new_folder()) as cluster:
        entry = cluster.nodes[0]
        owners = {thread: owner_of(cluster, thread) for thread in map(str, range(plan.size(300)))}
        own = [thread for thread, owner in owners.items() if owner is entry]
        others = [thread for thread, owner in owners.items() if owner is not entry]
        return [
            Row(f"{request} {where}, one client, ms", median_milliseconds(entry, threads, is_turn))
            for request, is_turn in (("A turn", True), ("A read of a thread", False))
            for where, threads in (("at its owner", own), ("forwarded", others))
        ]


def run(plan: Plan) -> list[Row]:
    rows = []
    with Postgres(plan.new_folder()) as postgres:
        peer, note = fastest_on(with_langgraph_tables(postgres), plan, throughput.peer_loads(plan))
        note += f" All nodes, PostgreSQL and the clients share {os.cpu_count()} cores."
        for size, name in ((3, "three nodes"), (1, "a cluster of one")):
            rates, cpu, copying, stored = zip(
                *(costs_of(plan, postgres, size) for _ in range(plan.repeats)), strict=True
            )
            rows += [
                Row(f"Turns a second, {name}", rates, peer, ratio_at_least(10), note if size > 1 else ""),
                Row("  CPU for a turn in all nodes, microseconds", cpu),
                Row("  Of that, in one node's log and indexes", copying),
                Row("  Bytes in PostgreSQL for a turn", stored),
            ]
        return rows + forwarding_rows(plan, postgres)
