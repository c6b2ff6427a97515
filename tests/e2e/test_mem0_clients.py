"""Mem0's official clients, unchanged but for their host and key. The model is a scripted stand-in."""

import asyncio

import pytest
from mem0 import AsyncMemoryClient, MemoryClient
from mem0.client.types import AddMemoryOptions, DeleteAllMemoryOptions
from mem0.exceptions import MemoryError as Mem0Error
from mem0.exceptions import MemoryNotFoundError, ValidationError

from tests.e2e.blocking import Blocking
from tests.e2e.facts import Facts, events, memories, remembering
from tests.e2e.node import run_node_tests

KEY = "the-key"
ADA = {"user_id": "ada@example.com"}


@pytest.fixture
def api(start):
    api = start(env={"RESPOOL_API_KEY": KEY})
    api.http.headers["x-api-key"] = KEY
    return api


@pytest.fixture(params=["sync", "async"])
def client(request, api):
    if request.param == "sync":
        yield MemoryClient(api_key=KEY, host=api.server.url)
        return
    with asyncio.Runner() as runner:
        client = AsyncMemoryClient(api_key=KEY, host=api.server.url)
        yield Blocking(client, runner)
        runner.run(client.async_client.aclose())


def note(client, text: str, **options) -> str:
    return client.add(text, infer=False, **(options if "user_id" in options else {**ADA, **options}))[
        "results"
    ][0]["id"]


def listed(client, filters=ADA, **options) -> list[str]:
    return sorted(memories(client.get_all(filters=filters, **options)["results"]))


def test_the_life_of_a_memory(client, model):
    model.answer_in_turn(remembering({"text": "Keeps bees", "categories": ["hobbies"]}))
    added = client.add(
        [{"role": "user", "content": "I keep bees"}], metadata={"from": "chat"}, run_id="r1", **ADA
    )
    assert (added["status"], events(added)) == ("SUCCEEDED", [("ADD", "Keeps bees")])

    [hit] = client.search("bees", filters=ADA)["results"]
    assert (hit["user_id"], hit["metadata"], hit["categories"]) == (
        ADA["user_id"],
        {"from": "chat"},
        ["hobbies"],
    )
    assert hit["run_id"] == hit["session_id"] == "r1"
    assert (hit["score"], hit["score_breakdown"]) == (1, {"semantic": 0, "bm25": 1, "entity": 0})
    assert client.search("bees", filters=ADA, fields=["memory"])["results"][0].keys().isdisjoint({"metadata"})
    assert client.get(hit["id"])["lifecycle_state"] == "active"

    updated = client.update(hit["id"], text="Keeps wasps", metadata={"checked": True}, timestamp=1615377600)
    assert (updated["memory"], updated["metadata"]) == ("Keeps wasps", {"from": "chat", "checked": True})
    assert updated["created_at"].startswith("2021-03-10T12:00:00")
    assert client.delete(hit["id"], delete_linked=True)["cascade_count"] == 0
    assert [row["event"] for row in client.history(hit["id"])] == ["ADD", "UPDATE", "DELETE"]
    for call in (client.get, client.delete, lambda gone: client.update(gone, text="x")):
        with pytest.raises(MemoryNotFoundError, match="no memory with the id"):
            call(hit["id"])


def test_listings_come_in_pages_and_hide_what_has_expired(client):
    client.add([{"role": "user", "content": f"note {n:03}"} for n in range(120)], infer=False, **ADA)
    old = note(client, "old news", expiration_date="2020-01-01")
    first = client.get_all(filters=ADA)
    assert (first["count"], len(first["results"]), first["previous"]) == (120, 100, None)
    assert first["next"].endswith("/v3/memories/?page=2&page_size=100")
    assert listed(client, page=2) == [f"note {n:03}" for n in range(20)]
    assert listed(client, page_size=1, show_expired=True) == ["old news"]
    assert "old news" not in memories(client.search("old news", filters=ADA)["results"])
    assert client.search("old news", filters=ADA, show_expired=True, top_k=1)["results"][0]["id"] == old
    client.update(old, expiration_date=None)
    assert client.get_all(filters=ADA)["count"] == 121


def test_a_batch_changes_all_of_its_memories_or_none(client):
    tea, jam = note(client, "tea"), note(client, "jam", user_id="bob")
    everyone = {"user_id": "*"}
    with pytest.raises(MemoryNotFoundError):
        client.batch_delete([{"memory_id": tea}, {"memory_id": "unknown"}])
    client.batch_update([{"memory_id": tea, "text": "green tea"}, {"memory_id": jam, "text": "plum jam"}])
    assert listed(client, everyone) == ["green tea", "plum jam"]
    with pytest.raises(ValidationError, match="at most 1000"):
        client.batch_delete([{"memory_id": tea}] * 1001)
    client.batch_delete([{"memory_id": tea}, {"memory_id": jam}])
    assert listed(client, everyone) == []


def test_entities_are_listed_and_deleted(client):
    note(client, "one", agent_id="tutor", run_id="r/1")
    note(client, "two", user_id="b/o?b %2F", app_id="shop")
    client.add("three", infer=False, agent_id="tutor")
    page = client.users()
    assert [(one["type"], one["name"], one["total_memories"]) for one in page["results"]] == [
        ("user", ADA["user_id"], 1),
        ("user", "b/o?b %2F", 1),
        ("agent", "tutor", 2),
        ("app", "shop", 1),
        ("run", "r/1", 1),
    ]
    assert [page[f"total_{kind}"] for kind in ("users", "agents", "apps", "runs")] == [2, 1, 1, 1]
    client.delete_users(user_id="b/o?b %2F")
    assert listed(client, {"user_id": "*"}) == ["one"]
    client.reset()
    assert client.users()["count"] == 0


def test_a_reset_reaches_past_the_first_page_of_entities(api):
    notes = [{"id": f"m{n}", "memory": "A note", "user_id": f"user-{n}"} for n in range(105)]
    api.call("POST", "/respool/facts/import", {"results": notes})
    client = MemoryClient(api_key=KEY, host=api.server.url)
    assert (len(client.users()["results"]), client.users()["next"]) == (105, None)
    client.reset()
    assert client.users()["count"] == 0


def test_links_to_pages_keep_the_scheme_of_a_tls_proxy(api):
    for headers, scheme in [({}, "http://"), ({"x-forwarded-proto": "https"}, "https://")]:
        page = api.http.get(f"{api.server.url}/v1/entities/?page=2", headers=headers).json()
        assert page["previous"].startswith(scheme)


def test_a_projects_instructions_and_categories_reach_the_model(client, model):
    client.project.update(custom_instructions="Only food.", custom_categories=[{"diet": "What they eat"}])
    client.update_project(agent_custom_instructions="Only teaching.")
    assert client.project.get(fields=["custom_instructions"])["custom_instructions"] == "Only food."
    assert client.get_project()["custom_categories"] == [{"diet": "What they eat"}]
    model.answer_in_turn(remembering({"text": "Eats no meat", "categories": ["diet", "invented"]}))
    client.add("I eat no meat", **ADA)
    client.add("I eat no meat", agent_id="tutor")
    client.add("I eat no meat", custom_instructions="Only travel.", **ADA)
    said = [
        [word for word in ("food.", "teaching.", "travel.") if word in asked.system]
        for asked in model.requests
    ]
    assert said == [["food."], ["teaching."], ["travel."]]
    assert "diet (What they eat)" in model.requests[0].system
    assert client.get_all(filters=ADA)["results"][0]["categories"] == ["diet"]


def test_what_is_left_out_says_so(client):
    for call in (
        lambda: client.feedback("id", "POSITIVE"),
        lambda: client.create_memory_export("{}"),
        lambda: client.get_memory_export(memory_export_id="id"),
        lambda: client.get_summary(ADA),
        lambda: client.get_webhooks("default"),
        lambda: client.create_webhook("http://127.0.0.1:1", "hook", "default", ["memory_add"]),
        lambda: client.update_webhook(1, name="hook"),
        lambda: client.delete_webhook(1),
        lambda: client.project.create("second"),
        lambda: client.project.delete(),
        lambda: client.project.get_members(),
        lambda: client.project.add_member("ada@example.com"),
        lambda: client.get_profile("ada"),
        lambda: client.generate_profile("ada"),
        lambda: client.get_profile_settings(),
        lambda: client.get_profile_job("id"),
    ):
        with pytest.raises(Mem0Error, match="is not supported"):
            call()


def test_a_deletion_whose_filter_was_lost_on_the_way_deletes_nothing(client):
    note(client, "kept", metadata={"a": 1})
    for call in (
        lambda: client.delete_all(),
        lambda: client.delete_all(filters=ADA),
        lambda: client.delete_all(filters={"run_id": "other"}, **ADA),
        lambda: client.delete_all(metadata={"a": 2}, **ADA),
        lambda: client.delete_all(DeleteAllMemoryOptions(**ADA)),
        lambda: client.delete_all(user_id=""),
        lambda: client.delete_all(run_id="", **ADA),
        lambda: client.delete_all(runId="other", **ADA),
        lambda: client.delete_all(metadata='{"a": 1}'),
        lambda: client.delete("."),
        lambda: client.delete(".", delete_linked=True),
        lambda: client.delete_users(user_id="*"),
    ):
        with pytest.raises(ValidationError):
            call()
    with pytest.raises(MemoryNotFoundError):
        client.delete("")
    assert client.delete_all(metadata='{"a": 2}', **ADA)["count"] == 0
    assert listed(client) == ["kept"]
    assert client.delete_all(metadata='{"a": 1}', user_id="*")["count"] == 1


def test_a_user_who_was_deleted_by_mistake_can_be_brought_back(client, api):
    note(client, "first run", run_id="r1")
    note(client, "second run", run_id="r2")
    client.delete_users(run_id="r1", **ADA)  # the client sends only the user
    assert listed(client) == []
    [deletion, *_] = api.call("GET", "/v1/events/")["results"]
    assert deletion["event_type"] == "DELETE_ALL"
    assert Facts(api).undo(deletion["id"]).is_success
    assert listed(client) == ["first run", "second run"]


def test_an_add_takes_its_scope_from_its_filters_too(client):
    client.add({"role": "user", "content": "typed"}, AddMemoryOptions(filters=ADA, infer=False))
    assert listed(client) == ["typed"]
    for scope in ({}, {"user_id": "bob", "filters": ADA}, {"user_id": "", "agent_id": "tutor"}):
        with pytest.raises(ValidationError, match="user_id"):
            client.add("lost", infer=False, **scope)


def test_a_wrong_key_fails_the_ping(api):
    with pytest.raises(ValueError, match="401"):
        MemoryClient(api_key="wrong", host=api.server.url)


def test_the_npm_client(api, model):
    model.answer_in_turn(remembering("Keeps bees"))
    run_node_tests("mem0", api, MEM0_API_KEY=KEY)
    assert "Only hobbies." in model.requests[-1].system
