"""Secrets in the context of an assistant or a cron, and in a webhook's URL, as each role is shown them."""

import pytest

from tests.e2e.api import id_of, saying
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.every_route import fill, note_or_chat, operations_of
from tests.e2e.files import NESTED_GRAPHS
from tests.e2e.stand_ins import Refusal
from tests.e2e.waiting import wait_until

HIDDEN = "marimba"  # is in every secret
OF_ASSISTANT = {"topic": f"sk-the-assistants-{HIDDEN}", "mood": "calm"}
OF_CRON = {"tone": "brisk", "crm": {"region": "eu", "password": f"the-crons-{HIDDEN}"}}
COPIER = """
start = "copy"
channels = { messages = "messages", copied = "last_value" }
nodes.copy = { kind = "set", values.copied = { "$path" = "context" } }
"""


@pytest.fixture
def api(start, model, receiver):
    model.script = note_or_chat
    settings = TOKENS + receiver.settings + "[limits]\nrequests_per_second = 100000"
    return start("--graphs", NESTED_GRAPHS, settings=settings, env=LOCKED)


@pytest.fixture
def keeper(api):
    return holding(api, new_key(api, "service")["key"], x_respool_user="ada")


@pytest.fixture
def reader(api):
    return holding(api, new_key(api, "read_only")["key"], x_respool_user="ada")


@pytest.fixture
def ids(keeper, model, receiver):
    """Of ada's thread, on which an assistant and a cron have run with their secrets."""
    ids = fill(keeper, "ada")
    thread = ids["thread_id"]
    keeper.call("POST", "/assistants", {"assistant_id": "a", "graph_id": "persona", "context": OF_ASSISTANT})
    body = {"input": saying("Hello"), "webhook": f"{receiver.url}/{HIDDEN}", "stream_resumable": True}
    run = keeper.start_run(thread, "a", **body, stream_mode=["values", "messages", "debug", "events"])
    timing = {"assistant_id": "a", "schedule": "@every 1s", "context": OF_CRON}
    cron = keeper.call("POST", f"/threads/{thread}/runs/crons", body | timing)["cron_id"]
    receiver.wait_for(2)
    keeper.call("PATCH", f"/runs/crons/{cron}", {"enabled": False})
    wait_until(lambda: keeper.call("GET", f"/threads/{thread}")["status"] == "idle", "the runs to end")
    assert HIDDEN in model.requests[-1].system
    latest = id_of(keeper.history(thread)[1])
    return ids | {"assistant_id": "a", "cron_id": cron, "run_id": run, "checkpoint_id": latest}


def routes_that_tell(client, ids: dict) -> set[str]:
    """Of those that a read-only key may call."""
    reader = holding(client, new_key(client, "read_only")["key"], x_respool_user="ada")
    reads = [each for each in operations_of(reader) if each.attempt(reader, ids)[0] != 403]
    assert len(reads) > 60
    return {str(each) for each in reads if HIDDEN in each.attempt(client, ids)[1]}


def test_no_route_shows_a_secret_to_a_read_only_key_or_a_token(api, ids, keeper, reader):
    assert routes_that_tell(reader, ids) == set()
    assert routes_that_tell(holding(api, token("ada")), ids) == set()
    assert routes_that_tell(keeper, ids) >= {
        "GET /assistants/{assistant_id}",
        "GET /runs/crons/{cron_id}",
        "POST /runs/crons/search",
        "GET /respool/crons/{cron_id}/events",
        "GET /respool/threads/{thread_id}/events",
        "GET /respool/threads/{thread_id}/export",
    }


def test_the_rest_of_a_cron_and_its_events_is_shown(api, ids, reader):
    path, kept = f"/runs/crons/{ids['cron_id']}", {"tone": "brisk", "crm": {"region": "eu"}}

    for cron in (reader.call("GET", path), holding(api, token("ada")).call("PATCH", path, {})):
        assert (cron["payload"]["context"], cron["payload"]["webhook"]) == (kept, "[webhook]")
    runs = [
        event["run"]
        for event in reader.events(f"threads/{ids['thread_id']}")
        if event["type"] == "run_queued"
    ]
    assert [run["webhook"] for run in runs[:2]] == ["", "[webhook]"]
    assert runs[-1]["stored_context"] == {**kept, "mood": "calm"}


def test_a_read_only_key_replays_a_run_whose_prompt_held_a_secret(ids, reader):
    report = reader.call("POST", "/respool/replay", {"thread_id": ids["thread_id"]})

    assert (report["verdict"], report["thread_id"]) == ("identical", ids["thread_id"])
    assert report["runs"] >= 3
    assert reader.send("POST", "/respool/replay", {"thread_id": "none"}).status_code == 404


def test_a_replay_on_a_graph_that_writes_its_context_shows_a_read_only_key_no_secret(start, tmp_path):
    graphs = tmp_path / "graphs"
    graphs.mkdir()
    (graphs / "copier.toml").write_text(COPIER)
    (graphs / "quiet.toml").write_text(COPIER.replace('"context"', '"context.mood"'))
    api = start("--graphs", graphs, env=LOCKED)
    admin, reader = holding(api, ADMIN_KEY), holding(api, new_key(api, "read_only")["key"])
    admin.call("PATCH", "/assistants/quiet", {"context": OF_ASSISTANT})
    admin.say("t", "Hello", "quiet")
    replay = {"thread_id": "t", "graph_id": "copier"}

    assert HIDDEN in str(admin.call("POST", "/respool/replay", replay))
    shown = str(reader.call("POST", "/respool/replay", replay))
    assert (HIDDEN in shown, "[topic]" in shown) == (False, True)


def test_no_route_shows_a_secret_that_an_error_quotes(api, ids, keeper, reader, model):
    model.script = lambda asked: Refusal(400, f"cannot take {asked.system}")
    modes = {"stream_mode": ["debug", "events", "tasks"], "stream_resumable": True}
    run = keeper.start_run(ids["thread_id"], "a", input=saying("Again"), **modes)
    assert "topic=[topic]" in keeper.join(ids["thread_id"], run)["__error__"]["message"]

    assert routes_that_tell(reader, ids | {"run_id": run}) == set()
    model.script = note_or_chat
    assert "topic=[topic]" in reader.state(ids["thread_id"])["tasks"][0]["error"]
    assert "__error__" not in keeper.try_run(ids["thread_id"], "a")
