"""Steps a second of a one-node loop with a checkpoint at every step."""

from typing import Any

from bench import ours
from bench.peer import graphs
from bench.peer.single_run import fastest_run
from bench.plan import Plan, require
from bench.report import Row, ratio_at_least

TARGETS = {"async": 20, "sync": 2}


def run(plan: Plan) -> list[Row]:
    steps = plan.size(1000)
    values = {"count": 0, "limit": steps}

    def check(state: Any) -> None:
        require(state["count"] == steps, f"the loop ended at {state['count']}, not {steps}")

    rows = []
    for durability, target in TARGETS.items():
        times = ours.time_graph_file(plan, "loop", values, check, durability)
        peer_times, note = fastest_run(plan, graphs.loop, values, check, durability)
        label = f"Steps a second, loop of {steps:,}, {durability} durability"
        rates, peer = ([steps / seconds for seconds in side] for side in (times, peer_times))
        rows.append(Row(label, rates, peer, ratio_at_least(target), note))
    return rows
