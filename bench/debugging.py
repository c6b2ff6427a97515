"""Replaying many threads, reading a long thread's past, and finding one run among a million."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from bench import ours
from bench.peer.long_thread import CHANNELS, PAGE, SAMPLES, on_postgres
from bench.plan import TURNS_PER_THREAD, Plan, require
from bench.report import Row, at_least, at_most, ratio_at_most
from bench.text import turn_input
from tools.servers import Server, clean_env, model_env, respool_binary, serve, simulate_model

CLIENTS = 64
USERS = 1000
STEPS_PER_TURN = 2  # the input, and the node


def timed(read: Callable[[], Any]) -> tuple[float, Any]:
    """Milliseconds, and the result."""
    started = time.perf_counter()
    result = read()
    return 1000 * (time.perf_counter() - started), result


def steps_per_second(server: Server, steps: int) -> float:
    command = [str(respool_binary()), "replay", "--all", "--json", "--url", server.url]
    milliseconds, done = timed(
        lambda: subprocess.run(command, env=clean_env(), capture_output=True, text=True)
    )
    require(done.returncode == 0, f"respool replay failed: {done.stdout[:500]}{done.stderr}")
    require(json.loads(done.stdout)["steps"] == steps, f"respool replay reported {done.stdout}")
    return 1000 * steps / milliseconds


def replay(plan: Plan) -> list[Row]:
    rows = []
    for graph, turns in [("echo", plan.size(500)), ("chatbot", plan.size(200))]:
        with simulate_model() as model, serve(plan.new_folder(), env=model_env(model)) as server:
            ours.load(server, CLIENTS, turns, "--graph", graph)
            model.stop()
            rates = [steps_per_second(server, STEPS_PER_TURN * CLIENTS * turns) for _ in range(plan.repeats)]
        label = f"Steps replayed a second, {graph}, threads of {TURNS_PER_THREAD} turns"
        rows.append(Row(label, rates, target=at_least(50_000)))
    return rows


def read_past(client: ours.Client, checkpoints: list[str]) -> tuple[float, float]:
    """The median milliseconds for a checkpoint, and for the newest page of history."""
    states = [timed(partial(client.get, f"/threads/long/state/{checkpoint}")) for checkpoint in checkpoints]
    lengths = [len(state["values"]["messages"]) for _, state in states]
    require(lengths == sorted(set(lengths)), "an old checkpoint has the wrong messages")
    pages = [timed(lambda: client.post("/threads/long/history", {"limit": PAGE})) for _ in range(5)]
    require(all(len(page) == PAGE for _, page in pages), "a page of history is short")
    return statistics.median(ms for ms, _ in states), statistics.median(ms for ms, _ in pages)


def history(plan: Plan) -> list[Row]:
    turns = plan.size(1000)
    with serve(plan.new_folder()) as server:
        checkpoints = []
        with ours.Client(server) as client:
            for turn in range(turns):
                client.run("long", "echo", turn_input(turn))
                if (turn + 1) % (turns // SAMPLES) == 0:
                    checkpoints.append(client.get("/threads/long/state")["checkpoint_id"])
        first_reads, reads = [], []
        for _ in range(plan.repeats):
            server.restart()
            with ours.Client(server) as client:
                first_reads.append(
                    timed(lambda: client.get(f"/threads/long/state/{checkpoints[SAMPLES // 2]}"))[0]
                )
                reads.append(read_past(client, checkpoints))
    peers = [on_postgres(plan, channel, turns) for channel in CHANNELS]
    note = "both sides decode what they read; LangGraph has the faster of its two channels."
    return [
        Row(
            f"Reading any checkpoint of {turns:,} turns, ms",
            [checkpoint for checkpoint, _ in reads],
            [min(peer.checkpoint_milliseconds for peer in peers)],
            ratio_at_most(0.2),
            note,
        ),
        Row(
            f"Reading its newest {PAGE} checkpoints, ms",
            [page for _, page in reads],
            [min(peer.page_milliseconds for peer in peers)],
            ratio_at_most(0.2),
        ),
        Row("The first read of its past after a restart, ms", first_reads),
    ]


def find_run(plan: Plan) -> list[Row]:
    turns = plan.size(1000)
    with serve(plan.new_folder()) as server:
        began = datetime.now(UTC)
        report = ours.load(server, USERS, turns)
        span = (datetime.now(UTC) - began) / 2  # the rest of that time, the load checks its threads
        server.restart()
        choice, milliseconds = random.Random(7), []
        with ours.Client(server) as client:
            for _ in range(200):
                user = f"{report['user_prefix']}{choice.randrange(USERS)}"
                since = began + span * choice.random() / 2
                query = {
                    "user_id": user,
                    "since": since.isoformat(),
                    "until": (since + span / 2).isoformat(),
                    "limit": 30,
                }
                took, page = timed(partial(client.post, "/respool/runs/search", query))
                require({run["user_id"] for run in page["runs"]} == {user}, f"{query} found {page}")
                milliseconds.append(took)
    label = f"Finding runs by user and time among {USERS * turns:,}, ms"
    return [
        Row(label, milliseconds, target=at_most(100), note="200 searches after a restart, for 30 runs each.")
    ]
