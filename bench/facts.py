"""Fact adds and searches a second at 64 users with 1,000 memories each, beside the mem0ai library."""

import itertools
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bench import our_store
from bench.ours import Client
from bench.peer import mem0_library
from bench.plan import Plan, require
from bench.report import Row, ratio_at_least
from bench.text import message
from tools.servers import Server, model_env, serve, simulate_model

USERS = 64
SECONDS = 2
MOST_REPEATS = 3
DISTINCT_REQUESTS = 6400
FACT_CHARACTERS = 80
# Each side's model finds one new fact in each exchange, and answers in the form that its prompt asks for.
NEW_FACT = "Keeps bees in hive number {{n}}"
REPLIES = [
    {"tool": "remember", "arguments": {"facts": [{"action": "add", "text": NEW_FACT}]}},
    {"content": json.dumps({"memory": [{"id": "0", "text": NEW_FACT}]})},
]


@dataclass
class Figures:
    searches: list[float] = field(default_factory=list)
    adds: list[float] = field(default_factory=list)
    model_calls: float = 0
    prompt_tokens: float = 0


def user(number: int) -> str:
    return f"user-{number % USERS}"


def fact(number: int) -> str:
    return f"{message(number)[:FACT_CHARACTERS]} ({number})"


def exchange(number: int) -> list[dict[str, str]]:
    return [
        {"role": "user", "content": message(number)},
        {"role": "assistant", "content": message(number + 1)},
    ]


def search_for(number: int, stored: int) -> dict[str, Any]:
    return {"query": fact(number % stored), "filters": {"user_id": user(number)}, "top_k": 10}


def run(plan: Plan) -> list[Row]:
    script = plan.new_folder() / "replies.json"
    script.write_text(json.dumps(REPLIES))
    texts = [fact(number) for number in range(plan.size(1000))]
    with simulate_model("--replies", str(script)) as model:
        ours = measure_ours(plan, model, texts)
        peer = measure_peer(plan, model, texts)
    note = (
        "The peer is the mem0ai library, in process on its local Qdrant; Respool's client is wrk over HTTP."
    )
    return [
        Row(f"Fact adds a second, {USERS} users", ours.adds, peer.adds, ratio_at_least(5), note),
        Row(f"Fact searches a second, {USERS} users", ours.searches, peer.searches, ratio_at_least(5)),
        Row("Model calls an add", [ours.model_calls], [peer.model_calls]),
        Row("Prompt tokens an add", [ours.prompt_tokens], [peer.prompt_tokens]),
    ]


def check_calls(
    figures: Figures, model: Server, stored: int, search: Callable[..., Any], add: Callable[..., Any]
) -> None:
    """Sees that a few searches and adds do what they should, and notes what those adds ask of the model."""
    sample = range(5)
    with Client(model) as simulator:
        before = simulator.get("/stats")
        for number in sample:
            found = search(**search_for(number, stored))["results"]
            require(found[0]["memory"] == fact(number), f"a search for {fact(number)!r} found {found[0]}")
            added = add(messages=exchange(number), user_id=user(number))["results"]
            require([one["event"] for one in added] == ["ADD"], f"an add gave {added}")
        after = simulator.get("/stats")
    figures.model_calls = (after["chat_calls"] - before["chat_calls"]) / len(sample)
    figures.prompt_tokens = (after["prompt_tokens"] - before["prompt_tokens"]) / len(sample)


def measure_ours(plan: Plan, model: Server, texts: list[str]) -> Figures:
    figures = Figures()
    settings = plan.new_folder() / "respool.toml"
    settings.write_text(f'[embedder]\nbase_url = "{model.url}"\nmodel = "simulated"\n')
    with (
        serve(plan.new_folder(), "--config", settings, env=model_env(model)) as server,
        Client(server) as client,
    ):

        def search(**body: Any) -> Any:
            return client.post("/v3/memories/search/", body)

        def rates(path: str, body_for: Callable[[int], object]) -> list[float]:
            file = plan.new_folder() / "requests"
            bodies = map(our_store.encoded, map(body_for, range(DISTINCT_REQUESTS)))
            our_store.write_requests(file, [("POST", path, body) for body in bodies])
            return [
                our_store.rate(server, file, USERS, plan.seconds(SECONDS))
                for _ in range(min(plan.repeats, MOST_REPEATS))
            ]

        for owner in map(user, range(USERS)):
            memories = [
                {"id": f"{owner}/{n}", "memory": text, "user_id": owner} for n, text in enumerate(texts)
            ]
            client.post("/respool/facts/import", memories)
        for number in range(USERS):
            search(**search_for(number, len(texts)), mode="vector")  # waits for the embedder
        check_calls(figures, model, len(texts), search, lambda **body: client.post("/v3/memories/add/", body))
        figures.searches = rates("/v3/memories/search/", lambda number: search_for(number, len(texts)))
        figures.adds = rates("/v3/memories/add/", lambda n: {"messages": exchange(n), "user_id": user(n)})
    return figures


def rate_of(call: Callable[[int], object], numbers: "itertools.count[int]") -> float:
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        call(next(numbers))
        calls += 1
    return calls / elapsed


def measure_peer(plan: Plan, model: Server, texts: list[str]) -> Figures:
    """One call at a time: its store is Python code that one process locks, and the model takes no time."""
    figures = Figures()
    memory = mem0_library.open_library(plan.new_folder(), model.url)
    vectors = memory.embedding_model.embed_batch(texts)
    for owner in map(user, range(USERS)):
        mem0_library.fill(memory, owner, texts, vectors)
    check_calls(figures, model, len(texts), memory.search, memory.add)
    numbers = itertools.count(USERS)
    for _ in range(min(plan.repeats, MOST_REPEATS)):
        figures.searches.append(rate_of(lambda n: memory.search(**search_for(n, len(texts))), numbers))
        figures.adds.append(rate_of(lambda n: memory.add(exchange(n), user_id=user(n)), numbers))
    memory.vector_store.client.close()
    return figures
