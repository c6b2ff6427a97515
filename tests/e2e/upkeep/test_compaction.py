"""Compaction removes what was deleted, and nothing else."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.api import as_user, echoed, saying
from tests.e2e.files import files_holding, size_of
from tests.e2e.stand_ins import ToolCall
from tests.e2e.store import Store
from tests.e2e.upkeep.people import check
from tests.e2e.waiting import wait_until


def test_a_deleted_threads_text_is_gone_from_every_file(api, data):
    doomed = ["doomed-message", "doomed-metadata", "doomed-config", "doomed-stateless"]
    api.call("POST", "/threads", {"thread_id": "gone", "metadata": {"title": "doomed-metadata"}})
    for turn in range(30):
        config = {"configurable": {"topic": "doomed-config"}}
        api.say("gone", f"doomed-message {turn} " * 200, "chatbot", config=config)
        api.say("kept", f"kept-message {turn}")
    api.say(None, "doomed-stateless")
    kept = api.history("kept")
    assert api.search(metadata={"title": "doomed-metadata"}) == ["gone"]
    api.server.restart()  # so that snapshots have been written too
    assert all(files_holding(data, text) for text in doomed)

    api.call("DELETE", "/threads/gone")
    sizes = api.compact()

    assert {text: files_holding(data, text) for text in doomed} == {text: [] for text in doomed}
    assert sizes["bytes_after"] < sizes["bytes_before"]
    assert api.history("kept") == kept
    api.server.restart()
    assert not files_holding(data, "doomed")
    assert api.search() == ["kept"]
    assert api.history("kept") == kept


def test_a_deleted_threads_text_is_gone_after_a_profile_was_extracted_from_it(api, model, data):
    model.script = lambda asked: ToolCall("UserProfile", {"user_name": "Ada"}) if asked.tool_names else "Hi"
    api.say("gone", "I am Ada, and this is a doomed-message", "profile", config=as_user("ada"))

    api.call("DELETE", "/threads/gone")
    api.compact()

    assert not files_holding(data, "doomed-message")
    assert api.item(["memory", "ada"], "user_memory")["user_name"] == "Ada"


def test_a_reused_id_keeps_only_its_new_conversation(api, data):
    api.say("t", "doomed-message")
    api.call("DELETE", "/threads/t")
    api.say("t", "new-message")

    api.compact()
    api.server.kill()
    api.server.start()

    assert not files_holding(data, "doomed-message")
    assert api.texts("t") == echoed(["new-message"])


def test_compaction_under_load_loses_nothing(api):
    stop = threading.Event()
    acknowledged = {f"user-{number}": [] for number in range(8)}

    def talk(user: str) -> None:
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            api.say(user, f"{user} says {turn}", config=as_user(user))
            api.put_item(["counts", user], "turns", {"last": turn})
            api.say(None, "a stateless run leaves something to remove")
            acknowledged[user].append(f"{user} says {turn}")

    def turns_of_slowest() -> int:
        return min(len(said) for said in acknowledged.values())

    with ThreadPoolExecutor(len(acknowledged)) as pool:
        talkers = [pool.submit(talk, user) for user in acknowledged]
        try:
            for _ in range(8):
                seen = turns_of_slowest()
                wait_until(
                    lambda seen=seen: turns_of_slowest() > seen or any(talker.done() for talker in talkers),
                    "every user's next turn",
                )
                api.compact()
        finally:
            stop.set()
    for talker in talkers:
        talker.result()

    api.server.kill()
    api.server.start()
    check(api)
    assert sorted(api.search()) == sorted(acknowledged)
    for user, said in acknowledged.items():
        assert api.texts(user) == echoed(said)
        assert api.item(["counts", user], "turns") == {"last": len(said) - 1}


def test_deleted_expired_and_stateless_threads_leave_nothing_and_give_their_space_back(nested, data):
    api = nested
    api.say("kept", "hello")
    api.compact()
    baseline, size = check(api), size_of(data)
    bulk = "doomed " + random.Random(1).randbytes(500_000).hex()
    api.run("deleted", "order", input={"customer": bulk}, stream_resumable=True)
    api.run("deleted", "order", command={"resume": "yes"}, stream_resumable=True)
    api.say("expired", bulk)
    api.say(None, bulk)
    assert size_of(data) > size + 3_000_000

    api.call("DELETE", "/threads/deleted")
    api.call("PATCH", "/threads/expired", {"ttl": {"ttl": 0.0001}})
    wait_until(lambda: api.search() == ["kept"], "the thread to expire")
    api.compact()

    assert check(api) == baseline  # it counts every record, stream and row
    assert [files_holding(data, text) for text in ("doomed", "deleted", "expired")] == [[], [], []]
    assert size_of(data) < size + 200_000


def test_what_is_deleted_pruned_rolled_back_or_expired_goes_unasked(start, model, data):
    api = start(settings="compact_within_hours = 0")
    store = Store(api)
    api.say("deleted", "doomed-deleted")
    api.call("DELETE", "/threads/deleted")
    api.run("pruned", "echo", input={"messages": [{"id": "m", "role": "user", "content": "hello"}]})
    for text in ("doomed-pruned", "replaced"):
        api.update_state("pruned", {"messages": [{"id": "m", "role": "user", "content": text}]})
    api.call("POST", "/threads/prune", {"thread_ids": ["pruned"], "strategy": "keep_latest"})
    gate = model.hold()
    api.start_run("rolled", "chatbot", input=saying("doomed-rolled"))
    gate.wait_for()
    api.say("rolled", "instead", multitask_strategy="rollback")
    store.put(["notes"], "brief", {"text": "doomed-earlier"})
    store.put(["notes"], "brief", {"text": "doomed-expired"}, ttl=0.0001)
    store.put(["notes"], "deleted", {"text": "history"})
    last = store.put(["notes"], "deleted", None)

    wait_until(lambda: not files_holding(data, "doomed"), "compaction")

    assert (api.texts("pruned"), api.texts("rolled")) == (["replaced", "hello"], echoed(["instead"]))
    assert [item["value"] for item in store.history(["notes"], "deleted")] == [None, {"text": "history"}]
    check(api)
    api.server.restart()
    assert store.put(["notes"], "brief", {}, if_version=0) > last
