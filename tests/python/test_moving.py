"""Moving in from LangGraph's PostgreSQL and SQLite classes, and out again."""

import asyncio
import json
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command

from bench.peer.postgres import postgres
from bench.plan import Plan
from respool import RespoolSaver, RespoolStore, migrate
from respool.moving.lives import minutes_until
from respool.moving.report import CopyError
from tests.e2e.waiting import wait_until
from tests.python.graphs import errands, fill, texts, thread

THREADS = ["plain-0", "plain-1", "plain-2", "forked", "answered", "paused"]


class Old(NamedTuple):
    name: str
    saver: object
    store: object

    def dump(self) -> list:
        tables = ["checkpoints", "store", "writes" if self.is_sqlite else "checkpoint_writes"]
        with closing(
            sqlite3.connect(self.name) if self.is_sqlite else psycopg.connect(self.name)
        ) as connection:
            return [sorted(map(repr, connection.execute(f"SELECT * FROM {table}"))) for table in tables]

    @property
    def is_sqlite(self) -> bool:
        return self.name.endswith(".sqlite")


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # for PostgreSQL's own account
        with postgres(Plan(Path(folder), quick=True)) as address:
            yield address


@pytest.fixture
def database(cluster):
    with psycopg.connect(cluster, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return cluster


@contextmanager
def opened(name, saver_class, store_class):
    with saver_class.from_conn_string(name) as saver, store_class.from_conn_string(name) as store:
        saver.setup()
        store.setup()
        yield Old(name, saver, store)


@pytest.fixture(params=["postgres", "sqlite"])
def old(request, tmp_path):
    if request.param == "sqlite":
        kind = (str(tmp_path / "old.sqlite"), SqliteSaver, SqliteStore)
    else:
        kind = (request.getfixturevalue("database"), PostgresSaver, PostgresStore)
    with opened(*kind) as backends:
        yield backends


def command(*words, status=0, cwd=None) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "respool", "migrate", *map(str, words)],
        capture_output=True,
        text=True,
        cwd=cwd,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def history(saver, name) -> list:
    """What a user sees of a thread, and the checkpoints of its subgraphs."""
    graph = errands().compile(saver)
    inner = sorted(
        (each for each in saver.list(thread(name)) if each.config["configurable"]["checkpoint_ns"]),
        key=lambda each: each.checkpoint["id"],
    )
    states = [
        state._replace(metadata=dict(state.metadata)) for state in graph.get_state_history(thread(name))
    ]
    assert states
    return [*states, *((each.checkpoint, each.parent_config, each.pending_writes) for each in inner)]


def test_a_database_moves_under_live_traffic(old, server):
    fill(old.saver, plain_threads=9)
    for n in range(210):
        old.store.put(("users", str(n % 2)), str(n), {"n": n})
    before = {name: history(old.saver, name) for name in THREADS}
    dump, is_over = old.dump(), threading.Event()

    saver = RespoolSaver(server.url, fallback=old.saver)
    store = RespoolStore(server.url, fallback=old.store)
    graph = errands().compile(saver)

    def talk(user: int) -> int:
        turns = 0
        while turns < 6 or not is_over.is_set():
            graph.invoke({"messages": [str(turns)]}, thread(f"plain-{user + 2 * (turns % 3)}"))
            store.put(("users", str(user % 2)), str(user), {"turns": turns})
            turns += 1
            is_over.wait(0.2)
        return turns

    with ThreadPoolExecutor() as pool:
        users = {user: pool.submit(talk, user) for user in (3, 4)}
        try:
            counts = json.loads(command(old.name, server.url, "--json"))
        finally:
            is_over.set()
    assert counts["threads"]["copied"] + counts["threads"]["unchanged"] == 12

    plain, items = RespoolSaver(server.url), RespoolStore(server.url)
    assert {name: history(plain, name) for name in THREADS} == before
    for user, turns in users.items():
        for lap in range(3):
            said = texts(errands().compile(plain).get_state(thread(f"plain-{user + 2 * lap}")).values)[::2]
            assert said == ["你好", "two", "three", *map(str, range(lap, turns.result(), 3))]
    assert {item.key: item.value for item in items.search(("users",), limit=300)} == {
        str(n): {"turns": users[n].result() - 1} if n in users else {"n": n} for n in range(210)
    }
    resumed = errands().compile(plain).invoke(Command(resume="June"), thread("paused"))
    assert resumed["answers"] == ["Bergen", "June"]
    assert "Threads: 0 copied" in (again := command(old.name, server.url))
    assert "Items: 0 copied" in again
    assert old.dump() == dump


def test_a_second_run_copies_what_the_old_program_has_written_since(old, server):
    graph, saver, store = errands().compile(old.saver), RespoolSaver(server.url), RespoolStore(server.url)
    fill(old.saver)
    graph.invoke({"messages": ["send it"]}, thread("asked-once"))
    old.store.put(("a",), "k", {"n": 1})
    migrate(old.saver, saver)
    migrate(old.store, store)

    graph.invoke({"messages": ["four"]}, thread("plain-0"))
    graph.invoke(Command(resume="Oslo"), thread("asked-once"))  # which makes no new checkpoint
    first_turn = [state for state in graph.get_state_history(thread("plain-1")) if not state.next][-1]
    graph.update_state(first_turn.config, {"trail": ["edit"]}, as_node="a")
    old.store.put(("a",), "k", {"n": 2})
    report = migrate(old.saver, saver)
    assert (report.copied, report.unchanged, report.failures) == (3, 4, {})
    for name in ["plain-0", "plain-1", "asked-once"]:
        assert history(saver, name) == history(old.saver, name)
    assert migrate(old.store, store).copied == 1
    assert store.get(("a",), "k").value == {"n": 2}


def test_the_way_out(old, data):
    with RespoolSaver.local(data) as saver, RespoolStore.local(data) as store:
        fill(saver)
        store.put(("a",), "k", {"n": 1})
        before = {name: history(saver, name) for name in THREADS}
    command(data, old.name)
    assert {name: history(old.saver, name) for name in THREADS} == before
    assert old.store.get(("a",), "k").value == {"n": 1}
    resumed = errands().compile(old.saver).invoke(Command(resume="June"), thread("paused"))
    assert resumed["answers"] == ["Bergen", "June"]


def test_an_items_time_to_live_moves_with_it(old, server):
    old.store.put(("a",), "brief", {}, ttl=30)
    old.store.put(("a",), "over", {}, ttl=0.0001)
    old.store.put(("a",), "lasting", {})
    store = RespoolStore(server.url)
    migrate(old.store, store)
    wait_until(lambda: not store.get(("a",), "over", refresh_ttl=False), "the expired item to go")
    (found,) = store.send([{"op": "search"}])
    assert {item["key"]: "expires_at" in item for item in found["items"]} == {"brief": True, "lasting": False}


@pytest.fixture
def old_items():
    with SqliteStore.from_conn_string(":memory:") as store:
        store.setup()
        yield store


def minutes_left(store, key) -> int | None:
    """It is a read, so it starts the TTL again."""
    (item,) = store.send([{"op": "get", "namespace": ["a"], "key": key}])
    return round(minutes_until(item["expires_at"]) / 10) * 10 if "expires_at" in item else None


def let_expire(items, key, minutes) -> None:
    end = datetime.now(UTC) + timedelta(minutes=minutes)
    items.conn.execute("UPDATE store SET expires_at = ? WHERE key = ?", [end.isoformat(), key])


def test_an_item_keeps_the_time_it_had_left_and_the_time_that_a_read_gives_it(old_items, server):
    for key, left in [("soon", 20), ("over", -5)]:
        old_items.put(("a",), key, {}, ttl=600)
        let_expire(old_items, key, left)
    store = RespoolStore(server.url)
    assert migrate(old_items, store).copied == 1
    server.restart()
    store = RespoolStore(server.url)
    assert minutes_left(store, "soon") == 20
    wait_until(lambda: minutes_left(store, "soon") == 600, "the read to renew the item")


def test_a_second_run_extends_the_lives_that_the_source_has(old_items, server):
    for key in ["renewed", "made permanent"]:
        old_items.put(("a",), key, {}, ttl=600)
        let_expire(old_items, key, 20)
    store = RespoolStore(server.url)
    migrate(old_items, store)
    let_expire(old_items, "renewed", 300)
    old_items.put(("a",), "made permanent", {})
    assert migrate(old_items, store).failures == {}
    assert (minutes_left(store, "renewed"), minutes_left(store, "made permanent")) == (300, None)


NAMES = ["deleted/ é", "changed", "stays", "also", "stays too"]


def write_each(saver, store, names) -> None:
    for name in names:
        errands().compile(saver).invoke({"messages": ["hi"]}, thread(name))
        store.put(("a",), name, {"writer": type(store).__name__})


def delete_each(old, names) -> None:
    for name in names:
        old.saver.delete_thread(name)
        old.store.delete(("a",), name)


def held_by(server) -> set[str]:
    threads = {each.config["configurable"]["thread_id"] for each in RespoolSaver(server.url).list(None)}
    assert threads == {item.key for item in RespoolStore(server.url).search(("a",), limit=99)}
    return threads


def test_a_second_run_deletes_the_untouched_copies_of_what_the_source_has_deleted(old, server):
    write_each(old.saver, old.store, NAMES)
    command(old.name, server.url)
    write_each(RespoolSaver(server.url), RespoolStore(server.url), ["changed", "own"])
    RespoolSaver(server.url).copy_thread(NAMES[0], "twin")
    RespoolStore(server.url).put(("a",), "twin", {})
    delete_each(old, NAMES[:2])
    counts = json.loads(command(old.name, server.url, "--json"))
    assert [each["deleted"] for each in counts.values()] == [1, 1]
    assert held_by(server) == {*NAMES[1:], "own", "twin"}


def test_neither_a_cleared_source_nor_another_deletes_a_copy(old, server, tmp_path):
    write_each(old.saver, old.store, NAMES)
    saver, store = RespoolSaver(server.url), RespoolStore(server.url)

    def move(source) -> list[int]:
        return [migrate(source.saver, saver).kept, migrate(source.store, store).kept]

    move(old)
    others = list("uvwxyz")
    with opened(str(tmp_path / "other.sqlite"), SqliteSaver, SqliteStore) as other:
        write_each(other.saver, other.store, others)
        assert move(other) == move(other) == [0, 0]
    delete_each(old, NAMES[:3])
    write_each(old.saver, old.store, ["later", "latest"])
    assert move(old) == move(old) == [3, 3]  # also once they are no longer most of the copies
    assert held_by(server) == {*NAMES, *others, "later", "latest"}


def test_deletions_are_followed_for_what_was_copied_after_a_source_was_cleared(old, server):
    def move() -> list[tuple[int, int]]:
        reports = migrate(old.saver, RespoolSaver(server.url)), migrate(old.store, RespoolStore(server.url))
        return [(report.deleted, report.kept) for report in reports]

    write_each(old.saver, old.store, ["first"])
    move()
    delete_each(old, ["first"])
    write_each(old.saver, old.store, NAMES)
    assert move() == [(0, 1), (0, 1)]
    delete_each(old, NAMES[:1])
    assert move() == [(1, 1), (1, 1)]
    delete_each(old, NAMES[1:])
    assert move() == move() == [(0, 5), (0, 5)]
    assert held_by(server) == {"first", *NAMES[1:]}


def test_an_overwritten_item_does_not_come_back_when_its_new_value_expires(old_items, server):
    old_items.put(("a",), "k", {"n": 1})
    plain = RespoolStore(server.url)
    RespoolStore(server.url, fallback=old_items, ttl={"default_ttl": 0.001}).put(("a",), "k", {"n": 2})
    wait_until(lambda: not plain.get(("a",), "k", refresh_ttl=False), "the item to expire")

    restarted = RespoolStore(server.url, fallback=old_items)
    assert restarted.get(("a",), "k") is None
    assert restarted.list_namespaces() == []
    assert migrate(old_items, plain).copied == 0

    old_items.put(("a",), "k", {"n": 3})
    old_items.conn.execute("UPDATE store SET updated_at = DATETIME(updated_at, '+1 second')")
    assert restarted.get(("a",), "k").value == {"n": 3}


def test_an_item_that_is_refused_is_named_and_its_neighbours_are_copied(old_items, server):
    for key in ["before", "", "after"]:
        old_items.put(("a",), key, {})
    store = RespoolStore(server.url)
    assert list(migrate(old_items, store).failures) == ["item '' of a"]
    assert {item.key for item in store.search(("a",))} == {"before", "after"}
    with pytest.raises(CopyError, match="item '' of a"):
        RespoolStore(server.url, fallback=old_items).search(("a",))


def test_what_was_deleted_or_pruned_after_the_move_stays_so(server):
    source, items = InMemorySaver(), InMemoryStore()
    fill(source)
    items.put(("a",), "deleted", {})
    items.put(("a",), "kept", {})
    saver = RespoolSaver(server.url, fallback=source)
    saver.delete_thread("forked")
    saver.prune(["answered"])
    kept = len(list(saver.list(thread("answered"))))
    RespoolStore(server.url, fallback=items).delete(("a",), "deleted")

    restarted = RespoolSaver(server.url, fallback=source)
    assert restarted.get_tuple(thread("forked")) is None
    assert migrate(source, RespoolSaver(server.url)).failures == {}
    assert restarted.get_tuple(thread("forked")) is None
    assert (
        0 < kept == len(list(restarted.list(thread("answered")))) < len(list(source.list(thread("answered"))))
    )
    assert [item.key for item in RespoolStore(server.url, fallback=items).search(("a",))] == ["kept"]


def test_a_thread_that_a_fallback_has_copied_is_marked_as_moved_in(server):
    source = InMemorySaver()
    errands().compile(source).invoke({"messages": ["hi"]}, thread("old"))
    saver = RespoolSaver(server.url, fallback=source)
    for name in ("old", "new"):
        errands().compile(saver).invoke({"messages": ["hi"]}, thread(name))

    old, new = (saver.connection.request("GET", f"/threads/{name}")["metadata"] for name in ("old", "new"))
    assert (old["moved_from"], new.get("moved_from")) == ("InMemorySaver", None)


def test_the_async_classes_serve_as_fallbacks(database, server):
    with opened(database, PostgresSaver, PostgresStore) as old:
        fill(old.saver, plain_threads=0)
        old.store.put(("a", "b"), "k", {"n": 1}, ttl=5)

    async def resume():
        async with (
            AsyncPostgresSaver.from_conn_string(database) as old_saver,
            AsyncPostgresStore.from_conn_string(database) as old_store,
            RespoolSaver.from_conn_string(server.url, fallback=old_saver) as saver,
            RespoolStore.from_conn_string(server.url, fallback=old_store) as store,
        ):
            state = await errands().compile(saver).ainvoke(Command(resume="June"), thread("paused"))
            return state["answers"], await store.alist_namespaces()

    assert asyncio.run(resume()) == (["Bergen", "June"], [("a", "b")])


def test_a_copy_that_reads_back_wrong_is_reported():
    class Forgetful(InMemorySaver):
        def put(self, config, checkpoint, metadata, versions):
            if config["configurable"]["thread_id"] == "forked":
                versions = {name: version for name, version in versions.items() if name != "parcel"}
            return super().put(config, checkpoint, metadata, versions)

    source, target = InMemorySaver(), Forgetful()
    fill(source)
    for _ in range(2):  # also when it is run again
        failures = migrate(source, target).failures
        assert list(failures) == ["forked"]
        assert "channel_values" in failures["forked"]


def test_your_own_objects_bring_their_serializer_and_index(tmp_path, server):
    (tmp_path / "mine.py").write_text(f"""
import sqlite3
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from respool import RespoolStore

class Backwards:
    def encrypt(self, data): return "backwards", data[::-1]
    def decrypt(self, name, data): return data[::-1]

saver = SqliteSaver(sqlite3.connect({str(tmp_path / "old.db")!r}, check_same_thread=False), serde=EncryptedSerializer(Backwards()))
index = {{"dims": 2, "embed": lambda texts: [[1.0, float(len(text))] for text in texts]}}
store = RespoolStore({server.url!r}, index=index)
""")  # noqa: E501
    mine = {}
    exec((tmp_path / "mine.py").read_text(), mine)
    errands().compile(mine["saver"]).invoke({"messages": ["private"]}, thread("t"))
    with SqliteStore.from_conn_string(str(tmp_path / "old.db"), index=mine["index"]) as items:
        items.put(("a",), "k", {"text": "tea"})

    complaint = command("old.db", server.url, status=1, cwd=tmp_path)
    assert "encrypting" in complaint
    assert "vectors" in complaint
    command("mine:saver", server.url, cwd=tmp_path)
    command("old.db", "mine:store", cwd=tmp_path)
    assert history(RespoolSaver(server.url, serde=mine["saver"].serde), "t") == history(mine["saver"], "t")
    assert mine["store"].search(("a",), query="tea")[0].score > 0


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("missing.db", "no SQLite file"),
        ("missing", "no data folder"),
        ("redis://cache", "redis:// is not known"),
        ("json:dumps", "neither a saver nor a store"),
    ],
)
def test_a_wrong_source_is_named_and_nothing_is_made(tmp_path, source, complaint):
    assert complaint in command(source, "new", status=1, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_key_that_the_old_saver_stored_is_left_behind(server):
    source, saver = InMemorySaver(), RespoolSaver(server.url)
    errands().compile(source).invoke({"messages": ["hi"]}, thread("t", api_key="demo-123", topic="ferries"))
    assert migrate(source, saver).failures == {}
    old, new = (each.get_tuple(thread("t")).metadata for each in (source, saver))
    assert (old.keys() - new.keys(), new["topic"]) == ({"api_key"}, "ferries")
