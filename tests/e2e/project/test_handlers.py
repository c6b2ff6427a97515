"""A hosted project's own auth handlers. One server serves all of these tests, each with users of its own."""

import json
import uuid
from contextlib import ExitStack

import pytest
from langgraph_sdk import get_sync_client
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_socket

from tests.e2e.api import Api, saying
from tests.e2e.credentials import ADMIN_KEY, LOCKED, holding
from tests.e2e.every_route import NEVER, PRIVATE
from tests.e2e.project.conftest import GUARDED, hosting
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools.servers import serve

CHANNELS = {"channels": ["values", "lifecycle"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("guarded")


@pytest.fixture(scope="module")
def api(folder):
    env = {**LOCKED, "REVOKED": str(folder), "LANGSMITH_TRACING": "false"}
    with serve(folder / "data", *hosting(GUARDED), env=env) as server, Api(server) as api:
        yield api


@pytest.fixture
def user(api):
    """Makes a client of a user who is new to this test, with its `name`. Traits follow a "+"."""
    suffix = uuid.uuid4().hex[:8]
    with ExitStack() as clients:

        def user(token: str) -> Api:
            name, plus, traits = token.partition("+")
            name = f"{name}-{suffix}@mail.example"
            client = clients.enter_context(holding(api, name + plus + traits))
            client.name = name
            return client

        yield user


@pytest.fixture
def thread():
    return str(uuid.uuid4())


def status(client: Api, method: str, path: str, body=None) -> int:
    return client.send(method, path, body).status_code


def socket_of(client: Api, thread: str):
    url = f"{client.server.url.replace('http', 'ws')}/threads/{thread}/stream/events"
    return open_socket(
        url, additional_headers={"authorization": client.http.headers["authorization"]}, proxy=None
    )


def command(socket, method: str, **params) -> dict:
    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
    while (message := json.loads(socket.recv(PATIENCE_SECONDS))).get("id") != 1:
        assert PRIVATE not in str(message)
    return message


def test_a_refusal_keeps_its_status_and_headers_and_a_crash_tells_nothing(api, user):
    nobody = api.send("POST", "/threads", {})
    assert (nobody.status_code, nobody.json()["detail"]) == (401, "Sign in first")
    assert nobody.headers["www-authenticate"] == "Bearer"
    assert status(user("ada+anonymous"), "POST", "/threads", {}) == 401
    assert status(user("ada+no_threads_create"), "POST", "/threads", {}) == 403
    crash = user("ada+crashes").send("POST", "/threads", {})
    assert crash.status_code == 500
    assert "hunter2" not in crash.text
    assert "$ne" in user("ada+odd_filter").send("POST", "/threads/search", {}).json()["message"]


def test_handlers_get_the_arguments_and_types_that_the_sdk_declares(user, thread):
    answer = user("ada+shows_request").send("GET", f"/threads/{thread}/runs/7?a=b", headers={"x-tag": "t"})
    seen = ["GET", f"/threads/{thread}/runs/7", {"thread_id": thread, "run_id": "7"}, {"a": "b"}, "t"]
    assert answer.json()["detail"]["seen"] == seen

    def shown(*request) -> dict:
        return user("ada+shows_value").send(*request).json()["detail"]

    run = shown("POST", f"/threads/{thread}/runs", {"assistant_id": "echo"})
    assert run["event"] == "threads.create_run"
    assert run["types"].items() >= {"thread_id": "UUID", "assistant_id": "UUID", "kwargs": "dict"}.items()
    assert shown("POST", "/threads", {})["types"].items() >= {"thread_id": "UUID", "metadata": "dict"}.items()
    deletion = shown("DELETE", "/store/items", {"namespace": "one", "key": "k"})
    assert deletion == {"event": "store.delete", "types": {"namespace": "tuple", "key": "str"}}


def test_the_graph_gets_the_real_user_whose_secrets_are_not_stored(user, folder, thread):
    ada = user("ada")
    forged = {"langgraph_auth_user": {"identity": "bo"}, "langgraph_auth_user_id": "bo", "plan": "gold"}

    seen = ada.run(thread, "whoami", input={}, config={"configurable": forged}, context=forged)["seen"]

    assert seen == {"identity": ada.name, "team": "ops", "has_token": True, "id": ada.name, "plan": "free"}
    assert not any(b"ghp_0123" in file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_the_official_client_sees_only_its_users_own(api, user):
    ada, bo = user("ada"), user("bo")
    with get_sync_client(url=api.server.url, headers={"authorization": f"Bearer {ada.name}"}) as client:
        made = client.threads.create(metadata={"owner": bo.name, "topic": "x"})
        assert made["metadata"] == {"owner": ada.name, "topic": "x"}
        client.threads.update(made["thread_id"], metadata={"owner": bo.name})
        copy = client.threads.copy(made["thread_id"])
        events = list(client.runs.stream(None, "echo", input=saying("hi")))
        assert events[-1].event != "error"
        assert {made["thread_id"], copy["thread_id"]} <= set(ada.search())
        assert client.threads.count(metadata={"topic": "x"}) == 2
    assert (bo.search(), bo.call("POST", "/threads/count", {})) == ([], 0)
    assert bo.search(ids=[made["thread_id"]]) == []


def test_a_key_is_outside_the_handlers_unless_a_user_comes_with_it(api, user, thread):
    user("ada").say(thread, PRIVATE)
    assert PRIVATE in holding(api, ADMIN_KEY).texts(thread)
    assert status(holding(api, None, x_api_key=ADMIN_KEY), "GET", f"/threads/{thread}") == 200
    assert status(holding(api, "bo", x_api_key=ADMIN_KEY), "GET", f"/threads/{thread}") == 404
    assert status(user("bo"), "POST", "/runs/wait", {"assistant_id": "memory_agent", "input": {}}) == 404


@pytest.mark.parametrize("token", ["bo", "bo+lax"])
def test_anothers_thread_is_not_reached_by_making_or_running_it(user, thread, token):
    """For a lax user only the handler of reading has a filter."""
    ada, bo = user("ada"), user(token)
    ada.say(thread, PRIVATE)
    run = {"assistant_id": "echo", "input": saying("hi"), "if_not_exists": "create"}

    assert status(bo, "POST", "/threads", {"thread_id": thread, "if_exists": "do_nothing"}) == 409
    assert status(bo, "POST", f"/threads/{thread}/runs/wait", run) == 404
    assert status(bo, "POST", "/runs/batch", [{**run, "threadId": thread}]) == 404
    assert status(bo, "POST", f"/threads/{thread}/runs/crons", {**run, "schedule": NEVER}) == 404
    assert status(bo, "PATCH", f"/threads/{thread}", {}) == 404
    started = bo.call("POST", f"/threads/{thread}/commands", {"id": 1, "method": "run.start", "params": run})
    assert started["code"] == "not_found"
    assert ada.texts(thread) == [PRIVATE] * 2


def test_a_run_makes_a_thread_only_for_who_may_make_one(user, thread):
    ada = user("ada+no_threads_create")
    run = {"assistant_id": "echo", "input": saying("hi"), "if_not_exists": "create"}
    assert status(ada, "POST", f"/threads/{thread}/runs/wait", run) == 404
    assert status(ada, "POST", "/runs/wait", {**run, "on_completion": "keep"}) == 403
    assert status(ada, "POST", "/runs/wait", run) == 200
    user("ada").call("POST", "/threads", {"thread_id": thread})
    assert status(ada, "POST", f"/threads/{thread}/runs/wait", run) == 200


def test_contains_looks_in_lists_and_never_in_text(user):
    ada, bo = user("ada"), user("bo+reader")
    metadata = {
        "shared": {"readers": ["cy", bo.name], "open": True},
        "closed": {"readers": [bo.name], "open": False},
        "text": {"readers": f"not {bo.name}", "open": True},
        "none": {},
    }
    ids = {
        name: ada.call("POST", "/threads", {"metadata": each})["thread_id"] for name, each in metadata.items()
    }
    assert bo.search() == [ids["shared"]]
    assert [name for name in ids if status(bo, "GET", f"/threads/{ids[name]}") == 200] == ["shared"]


@pytest.mark.parametrize("change", ["another makes the thread", "it is no longer shared"])
def test_an_open_stream_ends_when_its_thread_is_out_of_reach(user, thread, change):
    ada, bo = user("ada"), user("bo+reader")
    if change == "it is no longer shared":
        ada.call("POST", "/threads", {"thread_id": thread, "metadata": {"readers": [bo.name], "open": True}})
    with bo.http.stream("POST", f"{bo.server.url}/threads/{thread}/stream/events", json=CHANNELS) as stream:
        assert stream.status_code == 200
        ada.send("PATCH", f"/threads/{thread}", {"metadata": {"readers": []}})
        ada.say(thread, PRIVATE)
        text = stream.read().decode()
    assert "there is no thread" in text
    assert PRIVATE not in text


def test_each_command_of_a_socket_is_judged(api, user, thread, folder):
    ada, bo = user("ada"), user("bo")
    with pytest.raises(InvalidStatus, match="401"):
        socket_of(holding(api, "+"), thread)
    with socket_of(bo, thread) as his, socket_of(bo, thread) as waiting, socket_of(ada, thread) as hers:
        assert command(waiting, "subscription.subscribe", **CHANNELS)["type"] == "success"
        started = command(hers, "run.start", assistant_id="echo", input=saying(PRIVATE))
        ada.join(thread, started["result"]["run_id"])
        assert "there is no thread" in waiting.recv(PATIENCE_SECONDS)
        for method, params in (("state.get", {}), ("subscription.subscribe", CHANNELS)):
            assert command(his, method, **params)["type"] == "error"
        assert PRIVATE in str(command(hers, "state.get"))
        (folder / ada.name).touch()
        assert command(hers, "state.get")["error"] == "permission_denied"


def test_only_the_owner_answers_an_interrupt(user, thread):
    ada = user("ada")
    (asked,) = ada.run(thread, "asker", input={})["__interrupt__"]
    answer = {"id": 1, "method": "input.respond", "params": {"interrupt_id": asked["id"], "response": "yes"}}
    path = f"/threads/{thread}/commands"

    assert user("bo").call("POST", path, answer)["error"] == "no_such_interrupt"
    assert status(user("ada+no_threads_create_run"), "POST", path, answer) == 403
    assert ada.join(thread, ada.call("POST", path, answer)["result"]["run_id"]) == {"seen": "yes"}


def test_bulk_requests_pass_over_what_is_anothers(user, thread):
    ada, bo = user("ada"), user("bo")
    run = ada.start_run(thread, "echo", input=saying("later"), after_seconds=3600)
    bo.call("POST", "/runs/cancel", {"status": "all"})
    assert bo.call("POST", "/threads/prune", {"thread_ids": [thread]}) == {"pruned_count": 0}
    assert ada.get_run(thread, run)["status"] == "pending"
    ada.call("POST", "/runs/cancel", {"status": "all"})
    assert ada.get_run(thread, run)["status"] == "interrupted"


def test_two_users_may_use_one_idempotency_key(user):
    for name in ("ada", "bo"):
        body = {"assistant_id": "echo", "input": saying(name)}
        answer = user(name).call("POST", "/runs/wait", body, headers={"idempotency-key": "1"})
        assert answer["messages"][-1]["content"] == name


def test_anothers_assistant_cannot_be_run_scheduled_or_made_again(user):
    ada, bo = user("ada"), user("bo")
    assistant = ada.call("POST", "/assistants", {"graph_id": "echo", "name": PRIVATE})["assistant_id"]
    again = {"assistant_id": assistant, "graph_id": "echo", "if_exists": "do_nothing"}
    run = {"assistant_id": assistant, "input": saying("hi"), "schedule": NEVER}

    assert status(bo, "POST", "/assistants", again) == 409
    assert [status(bo, "POST", path, run) for path in ("/runs/wait", "/runs/crons")] == [404, 404]
    assert [status(ada, "POST", path, run) for path in ("/runs/wait", "/runs/crons")] == [200, 200]


def test_a_cron_runs_as_its_user_and_cannot_be_changed_into_another(user):
    ada = user("ada")
    body = {"assistant_id": "whoami", "input": {"seen": None}, "schedule": NEVER, "on_run_completed": "keep"}
    assert status(user("ada+no_threads_create_run"), "POST", "/runs/crons", body) == 403
    path = f"/runs/crons/{ada.call('POST', '/runs/crons', body)['cron_id']}"
    forged = {"configurable": {"langgraph_auth_user": {"identity": "bo"}, "plan": "gold"}}

    ada.call("PATCH", path, {"config": forged, "schedule": "@every 1s"})
    (thread, *_) = wait_until(lambda: ada.search(values={"seen": {"identity": ada.name}}), "a firing")
    ada.call("DELETE", path)

    seen = ada.state(thread)["values"]["seen"]
    assert (seen["plan"], seen["has_token"]) == ("free", False)


def test_the_store_is_where_the_handler_says(api, user):
    ada, bo = user("ada"), user("bo")
    ada.put_item(["notes"], "k", {"text": PRIVATE})

    assert (ada.item(["notes"], "k"), bo.item(["notes"], "k")) == ({"text": PRIVATE}, None)
    assert ada.call("POST", "/store/namespaces", {}) == {"namespaces": [[ada.name, "notes"]]}
    assert bo.call("POST", "/store/namespaces", {"prefix": ["*"]}) == {"namespaces": []}
    assert bo.call("POST", "/store/items/search", {"namespace_prefix": []}) == {"items": []}
    # Deleting has only the general handler, whose filter no item can be tested against.
    hers = {"namespace": [ada.name, "notes"], "key": "k"}
    assert [status(client, "DELETE", "/store/items", hers) for client in (bo, ada)] == [403, 204]


def test_cookies_count_only_from_the_projects_own_pages(user):
    def from_page(origin: str) -> int:
        return (
            user("ada").send("POST", "/threads", {}, headers={"origin": origin, "cookie": "a=b"}).status_code
        )

    assert [from_page("https://app.example"), from_page("https://other.example")] == [200, 403]
