"""The `profile` graph: what a user says on one thread is known on their next."""

import pytest

from tests.e2e.api import as_user, at_once, saying, texts
from tests.e2e.stand_ins import Refusal, Request, ToolCall, reply_to

LANCE = {"user_name": "Lance", "user_location": "San Francisco", "interests": ["biking", "bakeries"]}


def is_extraction(request: Request) -> bool:
    return request.tool_names == ["UserProfile"]


def extract_as(model, answer) -> None:
    """Scripts the answer to each extraction. Chat goes on as usual."""
    model.script = lambda asked: answer(asked) if is_extraction(asked) else reply_to(asked.last_text)


def extractions(model) -> list[Request]:
    return [request for request in model.requests if is_extraction(request)]


def last_chat(model) -> Request:
    return [request for request in model.requests if not is_extraction(request)][-1]


def profile_of(api, user: str) -> dict | None:
    return api.item(["memory", user], "user_memory")


def puts_for(api, user: str) -> int:
    return [event["type"] for event in api.events(f"namespaces/memory.{user}")].count("item_put")


@pytest.fixture(autouse=True)
def extracts_lance(model):
    extract_as(model, lambda _: ToolCall("UserProfile", LANCE))


def test_extraction_is_one_forced_call_that_is_shown_the_conversation(api, model):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))

    [extraction] = extractions(model)
    assert "I am Lance" in extraction.all_text
    assert extraction.body["tool_choice"] == "required"
    assert set(extraction.body["tools"][0]["function"]["parameters"]["properties"]) == set(LANCE)
    assert profile_of(api, "lance") == LANCE


def test_a_new_thread_is_sent_the_profile_after_a_restart(api, model):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))
    api.server.restart()
    api.say("second", "Where should I go?", "profile", config=as_user("lance"))

    asked = last_chat(model)
    assert asked.turns == [("user", "Where should I go?")]
    for fact in ["Lance", "San Francisco", "biking", "bakeries"]:
        assert fact in asked.system


def test_a_later_extraction_is_shown_the_stored_profile_and_replaces_it(api, model):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))
    moved = {**LANCE, "user_location": "北京"}
    extract_as(model, lambda _: ToolCall("UserProfile", moved))
    api.say("second", "我搬到北京了", "profile", config=as_user("lance"))

    assert "San Francisco" in extractions(model)[-1].all_text
    assert profile_of(api, "lance") == moved


def test_another_user_knows_nothing(api, model):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))
    model.requests.clear()
    extract_as(model, lambda _: ToolCall("UserProfile", {**LANCE, "user_name": "Ada"}))
    api.say("other", "Who am I?", "profile", config=as_user("ada"))

    assert len(model.requests) == 2
    assert not [request for request in model.requests if "Lance" in request.all_text]
    assert profile_of(api, "lance") == LANCE


def test_a_run_with_no_user_is_told_to_name_one(api):
    failure = api.try_run("first", "profile", input=saying("I am Lance"))["__error__"]

    assert "user_id" in failure["message"]


def test_extraction_cut_off_by_a_kill_lands_once(api, model):
    gate = model.hold(is_extraction)
    run = api.start_run("first", "profile", input=saying("I am Lance"), config=as_user("lance"))
    gate.wait_for(1)
    assert profile_of(api, "lance") is None

    api.server.kill()
    api.server.start()
    gate.wait_for(2)  # before any client has spoken to the new process
    gate.open()

    assert texts(api.join("first", run)) == ["I am Lance", reply_to("I am Lance")]
    assert profile_of(api, "lance") == LANCE
    assert puts_for(api, "lance") == 1
    assert [is_extraction(request) for request in model.requests] == [False, True, True]


def test_extractions_from_concurrent_threads_build_on_each_other(api, model):
    hobbies = ["archery", "birding", "curling", "diving", "etching", "fencing"]

    def every_hobby_shown(request: Request) -> ToolCall:
        return ToolCall("UserProfile", {**LANCE, "interests": [h for h in hobbies if h in request.all_text]})

    extract_as(model, every_hobby_shown)
    at_once(lambda hobby: api.say(hobby, f"I like {hobby}", "profile", config=as_user("lance")), hobbies)

    assert profile_of(api, "lance")["interests"] == hobbies


@pytest.mark.parametrize(
    "answer",
    [
        ToolCall("UserProfile", {**LANCE, "interests": "biking"}),
        ToolCall("UserProfile", {**LANCE, "user_name": 7}),
        ToolCall("SomethingElse", {"user_name": "Nobody"}),
        "I would rather not.",
        Refusal(400, "no tools here"),
    ],
    ids=["text for a list", "number for text", "another tool", "no call", "refusal"],
)
def test_an_invalid_profile_is_reported_and_never_stored(api, model, answer):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))
    extract_as(model, lambda _: answer)

    ended = api.try_run("first", "profile", input=saying("I like tea"), config=as_user("lance"))

    assert ended["__error__"]["error"] in ("extraction_failed", "model_refused")
    assert profile_of(api, "lance") == LANCE
    assert puts_for(api, "lance") == 1
    assert api.texts("first")[-2:] == ["I like tea", reply_to("I like tea")]
