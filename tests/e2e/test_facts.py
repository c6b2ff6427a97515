"""Adds, scopes, filters, ranking and relations. The model is a scripted stand-in."""

import json

import pytest

from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.facts import Facts, events, forgetting, memories, relating, remembering, triples, updating
from tests.e2e.files import limit
from tests.e2e.stand_ins import ToolCall
from tests.e2e.store import Store, now
from tests.e2e.waiting import wait_until


@pytest.mark.parametrize(
    "exchange",
    [
        "User: I keep bees\nAssistant: Bees are fine",
        "User: I keep bees Assistant: Bees are fine",
        "System: Be brief\r\nhuman: I keep bees\r\nTool: 12 hives\r\nAI: Bees are fine\r\n",
        "用户：I keep bees\n助手：Bees are fine",
    ],
)
def test_a_whole_exchange_in_one_string_is_taken_apart(facts, model, exchange):
    model.answer_in_turn(remembering("Keeps bees"))
    assert events(facts.add(exchange)) == [("ADD", "Keeps bees")]
    [asked] = model.requests
    assert asked.last_text.endswith('New messages:\nuser: "I keep bees"\nassistant: "Bees are fine"')


@pytest.mark.parametrize(
    "answer",
    [
        '{"facts": ["Keeps bees"]}',
        '["Keeps bees"]',
        '{"memory": [{"id": "0", "text": "Keeps bees", "event": "ADD"}, {"id": "1", "event": "NONE"}]}',
        '{"add": ["Keeps bees"], "forget": []}',
        '{"name": "remember", "arguments": {"facts": [{"fact": "Keeps bees"}]}}',
        ToolCall("remember", {"facts": '["Keeps bees"]'}),
        [remembering("Keeps bees"), remembering("Keeps bees")],
    ],
)
def test_the_ways_in_which_a_model_may_answer(facts, model, answer):
    model.answer_in_turn(answer)
    assert events(facts.add("I keep bees")) == [("ADD", "Keeps bees")]


def test_an_add_is_one_commit_which_can_be_undone(facts, model):
    facts.note("Is a nurse", metadata={"kept": 1})
    facts.note("Has a tortoise")
    model.script = lambda asked: remembering(
        "Keeps bees", updating(asked, "Is a nurse", "Is a pilot"), forgetting(asked, "Has a tortoise")
    )
    reply = facts.add("I fly planes now, the tortoise is gone, and I keep bees", metadata={"new": 2})
    assert events(reply) == [("UPDATE", "Is a pilot"), ("DELETE", "Has a tortoise"), ("ADD", "Keeps bees")]
    assert len(model.requests) == 1
    assert [memory["metadata"] for memory in facts.all()] == [{"kept": 1, "new": 2}, {"new": 2}]
    last_record = facts.api.call("GET", "/respool/namespaces/_facts.user.u1/events")[-1]
    assert len(last_record["events"]) == 4  # the three changes, and the end of the job

    assert facts.undo(reply["event_id"]).is_success
    assert facts.texts() == ["Is a nurse", "Has a tortoise"]
    assert memories(facts.search("tortoise", mode="keyword")) == ["Has a tortoise"]


def test_an_undo_does_not_lose_a_later_change(facts):
    added = facts.add("first", infer=False)
    facts.update(added["results"][0]["id"], text="second")
    assert facts.undo(added["event_id"]).status_code == 409
    assert facts.texts() == ["second"]


def test_an_edit_or_a_deletion_of_a_version_that_has_been_replaced_is_refused(facts, api):
    memory = facts.note("Drinks tea")
    path = f"/v1/memories/{memory}/"

    def version() -> int:
        return Store(api).get(["_facts", "user", "u1"], memory)["version"]

    seen = version()
    facts.update(memory, text="Drinks coffee", if_version=seen)
    assert api.send("PUT", path, {"text": "Drinks milk", "if_version": seen}).status_code == 409
    assert api.send("DELETE", f"{path}?if_version={seen}").status_code == 409
    assert facts.texts() == ["Drinks coffee"]

    api.call("DELETE", f"{path}?if_version={version()}")
    assert facts.all() == []


def test_a_fact_that_is_edited_while_the_model_thinks_is_reconciled_again(facts, model):
    job = facts.note("Is a nurse")
    model.answer_in_turn(remembering({"action": "forget", "id": 0}), remembering())
    gate = model.hold()
    queued = facts.add("I am no nurse", async_mode=True)
    assert queued["status"] == "PENDING"
    gate.wait_for()
    facts.update(job, text="Is a pilot")
    gate.open()
    wait_until(lambda: facts.event(queued["event_id"])["status"] == "SUCCEEDED", "the add to end")
    assert "Is a pilot" in model.requests[1].last_text
    assert facts.texts() == ["Is a pilot"]


def test_an_add_that_is_sent_again_with_its_key_lands_once(facts, api):
    body = {"messages": "yes", "user_id": "u1", "run_id": "r", "infer": False}
    replies = [api.call("POST", "/v3/memories/add/", body, headers={"idempotency-key": key}) for key in "aab"]
    assert replies[0] == replies[1] != replies[2]
    assert facts.texts() == ["yes", "yes"]


def test_a_replaced_prompt_lists_the_facts_and_they_are_still_reconciled(facts, model):
    facts.api.call("PATCH", "/api/v1/orgs/organizations/o/projects/p/", {"custom_prompt": "List the orders."})
    model.answer_in_turn('{"facts": ["Order 7 is late"]}')
    facts.add("Where is order 7?")
    assert [asked.system for asked in model.requests] == ["List the orders."]

    old_style = {"memory": [{"id": "0", "text": "Order 7 has come", "event": "UPDATE"}]}
    model.answer_in_turn('{"facts": ["Order 7 has come"]}', json.dumps(old_style))
    facts.add(
        "It came", custom_fact_extraction_prompt="List them.", custom_update_memory_prompt="Merge them."
    )
    assert [asked.system.splitlines()[0] for asked in model.requests] == ["List them.", "Merge them."]
    assert facts.texts() == ["Order 7 has come"]


def test_an_immutable_memory_can_only_be_deleted(facts, model):
    fixed = facts.note("Is allergic to nuts", immutable=True)
    model.answer_in_turn(remembering({"action": "forget", "id": 0}))
    assert "immutable" in facts.add("Forget my allergy")["warnings"][0]
    assert facts.api.send("PUT", f"/v1/memories/{fixed}/", {"text": "No allergy"}).status_code == 422
    facts.delete(fixed)
    assert facts.all() == []


def test_with_no_model_only_a_verbatim_add_works(start):
    facts = Facts(start(env={"RESPOOL_MODEL": "", "OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""}))
    refused = facts.try_add("I keep bees").json()
    assert (refused["code"], "infer=false" in refused["detail"]) == ("model_not_set", True)
    turns = [("system", "Be kind", None), ("user", "Any pets?", "Bob"), ("assistant", " A tortoise", "Ada")]
    facts.add([{"role": r, "content": c, "name": n} for r, c, n in turns], infer=False, timestamp=1683547200)
    assert [(m["memory"], m["role"], m["actor_id"], m["date"]) for m in facts.all()] == [
        ("Any pets?", "user", "Bob", "2023-05-08"),
        (" A tortoise", "assistant", "Ada", "2023-05-08"),
    ]


def test_turns_that_come_one_by_one_lend_each_other_their_words(facts):
    for name, text in (("Bob", "Do you have pets?"), ("Ada", "A tortoise")):
        facts.add({"content": text, "name": name}, infer=False, timestamp="2023-05-08")
    facts.note("An unrelated note")
    assert memories(facts.search("Ada's pets", mode="keyword")) == ["A tortoise", "Do you have pets?"]
    assert len(facts.search("May 2023", mode="keyword")) == 2


def test_runs_whose_ids_differ_only_in_case_or_spacing_are_separate_conversations(facts, api):
    def conversation_in(run: str) -> str:
        turn = facts.note("Hello", run_id=run, timestamp="2024-01-01")
        return api.item(["_facts", "user", "u1"], turn)["conversation"]

    assert conversation_in("a b") == conversation_in("a b")
    assert len({conversation_in(run) for run in ("a b", "A b", "a  b")}) == 3


def test_a_question_about_someone_prefers_their_own_turns(start, embedder):
    facts = Facts(start(settings=embedder.settings()))
    turns = [{"name": "Ada", "content": "I keep a tortoise"}, {"name": "Bob", "content": "Ada, a tortoise?"}]
    facts.add(turns, infer=False)
    assert [hit["actor_id"] for hit in facts.search("Ada's tortoise")] == ["Ada", "Bob"]
    assert [hit["actor_id"] for hit in facts.search("Bob's tortoise")] == ["Bob", "Ada"]


def test_metadata_cannot_change_or_imitate_a_scope(facts):
    planted = {"user_id": "u2", "run_id": "r", "hash": "x", "text": "y", "updated_at": "z"}
    memory = facts.note("mine", metadata=planted)
    assert facts.update(memory, metadata={"agent_id": "a"})["user_id"] == "u1"
    for filters in ({"user_id": "u2"}, {"agent_id": "a"}, {"user_id": "u1", "run_id": "r"}):
        assert facts.all(filters) == facts.search("mine", filters) == []


def test_filters(facts, api):
    facts.note(
        "a tea",
        agent_id="tutor",
        categories=["Hot_drinks"],
        metadata={"n": 1},
        timestamp="2021-03-10T12:00:00Z",
    )
    b = facts.note(
        "b Tea", run_id="r", categories=["food"], metadata={"n": 2, "tags": ["x"]}, timestamp="2021-03-11"
    )
    facts.note("c", user_id="u2", agent_id="tutor", app_id="shop")
    facts.note("d", user_id=None, agent_id="tutor")
    facts.note("e", user_id=7)
    u1 = {"user_id": "u1"}
    for expected, filters in [
        ("acd", {"agent_id": "tutor"}),
        ("ac", {"agent_id": "tutor", "user_id": "*"}),
        ("cd", {"agent_id": "tutor", "user_id": {"ne": "u1"}}),
        ("acd", {"agent_id": "*"}),
        ("b", {"run_id": "r"}),
        ("ce", {"user_id": {"in": ["u2", 7, "nobody"]}}),
        ("bc", {"OR": [{"run_id": "r"}, {"app_id": "shop"}]}),
        ("a", {"AND": [u1], "OR": [{"agent_id": "tutor"}, {"app_id": "shop"}]}),
        ("b", {**u1, "NOT": [{"agent_id": "tutor"}]}),
        ("a", {**u1, "created_at": "2021-03-10"}),
        ("a", {**u1, "created_at": {"gte": "2021-03-01", "lte": "2021-03-10"}}),
        ("b", {**u1, "timestamp": {"gt": "2021-03-10T14:00:00+02:00"}}),
        ("b", {**u1, "categories": {"in": ["food", "travel"]}}),
        ("a", {**u1, "categories": {"contains": "DRINK"}}),
        ("a", {**u1, "keywords": {"contains": "tea"}}),
        ("ab", {**u1, "keywords": {"icontains": "TEA"}}),
        ("b", {**u1, "metadata": {"tags": {"contains": "x"}, "n": {"ne": 1}}}),
        ("b", {**u1, "memory_ids": [b]}),
    ]:
        for found in (facts.all(filters), facts.search("tea", filters)):
            assert "".join(sorted(text[0] for text in memories(found))) == expected, filters
    assert facts.texts(start_date="2021-03-11", categories=["food"]) == ["b Tea"]
    for filters in [
        {},
        {"metadata": {"n": 1}},
        {"user_id": {"ne": "u1"}},
        {"user_id": None},
        {"user_id": {"nin": ["u2"]}},
        {"OR": [u1, {"categories": ["food"]}]},
        {"NOT": u1},
        {**u1, "n": 1},
        {**u1, "OR": []},
        {**u1, "created_at": {">=": "2021-03-10"}},
        {**u1, "created_at": "last week"},
    ]:
        assert api.send("POST", "/v3/memories/", {"filters": filters}).status_code == 422, filters
    assert api.send("POST", "/v3/memories/search/", {"query": "tea", **u1}).status_code == 422


def test_nin_is_not_taken_for_a_misspelling_of_its_opposite(api):
    refusal = api.send("POST", "/v3/memories/", {"filters": {"user_id": {"nin": ["u2"]}}})
    assert 'under "NOT"' in refusal.json()["message"]


@pytest.mark.parametrize(
    "timestamp", ["2021-03-10 12:00", "2021-03-10T12:00Z", "2021-03-10T20:00:00+0800", "2021-03-10T07:00-05"]
)
def test_the_short_forms_of_an_iso_time(facts, timestamp):
    assert facts.get(facts.note("Tea", timestamp=timestamp))["created_at"].startswith("2021-03-10T12:00:00")


@pytest.mark.parametrize("said", [{}, {"timestamp": "2024-01-01"}])
def test_an_old_conversation_does_not_overrule_a_newer_fact(facts, model, said):
    facts.note("Lives in Rome", **said)
    facts.note("Has a cat", **said)
    model.script = lambda asked: remembering(
        updating(asked, "Lives in Rome", "Lives in Oslo"), forgetting(asked, "Has a cat")
    )
    reply = facts.add("I live in Oslo, and have no cat", timestamp="2020-01-01")
    assert events(reply) == [("ADD", "Lives in Oslo")]
    assert ["newer than this conversation" in warning for warning in reply["warnings"]] == [True, True]

    reply = facts.add("I am back in Oslo, with no cat", timestamp=said.get("timestamp", now()))
    assert events(reply) == [("DELETE", "Lives in Rome"), ("DELETE", "Has a cat")]


def test_between_equally_good_hits_the_recent_one_wins(facts):
    facts.note("Drinks green tea", timestamp="2024-01-01", run_id="1")
    facts.note("Drinks black tea", timestamp="2020-01-01", run_id="2")
    assert memories(facts.search("tea")) == ["Drinks green tea", "Drinks black tea"]
    facts.note("Sometimes has a cup of tea with lunch at work")
    assert facts.search("drinks tea")[0]["memory"] == "Drinks green tea"
    assert "lunch" in facts.search("drinks tea", recency_weight=0.6)[0]["memory"]


def test_search_by_meaning(start):
    facts = Facts(start(env={"RESPOOL_EMBEDDER": "builtin"}))
    for text in ("Loves sushi and ramen", "Works as a tax lawyer", "Plays the cello"):
        facts.note(text)
    assert memories(facts.search("favourite food", threshold=0.25)) == ["Loves sushi and ramen"]


def test_relations_are_merged_followed_and_retired(facts, model):
    def tell(*changes: dict) -> dict:
        model.answer_in_turn(remembering(*changes))
        return facts.add("News", enable_graph=True)

    def around(query: str, **options) -> set:
        return triples(facts.find(query, top_k=1, enable_graph=True, **options)["relations"])

    job, town = ("u1", "works_at", "acme_corp"), ("acme_corp", "based_in", "lyon")
    assert triples(
        tell(relating("Works at Acme", ("I", "works at", "Acme Corp.")))["relations"]["added_entities"]
    ) == {job}
    tell(
        relating("The office is in Lyon", ("ACME", "based_in", "Lyon")),
        relating("The Rhône", ("Lyon", "is_on", "Rhône")),
    )
    tell(relating("Has a sister", ("user", "sister_of", "Ann"), ("Ann", "knows", "Anna")))
    assert around("sister") == {("u1", "sister_of", "ann"), ("ann", "knows", "anna")}
    assert around("Where do I work?") == {job}
    assert around("Where do I work?", hops=2) == {job, town}
    assert around("Lyon office") == {town, ("lyon", "is_on", "rhone")}
    assert "relations" not in facts.find("Where do I work?", enable_graph=False)
    assert facts.find("Lyon", {"user_id": "u2"}) == {"results": []}

    earlier = now()
    new_job = relating("", ("me", "works_at", "Initech"))["relations"]
    model.script = lambda asked: remembering(
        updating(asked, "Works at Acme", "Works at Initech", relations=new_job)
    )
    assert triples(
        facts.add("I work at Initech now", enable_graph=True)["relations"]["deleted_entities"]
    ) == {job}
    assert around("Where do I work?", hops=2) == {("u1", "works_at", "initech")}
    assert around("Where do I work?", hops=2, as_of=earlier) == {job, town}


def test_the_older_paths(api, model):
    model.answer_in_turn(remembering("Keeps bees"))
    add = {
        "messages": [{"role": "user", "content": "I keep bees"}],
        "user_id": "u1",
        "version": "v2",
        "async_mode": True,
    }
    [added] = api.call("POST", "/v1/memories/", add)
    assert (added["event"], added["data"]["memory"]) == ("ADD", "Keeps bees")
    filters = {"AND": [{"user_id": "u1"}]}
    for reply in (
        api.call("POST", "/v1/memories/search/", {"query": "bees", "user_id": "u1", "limit": 1}),
        api.call("POST", "/v2/memories/search/", {"query": "bees", "filters": filters}),
        api.call(
            "POST", "/v2/memories/search/", {"query": "bees", "filters": filters, "output_format": "v1.1"}
        )["results"],
        api.call("GET", "/v1/memories/?user_id=u1&org_id=respool&project_id=default"),
        api.call("GET", "/v1/memories/?user_id=u1&page=1&page_size=5")["results"],
        api.call("POST", "/v2/memories/", {"filters": filters}),
    ):
        assert [memory["id"] for memory in reply] == [added["id"]]


def test_limits(facts):
    assert facts.note(
        "x" * limit("kMaxFactBytes"), user_id="u" * limit("kMaxIdBytes"), run_id="r" * limit("kMaxIdBytes")
    )
    assert facts.try_add(["x"] * limit("kMaxMessagesPerAdd"), infer=False).is_success
    for status, messages, options in [
        (422, "x" * (limit("kMaxFactBytes") + 1), {"infer": False}),
        (422, "x", {"user_id": "u" * (limit("kMaxIdBytes") + 1)}),
        (422, "x", {"metadata": {"x": "x" * limit("kMaxFactMetadataBytes")}}),
        (422, "x", {"timestamp": 1615377600000}),
        (422, [], {}),
        (422, {"role": "user", "content": {"type": "image_url"}}, {}),
        (413, ["x"] * (limit("kMaxMessagesPerAdd") + 1), {}),
        (413, "x" * limit("kMaxInferredBytes"), {}),
    ]:
        assert facts.try_add(messages, **options).status_code == status


def test_a_fact_keeps_all_of_its_relations_or_is_refused(facts, model, api):
    most = limit("kMaxRelationsPerFact")
    visits = [("u1", "visited", f"town_{number}") for number in range(most + 1)]

    def try_import(relations: list) -> int:
        memory = {"id": "imported", "memory": "Travels", "user_id": "u1", "relations": relations}
        return api.send("POST", "/respool/facts/import", [memory]).status_code

    model.answer_in_turn(remembering(relating("Has toured", *visits)))
    assert facts.try_add("I have toured", enable_graph=True).status_code == 502
    assert try_import(visits) == 422
    assert facts.all() == []

    model.answer_in_turn(remembering(relating("Has toured", *visits[:most])))
    facts.add("I have toured", enable_graph=True)
    assert try_import(visits[:most]) == 200
    assert [triples(fact["relations"]) for fact in facts.all()] == [set(visits[:most])] * 2


def test_each_credential_reaches_only_its_own_facts(start, model):
    api = start(settings=TOKENS, env=LOCKED)
    admin, own = Facts(holding(api, ADMIN_KEY)), Facts(holding(api, token("u1")))
    reader = Facts(holding(api, new_key(api, "read_only")["key"]))
    project = "/api/v1/orgs/organizations/o/projects/p/"
    admin.api.call("PATCH", project, {"custom_instructions": "Only hobbies."})
    secret = admin.note("the backend's note")
    assert memories(reader.search("note")) == ["the backend's note"]
    assert reader.try_add("x", infer=False).status_code == own.try_add("x", user_id="u2").status_code == 403
    assert own.api.send("PATCH", project, {"custom_instructions": "All."}).status_code == 403
    assert own.api.send("GET", f"/v1/memories/{secret}/").status_code == 404
    model.answer_in_turn(remembering("Keeps bees"))
    own.add("I keep bees")
    assert "Only hobbies." in model.requests[0].system
    assert own.texts({"user_id": "*"}) == ["Keeps bees"]


def test_a_fact_with_no_words_is_neither_added_nor_put_in_anothers_place(facts, model):
    facts.note("Plays tennis")
    model.script = lambda asked: remembering("...", updating(asked, "Plays tennis", ". . ."))

    reply = facts.add("Thanks, bye")

    assert reply["results"] == []
    assert "no words" in reply["warnings"][0]
