"""Finding a run, reading it, and moving its thread."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.e2e.api import as_user, id_of, saying
from tests.e2e.command import complaint_of, respool
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.facts import remembering
from tests.e2e.files import delete_derived, files_holding, limit
from tests.e2e.replaying import Replays, calls_in
from tests.e2e.stand_ins import Refusal, ToolCall, page_about, reply_to
from tests.e2e.store import now


def threads_of(runs: list[dict]) -> list[str]:
    return [run["thread_id"] for run in runs]


def test_runs_are_found_by_each_filter(api, model, data):
    replays = Replays(api)
    api.say("a", "I want a RÉFUND", "chatbot", config=as_user("ada"))
    between = now()
    api.say("a", "谢谢你的帮助", "chatbot")
    api.say("b", 'a "quoted"\nrefund', config=as_user("bob"))
    model.script = lambda _: Refusal(400, "The prompt is too long")
    api.try_run("c", "chatbot", input=saying("hi"), config=as_user("ada"))
    api.say(None, "a refund with no thread", config=as_user("ada"))

    def check():
        failed, echoed, thanks, refund = everything = replays.runs()
        assert threads_of(everything) == ["c", "b", "a", "a"]
        assert replays.runs(limit=1) == everything
        assert replays.runs(user_id="ada") == [failed, thanks, refund]
        assert replays.runs(user_id="ada", since=between, until=failed["created_at"]) == [thanks]
        assert replays.runs(text="refund", limit=1) == [echoed, refund]
        assert replays.runs(text="帮助") == replays.runs(text="Noted: 谢谢") == [thanks]
        assert replays.runs(text='"quoted"\nr') == replays.runs(thread_id="b") == [echoed]
        assert replays.runs(text="human") == []
        assert (
            replays.runs(graph_version=echoed["graph_version"]) == replays.runs(graph_id="echo") == [echoed]
        )
        assert replays.runs(error="TOO LONG") == replays.runs(error="model_refused") == [failed]
        assert replays.runs(status="error") == [failed]
        assert replays.runs(status="success", user_id="ada") == [thanks, refund]

    check()
    api.server.stop()
    delete_derived(data)
    api.server.start()
    check()

    api.call("DELETE", "/threads/c")
    api.compact()
    assert threads_of(replays.runs()) == ["b", "a", "a"]
    assert not files_holding(data, "too long")


@pytest.mark.parametrize("body", [{"user": "ada"}, {"since": "tuesday"}, {"cursor": "x"}, {"status": "bad"}])
def test_a_wrong_filter_is_refused(api, body):
    response = api.send("POST", "/respool/runs/search", body)
    assert response.status_code == 422
    assert next(iter(body)) in response.json()["message"]


def test_the_command_takes_times_as_people_say_them(api, tmp_path):
    api.say("t", "hi")
    then = (datetime.now(UTC) - timedelta(days=3)).replace(hour=23, minute=0)
    lines = [json.loads(line) for line in Replays(api).export("t").splitlines()]
    old = "\n".join(json.dumps(line | {"time": then.isoformat()}) for line in lines)
    respool("import", "-", "--url", api.server.url, "--thread", "old", stdin=old)

    def found(*options: str, zone: str = "UTC") -> list[str]:
        printed = respool("runs", "--url", api.server.url, "--json", *options, env={"TZ": zone})
        return threads_of([json.loads(line) for line in printed.splitlines()])

    assert found("--on", f"{then:%A}") == found("--on", f"{then:%F}") == found("--until", "36h") == ["old"]
    assert found("--on", f"{then + timedelta(days=1):%F}", zone="CST-8") == ["old"]
    assert found("--since", "yesterday") == found("--since", f"{then:%F} 23:30") == ["t"]
    assert found("--since", f"{then:%F}T22:00:00Z") == ["t", "old"]
    for wrong in ["01/02/2027", "2027-02-30"]:
        assert wrong in complaint_of("runs", "--url", api.server.url, "--since", wrong)


def test_a_run_is_read_step_by_step_without_its_graph(examples, model, data):
    model.answer_in_turn(ToolCall("web_search", {"query": "St. Louis"}), "A fine city\nStep 9, forged")
    examples.say("t", "What is on?", "search_agent")
    [run] = Replays(examples).runs()
    examples.server.stop()
    command = ["history", "t", "--data", data, "--run", run["run_id"]]

    steps = [json.loads(line) for line in respool(*command, "--json").splitlines()]

    assert [step["tasks"][0]["node"] for step in steps] == ["__start__", "agent", "tools", "agent"]
    asked = calls_in(steps, "model")[1]
    assert asked["system"] == model.requests[1].system
    assert [message["content"] for message in asked["messages"]][2] == model.requests[1].last_text
    assert asked["ms"] > 0
    [call] = calls_in(steps, "tool")
    assert call["request"] == {"name": "web_search", "arguments": {"query": "St. Louis"}}
    printed = respool(*command)
    assert page_about("St. Louis") in printed
    assert "=> ai: A fine city\n        | Step 9, forged" in printed


def test_steps_come_in_pages(api):
    for turn in range(6):
        api.say("t", f"turn {turn}", "chatbot")
    replays = Replays(api)

    page = api.call("POST", "/respool/steps", {"thread_id": "t", "offset": 9, "limit": 2, "max_messages": 1})

    assert [step["step"] for step in page["steps"]] == [step["step"] for step in replays.steps("t")[9:11]]
    assert (page["next_offset"], len(page["runs"])) == (11, 2)
    [call] = calls_in(page["steps"], "model")
    assert (call["messages_omitted"], call["messages"][0]["content"]) == (8, "turn 4")


def test_any_two_checkpoints_are_compared(api):
    api.say("t", "one")
    shared = id_of(api.state("t"))
    api.say("t", "left")
    left = id_of(api.state("t"))
    first, _ = api.state("t", shared)["values"]["messages"]
    edited = api.update_state("t", {"messages": [first | {"content": "uno"}]}, checkpoint_id=shared)

    changes = Replays(api).diff("t", left, edited)

    assert changes[0] == {"path": "/messages/0/content", "before": "one", "after": "uno"}
    assert [(change["path"], change["before"]["content"]) for change in changes[1:]] == [
        ("/messages/2", "left"),
        ("/messages/3", "left"),
    ]
    assert Replays(api).steps("t")[-1]["changes"] == changes[:1]
    assert "- human: left" in respool("history", "t", "--url", api.server.url, "--diff", left)
    assert "no checkpoint" in complaint_of("history", "t", "--url", api.server.url, "--diff", left, "typo")


def test_a_memory_lists_its_source_and_the_runs_that_recalled_it(api, model):
    model.script = lambda asked: ToolCall("UserProfile", {"user_name": "Lance"}) if asked.tool_names else "Hi"
    for thread in ["first", "second", "third"]:
        api.say(thread, f"I am Lance, {thread}", "profile", config=as_user("lance"))
    api.say("other", "I am not", "profile", config=as_user("bob"))
    replays, place = Replays(api), (["memory", "lance"], "user_memory")

    trace = replays.trace(*place)

    source = trace["source"]
    assert source["messages"][0]["content"] == f"I am Lance, {source['thread_id']}"
    assert threads_of(trace["recalled_by"]["runs"]) == ["third", "second"]
    assert "human: I am Lance" in respool(
        "store", "trace", "memory.lance", "user_memory", "--url", api.server.url
    )
    for thread in {source["thread_id"], "third"}:
        api.call("DELETE", f"/threads/{thread}")
    assert replays.trace(*place)["source"]["messages"] is None
    assert "third" not in threads_of(replays.trace(*place)["recalled_by"]["runs"])


def test_a_fact_that_was_added_directly_lists_its_message_and_its_readers(api, model):
    model.answer_in_turn(remembering("Keeps bees"), "Hi", remembering())
    api.call(
        "POST",
        "/v3/memories/add/",
        {"messages": [{"role": "user", "content": "I keep bees"}], "user_id": "u1"},
    )
    api.say("t", "Do I keep bees?", "memory_agent", config=as_user("u1"))
    [item] = calls_in(Replays(api).steps("t"), "store_read")[0]["items"]

    trace = Replays(api).trace(item["namespace"], item["key"])

    assert [message["content"] for message in trace["source"]["messages"]] == ["I keep bees"]
    assert threads_of(trace["recalled_by"]["runs"]) == ["t"]
    assert "Keeps bees" in respool("history", "t", "--steps", "--url", api.server.url)


def test_an_import_is_the_same_thread_and_leaves_the_store_alone(examples, start, tmp_path):
    examples.put_item(["users", "ada"], "preferences", {"food": "酸奶"})
    for text in ["one", "two\u0000\u202e"]:
        examples.say("t", text, "preferences", config=as_user("ada"))
    other = start(folder=tmp_path / "other")
    other.put_item(["users", "ada"], "preferences", {"food": "somebody else's"})
    exported = respool("export", "t", "--url", examples.server.url)

    for _ in range(2):
        other.send("DELETE", "/threads/t")
        respool("import", "-", "--url", other.server.url, stdin="\ufeff" + exported.replace("\n", "\r\n\r\n"))
        other.compact()
        other.server.restart()

        assert other.history("t") == examples.history("t")
        assert Replays(other).steps("t") == Replays(examples).steps("t")
        assert Replays(other).runs() == Replays(examples).runs()
    assert other.item(["users", "ada"], "preferences") == {"food": "somebody else's"}
    assert "already exists" in complaint_of("import", "-", "--url", other.server.url, stdin=exported)


def test_an_imported_run_that_was_under_way_does_not_go_on(api, model):
    gate = model.hold()
    run = api.start_run("t", "chatbot", input=saying("hi"))
    gate.wait_for()

    api.call("POST", "/respool/import?thread_id=copy", Replays(api).export("t").encode())

    assert api.get_run("copy", run)["status"] == "interrupted"
    gate.open()
    assert api.join("t", run)["messages"][-1]["content"] == reply_to("hi")
    assert len(model.requests) == 1


def test_an_export_larger_than_a_request_is_replayed_and_imported_locally(api, tmp_path):
    for turn in "abc":
        api.run("t", "echo", input={"messages": [turn * 6_000_000]})
    file = tmp_path / "t.jsonl"
    respool("export", "t", "--url", api.server.url, "-o", file)

    assert file.stat().st_size > limit("kMaxBodyBytes")
    assert respool("replay", file).startswith("identical")
    assert respool("import", file, "--data", tmp_path / "other") == "Imported thread t.\n"
    assert "exceeds" in complaint_of("import", file, "--url", api.server.url, "--thread", "copy")


def test_an_export_grows_with_what_was_said(api):
    sizes = []
    for turn in range(60):
        api.say("t", f"turn {turn} " + "x" * 500, "chatbot")
        if turn in (29, 59):
            sizes.append(len(Replays(api).export("t")))
    assert sizes[1] < 2.1 * sizes[0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "not whole"),
        (lambda lines: lines[1:], "line 1"),
        (lambda lines: lines * 2, "a second export"),
        (lambda lines: [lines[0].replace(":1,", ":2,"), *lines[1:]], "version 2"),
        (lambda lines: [lines[0].replace("}", ".5}"), *lines[1:]], "no whole number"),
        (lambda lines: [lines[0].replace('"events":', '"events":-'), *lines[1:]], "out of range"),
        (lambda lines: [line.replace('"step":1,', f'"step":{2**63 - 1},') for line in lines], "its step"),
        (lambda lines: [*lines[:-1], lines[-1][:20]], "of the export"),
        (lambda lines: [line.replace('\\"content\\":', "content:") for line in lines], "not JSON"),
        (lambda lines: [line.replace('"metadata":"{', '"metadata":"[') for line in lines], "metadata"),
        (lambda lines: [line for line in lines if "run_queued" not in line], "never queued"),
        (lambda lines: ["\r".join(line.strip() for line in lines)], "end in CR"),
        (lambda lines: [], "empty"),
    ],
)
def test_a_damaged_export_is_refused_with_its_cause(api, damage, cause):
    api.say("t", "hi")
    text = "\n".join(damage(Replays(api).export("t").splitlines()))

    response = api.send("POST", "/respool/import?thread_id=copy", text.encode())

    assert (response.status_code, cause in response.json()["message"]) == (422, True)
    assert api.search() == ["t"]


def test_the_routes_keep_to_a_space_and_need_a_key(start):
    api = start(env=LOCKED, settings=TOKENS)
    admin, user = holding(api, ADMIN_KEY), holding(api, token())
    shop, reader = (
        holding(api, new_key(api, *given)["key"]) for given in [("service", "shop"), ("read_only",)]
    )
    admin.say("t", "hi")
    about_t = {"thread_id": "t"}

    assert Replays(shop).runs() == []
    assert shop.send("POST", "/respool/steps", about_t).status_code == 404
    assert shop.send("GET", "/respool/threads/t/export").status_code == 404
    assert user.send("POST", "/respool/steps", about_t).status_code == 403
    assert Replays(reader).replay("t")["verdict"] == "identical"
    assert reader.send("POST", "/respool/fork", about_t).status_code == 403
