"""Graphs that read, search and write long-term memory."""

import json

import pytest

from tests.e2e.api import as_user, saying
from tests.e2e.command import complaint_of
from tests.e2e.files import TEST_GRAPHS
from tests.e2e.store import Store, keys
from tests.e2e.waiting import wait_until

ERRANDS = ["errands", "ada"]


@pytest.fixture
def errands(start) -> Store:
    return Store(start("--graphs", TEST_GRAPHS))


def filing(errand: dict | None, user: str = "ada") -> dict:
    return {"input": {**saying("hi"), "errand": errand, "least": 5}, "config": as_user(user)}


def store_reads(api, thread: str) -> int:
    return json.dumps(api.events(f"threads/{thread}")).count("store_read")


def test_preferences_are_read_from_the_store_once_for_each_thread(examples, model):
    alices = {"course": "计算机组成原理", "sports": "跑步", "food": "酸奶"}
    examples.put_item(["users", "Alice"], "preferences", alices)
    examples.put_item(["users", "Bob"], "preferences", {"course": "数据结构", "food": "面条"})

    assert examples.say("alice", "hi", "preferences", config=as_user("Alice"))["preferences"] == alices
    after_first_run = store_reads(examples, "alice")
    examples.put_item(["users", "Alice"], "preferences", {"food": "饺子"})
    examples.say("alice", "again", "preferences", config=as_user("Alice"))
    examples.say("alice-later", "hi", "preferences", config=as_user("Alice"))
    examples.say("bob", "hi", "preferences", config=as_user("Bob"))

    assert store_reads(examples, "alice") == after_first_run > 0
    foods = [[food for food in ("酸奶", "饺子", "面条") if food in asked.system] for asked in model.requests]
    assert foods == [["酸奶"], ["酸奶"], ["饺子"], ["面条"]]


def test_a_new_thread_recalls_its_own_users_notes(examples, model):
    for text in ("My bicycle is green", "I keep bees"):
        examples.say("first", text, "notes", config=as_user("ada"))

    examples.say("second", "Which bicycle?", "notes", config=as_user("ada"))
    examples.say("third", "Which bicycle?", "notes", config=as_user("bob"))

    adas, bobs = model.requests[-2:]
    assert "My bicycle is green" in adas.system
    assert "bees" not in adas.system
    assert "green" not in bobs.system


def test_nodes_write_filter_and_delete(errands):
    for key, urgency in [("oldest", 9), ("finished", 6), ("calm", 1)]:
        errands.put(ERRANDS, key, {"urgency": urgency})

    values = errands.api.run("t", "errands", **filing({"title": "milk", "shop": "corner", "urgency": 7}))

    assert [item["value"]["urgency"] for item in values["urgent"]] == [7, 6]
    assert errands.get(ERRANDS, "finished") is None
    (filed,) = errands.matches(ERRANDS, "milk")
    assert filed["expires_at"] > filed["updated_at"]
    assert errands.matches(ERRANDS, "corner") == []


def test_writes_name_their_run_and_land_once_across_crashes(start):
    api = start("--graphs", TEST_GRAPHS)
    store, writes = Store(api), 1000
    run = api.start_run("t", "counter", input={"count": 0, "limit": writes})

    def written() -> int:
        return (store.get(["counter"], "k") or {"version": 0})["version"]

    # The loop is mostly between a write's landing and the thread's record of it, so the kills fall there.
    for least in range(20, 220, 20):
        wait_until(lambda least=least: written() >= least, "more writes")
        api.server.kill()
        api.server.start()

    # Each write waits for the disk, so on a slow one the rest can outlast one request's patience.
    for least in range(300, writes, 100):
        wait_until(lambda least=least: written() >= least, "more writes")
    assert api.join("t", run)["count"] == writes
    history = store.history(["counter"], "k", limit=writes)
    assert written() == writes
    assert [item["value"]["count"] for item in reversed(history)] == list(range(writes))
    assert {(item["thread_id"], item["run_id"]) for item in history} == {("t", run)}


def test_a_thread_holds_no_copy_of_a_memory_that_it_read(api, model):
    api.put_item(["memory", "ada"], "user_memory", {"user_name": "canary-77ab"})
    gate = model.hold()
    api.start_run("t", "profile", input=saying("hi"), config=as_user("ada"), durability="sync")
    gate.wait_for(1)

    assert "canary-77ab" in gate.arrived[0].system
    wait_until(lambda: store_reads(api, "t"), "the read to be recorded")
    assert "canary-77ab" not in json.dumps(api.events("threads/t"))
    gate.open()


@pytest.mark.parametrize(
    ("errand", "user", "cause"), [({}, "", "user_id"), (None, "ada", "must be an object")]
)
def test_a_write_that_lacks_a_variable_fails(errands, errand, user, cause):
    failure = errands.api.try_run("t", "errands", **filing(errand, user))["__error__"]

    assert cause in failure["message"]
    assert keys(errands.search([])) == []


@pytest.mark.parametrize(
    "condition",
    [
        'topic = { "$path" = "topic" }',
        'topic = { "$eq" = { "$path" = "topic" } }',
        '"$or" = [{ topic = { "$path" = "topic" } }]',
    ],
)
def test_a_variable_in_a_filter_is_never_a_condition(start, tmp_path, condition):
    (tmp_path / "find.toml").write_text(
        f"""
        start = "find"
        channels = {{ topic = "last_value", found = "last_value" }}
        [nodes.find]
        kind = "search"
        namespace = ["notes"]
        channel = "found"
        filter = {{ {condition} }}
        """
    )
    api = start("--graphs", tmp_path)
    topics = {"text": "bees", "object": {"$ne": "wasps"}}
    for key, topic in topics.items():
        api.put_item(["notes"], key, {"topic": topic})

    for key, topic in topics.items():
        assert [item["key"] for item in api.run(key, "find", input={"topic": topic})["found"]] == [key]
    assert "$path" in api.try_run("t", "find", input={"topic": {"$path": "topic"}})["__error__"]["message"]


def test_a_search_with_a_blank_query_fails(examples):
    failure = examples.try_run("t", "notes", input=saying(""), config=as_user("ada"))["__error__"]

    assert "messages.-1.content" in failure["message"]


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ('kind = "read"\nkey = "k"', '"nodes.n.channel" is required'),
        ('kind = "search"\nchannel = "found"\nfilter = { n = { "$near" = 1 } }', "$near"),
        ('kind = "write"\nkey = "k"', "unless delete"),
        ('kind = "write"\nkey = "k"\ndelete = true\nvalue = {}', "cannot go with delete"),
        ('kind = "write"\nvalue = {}\nttl = 0', "ttl"),
    ],
)
def test_a_mistake_in_a_node_is_reported_at_load(tmp_path, node, cause):
    file = tmp_path / "wrong.toml"
    file.write_text(f'start = "n"\nchannels.found = "last_value"\n[nodes.n]\nnamespace = ["a"]\n{node}\n')

    assert cause in complaint_of("graph", "check", file)
