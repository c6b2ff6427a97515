"""RespoolStore: LangGraph's store contract, beside InMemoryStore where the official stores agree."""

import asyncio
import math
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from uuid import UUID

import httpx
import pytest
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from respool import RespoolStore
from respool.connection import Connection
from respool.errors import RespoolError
from tests.e2e.waiting import wait_until
from tests.python.proxy import Proxy


def letters(texts):
    """A stand-in for an embedding model: texts are close when they share letters."""
    return [[float(text.lower().count(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts]


INDEX = {"dims": 26, "embed": letters, "fields": ["text", "notes[*]"]}


@pytest.fixture
def store(server):
    with RespoolStore(Connection(lambda: server.url)) as opened:
        yield opened


@pytest.fixture
def indexed(server):
    with RespoolStore(Connection(lambda: server.url), index=INDEX) as opened:
        yield opened


def test_an_item_is_put_replaced_and_deleted(store):
    store.setup()
    store.put(("users", "Alice"), "preferences", {"course": "计算机组成原理"})
    first = store.get(("users", "Alice"), "preferences")
    store.put(("users", "Alice"), "preferences", {"food": "酸奶"})
    second = store.get(("users", "Alice"), "preferences")
    assert (first.namespace, first.value) == (("users", "Alice"), {"course": "计算机组成原理"})
    assert second.value == {"food": "酸奶"}
    assert second.created_at == first.created_at < second.updated_at
    store.delete(("users", "Alice"), "preferences")
    assert store.get(("users", "Alice"), "preferences") is None


def test_a_local_store_keeps_its_items_between_programs(data):
    async def write():
        async with RespoolStore.local(data) as store:
            await store.setup()
            await store.aput(("a",), "k", {"n": 1})

    asyncio.run(write())
    with RespoolStore.local(data) as store:
        assert store.get(("a",), "k").value == {"n": 1}


def test_k1_a_range_matches_numbers_only(store):
    for key, value in enumerate([{"rank": rank} for rank in (2, 9, 10, 100, "high")] + [{}]):
        store.put(("items",), str(key), value)
    assert {item.value["rank"] for item in store.search(("items",), filter={"rank": {"$gte": 10}})} == {
        10,
        100,
    }
    with pytest.raises(RespoolError, match=r"\$near"):
        store.search(("items",), filter={"rank": {"$near": 10}})


def test_k2_labels_match_whole(store):
    for labels in [("user1",), ("user1", "notes"), ("user10",), ("User1",), ("user_",)]:
        store.put(labels, "k", {})
    for prefix, expected in [("user1", [("user1",), ("user1", "notes")]), ("user_", [("user_",)])]:
        assert sorted(item.namespace for item in store.search((prefix,))) == expected
        assert store.list_namespaces(prefix=(prefix,)) == expected


def test_k3_a_dotted_label_never_collides(store):
    with pytest.raises(InvalidNamespaceError, match="periods"):
        store.put(("docs", "v1.2"), "k", {"n": 1})
    places = [("docs", "v1.2"), ("docs", "v1", "2")]
    store.batch([PutOp(labels, "k", {"n": n}) for n, labels in enumerate(places)])
    found = store.batch([GetOp(labels, "k") for labels in places])
    assert [(item.namespace, item.value["n"]) for item in found] == [(places[0], 0), (places[1], 1)]


def test_k4_only_a_refreshing_read_keeps_an_item_alive(store, server):
    """A read gives A an hour, so the restart may take any time. Without one it would go before B."""
    minutes = 0.1
    store.ttl_config = {"default_ttl": minutes}
    store.send([{"op": "put", "namespace": ["a"], "key": "k", "value": {}, "ttl": 60, "ttl_left": minutes}])
    assert store.get(("a",), "k")
    store.put(("b",), "k", {})
    store.put(("c",), "k", {}, ttl=None)

    server.restart()
    wait_until(lambda: not store.get(("b",), "k", refresh_ttl=False), "B to go")

    assert store.get(("b",), "k") is None
    assert store.list_namespaces() == sorted(item.namespace for item in store.search(())) == [("a",), ("c",)]


def test_k5_old_text_gives_no_score(store, indexed):
    for labels, each in [(("keywords",), store), (("vectors",), indexed)]:
        each.put(labels, "k", {"text": "copper kettle"})
        assert each.search(labels, query="copper kettle")[0].score > 0
        each.put(labels, "k", {"text": "wool scarf"}, index=False)
        assert all(item.score is None for item in each.search(labels, query="copper kettle"))


def test_t5_t6_awkward_text_and_numbers_come_back(store, server):
    value = {"nul": "left\0right", "escape": "\\u0000", "big": 9007199254740993, "huge": 2**70, "one": 1.0}
    store.put(("a",), "k", {**value, "half": "x\ud83dy"})
    server.restart()
    found = store.get(("a",), "k").value
    assert found == {**value, "half": "x\ufffdy"}
    assert (type(found["huge"]), type(found["one"])) == (int, float)


def test_values_that_are_not_json_are_converted_or_refused(store):
    store.put(("a",), "k", {"at": datetime(2025, 1, 2, tzinfo=UTC), "id": UUID(int=1)})
    assert store.get(("a",), "k").value == {"at": "2025-01-02T00:00:00+00:00", "id": str(UUID(int=1))}
    with pytest.raises(TypeError, match="set"):
        store.put(("a",), "k", {"tags": {1}})
    with pytest.raises(ValueError, match="JSON"):
        store.put(("a",), "k", {"n": math.nan})


def test_scores_are_those_of_the_in_memory_store(indexed):
    reference, seeded = InMemoryStore(index=INDEX), random.Random(1)

    def word():
        return "".join(seeded.choices("abcdefghijklmnopqrstuvwxyz", k=12))

    for n in range(60):
        value = {"text": word(), "notes": [word() for _ in range(n % 4)], "title": word(), "odd": n % 2}
        for each in (reference, indexed):
            each.put(("docs", str(n % 3)), str(n), value, index=["title"] if n % 5 == 0 else None)
    for query in [word() for _ in range(10)]:
        asked = {"query": query, "filter": {"odd": 1}, "limit": 5, "offset": 1}
        expected = reference.search(("docs",), **asked)
        for found in (indexed.search(("docs",), **asked), asyncio.run(indexed.asearch(("docs",), **asked))):
            assert [item.score for item in found] == pytest.approx(
                [item.score for item in expected], abs=1e-5
            )


def test_an_undo_brings_back_every_vector(indexed, server):
    indexed.put(("a",), "k", {"text": "aaa", "notes": ["zzz"]})
    indexed.delete(("a",), "k")
    httpx.post(f"{server.url}/respool/store/undo", json={"namespace": ["a"], "version": 2}).raise_for_status()
    assert [indexed.search(("a",), query=query)[0].score for query in "az"] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    "vectors", [[], [[1], [1, 2]], ["not base64"], ["AAA="], [[0]], [[1]] * 257, "AACAPw=="]
)
def test_malformed_vectors_are_refused(store, vectors):
    with pytest.raises(RespoolError, match="vectors"):
        store.send([{"op": "put", "namespace": ["a"], "key": "k", "value": {}, "vectors": vectors}])


def test_an_index_that_cannot_be_honoured_is_refused(server):
    with pytest.raises(ValueError, match="distance_type"):
        RespoolStore(server.url, index={**INDEX, "distance_type": "l2"})
    with pytest.raises(ValueError, match=r"is 8, .* 26"):
        RespoolStore(server.url, index={**INDEX, "dims": 8}).put(("a",), "k", {"text": "x"})


def test_namespaces_are_listed_as_in_memory(store):
    reference = InMemoryStore()
    for labels in [("a", "b", "c"), ("a", "b", "d", "e"), ("a", "x", "c"), ("b", "b", "c"), ("a",)]:
        for each in (reference, store):
            each.put(labels, "k", {})
    for asked in [
        {},
        {"prefix": ("a", "*", "c")},
        {"suffix": ("b", "c")},
        {"prefix": ("a",), "suffix": ("c",), "max_depth": 2},
        {"limit": 2, "offset": 1},
    ]:
        assert store.list_namespaces(**asked) == reference.list_namespaces(**asked)


def test_a_batch_of_any_size_reads_before_it_writes(store):
    puts = [PutOp(("n", str(n)), "k", {"n": n}) for n in range(2100)]
    assert store.batch([*puts, GetOp(("n", "0"), "k")]) == [None] * 2101
    reads = [
        SearchOp(("n",), limit=10_000),
        ListNamespacesOp(limit=2050, offset=1),
        SearchOp(("n",), limit=2000),
    ]
    for everything, namespaces, some in (store.batch(reads), asyncio.run(store.abatch(reads))):
        assert sorted(item.value["n"] for item in everything) == list(range(2100))
        assert (len(set(namespaces)), len(some)) == (2050, 2000)


def test_concurrent_calls_share_requests(server):
    async def together(store):
        await asyncio.gather(*(store.aput(("u", str(n)), "k", {"n": n}) for n in range(64)))
        return await asyncio.gather(*(store.aget(("u", str(n)), "k") for n in range(64)))

    with Proxy(server) as proxy, RespoolStore(proxy.url) as store:
        assert [item.value["n"] for item in asyncio.run(together(store))] == list(range(64))
        assert proxy.requests == 4


def test_calls_that_share_a_request_do_not_share_a_mistake(store):
    async def together():
        bad = [store.aput(("a",), "x" * 5000, {}), store.aput(("a",), "set", {"v": {1}})]
        good = [store.aput(("a",), str(n), {"n": n}) for n in range(100)]
        return await asyncio.gather(*good[:5], *bad, *good[5:], return_exceptions=True)

    assert [type(each) for each in asyncio.run(together()) if each] == [RespoolError, TypeError]
    assert sorted(item.value["n"] for item in store.search(("a",), limit=200)) == list(range(100))


def test_threads_and_event_loops_share_one_store(store):
    async def own_writes(user):
        async def one(n):
            await store.aput(("u", user), str(n), {"n": n})
            return (await store.aget(("u", user), str(n))).value["n"]

        return await asyncio.gather(*map(one, range(50)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda user: asyncio.run(own_writes(user)), "abcd")) == [list(range(50))] * 4
