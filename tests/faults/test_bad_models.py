"""A model that hangs, drips or sends garbage fails its own run, and nothing else."""

import time
from collections.abc import Iterator

import pytest

from tests.e2e.api import saying, texts
from tests.e2e.stand_ins import reply_to

IMPATIENT = "[models.default]\ntimeout_seconds = 0.3\n"
PATIENT = "[models.default]\nbackoff_seconds = 0.001\n"
GARBAGE = {
    "nothing": b"",
    "a page": b"<html><body>Bad gateway</body></html>",
    "any bytes": bytes(range(256)) * 8,
    "half an answer": b'{"choices": [{"message": {"content": "Half',
    "not UTF-8": b'{"choices": [{"message": {"content": "\xff\xfe"}, "finish_reason": "stop"}]}',
    "the wrong shape": b'{"choices": 7}',
    "endless nesting": b"[" * 100_000,
    "half a stream": b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n',
}


def assert_only_the_run_failed(api, failure: dict, code: str) -> None:
    assert failure["__error__"]["error"] == code
    assert api.texts("t") == ["hi"]
    assert texts(api.say("t", "still here")) == ["hi", "still here", "still here"]


def test_a_model_that_hangs_holds_up_nobody_else_and_its_runs_can_be_cancelled(api, model):
    gate = model.hold(lambda request: request.last_text == "hang")
    hanging = {f"t{n}": api.start_run(f"t{n}", "chatbot", input=saying("hang")) for n in range(40)}
    gate.wait_for(len(hanging))

    assert texts(api.say("other", "hi", "chatbot")) == ["hi", reply_to("hi")]
    api.call("POST", f"/threads/t0/runs/{hanging['t0']}/cancel")
    assert texts(api.say("t0", "hi", "chatbot")) == ["hang", "hi", reply_to("hi")]
    api.server.stop()


def test_a_model_that_hangs_meets_the_deadline(start, model):
    api = start(settings=IMPATIENT)
    model.hold()

    assert_only_the_run_failed(api, api.try_run("t", "chatbot", input=saying("hi")), "timed_out")


def test_a_model_that_drips_meets_the_deadline_though_it_is_never_idle(start, model):
    def drip(body: bytes) -> Iterator[bytes]:
        for at in range(len(body)):
            yield body[at : at + 1]
            time.sleep(0.02)

    api = start(settings=IMPATIENT)
    model.answer_in_turn("drip " * 10_000)
    model.parts_of = drip

    assert_only_the_run_failed(api, api.try_run("t", "chatbot", input=saying("hi")), "timed_out")


@pytest.mark.parametrize("garbage", GARBAGE.values(), ids=GARBAGE)
def test_garbage_is_never_stored_as_an_answer(start, model, garbage):
    api = start(settings=PATIENT)
    model.answer = lambda _: (200, "application/json", "x" * len(garbage))
    model.parts_of = lambda _: [garbage]

    assert_only_the_run_failed(api, api.try_run("t", "chatbot", input=saying("hi")), "model_failed")
