"""SIGTERM lets work finish."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.api import Api, saying, texts
from tests.e2e.stand_ins import ToolCall, reply_to
from tests.e2e.streams.frames import run_events, subscribe, tokens
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until


@pytest.fixture
def api(start) -> Api:
    """It would outlast the tests' patience if it waited out its drain."""
    return start(env={"RESPOOL__DRAIN_SECONDS": str(10 * PATIENCE_SECONDS)})


def begin_drain(api: Api) -> None:
    os.kill(api.server.pid, signal.SIGTERM)
    wait_until(lambda: api.send("GET", "/ok").status_code == 503, "the server to say that it is not ready")


def test_runs_finish_for_their_clients_and_new_ones_are_refused(api, model):
    gate = model.hold()
    with ThreadPoolExecutor() as pool, run_events(api, "chatbot", stream_mode="messages-tuple") as events:
        waiting = pool.submit(api.say, "waits", "hi", "chatbot")
        background = api.start_run("background", "chatbot", input=saying("hi"))
        gate.wait_for(3)
        begin_drain(api)

        refused = api.send("POST", "/runs/wait", {"assistant_id": "echo", "input": saying("new")})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        api.put_item(["notes"], "n", {"text": "still served"})
        gate.open()
        assert texts(waiting.result()) == ["hi", reply_to("hi")]
        assert "".join(tokens(list(events))) == reply_to("hi")
    api.server.await_exit()

    api.server.start()
    assert api.get_run("background", background)["status"] == "success"
    assert len(model.requests) == 3


def test_a_request_that_is_no_run_is_answered_too(api, model):
    model.answer_in_turn(ToolCall("Note", {}))
    gate = model.hold()
    with ThreadPoolExecutor() as pool:
        body = {"schema": {"title": "Note"}, "messages": ["hi"]}
        extracting = pool.submit(api.send, "POST", "/respool/extract", body)
        gate.wait_for(1)
        begin_drain(api)
        wait_until(lambda: api.send("GET", "/info").status_code == 503, "new requests to be refused")
        gate.open()
        assert extracting.result().status_code == 200
    api.server.await_exit()


def test_subscriptions_and_delayed_runs_do_not_hold_it_up(api):
    api.start_run("t", "echo", input=saying("later"), after_seconds=3600)
    with subscribe(api):
        api.server.stop()


@pytest.mark.parametrize(("ending", "seconds"), [(signal.SIGTERM, "0.1"), (signal.SIGINT, "600")])
def test_a_run_that_outlasts_it_goes_on_after_the_next_start(start, model, ending, seconds):
    api = start(env={"RESPOOL__DRAIN_SECONDS": seconds})
    gate = model.hold()
    run = api.start_run("t", "chatbot", input=saying("hi"))
    gate.wait_for(1)

    api.server.stop(ending)
    gate.open()
    api.server.start()

    assert texts(api.join("t", run)) == ["hi", reply_to("hi")]
