"""Crons that fire. When a schedule is due is tested in tests/graph/schedule_test.cpp."""

import random
import time
from datetime import datetime

from tests.e2e.api import as_user, saying
from tests.e2e.credentials import LOCKED, TOKENS, holding, token
from tests.e2e.files import NESTED_GRAPHS
from tests.e2e.waiting import wait_until

TICK = {"assistant_id": "echo", "schedule": "@every 1s", "input": saying("tick")}


def firings(api, cron: str) -> list[datetime]:
    """When each was recorded."""
    records = api.call("GET", f"/respool/crons/{cron}/events", params={"limit": 1000})
    return [
        datetime.fromisoformat(record["time"])
        for record in records
        for event in record["events"]
        if event["type"] == "cron_fired"
    ]


def test_each_firing_runs_once_across_crashes(start, receiver):
    api = start(settings=receiver.settings)
    api.call("POST", "/threads", {"thread_id": "t"})
    paths = ["/threads/t/runs/crons", "/runs/crons"] * 4
    crons = [api.call("POST", path, {**TICK, "webhook": receiver.url})["cron_id"] for path in paths]
    rng = random.Random(20270102)
    for _ in range(4):
        # Firings come within a tenth of a second of each whole one, or at once after a start.
        time.sleep(1 - time.time() % 1 + rng.uniform(0, 0.12))
        api.server.kill()
        api.server.start()
        time.sleep(rng.uniform(0, 0.02))
        api.server.kill()
        api.server.start()

    wait_until(lambda: all(len(firings(api, cron)) >= 2 for cron in crons), "two firings of each")
    fired = {}
    for cron in crons:
        api.call("PATCH", f"/runs/crons/{cron}", {"enabled": False})
        events = api.events(f"crons/{cron}")
        fired[cron] = [event["at"] for event in events if event["type"] == "cron_fired"]
        assert len(set(fired[cron])) == len(fired[cron])

    def runs() -> set[tuple[str, str, str]]:
        bodies = [request.body for request in list(receiver.requests)]
        return {(body["metadata"]["cron_id"], body["run_id"], body["created_at"]) for body in bodies}

    total = sum(len(times) for times in fired.values())
    wait_until(lambda: len(runs()) >= total and api.search() == ["t"], "each run, and its own thread's end")
    assert {cron: sum(run[0] == cron for run in runs()) for cron in crons} == {
        c: len(fired[c]) for c in crons
    }
    assert len(api.texts("t")) == 2 * sum(len(fired[cron]) for cron in crons[::2])


def test_missed_firings_become_one_and_an_end_time_stops_them(api):
    end = datetime.fromtimestamp(time.time() + 3).astimezone()
    cron = api.call("POST", "/runs/crons", {**TICK, "end_time": end.isoformat(), "on_run_completed": "keep"})
    api.server.stop()
    stopped = datetime.now().astimezone()
    wait_until(lambda: time.time() > end.timestamp(), "the end time")
    api.server.start()
    path = f"/runs/crons/{cron['cron_id']}"
    wait_until(
        lambda: api.call("GET", path)["next_run_date"] is None and api.search(status="idle"), "a firing"
    )
    # Any number may have come before the stop, which can be slow.
    assert sum(at > stopped for at in firings(api, cron["cron_id"])) <= 1
    assert api.texts(api.search(status="idle")[0]) == ["tick", "tick"]


def test_a_refused_firing_is_shown(api):
    api.start_run("t", "echo", input=saying("later"), after_seconds=600)
    cron = api.call("POST", "/threads/t/runs/crons", {**TICK, "multitask_strategy": "reject"})["cron_id"]
    error = wait_until(lambda: api.call("GET", f"/runs/crons/{cron}")["last_error"], "a firing")
    assert error["error"] == "thread_busy"


def test_a_users_cron_runs_as_that_user_with_its_context(start, model):
    api = start("--graphs", NESTED_GRAPHS, settings=TOKENS, env=LOCKED)
    ada, bob = holding(api, token("ada")), holding(api, token("bob"))
    body = {**TICK, "assistant_id": "persona", "context": {"tone": "brisk"}, "on_run_completed": "keep"}
    assert ada.send("POST", "/runs/crons", {**body, "config": as_user("bob")}).status_code == 403
    cron = ada.call("POST", "/runs/crons", body)
    wait_until(lambda: ada.search(status="idle"), "a firing")
    assert model.requests[0].system == "tone=brisk topic= user=ada"
    assert (bob.search(), bob.call("POST", "/runs/crons/search")) == ([], [])
    assert bob.send("DELETE", f"/runs/crons/{cron['cron_id']}").status_code == 404


def test_a_mistake_shows_when_the_cron_is_made(api, receiver):
    for fields, cause in [
        ({"schedule": "* * * *"}, "five fields"),
        ({"schedule": "0 0 30 2 *"}, "never"),
        ({"timezone": "Mars/Olympus"}, "IANA"),
        ({"end_time": "2030-01-01T00:00:00"}, "zone"),
        ({"input": {"mesages": []}}, "mesages"),
        ({"assistant_id": "eco"}, "eco"),
        ({"config": {"configurable": {"token": "x"}}}, "secret"),
        ({"webhook": receiver.url}, "[webhooks]"),
    ]:
        refused = api.send("POST", "/runs/crons", {**TICK, **fields})
        assert (refused.is_client_error, cause in refused.json()["message"]) == (True, True), refused.text
    assert api.send("POST", "/threads/none/runs/crons", TICK).status_code == 404
    assert api.call("POST", "/runs/crons/count") == 0
