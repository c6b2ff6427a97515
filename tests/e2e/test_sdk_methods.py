"""Every method of the official SDKs that does not stream, and LangGraph's RemoteGraph."""

import asyncio
import inspect
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command
from langgraph_sdk import errors, get_sync_client

from tests.e2e.api import echoed, saying, texts
from tests.e2e.node import run_node_tests

STREAMING = {"stream", "join_stream"}


def each(objects: list[dict], key: str) -> list:
    return [found[key] for found in objects]


def drive_assistants(assistants, sdk):
    made = assistants.create("echo", name="Polite", metadata={"team": "red"}, context={"tone": "warm"})
    ours = made["assistant_id"]
    assert (made["version"], made["graph_id"]) == (1, "echo")
    assert assistants.get(ours) == made
    assert assistants.create("echo", assistant_id=ours, if_exists="do_nothing") == made
    with pytest.raises(errors.ConflictError):
        assistants.create("echo", assistant_id=ours)

    changed = assistants.update(ours, metadata={"tier": 2}, description="Says it back")
    assert (changed["version"], changed["metadata"]) == (2, {"team": "red", "tier": 2})
    assert each(assistants.get_versions(ours), "version") == [2, 1]
    assert each(assistants.get_versions(ours, metadata={"tier": 2}), "version") == [2]
    assert assistants.set_latest(ours, 1)["description"] is None
    assert assistants.update(ours, name="Curt")["version"] == 3

    assert assistants.search(name="cur", select=["name"]) == [{"name": "Curt"}]
    page = assistants.search(
        graph_id="echo", sort_by="name", sort_order="asc", limit=1, response_format="object"
    )
    assert (each(page["assistants"], "name"), page["next"]) == (["Curt"], "1")
    assert assistants.count(graph_id="echo") == 2

    edges = assistants.get_graph("order")["edges"]
    assert {"source": "review", "target": "close", "conditional": True} in edges
    assert "review:ask" in each(assistants.get_graph("order", xray=1)["nodes"], "id")
    assert assistants.get_schemas(ours)["input_schema"]["properties"]["messages"]["type"] == "array"
    assert list(assistants.get_subgraphs("order", recurse=True)) == ["review"]
    assert assistants.get_subgraphs("order", "review")["review"]["graph_id"] == "approval"

    sdk.runs.wait("its", ours, input=saying("Hello"), if_not_exists="create")
    assistants.delete(ours, delete_threads=True)
    assert (assistants.count(graph_id="echo"), sdk.threads.count()) == (1, 0)


def drive_threads(threads, sdk):
    together = [{"values": {"steps": [node]}, "as_node": node} for node in ("price", "stock")]
    supersteps = [{"updates": [{"values": {"stage": "new"}, "as_node": "__start__"}]}, {"updates": together}]
    made = threads.create(thread_id="t", graph_id="order", supersteps=supersteps, ttl=60)
    assert (made["status"], made["values"]["steps"]) == ("interrupted", ["price", "stock"])
    assert threads.get_state("t", select=["next", "values.stage"]) == {
        "next": ["review"],
        "values": {"stage": "new"},
    }

    assert threads.update("t", metadata={"shop": "north"}, return_minimal=True) is None
    assert threads.update("t", metadata={}, ttl=5)["metadata"] == {"graph_id": "order", "shop": "north"}
    assert threads.get("t", include=["ttl"])["ttl"]["ttl_minutes"] == 5
    threads.update_state("t", {"stage": "closed"}, as_node="close")
    found = threads.search(
        values={"stage": "closed"}, select=["status"], extract={"last": "values.steps[-1]"}
    )
    assert found == [{"status": "idle", "extracted": {"last": "stock"}}]

    copy = threads.copy("t")["thread_id"]
    assert threads.count(values={"stage": "closed"}) == 2
    assert threads.prune(["t"], strategy="keep_latest") == {"pruned_count": 1}
    assert [len(threads.get_history(thread, select=["next"])) for thread in ("t", copy)] == [1, 3]
    threads.delete("t")
    assert threads.prune(["t", copy]) == {"pruned_count": 1}
    assert threads.count() == 0


def drive_runs(runs, sdk):
    sdk.threads.create(thread_id="t")
    assert texts(runs.wait(None, "echo", input=saying("alone"))) == echoed(["alone"])
    first = runs.create("t", "echo", input=saying("one"))["run_id"]
    assert texts(runs.join("t", first)) == echoed(["one"])

    later = {"thread_id": "t", "assistant_id": "echo", "input": saying("later"), "after_seconds": 600}
    cancelled, rolled_back, swept = each(runs.create_batch([later] * 3), "run_id")
    runs.cancel("t", cancelled, wait=True)
    runs.cancel("t", rolled_back, action="rollback")
    assert each(runs.list("t", status="pending"), "run_id") == [swept]
    runs.cancel_many(status="pending")
    assert runs.get("t", swept)["status"] == "interrupted"

    runs.delete("t", first)
    assert runs.list("t", select=["run_id"]) == [{"run_id": swept}, {"run_id": cancelled}]
    assert sdk.threads.get("t")["values"] == {}


def drive_crons(crons, sdk):
    sdk.threads.create(thread_id="t")
    tokyo = ZoneInfo("Asia/Tokyo")
    end = datetime.now(UTC) + timedelta(days=30)
    alone = crons.create("echo", schedule="30 9 * * mon", timezone=tokyo, end_time=end, input=saying("a"))
    when = datetime.fromisoformat(alone["next_run_date"]).astimezone(tokyo)
    assert (when.weekday(), when.hour, when.minute) == (0, 9, 30)
    assert datetime.fromisoformat(alone["end_time"]) == end
    assert crons.update(alone["cron_id"], end_time=None)["end_time"] is None

    bound = crons.create_for_thread("t", "echo", schedule="0 0 1 1 *", input=saying("b"), metadata={"k": 1})
    off = crons.update(bound["cron_id"], enabled=False, input=saying("c"))
    assert (off["next_run_date"], off["payload"]["input"]) == (None, saying("c"))
    assert each(crons.search(assistant_id="echo"), "cron_id") == each([bound, alone], "cron_id")
    assert crons.search(enabled=False, select=["thread_id"]) == [{"thread_id": "t"}]
    assert (crons.count(metadata={"k": 1}), crons.count(thread_id="t"), crons.count()) == (1, 1, 2)
    crons.delete(alone["cron_id"])
    sdk.threads.delete("t")
    assert crons.count() == 0


def drive_store(store, sdk):
    store.put_item(["users", "ada"], "seat", {"text": "window"})
    assert store.get_item(["users", "ada"], "seat")["value"] == {"text": "window"}
    assert each(store.search_items(["users"], query="window")["items"], "key") == ["seat"]
    assert store.list_namespaces()["namespaces"] == [["users", "ada"]]
    store.delete_item(["users", "ada"], "seat")
    assert store.get_item(["users", "ada"], "seat") is None


class Watched:
    """Notes which methods are used."""

    def __init__(self, target) -> None:
        self.target = target
        self.used = set()

    def __getattr__(self, name: str):
        self.used.add(name)
        return getattr(self.target, name)


@pytest.mark.parametrize("drive", [drive_assistants, drive_threads, drive_runs, drive_crons, drive_store])
def test_every_method_of_the_python_sdk(nested, connect, drive):
    part = drive.__name__.removeprefix("drive_")
    sdk = connect(nested.server.url)
    watched = Watched(getattr(sdk, part))
    drive(watched, sdk)

    with get_sync_client(url=nested.server.url, api_key=None) as plain:
        methods = inspect.getmembers(getattr(plain, part), inspect.ismethod)
    assert watched.used == {name for name, _ in methods if not name.startswith("_")} - STREAMING


def test_every_method_of_the_javascript_sdk(nested):
    run_node_tests("sdk", nested)


def test_remote_graph_pauses_is_edited_and_resumes(nested):
    graph = RemoteGraph("order", url=nested.server.url, api_key="unused")
    config = {"configurable": {"thread_id": "t"}}
    assert graph.invoke({"customer": "Ada"}, config)["__interrupt__"]
    paused = graph.get_state(config, subgraphs=True)
    assert (paused.next, paused.tasks[0].state.next) == (("review",), ("ask",))

    assert graph.invoke(Command(resume="yes"), config)["stage"] == "closed"
    edited = graph.update_state(config, {"customer": "Grace"}, as_node="close")
    assert graph.get_state(edited).values["customer"] == "Grace"
    history = list(graph.get_state_history(config))
    assert [state.metadata["source"] for state in history[:2]] == ["update", "loop"]
    assert "review -.-> close" in graph.get_graph().draw_mermaid()
    assert "subgraph review" in graph.get_graph(xray=True).draw_mermaid()


def test_remote_graph_works_on_asyncio(nested):
    async def converse():
        graph = RemoteGraph("echo", url=nested.server.url, api_key="unused")
        config = {"configurable": {"thread_id": "t"}}
        assert texts(await graph.ainvoke(saying("one"), config)) == echoed(["one"])
        await graph.aupdate_state(config, saying("two"))
        assert texts((await graph.aget_state(config)).values) == ["one", "one", "two"]
        assert len([state async for state in graph.aget_state_history(config, limit=2)]) == 2
        assert "echo" in (await graph.aget_graph()).nodes

    asyncio.run(converse())
