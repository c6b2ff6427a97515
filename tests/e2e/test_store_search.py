"""Ranked search over HTTP, with hand-made vectors. It checks the rules of ranking, not its quality."""

import json
import math
import re

import pytest

from tests.e2e.stand_ins import Request, StandIn
from tests.e2e.store import Store, keys, putting
from tests.e2e.waiting import wait_until

NS = ["users", "ada"]
QUERY = [1.0, 0.0]


def at_cosine(cosine: float) -> list[float]:
    """A vector whose cosine with QUERY is `cosine`."""
    return [cosine, math.sqrt(1 - cosine**2)]


class ConstantEmbedder(StandIn):
    """An OpenAI-compatible /embeddings that gives every text the same vector."""

    dimensions = 8

    def answer(self, request: Request) -> tuple[int, str, str]:
        data = [{"index": n, "embedding": [1.0] * self.dimensions} for n in range(len(request.body["input"]))]
        return 200, "application/json", json.dumps({"data": data})


def test_an_item_rewritten_without_indexing_loses_its_old_text(store):
    store.put(NS, "k", {"text": "copper kettle"}, index=["text"])
    assert store.matches(NS, "copper kettle")[0]["score"] > 0

    store.put(NS, "k", {"text": "wool scarf"}, index=False)

    for query in ("copper kettle", "wool scarf"):
        assert store.matches(NS, query) == []


def test_both_bounds_of_a_filter_apply_before_the_limit(api, store):
    far = [
        putting(NS, f"level{n}", {"level": n, "text": "tea and more"}, vector=at_cosine(0.2))
        for n in (1, 5, 9)
    ]
    near = [putting(NS, f"near{n}", {"level": 0, "text": "tea"}, vector=at_cosine(0.9)) for n in range(200)]
    store.batch(*far, *near)

    for ranking in ({"vector": QUERY}, {"query": "tea"}, {"vector": QUERY, "query": "tea"}):
        assert keys(store.search(NS, filter={"level": {"$gte": 3, "$lte": 7}}, limit=3, **ranking)) == [
            "level5"
        ]
        refusal = api.send("POST", "/store/items/search", {"filter": {"level": {"$about": 5}}, **ranking})
        assert refusal.status_code == 422
        assert "$about" in refusal.json()["message"]


def test_an_embedder_that_changes_its_dimensions_fails_searches_and_harms_nothing(start):
    with ConstantEmbedder() as embedder:
        store = Store(start(settings=f'[embedder]\nbase_url = "{embedder.url}/v1"\nmodel = "constant"\n'))
        store.put(NS, "old", {"text": "copper kettle"})
        assert keys(store.matches(NS, "teapot")) == ["old"]

        embedder.dimensions = 12
        store.put(NS, "new", {"text": "wool scarf"})  # a put never waits for the embedder
        refusal = store.api.send("POST", "/store/items/search", {"namespace_prefix": NS, "query": "stove"})

        assert refusal.is_error
        assert {"8", "12"} <= set(re.findall(r"\d+", refusal.json()["message"]))
        assert keys(store.matches(NS, "scarf", mode="keyword")) == ["new"]
        embedder.dimensions = 8
        # A search shares the fate of a batch that the embedder had already answered.
        search = {"namespace_prefix": NS, "query": "teapot"}
        wait_until(lambda: store.api.send("POST", "/store/items/search", search).is_success, "a search")
        assert len(store.matches(NS, "teapot")) == 2


def test_a_callers_vector_of_another_length_is_refused(api, store):
    store.put(NS, "old", {}, vector=[1] * 8)

    added = store.try_put(NS, "new", {}, vector=[1] * 12)
    searched = api.send("POST", "/store/items/search", {"namespace_prefix": NS, "vector": [1] * 12})

    for refusal in (added, searched):
        assert refusal.status_code == 422
        assert {"8", "12"} <= set(re.findall(r"\d+", refusal.json()["message"]))
    assert keys(store.search(NS, vector=[1] * 8)) == ["old"]


def test_keywords_find_chinese_and_japanese(store):
    facts = {"library": "我每周六去图书馆", "tea": "毎朝緑茶を飲みます", "tram": "I ride the tram"}
    for key, text in facts.items():
        store.put(NS, key, {"text": text})

    for query, key in [("图书馆", "library"), ("緑茶", "tea"), ("riding trams", "tram")]:
        assert store.matches(NS, query)[0]["value"] == {"text": facts[key]}


def test_a_threshold_keeps_the_closest_in_order(store):
    for cosine in (0.6, 0.1, 0.95):
        store.put(NS, str(cosine), {}, vector=at_cosine(cosine))

    found = store.search(NS, vector=QUERY, threshold=0.5)

    assert keys(found) == ["0.95", "0.6"]
    assert [item["score"] for item in found] == pytest.approx([0.95, 0.6], abs=0.01)
