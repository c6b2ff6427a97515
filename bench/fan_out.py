"""Tasks a second of one step that Send spreads over 1,000 tasks, each appending its item to a list."""

from typing import Any

from bench import ours
from bench.peer import graphs
from bench.peer.single_run import fastest_run
from bench.plan import Plan, require
from bench.report import Row, ratio_at_least


def run(plan: Plan) -> list[Row]:
    tasks = plan.size(1000)
    values = {"items": list(range(tasks))}

    def check(state: Any) -> None:
        require(state["results"] == values["items"], "the results are not the items, in order")

    times = ours.time_graph_file(plan, "fan_out", values, check)
    peer_times, note = fastest_run(plan, graphs.fan_out, values, check)
    rates, peer = ([tasks / seconds for seconds in side] for side in (times, peer_times))
    return [Row(f"Tasks a second, {tasks:,}-way Send", rates, peer, ratio_at_least(20), note)]
