"""Profile updates a second beside Trustcall, and what a backlog of them does to chat."""

import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bench import our_store, ours
from bench.extraction_work import KEY, STORED, Profile, exchange, is_patched, namespace, write_replies
from bench.ours import Client
from bench.peer import extraction as peer
from bench.peer.postgres import postgres
from bench.peer.store import players
from bench.plan import Plan, require
from bench.report import Row, at_most, ratio_at_least, ratio_at_most
from tools.servers import Server, model_env, serve, simulate_model

USERS = 64
SECONDS = 3
MOST_REPEATS = 3
DISTINCT_EXCHANGES = 8
SCHEMA = Profile.model_json_schema()

BACKLOG = 10_000
BACKLOG_USERS = 2_000  # more than may extract at once
MODEL_MILLISECONDS = 200
CHAT_TURNS = 10


def run(plan: Plan) -> list[Row]:
    return [*compare_rates(plan), *measure_backlog(plan)]


def repeats(plan: Plan) -> range:
    return range(min(plan.repeats, MOST_REPEATS))


def job_request(user: int, number: int, **options: object) -> our_store.Request:
    task = {"key": KEY, "schema": SCHEMA, "messages": exchange(number)}
    return "POST", "/respool/jobs", our_store.encoded({"namespace": namespace(user), **task, **options})


def store_profiles(server: Server, users: int) -> None:
    puts = [{"op": "put", "namespace": namespace(user), "key": KEY, "value": STORED} for user in range(users)]
    with Client(server) as client:
        client.post("/respool/store/batch", {"operations": puts})


def has_jobs(server: Server, status: str, at_least: int = 1) -> bool:
    with Client(server) as client:
        query = {"status": status, "offset": at_least - 1, "limit": 1}
        return bool(client.post("/respool/jobs/search", query)["jobs"])


def model_counts(model: Server) -> tuple[int, int]:
    with Client(model) as client:
        counts = client.get("/stats")
    return counts["chat_calls"], counts["prompt_tokens"]


Measurement = tuple[list[float], int]  # the rates, and how many extractions there were in all


def compare_rates(plan: Plan) -> list[Row]:
    def with_cost(measure: Callable[[], Measurement]) -> tuple[list[float], float, float]:
        before = model_counts(model)
        rates, extractions = measure()
        calls, tokens = (now - then for now, then in zip(model_counts(model), before, strict=True))
        return rates, calls / extractions, tokens / extractions

    notes: list[str] = []
    with simulate_model("--replies", str(write_replies(plan))) as model:
        our_rates, our_calls, our_tokens = with_cost(lambda: measure_ours(plan, model))
        rates, calls, tokens = with_cost(lambda: measure_peer(plan, model, notes))
    return [
        Row(f"Extractions a second, {USERS} users", our_rates, rates, ratio_at_least(10), notes[0]),
        Row("Model calls for each extraction", [our_calls], [calls], ratio_at_most(1)),
        Row("Prompt tokens for each extraction", [our_tokens], [tokens]),
    ]


def measure_ours(plan: Plan, model: Server) -> Measurement:
    file = plan.new_folder() / "requests"
    numbers = range(USERS * DISTINCT_EXCHANGES)
    our_store.write_requests(file, [job_request(number % USERS, number) for number in numbers])
    with serve(plan.new_folder(), env=model_env(model)) as server, Client(server) as client:
        store_profiles(server, USERS)
        seconds = 1 if plan.quick else SECONDS
        rates = [our_store.rate(server, file, USERS, seconds) for _ in repeats(plan)]
        while has_jobs(server, "pending"):  # those that wrk did not wait for
            time.sleep(0.05)
        require(not has_jobs(server, "failed"), "an extraction failed")
        places = [{"namespace": namespace(user), "key": KEY, "limit": 1} for user in range(USERS)]
        items = [client.post("/respool/store/history", place)["items"][0] for place in places]
    require(all(is_patched(item["value"]) for item in items), "Respool stored a wrong profile")
    return rates, sum(item["version"] - 1 for item in items)


def measure_peer(plan: Plan, model: Server, notes: list[str]) -> Measurement:
    extractions = 0

    def rate(load: peer.ExtractionLoad) -> float:
        nonlocal extractions
        count, seconds = processes.play(peer.play, load)
        extractions += count
        return count / seconds

    with postgres(plan) as address, players() as processes:
        peer.fill(address, USERS)
        trials = [peer.ExtractionLoad(address, model.url, USERS, 1, uses_sdk) for uses_sdk in (True, False)]
        rate(replace(trials[0], seconds=0))  # warms the processes up
        best = replace(max(trials, key=rate), seconds=plan.seconds(SECONDS))
        rates = [rate(best) for _ in repeats(plan)]
        require(all(map(is_patched, peer.profiles(address))), "Trustcall stored a wrong profile")
    notes.append(f"the peer is Trustcall, in the faster of two set-ups: {best}.")
    return rates, extractions


def measure_backlog(plan: Plan) -> list[Row]:
    idle, busy = zip(*(chat_p99_idle_and_busy(plan) for _ in repeats(plan)), strict=True)
    backlog = f"{plan.size(BACKLOG):,} jobs queued"
    return [
        Row(f"Chat p99 in ms, {USERS} users on a {MODEL_MILLISECONDS} ms model", idle),
        Row(f"The same with {backlog}", busy),
        Row(
            f"Chat p99 with {backlog}, over idle",
            [b / i for i, b in zip(idle, busy, strict=True)],
            target=at_most(2),
        ),
    ]


def chat_p99_idle_and_busy(plan: Plan) -> tuple[float, float]:
    def chat_p99() -> float:
        return float(
            ours.load(server, USERS, 2 if plan.quick else CHAT_TURNS, "--graph", "chatbot")["p99_ms"]
        )

    with (
        simulate_model(
            "--replies", str(write_replies(plan)), "--latency-ms", str(MODEL_MILLISECONDS)
        ) as model,
        serve(plan.new_folder(), env=model_env(model)) as server,
    ):
        store_profiles(server, BACKLOG_USERS)
        idle = chat_p99()
        # Jobs are done as fast as they come, so the model is paused for a backlog to form.
        os.kill(model.pid, signal.SIGSTOP)
        try:
            queue_jobs(server, plan.size(BACKLOG) + (4_000 if plan.quick else 15_000))
        finally:
            os.kill(model.pid, signal.SIGCONT)
        busy = chat_p99()
        require(has_jobs(server, "pending", plan.size(BACKLOG)), "the backlog did not outlast the chat")
        require(
            has_jobs(server, "succeeded") and not has_jobs(server, "failed"), "the backlog was not being done"
        )
    return idle, busy


def queue_jobs(server: Server, count: int) -> None:
    def queue(first: int) -> None:
        with Client(server) as client:
            for number in range(first, count, senders):
                client.request(*job_request(number % BACKLOG_USERS, number, wait=False))

    senders = 16
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(queue, range(senders)))
