"""Every example replays as identical with no model and no tool: from its folder, its export and an import."""

import json

import pytest

from tests.e2e.api import as_user, id_of
from tests.e2e.command import respool
from tests.e2e.facts import remembering, updating
from tests.e2e.files import EXAMPLE_GRAPHS, files_in
from tests.e2e.replaying import Replays, calls_in
from tests.e2e.stand_ins import Request, ToolCall, adding, patching

VIP = {"username": "Alice", "membership_level": "VIP"}
SAID = ["你好，我叫小明", "我叫什么名字？", "我喜欢贝多芬的音乐", "我喜欢什么？"]


def searching(asked: Request) -> str | ToolCall:
    role, text = asked.turns[-1]
    return ToolCall("web_search", {"query": text}) if role == "user" else "Here is what I found."


def a_thread_remembers(api, model):
    for text in SAID:
        api.say("t", text, "chatbot")
        api.run("strings", "string_chatbot", input={"messages": [text]})
    api.say("t", "undo", "chatbot", checkpoint_id=id_of(api.history("t")[3]))
    api.server.restart()
    api.say("t", "after a restart", "chatbot")


def an_agent_searches(api, model):
    model.script = searching
    for text in ["What is on in St. Louis?", "那个地方天气怎么样？"]:
        api.say("t", text, "search_agent")
    proposal = api.say("approved", "St. Louis", "search_agent_with_approval")["messages"][-1]
    proposal["tool_calls"][0]["args"] = {"query": "St. Louis concerts"}
    api.update_state("approved", {"messages": [proposal]})
    api.run("approved", "search_agent_with_approval")


def three_kinds_of_memory(api, model):
    api.put_item(["users", "Alice"], "preferences", {"course": "计算机组成原理", "food": "酸奶"})
    for text in ["hi", "again"]:
        api.say("t", text, "preferences", config=as_user("Alice"))
        api.put_item(["users", "Alice"], "preferences", {"food": "饺子"})
    api.say("member", "hi", "membership", context=VIP)
    api.say("member", "again", "membership")
    for thread, text in [("a", "My bicycle is green"), ("b", "Which bicycle?")]:
        api.say(thread, text, "notes", config=as_user("ada"))


def a_profile_is_patched(api, model):
    model.answer_in_turn(
        *["Hello", ToolCall("UserProfile", {"user_name": "Lance"})],
        *["Nice", patching("user_memory", adding("/user_location", "San Francisco"))],
        *["Yes", patching("user_memory", adding("/interests/-", "bakeries"))],
        ToolCall("Ticket", {"topic": "billing", "urgency": 9}),
        patching("new-1", {"op": "replace", "path": "/urgency", "value": 5}),
    )
    for thread, text in [("t", "I am Lance"), ("t", "I bike around San Francisco"), ("new", "我喜欢面包店")]:
        api.say(thread, text, "profile", config=as_user("lance"))
    assert "San Francisco" in model.requests[-2].system
    api.run("ticket", "triage", input={"messages": ["I was charged twice"]})
    model.script = lambda asked: ToolCall("Person", {"name": "Bob"}) if asked.tool_names else "Who is he?"
    api.say("people", "I met Bob", "contacts", config=as_user("lance"))


def an_agent_keeps_facts(api, model):
    def say(thread: str, text: str, graph: str, changes) -> None:
        chat = searching if graph == "search_agent_with_memory" else lambda _: "I see."
        model.script = lambda asked: (
            remembering(*changes(asked)) if asked.tool_names == ["remember"] else chat(asked)
        )
        api.say(thread, text, graph, config=as_user("u1"))

    say("t", "我的工作是护士", "memory_agent", lambda _: ["工作是护士"])
    say(
        "t",
        "我现在的工作是飞行员",
        "memory_agent",
        lambda asked: [updating(asked, "工作是护士", "工作是飞行员")],
    )
    say("new", "我的工作是什么", "search_agent_with_memory", lambda _: [])
    [recall] = calls_in(Replays(api).steps("t"), "store_read")[1:]
    assert "工作是护士" in json.dumps(recall["items"], ensure_ascii=False)


SCENARIOS = [
    a_thread_remembers,
    an_agent_searches,
    three_kinds_of_memory,
    a_profile_is_patched,
    an_agent_keeps_facts,
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenario_replays_as_identical(scenario, examples, model, search, data, tmp_path):
    scenario(examples, model)
    replays = Replays(examples)
    runs = replays.runs()
    exports = {run["thread_id"]: replays.export(run["thread_id"]) for run in runs}
    examples.server.stop()
    for service in (model, search):
        service.shutdown()
        service.server_close()
    log = (data / "log.mdb").read_bytes()
    options = ["--graphs", EXAMPLE_GRAPHS, "--context", json.dumps(VIP), "--json"]

    from_folder = json.loads(respool("replay", "--all", "--data", data, *options))

    assert from_folder["identical"] == len(exports)
    assert from_folder["steps"] > len(runs)
    assert (data / "log.mdb").read_bytes() == log

    for thread, text in exports.items():
        (tmp_path / "files").mkdir(exist_ok=True)
        (tmp_path / "files" / f"{thread}.jsonl").write_text(text)
    from_files = [json.loads(respool("replay", file, *options)) for file in files_in(tmp_path / "files")]
    assert sum(report["runs"] for report in from_files) == len(runs)
    assert sum(report["steps"] for report in from_files) == from_folder["steps"]

    for file in files_in(tmp_path / "files"):
        respool("import", file, "--data", tmp_path / "elsewhere")
    imported = json.loads(respool("replay", "--all", "--data", tmp_path / "elsewhere", *options))
    assert (imported["identical"], imported["steps"]) == (len(exports), from_folder["steps"])
