"""A live fork calls the model, and changes nothing else in the world."""

import json

import httpx
import pytest

from tests.e2e.api import as_user, id_of, texts
from tests.e2e.command import complaint_of, respool
from tests.e2e.facts import Facts, remembering, updating
from tests.e2e.replaying import Replays, calls_in
from tests.e2e.stand_ins import ToolCall, adding, page_about, patching


def last_run(api) -> str:
    return Replays(api).runs()[0]["run_id"]


def before(api, node: str) -> str:
    """The newest checkpoint of the thread "t" from which `node` runs."""
    return next(id_of(state) for state in api.history("t") if state["next"] == [node])


def test_a_fork_goes_on_with_an_edit_and_another_model(api, model, data):
    for text in ["one", "two"]:
        api.say("t", text, "chatbot")
    question = api.state("t")["values"]["messages"][2]
    update = json.dumps({"messages": [question | {"content": "deux"}]})
    log = (data / "log.mdb").read_bytes()
    command = ["replay", "t", "--url", api.server.url, "--live", "--from", before(api, "chatbot")]

    printed = respool(*command, "--update", update, "--model", "bigger")

    assert "=> ai: Noted: deux" in printed
    assert [text for _, text in model.requests[-1].turns] == ["one", "Noted: one", "deux"]
    assert model.requests[-1].body["model"] == "bigger"
    assert (data / "log.mdb").read_bytes() == log
    assert "no step follows" in complaint_of(*command[:-1], id_of(api.state("t")))


def test_tools_answer_from_the_record_unless_they_are_allowed(examples, model, search):
    def fork(query: str, **options) -> str:
        model.answer_in_turn(ToolCall("web_search", {"query": query}), "Done")
        Replays(examples).fork("t", run_id=last_run(examples), **options)
        return model.requests[-1].last_text

    model.answer_in_turn(ToolCall("web_search", {"query": "Oslo"}), "Done")
    examples.say("t", "hi", "search_agent")

    assert page_about("Oslo") in fork("Oslo")
    assert 'not allowed to run "web_search"' in fork("Rome")
    assert search.queries == ["Oslo"]
    assert page_about("Rome") in fork("Rome", allow=["web_search"])
    assert search.queries == ["Oslo", "Rome"]
    misspelt = {"thread_id": "t", "run_id": last_run(examples), "allow": ["websearch"]}
    assert "web_search" in examples.send("POST", "/respool/fork", misspelt).json()["message"]


@pytest.mark.parametrize("is_exported", [False, True])
def test_memory_is_read_as_it_was_and_written_to_scratch(api, model, store, is_exported):
    place = (["memory", "lance"], "user_memory")
    store.put(*place, {"user_name": "Lance"})
    model.answer_in_turn("Hi", patching("user_memory", adding("/user_location", "Oslo")))
    api.say("t", "I live in Oslo", "profile", config=as_user("lance"))
    history, replays = store.history(*place), Replays(api)
    source = {"export": replays.export("t")} if is_exported else {"thread_id": "t"}
    model.answer_in_turn("Hello", patching("user_memory", adding("/user_location", "Rome")))

    fork = api.call("POST", "/respool/fork", source | {"run_id": last_run(api)})

    assert "Lance" in model.requests[0].system
    assert "Oslo" not in model.requests[0].system
    [change] = fork["memory_changes"]
    assert (change["before"], change["after"]["user_location"]) == ({"user_name": "Lance"}, "Rome")
    assert calls_in(fork["steps"], "store_read")[0]["items"][0]["value"] == {"user_name": "Lance"}
    assert store.history(*place) == history
    assert len(api.call("POST", "/respool/jobs/search", {})["jobs"]) == 1


def test_facts_are_recalled_as_they_were_and_remembered_in_scratch(api, model):
    for text, fact in [("I am a nurse", "Works as a nurse"), ("I work nights", "Works nights")]:
        model.answer_in_turn("I see", remembering(fact))
        api.say("t", text, "memory_agent", config=as_user("u1"))
    model.script = lambda asked: (
        remembering(updating(asked, "Works as a nurse", "Is a night nurse")) if asked.tool_names else "Forked"
    )

    fork = Replays(api).fork("t", run_id=last_run(api))

    assert "Works as a nurse" in model.requests[2].system
    assert "Works nights" not in model.requests[2].system + model.requests[3].all_text
    assert "Is a night nurse" in json.dumps([change["after"] for change in fork["memory_changes"]])
    assert sorted(Facts(api).texts()) == ["Works as a nurse", "Works nights"]


def test_a_fork_reads_its_own_writes(start, store, tmp_path):
    (tmp_path / "jot.toml").write_text(
        """
        start = "jot"
        channels = { found = "last_value" }
        nodes.jot = { kind = "write", namespace = ["notes", "a"], value = { text = "new" }, next = "list" }
        nodes.list = { kind = "search", namespace = ["notes"], channel = "found" }
        """
    )
    store.put(["notes", "a"], "old", {"text": "old"})
    store.put(["notes", "b"], "beside", {"text": "beside"})
    store.api.server.stop()
    api = start("--graphs", tmp_path)
    api.run("t", "jot", input={})
    api.put_item(["notes", "b"], "later", {"text": "later"})

    fork = Replays(api).fork("t", run_id=last_run(api))

    assert sorted(item["value"]["text"] for item in fork["values"]["found"]) == ["beside", "new", "old"]
    assert [change["after"] for change in fork["memory_changes"]] == [{"text": "new"}]
    assert len(api.call("POST", "/store/items/search", {"namespace_prefix": ["notes"]})["items"]) == 4


def test_a_fork_needs_the_runs_context(examples, model):
    examples.say("t", "hi", "membership", context={"username": "Alice", "membership_level": "VIP"})
    request = {"thread_id": "t", "run_id": last_run(examples)}

    assert examples.send("POST", "/respool/fork", request).status_code == 422
    fork = examples.call("POST", "/respool/fork", request | {"context": {"username": "Bob"}})

    assert "Bob" in model.requests[-1].system
    assert texts(fork["values"]) == ["hi", "Noted: hi"]


def test_a_fork_does_not_keep_the_server_from_stopping(api, model):
    api.say("t", "hi", "chatbot")
    gate = model.hold()
    with pytest.raises(httpx.ReadTimeout):
        api.send("POST", "/respool/fork", {"thread_id": "t", "run_id": last_run(api)}, timeout=1)
    gate.wait_for()

    api.server.stop()


def test_a_fork_and_an_export_leave_a_pending_webhook_alone(start, receiver):
    api = start(settings=receiver.settings)
    gate = receiver.hold()
    api.say("t", "hi", "chatbot", webhook=f"{receiver.url}/token-in-the-url")
    gate.wait_for()

    assert texts(Replays(api).fork("t", run_id=last_run(api))["values"]) == ["hi", "Noted: hi"]

    assert len(receiver.requests) == 1
    assert "token-in-the-url" not in Replays(api).export("t")
