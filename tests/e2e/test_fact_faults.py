"""Faults that other memory libraries are known for. The model and the embedder are scripted stand-ins."""

import json
import math
import re

import pytest

from tests.e2e.api import at_once
from tests.e2e.facts import Facts, events, forgetting, memories, remembering, updating
from tests.e2e.stand_ins import Refusal, ToolCall, WordEmbedder
from tests.e2e.store import now


def said(*texts: str) -> list[dict]:
    return [{"role": "user", "content": text} for text in texts]


def test_deleting_all_of_a_user_leaves_none_of_theirs_and_all_of_the_others(facts, api):
    facts.add(said(*(f"note {n}" for n in range(250))), infer=False)
    facts.add(said("note a", "note b", "note c"), infer=False, user_id="u2")
    assert api.send("DELETE", "/v1/memories/").status_code == 422
    assert api.call("DELETE", "/v1/memories/?user_id=u1")["count"] == 250
    assert facts.all() == facts.search("note") == []
    assert len(facts.all({"user_id": "u2"})) == len(facts.search("note", {"user_id": "u2"})) == 3


@pytest.mark.parametrize("infer", [True, False])
def test_one_text_sent_many_times_at_once_is_one_memory(facts, model, infer):
    model.answer_in_turn(remembering("I keep bees"))
    at_once(lambda _: facts.add("I keep bees", infer=infer), range(20))
    [only] = facts.all()
    facts.add("I keep bees", infer=infer)
    facts.add("I keep bees", infer=infer, user_id="u2")
    assert facts.all() == [only]
    assert [change["event"] for change in facts.history(only["id"])] == ["ADD"]
    assert facts.texts({"user_id": "u2"}) == ["I keep bees"]


def test_a_model_that_forgets_a_fact_and_adds_it_again_changes_nothing(facts, model):
    kept = facts.note("Keeps bees")
    model.answer_in_turn(remembering({"action": "forget", "id": 0}, "keeps  bees."))
    assert events(facts.add("I keep bees")) == []
    assert [memory["id"] for memory in facts.all()] == [kept]


def test_a_changed_fact_replaces_the_old_one_which_stays_in_history(facts, model):
    model.answer_in_turn(remembering("Desk is on floor 2"))
    facts.add("My desk is on floor 2")
    earlier = now()
    model.script = lambda asked: remembering(updating(asked, "Desk is on floor 2", "Desk is on floor 5"))
    [change] = facts.add("My desk has moved to floor 5")["results"]
    assert (change["event"], change["previous_memory"]) == ("UPDATE", "Desk is on floor 2")
    assert memories(facts.search("Where is the desk?")) == ["Desk is on floor 5"]
    assert memories(facts.search("Where is the desk?", as_of=earlier)) == ["Desk is on floor 2"]
    assert [
        (row["old_memory"], row["new_memory"], row["input"][0]["content"])
        for row in facts.history(change["id"])
    ] == [
        (None, "Desk is on floor 2", "My desk is on floor 2"),
        ("Desk is on floor 2", "Desk is on floor 5", "My desk has moved to floor 5"),
    ]


def test_a_model_cannot_delete_what_it_was_not_shown(facts, model):
    facts.note("Likes rye bread")
    others = facts.note("Likes figs", user_id="u2")
    model.answer_in_turn(
        remembering("Likes plums", {"action": "forget", "id": others}, {"action": "forget", "id": 7})
    )
    reply = facts.add("I also like plums")
    assert events(reply) == [("ADD", "Likes plums")]
    assert ["not shown" in warning for warning in reply["warnings"]] == [True, True]
    assert facts.texts() == ["Likes rye bread", "Likes plums"]
    assert facts.texts({"user_id": "u2"}) == ["Likes figs"]


def test_an_update_of_an_unknown_fact_is_kept_as_an_add(facts, model):
    model.answer_in_turn(remembering({"action": "update", "id": 3, "text": "Likes plums"}))
    reply = facts.add("I like plums")
    assert events(reply) == [("ADD", "Likes plums")]
    assert "added instead" in reply["warnings"][0]


def test_system_text_tool_output_and_recalled_memories_are_not_the_users_words(facts, model):
    model.answer_in_turn(remembering("Likes rye bread"))  # a model that parrots what it reads
    exchange = [
        {"role": "system", "content": "You are a baker's assistant."},
        {"role": "tool", "content": "The oven is hot."},
        {"role": "assistant", "content": "I remember: Likes rye bread."},
        {"role": "user", "content": "thanks"},
    ]
    for _ in range(20):
        facts.add(exchange)
    assert facts.all() == []
    assert not any("baker" in asked.all_text or "oven" in asked.all_text for asked in model.requests)


def test_a_yes_to_the_assistants_question_is_the_users_word(facts, model):
    model.answer_in_turn(remembering("喜欢喝茶", "住在里昂"))
    facts.add([{"role": "assistant", "content": "我记得你住在里昂。你喜欢喝茶吗？"}, *said("是的")])
    assert facts.texts() == ["喜欢喝茶"]


def test_every_fact_names_the_message_that_it_came_from(facts, model):
    model.answer_in_turn(remembering("Keeps bees", "Lives in Lyon"))
    messages = [
        {"id": "first", "role": "user", "content": "I live in Lyon"},
        {"id": "reply", "role": "assistant", "content": "Lyon is good for keeping bees."},
        {"id": "second", "role": "user", "content": "I do keep bees"},
    ]
    reply = facts.add(messages)
    assert [(m["memory"], m["message_ids"], m["event_id"]) for m in facts.all()] == [
        ("Keeps bees", ["second"], reply["event_id"]),
        ("Lives in Lyon", ["first"], reply["event_id"]),
    ]


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("Likes tea", "```json\n%s\n```"),
        ("Likes tea", '<think>Perhaps {"facts": ["Likes {coffee}"]}, or {</think>\n%s'),
        ("Likes tea", "Here is what I found. %s I hope that helps."),
        ("Writes ``` around code", "```json\n%s\n```"),
    ],
)
def test_a_fact_is_found_in_whatever_the_model_writes_around_it(facts, model, text, frame):
    model.answer_in_turn(frame % json.dumps({"facts": [{"action": "add", "text": text}]}))
    facts.add("Something about me")
    assert facts.texts() == [text]


@pytest.mark.parametrize(
    "answer",
    [
        Refusal(429, "slow down"),
        '{"facts": [{"action": "add", "text": "Keeps bees"}, {"action": "add", "te',
        ToolCall("remember", '{"facts": ["Keeps bees", "Li'),
        "I could not say.",
        '{"error": "no"}',
    ],
)
def test_a_failed_add_is_an_error_and_its_input_is_kept_for_a_retry(start, model, answer):
    settings = f'[models.default]\nbase_url = "{model.url}/v1"\nmodel = "scripted"\nattempts = 1\n'
    facts = Facts(start(settings=settings))
    model.answer_in_turn(answer)
    refused = facts.try_add("I keep bees")
    assert refused.status_code >= 500
    event_id = refused.json()["event_id"]
    event = facts.event(event_id)
    assert (event["status"], event["payload"]["messages"][0]["content"]) == ("FAILED", "I keep bees")
    assert facts.all() == []

    model.answer_in_turn(remembering("Keeps bees"))
    facts.api.call("POST", f"/respool/jobs/{event_id}/retry")
    assert facts.texts() == ["Keeps bees"]
    model.answer_in_turn(remembering())
    assert facts.add("Hello")["status"] == "SUCCEEDED"


def test_a_retried_add_does_not_take_back_what_later_adds_corrected(facts, model):
    facts.note("Has a cat")
    facts.note("Drinks tea")
    model.answer_in_turn("I could not say.")
    failed = facts.try_add("I live in Oslo with my cat and bees, and drink coffee").json()["event_id"]
    model.script = lambda asked: remembering(forgetting(asked, "Has a cat"), "Lives in Rome")
    facts.add("I have moved to Rome, and have no cat now")

    model.script = lambda asked: remembering(
        updating(asked, "Lives in Rome", "Lives in Oslo"),
        updating(asked, "Drinks tea", "Drinks coffee"),
        "Has a cat",
        "Keeps bees",
    )
    retried = facts.api.call("POST", f"/respool/jobs/{failed}/retry")

    assert sorted(facts.texts()) == ["Drinks coffee", "Keeps bees", "Lives in Rome"]
    assert ["overruled" in warning for warning in retried["report"]["warnings"]] == [True, True]


def test_an_answer_that_cannot_be_read_gets_a_second_try(facts, model):
    model.answer_in_turn('{"facts": ["Keeps', remembering("Keeps bees"))
    assert events(facts.add("I keep bees")) == [("ADD", "Keeps bees")]
    assert "cut off" in model.requests[1].system


def test_no_fact_is_stored_unless_all_can_be_embedded(start, model, embedder):
    facts = Facts(start(settings=embedder.settings()))
    model.answer_in_turn(remembering("Keeps bees", "Likes plums", "Rides the tram"))
    embedder.refused = {"Likes plums"}
    refused = facts.try_add("Three things about me")
    assert (refused.status_code, refused.json()["status"]) == (502, "FAILED")
    assert facts.all() == []

    embedder.refused = set()
    embedder.texts.clear()
    facts.api.call("POST", f"/respool/jobs/{refused.json()['event_id']}/retry")
    assert memories(facts.search("plums", top_k=1, mode="vector")) == ["Likes plums"]
    assert embedder.texts.count("Likes plums") == 1


def test_an_update_of_the_text_keeps_all_else(facts):
    before = facts.get(
        facts.note("Keeps the jam on a shelf", metadata={"shelf": "B", "level": 2}, run_id="r")
    )
    after = facts.update(before["id"], text="Keeps the honey on a shelf")
    for key in ("id", "user_id", "run_id", "metadata", "created_at"):
        assert after[key] == before[key]
    assert after["updated_at"] > before["updated_at"]
    assert memories(facts.search("honey", mode="keyword")) == ["Keeps the honey on a shelf"]
    assert facts.search("jam", mode="keyword") == []


def test_both_bounds_of_a_filter_apply_before_the_limit(facts, api):
    for level in (1, 5, 9):
        facts.note(f"A distant shelf, number {level}", metadata={"level": level})
    facts.add(said(*(f"red mug {n}" for n in range(200))), infer=False, metadata={"level": 0})
    between = [{"metadata": {"level": {"gte": 3}}}, {"metadata": {"level": {"lte": 7}}}]
    for filters in ({"AND": between}, {"metadata": {"level": {"gte": 3, "lte": 7}}}):
        found = facts.search("red mug", {"user_id": "u1", **filters}, top_k=3)
        assert memories(found) == ["A distant shelf, number 5"]
    unknown = {"query": "red mug", "filters": {"user_id": "u1", "metadata": {"level": {"between": [3, 7]}}}}
    refused = api.send("POST", "/v3/memories/search/", unknown)
    assert (refused.status_code, "between" in refused.json()["detail"]) == (422, True)


def test_an_embedder_that_changes_its_dimensions_fails_adds_and_searches(start, model, embedder):
    embedder.dimensions = 8
    facts = Facts(start(settings=embedder.settings()))
    facts.note("Keeps bees")
    embedder.dimensions = 12
    model.answer_in_turn(remembering("Likes plums"))
    search = {"query": "bees", "filters": {"user_id": "u1"}}
    for refused in (
        facts.try_add("I like plums"),
        facts.try_add("I like plums", infer=False),
        facts.try_add("I like plums", user_id="new"),
        facts.api.send("POST", "/v3/memories/search/", search),
    ):
        assert refused.is_error
        assert {"8", "12"} <= set(re.findall(r"\w+", refused.json()["detail"].partition("The messages")[0]))
    embedder.dimensions = 8
    assert facts.texts() == memories(facts.search("bees")) == ["Keeps bees"]


@pytest.mark.parametrize("timestamp", [1615377600, "2021-03-10", "2021-03-10T01:00:00+08:00"])
@pytest.mark.parametrize(
    "fact",
    [
        "Repainted the shed yesterday",
        {"text": "Repainted the shed", "date": "2021-03-09"},
        "昨天重新粉刷了棚子",
    ],
)
def test_yesterday_is_the_day_before_the_conversation(facts, model, timestamp, fact):
    model.answer_in_turn(remembering(fact))
    facts.add("I repainted the shed yesterday", timestamp=timestamp)
    assert "2021-03-10 (Wednesday)" in model.requests[0].last_text
    assert now()[:10] not in model.requests[0].all_text
    assert [memory["date"] for memory in facts.all()] == ["2021-03-09"]


def test_facts_keep_their_language_and_are_found_by_its_keywords(facts, model):
    texts = ["我每周六去图书馆", "毎朝緑茶を飲みます", "I ride the tram"]
    for text in texts:
        model.answer_in_turn(remembering(text))
        facts.add(text)
        assert "in the language of the message" in model.requests[0].system
        assert text in model.requests[0].last_text
    assert memories(facts.search("图书馆", mode="keyword")) == texts[:1]
    assert memories(facts.search("緑茶", keyword_search=True))[0] == texts[1]


def test_history_outlives_a_deletion_and_a_restart(facts, api):
    mug = facts.note("Uses a red mug")
    facts.update(mug, text="Uses a blue mug")
    facts.delete(mug)
    api.server.kill()
    api.server.start()
    history = facts.history(mug)
    assert [(row["event"], row["old_memory"], row["new_memory"]) for row in history] == [
        ("ADD", None, "Uses a red mug"),
        ("UPDATE", "Uses a red mug", "Uses a blue mug"),
        ("DELETE", "Uses a blue mug", None),
    ]
    times = [row["created_at"] for row in history]
    assert times == sorted(set(times))


@pytest.mark.parametrize("mode", ["vector", "hybrid"])
def test_a_threshold_is_a_similarity_and_higher_is_closer(start, mode):
    cosines = {"query": 1, "far": 0.1, "near": 0.95, "middling": 0.6}

    class Angles(WordEmbedder):
        def vector(self, text: str) -> list:
            return [cosines[text], math.sqrt(1 - cosines[text] ** 2)]

    with Angles() as embedder:
        facts = Facts(start(settings=embedder.settings()))
        for text in ("far", "near", "middling"):
            facts.note(text)
        found = facts.search("query", threshold=0.5, mode=mode)
    assert memories(found) == ["near", "middling"]
    assert [memory["score"] for memory in found] == pytest.approx([0.95, 0.6], abs=0.01)
