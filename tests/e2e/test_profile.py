"""The `profile` graph: what a user says on one thread is known on their next."""

import re

import pytest

from tests.e2e.api import as_user, at_once, saying, texts
from tests.e2e.stand_ins import Refusal, Request, ToolCall, adding, patching, reply_to

LANCE = {"user_name": "Lance", "user_location": "San Francisco", "interests": ["biking", "bakeries"]}


def is_extraction(request: Request) -> bool:
    return "The conversation:" in request.all_text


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


def test_the_first_extraction_creates_the_profile_and_later_ones_patch_it(api, model, store):
    answers = {
        "Hi, I am Lance": ToolCall("UserProfile", {"user_name": "Lance"}),
        "I bike around San Francisco": patching(
            "user_memory", adding("/user_location", "San Francisco"), adding("/interests/-", "biking")
        ),
        "我喜欢面包店": patching("user_memory", adding("/interests/-", "bakeries")),
    }
    for said, answer in answers.items():
        extract_as(model, lambda _, answer=answer: answer)
        messages = api.say("first", said, "profile", config=as_user("lance"))["messages"]

    first, second, third = extractions(model)
    assert [asked.tool_names for asked in (first, second, third)] == [
        ["UserProfile"],
        ["PatchDoc"],
        ["PatchDoc"],
    ]
    assert "San Francisco" in third.system
    assert "我喜欢面包店" in third.last_text
    assert "I bike" not in third.all_text
    assert profile_of(api, "lance") == LANCE

    ids = [message["id"] for message in messages]
    interests = store.history(["memory", "lance"], "user_memory", field="interests")
    assert [(change["value"], change["thread_id"], change["message_ids"]) for change in interests] == [
        (["biking", "bakeries"], "first", ids[4:]),
        (["biking"], "first", ids[2:4]),
    ]
    [named] = store.history(["memory", "lance"], "user_memory", field="/user_name")
    assert (named["value"], named["message_ids"]) == ("Lance", ids[:2])
    newest = store.history(["memory", "lance"], "user_memory", field="user_location", limit=1)
    assert [change["message_ids"] for change in newest] == [ids[2:4]]


def test_every_message_of_a_longer_input_is_read(api, model):
    api.run("first", "profile", input={"messages": ["I am Lance", "I bike"]}, config=as_user("lance"))

    assert "I am Lance" in extractions(model)[0].last_text


def test_a_fork_is_read_from_where_it_branches(api, model):
    api.say("first", "I am Lance", "profile", config=as_user("lance"))
    branching = api.state("first")["checkpoint"]
    api.say("first", "I like tea", "profile", config=as_user("lance"))
    api.say("first", "I like coffee", "profile", config=as_user("lance"), checkpoint=branching)

    assert "coffee" in extractions(model)[-1].last_text
    assert "I am Lance" not in extractions(model)[-1].last_text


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
    gate.open()
    api.server.start()
    gate.wait_for(2)  # before any client has spoken to the new process

    assert texts(api.join("first", run)) == ["I am Lance", reply_to("I am Lance")]
    assert profile_of(api, "lance") == LANCE
    assert puts_for(api, "lance") == 1
    assert [is_extraction(request) for request in model.requests] == [False, True, True]


def test_fifty_threads_update_one_profile_across_a_kill_and_each_update_lands_once(api, model):
    def append_the_hobby(request: Request) -> ToolCall:
        hobby = re.search(r"hobby-\d+", request.last_text).group()
        if request.tool_names == ["UserProfile"]:
            return ToolCall("UserProfile", {"interests": [hobby]})
        return patching("user_memory", adding("/interests/-", hobby))

    def hold_after(count: int):
        return model.hold(lambda request: is_extraction(request) and len(extractions(model)) > count)

    extract_as(model, append_the_hobby)
    gate = hold_after(10)
    hobbies = [f"hobby-{number}" for number in range(50)]
    runs = at_once(lambda h: api.start_run(h, "profile", input=saying(h), config=as_user("lance")), hobbies)
    for count in (25, 35):
        gate.wait_for(1)
        gate.pass_one()  # so that the kill races with a commit
        api.server.kill()
        gate.open()  # for a request that the dead server may have left there
        gate = hold_after(count)
        api.server.start()
    assert 0 < len(profile_of(api, "lance")["interests"]) < 50
    gate.open()

    for hobby, run in zip(hobbies, runs, strict=True):
        assert texts(api.join(hobby, run)) == [hobby, reply_to(hobby)]
    assert sorted(profile_of(api, "lance")["interests"]) == sorted(hobbies)
    assert puts_for(api, "lance") == 50


def test_what_an_outage_kept_from_one_job_is_read_by_the_next(start, model):
    api = start(settings="[models.default]\nattempts = 1")
    extract_as(model, lambda _: Refusal(503, "down"))
    ended = api.try_run("first", "profile", input=saying("I am Lance"), config=as_user("lance"))
    assert ended["__error__"]["error"] == "model_failed"

    extract_as(model, lambda _: ToolCall("UserProfile", LANCE))
    api.say("first", "I like tea", "profile", config=as_user("lance"))

    assert "I am Lance" in extractions(model)[-1].last_text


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
