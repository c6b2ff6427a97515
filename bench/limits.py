"""How soon input just past each limit is refused, and the most memory that a server has taken by then."""

import time

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from tools.limits import ENVIRONMENT, EXCESSES, MEMORY_CAP_MEGABYTES, Excess
from tools.servers import serve

SLOWEST_SHOWN = 4


def refuse(plan: Plan, excess: Excess) -> tuple[float, float]:
    """The seconds until the refusal, and the peak of a new server's memory."""
    with serve(plan.new_folder(), env=ENVIRONMENT) as server, ours.Client(server) as client:
        *accepted, last = excess.requests()
        for request in accepted:
            method, path = request.route.split()
            client.request(method, path, request.encoded())
        method, path = last.route.split()
        body = last.encoded()
        started = time.perf_counter()
        status, reply = client.attempt(method, path, body, last.headers)
        seconds = time.perf_counter() - started
        require(excess.is_refusal(status, reply.decode()), f"{excess} gave {status}: {reply[:300]!r}")
        return seconds, machine.peak_megabytes(server.pid)


def run(plan: Plan) -> list[Row]:
    results = {str(excess): refuse(plan, excess) for excess in EXCESSES}
    slowest = sorted(results, key=lambda name: -results[name][0])[:SLOWEST_SHOWN]
    largest = max(results, key=lambda name: results[name][1])
    return [
        *(Row(f"Refusal past {name}, s", [results[name][0]], target=at_most(1)) for name in slowest),
        Row(
            f"Greatest peak of memory in {len(results)} refusals, MB",
            [results[largest][1]],
            target=at_most(MEMORY_CAP_MEGABYTES),
            note=f"for {largest}. Only the slowest refusals are listed.",
        ),
    ]
