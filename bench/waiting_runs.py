"""What it costs to have 1,000 and then 10,000 runs of `chatbot` wait on a model that takes a second."""

import functools
import resource
import statistics
from dataclasses import dataclass

from bench import machine, ours
from bench.peer import graphs
from bench.peer.load import Load, Outcome, play
from bench.peer.postgres import postgres
from bench.peer.setups import Setup
from bench.plan import Plan
from bench.report import Row, at_most
from tools.servers import Server, model_env, serve, simulate_model

MODEL_SECONDS = 1
MOST_RUNS = 10_000
SPARE_FILES = 200


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    os_threads: float


def runs_that_fit() -> int:
    """A waiting run holds two of the server's files: its caller's socket and the model's."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (most_files - SPARE_FILES) // 200 * 100


def our_cost(plan: Plan, model: Server, runs: int) -> Cost:
    settings = plan.new_folder() / "respool.toml"
    settings.write_text(f"[models.default]\nconcurrency = {MOST_RUNS}\n")
    with serve(plan.new_folder(), "--config", settings, env=model_env(model)) as server:
        cpu_before = machine.cpu_seconds(server.pid)
        with machine.sampling(lambda: machine.thread_count(server.pid)) as threads:
            report = ours.load(server, runs, 1, "--graph", "chatbot")
        cpu_seconds = machine.cpu_seconds(server.pid) - cpu_before
    return Cost(runs / report["turns_per_second"], cpu_seconds, max(threads))


def peer_cost(plan: Plan, runs: int) -> Outcome:
    sleeper = functools.partial(graphs.sleeper, MODEL_SECONDS)
    with postgres(plan) as address:
        return play(Load(sleeper, Setup(asynchronous=True, pipeline=False), runs, turns=1), address)


def time_rows(runs: int, costs: list[Cost], peer: Outcome) -> list[Row]:
    return [
        Row(f"{runs:,} waiting runs, wall time, s", [cost.seconds for cost in costs], [peer.seconds]),
        Row(f"{runs:,} waiting runs, CPU time, s", [cost.cpu_seconds for cost in costs], [peer.cpu_seconds]),
    ]


def run(plan: Plan) -> list[Row]:
    wanted = plan.size(MOST_RUNS)
    many = min(wanted, runs_that_fit())
    shortfall = f" The limit on open files (ulimit -Hn) is too low for {wanted:,}." if many < wanted else ""
    few = many // 10
    with simulate_model("--latency-ms", str(1000 * MODEL_SECONDS), "--tokens-per-second", "0") as model:
        small, large = ([our_cost(plan, model, runs) for _ in range(plan.repeats)] for runs in (few, many))
    small_peer, large_peer = peer_cost(plan, few), peer_cost(plan, many)
    small_cpu = statistics.median(cost.cpu_seconds for cost in small)
    return [
        *time_rows(few, small, small_peer),
        *time_rows(many, large, large_peer),
        Row(
            f"CPU time of {many:,} waiting runs over {few:,}",
            [cost.cpu_seconds / small_cpu for cost in large],
            [large_peer.cpu_seconds / small_peer.cpu_seconds],
            at_most(15),
            "linear growth is 10. Respool's time includes calling the model over HTTP and reading every "
            "thread back; LangGraph's node only sleeps, and PostgreSQL's time is not counted.",
        ),
        Row(
            f"OS threads with {many:,} waiting runs",
            [cost.os_threads for cost in large],
            target=at_most(max(cost.os_threads for cost in small)),
            note=f"the target is the number with {few:,}.{shortfall}",
        ),
    ]
