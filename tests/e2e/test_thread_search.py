"""Searches, counts and times to live."""

import itertools
import random
import time

from tests.e2e.api import at_once, echoed, saying
from tests.e2e.files import delete_derived, files_holding
from tests.e2e.waiting import wait_until


def contains(value, pattern) -> bool:
    if not isinstance(pattern, dict):
        return value == pattern
    return isinstance(value, dict) and all(k in value and contains(value[k], pattern[k]) for k in pattern)


def change_at_random(api, rng: random.Random, thread: str) -> None:
    metadata = {"team": rng.choice(["red", "red", "blue"]), "rank": rng.randrange(12)}
    if rng.random() < 0.15:
        metadata["crowd"] = {f"k{number}": number for number in range(20)}  # past what is kept by recency
    api.call("POST", "/threads", {"thread_id": thread, "metadata": metadata, "if_exists": "do_nothing"})
    action = rng.choice(["patch", "delete", "pause", "close", "delay"])
    if action == "patch":
        api.call("PATCH", f"/threads/{thread}", {"metadata": metadata})
    elif action == "delete":
        api.call("DELETE", f"/threads/{thread}")
    elif action == "delay":
        api.start_run(thread, "order", input={"customer": "never"}, after_seconds=600)
    else:
        api.run(thread, "order", input={"customer": rng.choice([1, 2.5, "ada", {"id": 7, "vip": True}])})
        if action == "close":
            api.run(thread, "order", command={"resume": "yes"})


def test_every_order_and_filter_agrees_with_the_threads_themselves(nested, data):
    rng = random.Random(20270102)
    names = [f"t{number}" for number in range(30)]
    for _ in range(90):
        change_at_random(nested, rng, rng.choice(names))
        if rng.random() < 0.3:
            nested.call("POST", "/threads/count", {})  # ends the index's batch
    responses = [nested.send("GET", f"/threads/{name}") for name in names]
    threads = sorted((found.json() for found in responses if found.is_success), key=lambda t: t["created_at"])
    filters = [
        {},
        {"status": "idle"},
        {"metadata": {"team": "red"}},
        {"metadata": {"rank": threads[0]["metadata"]["rank"]}},
        {"metadata": {"team": "red"}, "status": "busy"},
        {"values": {"stage": "closed"}},
        {"values": {"customer": 1.0}},
        {"values": {"customer": {"id": 7}}, "metadata": {"team": "red"}},
        {"ids": names[:12]},
    ]

    def check() -> None:
        orders = ["created_at", "updated_at", "thread_id", "status"]
        for wanted in filters:
            pattern = {key: value for key, value in wanted.items() if key != "ids"}
            matches = [
                t for t in threads if contains(t, pattern) and t["thread_id"] in wanted.get("ids", names)
            ]
            assert matches, wanted
            assert nested.call("POST", "/threads/count", wanted) == len(matches), wanted
            for order, direction in itertools.product(orders, ["asc", "desc"]):
                expected = [t["thread_id"] for t in sorted(matches, key=lambda t, order=order: t[order])]
                expected = expected if direction == "asc" else expected[::-1]
                query = {**wanted, "sort_by": order, "sort_order": direction, "select": ["thread_id"]}
                assert nested.search(**query, offset=1, limit=4) == expected[1:5], query

    check()
    nested.server.stop()
    delete_derived(data)
    nested.server.start()
    check()


def test_a_thread_expires_across_a_restart_and_leaves_no_text(api, data):
    api.say("kept", "stays")
    api.say("t", "a-short-lived-text")
    api.call("PATCH", "/threads/t", {"ttl": {"ttl": 0.01}})
    api.server.kill()
    api.server.start()
    wait_until(lambda: api.search() == ["kept"], "the thread to expire")
    api.compact()
    assert files_holding(data, "a-short-lived-text") == []


def test_more_threads_than_are_woken_at_once_expire_together(api):
    """The thread of a background run that was given none lasts five seconds."""
    runs = [{"assistant_id": "echo", "input": saying("x")}] * 300
    assert sum(at_once(lambda _: len(api.call("POST", "/runs/batch", runs)), range(8))) == 2400
    api.server.stop()
    stopped = time.monotonic()
    wait_until(lambda: time.monotonic() > stopped + 5, "all of them to be due")
    api.server.start()
    wait_until(lambda: api.call("POST", "/threads/count") == 0, "all of them to go")


def test_a_busy_thread_does_not_expire(api, model):
    gate = model.hold()
    run = api.start_run("t", "chatbot", input=saying("Hello"))
    api.call("PATCH", "/threads/t", {"ttl": 0.0001})
    api.call("POST", "/threads", {"thread_id": "idle", "ttl": 0.001})
    wait_until(lambda: api.search() == ["t"], "the idle thread to expire")
    assert api.get_run("t", run)["status"] == "running"
    gate.open()
    wait_until(lambda: api.search() == [], "the other to follow")


def test_keep_latest_prunes_after_each_quiet_spell(api):
    said = ["x" * 70_000, "more"]  # enough for a snapshot, which lacks the past
    api.say("t", said[0])
    api.call("PATCH", "/threads/t", {"ttl": {"ttl": 0.01, "strategy": "keep_latest"}})
    api.server.stop()
    api.server.start()
    wait_until(lambda: api.call("GET", "/threads/t")["ttl"]["expires_at"] is None, "the thread to expire")
    assert len(api.history("t")) == 1
    api.say("t", said[1])
    wait_until(lambda: len(api.history("t")) == 1, "it to expire again")
    assert api.texts("t") == echoed(said)


def test_bad_supersteps_make_no_thread(nested):
    steps = [{"updates": [{"values": {"stage": "new"}, "as_node": node}]} for node in ("price", "prise")]
    refused = nested.send("POST", "/threads", {"metadata": {"graph_id": "order"}, "supersteps": steps})
    assert (refused.status_code, nested.search()) == (422, [])
    assert "prise" in refused.json()["message"]
