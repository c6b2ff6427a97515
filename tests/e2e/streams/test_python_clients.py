"""The official Python SDK and LangGraph's RemoteGraph, over both stream protocols."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langgraph.pregel.remote import RemoteException, RemoteGraph
from langgraph.types import Command
from langgraph_sdk import get_client, get_sync_client
from langgraph_sdk.errors import ConflictError

from tests.e2e.api import saying, texts
from tests.e2e.stand_ins import Refusal, ToolCall, page_about
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")

CONFIG = {"configurable": {"thread_id": "t"}}
AFTER_TWO = {
    "reject": ["one", "first answer"],
    "enqueue": ["one", "first answer", "two", "second answer"],
    "interrupt": ["one", "two", "second answer"],
    "rollback": ["two", "second answer"],
}


@pytest.fixture
def sdk(proxy):
    with get_sync_client(url=proxy.url, api_key=None) as client:
        client.threads.create(thread_id="t")
        yield client


@pytest.fixture(params=["sse", "websocket"])
def in_thread(request, proxy):
    """Runs `work(thread)` in a session of the thread protocol."""

    async def session(graph, work):
        async with (
            get_client(url=proxy.url, api_key=None) as client,
            client.threads.stream("t", assistant_id=graph, transport=request.param) as thread,
        ):
            return await asyncio.wait_for(work(thread), PATIENCE_SECONDS)

    return lambda graph, work: asyncio.run(session(graph, work))


def text_in(parts) -> str:
    return "".join(part.data[0]["content"] for part in parts if part.event == "messages")


def chat(sdk, text: str, **options):
    return sdk.runs.stream("t", "chatbot", input=saying(text), stream_mode="messages-tuple", **options)


def test_a_run_stream_reconnects_by_itself_across_a_broken_link_and_a_restart(api, sdk, proxy, model):
    model.dictate("a b c d")
    parts = chat(sdk, "hi")
    model.let_go(2)
    seen = [next(parts) for _ in range(3)]
    proxy.replies_to_lose = 1
    model.let_go()
    wait_until(lambda: len(api.texts("t")) == 2, "the run to end")
    api.server.restart()
    seen += parts
    assert (text_in(seen), seen[-1].event, proxy.replies_to_lose) == ("a b c d", "end", 0)


def test_runs_and_threads_can_be_joined(sdk, model):
    model.answer_in_turn("a b c")
    run = sdk.runs.create("t", "chatbot", input=saying("hi"), stream_mode="messages-tuple")["run_id"]
    parts = list(sdk.runs.join_stream("t", run))
    assert text_in(parts) == "a b c"
    assert text_in(sdk.runs.join_stream("t", run, last_event_id=parts[1].id)) == "b c"
    of_thread = sdk.threads.join_stream("t", last_event_id="-1")
    assert text_in(next(of_thread) for _ in range(5)) == "a b c"


def test_a_run_with_no_thread_streams(sdk):
    parts = list(sdk.runs.stream(None, "echo", input=saying("hi"), version="v2"))
    assert [texts(part["data"]) for part in parts if part["type"] == "values"] == [["hi"], ["hi", "hi"]]


@pytest.mark.parametrize("strategy", AFTER_TWO)
def test_no_runs_stream_carries_anothers_output(api, sdk, model, strategy):
    model.dictate("first answer")
    model.answer_in_turn("first answer", "second answer")
    first = chat(sdk, "one")
    model.let_go(1)
    seen = [next(first), next(first)]
    second = chat(sdk, "two", multitask_strategy=strategy)
    if strategy == "reject":
        with pytest.raises(ConflictError):
            next(second)
    else:
        next(second)
    model.let_go()
    assert text_in([*seen, *first]) == ("first answer" if "first answer" in AFTER_TWO[strategy] else "first ")
    assert text_in(second) == ("" if strategy == "reject" else "second answer")
    assert api.texts("t") == AFTER_TWO[strategy]


def asking(text: str):
    async def work(thread):
        await thread.run.start(input=saying(text))
        said = [await message.text for message in [message async for message in thread.messages]]
        return said, texts(await thread.output)

    return work


def test_each_session_hears_its_own_turn(in_thread, model):
    model.seconds_a_word = 0.02
    for turn in range(3):
        said, stored = in_thread("chatbot", asking(f"turn {turn}"))
        assert (said, len(stored)) == ([f"Noted: turn {turn}"], 2 * turn + 2)


def test_a_run_that_ends_before_anyone_listens_is_heard(in_thread):
    for turn in range(3):
        assert in_thread("echo", asking(f"turn {turn}"))[0] == [f"turn {turn}"]


def test_parallel_answers_stay_apart(in_thread, model):
    model.script = lambda asked: f"{asked.system} " * 4
    model.seconds_a_word = 0.02
    assert sorted(in_thread("twins", asking("hi"))[0]) == ["left " * 4, "right " * 4]


async def words_across_a_cut(messages, proxy, model) -> list[str]:
    """The link breaks after the first word of what the model dictates."""
    words = []

    async def read(message):
        async for word in message.text:
            words.append(word)
            if len(words) == 1:
                proxy.replies_to_lose = 1
                model.let_go()

    model.let_go(1)
    await asyncio.gather(*[asyncio.create_task(read(message)) async for message in messages])
    return words


def test_a_session_reconnects_in_the_middle_of_a_message(in_thread, proxy, model):
    model.dictate("a b c d")

    async def work(thread):
        await thread.run.start(input=saying("hi"))
        return await words_across_a_cut(thread.messages, proxy, model)

    assert (in_thread("chatbot", work), proxy.replies_to_lose) == (["a ", "b ", "c ", "d"], 0)


def test_a_question_in_a_subgraph_is_answered(in_thread):
    async def work(thread):
        await thread.run.start(input=saying("book it"))
        while not thread.interrupted:
            await asyncio.sleep(0.005)
        [asked] = thread.interrupts
        await thread.run.respond("yes")
        return asked["value"], texts(await thread.output)

    assert in_thread("lobby", work) == ("Shall I?", ["book it", "Noted: book it", "Goodbye."])


def test_subgraphs_and_tool_calls_have_handles(in_thread, model):
    async def subgraphs(thread):
        await thread.run.start(input=saying("hi"))
        [desk] = [handle async for handle in thread.subgraphs]
        return desk.graph_name, desk.status, [await m.text for m in [m async for m in desk.messages]]

    async def tools(thread):
        await thread.run.start(input=saying("hi"))
        [call] = [handle async for handle in thread.tool_calls]
        return call.name, call.input, page_about("tides") in (await call.output)["content"]

    assert in_thread("lobby", subgraphs) == ("desk", "completed", ["Noted: hi"])
    model.answer_in_turn(ToolCall("web_search", {"query": "tides"}), "done")
    assert in_thread("search_agent", tools) == ("web_search", {"query": "tides"}, True)


def test_a_static_pause_and_a_failure_end_a_session(in_thread, model):
    async def work(thread):
        await thread.run.start(input=saying("hi"))
        [message] = [message async for message in thread.messages]
        return (await message.output).tool_calls[0]["args"], len(texts(await thread.output))

    model.answer_in_turn(ToolCall("web_search", {"query": "tides"}), Refusal(400, "no such model"))
    assert in_thread("search_agent_with_approval", work) == ({"query": "tides"}, 2)
    with pytest.raises(RuntimeError, match="no such model"):
        in_thread("chatbot", asking("hi"))


def test_a_cancel_ends_a_session(in_thread, api, model):
    model.dictate("never said")

    async def work(thread):
        run = await thread.run.start(input=saying("hi"))
        wait_until(lambda: api.texts("t"), "the input, which a worker saves later")
        api.call("POST", f"/threads/t/runs/{run['run_id']}/cancel")
        return texts(await thread.output)

    assert in_thread("chatbot", work) == ["hi"]


def test_the_blocking_client_streams_a_session(sdk):
    with sdk.threads.stream("t", assistant_id="chatbot") as thread:
        thread.run.start(input=saying("hi"))
        assert [str(message.text) for message in thread.messages] == ["Noted: hi"]
        assert texts(thread.output) == ["hi", "Noted: hi"]


def test_remote_graph_streams_pauses_resumes_and_fails(api, model):
    graph = RemoteGraph("lobby", url=api.server.url, api_key="unused")
    [asked] = graph.invoke(saying("book it"), CONFIG)["__interrupt__"]
    assert asked["value"] == "Shall I?"
    parts = list(
        graph.stream(Command(resume="yes"), CONFIG, stream_mode=["messages", "updates"], subgraphs=True)
    )
    said = [(len(ns), data[0]["content"]) for ns, mode, data in parts if mode == "messages"]
    assert said == [(1, "Noted: "), (1, "book "), (1, "it"), (0, "Goodbye.")]
    assert [name for _, mode, data in parts if mode == "updates" for name in data] == [
        "ask",
        "answer",
        "desk",
        "sign",
    ]
    model.answer_in_turn(Refusal(400, "no such model"))
    with pytest.raises(RemoteException, match="no such model"):
        asyncio.run(graph.ainvoke(saying("hi"), CONFIG))


def test_remote_graph_streams_events_over_the_thread_protocol(api):
    graph = RemoteGraph("chatbot", url=api.server.url, api_key="unused")
    for turn in range(2):
        with graph.stream_events(saying(f"turn {turn}"), CONFIG, version="v3") as run:
            assert [str(message.text) for message in run.messages] == [f"Noted: turn {turn}"]
            assert len(texts(run.output)) == 2 * turn + 2


@pytest.fixture
def remote(proxy):
    return RemoteGraph("chatbot", url=proxy.url, api_key="unused")


def words_from(remote, text: str, **options):
    chunks = remote.stream(saying(text), CONFIG, stream_mode="messages", **options)
    return (message["content"] for message, _ in chunks)


def test_remote_graph_reconnects_in_the_middle_of_a_message(remote, proxy, model):
    model.dictate("a b c d")
    model.let_go(1)
    words = words_from(remote, "hi")
    first = next(words)
    proxy.replies_to_lose = 1
    model.let_go()
    assert ([first, *words], proxy.replies_to_lose) == (["a ", "b ", "c ", "d"], 0)


def test_remote_graph_reconnects_over_the_thread_protocol(remote, proxy, model):
    model.dictate("a b c d")

    async def listen():
        async with await remote.astream_events(saying("hi"), CONFIG, version="v3") as run:
            return await words_across_a_cut(run.messages, proxy, model)

    words = asyncio.run(asyncio.wait_for(listen(), PATIENCE_SECONDS))
    assert (words, proxy.replies_to_lose) == (["a ", "b ", "c ", "d"], 0)


def run_ids(api) -> set[str]:
    return {run["run_id"] for run in api.call("GET", "/threads/t/runs")}


@pytest.mark.parametrize("strategy", AFTER_TWO)
@pytest.mark.parametrize("protocol", ["classic", "thread"])
def test_remote_graph_meets_a_second_run(api, remote, model, protocol, strategy):
    """Over the thread protocol RemoteGraph cannot name a strategy, so the second run is always classic."""
    model.dictate("first answer")
    model.answer_in_turn("first answer", "second answer")
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(model.let_go)
        if protocol == "classic":
            first = pool.submit(lambda: "".join(words_from(remote, "one")))
        else:
            session = stack.enter_context(remote.stream_events(saying("one"), CONFIG, version="v3"))
            first = pool.submit(lambda: texts(session.output))
        wait_until(lambda: model.requests, "the model to be asked")
        earlier = run_ids(api)
        second = pool.submit(remote.invoke, saying("two"), CONFIG, multitask_strategy=strategy)
        if strategy == "reject":
            assert isinstance(second.exception(PATIENCE_SECONDS), ConflictError)
        else:
            wait_until(lambda: run_ids(api) - earlier, "the second run to arrive")
        model.let_go()
        heard = first.result(PATIENCE_SECONDS)
        if strategy != "reject":
            assert texts(second.result(PATIENCE_SECONDS)) == AFTER_TWO[strategy]
    if protocol == "classic":
        assert (heard == "first answer") == ("first answer" in AFTER_TWO[strategy])
    assert api.texts("t") == AFTER_TWO[strategy]
