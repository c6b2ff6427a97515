"""A few users offer three times what the server can serve, for ten minutes, while another chats quietly.

The server has one core and the generator another, since sending a request costs more than refusing it. Each
request is a run of STEPS steps: one core could not offer three times the peak of `echo`.
"""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_least, at_most
from bench.text import turn_input
from tools.limits import limits
from tools.servers import Server, serve

STEPS = 100
FLOODERS = 8
CLIENTS = 64
EXCESS = 3
PEAK_SAMPLES = 3  # before the flood, and as many after it
QUIET_PAUSE_SECONDS = 0.1


def flood(plan: Plan, server: Server, *pace: str) -> dict[str, Any]:
    run = {"assistant_id": "loop", "input": {"limit": STEPS}}
    bodies = [{**run, "config": {"configurable": {"user_id": f"flood-{n}"}}} for n in range(FLOODERS)]
    mix = [{"action": "request", "method": "POST", "path": "/runs/wait", "body": body} for body in bodies]
    scenario = plan.new_folder() / "scenario.json"
    scenario.write_text(json.dumps({"mix": mix}))
    return ours.try_load(server, "--scenario", scenario, *pace)


def quiet_turn(client: ours.Client, number: int) -> float:
    """Its milliseconds. A refusal breaks the run."""
    started = time.perf_counter()
    client.run(f"quiet-{number // 10}", "echo", turn_input(number), config={"configurable": {"user_id": "q"}})
    return 1000 * (time.perf_counter() - started)


def peaks(plan: Plan, server: Server) -> list[float]:
    """Several, since on a shared host one sample may be off by a quarter."""
    rates = []
    for _ in range(1 if plan.quick else PEAK_SAMPLES):
        report = flood(plan, server, "--users", str(CLIENTS), "--duration", str(plan.seconds(20)))
        require(report["errors"] == 0, f"the closed loop failed: {report['first_error']}")
        rates.append(report["turns_per_second"])
    return rates


def run(plan: Plan) -> list[Row]:
    seconds = 8 if plan.quick else 600
    connections = (FLOODERS + 1) * limits()["kMaxRequestsPerSubject"]  # more than can be admitted
    usual_wait = {"RESPOOL__LIMITS__WAIT_SECONDS": ""}  # which other servers under test have raised
    server = serve(plan.new_folder(), "--graphs", ours.GRAPH_FILES, env=usual_wait)
    with ExitStack() as stack:
        with machine.on_core(0):
            stack.enter_context(server)
        stack.enter_context(machine.on_core(-1))
        client = stack.enter_context(ours.Client(server))
        unhurried = peaks(plan, server)
        offered = EXCESS * max(unhurried)
        pace = ["--rate", str(offered), "--users", str(connections), "--duration", str(seconds)]
        quiet: list[float] = []
        with (
            ThreadPoolExecutor(1) as pool,
            machine.sampling(lambda: machine.heap_megabytes(server.pid)) as heap,
        ):
            flooding = pool.submit(flood, plan, server, *pace)
            while not flooding.done():
                quiet.append(quiet_turn(client, len(quiet)))
                time.sleep(QUIET_PAUSE_SECONDS)
        report = flooding.result()
        unhurried += peaks(plan, server)

    peak = statistics.median(unhurried)
    errors = report["errors_by_message"]
    require(all("requests in progress" in message for message in errors), f"not all were 429: {errors}")
    fifth = len(heap) // 5
    early, late = statistics.median(heap[fifth : 2 * fifth]), statistics.median(heap[-fifth:])
    return [
        Row(f"Peak of runs of {STEPS} steps, a second", unhurried),
        Row(
            "Requests answered over that peak",
            [(report["turns"] + report["errors"]) / report["seconds"] / peak],
            target=at_least(0.95 * EXCESS),
            note=f"{report['turns']:,} were served and {report['errors']:,} got 429, in {seconds} s.",
        ),
        Row("Share of the peak that was kept", [report["turns_per_second"] / peak], target=at_least(0.8)),
        Row(
            "Heap in the last fifth over the second",
            [late / early],
            target=at_most(1.1),
            note=f"{late:.0f} MB.",
        ),
        Row("A flooding user's run, median, ms", [report["p50_ms"]]),
        Row("The quiet user's turn, median, ms", [statistics.median(quiet)]),
        Row(
            "The quiet user's turn, p99, ms",
            [statistics.quantiles(quiet, n=100, method="inclusive")[-1]],
            target=at_most(250),
        ),
    ]
