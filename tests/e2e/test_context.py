"""Runtime context reaches the prompt of its own run, and neither the next run, the disk nor the log."""

from tests.e2e.api import saying, texts
from tests.e2e.files import files_holding
from tests.e2e.stand_ins import Refusal, reply_to

CANARY = "Alice-canary-5d1e"
VIP = {"username": CANARY, "membership_level": "VIP"}


def assert_canary_is_nowhere(api, data) -> None:
    readable = [api.history("t"), api.call("GET", "/threads/t/runs"), api.events("threads/t")]
    assert CANARY not in repr(readable)
    api.server.stop()
    assert files_holding(data, "my question")
    assert not files_holding(data, CANARY)
    assert CANARY not in api.server.log()


def test_context_lasts_for_one_run(examples, model, data):
    examples.say("t", "my question", "membership", context=VIP)
    examples.say("t", "another", "membership")

    with_context, without = model.requests
    assert CANARY in with_context.system
    assert "VIP" in with_context.system
    assert CANARY not in without.all_text
    assert "VIP" not in without.all_text
    assert_canary_is_nowhere(examples, data)


def test_context_quoted_in_a_models_error_is_not_stored(examples, model, data):
    model.script = lambda request: Refusal(400, f"bad prompt: {request.system}")

    failure = examples.try_run("t", "membership", input=saying("my question"), context=VIP)["__error__"]

    assert "bad prompt" in failure["message"]
    assert_canary_is_nowhere(examples, data)


def test_a_run_that_lost_its_context_stops_and_can_be_resumed_with_it(examples, model, data):
    gate = model.hold()
    run = examples.start_run("t", "membership", input=saying("my question"), context=VIP)
    gate.wait_for(1)

    examples.server.kill()
    gate.open()
    examples.server.start()

    assert examples.join("t", run)["__error__"]["error"] == "context_lost"
    assert examples.get_run("t", run)["status"] == "error"
    assert len(model.requests) == 1

    assert texts(examples.run("t", "membership", context=VIP)) == ["my question", reply_to("my question")]
    assert model.requests[1].body["messages"] == model.requests[0].body["messages"]
    assert_canary_is_nowhere(examples, data)
