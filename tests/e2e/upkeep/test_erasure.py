"""An erasure removes all of one user or thread from the files, and nothing of anybody else."""

import shutil

import pytest

from tests.e2e.api import as_user, at_once, echoed, saying
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.every_route import NEVER, NOTE
from tests.e2e.facts import Facts
from tests.e2e.files import delete_derived, files_holding
from tests.e2e.stand_ins import Refusal
from tests.e2e.store import Store
from tests.e2e.upkeep.people import (
    ADA,
    BOB,
    GRAPHS,
    NOTHING,
    check,
    erase,
    live_a_little,
    pin,
    repeat_the_secret,
    secret_of,
    settle,
    traces_of,
    view_of,
)
from tests.e2e.upkeep.stored_folder import hold_off_compaction
from tests.e2e.waiting import wait_until


def test_a_user_is_gone_from_every_door_and_file_and_another_is_untouched(start, model, embedder, data):
    model.script = repeat_the_secret
    api = start("--graphs", GRAPHS, settings=embedder.settings())
    for user in (ADA, BOB):
        live_a_little(api, user)
    before = {user: view_of(api, user) for user in (ADA, BOB)}
    api.server.restart()  # so that snapshots have been written too
    files = [f"{what} in {file}" for what in ("id", "text", "vector") for file in ("log.mdb", "derived.mdb")]
    assert traces_of(ADA, data) == {*files, "deflated text in log.mdb"}
    assert all(part and part != [None, None] for part in before[ADA])

    preview = erase(api, user_id=ADA, dry_run=True)
    assert view_of(api, ADA) == before[ADA]
    receipt = erase(api, user_id=ADA)

    assert traces_of(ADA, data) == set()
    assert {**preview, "dry_run": False} == receipt
    assert receipt["threads"] == [f"{kind}-{ADA}" for kind in ("agent", "idle", "long", "profile", "python")]
    assert sorted(receipt["namespaces"]) == [
        ["_facts", "user", ADA],
        [ADA, "jottings"],
        ["memory", ADA],
        ["notes", ADA],
        ["vectors", ADA],
    ]
    assert (len(receipt["crons"]), receipt["jobs"]) == (2, 5)
    assert (view_of(api, ADA), view_of(api, BOB)) == (NOTHING, before[BOB])
    assert ADA not in str(Store(api).changes([], limit=1000))
    check(api)

    api.server.kill()
    delete_derived(data)
    api.server.start()
    assert (view_of(api, ADA), view_of(api, BOB)) == (NOTHING, before[BOB])

    live_a_little(api, ADA)
    assert len(view_of(api, ADA)[2]) == 2
    check(api)


def test_a_token_users_own_space_goes_too_and_another_tenants_namesake_stays(start, data):
    api = start(settings=TOKENS, env=LOCKED)
    ada, bob = holding(api, token(ADA)), holding(api, token(BOB))
    backend, shop = (holding(api, new_key(api, "service", space)["key"]) for space in ("", "shop"))
    for client, text in [(ada, secret_of(ADA)), (bob, "kept")]:
        client.say("t", text)
        client.put_item(["anything"], "k", {"text": text})
        client.call("POST", "/runs/crons", {"assistant_id": "echo", "schedule": NEVER, "input": saying(text)})
    backend.say("t", secret_of(ADA), config=as_user(ADA))
    shop.say("t", "kept", config=as_user(ADA))

    for refused in (ada, holding(api, new_key(api, "read_only")["key"])):
        assert refused.send("POST", "/respool/erase", {"user_id": ADA}).status_code == 403
    as_bob = holding(api, ADMIN_KEY, x_respool_user=BOB)
    assert as_bob.send("POST", "/respool/erase", {"user_id": ADA}).status_code == 403
    receipt = erase(backend, user_id=ADA)

    assert (receipt["threads"], receipt["namespaces"]) == (["t", "t"], [["anything"]])
    assert not files_holding(data, secret_of(ADA))
    assert (ada.search(), ada.call("POST", "/runs/crons/search", {})) == ([], [])
    assert bob.texts("t") == shop.texts("t") == echoed(["kept"])
    assert bob.item(["anything"], "k") == {"text": "kept"}


@pytest.mark.parametrize("command", [["erase", "--yes"], ["export"]])
def test_finding_nothing_is_noted_with_the_space(api, command):
    api.say("t", "hello", config=as_user(ADA))

    def note_of(*whose: str) -> str:
        ended = try_respool(*command, "--url", api.server.url, *whose)
        assert ended.returncode == 0
        return ended.stderr

    assert f'Nothing of "{BOB}" was found in the default space' in note_of("--user", BOB)
    assert 'in the space "shop"' in note_of("--user", ADA, "--space", "shop")
    assert note_of("--user", ADA) == ""


def test_a_thread_takes_its_own_memories_and_jobs_and_leaves_the_users_others(api, data):
    for thread in ("kept", "doomed"):
        api.say(thread, secret_of(thread), "memory_agent", config=as_user(ADA))
        settle(api)
        pin(api, ADA, secret_of(thread), "text", thread=f"{thread}-pins")
    job = {"namespace": ["minutes"], "key": "k", "schema": NOTE, "messages": secret_of("doomed")}
    api.call("POST", "/respool/jobs", {**job, "thread_id": "doomed"})
    api.call("DELETE", "/threads/doomed-pins")
    last = Store(api).put(["board"], "other", {})

    assert erase(api, thread_id="doomed")["read_by"] == []
    assert erase(api, thread_id="doomed-pins")["items"] == 1

    assert not files_holding(data, secret_of("doomed"))
    assert Facts(api).texts({"user_id": ADA}) == [f"Said {secret_of('kept')}"]
    assert [job["thread_id"] for job in api.call("POST", "/respool/jobs/search", {})["jobs"]] == ["kept"]
    check(api)
    api.server.restart()
    assert Store(api).put(["board"], secret_of("doomed"), {}, if_version=0) == last + 1
    assert api.call("POST", "/respool/jobs", job)["status"] == "succeeded"


def test_a_task_that_an_erased_job_brought_stays_for_those_that_share_it(api, model, data):
    def submit(user: str) -> dict:
        job = {"namespace": ["minutes"], "key": "k", "schema": NOTE, "instructions": "shared-wording"}
        return api.send("POST", "/respool/jobs", {**job, "messages": secret_of(user), "user_id": user}).json()

    model.script = lambda _: Refusal(400, "no")
    submit(ADA)
    his = submit(BOB)["job_id"]

    erase(api, user_id=ADA)
    api.server.stop()
    delete_derived(data)
    api.server.start()

    model.script = repeat_the_secret
    assert api.call("POST", f"/respool/jobs/{his}/retry")["status"] == "succeeded"
    erase(api, user_id=BOB)
    assert not files_holding(data, "shared-wording")
    assert submit(BOB)["status"] == "succeeded"
    check(api)


def test_work_in_flight_cannot_bring_the_user_back_and_others_jobs_go_on(api, model, data):
    def submit(user: str) -> str:
        job = {"namespace": ["minutes"], "key": f"of-{user}", "schema": NOTE, "messages": secret_of(user)}
        return api.call("POST", "/respool/jobs", {**job, "user_id": user, "wait": False})["job_id"]

    gate = model.hold()
    hers, his = submit(ADA), submit(BOB)
    api.start_run("t", "profile", input=saying(secret_of(ADA)), config=as_user(ADA))
    Facts(api).add(secret_of(ADA), user_id=ADA, wait=False)
    gate.wait_for(3)

    erase(api, user_id=ADA)
    gate.open()
    settle(api)

    assert api.send("GET", f"/respool/jobs/{hers}").status_code == 404
    assert api.call("GET", f"/respool/jobs/{his}")["changes"][0]["after"] == {"text": secret_of(BOB)}
    api.server.restart()
    assert traces_of(ADA, data) == set()
    check(api)


def test_erasures_at_once_each_wait_for_their_own_bytes(api, data):
    users = [f"user-{letter * 6}" for letter in "abcdef"]
    for user in users:
        api.say(user, secret_of(user), config=as_user(user))

    def erase_and_look(user: str) -> bool:
        erase(api, user_id=user)
        return secret_of(user).encode() in (data / "log.mdb").read_bytes()

    assert at_once(erase_and_look, users) == [False] * len(users)


def test_an_erasure_that_cannot_compact_says_so_and_finishes_by_itself(api, data):
    api.say("t", secret_of(ADA), config=as_user(ADA))
    obstacle = hold_off_compaction(data)

    refused = api.send("POST", "/respool/erase", {"user_id": ADA})

    assert (refused.status_code, api.search()) == (500, [])
    assert "will leave the files" in refused.text
    api.server.kill()
    shutil.rmtree(obstacle)
    api.server.start()
    wait_until(lambda: not files_holding(data, ADA), "the erasure to finish")


@pytest.mark.parametrize(
    "body", [{}, {"user_id": ""}, {"user_id": ADA, "thread_id": "t"}, {"user_id": ADA, "dryrun": True}]
)
def test_an_unclear_order_erases_nothing(api, body):
    api.say("t", "hello", config=as_user(ADA))
    assert api.send("POST", "/respool/erase", body).status_code == 422
    assert api.search() == ["t"]


def test_the_command_asks_first(api):
    api.say("t", "hello", config=as_user(ADA))
    command = ["erase", "--user", ADA, "--url", api.server.url]

    assert "--yes" in complaint_of(*command)
    assert "would erase 1 thread," in respool(*command, "--dry-run")
    assert api.search() == ["t"]
    assert "Erased 1 thread," in respool(*command, "--yes")
    assert api.search() == []
