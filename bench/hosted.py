"""One Python graph behind each server that can host it, with 64 clients of `respool load`."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from bench import ours
from bench.peer import graphs, hosts
from bench.peer.load import PROCESSES, Load, play, play_here
from bench.peer.setups import Setup
from bench.plan import Plan
from bench.report import Row, ratio_at_least, ratio_at_most
from tools.servers import serve

CLIENTS = 64
_ROUNDS = 3
# The graph that `graphs.echo` builds, for interpreters that lack this package.
_SOURCE = """
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState, StateGraph

async def answer(state):
    return {"messages": [AIMessage(state["messages"][-1].content)]}

graph = StateGraph(MessagesState).add_node(answer).set_entry_point("answer").compile()
"""


class Figures(NamedTuple):
    rates: list[float]
    first_ms: list[float]


def run(plan: Plan) -> list[Row]:
    with serve(plan.new_folder(), "--project", _project(plan), "--python", sys.executable) as server:
        hosted = _measure(plan, server.url, max(4, plan.size(40)))
    rows = _beside_in_process(plan, hosted)
    # They take a minute to install and start.
    has_peers = not plan.quick or "RESPOOL_BENCH_HOSTS" in os.environ
    is_installed = has_peers and hosts.install()
    for name, start in (("Aegra on PostgreSQL", hosts.aegra), ("langgraph dev", hosts.langgraph_dev)):
        peer, note = Figures([], []), hosts.NO_HOSTS if has_peers else "a quick run leaves the peer out."
        if is_installed:
            with start(plan, _project(plan), CLIENTS) as url:
                peer, note = _measure(plan, url, max(1, plan.size(4))), ""
        label = f"Hosted graph, {CLIENTS} clients"
        rows += [
            Row(f"{label}, runs a second; {name}", hosted.rates, peer.rates, ratio_at_least(2), note),
            Row(
                f"{label}, median ms to first message; {name}",
                hosted.first_ms,
                peer.first_ms,
                ratio_at_most(0.5),
            ),
        ]
    return rows


def _project(plan: Plan) -> Path:
    folder = plan.new_folder()
    (folder / "answering.py").write_text(_SOURCE)
    (folder / "langgraph.json").write_text(
        json.dumps({"dependencies": ["."], "graphs": {"agent": "./answering.py:graph"}})
    )
    return folder


def _measure(plan: Plan, url: str, turns: int) -> Figures:
    def load(turns: int) -> dict[str, Any]:
        options = ["--graph", "agent", "--stream", "messages-tuple", "--timeout", "120", "--yes"]
        return ours.load(url, CLIENTS, turns, *options)

    load(1)
    reports = [load(turns) for _ in range(min(plan.repeats, _ROUNDS))]
    return Figures(
        [report["turns_per_second"] for report in reports],
        [report["first_token"]["p50_ms"] for report in reports],
    )


def _beside_in_process(plan: Plan, hosted: Figures) -> list[Row]:
    on_our_saver = Setup(asynchronous=True, pipeline=False, saver="RespoolSaver")
    load = Load(graphs.echo, on_our_saver, CLIENTS, max(2, plan.size(20)), stream_mode="messages")
    rounds = range(min(plan.repeats, _ROUNDS))
    with serve(plan.new_folder()) as server:
        in_one = [play_here(load, server.url).turns_per_second for _ in rounds]
        in_several = [] if plan.quick else [play(load, server.url).turns_per_second for _ in rounds]
    label = f"Hosted graph, {CLIENTS} clients, runs a second; on RespoolSaver in"
    sides = {"one process": in_one, f"{PROCESSES} processes": in_several}
    return [
        Row(f"{label} {way}", hosted.rates, rates, ratio_at_least(0.7))
        for way, rates in sides.items()
        if rates
    ]
