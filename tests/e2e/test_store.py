"""The store as LangGraph's users know it, through the official SDK wherever that has the call."""

import pytest
from langgraph_sdk import get_sync_client

from tests.e2e.files import limit
from tests.e2e.store import keys, putting
from tests.e2e.waiting import wait_until

NS = ["users", "ada"]


@pytest.fixture
def sdk(api):
    """Returns the SDK's store client for the server's present address."""
    clients = []

    def connect():
        clients.append(get_sync_client(url=api.server.url, api_key=None))
        return clients[-1].store

    yield connect
    for client in clients:
        client.close()


def test_an_item_is_put_replaced_and_deleted(sdk):
    items = sdk()
    items.put_item(NS, "drink", {"name": "tea", "cups": 2})
    first = items.get_item(NS, "drink")
    items.put_item(NS, "drink", {"name": "coffee"})
    second = items.get_item(NS, "drink")
    items.delete_item(NS, "drink")

    assert (first["namespace"], first["key"], first["value"]) == (NS, "drink", {"name": "tea", "cups": 2})
    assert second["value"] == {"name": "coffee"}
    assert second["created_at"] == first["created_at"] < second["updated_at"]
    assert items.get_item(NS, "drink") is None
    assert items.list_namespaces()["namespaces"] == []


def test_a_filter_compares_by_type(sdk):
    items = sdk()
    for rank in (2, 9, 10, 100, "high"):
        items.put_item(NS, str(rank), {"rank": rank})
    items.put_item(NS, "unranked", {})

    assert keys(items.search_items(NS, filter={"rank": {"$gte": 10}})["items"]) == ["100", "10"]


def test_a_prefix_matches_whole_labels(sdk):
    items = sdk()
    for namespace in (["user1"], ["user1", "notes"], ["user10"], ["User1"], ["user_"]):
        items.put_item(namespace, "k", {})

    expectations = [("user1", [["user1"], ["user1", "notes"]]), ("user_", [["user_"]]), ("user%", [])]
    for label, expected in expectations:
        assert sorted(item["namespace"] for item in items.search_items([label])["items"]) == expected
        assert items.list_namespaces(prefix=[label])["namespaces"] == expected


def test_namespaces_are_listed_by_suffix_wildcard_depth_and_page(sdk):
    items = sdk()
    for namespace in (["a", "x", "notes"], ["a", "y", "notes"], ["a", "y", "todo"], ["b", "x"]):
        items.put_item(namespace, "k", {})

    def listed(**options) -> list[str]:
        return [".".join(labels) for labels in items.list_namespaces(**options)["namespaces"]]

    assert listed(suffix=["notes"]) == ["a.x.notes", "a.y.notes"]
    assert listed(prefix=["*", "x"]) == ["a.x.notes", "b.x"]
    assert listed(max_depth=2) == ["a.x", "a.y", "b.x"]
    assert listed(limit=2, offset=1) == ["a.y.notes", "a.y.todo"]


def test_a_label_with_a_dot_never_collides(store):
    dotted, split = ["docs", "v1.2"], ["docs", "v1", "2"]
    refusal = store.try_put(dotted, "k", {"is": "dotted"})
    assert refusal.status_code == 422
    assert "dot" in refusal.json()["message"]

    store.batch(putting(dotted, "k", {"is": "dotted"}), putting(split, "k", {"is": "split"}))

    found = store.batch(*({"op": "get", "namespace": namespace, "key": "k"} for namespace in (dotted, split)))
    assert [(item["namespace"], item["value"]["is"]) for item in found] == [
        (dotted, "dotted"),
        (split, "split"),
    ]
    assert store.namespaces() == [split, dotted]


def test_a_refreshed_item_outlives_one_that_was_not(api, store, sdk):
    """A refresh gives "a" an hour, so the restart may take any time. Without one it would go before "b"."""
    minutes = 0.1
    items = sdk()
    store.put(["a"], "a", {"text": "kettle"}, ttl=60, ttl_left=minutes)
    assert items.get_item(["a"], "a", refresh_ttl=True)
    items.put_item(["b"], "b", {"text": "kettle"}, ttl=minutes)
    assert items.get_item(["b"], "b", refresh_ttl=False)

    api.server.restart()
    items = sdk()
    wait_until(lambda: items.get_item(["b"], "b", refresh_ttl=False) is None, "the other item to expire")

    assert items.get_item(["a"], "a", refresh_ttl=True)
    assert items.get_item(["b"], "b", refresh_ttl=True) is None
    assert keys(items.search_items([])["items"]) == ["a"]
    assert keys(items.search_items([], query="kettle")["items"]) == ["a"]
    assert items.list_namespaces()["namespaces"] == [["a"]]
    assert items.get_item(["b"], "b") is None


def test_awkward_text_survives_a_restart(api, store):
    store.put(NS, "k", {"nul": "left\0right", "half": "x\ud83dy", "literal": "\\u0000"})
    api.server.restart()

    expected = {"nul": "left\0right", "half": "x\ufffdy", "literal": "\\u0000"}
    assert store.get(NS, "k")["value"] == expected
    assert [item["value"] for item in store.search(NS, filter={"nul": "left\0right"})] == [expected]
    assert store.search(NS, filter={"literal": "\0"}) == []


def test_a_batch_reads_before_it_writes(store):
    store.put(NS, "old", {"n": 1})

    put, got, deleted, found, listed = store.batch(
        putting(["other"], "new", {"n": 2}),
        {"op": "get", "namespace": ["other"], "key": "new"},
        {"op": "delete", "namespace": NS, "key": "old"},
        {"op": "search", "namespace_prefix": []},
        {"op": "list_namespaces"},
    )

    assert (put, got, deleted) == (None, None, None)
    assert (keys(found["items"]), listed["namespaces"]) == (["old"], [NS])
    assert keys(store.search([])) == ["new"]


def test_a_conflict_in_a_batch_writes_nothing_to_that_namespace(api, store):
    operations = [putting(NS, "a", {}), putting(NS, "b", {}, if_version=7)]

    assert api.send("POST", "/respool/store/batch", {"operations": operations}).status_code == 409
    assert store.search([]) == []


def test_a_write_sent_again_with_its_key_lands_once(api, store):
    headers = {"Idempotency-Key": "first"}
    version = store.put(NS, "k", {"n": 1}, headers=headers)
    store.put(NS, "k", {"n": 2})
    api.server.kill()
    api.server.start()

    assert store.put(NS, "k", {"n": 1}, headers=headers) == version
    assert [item["value"]["n"] for item in store.history(NS, "k")] == [2, 1]


def test_reads_across_namespaces_wake_no_actor(api, store):
    store.batch(*(putting(["users", f"u{n}"], "k", {"text": "green tea"}) for n in range(50)))
    api.server.restart()

    assert len(store.search(["users"], limit=100)) == 50
    assert len(store.matches(["users"], "tea", limit=100)) == 50
    assert len(store.namespaces()) == 50
    assert api.stats()["live_actors"] == 0
    store.put(["users", "u0"], "k", {})
    assert api.stats()["live_actors"] == 1


def test_bad_requests_name_their_cause_and_write_nothing(api, store):
    item = {"namespace": NS, "key": "k", "value": {}}
    put, search = "PUT /store/items", "POST /store/items/search"
    cases = [
        (put, {**item, "namespace": []}, "namespace"),
        (put, {**item, "namespace": ["a", ""]}, "label"),
        (put, {**item, "namespace": ["n" * limit("kMaxNamespaceBytes")]}, "namespace"),
        (put, {**item, "key": "k" * (limit("kMaxItemKeyBytes") + 1)}, "key"),
        (put, {**item, "value": [1]}, "value"),
        (put, {**item, "value": None}, "value"),
        (put, {**item, "ttl": -1}, "ttl"),
        (put, {**item, "ttl": 0}, "time to live"),
        (put, {**item, "index": 3}, "index"),
        (put, {**item, "index": ["a["]}, "a["),
        (put, {**item, "if_version": "1"}, "if_version"),
        (put, {**item, "vector": [0, 0]}, "vector"),
        (put, {**item, "vector": [1] * (limit("kMaxVectorDimensions") + 1)}, "vector"),
        (search, {"filter": {"n": {"$near": 1}}}, "$near"),
        (search, {"limit": limit("kMaxPageSize") + 1}, "limit"),
        (search, {"as_of": "yesterday"}, "as_of"),
        (search, {"mode": "fuzzy"}, "mode"),
        ("POST /store/namespaces", {"max_depth": 0}, "max_depth"),
        ("POST /respool/store/batch", {}, "operations"),
        ("POST /respool/store/batch", {"operations": [{"op": "put", **item}, {"op": "drop"}]}, "drop"),
        ("POST /respool/store/history", {"namespace": NS}, "key"),
        ("POST /respool/store/diff", {}, "from"),
        ("POST /respool/store/undo", {"namespace": NS}, "version"),
        ("POST /respool/store/changes", {"cursor": "start"}, "cursor"),
    ]
    for route, body, cause in cases:
        response = api.send(*route.split(), body)
        assert response.status_code == 422, (route, cause, response.text)
        assert cause in response.json()["message"]
    assert store.changes([])["changes"] == []


def test_a_batch_is_taken_up_to_its_limit(api, store):
    operations = [putting(NS, "k", {}, index=False)] * limit("kMaxBatchOperations")

    refusal = api.send("POST", "/respool/store/batch", {"operations": [*operations, operations[0]]})
    store.batch(*operations)

    assert refusal.status_code == 413
    assert store.get(NS, "k")["version"] == len(operations)
