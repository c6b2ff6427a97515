"""An erasure removes all of one user or thread from the files, and nothing of anybody else."""

import asyncio
import json
import shutil
import uuid

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from respool import RespoolSaver, RespoolStore
from tests.e2e.api import as_user, at_once, echoed, saying
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.every_route import NEVER, NOTE
from tests.e2e.facts import Facts
from tests.e2e.files import delete_derived, files_holding
from tests.e2e.stand_ins import Refusal
from tests.e2e.store import Store
from tests.e2e.upkeep.people import (
    GRAPHS,
    NOTHING,
    check,
    erase,
    live_a_little,
    repeat_the_secret,
    secret_of,
    settle,
    traces_of,
    view_of,
)
from tests.e2e.upkeep.stored_folder import hold_off_compaction
from tests.e2e.waiting import wait_until

ADA, BOB = "adelheid", "bartholomew"


def pin(api, user: str, key: str, text: str, thread: str | None = None) -> None:
    api.run(thread, "pin", input={"key": key, "note": {"text": text}}, config=as_user(user))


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


def test_the_receipt_names_what_is_shared_and_who_has_read_the_memory(api):
    pin(api, ADA, "hers", "one")
    pin(api, ADA, "both", "two")
    pin(api, BOB, "both", "three")
    api.say("reader", "hello", "peek", config=as_user(BOB))
    api.say("own-reader", "hello", "peek", config=as_user(ADA))
    api.say("group", "first", config=as_user(BOB))
    api.say("group", "second", config=as_user(ADA))

    receipt = erase(api, user_id=ADA)

    assert receipt["read_by"] == [{"thread_id": "reader", "user_id": BOB}]
    assert receipt["shared_threads"] == ["group"]
    assert receipt["shared_items"] == [{"namespace": ["board"], "key": "both"}]
    assert (api.item(["board"], "hers"), api.item(["board"], "both")) == (None, {"text": "three"})
    assert sorted(api.search()) == ["group", "reader"]


def test_a_user_who_is_named_like_a_shared_label_takes_nobody_with_them(api):
    api.say("t", secret_of(BOB), "profile", config=as_user(BOB))
    Facts(api).note("Keeps bees", user_id=BOB)
    settle(api)

    assert erase(api, user_id="memory")["shared_namespaces"] == [["memory", BOB]]
    assert erase(api, user_id="user")["namespaces"] == []

    assert api.item(["memory", BOB], "user_memory")
    assert Facts(api).texts({"user_id": BOB}) == ["Keeps bees"]


def test_a_label_that_may_mean_something_else_is_listed_and_kept(api):
    api.say("t", "hello", config=as_user(BOB))
    kept = {"7": ["project", "7"], "memories": ["memories", "nobody"], "jottings": ["jottings", BOB]}
    for namespace in [*kept.values(), ["users", "7"]]:
        api.put_item(namespace, "k", {})

    for user, namespace in kept.items():
        assert erase(api, user_id=user)["shared_namespaces"] == [namespace]

    assert Store(api).namespaces() == sorted(kept.values())


def test_a_chosen_name_takes_nobody_elses_namespace(api):
    others = [["kim", "memories", "notes"], ["notes"], ["notes", "zed"], ["users", "kim", "notes"]]
    others += [["users", "lee", "notes"], ["zed", "notes"]]
    for namespace in others:
        api.put_item(namespace, "k", {})
    assert erase(api, user_id="notes", dry_run=True)["namespaces"] == []
    api.say("t", "hello", config=as_user("notes"))

    receipt = erase(api, user_id="notes")

    assert (receipt["threads"], sorted(receipt["shared_namespaces"])) == (["t"], others)
    assert Store(api).namespaces() == others


@pytest.mark.parametrize("name", ["shared", "Global"])
def test_a_user_who_is_named_like_everybody_leaves_everybodys_namespaces(api, name):
    for user in (name, BOB):
        api.say(f"of-{user}", "hello", config=as_user(user))
    common = [["memories", name], ["notes", name]]
    for namespace in [*common, ["notes", BOB]]:
        api.put_item(namespace, "k", {"text": "kept"})

    receipt = erase(api, user_id=name)

    assert (receipt["threads"], sorted(receipt["shared_namespaces"])) == ([f"of-{name}"], common)
    assert [api.item(namespace, "k") for namespace in common] == [{"text": "kept"}] * 2


def test_a_user_is_known_by_a_thread_or_a_fact_alone(api):
    api.call("POST", "/threads", {"metadata": {"user_id": "lee"}})
    Facts(api).note("Keeps bees", user_id="max")
    own = [["kim", "memories"], ["notes", "kim"], ["todo", "kim"], ["users", "kim", "notes"]]
    shared = [["dm", "kim", "lee"], ["users", "kim", "lee"], ["users", "kim", "max"]]
    for namespace in [*own, *shared, ["notes", "lee"], ["todo", "max"]]:
        api.put_item(namespace, "k", {})

    receipt = erase(api, user_id="kim", dry_run=True)

    assert (sorted(receipt["namespaces"]), sorted(receipt["shared_namespaces"])) == (own, shared)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_python_graphs_items_outside_the_users_namespace_are_theirs(api, is_async):
    store = RespoolStore(api.server.url)

    def note(state):
        store.put(("feedback",), state["messages"][-1].content, {})

    async def anote(state):
        await store.aput(("feedback",), state["messages"][-1].content, {})

    graph = (
        StateGraph(MessagesState).add_node("n", anote if is_async else note).add_edge(START, "n").compile()
    )
    ids = {"pat": {"user_id": "pat"}, "seven": {"user_id": 7}, "trip": {"thread_id": "trip"}}
    ids["unnamed"] = {"user_id": "x" * 1000}
    inputs, configs = [saying(key) for key in ids], [{"configurable": each} for each in ids.values()]
    ids["labelled"] = {"user_id": "kim"}
    inputs.append(saying("labelled"))
    configs.append({"metadata": ids["labelled"]})
    asyncio.run(graph.abatch(inputs, configs)) if is_async else graph.batch(inputs, configs)

    assert '"feedback"' in respool("export", "--user", "pat", "--url", api.server.url)
    for key in ("pat", "seven", "trip", "labelled"):
        assert (erase(api, **ids[key])["items"], api.item(["feedback"], key)) == (1, None)
    assert [item.key for item in store.search(("feedback",))] == ["unnamed"]


@pytest.fixture
def saved_graph(api):
    with RespoolSaver.from_conn_string(api.server.url) as saver:
        graph = StateGraph(MessagesState).add_node("n", lambda state: {}).add_edge(START, "n")
        yield graph.compile(checkpointer=saver)


def in_thread(thread: str, user=None, **metadata) -> dict:
    return {
        "configurable": {"thread_id": thread, **({"user_id": user} if user else {})},
        "metadata": metadata,
    }


def test_a_python_thread_is_found_by_a_user_id_that_is_a_uuid(api, saved_graph):
    user = uuid.UUID(int=7)
    saved_graph.invoke(saying("hello"), in_thread("configured", user))
    saved_graph.invoke(saying("hello"), in_thread("labelled", user_id=user))

    assert erase(api, user_id=str(user))["threads"] == ["configured", "labelled"]


@pytest.mark.parametrize("how", ["sync", "exit", "edit"])
def test_a_user_who_joins_a_python_thread_is_found_however_it_is_saved(api, saved_graph, how):
    for thread, first in [("nobodys", None), ("his", BOB)]:
        saved_graph.invoke(saying("first"), in_thread(thread, first))
        if how == "edit":
            saved_graph.update_state(in_thread(thread, ADA), saying("second"))
        else:
            saved_graph.invoke(saying("second"), in_thread(thread, ADA), durability=how)
        saved_graph.invoke(saying("third"), in_thread(thread, BOB))

    hers, his = (erase(api, user_id=user, dry_run=True) for user in (ADA, BOB))

    assert (hers["threads"], hers["shared_threads"]) == (["nobodys"], ["his"])
    assert (his["threads"], his["shared_threads"]) == (["his"], ["nobodys"])


def test_a_python_run_that_names_two_users_is_in_both_receipts(api, saved_graph):
    saved_graph.invoke(saying("hello"), in_thread("t", ADA, user_id=BOB))

    assert erase(api, user_id=ADA)["shared_threads"] == erase(api, user_id=BOB)["threads"] == ["t"]


def write_in_thread(api, thread: str, key: str) -> None:
    """An item and a job, which name the thread and no user."""
    put = {"op": "put", "namespace": ["feedback"], "key": key, "value": {"text": secret_of(key)}}
    api.call("POST", "/respool/store/batch", {"operations": [put], "origin": {"thread_id": thread}})
    job = {"namespace": ["minutes"], "key": key, "schema": NOTE, "messages": secret_of(key)}
    api.call("POST", "/respool/jobs", {**job, "thread_id": thread})


def test_what_a_thread_wrote_is_its_users_after_it_is_deleted(api, data):
    api.say("t", "hello", config=as_user(ADA))
    write_in_thread(api, "t", "hers")
    api.call("DELETE", "/threads/t")

    receipt = erase(api, user_id=ADA)

    assert (receipt["items"], receipt["jobs"]) == (2, 1)
    assert not files_holding(data, secret_of("hers"))


def test_a_dry_run_says_whose_writes_a_deleted_threads_id_stands_for(api):
    for user in (ADA, BOB):
        api.say("t", "hello", config=as_user(user))
        write_in_thread(api, "t", user)
        assert erase(api, thread_id="t", dry_run=True)["written_for"] == [user]
        api.call("DELETE", "/threads/t")

    assert f"for:\n  {ADA}\n  {BOB}\n" in respool(
        "erase", "--thread", "t", "--dry-run", "--url", api.server.url
    )


@pytest.mark.parametrize("order", [{"user_id": BOB}, {"thread_id": "t"}])
@pytest.mark.parametrize("earlier_config", [as_user(ADA), {}])
def test_a_thread_id_that_is_used_again_does_not_take_the_earlier_threads_writes(
    api, data, earlier_config, order
):
    api.say("t", "hello", config=earlier_config)
    write_in_thread(api, "t", "earlier")
    api.call("DELETE", "/threads/t")
    api.say("t", "hello", config=as_user(BOB))
    write_in_thread(api, "t", "later")

    exported = respool("export", "--user", BOB, "--url", api.server.url)
    receipt = erase(api, **order)

    assert secret_of("later") in exported and secret_of("earlier") not in exported
    assert not files_holding(data, secret_of("later"))
    assert api.item(["feedback"], "earlier") and api.item(["minutes"], "earlier")
    assert len(api.call("POST", "/respool/jobs/search", {})["jobs"]) == 1
    is_plainly_anothers = earlier_config and "user_id" in order
    assert [item["key"] for item in receipt["shared_items"]] == (
        [] if is_plainly_anothers else ["earlier"] * 2
    )


@pytest.mark.parametrize("origin", [{"user": "pat"}, {"user_id": "x" * 1000}, "pat"])
def test_a_batch_with_an_unclear_origin_writes_nothing(api, origin):
    put = {"op": "put", "namespace": ["feedback"], "key": "k", "value": {}}
    assert (
        api.send("POST", "/respool/store/batch", {"operations": [put], "origin": origin}).status_code == 422
    )
    assert Store(api).namespaces() == []


def test_the_receipt_lists_assistants_and_keys_that_name_the_user(api):
    def assistant(**fields) -> str:
        return api.call("POST", "/assistants", {"graph_id": "echo", **fields})["assistant_id"]

    hers = [assistant(metadata={"user_id": ADA}), assistant(config=as_user(ADA))]
    assistant(metadata={"user_id": BOB})
    for user in (ADA, BOB):
        api.put_item(["profiles"], user, {"name": user})

    receipt = erase(api, user_id=ADA)

    assert receipt["shared_assistants"] == sorted(hers)
    assert receipt["shared_items"] == [{"namespace": ["profiles"], "key": ADA}]
    assert hers[0] in respool("erase", "--user", ADA, "--dry-run", "--url", api.server.url)


@pytest.mark.parametrize("kind", ["thread", "item"])
def test_the_receipt_says_that_what_was_moved_in_must_be_erased_at_its_source(api, kind):
    api.say("his", "hello", config=as_user(BOB))
    if kind == "thread":
        api.call("POST", "/threads", {"metadata": {"user_id": ADA, "moved_from": "SqliteSaver"}})
    else:
        old = InMemoryStore()
        old.put(("users", ADA), "drink", {"text": "tea"})
        assert RespoolStore(api.server.url, fallback=old).get(("users", ADA), "drink")

    assert erase(api, user_id=BOB)["moved_in"] is False
    assert "Erase it there too" in respool("erase", "--user", ADA, "--dry-run", "--url", api.server.url)
    assert erase(api, user_id=ADA)["moved_in"] is True


def test_importing_a_users_export_is_refused_in_plain_words(api, tmp_path):
    api.say("t", "hello", config=as_user(ADA))
    file = tmp_path / "ada.jsonl"
    respool("export", "--user", ADA, "-o", file, "--url", api.server.url)

    assert "a user's export cannot be imported" in complaint_of("import", file, "--url", api.server.url)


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


def test_an_export_does_not_replace_a_file(api, tmp_path):
    api.say("t", "hello", config=as_user(ADA))
    file = tmp_path / "export.jsonl"
    respool("export", "--user", ADA, "-o", file, "--url", api.server.url)

    assert "exists already" in complaint_of("export", "--user", BOB, "-o", file, "--url", api.server.url)
    assert "hello" in file.read_text()


def test_patterns_in_the_settings_say_exactly_which_namespaces_are_a_users(start, tmp_path, data):
    api = start(settings='user_namespaces = ["*.people.{{user_id}}"]')
    own = [["app", "people", "7"], ["app", "people", "7", "more"]]
    others = [["app", "people", "70"], ["projects", "7"]]
    for namespace in own + others:
        api.put_item(namespace, "k", {})
    api.server.stop()

    printed = respool(
        "erase", "--user", "7", "-y", "--json", "--data", data, "--config", tmp_path / "respool.toml"
    )

    api.server.start()
    assert (json.loads(printed)["namespaces"], Store(api).namespaces()) == (own, others)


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


def test_an_export_holds_all_of_a_users_data_and_nobody_elses(api):
    for user in (ADA, BOB):
        live_a_little(api, user)
    pin(api, BOB, "both", secret_of(BOB))
    pin(api, ADA, "both", "hers")

    text = respool("export", "--user", ADA, "--url", api.server.url)

    lines = [json.loads(line) for line in text.splitlines()]

    def of_type(kind: str) -> list[dict]:
        return [line[kind] for line in lines if line["type"] == kind]

    assert BOB not in text and secret_of(BOB) not in text
    assert [len(of_type(kind)) for kind in ("user", "thread", "cron", "job")] == [1, 5, 2, 5]
    assert all(secret_of(ADA) in str(each) for each in of_type("thread") + of_type("cron"))
    assert {item["namespace"][0] for item in of_type("item")} == {
        *("_facts", ADA, "board", "memory", "minutes", "notes", "vectors")
    }
    assert {"text": f"first {secret_of(ADA)}"} in [item["value"] for item in of_type("past_item")]
    assert f"Also {secret_of(ADA)} here" in str(of_type("job"))
