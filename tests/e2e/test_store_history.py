"""What the log gives the store: history, reads of the past, compare-and-set, undo and the change feed."""

from tests.e2e.api import at_once
from tests.e2e.store import keys, now
from tests.e2e.waiting import wait_until

NS = ["users", "ada"]


def test_history_lists_every_change_newest_first(store):
    for value in ({"n": 1}, {"n": 2}, None, {"n": 3}):
        store.put(NS, "k", value)

    changes = [(item["version"], item["value"]) for item in store.history(NS, "k")]

    assert changes == [(4, {"n": 3}), (3, None), (2, {"n": 2}), (1, {"n": 1})]
    assert [item["version"] for item in store.history(NS, "k", before=4, limit=2)] == [3, 2]


def test_a_get_and_a_search_can_look_at_the_past(store):
    empty = now()
    store.put(NS, "home", {"city": "Lisbon"})
    in_lisbon = now()
    store.put(NS, "home", {"city": "Oslo"})

    assert store.get(NS, "home", as_of=empty) is None
    assert store.get(NS, "home", as_of=in_lisbon)["value"] == {"city": "Lisbon"}
    assert keys(store.search(NS, filter={"city": "Lisbon"}, as_of=in_lisbon)) == ["home"]
    assert keys(store.matches(NS, "Lisbon", as_of=in_lisbon)) == ["home"]
    assert store.matches(NS, "Oslo", as_of=in_lisbon) == []
    assert store.matches(NS, "Lisbon") == []


def test_a_diff_shows_what_differs_between_two_times(store):
    for key in ("changed", "removed", "restored"):
        store.put(NS, key, {"n": 1})
    start = now()
    for key, value in [("added", {"n": 1}), ("changed", {"n": 2}), ("removed", None), ("restored", None)]:
        store.put(NS, key, value)
    store.put(NS, "restored", {"n": 1})
    end = now()
    store.put(NS, "later", {})

    def side(item: dict | None) -> int | None:
        return item and item["value"]["n"]

    differences = [(d["key"], side(d["before"]), side(d["after"])) for d in store.diff([], start, to=end)]
    assert differences == [("added", None, 1), ("changed", 1, 2), ("removed", 1, None)]


def test_exactly_one_of_many_writers_wins_a_compare_and_set(store):
    for version in (0, 1):
        responses = at_once(
            lambda n, seen=version: store.try_put(NS, "k", {"n": n}, if_version=seen), range(16)
        )

        statuses = [response.status_code for response in responses]
        assert sorted(statuses) == [204] + [409] * 15
        assert store.get(NS, "k")["value"] == {"n": statuses.index(204)}


def test_undo_reverses_only_an_items_latest_change(store):
    first = store.put(NS, "k", {"text": "copper kettle"})
    second = store.put(NS, "k", {"text": "wool scarf"})

    assert store.try_undo(NS, first).json()["code"] == "version_conflict"
    assert store.try_undo(NS, 99).json()["code"] == "not_found"
    assert store.try_undo(NS, second).json() == {"version": 3}
    assert [item["value"] for item in store.matches(NS, "kettle")] == [{"text": "copper kettle"}]
    assert len(store.history(NS, "k")) == 3


def test_the_feed_resumes_across_a_restart_and_a_compaction(api, store):
    api.say("doomed", "so that compaction has something to drop")
    for key in "abc":
        store.put(NS, key, {})
        store.put(["elsewhere"], key, {})
    first = store.changes(["users"], limit=2)

    api.call("DELETE", "/threads/doomed")
    api.compact()
    api.server.restart()
    store.put(NS, "a", None)
    rest = store.changes(["users"], cursor=first["cursor"])

    assert (keys(first["changes"]), first["has_more"]) == (["a", "b"], True)
    assert [(change["kind"], change["key"]) for change in rest["changes"]] == [("put", "c"), ("deleted", "a")]
    assert not rest["has_more"]
    assert store.changes(["users"], cursor=rest["cursor"])["changes"] == []


def test_an_expiry_reaches_the_feed_and_takes_the_history_with_it(store):
    store.put(NS, "k", {"n": 1})
    before = now()
    store.put(NS, "k", {"n": 2}, ttl=0.001)

    wait_until(lambda: "expired" in [change["kind"] for change in store.changes([])["changes"]], "the expiry")

    assert store.history(NS, "k") == []
    assert store.get(NS, "k", as_of=before) is None
