"""Times each door on its own copy of a small and a large data folder, and sets the two side by side."""

import json
import shutil
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from bench.debugging import timed
from bench.doors import clients
from bench.doors.calls import CALLS, NAMESPACE, OWNER, PAGE, QUERY, THREAD, Size, fill
from bench.plan import Plan, require
from bench.report import Row
from bench.text import turn_input
from tools import ROOT
from tools.servers import Server, build_folder, clean_env, serve

SMALL = Size(turns=10, entries=10)

Timings = dict[str, list[tuple[float, Any]]]  # each call's milliseconds and answers; the first warms up
Door = Callable[[Plan, Path, Size], Timings]


def in_python(opened: Callable[[Plan, Server, Size], AbstractContextManager[clients.Calls]]) -> Door:
    def door(plan: Plan, folder: Path, size: Size) -> Timings:
        with serve(folder) as server, opened(plan, server, size) as calls:
            numbers = range(1 + plan.repeats)
            return {name: [timed(partial(call, n)) for n in numbers] for name, call in calls.items()}

    return door


def in_program(command: list[str | Path], plan: Plan, **place: str) -> Timings:
    """Runs a program that is told what to call on its input, and prints the timings."""
    inputs = [turn_input(number) for number in range(1 + plan.repeats)]
    stored = {"thread": THREAD, "namespace": NAMESPACE, "owner": OWNER}
    given = json.dumps({**place, **stored, "query": QUERY, "limit": PAGE, "inputs": inputs})
    timings: Timings = json.loads(subprocess.check_output(command, input=given, text=True, env=clean_env()))
    return timings


def cpp_library(plan: Plan, folder: Path, size: Size) -> Timings:
    return in_program([build_folder() / "library_door"], plan, folder=str(folder))


def javascript_sdk(plan: Plan, folder: Path, size: Size) -> Timings:
    # Debian 12's Node 18 cannot load the SDK's own copies of other packages, so they are bundled.
    script = plan.new_folder() / "sdk.mjs"
    options = ["--bundle", "--platform=node", "--format=esm", "--log-level=error", f"--outfile={script}"]
    subprocess.check_call([ROOT / "node_modules/.bin/esbuild", Path(__file__).with_name("sdk.js"), *options])
    with serve(folder) as server:
        return in_program(["node", "--experimental-global-webcrypto", script], plan, url=server.url)


DOORS: dict[str, Door] = {
    "C++": cpp_library,
    "HTTP": in_python(clients.plain_http),
    "Python SDK": in_python(clients.python_sdk),
    "JavaScript SDK": javascript_sdk,
    "Mem0's client": in_python(clients.mem0_client),
    "respool package": in_python(clients.package),
    "Command line": in_python(clients.command_line),
}


def measure(plan: Plan, size: Size) -> dict[tuple[str, str], list[float]]:
    """The milliseconds of each door's calls."""
    filled, figures = plan.new_folder(), {}
    with serve(filled) as server:
        fill(server, size)
    for door, time_calls in DOORS.items():
        timings = time_calls(plan, shutil.copytree(filled, plan.new_folder() / "data"), size)
        for call, tries in timings.items():
            _, is_right = CALLS[call]
            for _, answer in tries:
                require(is_right(answer, size), f"{door}, {call}, {size} gave {answer!r:.300}")
            figures[door, call] = [milliseconds for milliseconds, _ in tries[1:]]
    return figures


def run(plan: Plan) -> list[Row]:
    large = Size(turns=plan.size(1000), entries=plan.size(10_000))
    on_small, on_large = measure(plan, SMALL), measure(plan, large)
    note = f"from here to the command line, the peer is the same call on {SMALL.turns} turns, items or facts."
    rows: list[Row] = []
    for (door, call), milliseconds in on_large.items():
        unit, _ = CALLS[call]
        label = f"{door}, {call}, {large.counted(unit)}, ms"
        rows.append(Row(label, milliseconds, on_small[door, call], note="" if rows else note))
    return rows
