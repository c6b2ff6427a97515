"""What hosted graphs do that the tests of native ones do not reach. One server serves them all."""

import uuid
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from respool import RespoolSaver, migrate
from tests.e2e.api import Api, as_user, id_of, saying, texts
from tests.e2e.credentials import ADMIN_KEY, LOCKED, holding
from tests.e2e.files import files_holding
from tests.e2e.hosted.hosting import hosting
from tests.e2e.stand_ins import ScriptedModel, reply_to
from tests.e2e.streams.frames import command, ends_run, subscribe
from tools.servers import serve

EMPTY = {"log": []}


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def keyless(model, data):
    with serve(data, *hosting(), env={**model.env, **LOCKED, "no_proxy": "*"}) as server, Api(server) as api:
        yield api


@pytest.fixture
def api(keyless):
    """In a space of its own."""
    return holding(keyless, ADMIN_KEY, x_respool_user=str(uuid.uuid4()))


def pending(api) -> dict:
    """The ids of the open questions, by what they ask."""
    by_task = api.call("GET", "/threads/t")["interrupts"]
    return {asked["value"]: asked["id"] for of_task in by_task.values() for asked in of_task}


def test_parallel_questions_are_answered_by_id_in_any_order(api):
    api.run("t", "three_questions", input=EMPTY)
    ids = pending(api)
    assert len(set(ids.values())) == 3
    assert (
        "by interrupt id"
        in api.try_run("t", "three_questions", command={"resume": "?"})["__error__"]["message"]
    )

    api.run("t", "three_questions", command={"resume": {ids["B?"]: "b"}})
    assert pending(api) == {"A?": ids["A?"], "C?": ids["C?"]}
    assert sorted(api.state("t")["next"]) == ["A", "C"]
    stale = api.try_run("t", "three_questions", command={"resume": {ids["B?"]: "again"}})
    assert ids["B?"] in stale["__error__"]["message"]
    ended = api.run("t", "three_questions", command={"resume": {ids["A?"]: "a", ids["C?"]: "c"}})
    assert sorted(ended["log"]) == ["Aa", "Bb", "Cc"]


def test_an_answer_is_not_used_twice(api):
    api.run("t", "two_questions", input=EMPTY)
    api.run("t", "two_questions", command={"resume": "red"})
    api.run("t", "two_questions")
    assert list(pending(api)) == ["Size?"]
    assert api.run("t", "two_questions", command={"resume": "large"}) == {"log": ["red", "large"]}


@pytest.mark.parametrize("answer", [False, 0, "", {}])
def test_an_empty_answer_reaches_the_node_and_a_misaddressed_one_keeps_the_pause(api, answer):
    api.run("t", "approval", input={})
    refused = api.try_run("t", "approval", command={"resume": {"0" * 32: "yes"}})
    assert "0" * 32 in refused["__error__"]["message"]
    assert (list(pending(api)), api.search(status="interrupted")) == (["Approve?"], ["t"])

    verdict = api.run("t", "approval", command={"resume": answer})["verdict"]
    assert (verdict, type(verdict)) == (answer, type(answer))


def test_an_answer_does_not_pass_a_static_pause(api):
    api.run("t", "narrowed", input={"verdict": "none"})
    assert "no answer" in api.try_run("t", "narrowed", command={"resume": "no"})["__error__"]["message"]
    assert api.state("t")["next"] == ["act"]


def test_sends_and_the_functional_api_pause_and_resume(api):
    api.run("t", "fan_out", input=EMPTY)
    answers = {id: f"about {topic}" for topic, id in pending(api).items()}
    assert api.run("t", "fan_out", command={"resume": answers}) == {"log": ["about x", "about y"]}

    assert api.run("u", "functional", input={"name": "Ada"})["__interrupt__"][0]["value"] == "Age?"
    assert (
        api.call("POST", "/threads/u/runs/wait", {"assistant_id": "functional", "command": {"resume": 36}})
        == "Ada is 36"
    )


def test_the_state_that_the_server_keeps_is_what_the_graph_computes(api):
    api.run("t", "order", input={"customer": "Ada"})
    kept, [computed, *_] = api.state("t"), api.history("t")
    for state in (kept, computed):
        state["questions"] = [(asked["id"], asked["value"]) for asked in state["interrupts"]]
        state["due"] = [
            (task["id"], task["name"], task["path"], task["checkpoint"]) for task in state["tasks"]
        ]
    for member in ("values", "next", "due", "questions", "metadata", "checkpoint", "parent_checkpoint"):
        assert kept[member] == computed[member]


def test_delta_channels_are_shown_and_untracked_ones_are_not_stored(api, data):
    for turn in range(2):
        values = api.run("t", "deltas", input={"log": [turn]}, stream_mode=["values", "updates"])
    assert values == api.call("GET", "/threads/t")["values"] == {"log": [0, 1, 1, 3]}
    assert api.search(values=values) == ["t"]
    copy = api.call("POST", "/threads/t/copy")
    assert copy["values"] == values
    assert files_holding(data, "an-untracked-value") == []


def test_a_factory_makes_a_graph_for_each_run(api):
    for flavour in ("plum", "lime"):
        values = api.run(flavour, "made_to_order", input=EMPTY, config={"configurable": {"flavour": flavour}})
        assert values == {"log": ["threads.create_run", flavour]}
    assert len(api.history("plum")) == 3
    assert "tell" in [node["id"] for node in api.call("GET", "/assistants/made_to_order/graph")["nodes"]]


def test_the_context_is_in_configurable_too_and_is_not_stored(api, data):
    context = {"flavour": "fig", "model": "a-lent-value", "checkpoint_id": "none", "thread_id": "other"}
    assert api.run("t", "made_to_order", input=EMPTY, context=context)["log"][1] == "fig"
    assert "flavour" not in api.state("t")["metadata"]
    modes = ["messages-tuple", "debug", "checkpoints"]
    list(api.stream("u", "chatbot", input=saying("hi"), stream_mode=modes, context=context))
    assert len(api.state("u")["values"]["messages"]) == 2
    assert files_holding(data, "a-lent-value") == []


def test_dates_and_paths_are_shown_as_text_and_secrets_are_not_shown(api):
    shown = ["2026-01-02T12:30:00+09:00", "2026-01-02", "12:30:00", -1.5, "/a/b.txt", "**********"]
    assert api.run("t", "objects", input=EMPTY)["log"] == api.history("t")[0]["values"]["log"] == shown
    assert api.run("t", "objects", input=EMPTY)["log"] == [*shown, True]


def test_each_space_has_its_own_store_and_threads(api, keyless):
    other = holding(keyless, ADMIN_KEY, x_respool_user=str(uuid.uuid4()))
    assert api.run("t", "notes", input={"log": ["mine"]})["log"] == ["mine", None, "mine", "mine"]
    assert other.run("t", "notes", input={"log": ["hers"]})["log"] == ["hers", None, "hers", "hers"]
    assert api.run("t", "notes", input={"log": ["more"]})["log"][4:] == ["more", "mine", "more", "more"]
    assert (api.item(["notes"], "last"), other.item(["notes"], "last")) == (
        {"said": "more"},
        {"said": "hers"},
    )


def test_an_erasure_finds_what_a_users_run_put_in_a_shared_namespace(keyless):
    backend = holding(keyless, ADMIN_KEY, x_respool_space="erased")
    backend.run("t", "notes", input={"log": ["mine"]}, config=as_user("pat"))
    assert backend.call("POST", "/respool/erase", {"user_id": "pat", "dry_run": True})["items"] == 1


def test_the_graphs_own_callbacks_trace_the_run(api):
    run = api.start_run("t", "traced", input=EMPTY, metadata={"team": "red"}, config={"tags": ["beta"]})
    assert api.join("t", run) == {"log": [run, ["beta"], "red"]}


def test_transformers_have_channels_and_secrets_stay_off_the_disk(api, data):
    secrets = {
        "context": {"key": "a-context-value"},
        "config": {"configurable": {"api_key": "a-config-secret"}},
    }
    with subscribe(api) as events:
        command(api, "run.start", assistant_id="announcing", input=EMPTY, **secrets)
        custom = [frame.inner for frame in events.through(ends_run) if frame.name == "custom"]
    assert custom == [{"payload": "using a-context-value"}, {"name": "tally", "payload": 21}]
    list(api.stream("u", "chatbot", input=saying("hi"), stream_mode=["messages-tuple", "debug"], **secrets))
    assert files_holding(data, "a-context-value") == files_holding(data, "a-config-secret") == []


def test_chat_openai_streams_and_its_calls_are_recorded(api):
    frames = api.stream("t", "openai_chat", input=saying("hello there"), stream_mode="messages-tuple")
    chunks = [data[0] for name, data in frames if name == "messages"]
    stored = api.state("t")["values"]["messages"][-1]
    assert "".join(chunk["content"] for chunk in chunks) == stored["content"] == reply_to("hello there")
    assert {chunk["id"] for chunk in chunks} == {stored["id"]}
    [call] = api.call("POST", "/respool/threads/t/calls/list", {"checkpoint_id": id_of(api.history("t")[1])})
    assert (call["kind"], call["result"]["content"]) == ("model", stored["content"])


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_every_durability_keeps_the_turns(api, durability):
    for text in "ab":
        api.say("t", text, "in_steps", durability=durability)
    assert api.texts("t") == list("aabb")
    assert len(api.history("t")) == (2 if durability == "exit" else 8)


def test_streamed_state_stores_no_message_again(api, data):
    def copies_of_first() -> int:
        api.compact()
        return (data / "log.mdb").read_bytes().count(first.encode())

    first, counts = str(uuid.uuid4()), []
    for text in [first, *"abcdef"]:
        list(api.stream("t", "echo", input=saying(text), stream_mode=["values", "updates", "debug"]))
        counts.append(copies_of_first())
    assert 0 < counts[0] == counts[-1]


def test_a_saver_outside_reads_a_hosted_thread_but_cannot_write_under_its_run(keyless, model):
    api = holding(keyless, ADMIN_KEY)
    api.say("shared", "hi")
    with RespoolSaver.from_conn_string(api.server.url, api_key=ADMIN_KEY) as saver:
        saved = saver.get_tuple({"configurable": {"thread_id": "shared"}})
        assert [message.content for message in saved.checkpoint["channel_values"]["messages"]] == ["hi", "hi"]
        gate = model.hold(lambda asked: asked.last_text == "held")
        run = api.start_run("shared", "chatbot", input=saying("held"))
        gate.wait_for()
        with pytest.raises(Exception, match="run in progress"):
            saver.put_writes(saved.config, [("messages", [])], "task")
    gate.open()
    assert texts(api.join("shared", run))[-1] == reply_to("held")


class Verdict(TypedDict):
    verdict: str


def move_in_paused(api, thread: str):
    """Runs the like of `renamed_within` on another saver, moves the thread, and returns its paused task."""
    inner = StateGraph(Verdict).add_node("review", lambda _: {"verdict": interrupt("OK?")})
    outer = StateGraph(Verdict).add_node("inner", inner.add_edge(START, "review").compile())
    graph = outer.add_edge(START, "inner").compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": thread}}
    graph.invoke({"verdict": "none"}, config)
    with RespoolSaver.from_conn_string(api.server.url, api_key=ADMIN_KEY) as saver:
        assert migrate(graph.checkpointer, saver).failures == {}
    return graph.get_state(config).tasks[0]


def test_a_moved_thread_shows_its_question_and_is_resumed_without_a_graph_id(keyless):
    api = holding(keyless, ADMIN_KEY)
    paused = move_in_paused(api, "moved")
    asked = [{"id": paused.interrupts[0].id, "value": "OK?"}]

    assert api.call("GET", "/threads/moved")["interrupts"] == {paused.id: asked}
    assert [(task["id"], task["interrupts"]) for task in api.state("moved")["tasks"]] == [(paused.id, asked)]
    assert api.run("moved", "renamed_within", command={"resume": "yes"}) == {"verdict": "yes"}


def test_a_moved_thread_is_read_and_edited_by_the_graph_that_its_metadata_names(keyless):
    api = holding(keyless, ADMIN_KEY)
    paused = move_in_paused(api, "named")
    edit = {"values": {"verdict": "edited"}, "as_node": "inner"}
    for no_hosted_graph in ({}, {"graph_id": "misspelt"}):
        api.call("PATCH", "/threads/named", {"metadata": no_hosted_graph})
        refused = api.send("POST", "/threads/named/state", edit)
        assert refused.status_code == 422
        assert "metadata.graph_id" in refused.text

    api.call("PATCH", "/threads/named", {"metadata": {"graph_id": "renamed_within"}})
    found = api.call("POST", "/threads/search", {"metadata": {"graph_id": "renamed_within"}})
    assert "named" in [thread["thread_id"] for thread in found]
    (task,) = api.call("GET", "/threads/named/state?subgraphs=true")["tasks"]
    assert (task["id"], task["state"]["next"]) == (paused.id, ["review"])
    # Only the graph can tell the id of a finished task that was moved.
    assert api.call("GET", "/threads/named/history")[-1]["tasks"][0]["id"]

    api.call("POST", "/threads/named/state", edit)
    thread = api.call("GET", "/threads/named")
    assert (thread["status"], thread["values"], thread["interrupts"]) == ("idle", {"verdict": "edited"}, {})


def test_native_and_hosted_graphs_do_not_share_a_thread(api):
    api.say("t", "hi")
    refused = api.send("POST", "/threads/t/runs", {"assistant_id": "profile", "input": saying("hi")})
    assert (refused.status_code, "Python" in refused.text) == (422, True)
