"""What has been erased is not copied in again from the database that it was moved from."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from respool import Connection, RespoolSaver, RespoolStore, migrate
from respool.commands.migrate import main as migrate_command
from tests.e2e.api import as_user, saying
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.store import Store
from tests.e2e.upkeep.people import ADA, BOB, GRAPHS, check, erase, pin, secret_of, traces_of


def graph_on(saver):
    graph = StateGraph(MessagesState).add_node("n", lambda state: {}).add_edge(START, "n")
    return graph.compile(checkpointer=saver)


def say(saver, thread: str, text: str, user=None) -> None:
    named = {"user_id": user} if user else {}
    graph_on(saver).invoke(saying(text), {"configurable": {"thread_id": thread, **named}})


def texts(saver, thread: str) -> list[str]:
    state = graph_on(saver).get_state({"configurable": {"thread_id": thread}})
    return [message.content for message in state.values.get("messages", [])]


def fill(saver, store) -> None:
    for user in (ADA, BOB):
        say(saver, f"of-{user}", secret_of(user), user)
        store.put(("memories", user), "k", {"text": secret_of(user)})


def store_with(*namespaces) -> InMemoryStore:
    store = InMemoryStore()
    for namespace in namespaces:
        store.put(tuple(namespace), "k", {})
    return store


@pytest.mark.parametrize("was_copied", [True, False])
def test_an_erased_user_is_not_moved_in_again_and_another_is(api, data, was_copied):
    old_saver, old_store = InMemorySaver(), InMemoryStore()
    fill(old_saver, old_store)
    if was_copied:
        migrate(old_saver, RespoolSaver(api.server.url))
        migrate(old_store, RespoolStore(api.server.url))

    erase(api, user_id=ADA)
    api.server.restart()

    saver = RespoolSaver(api.server.url, fallback=old_saver)
    store = RespoolStore(api.server.url, fallback=old_store)
    assert (texts(saver, f"of-{ADA}"), store.get(("memories", ADA), "k")) == ([], None)
    assert [item.namespace for item in store.search(("memories",))] == [("memories", BOB)]
    assert {each.config["configurable"]["thread_id"] for each in saver.list(None)} == {f"of-{BOB}"}
    assert texts(saver, f"of-{BOB}") == [secret_of(BOB)]
    assert traces_of(ADA, data) == set()

    say(saver, f"of-{ADA}", "back again", ADA)
    store.put(("memories", ADA), "k", {"text": "new"})
    assert texts(saver, f"of-{ADA}") == ["back again"]
    assert [each["value"] for each in Store(api).history(["memories", ADA], "k")] == [{"text": "new"}]
    check(api)


def test_the_command_counts_what_it_left_out(api, data, tmp_path, capsys):
    old = str(tmp_path / "old.sqlite")
    with SqliteSaver.from_conn_string(old) as saver, SqliteStore.from_conn_string(old) as store:
        store.setup()
        fill(saver, store)
    assert migrate_command([old, api.server.url]) == 0
    erase(api, user_id=ADA)
    capsys.readouterr()

    assert migrate_command([old, api.server.url, "--json"]) == 0

    reports = json.loads(capsys.readouterr().out).values()
    assert [(each["copied"], each["unchanged"], each["erased"]) for each in reports] == [(0, 1, 1)] * 2
    assert traces_of(ADA, data) == set()
    migrate_command([old, api.server.url])
    assert "1 that were erased in Respool were left out" in capsys.readouterr().out


@pytest.mark.parametrize("was_copied", [True, False])
def test_an_erased_thread_stays_out_and_its_users_others_move_in(api, was_copied):
    old, saver = InMemorySaver(), RespoolSaver(api.server.url)
    say(old, "doomed", "hello", ADA)
    if was_copied:
        migrate(old, saver)
    say(old, "kept", "hello", ADA)

    erase(api, thread_id="doomed")

    assert (migrate(old, saver).erased, api.search()) == (1, ["kept"])


def test_a_thread_is_left_out_if_its_first_user_was_erased_there_or_here(api):
    old = InMemorySaver()
    threads = {
        "hers": [None, ADA, BOB],
        "his": [BOB, ADA],
        "nobodys": [None],
        "numbered": [7],
        "joined": [None],
    }
    for thread, users in threads.items():
        for user in users:
            say(old, thread, "hello", user)
    say(RespoolSaver(api.server.url, fallback=old), "joined", "hello", ADA)

    for user in (ADA, 7):
        erase(api, user_id=user)

    assert migrate(old, RespoolSaver(api.server.url)).erased == 3
    assert sorted(api.search()) == ["his", "nobodys"]


def test_erased_items_and_namespaces_stay_out_and_their_neighbours_move_in(start):
    api = start("--graphs", GRAPHS)
    old = store_with(["board"], ["jottings", ADA])
    old.put(("board",), "other", {})
    pin(api, ADA, "k", "hers")
    put = {"op": "put", "namespace": ["jottings", ADA], "key": "new", "value": {}}
    api.call("POST", "/respool/store/batch", {"operations": [put], "origin": {"user_id": ADA}})

    erase(api, user_id=ADA)

    store = RespoolStore(api.server.url)
    assert migrate(old, store).erased == 2
    assert [(item.namespace, item.key) for item in store.search(())] == [(("board",), "other")]


def test_a_chosen_name_keeps_nobody_elses_namespace_out(api):
    api.say("t", "hello", config=as_user(BOB))
    others = [["memories", BOB], ["notes"], ["notes", BOB], ["users", "kim", "notes"]]
    for user in ("notes", "memories"):
        erase(api, user_id=user)

    assert migrate(store_with(*others, ["users", "notes"]), RespoolStore(api.server.url)).erased == 1
    assert Store(api).namespaces() == others


@pytest.mark.parametrize("is_fallback", [False, True])
def test_a_namespace_that_only_a_later_one_shows_to_be_an_erased_users_stays_out(api, is_fallback):
    api.say("t", "hello", config=as_user("zoe"))
    erase(api, user_id="abe")
    old = store_with(["diary", "abe"], ["diary", "zoe"])

    if is_fallback:
        RespoolStore(api.server.url, fallback=old).search(("diary",))
    else:
        assert migrate(old, RespoolStore(api.server.url)).erased == 1

    assert Store(api).namespaces() == [["diary", "zoe"]]


def test_the_settings_say_which_namespaces_stay_out(start):
    api = start(settings='user_namespaces = ["*.people.{{user_id}}"]\n')
    erase(api, user_id=ADA)

    migrate(store_with(["acme", "people", ADA, "notes"], ["users", ADA]), RespoolStore(api.server.url))

    assert Store(api).namespaces() == [["users", ADA]]


def test_nothing_moves_into_an_erased_users_own_space_and_another_tenants_namesake_moves_in(start):
    api = start(settings=TOKENS, env=LOCKED)
    old_saver, old_store = InMemorySaver(), InMemoryStore()
    fill(old_saver, old_store)
    erase(holding(api, ADMIN_KEY), user_id=ADA)

    def copied_with(credential: str) -> tuple[int, int]:
        connection = Connection(api.server.url, api_key=credential)
        threads = migrate(old_saver, RespoolSaver(connection))
        return threads.copied, migrate(old_store, RespoolStore(connection)).copied

    assert copied_with(token(ADA)) == (0, 0)
    assert copied_with(new_key(api, "service", "shop")["key"]) == (2, 2)


@pytest.mark.parametrize(("count", "status"), [(10_000, 200), (10_001, 422)])
def test_only_so_many_keys_are_asked_about_at_once(api, count, status):
    asked = {"namespace": ["notes"], "keys": ["k"] * count}
    assert api.send("POST", "/respool/erased/items", asked).status_code == status
