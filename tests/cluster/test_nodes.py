"""What three nodes do that one server has no need of."""

import json
import os
import signal
import uuid
from contextlib import ExitStack

import pytest

from tests.cluster.road import Road
from tests.e2e.api import Api, as_user, at_once, echoed, saying
from tests.e2e.command import complaint_of, respool
from tests.e2e.credentials import ADMIN_KEY, LOCKED, holding, new_key
from tests.e2e.stand_ins import ToolCall
from tests.e2e.waiting import wait_until
from tools.cluster import Cluster, node
from tools.postgres import run_sql
from tools.servers import serve

THREADS = [f"thread-{n}" for n in range(24)]  # so that each node has some
NOTE = {"title": "Note", "type": "object", "properties": {"text": {"type": "string"}}}


@pytest.fixture
def start(database, data, model):
    """Gives a client of each node. The first has the cluster."""
    with ExitStack() as running:

        def start(env: dict | None = None, size: int = 3) -> list[Api]:
            cluster = running.enter_context(
                Cluster.of(database, data, size=size, env={**model.env, **(env or {})})
            )
            apis = [running.enter_context(Api(each)) for each in cluster.nodes]
            apis[0].cluster = cluster
            return apis

        yield start


def in_postgres(database: str, text: str) -> bool:
    return run_sql(database, f"SELECT 1 FROM respool.log WHERE position('{text}' IN entries) > 0") != []


def in_folder(folder, text: str) -> bool:
    return any(text.encode() in file.read_bytes() for file in folder.rglob("*.mdb"))


def test_shards_spread_over_the_nodes_as_they_leave_and_join(start):
    first, second, third = start()

    def shares() -> list[int]:
        status = json.loads(respool("cluster", "status", "--url", first.server.url, "--json"))
        return [each["shards"] for each in status["nodes"]]

    wait_until(lambda: sum(found := shares()) == 256 and min(found) > 40, "even shares")
    second.server.stop()
    third.server.stop()
    wait_until(lambda: shares() == [256], "one node to have all")
    second.server.start()
    wait_until(lambda: len(found := shares()) == 2 and min(found) > 80, "two to share them")
    assert second.server.url in respool("cluster", "status", "--url", first.server.url)


def test_a_search_on_one_node_sees_what_another_has_just_acknowledged(start):
    apis = start()
    for count, thread in enumerate(THREADS, 1):
        writer, reader = apis[count % 3], apis[(count + 1) % 3]
        writer.say(thread, "hello")
        assert len(reader.search()) == count
        writer.put_item([thread], "key", {"n": count})
        assert reader.item([thread], "key") == {"n": count}
        assert len(reader.call("POST", "/store/namespaces", {})["namespaces"]) == count


def test_a_key_is_known_and_revoked_on_every_node_at_once(start):
    apis = start(LOCKED)
    key = new_key(apis[0], "service")
    holders = [holding(api, key["key"]) for api in apis]
    assert [each.send("GET", "/info").status_code for each in holders] == [200] * 3
    holding(apis[1], ADMIN_KEY).call("DELETE", f"/respool/keys/{key['id']}")
    assert [each.send("GET", "/info").status_code for each in holders] == [401] * 3


def test_the_link_takes_nothing_that_is_not_sealed_with_the_clusters_key(start):
    (api,) = start(LOCKED, size=1)
    for body in (b"", os.urandom(200)):
        assert holding(api, ADMIN_KEY).send("POST", "/respool/cluster/link", body).status_code == 401


def test_a_node_with_an_empty_folder_catches_up_by_itself(start, data, tmp_path):
    first, *_ = start()
    for thread in THREADS:
        first.say(thread, "before")
    first.call("DELETE", f"/threads/{THREADS[0]}")
    first.compact()
    first.cluster.stop()

    first.server.command[first.server.command.index("--data") + 1] = str(tmp_path / "empty")
    first.server.start()

    assert sorted(first.search()) == sorted(THREADS[1:])
    assert [first.texts(thread) for thread in THREADS[1:]] == [echoed(["before"])] * 23
    assert first.call("POST", "/respool/verify", {})["ok"]


def test_runs_and_their_streams_go_on_when_their_node_is_killed(start, model):
    first, second, third = start()
    gate = model.hold()

    begun = []

    def follow(thread: str) -> list:
        events = first.stream(thread, "chatbot", input=saying("hello"), stream_mode="updates")
        begun.append(opening := next(events))
        return [opening, *events]

    def kill_when_all_wait() -> None:
        gate.wait_for(len(THREADS))
        wait_until(lambda: len(begun) == len(THREADS), "each stream to begin")
        second.server.kill()
        third.server.kill()
        gate.open()

    *streams, _ = at_once(lambda thread: follow(thread) if thread else kill_when_all_wait(), [*THREADS, None])

    assert [[name for name, _ in events] for events in streams] == [["metadata", "updates", "end"]] * len(
        THREADS
    )
    assert [first.texts(thread) for thread in THREADS] == [["hello", "Noted: hello"]] * len(THREADS)
    assert len(model.requests) > len(THREADS)


def test_a_write_that_was_refused_in_a_partition_does_not_land_when_that_heals(database, data):
    with ExitStack() as running:
        near, far = node(database, data / "near"), node(database, data / "far")
        road = running.enter_context(Road(far))
        running.enter_context(Cluster(database, [near, far]))
        here, there = (running.enter_context(Api(server)) for server in (near, far))

        def put(name: str) -> int:
            return here.send(
                "PUT", "/store/items", {"namespace": [name], "key": "k", "value": {}}
            ).status_code

        road.is_open = False
        statuses = dict(zip(THREADS, at_once(put, THREADS), strict=True))
        assert set(statuses.values()) == {204, 503}
        assert "CANNOT BE REACHED" in respool("cluster", "status", "--url", near.url)

        road.is_open = True
        wait_until(
            lambda: all(n["reachable"] for n in here.call("GET", "/respool/cluster")["nodes"]), "the link"
        )
        for thread in THREADS:  # these follow whatever the link still held
            here.say(thread, "hello")
        assert {name: 503 if there.item([name], "k") is None else 204 for name in THREADS} == statuses


def test_a_node_that_drains_lets_its_runs_end_and_fails_no_request(start, model):
    first, second, _ = start({"RESPOOL__DRAIN_SECONDS": "60"})
    gate = model.hold()

    def stop_when_all_wait() -> None:
        gate.wait_for(len(THREADS))
        os.kill(second.server.pid, signal.SIGTERM)
        wait_until(
            lambda: any(each["draining"] for each in first.call("GET", "/respool/cluster")["nodes"]),
            "a drain",
        )
        gate.open()
        second.server.await_exit()

    def converse(thread: str) -> None:
        first.say(thread, "one", "chatbot", context={"secret": "kept only in memory"})
        first.say(thread, "two", "chatbot")

    at_once(lambda thread: converse(thread) if thread else stop_when_all_wait(), [*THREADS, None])
    assert len(model.requests) == 2 * len(THREADS)


def test_a_node_that_joins_cuts_off_no_run(start, model):
    first, second = start(size=2)
    second.server.stop()
    gate = model.hold()

    def join_when_all_wait() -> None:
        gate.wait_for(len(THREADS))
        second.server.start()
        wait_until(
            lambda: all(each["shards"] for each in second.call("GET", "/respool/cluster")["nodes"]), "a move"
        )
        gate.open()

    def converse(thread: str) -> None:
        first.say(thread, "one", "chatbot", context={"secret": "kept only in memory"})

    at_once(lambda thread: converse(thread) if thread else join_when_all_wait(), [*THREADS, None])
    first.cluster.await_settled()
    assert len(model.requests) == len(THREADS)


def test_a_node_with_no_key_cannot_join_those_that_have_one(start, database):
    start(LOCKED, size=1)
    assert "set RESPOOL_API_KEY" in complaint_of("serve", "--port", 0, "--cluster", database)


def test_each_job_and_each_firing_of_a_cron_happens_once(start, model):
    apis = start()
    model.script = lambda _: ToolCall("Note", {"text": "noted"})
    for number, thread in enumerate(THREADS):
        job = {"namespace": [thread], "key": "note", "schema": NOTE, "messages": "hello", "wait": True}
        assert apis[number % 3].call("POST", "/respool/jobs", job)["status"] == "succeeded"
    assert len(model.requests) == len(THREADS)

    api, crons = apis[0], {}
    for thread in THREADS:
        api.call("POST", "/threads", {"thread_id": thread})
        tick = {"assistant_id": "echo", "schedule": "@every 1s", "input": saying("tick")}
        crons[thread] = api.call("POST", f"/threads/{thread}/runs/crons", tick)["cron_id"]
    wait_until(lambda: all(api.texts(thread) for thread in THREADS), "a firing of each")
    apis[1].server.kill()
    before = {thread: len(api.texts(thread)) for thread in THREADS}
    wait_until(lambda: all(len(api.texts(thread)) > before[thread] for thread in THREADS), "another of each")

    firings = {}
    for thread, cron in crons.items():
        api.call("PATCH", f"/runs/crons/{cron}", {"enabled": False})
        times = [event["at"] for event in api.events(f"crons/{cron}") if event["type"] == "cron_fired"]
        assert len(set(times)) == len(times)
        firings[thread] = len(times)
    wait_until(
        lambda: {each: len(api.texts(each)) // 2 for each in THREADS} == firings, "a run for each firing"
    )


@pytest.mark.parametrize("absence", ["stopped", "frozen"])
def test_an_erasure_reaches_postgres_and_every_node_also_one_that_was_away(start, database, data, absence):
    first, second, absent = start()
    for user in ("ada", "bo"):
        for thread in THREADS[:6]:
            first.say(f"{user}-{thread}", f"a secret of {user}", config=as_user(user))
        first.put_item(["users", user], "note", {"text": f"a secret of {user}"})
    assert absent.item(["users", "bo"], "note")
    assert in_postgres(database, "a secret of ada") and in_folder(data / "node-2", "a secret of ada")
    absent.server.stop() if absence == "stopped" else os.kill(absent.server.pid, signal.SIGSTOP)
    try:
        wait_until(lambda: len(second.call("GET", "/respool/cluster")["nodes"]) == 2, "its lease to end")
        assert len(second.call("POST", "/respool/erase", {"user_id": "ada"})["threads"]) == 6
    finally:
        absent.server.start() if absence == "stopped" else os.kill(absent.server.pid, signal.SIGCONT)

    assert not in_postgres(database, "of ada")
    assert not in_folder(data / "node-0", "of ada") and not in_folder(data / "node-1", "of ada")
    first.cluster.await_settled()
    assert not in_folder(data / "node-2", "of ada")
    wait_until(lambda: absent.send("GET", "/ok").is_success, "it to be ready")
    assert sorted(absent.search()) == sorted(f"bo-{thread}" for thread in THREADS[:6])
    assert absent.item(["users", "bo"], "note") == {"text": "a secret of bo"}


def test_a_folder_moves_into_a_cluster_and_a_backup_of_that_serves_alone(start, database, tmp_path):
    alone, backup = tmp_path / "alone", tmp_path / "backup"
    with serve(alone) as server, Api(server) as api:
        api.say("t", "one")
        api.put_item(["notes"], "k", {"n": 1})
        api.start_run("t", "echo", input=saying("two"), after_seconds=1)
        history = api.history("t")
    assert "respool cluster import" in complaint_of(
        "serve", "--data", alone, "--cluster", database, "--port", 0
    )

    assert "Imported" in respool("cluster", "import", "--data", alone, "--cluster", database)
    first, second, _ = start()
    wait_until(lambda: first.texts("t") == echoed(["one", "two"]), "the delayed run")
    assert second.history("t")[-len(history) :] == history
    second.put_item(["notes"], "k", {"n": 2})

    respool("backup", backup, "--url", first.server.url)
    with serve(backup) as server, Api(server) as api:
        assert api.item(["notes"], "k") == {"n": 2}
        assert api.texts("t") == echoed(["one", "two"])


def test_a_wrong_start_says_why(start, database, postgres, data):
    (api,) = start(size=1)

    def complaint(*args) -> str:
        return complaint_of("serve", "--port", 0, *args, env={"RESPOOL_API_KEY": "key"})

    assert (
        "hunter2" not in (told := complaint("--cluster", "postgresql://me:hunter2%@/db"))
        and "percent" in told
    )
    assert "cannot be reached" in complaint("--cluster", postgres.address(uuid.uuid4().hex))
    assert "--advertise must be" in complaint("--cluster", database, "--advertise", "node-1:8123")
    assert "this very node" in complaint("--cluster", database, "--advertise", api.server.url)
    api.server.stop()
    assert "another database" in complaint("--cluster", postgres.new_database(), "--data", data / "node-0")
    assert "cluster node's cache" in complaint("--data", data / "node-0")
