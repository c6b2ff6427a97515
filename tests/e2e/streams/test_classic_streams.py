"""The classic protocol on the wire: its modes, its ids, and readers that leave, return or dawdle."""

import socket
from pathlib import Path

import httpx
import pytest

from tests.e2e.api import saying, texts
from tests.e2e.stand_ins import Refusal, ToolCall, page_about
from tests.e2e.streams.frames import Events, names, run_events, tokens
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until

ALL_MODES = [
    "values",
    "updates",
    "messages",
    "messages-tuple",
    "tasks",
    "checkpoints",
    "debug",
    "tools",
    "lifecycle",
    "events",
]
WORDS = [f"w{number} " for number in range(18)]
TUPLES = {"stream_mode": "messages-tuple"}


def run_of(frames) -> str:
    return frames[0].data["run_id"]


def test_a_cancelled_run_keeps_its_partial_text_and_commits_nothing_more(api, model):
    model.dictate("The ferry leaves at noon.")
    with run_events(api, "chatbot", **TUPLES) as events:
        model.let_go(3)
        frames = events.take(4)
        api.call("POST", f"/threads/t/runs/{run_of(frames)}/cancel?wait=1")
        logged = api.events("threads/t")
        model.let_go()
        assert [frame.data for frame in events] == [{"run_id": run_of(frames), "status": "interrupted"}]
    api.server.restart()

    run = api.get_run("t", run_of(frames))
    message = {"id": frames[1].data[0]["id"], "type": "ai", "content": "The ferry leaves ", "partial": True}
    assert (run["status"], run["partial_messages"]) == ("interrupted", [message])
    assert tokens(list(Events(api, "GET", events.location))) == ["The ", "ferry ", "leaves "]
    assert (api.texts("t"), api.events("threads/t")) == (["hi"], logged)


@pytest.mark.parametrize("resumable", [True, False])
def test_a_stream_resumes_by_id_and_again_after_a_restart(api, model, resumable):
    model.dictate("".join(WORDS))
    with run_events(api, "chatbot", stream_resumable=resumable, **TUPLES) as events:
        model.let_go(9)
        first = events.take(7)
    with Events(api, "GET", events.location, after=first[-1].id) as rejoined:
        model.let_go()
        whole = first + list(rejoined)
    assert names(whole) == ["metadata", *["messages"] * 18, "end"]
    assert tokens(whole) == WORDS
    assert [frame.id for frame in whole] == sorted({frame.id for frame in whole})
    assert api.get_run("t", run_of(whole))["partial_messages"] == []

    api.server.restart()
    assert list(Events(api, "GET", events.location, after=-1)) == whole
    assert list(Events(api, "GET", events.location, after=whole[-1].id)) == []


def test_ids_sent_before_a_crash_are_not_used_again(api, model):
    model.dictate("".join(WORDS))
    with run_events(api, "chatbot", stream_resumable=True, **TUPLES) as events:
        model.let_go(2)
        logged = events.take(3)
        wait_until(lambda: api.get_run("t", run_of(logged))["partial_messages"], "the tokens to be logged")
        model.let_go(5)
        last = events.take(5)[-1]
        api.server.kill()
    model.let_go()
    api.server.start()

    rest = list(Events(api, "GET", events.location, after=last.id))
    assert tokens(rest) == WORDS  # the call was made again
    assert rest[0].data[0]["id"] == api.state("t")["values"]["messages"][-1]["id"] != last.data[0]["id"]
    assert list(Events(api, "GET", events.location))[:3] == logged


@pytest.mark.parametrize("graph", ["lobby", "twins", "search_agent"])
def test_rejoining_after_any_event_gives_exactly_the_rest(api, model, graph):
    api.say("t", "an earlier turn", graph)
    model.answer_in_turn(*[ToolCall("web_search", {"query": "tides"})] * (graph == "search_agent"), "a b c")
    with run_events(api, graph, stream_mode=ALL_MODES, stream_subgraphs=True) as events:
        whole = list(events)
    api.say("t", "a later turn", graph)
    assert len(whole) > 25
    for count, frame in enumerate(whole, 1):
        assert list(Events(api, "GET", events.location, after=frame.id)) == whole[count:]


def test_an_old_run_and_the_last_are_told_alike_after_a_snapshot(api):
    runs = []
    for turn in range(6):
        with run_events(api, "echo", str(turn) * 40_000, stream_mode="updates") as events:
            runs.append((events.location, list(events)))
    api.server.restart()
    for location, frames in reversed(runs):
        assert list(Events(api, "GET", location)) == frames


def test_cumulative_messages_grow_and_end_whole(api, model):
    model.answer_in_turn("a b c")
    frames = list(run_events(api, "chatbot", stream_mode="messages"))[1:-1]
    stored = api.state("t")["values"]["messages"][-1]
    assert names(frames) == ["messages/metadata", *["messages/partial"] * 3, "messages/complete"]
    assert frames[0].data[stored["id"]]["metadata"]["langgraph_step"] == 1
    assert [frame.data[0]["content"] for frame in frames[1:4]] == ["a ", "a b ", "a b c"]
    assert frames[-1].data == [stored]


def test_events_are_langchains_callbacks(api, model):
    model.answer_in_turn(ToolCall("web_search", {"query": "tides"}), "a b")
    frames = list(run_events(api, "search_agent", stream_mode="events"))
    events = [frame.data for frame in frames if frame.name == "events"]
    kinds = [event["event"].removeprefix("on_") for event in events]
    answer = ["chain_start", "chat_model_start", *["chat_model_stream"] * 2, "chat_model_end", "chain_end"]
    tools = ["chain_start", "tool_start", "tool_end", "chain_end"]
    assert kinds == ["chain_start", *answer, *tools, *answer, "chain_end"]

    state = api.state("t")["values"]
    assert (events[-1]["name"], events[-1]["run_id"]) == ("search_agent", run_of(frames))
    assert events[-1]["data"] == {"output": state}
    assert events[-3]["data"] == {"output": state["messages"][-1]}
    assert [event["data"]["chunk"]["content"] for event in events[-5:-3]] == ["a ", "b"]
    assert events[-4]["metadata"]["langgraph_node"] == events[-2]["name"]
    assert events[kinds.index("tool_start")]["data"] == {"input": {"query": "tides"}}
    started, ended = ({e["run_id"] for e in events if e["event"].endswith(end)} for end in ("start", "end"))
    assert started == ended


def test_tools_report_their_start_and_end(api, model):
    model.answer_in_turn(ToolCall("web_search", {"query": "tides"}), "done")
    _, started, ended, _ = (frame.data for frame in run_events(api, "search_agent", stream_mode="tools"))
    assert started == {
        "event": "on_tool_start",
        "name": "web_search",
        "toolCallId": "call_1",
        "input": {"query": "tides"},
    }
    assert (ended["event"], ended["toolCallId"]) == ("on_tool_end", "call_1")
    assert page_about("tides") in ended["output"]["content"]


@pytest.mark.parametrize(
    ("subgraphs", "expected"), [(True, ["a ", "b", "Goodbye."]), (False, ["a b", "Goodbye."])]
)
def test_a_subgraphs_message_comes_once(api, model, subgraphs, expected):
    model.answer_in_turn("a b")
    frames = list(
        run_events(api, "lobby", stream_subgraphs=subgraphs, stream_mode=["messages-tuple", "lifecycle"])
    )
    assert [frame.data[0]["content"] for frame in frames if frame.name.startswith("messages")] == expected
    assert [frame.data["event"] for frame in frames if frame.name.startswith("lifecycle|desk:")] == [
        "started",
        "completed",
    ]


def test_a_pause_ends_the_run_as_a_success_and_the_thread_as_interrupted(api):
    frames = list(run_events(api, "concierge", "book it", stream_mode="updates"))
    assert frames[1].data["__interrupt__"][0]["value"] == "Shall I?"
    assert (frames[2].name, frames[2].data["status"]) == ("end", "success")
    assert api.call("GET", "/threads/t")["status"] == "interrupted"


def test_a_failure_after_the_headers_is_an_event_also_for_a_late_reader(api, model):
    model.answer_in_turn(Refusal(400, "no such model"))
    with run_events(api, "chatbot") as events:
        frames = list(events)
    assert names(frames) == ["metadata", "values", "error", "end"]
    assert "no such model" in frames[2].data["message"]
    assert list(Events(api, "GET", events.location)) == frames


def test_a_background_run_is_joined_in_its_own_modes_or_in_others(api):
    run = api.start_run("t", "echo", input=saying("hi"), stream_mode="updates")
    path = f"/threads/t/runs/{run}/stream"
    assert names(list(Events(api, "GET", path))) == ["metadata", "updates", "end"]
    for query in ["stream_mode=values&stream_mode=tasks", 'stream_mode=["values","tasks"]']:
        with Events(api, "GET", f"{path}?{query}") as events:
            frames = list(events)
        assert names(frames) == ["metadata", "values", "tasks", "tasks", "values", "end"]
        assert list(Events(api, "GET", events.location)) == frames


def test_leaving_a_joined_stream_cancels_the_run_if_asked(api, model):
    model.dictate("never said")
    run = api.start_run("t", "chatbot", input=saying("hi"))
    with Events(api, "GET", f"/threads/t/runs/{run}/stream?cancel_on_disconnect=1") as events:
        events.take(1)
    wait_until(lambda: api.get_run("t", run)["status"] == "interrupted", "the run to be cancelled")


def test_a_threads_stream_spans_its_runs_and_edits_and_ends_with_it(api):
    api.say("t", "before")
    modes = "stream_mode=run_modes&stream_mode=state_update"
    with (
        Events(api, "GET", f"/threads/t/stream?{modes}") as events,
        Events(api, "GET", "/threads/t/stream?stream_mode=lifecycle") as ends,
    ):
        api.say("t", "one", stream_mode="updates")
        api.update_state("t", saying("edit"))
        api.say("t", "two")
        frames = events.take(8)
        assert names(frames) == [
            "metadata",
            "updates",
            "metadata",
            "state_update",
            "metadata",
            "values",
            "values",
            "metadata",
        ]
        assert texts(frames[3].data["values"])[-1] == "edit"
        assert ends.take(4) == [frame for frame in frames if frame.name == "metadata"]
        assert frames[2].data == {"run_id": run_of(frames), "status": "run_done", "run_status": "success"}
        with Events(api, "GET", events.location, after=frames[1].id) as rejoined:
            assert rejoined.take(6) == frames[2:]
        api.call("DELETE", "/threads/t")
        assert [frame.data["error"] for frame in events] == ["not_found"]


@pytest.mark.parametrize(
    ("path", "last_id", "status", "named"),
    [
        ("/threads/none/stream", "", 404, "none"),
        ("/threads/t/runs/none/stream", "", 404, "none"),
        ("/threads/t/stream", "seven", 422, "Last-Event-ID"),
        ("/threads/t/stream?stream_mode=lifecycel", "", 422, "lifecycle"),
        ("/threads/t/runs/r/stream?stream_mode=evnets", "", 422, "evnets"),
        ("/threads/t/stream/events", "", 422, "WebSocket"),
    ],
)
def test_a_stream_that_cannot_begin_is_an_http_error(api, path, last_id, status, named):
    api.say("t", "hi")
    response = api.send("GET", path, headers={"last-event-id": last_id})
    assert (response.status_code, named in response.json()["message"]) == (status, True)


def heap_mebibytes(api) -> float:
    status = Path(f"/proc/{api.server.pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def narrow_the_window(api) -> None:
    """Otherwise the kernel would take megabytes on the reader's behalf."""
    options = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
    api.http.close()
    api.http = httpx.Client(transport=httpx.HTTPTransport(socket_options=options, verify=False), timeout=60)


def await_end(api, events: Events) -> None:
    api.call("GET", events.response.headers["content-location"] + "/join", timeout=5 * PATIENCE_SECONDS)


def test_a_reader_that_stalls_holds_up_no_run_and_holds_little_memory(api):
    narrow_the_window(api)
    before = heap_mebibytes(api)
    with run_events(api, "treadmill", input={"last": 300, "load": "x" * 2**20}) as events:
        await_end(api, events)
        assert heap_mebibytes(api) - before < 100  # of the 300 that it has yet to read
        assert sum(piece.count(b"\n") for piece in events.response.iter_bytes()) >= 4 * 303


def test_a_reader_that_falls_far_behind_misses_nothing(api):
    narrow_the_window(api)
    steps = 9_000  # each has five events, so more wait than the server holds for one reader
    fields = {"input": {"last": steps, "load": "x" * 300}, "config": {"recursion_limit": steps + 5}}
    with run_events(
        api, "treadmill", stream_mode=["values", "updates", "tasks", "checkpoints"], **fields
    ) as events:
        await_end(api, events)
        frames = list(events)
    assert [frame.data.get("count", 0) for frame in frames if frame.name == "values"] == list(
        range(steps + 1)
    )
    assert len(frames) == 5 * steps + 5
    assert list(Events(api, "GET", events.location)) == frames


def test_a_run_with_no_thread_is_joined_by_its_id_alone(api, model):
    model.dictate("a b")
    run = api.call("POST", "/runs", {"assistant_id": "chatbot", "input": saying("hi"), **TUPLES})["run_id"]
    with Events(api, "GET", f"/runs/{run}/stream") as events:
        model.let_go()
        frames = list(events)
    assert (tokens(frames), frames[-1].data["status"]) == (["a ", "b"], "success")


def test_a_repeated_request_streams_the_first_ones_run(api):
    api.http.headers["idempotency-key"] = "turn-1"
    first = list(run_events(api, "echo"))
    assert (list(run_events(api, "echo")), api.texts("t")) == (first, ["hi", "hi"])
