"""What an erasure takes as a user's own, and what it keeps and lists as shared."""

import json

import pytest

from tests.e2e.api import as_user
from tests.e2e.command import respool
from tests.e2e.every_route import NOTE
from tests.e2e.facts import Facts
from tests.e2e.files import files_holding
from tests.e2e.store import Store
from tests.e2e.upkeep.people import (
    ADA,
    BOB,
    erase,
    pin,
    secret_of,
    settle,
)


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


@pytest.mark.parametrize(
    "named", [{"metadata": {"user_id": ADA}}, {"config": {"metadata": {"user_id": ADA}}}]
)
def test_a_user_who_is_named_only_in_a_runs_metadata_is_found(api, data, named):
    api.say("hers", secret_of(ADA), **named)
    api.say("group", "first", config=as_user(BOB))
    api.say("group", "second", **named)
    api.say("his", "hello", config=as_user(BOB), metadata={"user_id": ADA})

    receipt = erase(api, user_id=ADA)

    assert (receipt["threads"], receipt["shared_threads"]) == (["hers"], ["group"])
    assert not files_holding(data, secret_of(ADA))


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
