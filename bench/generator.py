"""Whether `respool load` measures the same rate as wrk, on the same request with as many connections.

The server has one core and the client another. On shared cores, each client would measure its own cost too.
"""

import json
from contextlib import ExitStack

from bench import machine, our_store, ours
from bench.plan import Plan
from bench.report import Row, at_most
from bench.text import turn_input
from tools.servers import serve

CLIENTS = 64
SECONDS = 2
REQUESTS = {
    "a run of echo": ("POST", "/runs/wait", {"assistant_id": "echo", "input": turn_input(0)}),
    "a read of a thread": ("GET", "/threads/read/state", None),
}


def compare(plan: Plan, name: str, method: str, path: str, body: object) -> list[Row]:
    for_wrk, scenario = plan.new_folder() / "requests", plan.new_folder() / "scenario.json"
    our_store.write_requests(for_wrk, [(method, path, our_store.encoded(body) if body else b"")])
    scenario.write_text(
        json.dumps({"mix": [{"action": "request", "method": method, "path": path, "body": body}]})
    )
    shape = ["--users", str(CLIENTS), "--duration", str(plan.seconds(SECONDS))]
    own_rates, wrk_rates = [], []
    with ExitStack() as stack:
        with machine.on_core(0):
            server = stack.enter_context(serve(plan.new_folder()))
        stack.enter_context(ours.Client(server)).run("read", "echo", turn_input(0))
        stack.enter_context(machine.on_core(-1))
        for _ in range(plan.repeats):  # in turns, so that a change in the machine's speed falls on both
            own_rates.append(ours.load_report(server, "--scenario", scenario, *shape)["turns_per_second"])
            wrk_rates.append(our_store.rate(server, for_wrk, CLIENTS, plan.seconds(SECONDS)))
    rates = Row(f"Requests a second, {name}", own_rates, wrk_rates, note="the peer here is wrk.")
    return [rates, Row(f"Difference from wrk, {name}, %", [100 * abs(rates.ratio - 1)], target=at_most(10))]


def run(plan: Plan) -> list[Row]:
    return [row for name, request in REQUESTS.items() for row in compare(plan, name, *request)]
