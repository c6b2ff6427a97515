"""Turn-level recall@10 on LoCoMo, through the HTTP API. docs/search.md defines the metric."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import onnxruntime
import pytest
from langgraph.store.memory import InMemoryStore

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


def langgraph_recall(samples: list[dict], recall: Callable) -> float:
    """Its store gets the same model, and each turn's speaker and date as part of the text."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(MODEL / "onnx/model.onnx", options)
    turns = [turn for sample in samples for turn in turns_of(sample)]
    lines = [f"{t.about['date']}. {t.about['speaker']}: {' '.join(t.value.values())}" for t in turns]
    texts = lines + [question.text for sample in samples for question in questions_of(sample)]
    tokens = dict(zip(texts, reference_tokens(texts), strict=True))

    def embed(text: str) -> list[float]:
        ids = np.array([tokens[text]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0).tolist()

    store = InMemoryStore(
        index={"dims": 384, "embed": lambda batch: [*map(embed, batch)], "fields": ["text"]}
    )
    for turn, line in zip(turns, lines, strict=True):
        store.put((turn.sample,), turn.key, {"text": line})
    return recall(
        "LangGraph's InMemoryStore, the same embedder",
        lambda question: [item.key for item in store.search((question.sample,), query=question.text)],
    )


def test_keywords_alone(samples, recall):
    assert our_recall(samples, recall, "none", "Respool, keywords alone") >= 74


def test_with_the_builtin_embedder(samples, recall):
    ours = our_recall(samples, recall, "builtin", "Respool, with the built-in embedder")
    assert ours > langgraph_recall(samples, recall)
    assert ours >= 78
