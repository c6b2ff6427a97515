"""How search's index follows the items: the embedder's queue, restarts, changes of model and large sets."""

import threading

import numpy as np
import pytest

from tests.e2e.store import Store, keys, now, putting
from tests.e2e.waiting import wait_until

NS = ["users", "ada"]


@pytest.fixture
def embedded(start, embedder) -> Store:
    return Store(start(settings=embedder.settings()))


def note(store: Store, key: str, text: str, namespace=NS, **fields) -> int:
    return store.put(namespace, key, {"text": text}, index=["text"], **fields)


def cosines(store: Store, query: str, prefix=NS, **fields) -> dict[str, float]:
    found = store.search(prefix, query=query, mode="vector", **fields)
    return {item["key"]: round(item["score"], 3) for item in found}


def refusal(store: Store, **fields) -> str:
    response = store.api.send("POST", "/store/items/search", {"namespace_prefix": NS, **fields})
    assert response.is_error, response.text
    return response.json()["message"]


def test_an_item_scores_as_its_best_field_across_namespaces(embedded):
    embedded.put(NS, "a", {"tags": ["wool scarf", "kettle"], "other": "tram"}, index=["tags[*]"])
    note(embedded, "b", "copper kettle", ["users", "bo"])
    note(embedded, "c", "kettle", ["shops"])
    assert cosines(embedded, "kettle", ["users"]) == {"a": 1, "b": 0.707}
    assert cosines(embedded, "kettle", ["users"], offset=1) == {"b": 0.707}
    assert cosines(embedded, "tram", threshold=0.1) == {}


def test_a_restart_embeds_nothing_and_a_new_model_embeds_everything(start, embedder):
    def texts_embedded_with(settings: str) -> list[str]:
        embedder.texts.clear()
        store = Store(start(settings=settings))
        assert cosines(store, "kettle") == {"a": 0.707}
        store.api.server.stop()
        return sorted(embedder.texts)

    without = Store(start())
    note(without, "a", "copper kettle")
    assert "embedder" in refusal(without, query="kettle", mode="vector")
    without.api.server.stop()

    assert texts_embedded_with(embedder.settings()) == ["copper kettle", "kettle"]
    assert texts_embedded_with(embedder.settings()) == ["kettle"]
    start().server.stop()
    assert texts_embedded_with(embedder.settings()) == ["kettle"]
    embedder.dimensions = 100
    assert texts_embedded_with(embedder.settings("wider")) == ["copper kettle", "kettle"]


def test_a_slow_embedder_delays_only_searches_that_need_its_work(embedded, embedder):
    note(embedded, "a", "slow kettle")
    wait_until(lambda: embedder.texts, "the item to reach the embedder")
    note(embedded, "b", "kettle", ["other"])

    assert cosines(embedded, "kettle", ["other"]) == {"b": 1}
    assert keys(embedded.search(NS)) == keys(embedded.search(NS, query="kettle", mode="keyword")) == ["a"]
    threading.Timer(0.2, embedder.release.set).start()
    assert cosines(embedded, "kettle") == {"a": 0.707}


def test_a_refused_item_is_an_error_in_its_own_namespace_until_it_is_replaced(embedded, embedder):
    embedder.refused = {"secret"}
    note(embedded, "a", "secret")
    note(embedded, "b", "kettle", ["other"])
    assert "not this text" in refusal(embedded, query="kettle")
    assert cosines(embedded, "kettle", ["other"]) == {"b": 1}

    note(embedded, "a", "kettle")
    wait_until(lambda: embedder.texts.count("kettle") > 3, "the item to be tried again")
    assert cosines(embedded, "kettle") == {"a": 1}


def test_vectors_of_another_length_are_never_stored(embedded, embedder):
    note(embedded, "old", "kettle")
    assert cosines(embedded, "kettle") == {"old": 1}
    embedder.dimensions = 12
    embedded.api.server.restart()
    note(embedded, "new", "copper kettle")
    assert "64 dimensions, but the new one has 12" in refusal(embedded, query="kettle")
    embedder.dimensions = 64
    embedded.api.server.restart()
    assert cosines(embedded, "kettle") == {"old": 1, "new": 0.707}


def test_an_english_embedder_leaves_chinese_to_keywords(start, embedder):
    store = Store(start(settings=embedder.settings(more="english_only = true")))
    for key, text in enumerate(["我每周六去图书馆", "我喜欢看书", "I ride the tram"]):
        note(store, str(key), text)
    assert store.search(NS, query="图书馆")[:2] == store.search(NS, query="图书馆", mode="keyword")
    assert "图书馆" not in embedder.texts


def test_a_search_of_the_past_uses_the_words_and_vectors_of_the_time(embedded):
    note(embedded, "a", "kettle")
    then = now()
    note(embedded, "a", "scarf")
    assert cosines(embedded, "kettle") == {"a": 0}
    assert cosines(embedded, "kettle", as_of=then) == {"a": 1}
    assert [item["score"] for item in embedded.search(NS, query="kettle", as_of=then)] == [1]


def test_a_callers_vector_keeps_to_its_model_and_comes_back_with_an_undo(embedded, embedder):
    note(embedded, "a", "kettle", vector=[3, 4], vector_model="mine")
    embedded.try_undo(NS, note(embedded, "a", "scarf", vector=[0, 1], vector_model="mine"))
    assert embedded.search(NS, vector=[1, 0], vector_model="mine")[0]["score"] == pytest.approx(0.6)
    assert embedder.texts == []

    assert '"mine"' in refusal(embedded, vector=[1, 0])
    mismatch = "2 dimensions, but the new one has 3"
    assert mismatch in refusal(embedded, vector=[1, 0, 0], vector_model="mine")
    assert mismatch in embedded.try_put(NS, "b", {}, vector=[1, 0, 0], vector_model="mine").text
    assert "a[" in embedded.try_put(NS, "b", {}, index=["a["]).text


def test_an_expired_items_vector_leaves_the_file(store, data):
    vector = np.array([0.36, 0.48, 0.8], np.float32)
    note(store, "a", "kettle", vector=vector.tolist())
    assert keys(store.search(NS, vector=[1, 0, 0], refresh_ttl=False)) == ["a"]
    assert vector.tobytes() in (data / "derived.mdb").read_bytes()

    note(store, "a", "kettle", vector=vector.tolist(), ttl=0.001)
    wait_until(lambda: store.changes(NS)["changes"][-1]["kind"] == "expired", "the item to expire")
    store.api.call("POST", "/respool/compact")
    assert store.search(NS, vector=[1, 0, 0]) == []
    assert vector.tobytes() not in (data / "derived.mdb").read_bytes()


def test_a_turn_is_found_by_its_neighbours_speaker_and_date(store):
    turn = {"conversation": "1", "date": "2023-05-08T10:00:00Z"}
    note(store, "question", "Which pet?", turn={**turn, "speaker": "Bo"})
    note(store, "unrelated", "A tram", turn={"conversation": "2"})
    note(store, "answer", "A tortoise", turn={**turn, "speaker": "Ada"})
    assert keys(store.search(NS, query="pets", mode="keyword")) == ["question", "answer"]
    assert keys(store.search(NS, query="Ada in May", mode="keyword")) == ["answer", "question"]


def test_recency_can_outweigh_relevance(store):
    note(store, "old", "kettle")
    note(store, "new", "a kettle of copper")
    assert keys(store.search(NS, query="kettle", recency_weight=0.01)) == ["old", "new"]
    assert keys(store.search(NS, query="kettle", recency_weight=1, half_life_days=1e-4)) == ["new", "old"]


def test_a_large_namespace_finds_the_nearest_through_filters_changes_and_restarts(store):
    points = np.random.default_rng(1).standard_normal((9020, 12))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    stored, queries = points[:9000], points[9000:]

    def share_found(allowed: np.ndarray, **fields) -> float:
        hits = 0
        for query in queries:
            nearest = allowed[np.argsort(-stored[allowed] @ query)[:10]]
            found = keys(store.search(NS, vector=query.tolist(), **fields))
            hits += len(set(found).intersection(map(str, nearest)))
        return hits / (10 * len(queries))

    def wait_for_graph() -> None:
        wait_until(lambda: store.api.call("GET", "/respool/stats")["vector_index_lag"] == 0, "the graph")

    numbers = np.arange(len(stored))
    store.batch(*(putting(NS, str(n), {"n": n}, vector=point.tolist()) for n, point in enumerate(stored)))
    assert share_found(numbers) >= 0.98
    wait_for_graph()
    assert share_found(numbers) >= 0.98
    assert share_found(numbers[:30], filter={"n": {"$lt": 30}}) == 1

    then = now()
    store.batch(*({"op": "delete", "namespace": NS, "key": str(n)} for n in range(8000)))
    store.api.server.restart()
    wait_for_graph()
    assert share_found(numbers[8000:]) >= 0.98
    assert share_found(numbers, as_of=then) >= 0.98
    store.put(NS, "late", {}, vector=queries[0].tolist())
    assert keys(store.search(NS, vector=queries[0].tolist(), limit=1)) == ["late"]
