"""Webhooks, sent to receivers of the tests' own on loopback."""

import pytest

from tests.e2e.api import echoed, saying, texts
from tests.e2e.stand_ins import Receiver, Refusal
from tests.e2e.waiting import wait_until


def test_a_webhook_brings_the_run_and_its_values(start, receiver, model):
    api = start(settings=receiver.settings + 'api_key_env = "HOOK_KEY"\n', env={"HOOK_KEY": "shared"})
    run = api.start_run("t", "echo", input=saying("Hello"), webhook=f"{receiver.url}/done?n=1")
    (sent,) = receiver.wait_for()
    assert (sent.path, sent.headers["authorization"]) == ("/done?n=1", "Bearer shared")
    assert sent.headers["idempotency-key"] == run
    assert texts(sent.body.pop("values")) == echoed(["Hello"])
    assert sent.body == api.get_run("t", run)

    model.script = lambda _: Refusal(400, "no")
    api.start_run("t", "chatbot", input=saying("Again"), webhook=receiver.url)
    assert receiver.wait_for(2)[1].body["error"]["error"] == "model_refused"


@pytest.mark.parametrize(("statuses", "attempts"), [([503, 429, 200], 3), ([500], 4), ([404], 1), ([307], 1)])
def test_only_passing_failures_are_retried_and_no_redirect_is_followed(start, receiver, statuses, attempts):
    api = start(settings=receiver.settings + "attempts = 4\n")
    receiver.statuses = statuses
    api.say(None, "Hello", webhook=f"{receiver.url}/hook")
    wait_until(lambda: api.search() == [], "the run's own thread to go, which waits for its webhook")
    assert [request.path for request in receiver.requests] == ["/hook"] * attempts
    assert ("gave up" in api.server.log()) == (statuses[-1] != 200)


def test_a_webhook_outlives_a_crash_and_its_run(start, receiver):
    api = start(settings=receiver.settings)
    gate = receiver.hold()
    run = api.start_run("t", "echo", input=saying("Hello"), webhook=receiver.url)
    gate.wait_for()
    api.call("DELETE", f"/threads/t/runs/{run}")
    api.server.kill()
    gate.open()
    api.server.start()
    first, second = receiver.wait_for(2)
    assert first.body == second.body


def test_a_retry_does_not_wait_for_the_next_run(start, receiver, model):
    api = start(settings=receiver.settings)
    receiver.statuses = [503, 503, 200]
    hooks, answers = receiver.hold(), model.hold()
    api.say("t", "Hello", webhook=receiver.url)
    running = api.start_run("t", "chatbot", input=saying("Slow"))
    answers.wait_for()
    hooks.open()
    receiver.wait_for(3)
    assert api.get_run("t", running)["status"] == "running"


def test_only_listed_hosts_are_accepted(start, receiver):
    api = start(settings=receiver.settings)
    with Receiver() as unlisted:
        listed = receiver.url.removeprefix("http://")
        disguised = f"http://{listed}@{unlisted.url.removeprefix('http://')}/"
        for url in [unlisted.url, disguised, f"https://{listed}", "/relative"]:
            body = {"assistant_id": "echo", "input": saying("Hello"), "webhook": url}
            assert api.send("POST", "/runs/wait", body).status_code == 422, url
        assert unlisted.requests == []


def test_no_host_is_listed_by_default(api, receiver):
    refused = api.send(
        "POST", "/runs", {"assistant_id": "echo", "input": saying("x"), "webhook": receiver.url}
    )
    assert (refused.status_code, "[webhooks]" in refused.json()["message"]) == (422, True)
