"""Turns a second of `echo` with one client, which waits for the disk on every turn."""

from bench import ours
from bench.peer import graphs
from bench.peer.load import Load, fastest
from bench.peer.setups import SETUPS
from bench.plan import Plan
from bench.report import Row, ratio_at_least
from tools.servers import serve


def run(plan: Plan) -> list[Row]:
    with serve(plan.new_folder()) as server:
        reports = [ours.load(server, users=1, turns=plan.size(3000)) for _ in range(plan.repeats)]
    rates = [report["turns_per_second"] for report in reports]
    peer, note = fastest(plan, [Load(graphs.echo, setup, users=1, turns=plan.size(400)) for setup in SETUPS])
    return [
        Row("Turns a second, one client", rates, peer, ratio_at_least(4), note),
        Row("p50 of a turn, one client, ms", [report["p50_ms"] for report in reports]),
    ]
