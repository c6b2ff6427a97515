"""Each limit from both sides, and malformed requests, which get a 4xx that names the cause."""

import json

import pytest

from tests.e2e.api import Api, echoed, saying, texts, thread_path
from tests.e2e.files import limit
from tools.servers import serve

RUN = "POST /threads/t/runs/wait"
PUT = "PUT /store/items"


@pytest.fixture(scope="module")
def api():
    with serve() as server, Api(server) as api:
        api.say("t", "first")
        yield api


def run_with(**fields) -> dict:
    return {"assistant_id": "echo", "input": saying("hi"), **fields}


def item_with(**fields) -> dict:
    return {"namespace": ["notes"], "key": "k", "value": {}, **fields}


def assert_refused(response, cause: str | int) -> None:
    assert 400 <= response.status_code < 500, response.text[:500]
    assert response.json()["code"]
    assert str(cause) in response.json()["message"]


def test_the_size_of_a_body(api):
    most = limit("kMaxBodyBytes")
    assert api.call("POST", "/threads", b"{}".ljust(most))["status"] == "idle"

    response = api.send("POST", "/threads", b"{}".ljust(most + 1))
    assert response.status_code == 413
    assert_refused(response, most)


def test_the_size_of_the_headers(api):
    most = limit("kMaxHeaderBytes")
    assert api.call("GET", "/ok", headers={"x-padding": "a" * (most - 1000)}) == {"ok": True}

    response = api.send("GET", "/ok", headers={"x-padding": "a" * most})
    assert response.status_code == 431
    assert_refused(response, most)


def test_the_depth_of_json(api):
    most = limit("kMaxJsonDepth")

    def message_in_body_of_depth(depth: int) -> dict:
        arrays = depth - 4  # inside the body, its input, the list and the message
        return {"role": "user", "content": "hi", "deep": json.loads("[" * arrays + "]" * arrays)}

    deepest = message_in_body_of_depth(most)
    api.run("deep", "echo", input={"messages": [deepest]})
    assert api.history("deep")[0]["values"]["messages"][0]["deep"] == deepest["deep"]

    too_deep = run_with(input={"messages": [message_in_body_of_depth(most + 1)]})
    assert_refused(api.send("POST", "/threads/deep/runs/wait", too_deep), most)
    assert_refused(api.send("POST", "/threads", b"[" * 100_000 + b"]" * 100_000), most)


def test_the_length_of_a_thread_id(api):
    most = limit("kMaxIdBytes")
    longest = "é" * (most // 2)
    assert texts(api.say(longest, "hi")) == echoed(["hi"])
    assert api.search(ids=[longest]) == [longest]

    assert_refused(api.send("POST", "/threads", {"thread_id": longest + "a"}), most)
    assert_refused(api.send("GET", thread_path(longest + "a")), most)


def test_the_length_of_a_namespace_and_a_key(api):
    label = "n" * (limit("kMaxNamespaceBytes") - 1)  # each label counts one byte more
    key = "k" * limit("kMaxItemKeyBytes")
    api.put_item([label], key, {"fits": True})
    assert api.item([label], key) == {"fits": True}

    assert_refused(api.send("PUT", "/store/items", item_with(namespace=[label + "n"])), len(label) + 1)
    assert_refused(api.send("PUT", "/store/items", item_with(key=key + "k")), len(key))


@pytest.mark.parametrize("path", ["/threads/search", "/threads/t/history"])
def test_the_size_of_a_page(api, path):
    most = limit("kMaxPageSize")
    assert api.call("POST", path, {"limit": most})

    assert_refused(api.send("POST", path, {"limit": most + 1}), most)


MALFORMED = [
    (RUN, b'{"assistant_id": "echo",', "JSON"),
    (RUN, b'{"assistant_id": "echo"} trailing', "JSON"),
    (RUN, b'{"assistant_id": "echo"}\0 trailing', "JSON"),
    (RUN, b'{"assistant_id": "echo", "input": {"messages": "\xff"}}', "UTF-8"),
    (RUN, b'{"assistant_id": "echo", "metadata": {"n": NaN}}', "JSON"),
    (RUN, b'{"assistant_id": "echo", "metadata": {"n": 1e999}}', "overflow"),
    (RUN, [], "object"),
    (RUN, {}, "assistant_id"),
    (RUN, run_with(assistant_id=7), "assistant_id"),
    (RUN, run_with(input="hi"), "input"),
    (RUN, run_with(input={"messages": [7]}), "message"),
    (RUN, run_with(input={"messages": [{"role": "user"}]}), "content"),
    (RUN, run_with(input={"messages": [{"role": "robot", "content": "hi"}]}), "robot"),
    (RUN, run_with(config=[]), "config"),
    (RUN, run_with(config={"configurable": "x"}), "configurable"),
    (RUN, run_with(config={"recursion_limit": 0}), "recursion_limit"),
    (RUN, run_with(config={"recursion_limit": 2.5}), "recursion_limit"),
    (RUN, run_with(config={"recursion_limit": 2**70}), "recursion_limit"),
    (RUN, run_with(metadata=[1]), "metadata"),
    (RUN, run_with(context="x"), "context"),
    (RUN, run_with(command="x"), "command"),
    (RUN, run_with(command={"resume": "yes"}), "command"),
    (RUN, run_with(input=None, command={"goto": [7]}), "goto"),
    (RUN, run_with(checkpoint="x"), "checkpoint"),
    (RUN, run_with(checkpoint_id=7), "checkpoint_id"),
    (RUN, run_with(durability="forever"), "durability"),
    (RUN, run_with(multitask_strategy="shove"), "multitask_strategy"),
    (RUN, run_with(if_not_exists="maybe"), "if_not_exists"),
    (RUN, run_with(interrupt_before=["ehco"]), "ehco"),
    (RUN, run_with(interrupt_before=[7]), "interrupt_before"),
    ("POST /threads/t/runs/stream", run_with(stream_mode="valeus"), "valeus"),
    ("POST /threads/t/runs/stream", run_with(stream_mode=[7]), "stream_mode"),
    ("POST /threads", {"thread_id": 7}, "thread_id"),
    ("POST /threads", {"metadata": "x"}, "metadata"),
    ("POST /threads", {"if_exists": "maybe"}, "if_exists"),
    ("POST /threads/search", {"limit": -1}, "limit"),
    ("POST /threads/search", {"offset": "x"}, "offset"),
    ("POST /threads/search", {"status": "asleep"}, "status"),
    ("POST /threads/search", {"sort_by": "colour"}, "sort_by"),
    ("POST /threads/search", {"ids": [7]}, "ids"),
    ("POST /threads/t/history", {"before": 7}, "before"),
    ("POST /threads/t/state", {"values": 7}, "object"),
    ("POST /threads/t/state", {"values": {}, "as_node": "ehco"}, "ehco"),
    ("GET /threads/t/runs?limit=many", None, "limit"),
    ("GET /threads/t/runs/nowhere", None, "nowhere"),
    ("GET /threads/%FF", None, "UTF-8"),
    ("GET /respool/threads/t/events?after=-1", None, "after"),
    (PUT, item_with(namespace=[]), "namespace"),
    (PUT, item_with(namespace=[7]), "namespace"),
    (PUT, item_with(namespace=["docs", "v1.2"]), "dot"),
    (PUT, item_with(namespace=["docs", ""]), "empty"),
    (PUT, item_with(key=None), "key"),
    (PUT, item_with(value=[1]), "value"),
    ("GET /store/items?namespace=notes", None, "key"),
    ("GET /nowhere", None, "/nowhere"),
    ("PUT /threads", {}, "PUT"),
]


@pytest.mark.parametrize(("route", "body", "cause"), MALFORMED, ids=[f"{r} {c}" for r, _, c in MALFORMED])
def test_a_malformed_request_is_told_why_and_changes_nothing(api, route, body, cause):
    before = api.events("threads/t")

    assert_refused(api.send(*route.split(), body), cause)
    assert api.events("threads/t") == before


def fields_of(body: dict, path: tuple = ()):
    """The path to every member and element of `body`."""
    for key, value in body.items() if isinstance(body, dict) else enumerate(body):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from fields_of(value, (*path, key))


def replaced(body, path: tuple, value):
    if not path:
        return value
    copy = body.copy()
    copy[path[0]] = replaced(body[path[0]], path[1:], value)
    return copy


CALL = {"id": "c", "function": {"name": "f", "arguments": "{}"}}
ANSWER = {"role": "assistant", "id": "m", "content": [{"type": "text", "text": "hi"}], "tool_calls": [CALL]}
CONFIG = {"recursion_limit": 9, "configurable": {"user_id": "u", "checkpoint_id": None}}
WELL_FORMED = [
    ("POST /threads/any/runs/wait", run_with(input={"messages": [ANSWER]}, config=CONFIG, metadata={"a": 1})),
    (
        "POST /threads/any/runs/stream",
        run_with(stream_mode=["values"], interrupt_after=["*"], context={"a": 1}),
    ),
    ("POST /threads/any/runs/wait", {"assistant_id": "echo", "command": {"update": {}, "goto": ["echo"]}}),
    (
        "POST /threads/any/state",
        {"values": saying("hi"), "as_node": "echo", "checkpoint": {"checkpoint_ns": ""}},
    ),
    ("POST /threads/any/history", {"limit": 1, "before": {"checkpoint_id": "z"}, "metadata": {"step": 1}}),
    ("POST /threads", {"metadata": {"user_id": "u", "graph_id": "echo"}, "if_exists": "do_nothing"}),
    ("POST /threads/search", {"metadata": {"a": 1}, "ids": ["any"], "offset": 0, "sort_order": "asc"}),
    (PUT, item_with(value={"a": 1})),
]


@pytest.mark.parametrize(("route", "body"), WELL_FORMED, ids=[route for route, _ in WELL_FORMED])
def test_no_value_in_any_field_is_a_server_error(api, route, body):
    api.say("any", "first")
    api.send(*route.split(), body).raise_for_status()

    for path in fields_of(body):
        for value in [None, True, -1, 2**70, 0.5, "", "\0", "x" * 2000, [], [[]], {}, {"": None}]:
            response = api.send(*route.split(), replaced(body, path, value))

            assert response.status_code < 500, (path, value, response.text)
            assert '"internal"' not in response.text, (path, value, response.text)
