"""The routes with which the console moves through a thread's and a namespace's past."""

from tests.e2e.api import as_user, id_of, texts
from tests.e2e.waiting import wait_until


def test_the_tree_has_every_checkpoint_of_the_history_with_its_parent_also_after_a_restart(api):
    api.say("t", "one", config=as_user("user-1"))
    first = id_of(api.state("t"))
    api.say("t", "two")
    api.say("t", "instead", checkpoint_id=first)
    api.server.restart()

    tree = api.call("GET", "/respool/threads/t/checkpoints")

    assert [(each["id"], each["parent"], each["next"]) for each in reversed(tree["checkpoints"])] == [
        (id_of(state), state["parent_checkpoint_id"], state["next"]) for state in api.history("t")
    ]
    assert (tree["graph_id"], tree["user_id"], tree["active_run_id"]) == ("echo", "user-1", None)
    assert api.send("GET", "/respool/threads/none/checkpoints").status_code == 404


def test_a_checkpoint_comes_with_the_end_of_its_lists_and_its_changes_from_any_other(api):
    api.say("t", "one")
    first = id_of(api.state("t"))
    api.say("t", "two")
    path = f"/respool/threads/t/checkpoints/{id_of(api.state('t'))}"

    short = api.call("GET", path, params={"tail": 1})
    assert (texts(short["state"]["values"]), short["omitted"]) == (["two"], {"messages": 3})
    assert [change["path"] for change in short["changes"]] == ["/messages/3"]
    changes = api.call("GET", path, params={"from": first})["changes"]
    assert [change["path"] for change in changes] == ["/messages/2", "/messages/3"]
    assert api.send("GET", path, params={"from": "none"}).status_code == 404
    assert api.send("GET", path, params={"tail": -1}).status_code == 422


def test_a_timeline_pages_through_all_changes_but_those_of_an_item_that_has_expired(api):
    def timeline(**fields) -> list:
        items = api.call("POST", "/respool/store/timeline", {"namespace": ["n"], **fields})["items"]
        return [(item["version"], item["key"], item["value"]) for item in items]

    api.put_item(["n"], "a", {"n": 1})
    api.put_item(["n"], "b", {"n": 2})
    api.put_item(["n", "below"], "c", {"n": 3})
    api.call("DELETE", "/store/items", {"namespace": ["n"], "key": "a"})
    assert timeline() == [(3, "a", None), (2, "b", {"n": 2}), (1, "a", {"n": 1})]
    assert timeline(before=3, limit=1) == [(2, "b", {"n": 2})]

    api.call("PUT", "/store/items", {"namespace": ["n"], "key": "b", "value": {}, "ttl": 0.0001})
    wait_until(lambda: 4 not in [version for version, *_ in timeline()], "the item to expire")
    assert timeline() == [(3, "a", None), (1, "a", {"n": 1})]
