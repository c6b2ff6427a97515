"""A Python graph's thread is found, read and moved as any other is."""

import json

import pytest

from respool import RespoolSaver, RespoolStore, record
from tests.e2e.api import Api
from tests.e2e.command import respool
from tests.e2e.replaying import Replays
from tests.python.saver_graphs import echo, on, one_node, say, texts


def test_runs_are_found_by_user_text_and_failure_and_read_by_step(server, saver):
    def picky(state):
        if state["messages"][-1].content == "fail":
            raise ValueError("no good")
        return echo(state)

    graph = one_node(saver, picky)
    graph.invoke(say("我要退款"), on("t", user_id="ada"))
    graph.invoke(say("thanks"), on("t", user_id="ada"))
    with pytest.raises(ValueError, match="no good"):
        graph.invoke(say("fail"), on("other", user_id="bob"))

    with Api(server) as api:
        replays = Replays(api)
        _, refund = replays.runs(user_id="ada")
        assert replays.runs(text="退款") == [refund]
        assert [run["thread_id"] for run in replays.runs(status="error")] == ["other"]
        _, answered = replays.steps("t", run_id=refund["run_id"])
        assert answered["tasks"][0]["node"] == "node"
        assert answered["tasks"][0]["writes"]["messages"][0]["content"] == "我要退款"
        assert "no good" in replays.steps("other")[-1]["tasks"][0]["error"]["message"]
        assert replays.replay("t")["verdict"] == "no_graph"


def test_an_imported_thread_goes_on(server, saver):
    graph = one_node(saver, echo)
    for turn in range(6):
        graph.invoke(say(f"turn {turn}"), on("t"))
    exported = respool("export", "t", "--url", server.url)

    printed = respool("import", "-", "--url", server.url, "--thread", "copy", "--json", stdin=exported)

    assert json.loads(printed)["thread_id"] == "copy"
    with RespoolSaver(server.url) as fresh:
        copy = one_node(fresh, echo).invoke(say("more"), on("copy"))
    assert texts(copy) == [*texts(graph.get_state(on("t")).values), "more", "more"]


def test_recorded_calls_are_shown_and_their_memories_traced(server, saver):
    store = RespoolStore(server.url)
    store.put(("notes",), "tea", {"text": "Likes green tea"})

    def recalling(state):
        return {"messages": [("ai", store.get(("notes",), "tea").value["text"])]}

    record()
    try:
        one_node(saver, recalling).invoke(say("hi"), on("t"), durability="sync")
    finally:
        record(False)

    assert 'recalled notes/tea v1: {"text":"Likes green tea"}' in respool(
        "history", "t", "--steps", "--url", server.url
    )
    with Api(server) as api:
        assert Replays(api).trace(["notes"], "tea")["recalled_by"]["runs"] == Replays(api).runs(thread_id="t")
