"""With 1,000,000 turns stored: how soon an empty node catches up, and how soon a dead one is replaced.

A node that kept only its own shards would have to catch up on a dead node's before it could serve them.
"""

import time

from bench import million, ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from bench.text import turn_input
from tools.cluster import Cluster, node
from tools.postgres import Postgres
from tools.servers import Server

CLIENTS = 64
WATCHED = [f"watched-{number}" for number in range(64)]  # enough for each node to own some


def take_turns(server: Server, number: int) -> None:
    with ours.Client(server) as client:
        for thread in WATCHED:
            state = client.run(thread, "echo", turn_input(number))
            require(len(state["messages"]) == 2 * (number + 1), f"{thread} lost or repeated a turn")


def joining_seconds(newcomer: Server, threads: int) -> float:
    """From its start until it has copied and indexed everything."""
    started = time.perf_counter()
    newcomer.start()
    require(million.catch_up(newcomer) == threads, "a new node lacks threads")
    return time.perf_counter() - started


def takeover_seconds(cluster: Cluster, threads: int) -> float:
    """From kill -9 until another node has searched, and taken a turn on threads of every shard's owner."""
    victim, survivor = cluster.nodes[:2]
    started = time.perf_counter()
    victim.kill()
    with ours.Client(survivor) as client:
        for thread in WATCHED:  # a read is safe to forward while the owner is in doubt
            client.get(f"/threads/{thread}")
    take_turns(survivor, 1)
    require(million.catch_up(survivor) == threads, "threads were lost")
    return time.perf_counter() - started


def run(plan: Plan) -> list[Row]:
    turns = 10_000 if plan.quick else 1_000_000
    with (
        Postgres(plan.new_folder()) as postgres,
        Cluster.of(postgres.new_database(), plan.new_folder(), size=1) as cluster,
    ):
        ours.load(cluster.nodes[0], CLIENTS, -(-turns // CLIENTS))
        take_turns(cluster.nodes[0], 0)
        threads = million.catch_up(cluster.nodes[0])
        joins = []
        for _ in range(2):
            cluster.nodes.append(node(cluster.database, plan.new_folder()))
            joins.append(joining_seconds(cluster.nodes[-1], threads))
            cluster.await_settled()
        takeover = takeover_seconds(cluster, threads)
    return [
        Row(f"A node with an empty folder catches up on {turns:,} turns, s", joins),
        Row("Wait for service when one of three is then killed, s", [takeover], target=at_most(10)),
    ]
