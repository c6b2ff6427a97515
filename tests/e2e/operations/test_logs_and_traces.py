"""What the log and errors hold, and where a trace's id goes."""

import json

import pytest

from tests.e2e.api import as_user, saying
from tests.e2e.credentials import ADMIN_KEY, LOCKED, SECRET, TOKENS, holding, new_key, token
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.stand_ins import Refusal, ToolCall
from tests.e2e.waiting import wait_until

CANARY = "canary7731"
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def entries(api, message: str) -> list[dict]:
    """Every whole line must be JSON."""
    lines = [json.loads(line) for line in api.server.log().split("\n")[:-1]]
    return [line for line in lines if line["message"].startswith(message)]


def test_the_most_detailed_log_holds_no_content_and_no_key(start, model, search, embedder, receiver):
    model.script = lambda asked: Refusal(400, f"cannot answer {asked.all_text}")
    embedder.answer = receiver.answer = search.answer = lambda _: (400, "text/plain", CANARY)
    env = {**LOCKED, **search.env, "RESPOOL__LOG__LEVEL": "debug", "OPENAI_API_KEY": f"sk-{CANARY}"}
    settings = TOKENS + embedder.settings() + receiver.settings + "attempts = 1\n"
    api = start("--graphs", EXAMPLE_GRAPHS, settings=settings, env=env)
    key, user_token = new_key(api, "service")["key"], token(CANARY)

    for client in (holding(api, credential, traceparent=CANARY) for credential in (key, user_token)):
        private = {"config": as_user(CANARY), "context": {CANARY: CANARY}, "metadata": {CANARY: CANARY}}
        client.say(CANARY, CANARY, webhook=f"{receiver.url}/{CANARY}", **private)
        assert CANARY in str(client.try_run(CANARY, "chatbot", input=saying(CANARY), config=as_user(CANARY)))
        client.put_item([CANARY], CANARY, {CANARY: CANARY})
        client.send("POST", "/v3/memories/add/", {"messages": CANARY, "user_id": CANARY})
        client.send("POST", "/respool/extract", {"schema": {"title": CANARY}, "messages": CANARY})
        client.send("POST", f"/threads/{CANARY}/runs?{CANARY}", CANARY.encode())
        client.send("GET", f"/{CANARY}")
    holding(api, CANARY).send("GET", f"/threads/{CANARY}")
    model.answer_in_turn(ToolCall("web_search", {"query": CANARY}), CANARY)
    holding(api, key).try_run(None, "search_agent", input=saying(CANARY))
    wait_until(lambda: entries(api, "gave up the webhook") and entries(api, "cannot embed"), "both to fail")
    api.server.stop()

    for secret in (CANARY, ADMIN_KEY, SECRET, key, user_token, "search-key"):
        assert secret not in api.server.log()
    assert {entry["kind"] for entry in entries(api, "an outside call")} == {"model", "tool", "embedder"}
    assert "/threads/*/runs/wait" in {entry["route"] for entry in entries(api, "a request ended")}
    assert all(entry.keys() >= {"time", "level"} for entry in entries(api, ""))


def test_a_models_host_is_in_the_log_and_in_no_error(api, model):
    address = model.url.removeprefix("http://")
    model.answer_in_turn(Refusal(400, f"{address} on 127.0.0.1 has no such model"))
    api.http.headers["traceparent"] = TRACE

    failure = api.try_run("t", "chatbot", input=saying("hi"))["__error__"]

    assert "has no such model" in failure["message"]
    assert "127.0.0.1" not in str([failure, api.events("threads/t")])
    [call], [run] = entries(api, "an outside call failed"), entries(api, "a run ended")
    assert (call["origin"], call["status"]) == (model.url, 400)
    assert (run["code"], run["traceparent"]) == ("model_refused", TRACE)


def test_a_trace_goes_to_models_and_tools_also_after_a_crash(examples, model, search):
    model.answer_in_turn(*[ToolCall("web_search", {"query": "news"})] * 2, "Done.")
    gate = model.hold()
    examples.http.headers["traceparent"] = TRACE
    run = examples.start_run("t", "search_agent", input=saying("hi"))
    del examples.http.headers["traceparent"]
    gate.wait_for(1)
    examples.server.kill()
    gate.open()
    examples.server.start()
    examples.join("t", run)

    assert [asked.headers["traceparent"] for asked in model.requests + search.requests] == [TRACE] * 4
    assert examples.get_run("t", run)["traceparent"] == TRACE
    examples.say("t", "again", "search_agent")
    assert "traceparent" not in model.requests[-1].headers


def test_each_run_of_a_batch_keeps_the_trace(api):
    runs = [{"assistant_id": "echo", "input": saying("hi")}] * 2
    queued = api.call("POST", "/runs/batch", runs, headers={"traceparent": TRACE, "idempotency-key": "k"})

    assert [run["traceparent"] for run in queued] == [TRACE] * 2
    assert len({run["run_id"] for run in queued}) == 2


def test_a_trace_is_read_as_the_standard_says(api):
    malformed = [TRACE.upper(), TRACE[:-1], f"{TRACE}-more", f"ff{TRACE[2:]}", f"01{TRACE[2:]}0"]
    without_ids = [f"00-{'0' * 32}{TRACE[35:]}", f"{TRACE[:36]}{'0' * 16}-01"]
    for given, kept in {**dict.fromkeys(malformed + without_ids), f"01{TRACE[2:]}-more": TRACE}.items():
        run = api.call("POST", "/runs", {"assistant_id": "echo", "input": {}}, headers={"traceparent": given})
        assert run.get("traceparent") == kept, given


@pytest.mark.parametrize("name", ["RESPOOL_WORKERS", "RESPOOL_LOG__LEVEL"])
def test_a_setting_with_one_underscore_is_pointed_out_and_other_variables_are_not(start, name):
    of_kubernetes = {"RESPOOL_PORT": "tcp://127.0.0.1:8123", "RESPOOL_SERVICE_HOST": "127.0.0.1"}
    api = start(env={name: "1", "RESPOOL_URL": "x", "RESPOOL_BUILD": "x", **of_kubernetes})

    assert [entry["message"].split()[0] for entry in entries(api, "RESPOOL_")] == [name]
