"""The subcommands, against a running server and against a data folder."""

import json
import subprocess

import pytest

from tests.e2e.api import echoed, id_of
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.files import files_holding, files_in
from tests.e2e.stand_ins import Refusal, reply_to
from tests.e2e.store import now
from tests.e2e.waiting import wait_until
from tools.servers import clean_env, respool_binary


def objects(printed: str) -> list[dict]:
    return [json.loads(line) for line in printed.splitlines()]


@pytest.fixture(params=["--url", "--data"])
def target(request, api, data):
    """Returns the options that name the test's state. For --data it first stops the server."""

    def target() -> list:
        if request.param == "--url":
            return ["--url", api.server.url]
        api.server.stop()
        return ["--data", data]

    return target


@pytest.fixture
def chat(data, model):
    def chat(*lines: str) -> list[str]:
        typed = "".join(f"{line}\n" for line in lines)
        return respool("chat", "--data", data, "--thread", "t", stdin=typed, env=model.env).splitlines()

    return chat


def test_chat_needs_no_server_and_remembers_between_processes(chat, model):
    assert chat("你好，我叫小明") == [reply_to("你好，我叫小明")]
    assert chat("我叫什么名字？") == [reply_to("我叫什么名字？")]

    assert model.requests[-1].turns == [
        ("user", "你好，我叫小明"),
        ("assistant", reply_to("你好，我叫小明")),
        ("user", "我叫什么名字？"),
    ]


def test_chat_undo_takes_back_one_turn_at_a_time_and_lasts(chat, model):
    chat("one", "two", "three", "/undo", "/undo")
    assert chat("/history") == ["human: one", f"ai: {reply_to('one')}"]

    chat("four")
    assert model.requests[-1].turns == [("user", "one"), ("assistant", reply_to("one")), ("user", "four")]

    assert chat("/undo", "/undo", "/undo", "/history") == []
    chat("afresh")
    assert model.requests[-1].turns == [("user", "afresh")]


def test_chat_reads_a_file_saved_on_windows(chat, model):
    chat("\ufeffone\r", "\r", "two\r")

    assert [request.last_text for request in model.requests] == ["one", "two"]


def test_chat_keeps_a_models_escape_codes_from_the_terminal(chat, model):
    model.script = lambda _: "\x1b[2Jcleared"

    assert chat("hi") == ["\\u001b[2Jcleared"]


def test_chat_from_a_pipe_stops_at_the_first_failure(data, model):
    model.script = lambda _: Refusal(400, "no such model")

    assert "no such model" in complaint_of("chat", "--data", data, stdin="one\ntwo\n", env=model.env)
    assert len(model.requests) == 1


def test_chat_with_no_model_echoes_and_says_how_to_set_one(data):
    ended = try_respool("chat", "--data", data, stdin="hello\n")

    assert (ended.returncode, ended.stdout) == (0, "hello\n")
    assert "RESPOOL_MODEL" in ended.stderr


def test_chat_refuses_an_unknown_graph_before_anything_is_typed(data):
    complaint = complaint_of("chat", "--data", data, "--graph", "nope")

    assert 'there is no graph or assistant "nope"' in complaint
    assert "Talking to" not in complaint


def test_chat_sends_a_servers_key(start):
    key = {"RESPOOL_API_KEY": "the-key"}
    url = start(env=key).server.url

    assert respool("chat", "--url", url, stdin="hi\n", env=key) == reply_to("hi") + "\n"
    assert respool("chat", "--url", url, stdin="hi\n", env={"RESPOOL_API_KEY": "the-key\r"})
    assert "key" in complaint_of("chat", "--url", url, stdin="hi\n")


def test_history_lists_every_checkpoint_newest_first(api, target):
    for turn in range(20):
        api.say("a/b", f"turn {turn}")
    states = api.history("a/b")
    where = target()

    assert objects(respool("history", "a/b", *where, "--limit", 100, "--json")) == states
    _, *rows = respool("history", "a/b", *where, "--limit", 2).splitlines()
    assert [row.split()[0] for row in rows] == [id_of(state) for state in states[:2]]
    assert rows[0].endswith("ai: turn 19")
    assert "missing" in complaint_of("history", "missing", *where)


def test_events_prints_a_thread_or_a_namespace(api, target):
    api.say("t", "one")
    api.say("t", "two")
    api.put_item(["users", "ada"], "food", {"likes": "酸奶"})
    where = target()

    records = objects(respool("events", "t", *where, "--json"))
    types = [event["type"] for record in records for event in record["events"]]
    assert (types.count("run_queued"), types.count("checkpoint_saved"), types.count("run_ended")) == (2, 6, 2)
    assert objects(respool("events", "t", *where, "--json", "--after", records[0]["seq"])) == records[1:]
    [line] = respool("events", "--namespace", "users.ada", *where).splitlines()
    assert "item_put" in line
    assert "酸奶" in line


def test_events_of_a_mistyped_thread_says_so(target):
    assert "missing" in try_respool("events", "missing", *target()).stderr


def test_events_follow_prints_each_new_record_once(api, tmp_path):
    api.say("t", "before")
    printed = tmp_path / "printed"
    command = [respool_binary(), "events", "t", "--url", api.server.url, "--follow", "--json"]

    with printed.open("w") as out, subprocess.Popen(command, stdout=out, env=clean_env()) as follower:
        try:
            wait_until(lambda: "before" in printed.read_text(), "the past to be printed")
            api.say("t", "after")
            records = api.call("GET", "/respool/threads/t/events")
            wait_until(lambda: printed.read_text().count("\n") >= len(records), "the new turn to be printed")
        finally:
            follower.terminate()

    assert objects(printed.read_text()) == records


def test_compact_removes_deleted_text(api, data, target):
    api.say("gone", "doomed-text " * 10_000)
    api.call("DELETE", "/threads/gone")
    assert files_holding(data, "doomed-text")

    sizes = json.loads(respool("compact", *target(), "--json"))

    assert sizes["bytes_after"] < sizes["bytes_before"]
    assert not files_holding(data, "doomed-text")


def test_a_folder_in_use_or_missing_is_explained(api, data, tmp_path):
    assert api.server.url in complaint_of("history", "t", "--data", data)
    assert "typo" in complaint_of("compact", "--data", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_load_plays_generated_turns_that_the_server_then_holds(api, tmp_path):
    acks = tmp_path / "acks.jsonl"
    shape = ["--users", 4, "--turns", 6, "--turns-per-thread", 3]

    report = json.loads(respool("load", "--url", api.server.url, *shape, "--acks", acks, "--json"))

    assert (report["turns"], report["errors"], report["lost"]) == (24, 0, 0)
    assert report["turns_per_second"] > 0
    assert 0 < report["p50_ms"] <= report["p99_ms"]
    threads = api.search()
    assert len(threads) == 8
    for thread in threads:
        said = [ack["text"] for ack in objects(acks.read_text()) if ack["thread_id"] == thread]
        assert len(said) == 3
        assert api.texts(thread) == echoed(said)


def test_load_plays_the_users_side_of_a_conversations_file(api, tmp_path):
    spoken = [{"role": "user", "content": "你好"}, {"role": "assistant", "content": "skipped"}, "再见"]
    file = tmp_path / "my chats.jsonl"
    file.write_text(f'\ufeff{json.dumps({"messages": spoken})}\r\n\r\n{{"messages": ["alone"]}}')

    respool("load", "--url", api.server.url, "--conversations", file, "--keep")

    assert sorted(map(api.texts, api.search())) == [echoed(["alone"]), echoed(["你好", "再见"])]


@pytest.mark.parametrize("line", ['{"messages": [', '{"messages": [{"role": "usr", "content": "hi"}]}'])
def test_load_names_the_line_that_it_cannot_read(tmp_path, line):
    file = tmp_path / "chats.jsonl"
    file.write_text('{"messages": ["fine"]}\n' + line)

    assert "chats.jsonl:2" in complaint_of("load", "--conversations", file)


def test_load_counts_failed_turns_and_fails(api, model):
    model.script = lambda _: Refusal(400, "no such model")

    ended = try_respool(
        "load", "--url", api.server.url, "--graph", "chatbot", "--users", 2, "--turns", 3, "--json", "--yes"
    )

    assert (ended.returncode, json.loads(ended.stdout)["errors"]) == (1, 6)
    assert "no such model" in ended.stderr


@pytest.mark.parametrize("graph", ["echo", "chatbot", "profile"])
def test_load_with_no_target_leaves_nothing_and_calls_no_real_model(tmp_path, model, graph):
    shape = ["--users", 3, "--turns", 4, "--graph", graph, "--stream", "messages-tuple"]

    report = json.loads(respool("load", *shape, "--json", env={**model.env, "TMPDIR": str(tmp_path)}))

    assert (report["turns"], report["errors"], report["lost"]) == (12, 0, 0)
    assert not model.requests
    assert not files_in(tmp_path)


def test_store_puts_finds_and_deletes_items(target):
    where = target()
    respool("store", "put", "users.ada", "drink", '{"text": "green tea", "cups": 2}', *where)
    before = now()
    respool("store", "put", "users.ada", "drink", "-", *where, stdin='\ufeff{"text": "black coffee"}\r\n')
    respool("store", "put", "users.bob", "drink", '{"text": "coffee"}', "--no-index", "--ttl", 5, *where)

    def found(*args) -> list[list[str]]:
        return [item["namespace"] for item in objects(respool("store", "search", *args, "--json", *where))]

    assert objects(respool("store", "get", "users.ada", "drink", *where)) == [{"text": "black coffee"}]
    assert "green tea" in respool("store", "get", "users.ada", "drink", "--as-of", before, *where)
    assert found("users", "coffee") == [["users", "ada"], ["users", "bob"]]
    assert found("--filter", '{"text": "coffee"}') == [["users", "bob"]]
    assert "black coffee" in respool("store", "search", "users.ada", *where)

    assert "at version 2" in complaint_of("store", "delete", "users.ada", "drink", "--if-version", 1, *where)
    respool("store", "delete", "users.ada", "drink", *where)
    assert "no item" in complaint_of("store", "get", "users.ada", "drink", *where)
    _, deleted, coffee, tea = respool("store", "history", "users.ada", "drink", *where).splitlines()
    assert ("(deleted)" in deleted, "coffee" in coffee, "tea" in tea) == (True, True, True)


def test_store_refuses_a_value_that_is_no_object_before_it_makes_a_folder(data):
    assert "JSON object" in complaint_of("store", "put", "users.ada", "drink", "tea", "--data", data)
    assert not data.exists()


def test_chat_shows_a_question_takes_the_next_line_as_its_answer_and_continues_a_pause(tmp_path):
    (tmp_path / "ask.toml").write_text(
        """
        start = "ask"
        interrupt_before = ["tell"]
        channels = { messages = "messages", colour = "last_value" }
        nodes.ask = { kind = "interrupt", question = "Which colour?", channel = "colour", next = "tell" }
        nodes.tell = { kind = "set", values.messages = { type = "ai", content = "So, {{colour}}." } }
        """
    )
    arguments = ["--data", tmp_path / "data", "--graphs", tmp_path, "--graph", "ask"]

    ended = try_respool("chat", *arguments, stdin="hello\nred\n/continue\n")

    assert "Which colour?" in ended.stderr
    assert 'Paused before ["tell"]' in ended.stderr
    assert ended.stdout == "So, red.\n"


def test_store_names_a_label_with_a_dot_as_a_json_list(data):
    ada = '["users","ada@example.com"]'
    respool("store", "put", ada, "k", '{"whose": "ada"}', "--data", data)
    respool("store", "put", "users.ada@example.com", "k", '{"whose": "other"}', "--data", data)

    assert json.loads(respool("store", "get", ada, "k", "--data", data)) == {"whose": "ada"}
    assert ada in respool("store", "search", "users", "--data", data)
