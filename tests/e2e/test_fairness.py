"""One user's flood neither starves nor locks out another. The tests go by order, not by time."""

import json
import resource
import selectors
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.e2e.api import as_user, saying, texts
from tests.e2e.files import limit
from tests.e2e.stand_ins import reply_to
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until

CALLS_AT_ONCE = 2


@pytest.fixture
def api(start):
    return start(settings=f"[models.default]\nconcurrency = {CALLS_AT_ONCE}\n")


def queue_for_the_model(api, thread: str, user: str) -> str:
    run = api.start_run(thread, "chatbot", input=saying(user), config=as_user(user))
    wait_until(lambda: api.texts(thread), "the run to reach its model node")
    return run


def test_a_quiet_user_does_not_wait_behind_a_flood(api, model):
    gate = model.hold()
    runs = {f"flood-{number}": queue_for_the_model(api, f"flood-{number}", "flood") for number in range(40)}
    runs["quiet"] = queue_for_the_model(api, "quiet", "quiet")
    gate.wait_for(CALLS_AT_ONCE)
    assert len(model.requests) == CALLS_AT_ONCE

    # Two users take turns, so one of the next two places is the quiet one's.
    for freed in (1, 2):
        gate.pass_one()
        gate.wait_for(CALLS_AT_ONCE + freed)
    assert "quiet" in [request.last_text for request in gate.arrived]

    gate.open()
    for thread, run in runs.items():
        assert len(texts(api.join(thread, run))) == 2


def test_a_full_thread_refuses_more_runs_until_it_drains(api, model):
    gate = model.hold()
    api.start_run("t", "chatbot", input=saying("first"))
    for _ in range(limit("kMaxRunsPerThread") - 1):
        last = api.start_run("t", "echo", input=saying("queued"))

    refused = api.send("POST", "/threads/t/runs", {"assistant_id": "echo", "input": saying("refused")})

    assert (refused.status_code, refused.json()["code"]) == (429, "overloaded")
    assert int(refused.headers["retry-after"]) >= 1
    gate.open()
    api.join("t", last)
    stored = texts(api.say("t", "room again"))
    assert len(stored) == 2 * (limit("kMaxRunsPerThread") + 1)
    assert "refused" not in stored


def test_a_user_past_their_share_is_refused_while_another_is_served(api, model):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gate = model.hold()
    body = {
        "assistant_id": "chatbot",
        "if_not_exists": "create",
        "input": saying("hi"),
        "config": as_user("flood"),
    }

    with ExitStack() as opened, selectors.DefaultSelector() as waiting:
        for number in range(limit("kMaxRequestsPerSubject") + 1):
            connection = HTTPConnection(urlsplit(api.server.url).netloc, timeout=PATIENCE_SECONDS)
            opened.enter_context(closing(connection))
            connection.request("POST", f"/threads/flood-{number}/runs/wait", json.dumps(body))
            waiting.register(connection.sock, selectors.EVENT_READ, connection)

        [(answered, _)] = waiting.select(PATIENCE_SECONDS)
        waiting.unregister(answered.fileobj)
        refused = answered.data.getresponse()
        assert (refused.status, json.load(refused)["code"]) == (429, "overloaded")
        assert int(refused.headers["retry-after"]) >= 1
        assert texts(api.say("quiet", "hello", config=as_user("quiet"))) == ["hello", "hello"]

        gate.open()
        for admitted in waiting.get_map().values():
            assert texts(json.load(admitted.data.getresponse())) == ["hi", reply_to("hi")]
    assert texts(api.say("later", "hello", config=as_user("flood"))) == ["hello", "hello"]
