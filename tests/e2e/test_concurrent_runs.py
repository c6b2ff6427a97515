"""Runs that meet on a thread, wait, are repeated, and are taken back."""

import pytest

from tests.e2e.api import at_once, echoed, saying, texts
from tests.e2e.files import files_holding
from tests.e2e.stand_ins import reply_to
from tests.e2e.waiting import wait_until

BEFORE = ["zero", reply_to("zero")]
TWO = ["two", reply_to("two")]


def statuses(api, thread: str = "t") -> list[str]:
    return [run["status"] for run in reversed(api.call("GET", f"/threads/{thread}/runs"))]


@pytest.mark.parametrize(
    ("strategy", "kept", "ends"),
    [
        ("reject", ["one", reply_to("one")], ["success"]),
        ("enqueue", ["one", reply_to("one"), *TWO], ["success", "success"]),
        ("interrupt", ["one", *TWO], ["interrupted", "success"]),
        ("rollback", TWO, ["success"]),
    ],
)
def test_a_second_run_on_a_busy_thread(api, model, strategy, kept, ends):
    api.say("t", "zero", "chatbot")
    gate = model.hold(lambda asked: asked.last_text == "one")

    def send(text: str):
        if text == "one":
            return list(api.stream("t", "chatbot", input=saying("one"), stream_mode="updates"))
        gate.wait_for()
        body = {"assistant_id": "chatbot", "input": saying("two"), "multitask_strategy": strategy}
        response = api.send("POST", "/threads/t/runs", body)
        gate.open()
        return response

    first_stream, second = at_once(send, ["one", "two"])
    assert second.status_code == (409 if strategy == "reject" else 200)
    if second.is_success:
        api.join("t", second.json()["run_id"])
    assert "two" not in str(first_stream)
    api.server.kill()
    api.server.start()
    assert api.texts("t") == BEFORE + kept
    assert statuses(api) == ["success", *ends]
    assert ("one" in str([texts(state["values"]) for state in api.history("t")])) == ("one" in kept)


def test_a_rollback_leaves_no_text_after_compaction(api, model, data):
    api.say("t", "zero", "chatbot")
    gate = model.hold()
    run = api.start_run("t", "chatbot", input=saying("a-regretted-message"))
    gate.wait_for()
    waiting = api.start_run("t", "echo", input=saying("next"))
    api.call("POST", f"/threads/t/runs/{run}/cancel?action=rollback")
    assert texts(api.join("t", waiting)) == BEFORE + echoed(["next"])
    api.compact()
    assert files_holding(data, "a-regretted-message") == []


def test_rolling_back_an_answer_asks_the_question_again(nested, model):
    asked = nested.say("t", "Knock", "greeter")["__interrupt__"]
    gate = model.hold()
    run = nested.start_run("t", "greeter", command={"resume": "Mallory"})
    gate.wait_for()
    nested.call("POST", f"/threads/t/runs/{run}/cancel?action=rollback")
    gate.open()
    assert nested.state("t")["interrupts"] == asked
    assert nested.call("GET", "/threads/t")["status"] == "interrupted"
    assert nested.run("t", "greeter", command={"resume": "Ada"})["name"] == "Ada"


def test_an_old_run_is_not_deleted_under_a_running_one(api, model):
    old = api.start_run("t", "echo", input=saying("old"))
    gate = model.hold()
    running = api.start_run("t", "chatbot", input=saying("new"))
    waiting = api.start_run("t", "echo", input=saying("waiting"))
    gate.wait_for()
    assert api.send("DELETE", f"/threads/t/runs/{old}").status_code == 409
    api.call("DELETE", f"/threads/t/runs/{waiting}")
    gate.open()
    api.join("t", running)
    api.call("DELETE", f"/threads/t/runs/{old}")
    assert statuses(api) == ["success"]


def test_bulk_cancel_goes_by_status(api, model):
    gate = model.hold()
    for thread in "ab":
        for _ in range(2):
            api.start_run(thread, "chatbot", input=saying("Hello"))
    gate.wait_for(2)
    api.call("POST", "/runs/cancel", {"status": "pending"})
    assert statuses(api, "a") == statuses(api, "b") == ["running", "interrupted"]
    api.call("POST", "/runs/cancel?action=rollback", {"status": "all", "thread_id": "a"})
    assert (statuses(api, "a"), api.search(status="busy")) == (["interrupted"], ["b"])
    assert api.send("POST", "/runs/cancel", {}).status_code == 422


def test_a_delayed_run_lets_others_pass_and_outlives_a_crash(api):
    late = api.call("POST", "/runs", {"assistant_id": "echo", "input": saying("x"), "after_seconds": 600})
    api.start_run("passed", "echo", input=saying("never"), after_seconds=600)
    assert texts(api.say("passed", "prompt")) == echoed(["prompt"])
    api.say("t", "prompt")
    soon = api.start_run("t", "echo", input=saying("delayed"), after_seconds=1.5)

    api.server.kill()
    api.server.start()
    wait_until(lambda: api.search(status="idle") == ["t"], "the delayed run")
    assert api.texts("t") == echoed(["prompt", "delayed"])
    ended = api.get_run("t", soon)
    assert ended["updated_at"] >= ended["not_before"]
    assert api.get_run(late["thread_id"], late["run_id"])["status"] == "pending"


def test_delayed_runs_with_rollback_debounce(api):
    for text, delay in [("a", 600), ("b", 600), ("c", 0.05)]:
        last = api.start_run(
            "t", "echo", input=saying(text), after_seconds=delay, multitask_strategy="rollback"
        )
    assert texts(api.join("t", last)) == echoed(["c"])
    assert statuses(api) == ["success"]


@pytest.mark.parametrize("path", ["/threads/t/runs", "/threads/t/runs/wait", "/runs", "/runs/wait"])
def test_an_idempotency_key_makes_one_run(api, model, path):
    def send(text: str = "Hello", key: str = "turn-7"):
        body = {"assistant_id": "chatbot", "input": saying(text), "if_not_exists": "create"}
        return api.send("POST", path, body, headers={"idempotency-key": key})

    places = {response.headers["content-location"] for response in at_once(lambda _: send(), range(4))}
    assert len(places) == 1
    api.call("GET", f"{min(places)}/join")
    api.server.kill()
    api.server.start()
    assert {send().headers["content-location"]} == places
    assert send("Another text").status_code == 409
    assert len(model.requests) == 1
    assert {send(key="turn-8").headers["content-location"]} != places


def test_a_batch_says_how_far_it_came(api):
    good = {"thread_id": "t", "assistant_id": "echo", "input": saying("a"), "if_not_exists": "create"}
    malformed = api.send("POST", "/runs/batch", [good, {"input": {}}])
    assert (malformed.status_code, api.search()) == (422, [])
    for _ in range(2):
        refused = api.send(
            "POST", "/runs/batch", [good, {"assistant_id": "eco"}], headers={"idempotency-key": "k"}
        )
        assert "run 1 of the batch" in refused.json()["message"]
    assert len(statuses(api)) == 1
