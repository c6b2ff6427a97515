"""Turn-level recall@10 on LoCoMo, through the HTTP API. docs/search.md defines the metric."""

import functools
import itertools
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from langgraph.store.memory import InMemoryStore
from mem0 import MemoryClient

from bench.peer.mem0_library import open_library, unsynced
from tests.e2e.api import Api
from tests.e2e.store import Store, keys, putting
from tests.embedding.test_reference import MODEL, reference_tokens
from tools.servers import serve

FIELDS = ["text", "caption"]
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Turn:
    sample: str
    key: str
    value: dict
    about: dict  # the `turn` of a put


@dataclass(frozen=True)
class Question:
    sample: str
    text: str
    category: int
    evidence: set[str]


def turn_keys(text: str) -> list[str]:
    return [f"{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", text)]


def turns_of(sample: dict) -> Iterator[Turn]:
    for name, session in sample["conversation"].items():
        for turn in session if isinstance(session, list) else []:
            value = {"text": turn["text"], "caption": turn.get("blip_caption", "")}
            date = sample["conversation"][f"{name}_date_time"]
            about = {"conversation": name, "speaker": turn["speaker"], "date": date}
            yield Turn(sample["sample_id"], turn_keys(turn["dia_id"])[0], value, about)


def questions_of(sample: dict) -> Iterator[Question]:
    known = {turn.key for turn in turns_of(sample)}
    for qa in sample["qa"]:
        evidence = known.intersection(turn_keys(" ".join(qa["evidence"])))
        if evidence and qa["category"] in CATEGORIES:
            yield Question(sample["sample_id"], qa["question"], qa["category"], evidence)


@pytest.fixture(scope="module")
def samples() -> list[dict]:
    return json.loads((Path(os.environ["RESPOOL_PUBLIC_DATA"]) / "locomo" / "locomo-dev.json").read_bytes())


@pytest.fixture
def recall(samples, capsys) -> Callable:
    """Asks every question of `search`, which gives keys, and prints and returns the recall."""
    questions = [question for sample in samples for question in questions_of(sample)]

    def recall(name: str, search: Callable[[Question], list[str]]) -> float:
        shares: dict[int, list[float]] = {category: [] for category in CATEGORIES}
        for question in questions:
            found = question.evidence.intersection(search(question)[:10])
            shares[question.category].append(100 * len(found) / len(question.evidence))
        overall = mean(share for own in shares.values() for share in own)
        parts = ", ".join(f"{CATEGORIES[category]} {mean(own):.1f}" for category, own in shares.items())
        with capsys.disabled():
            print(f"\nrecall@10 {overall:.1f}  {name} ({len(questions)} questions; {parts})")
        return overall

    return recall


def our_recall(samples: list[dict], recall: Callable, embedder: str, name: str) -> float:
    with serve(env={"RESPOOL_EMBEDDER": embedder}) as server, Api(server) as api:
        store = Store(api)
        for sample in samples:
            turns = turns_of(sample)
            store.batch(*(putting([t.sample], t.key, t.value, index=FIELDS, turn=t.about) for t in turns))
        return recall(name, lambda question: keys(store.search([question.sample], query=question.text)))


def dated_line(turn: Turn) -> str:
    """For the peers, which have no place for a speaker or a date but the text."""
    return f"{turn.about['date']}. {turn.about['speaker']}: {' '.join(turn.value.values())}".strip()


@pytest.fixture(scope="module")
def embed(samples) -> Callable[[str], list[float]]:
    """The built-in embedder's model, for the peers' lines and the questions."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(MODEL / "onnx/model.onnx", options)
    texts = [dated_line(turn) for sample in samples for turn in turns_of(sample)]
    texts += [question.text.strip() for sample in samples for question in questions_of(sample)]
    tokens = dict(zip(texts, reference_tokens(texts), strict=True))

    @functools.cache
    def embed(text: str) -> list[float]:
        ids = np.array([tokens[text.strip()]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0).tolist()

    return embed


def langgraph_recall(samples: list[dict], recall: Callable, embed: Callable) -> float:
    store = InMemoryStore(
        index={"dims": 384, "embed": lambda batch: [*map(embed, batch)], "fields": ["text"]}
    )
    for turn in (turn for sample in samples for turn in turns_of(sample)):
        store.put((turn.sample,), turn.key, {"text": dated_line(turn)})
    return recall(
        "LangGraph's InMemoryStore, the same embedder",
        lambda question: [item.key for item in store.search((question.sample,), query=question.text)],
    )


def add_sessions(memory, sample: dict, add: Callable[[list[Turn]], dict]) -> Callable[[Question], list[str]]:
    """Adds each session of a conversation to Mem0's client or library, and gives a search of them."""
    turn_of = {}
    for _, session in itertools.groupby(turns_of(sample), lambda turn: turn.about["conversation"]):
        turns = list(session)
        turn_of |= {added["id"]: turn.key for added, turn in zip(add(turns)["results"], turns, strict=True)}

    def search(question: Question) -> list[str]:
        found = memory.search(question.text, filters={"user_id": question.sample})
        return [turn_of[hit["id"]] for hit in found["results"]]

    return search


def mem0_client_recall(samples: list[dict], recall: Callable) -> float:
    def add(turns: list[Turn]) -> dict:
        said_at = datetime.strptime(turns[0].about["date"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        messages = [
            {"role": "user", "name": turn.about["speaker"], "content": " ".join(turn.value.values())}
            for turn in turns
        ]
        return client.add(messages, user_id=turns[0].sample, infer=False, timestamp=int(said_at.timestamp()))

    with serve(env={"RESPOOL_EMBEDDER": "builtin"}) as server:
        client = MemoryClient(api_key="unused", host=server.url)
        searches = {sample["sample_id"]: add_sessions(client, sample, add) for sample in samples}
        return recall("Respool, through Mem0's client", lambda asked: searches[asked.sample](asked))


def mem0_library_recall(samples: list[dict], recall: Callable, embed: Callable, folder: Path) -> float:
    def search_in(sample: dict) -> Callable:
        # A store for each conversation finds the same, and sooner. Its services are never called.
        memory = open_library(folder / sample["sample_id"], "http://127.0.0.1:1")
        memory.embedding_model = SimpleNamespace(embed=lambda text, _action: embed(text))

        def add(turns: list[Turn]) -> dict:
            messages = [{"role": "user", "content": dated_line(turn)} for turn in turns]
            return memory.add(messages, user_id=sample["sample_id"], infer=False)

        opened.callback(memory.vector_store.client.close)
        with unsynced(memory):
            return add_sessions(memory, sample, add)

    with ExitStack() as opened:
        searches = {sample["sample_id"]: search_in(sample) for sample in samples}
        return recall("the mem0ai library, the same embedder", lambda asked: searches[asked.sample](asked))


def test_keywords_alone(samples, recall):
    assert our_recall(samples, recall, "none", "Respool, keywords alone") >= 74


def test_with_the_builtin_embedder(samples, recall, embed):
    ours = our_recall(samples, recall, "builtin", "Respool, with the built-in embedder")
    assert ours > langgraph_recall(samples, recall, embed)
    assert ours >= 78


def test_through_mem0s_client(samples, recall, embed, tmp_path):
    ours = mem0_client_recall(samples, recall)
    assert ours > mem0_library_recall(samples, recall, embed, tmp_path)
    assert ours >= 78
