"""Threads keep exactly what they were given: branches, odd text, big numbers and concurrent turns."""

import pytest

from tests.e2e.api import at_once, echoed, id_of, saying, texts, thread_path
from tests.e2e.files import files_holding
from tests.e2e.stand_ins import reply_to


def test_branches_never_see_each_other(api):
    api.say("t", "q1")
    first_answer = id_of(api.state("t"))
    api.say("t", "q2")
    trunk = id_of(api.state("t"))
    api.say("t", "q3", checkpoint_id=first_answer)
    fork = id_of(api.state("t"))
    edit = api.update_state("t", saying("note"), checkpoint_id=first_answer)

    api.server.restart()

    assert api.texts("t", trunk) == ["q1", "q1", "q2", "q2"]
    assert api.texts("t", fork) == ["q1", "q1", "q3", "q3"]
    assert api.texts("t", edit) == ["q1", "q1", "note"]
    assert id_of(api.state("t")) == edit


def test_nul_half_a_pair_and_a_literal_escape_stay_distinct(api, model):
    sent = ["left\0right", "x\ud83dy", "\\u0000"]
    kept = ["left\0right", "x\ufffdy", "\\u0000"]
    for text in sent:
        api.say("t", text)
    api.put_item(["odd"], "text", {"all": sent})

    api.server.restart()

    assert api.texts("t") == echoed(kept)
    assert api.item(["odd"], "text") == {"all": kept}
    assert texts(api.say("t", "next", "chatbot")) == [*echoed(kept), "next", reply_to("next")]
    assert [text for _, text in model.requests[-1].turns] == [*echoed(kept), "next"]


def test_numbers_keep_every_digit_and_their_type(api):
    numbers = [9007199254740993, 2**64 - 1, -(2**63), 2**70, -(10**40), 1.0, 0.1, 1e300]
    api.call("POST", "/threads", {"thread_id": "t", "metadata": {"numbers": numbers, "big": 2**70}})
    api.run("t", "echo", input={"messages": [{"role": "user", "content": "hi", "numbers": numbers}]})
    api.put_item(["sums"], "all", {"numbers": numbers})

    api.server.restart()

    thread = api.call("GET", "/threads/t")
    for holder in [thread["metadata"], thread["values"]["messages"][0], api.item(["sums"], "all")]:
        assert repr(holder["numbers"]) == repr(numbers)
    assert api.search(metadata={"big": 2**70}) == ["t"]
    assert api.search(metadata={"big": 2**70 + 1}) == []


@pytest.mark.parametrize("thread", ["a/b", "线程 一", "50%+?#&=", "search", "line\r\nx-injected: 1"])
def test_a_thread_id_is_any_text(api, thread):
    body = {"assistant_id": "echo", "if_not_exists": "create", "input": saying("hi")}
    response = api.send("POST", f"{thread_path(thread)}/runs/wait", body)

    assert "x-injected" not in response.headers
    assert api.call("GET", response.headers["content-location"])["thread_id"] == thread
    assert api.call("GET", thread_path(thread))["values"] == response.json()
    assert api.search() == [thread]


def test_a_secret_in_the_config_is_stored_nowhere(api, data):
    secret = "demo-secret-123"
    api.say("t", "hi", "chatbot", config={"configurable": {"api_key": secret, "topic": "ferries"}})
    api.say("t", "again", config={"configurable": {"topic": "trains"}})

    runs = api.call("GET", "/threads/t/runs")
    readable = [
        api.call("GET", "/threads/t"),
        api.state("t"),
        api.history("t"),
        runs,
        api.events("threads/t"),
    ]
    assert secret not in repr(readable)
    assert runs[-1]["kwargs"]["config"]["configurable"]["topic"] == "ferries"
    assert api.history("t", metadata={"topic": "ferries"}) == api.history("t")[3:]

    api.server.stop()
    assert files_holding(data, "ferries")
    assert not files_holding(data, secret)
    assert secret not in api.server.log()


@pytest.mark.parametrize(("graph", "answer"), [("echo", str), ("chatbot", reply_to)])
def test_64_concurrent_turns_on_one_thread_all_land(api, graph, answer):
    said = [f"turn {number}" for number in range(64)]

    replies = at_once(lambda text: texts(api.say("t", text, graph)), said)
    api.server.kill()
    api.server.start()

    stored = api.texts("t")
    assert sorted(stored[::2]) == sorted(said)
    assert stored[1::2] == [answer(text) for text in stored[::2]]
    for text, reply in zip(said, replies, strict=True):
        assert reply == stored[: stored.index(text) + 2]


def test_a_deleted_threads_id_starts_afresh_and_its_late_run_is_dropped(api, model):
    gate = model.hold()
    api.say("t", "old")
    old = id_of(api.state("t"))
    api.start_run("t", "chatbot", input=saying("late"))
    gate.wait_for(1)

    api.call("DELETE", "/threads/t")
    gate.open()
    api.say("t", "new", "chatbot")
    api.server.restart()

    assert api.texts("t") == ["new", reply_to("new")]
    assert len(api.history("t")) == 3
    assert len(api.call("GET", "/threads/t/runs")) == 1
    assert api.send("GET", f"/threads/t/state/{old}").status_code == 404


@pytest.mark.parametrize(("on_disconnect", "status"), [("cancel", "interrupted"), ("continue", "success")])
def test_a_client_that_leaves_chooses_what_becomes_of_its_run(api, model, on_disconnect, status):
    gate = model.hold()
    events = api.stream("t", "chatbot", input=saying("hi"), on_disconnect=on_disconnect)
    _, metadata = next(events)
    gate.wait_for(1)

    events.close()
    if on_disconnect == "continue":
        gate.open()

    api.join("t", metadata["run_id"])
    assert api.get_run("t", metadata["run_id"])["status"] == status
