"""Turns a second of `echo` with 64 clients, the load generator sharing the server's cores."""

import statistics

from bench import machine, ours
from bench.peer import graphs
from bench.peer.load import Load, fastest
from bench.peer.setups import SETUPS
from bench.plan import Plan
from bench.report import Row, at_most, ratio_at_least
from tools.servers import serve

CLIENTS = 64


def peer_loads(plan: Plan) -> list[Load]:
    """Python may do better with fewer clients, so the peer is allowed that too."""
    turns = plan.size(1280)
    return [
        Load(graphs.echo, setup, users, turns=max(10, turns // users))
        for setup in SETUPS
        for users in ([8] if plan.quick else [2, 8, CLIENTS])
    ]


def run(plan: Plan) -> list[Row]:
    reports, lags = [], []
    for _ in range(plan.repeats):
        with serve(plan.new_folder()) as server, ours.Client(server) as client:
            with machine.sampling(lambda: client.get("/respool/stats")["projection_lag"]) as lag:
                reports.append(ours.load(server, CLIENTS, plan.size(1000)))
            lags.append(max(lag))
    rates = [report["turns_per_second"] for report in reports]

    peer, note = fastest(plan, peer_loads(plan))
    return [
        Row(f"Turns a second, {CLIENTS} clients", rates, peer, ratio_at_least(30), note),
        Row(f"p99 of a turn, {CLIENTS} clients, ms", [report["p99_ms"] for report in reports]),
        Row(
            "Greatest lag of the search index, records",
            lags,
            target=at_most(statistics.median(rates)),
            note="keeping up means never being more than a second's turns behind.",
        ),
    ]
