"""Recording a Python graph's calls, and replaying it. The models are scripted stand-ins."""

import asyncio
import json
import secrets
import socket
import subprocess
import time
import uuid
from dataclasses import dataclass

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.config import get_config, get_store
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, RetryPolicy, interrupt

import respool
from respool import RespoolSaver, RespoolStore, replay
from tests.e2e.stand_ins import Refusal, ScriptedModel, ToolCall
from tests.python.graphs import errands, fill, thread
from tools.servers import respool_binary


@pytest.fixture(autouse=True)
def recording():
    respool.record()
    yield
    respool.record(False)


@pytest.fixture
def service():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def model(service):
    return ChatOpenAI(model="scripted", base_url=f"{service.url}/v1", api_key="model-key", max_retries=0)


@pytest.fixture
def saver(server):
    return RespoolSaver(server.url)


def one_node(node, saver, store=None, **options):
    builder = StateGraph(MessagesState).add_node("work", node, **options).add_edge(START, "work")
    return builder.compile(saver, store=store)


def asking(model, system="Be brief."):
    return lambda state: {"messages": [model.invoke([SystemMessage(system), *state["messages"]])]}


def talk(graph, *lines, **options):
    for text in lines:
        graph.invoke({"messages": [text]}, thread("t"), **options)


def agent(model, saver, deeds):
    @tool
    def look_up(city: str) -> str:
        """Looks a city up."""
        deeds.append(city)
        return model.invoke(f"About {city}").text

    @tool
    def book(city: str, runtime: ToolRuntime) -> Command:
        """Books a trip."""
        deeds.append(city)
        return Command(update={"messages": [ToolMessage("booked", tool_call_id=runtime.tool_call_id)]})

    builder = StateGraph(MessagesState).add_node("agent", asking(model.bind_tools([look_up, book])))
    builder.add_node("tools", ToolNode([look_up, book])).add_edge(START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition).compile(saver)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_replays_with_no_model_and_no_tools(model, service, saver, server, is_async):
    calls = [ToolCall("look_up", {"city": "Oslo"}), ToolCall("look_up", {"city": "Rome"})]
    service.answer_in_turn([*calls, ToolCall("book", {"city": "Bern"})], "A fine place")
    graph = agent(model, saver, deeds := [])
    asyncio.run(graph.ainvoke({"messages": ["Plan"]}, thread("t"))) if is_async else talk(graph, "Plan")
    events = subprocess.check_output([respool_binary(), "events", "t", "--url", server.url])

    assert str(replay(graph, "t")) == "identical: 4 steps"
    assert (len(service.requests), len(deeds)) == (4, 3)
    assert subprocess.check_output([respool_binary(), "events", "t", "--url", server.url]) == events
    shown = subprocess.check_output(
        [respool_binary(), "history", "t", "--steps", "--url", server.url], text=True
    )
    for part in ["Be brief.", "look_up", "Rome", "A fine place"]:
        assert part in shown


def test_a_changed_prompt_edge_or_write_is_reported_at_its_step(model, saver):
    talk(one_node(asking(model), saver), "one", "two")

    changed = replay(one_node(asking(model, "Be kind."), saver), "t")
    assert changed.step == 1
    assert '-  "Be brief."' in changed.difference
    assert '+  "Be kind."' in changed.difference

    def more_on_the_second_turn(state):
        return {"messages": asking(model)(state)["messages"] + ["extra"] * (len(state["messages"]) > 1)}

    assert replay(one_node(more_on_the_second_turn, saver), "t").step == 4
    assert "no longer makes this model call" in replay(one_node(lambda _: {}, saver), "t").difference

    longer = StateGraph(MessagesState).add_sequence([("work", asking(model)), ("check", lambda _: {})])
    assert "next node: check" in replay(longer.add_edge(START, "work").compile(saver), "t").difference


def test_forks_subgraphs_pauses_and_delta_channels_replay(saver):
    fill(saver, plain_threads=1)
    for name in ["plain-0", "forked", "answered", "paused"]:
        result = replay(errands().compile(saver), name)
        assert result.identical, f"{name}: {result}"
        assert result.steps >= 2


def test_a_resumed_node_replays_on_the_answers_of_its_last_attempt(model, service, saver):
    def node(state):
        draft = model.invoke("Draft").text
        return {"messages": [draft, interrupt("Send?")]}

    service.answer_in_turn("first draft", "second draft")
    inner = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    for name, graph in [("flat", one_node(node, saver)), ("nested", one_node(inner, saver))]:
        service.requests.clear()
        graph.invoke({"messages": ["go"]}, thread(name))
        graph.invoke(Command(resume="yes"), thread(name))
        assert str(replay(graph, name)) == "identical: 2 steps"


def test_streams_and_functional_tasks_replay(model, service, saver):
    async def streaming(state):
        return {"messages": ["".join([chunk.text async for chunk in model.astream(state["messages"])])]}

    @task
    def part(text):
        return "".join(chunk.text for chunk in model.stream(text))

    @task
    def confirm():
        return interrupt("Go on?")

    @entrypoint(checkpointer=saver)
    def flow(texts):
        return [each.result() for each in [*map(part, texts), confirm()]]

    asyncio.run(one_node(streaming, saver).ainvoke({"messages": ["A long enough line"]}, thread("t")))
    flow.invoke(["a", "b", "c"], thread("flow"))
    flow.invoke(Command(resume="yes"), thread("flow"))
    assert str(replay(one_node(streaming, saver), "t")) == "identical: 2 steps"
    assert str(replay(flow, "flow")) == "identical: 1 step"
    assert len(service.requests) == 4


def test_a_failure_that_was_retried_is_served_again(model, service, saver):
    import openai

    service.answer_in_turn(Refusal(500, "busy"), "fine")
    policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=openai.InternalServerError)
    graph = one_node(asking(model), saver, retry_policy=policy)
    talk(graph, "go")
    assert str(replay(graph, "t")) == "identical: 2 steps"


def test_the_store_is_read_as_it_was_and_not_written(saver, server):
    def node(state):
        known = get_store().search(("notes",), query="tea")
        get_store().put(("notes",), str(uuid.uuid4()), {"text": "a private remark on tea"})
        return {
            "messages": [f"{len(known)} {get_store().get(('a',), 'k').value} {get_store().list_namespaces()}"]
        }

    store = RespoolStore(server.url)
    store.put(("a",), "k", {"n": 1})
    graph = one_node(node, saver, store)
    talk(graph, "one", "two")
    store.put(("a",), "k", {"n": 2})
    assert str(replay(graph, "t")) == "identical: 4 steps"
    assert len(store.search(("notes",))) == 2
    assert "private remark" not in json.dumps(saver.connection.request("GET", "/respool/threads/t/events"))


def test_context_and_secrets_are_masked_and_asked_for(model, saver, server, data):
    @dataclass
    class Visitor:
        level: str

    def node(state):
        key = get_config()["configurable"].get("api_key")
        model.invoke([SystemMessage(f"{get_runtime().context} {key}"), "Hello"])

    graph = one_node(node, saver)
    graph.invoke({"messages": []}, thread("t", api_key="demo-secret-123"), context=Visitor("platinum"))
    assert "runtime context" in replay(graph, "t").difference
    assert replay(
        graph, "t", context=Visitor("platinum"), configurable={"api_key": "demo-secret-123"}
    ).identical
    stored = b"".join(file.read_bytes() for file in data.rglob("*.mdb"))
    assert b"[level]" in stored
    assert b"platinum" not in stored
    assert b"demo-secret-123" not in stored


def test_a_call_that_cannot_be_recorded_still_answers(saver, caplog):
    context = {}
    context["itself"] = context
    graph = one_node(asking(FakeListChatModel(responses=["Hello"])), saver)
    state = graph.invoke({"messages": ["Hi"]}, thread("t"), context=context)
    assert state["messages"][-1].text == "Hello"
    assert "a call was not recorded" in caplog.text


def test_replay_says_what_it_did_not_capture(model, service, saver):
    def difference(node, store=None, **options):
        graph, name = one_node(node, saver, store), str(uuid.uuid4())
        graph.invoke({"messages": ["go"]}, thread(name), **options)
        return replay(graph, name).difference

    def connect(_):
        with socket.socket() as opened:
            opened.connect(("127.0.0.1", service.server_port))

    assert "not captured: work opens a network connection" in difference(connect)
    assert "not a RespoolStore" in difference(lambda _: get_store().put(("a",), "k", {}), InMemoryStore())
    assert "The clock" in difference(lambda _: {"messages": [str(time.time_ns())]})
    assert 'durability="exit"' in difference(asking(model), durability="exit")
    respool.record(False)
    assert "was not captured" in difference(asking(model))
    with pytest.raises(ValueError, match="no thread"):
        replay(one_node(connect, saver), "absent")


def test_a_late_call_does_not_bring_back_a_deleted_thread(model, saver):
    def node(state):
        if len(state["messages"]) > 1:
            RespoolSaver(saver.connection).delete_thread("t")
        return asking(model)(state)

    graph = one_node(node, saver)
    talk(graph, "one")
    with pytest.raises(respool.ConflictError):
        talk(graph, "two", durability="sync")
    assert saver.connection.request("POST", "/threads/search", {}) == []


def test_the_record_grows_with_the_conversation_and_not_its_square(saver):
    graph = one_node(asking(FakeListChatModel(responses=["Noted"])), saver)
    sizes = []
    for _ in range(2):
        talk(graph, *(secrets.token_hex(2000) for _ in range(40)))
        sizes.append(saver.connection.request("POST", "/respool/compact")["bytes_after"])
    assert sizes[1] < 2.5 * sizes[0]


@pytest.mark.parametrize("method", ["search", "get_all", "get", "history"])
def test_an_erasure_names_the_thread_that_has_read_a_fact(server, saver, method):
    memory = respool.Memory.from_conn_string(server.url)
    fact = memory.add("Keeps bees", user_id="ada", infer=False)["results"][0]["id"]
    arguments = {"search": ("bees", "ada"), "get_all": ("ada",)}.get(method, (fact,))

    def node(state):
        assert "Keeps bees" in str(getattr(memory, method)(*arguments))

    one_node(node, saver).invoke({"messages": []}, thread("reader", user_id="bo"), durability="sync")

    receipt = saver.connection.request("POST", "/respool/erase", {"user_id": "ada", "dry_run": True})
    assert receipt["read_by"] == [{"thread_id": "reader", "user_id": "bo"}]
