"""The thread protocol on the wire: commands, and events over server-sent events and a WebSocket."""

import json
import os
import time

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.e2e.api import saying, texts
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.stand_ins import Refusal, ToolCall
from tests.e2e.streams.frames import CHANNELS, Events, command, ends_run, names, start_saying, subscribe
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until

HEARTBEAT_SECONDS = 5
QUIET_SECONDS = int(os.environ.get("RESPOOL_QUIET_SECONDS", HEARTBEAT_SECONDS))


def of(frames, name: str) -> list:
    return [frame.inner for frame in frames if frame.name == name]


def phases(frames) -> list[str]:
    return [data["event"] for data in of(frames, "lifecycle")]


def test_one_subscription_outlasts_quiet_spells_and_delivers_both_runs(api):
    with subscribe(api, ["lifecycle", "input", "values"]) as events:  # the thread does not exist yet
        events.await_heartbeats(QUIET_SECONDS // HEARTBEAT_SECONDS)
        start_saying(api, "concierge", "book it")
        first = events.through(ends_run)
        events.await_heartbeats(QUIET_SECONDS // HEARTBEAT_SECONDS)
        [asked] = of(first, "input.requested")
        command(api, "input.respond", interrupt_id=asked["interrupt_id"], namespace=[], response="yes")
        second = events.through(ends_run)
    assert asked["payload"] == asked["value"] == "Shall I?"
    assert (phases(first), phases(second)) == (["running", "interrupted"], ["running", "completed"])
    assert of(second, "input.answered") == [{"interrupt_ids": [asked["interrupt_id"]]}]
    assert of(second, "values")[-1]["decision"] == "yes"
    assert not any("__interrupt__" in values for values in of(first, "values"))


def test_a_watcher_hears_of_a_question_late_and_in_order(api):
    with subscribe(api, ["lifecycle", "input"]) as events:
        started = time.monotonic()
        start_saying(api, "concierge", "book it")
        frames = events.through(ends_run)
    assert time.monotonic() - started >= 0.1
    assert names(frames) == ["lifecycle", "input.requested", "lifecycle"]


def test_a_late_subscriber_gets_the_last_run_and_is_given_no_cursor_past_its_start(api):
    api.say("t", "earlier")
    reply = command(api, "run.start", assistant_id="echo", input=saying("hi"))
    run = reply["result"]["run_id"]
    assert reply == {"type": "success", "id": 7, "result": {"run_id": run}}
    api.join("t", run)
    frames = subscribe(api).through(ends_run)
    assert [frame.data["event_id"].split(":")[:2] for frame in (frames[0], frames[-1])] == [
        ["synth", run]
    ] * 2
    assert phases(subscribe(api, ["lifecycle"], since=0).take(4)) == ["running", "completed"] * 2
    # Clients take a checkpoint for that of the values that follow it.
    assert names(frames[-3:]) == ["checkpoints", "values", "lifecycle"]
    assert frames[-3].inner["id"] == api.state("t")["checkpoint_id"]


def identities(frames) -> list:
    return [(frame.data["seq"], frame.data["event_id"], frame.name, frame.inner) for frame in frames]


@pytest.mark.parametrize("graph", ["lobby", "twins", "search_agent"])
def test_an_event_keeps_its_id_in_any_filter_and_since_any_other_and_after_a_restart(api, model, graph):
    calls = [ToolCall("web_search", {"query": query}) for query in ("tides", "winds")]
    model.answer_in_turn(*[calls] * (graph == "search_agent"), "a b c")
    with subscribe(api) as events:
        start_saying(api, graph)
        whole = identities(events.through(ends_run))
    seqs = [seq for seq, *_ in whole]
    assert seqs == sorted(set(seqs))
    api.server.restart()
    for count, seq in enumerate(seqs[:-1], 1):
        with subscribe(api, since=seq) as events:
            assert identities(events.through(ends_run)) == whole[count:]
    for channel in ("messages", "tasks", "updates"):
        wanted = [event for event in whole if event[2] == channel]
        with subscribe(api, [channel]) as events:
            assert identities(events.take(len(wanted))) == wanted


def test_a_message_comes_block_by_block_and_tools_report(api, model):
    model.answer_in_turn(
        [ToolCall("web_search", {"query": "tides"}), ToolCall("web_search", "{broken")], "a b"
    )
    start_saying(api, "search_agent")
    frames = subscribe(api).through(ends_run)
    messages = of(frames, "messages")
    block = ["content-block-start", "content-block-delta", "content-block-delta", "content-block-finish"]
    assert [data["event"] for data in messages] == [
        "message-start",
        *block * 2,
        "message-finish",
        "message-start",
        *block,
        "message-finish",
    ]
    call, broken, text = (data["content"] for data in messages if data["event"] == "content-block-finish")
    assert call == {"type": "tool_call", "id": "call_1", "name": "web_search", "args": {"query": "tides"}}
    assert (broken["type"], broken["args"], text) == (
        "invalid_tool_call",
        "{broken",
        {"type": "text", "text": "a b"},
    )
    assert messages[-1]["id"] == api.state("t")["values"]["messages"][-1]["id"]
    assert [data["event"] for data in of(frames, "tools")] == ["tool-started", "tool-finished", "tool-error"]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, ["answer", "desk", "sign"]),
        ({"namespaces": [[]], "depth": 0}, ["desk", "sign"]),
        ({"namespaces": [["desk"]]}, ["answer"]),
        ({"namespaces": [["desk:other"], ["des"]]}, []),
    ],
)
def test_namespaces_filter_by_prefix_and_depth(api, params, expected):
    api.say("t", "hi", "lobby")
    with subscribe(api, ["updates"], **params) as events:
        assert [frame.inner["node"] for frame in events.take(len(expected))] == expected
        api.call("DELETE", "/threads/t")
        assert names(list(events)) == ["error"]


def test_a_cancel_ends_the_open_message_and_the_run_for_every_client(api, model):
    model.dictate("a b c")
    run = start_saying(api, "chatbot")
    with subscribe(api, ["messages", "lifecycle"]) as events:
        model.let_go(1)
        events.through(lambda frame: "delta" in frame.inner)
        api.call("POST", f"/threads/t/runs/{run}/cancel")
        assert [frame.inner["event"] for frame in events.take(3)] == ["error", "interrupted", "completed"]


def test_a_failed_run_names_its_cause(api, model):
    model.answer_in_turn(Refusal(400, "no such model"))
    start_saying(api, "chatbot")
    ending = subscribe(api).through(ends_run)[-1].inner
    assert (ending["event"], "no such model" in ending["error"]) == ("failed", True)


def test_input_answers_a_waiting_thread_unless_it_forks(api):
    api.say("t", "book it", "concierge")
    first = api.history("t")[-1]["checkpoint_id"]
    api.join("t", command(api, "run.start", assistant_id="concierge", input="yes")["result"]["run_id"])
    assert api.state("t")["values"]["decision"] == "yes"
    api.say("t", "book more", "concierge")
    api.join("t", start_saying(api, "concierge", "hi", config={"configurable": {"checkpoint_id": first}}))
    assert api.texts("t") == ["hi", "Noted: hi"]


def test_state_and_tree_can_be_asked_for(api):
    api.say("t", "book it", "lobby")
    tree = command(api, "agent.getTree")["result"]["tree"]
    [child] = tree["children"]
    assert (tree["graph_name"], tree["status"], child["graph_name"]) == ("lobby", "interrupted", "desk")
    state = command(api, "state.get", namespace=child["namespace"], keys=["messages"])["result"]
    assert (texts(state["values"]), [state["checkpoint"]["ns"]]) == (["book it"], child["namespace"])
    listed = command(api, "state.listCheckpoints", limit=1)["result"]["checkpoints"]
    assert [checkpoint["id"] for checkpoint in listed] == [api.state("t")["checkpoint_id"]]


def test_a_fork_runs_on_from_its_checkpoint(api):
    api.say("t", "one")
    checkpoint = api.state("t")["checkpoint_id"]
    api.say("t", "two")
    forked = command(api, "state.fork", checkpoint_id=checkpoint, input=saying("other"))["result"]
    api.join(forked["thread_id"], forked["run_id"])
    assert api.texts("t") == ["one", "one", "other", "other"]


def test_an_injected_message_follows_the_run_under_way(api, model):
    gate = model.hold()
    start_saying(api, "chatbot", "one")
    gate.wait_for()
    injected = command(api, "input.inject", namespace=[], message={"role": "user", "content": "two"})
    gate.open()
    api.join("t", injected["result"]["run_id"])
    assert api.texts("t") == ["one", "Noted: one", "two", "Noted: two"]


def test_an_injected_message_does_not_drop_a_question(api):
    api.say("t", "book it", "concierge")
    refused = command(api, "input.inject", namespace=[], message={"role": "user", "content": "two"})
    assert "input.respond" in refused["message"]
    assert api.state("t")["interrupts"]


@pytest.mark.parametrize(
    ("method", "params", "error", "named"),
    [
        ("run.begin", {}, "unknown_command", "run.begin"),
        ("run.start", {}, "invalid_argument", "assistant_id"),
        ("run.start", {"assistant_id": "ecko"}, "invalid_argument", "ecko"),
        ("input.respond", {"interrupt_id": "0" * 32, "response": 1}, "no_such_interrupt", "0" * 32),
        ("input.respond", {"responses": []}, "invalid_argument", "responses"),
        ("input.inject", {}, "invalid_argument", "role"),
        ("input.inject", {"message": {"role": "user", "content": "hi"}}, "invalid_argument", "run.start"),
        ("state.fork", {}, "invalid_argument", "checkpoint_id"),
        ("subscription.reconnect", {}, "not_supported", "since"),
        ("subscription.subscribe", {"channels": ["values"]}, "not_supported", "WebSocket"),
    ],
)
def test_a_command_that_fails_is_answered_with_200_and_leaves_no_trace(api, method, params, error, named):
    reply = command(api, method, **params)
    assert (reply["type"], reply["id"], reply["error"], named in reply["message"]) == (
        "error",
        7,
        error,
        True,
    )
    assert api.search() == []


@pytest.mark.parametrize(
    "body", [{}, {"channels": ["valeus"]}, {"channels": CHANNELS, "namespaces": ["a"]}, []]
)
def test_a_wrong_filter_is_refused(api, body):
    assert api.send("POST", "/threads/t/stream/events", body).status_code == 422


def open_socket(api, credential: str | None = None, **options):
    url = api.server.url.replace("http", "ws") + "/threads/t/stream/events"
    return connect(
        url, additional_headers={"x-api-key": credential} if credential else {}, proxy=None, **options
    )


def ask(socket, method: str, **params) -> tuple[dict, list[dict]]:
    """The command's answer, and the events that came before it."""
    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
    events = []
    while (message := json.loads(socket.recv(PATIENCE_SECONDS)))["type"] == "event":
        events.append(message)
    return message, events


def test_a_second_socket_repeats_no_subscription_id(api):
    """JavaScript's client keeps those of a lost socket beside the new ones, and would drop one of a pair."""
    ids = set()
    for _ in range(2):
        with open_socket(api) as socket:
            ids.add(
                ask(socket, "subscription.subscribe", channels=["values"])[0]["result"]["subscription_id"]
            )
    assert len(ids) == 2


def test_a_socket_carries_commands_and_the_same_events(api):
    api.say("t", "x" * 200_000)
    with open_socket(api, max_size=None) as socket:
        reply, replayed = ask(socket, "subscription.subscribe", channels=CHANNELS)
        assert replayed == [frame.data for frame in subscribe(api).through(ends_run)]
        assert ask(socket, "subscription.unsubscribe", **reply["result"])[0]["type"] == "success"
        assert (
            ask(socket, "subscription.unsubscribe", **reply["result"])[0]["error"] == "no_such_subscription"
        )
        api.join(
            "t", ask(socket, "run.start", assistant_id="echo", input=saying("hi"))[0]["result"]["run_id"]
        )
        state, events = ask(socket, "state.get", namespace=[])
        assert (texts(state["result"]["values"])[2:], events) == (["hi", "hi"], [])
        socket.send("{not json")
        assert json.loads(socket.recv(PATIENCE_SECONDS))["error"] == "invalid_argument"
        assert socket.ping().wait(PATIENCE_SECONDS)


def test_a_socket_has_a_limit_on_subscriptions(api):
    with open_socket(api) as socket:
        replies = [ask(socket, "subscription.subscribe", channels=["values"])[0] for _ in range(257)]
    assert [reply.get("code") for reply in replies] == [None] * 256 + ["too_large"]


def test_a_page_of_another_site_cannot_open_a_socket(api):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(api, origin="https://elsewhere.example")


def test_each_command_on_a_socket_is_checked_against_its_credential(start):
    api = start(settings=TOKENS, env=LOCKED)
    run = {"assistant_id": "echo", "input": saying("hi")}
    with pytest.raises(InvalidStatus, match="401"):
        open_socket(api)
    key = new_key(api, "read_only")
    with open_socket(api, key["key"]) as socket:
        assert ask(socket, "run.start", **run)[0]["error"] == "permission_denied"
        assert ask(socket, "subscription.subscribe", channels=["values"])[0]["type"] == "success"
        holding(api, ADMIN_KEY).call("DELETE", f"/respool/keys/{key['id']}")
        assert ask(socket, "state.get")[0]["code"] == "unauthorized"

    with open_socket(api, token("ada")) as ada, open_socket(api, token("bo")) as bo:
        ask(bo, "subscription.subscribe", channels=CHANNELS)
        assert (
            ask(ada, "run.start", config={"configurable": {"user_id": "bo"}}, **run)[0]["code"] == "forbidden"
        )
        ask(ada, "run.start", **run)
        wait_until(lambda: len(texts(ask(ada, "state.get")[0]["result"]["values"])) == 2, "the run to end")
        reply, events = ask(bo, "state.get")
        assert (reply["code"], events) == ("not_found", [])


def test_ids_go_on_rising_across_a_rollback(api, model):
    api.say("t", "kept")
    model.dictate("never finished")
    with subscribe(api, ["lifecycle", "messages"]) as events:
        events.through(ends_run)
        start_saying(api, "chatbot", "undone")
        model.let_go(1)
        seen = events.through(lambda frame: "delta" in frame.inner)
        start_saying(api, "echo", "instead", multitask_strategy="rollback")
        seen += events.take(3)
        new = events.through(ends_run)
    seqs = [frame.id for frame in seen + new]
    assert (seqs, api.texts("t")) == (sorted(set(seqs)), ["kept", "kept", "instead", "instead"])
    api.server.restart()
    assert identities(
        subscribe(api, ["lifecycle", "messages"], since=seen[1].id).through(ends_run)
    ) == identities(new)


def test_a_stream_ends_at_the_first_run_after_its_key_is_revoked(start):
    api = start(env=LOCKED)
    admin, key = holding(api, ADMIN_KEY), new_key(api, "read_only")
    reader = holding(api, key["key"])
    admin.say("t", "earlier")
    with subscribe(reader) as events, Events(reader, "GET", "/threads/t/stream") as classic:
        events.through(ends_run)
        admin.call("DELETE", f"/respool/keys/{key['id']}")
        admin.say("t", "private")
        assert [frame.data["code"] for frame in events] == ["unauthorized"]
        assert [frame.data["error"] for frame in classic] == ["unauthorized"]
