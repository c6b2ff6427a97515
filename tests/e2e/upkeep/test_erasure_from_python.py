"""An erasure finds what Python graphs saved, stored or moved in for a user."""

import asyncio
import uuid

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from respool import RespoolSaver, RespoolStore
from tests.e2e.api import as_user, saying
from tests.e2e.command import respool
from tests.e2e.upkeep.people import (
    ADA,
    BOB,
    erase,
)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_python_graphs_items_outside_the_users_namespace_are_theirs(api, is_async):
    store = RespoolStore(api.server.url)

    def note(state):
        store.put(("feedback",), state["messages"][-1].content, {})

    async def anote(state):
        await store.aput(("feedback",), state["messages"][-1].content, {})

    graph = (
        StateGraph(MessagesState).add_node("n", anote if is_async else note).add_edge(START, "n").compile()
    )
    ids = {"pat": {"user_id": "pat"}, "seven": {"user_id": 7}, "trip": {"thread_id": "trip"}}
    ids["unnamed"] = {"user_id": "x" * 1000}
    inputs, configs = [saying(key) for key in ids], [{"configurable": each} for each in ids.values()]
    ids["labelled"] = {"user_id": "kim"}
    inputs.append(saying("labelled"))
    configs.append({"metadata": ids["labelled"]})
    asyncio.run(graph.abatch(inputs, configs)) if is_async else graph.batch(inputs, configs)

    assert '"feedback"' in respool("export", "--user", "pat", "--url", api.server.url)
    for key in ("pat", "seven", "trip", "labelled"):
        assert (erase(api, **ids[key])["items"], api.item(["feedback"], key)) == (1, None)
    assert [item.key for item in store.search(("feedback",))] == ["unnamed"]


@pytest.fixture
def saved_graph(api):
    with RespoolSaver.from_conn_string(api.server.url) as saver:
        graph = StateGraph(MessagesState).add_node("n", lambda state: {}).add_edge(START, "n")
        yield graph.compile(checkpointer=saver)


def in_thread(thread: str, user=None, **metadata) -> dict:
    return {
        "configurable": {"thread_id": thread, **({"user_id": user} if user else {})},
        "metadata": metadata,
    }


def test_a_python_thread_is_found_by_a_user_id_that_is_a_uuid(api, saved_graph):
    user = uuid.UUID(int=7)
    saved_graph.invoke(saying("hello"), in_thread("configured", user))
    saved_graph.invoke(saying("hello"), in_thread("labelled", user_id=user))

    assert erase(api, user_id=str(user))["threads"] == ["configured", "labelled"]


@pytest.mark.parametrize("how", ["sync", "exit", "edit"])
def test_a_user_who_joins_a_python_thread_is_found_however_it_is_saved(api, saved_graph, how):
    for thread, first in [("nobodys", None), ("his", BOB)]:
        saved_graph.invoke(saying("first"), in_thread(thread, first))
        if how == "edit":
            saved_graph.update_state(in_thread(thread, ADA), saying("second"))
        else:
            saved_graph.invoke(saying("second"), in_thread(thread, ADA), durability=how)
        saved_graph.invoke(saying("third"), in_thread(thread, BOB))

    hers, his = (erase(api, user_id=user, dry_run=True) for user in (ADA, BOB))

    assert (hers["threads"], hers["shared_threads"]) == (["nobodys"], ["his"])
    assert (his["threads"], his["shared_threads"]) == (["his"], ["nobodys"])


def test_a_python_run_that_names_two_users_is_in_both_receipts(api, saved_graph):
    saved_graph.invoke(saying("hello"), in_thread("t", ADA, user_id=BOB))

    assert erase(api, user_id=ADA)["shared_threads"] == erase(api, user_id=BOB)["threads"] == ["t"]


@pytest.mark.parametrize("kind", ["thread", "item"])
def test_the_receipt_says_that_what_was_moved_in_must_be_erased_at_its_source(api, kind):
    api.say("his", "hello", config=as_user(BOB))
    if kind == "thread":
        api.call("POST", "/threads", {"metadata": {"user_id": ADA, "moved_from": "SqliteSaver"}})
    else:
        old = InMemoryStore()
        old.put(("users", ADA), "drink", {"text": "tea"})
        assert RespoolStore(api.server.url, fallback=old).get(("users", ADA), "drink")

    assert erase(api, user_id=BOB)["moved_in"] is False
    assert "Erase it there too" in respool("erase", "--user", ADA, "--dry-run", "--url", api.server.url)
    assert erase(api, user_id=ADA)["moved_in"] is True
