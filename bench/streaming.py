"""Turns a second of `chatbot`, with every token streamed from a simulated model that never pauses."""

import functools

from bench import ours
from bench.peer import graphs
from bench.peer.load import Load, fastest
from bench.peer.setups import SETUPS
from bench.plan import Plan
from bench.report import Row
from tools.servers import model_env, serve, simulate_model

CLIENTS = 64


def run(plan: Plan) -> list[Row]:
    with simulate_model("--latency-ms", "0", "--tokens-per-second", "0") as model:
        with serve(plan.new_folder(), env=model_env(model)) as server:
            options = ["--graph", "chatbot", "--stream", "messages-tuple"]
            reports = [ours.load(server, CLIENTS, plan.size(100), *options) for _ in range(plan.repeats)]
        chatbot = functools.partial(graphs.chatbot, model.url)
        loads = [Load(chatbot, setup, CLIENTS, plan.size(10), "custom") for setup in SETUPS]
        peer, note = fastest(plan, loads)
    rates = [report["turns_per_second"] for report in reports]
    return [Row(f"Streamed chatbot turns a second, {CLIENTS} clients", rates, peer, note=note)]
