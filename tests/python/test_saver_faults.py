"""Known faults of savers: races, late writers, forks, growth, odd values, lost replies and secrets."""

import asyncio
import logging
import math
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph

from respool import ConflictError, RespoolError, RespoolSaver
from tests.e2e.files import files_holding, size_of
from tests.e2e.waiting import PATIENCE_SECONDS
from tests.python.proxy import Proxy
from tests.python.saver_graphs import DeltaLog, Log, echo, nothing, on, one_node, save, say, texts, values_at
from tools.servers import serve


def outcome_of(future) -> str:
    return type(future.exception()).__name__ if future.exception() else "saved"


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("shares_saver", [False, True])
@pytest.mark.parametrize("state", [Log, DeltaLog])
def test_of_two_runs_that_read_the_same_head_one_gets_a_conflict(
    connect, durability, is_new, shares_saver, state
):
    both_have_read = threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def waiting_after_reads(saver):
        read = saver.get_tuple
        saver.get_tuple = lambda config: (read(config), both_have_read.wait())[0]
        return one_node(saver, nothing, state)

    reader = one_node(connect(), nothing, state)
    before = [] if is_new else reader.invoke({"log": ["a"]}, on("t"))["log"]
    first = waiting_after_reads(connect())
    graphs = {"b": first, "c": first if shares_saver else waiting_after_reads(connect())}
    with ThreadPoolExecutor() as pool:
        runs = {
            entry: pool.submit(graph.invoke, {"log": [entry]}, on("t"), durability=durability)
            for entry, graph in graphs.items()
        }

    outcomes = {outcome_of(run): entry for entry, run in runs.items()}
    assert outcomes.keys() == {"saved", "ConflictError"}
    assert reader.get_state(on("t")).values["log"] == [*before, outcomes["saved"]]


def test_async_runs_that_race_in_one_request_each_succeed_or_conflict(saver):
    graph = one_node(saver, nothing, Log)

    async def race():
        runs = [graph.ainvoke({"log": [n]}, on(f"t{n % 3}")) for n in range(12)]
        return await asyncio.gather(*runs, return_exceptions=True)

    outcomes = asyncio.run(race())
    saved = [n for n, outcome in enumerate(outcomes) if not isinstance(outcome, ConflictError)]
    assert 3 <= len(saved) < 12
    assert sorted(n for thread in range(3) for n in values_at(saver, on(f"t{thread}"))["log"]) == saved


def test_a_reader_that_another_has_beaten_to_a_checkpoint_can_add_no_writes_to_it(saver):
    save(saver, on("t"), log=["a"])
    one, other = saver.get_tuple(on("t")), saver.get_tuple(on("t"))
    saver.put_writes(one.config, [("log", ["b"])], "task")

    with pytest.raises(ConflictError):
        saver.put_writes(other.config, [("log", ["c"])], "another task")
    with pytest.raises(ConflictError):
        save(saver, other.config)
    saver.put_writes(saver.get_tuple(on("t")).config, [("log", ["d"])], "third task")
    assert [value for _, _, value in saver.get_tuple(on("t")).pending_writes] == [["b"], ["d"]]


@pytest.mark.parametrize("state", [Log, DeltaLog])
def test_a_run_that_is_overtaken_while_its_node_works_gets_a_conflict(saver, state):
    quick = one_node(saver, nothing, state)

    def overtaken():
        quick.update_state(on("t"), {"log": ["edit"]}, as_node="node")
        return {"log": ["late"]}

    with pytest.raises(ConflictError, match='another writer changed thread "t"'):
        one_node(saver, lambda _: ThreadPoolExecutor().submit(overtaken).result(), state).invoke(
            {"log": ["a"]}, on("t"), durability="sync"
        )
    assert quick.get_state(on("t")).values["log"] == ["a", "edit"]


def test_direct_saves_conflict_after_reading_the_latest_and_fork_after_naming_it(saver):
    first = save(saver, on("t"), log=["a"])
    one, other = saver.get_tuple(on("t")), saver.get_tuple(on("t"))
    save(saver, one.config, log=["a", "b"])

    with pytest.raises(ConflictError):
        save(saver, other.config, log=["a", "c"])
    assert values_at(saver, on("t")) == {"log": ["a", "b"]}
    save(saver, saver.get_tuple(first).config, log=["a", "fork"])
    assert values_at(saver, on("t")) == {"log": ["a", "fork"]}


def test_a_writer_whose_clock_is_behind_is_told_so(saver):
    save(saver, on("t"), log=["a"])
    latest = saver.get_tuple(on("t"))

    with pytest.raises(ConflictError, match="clock is behind"):
        saver.put(latest.config, {**latest.checkpoint, "id": "00000000-0000-6000-8000-000000000000"}, {}, {})


def test_a_deleted_thread_refuses_late_writers_and_its_id_can_be_used_again(server, saver, connect):
    old = save(saver, on("t"), log=["old"])
    connect().delete_thread("t")

    def assert_refused():
        with pytest.raises(ConflictError, match="was deleted"):
            save(saver, old, log=["old", "late"])
        with pytest.raises(ConflictError, match="was deleted"):
            saver.put_writes(old, [("log", ["late"])], "task")

    for _ in range(2):
        assert_refused()
        assert saver.get_tuple(on("t")) is None
        assert list(saver.list(None)) == []
        server.restart()
    graph = one_node(saver, nothing, Log)
    assert graph.invoke({"log": ["new"]}, on("t")) == {"log": ["new"]}
    assert_refused()
    assert "old" not in str(list(graph.get_state_history(on("t"))))


def test_a_run_whose_thread_is_deleted_under_it_leaves_nothing(server, saver):
    def delete(state):
        saver.delete_thread("t")
        return {"log": ["late"]}

    with pytest.raises(ConflictError, match="was deleted"):
        one_node(saver, delete, Log).invoke({"log": ["a"]}, on("t"), durability="sync")
    assert httpx.get(f"{server.url}/threads/t").status_code == 404


def test_forks_do_not_see_each_other(server, saver, connect):
    graph = one_node(saver, nothing, Log)
    graph.invoke({"log": ["q1", "a1"]}, on("t"))
    fork_point = graph.get_state(on("t")).config
    graph.invoke({"log": ["q2", "a2"]}, on("t"))
    tips = [graph.get_state(on("t")).config]
    graph.invoke({"log": ["q3"]}, fork_point)
    tips += [graph.get_state(on("t")).config, graph.update_state(fork_point, {"log": ["note"]})]
    server.restart()

    logs = [values_at(connect(), tip)["log"] for tip in tips]
    assert logs == [["q1", "a1", "q2", "a2"], ["q1", "a1", "q3"], ["q1", "a1", "note"]]


def test_forks_with_the_same_version_numbers_keep_their_own_values(saver, connect):
    root = save(saver, on("t"), log=["root"])
    tips = {name: save(saver, root, log=["root", name]) for name in ("left", "right")}

    assert {name: values_at(connect(), tip)["log"][1] for name, tip in tips.items()} == {n: n for n in tips}


class WithNotes(MessagesState):
    notes: str


def test_storage_is_linear_and_every_checkpoint_reads_back(tmp_path):
    text = random.Random(4)
    notes = text.randbytes(50_000).hex()
    said = [text.randbytes(500).hex() for _ in range(400)]
    sizes = {}
    for turns in (200, 400):
        with serve(tmp_path / str(turns)) as server, RespoolSaver(server.url) as saver:
            graph = one_node(saver, nothing, WithNotes)
            for turn in range(turns):
                graph.invoke({**say(said[turn]), **({} if turn else {"notes": notes})}, on("t"))
            if turns == 200:
                states = [each.checkpoint["channel_values"] for each in saver.list(on("t"))][-2::-1]
        sizes[turns] = size_of(tmp_path / str(turns))

    assert sizes[400] <= 2.5 * sizes[200]
    assert sizes[400] < 60 * len(notes)  # it has 1,200 checkpoints
    assert len(states) == 3 * 200 - 1
    for index, state in enumerate(states):
        assert (texts(state), state["notes"]) == (said[: index // 3 + 1], notes)


def test_nul_and_its_spelling_come_back_and_half_a_pair_is_replaced(server, saver, connect):
    odd = ["left\0right", "x\ud83dy", "\\u0000"]
    expected = ["left\0right", "x\ufffdy", "\\u0000"]
    one_node(saver, nothing).invoke({"messages": [HumanMessage(text) for text in odd]}, on("t"))
    server.restart()

    for reader in (saver, connect()):
        assert texts(values_at(reader, on("t"))) == expected
    shown = httpx.get(f"{server.url}/threads/t/state").json()["values"]["messages"]
    assert [message["content"] for message in shown] == expected
    assert texts(one_node(saver, echo).invoke(say("more"), on("t"))) == [*expected, "more", "more"]


@dataclass
class Parcel:
    contents: object


def test_numbers_and_times_keep_their_value_and_type(server, saver, connect):
    second_time = datetime(2025, 10, 26, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1)
    odd = [9007199254740993, 2**70, -(2**70), 1.0, math.nan, math.inf, second_time]
    message = HumanMessage("hi", additional_kwargs={"odd": odd})
    save(saver, on("t"), odd=odd, nested=Parcel(odd), messages=[message])

    for reader in (saver, connect(), connect(serde=JsonPlusSerializer())):
        values = values_at(reader, on("t"))
        found = [values["odd"], values["nested"].contents, values["messages"][0].additional_kwargs["odd"]]
        assert list(map(repr, found)) == [repr(odd)] * 3
    shown = httpx.get(f"{server.url}/threads/t/state").json()["values"]["odd"]
    assert shown[:6] == [9007199254740993, 2**70, -(2**70), 1.0, None, None]
    assert shown[6] == "2025-10-26T02:30:00+01:00"


class WithParcel(Log):
    parcel: object


def test_a_renamed_class_gives_its_fields_and_a_warning_and_comes_back(saver, monkeypatch, caplog):
    graph = one_node(saver, nothing, WithParcel)
    graph.invoke({"parcel": Parcel("tea")}, on("t"))

    with monkeypatch.context() as renamed, caplog.at_level(logging.WARNING):
        renamed.delattr(sys.modules[__name__], "Parcel")
        assert graph.invoke({"log": ["a turn without the class"]}, on("t"))["parcel"] == {"contents": "tea"}
    assert any("Could not reconstruct" in line and "Parcel" in line for line in caplog.messages)
    assert graph.get_state(on("t")).values["parcel"] == Parcel("tea")


def test_a_save_whose_reply_is_lost_lands_once_and_a_restart_is_survived(server):
    with Proxy(server) as proxy, RespoolSaver(proxy.url) as saver:
        save(saver, on("t"), log=["a"])
        latest = saver.get_tuple(on("t"))
        proxy.replies_to_lose = 1
        second = save(saver, latest.config, log=["a", "b"])
        assert proxy.replies_to_lose == 0
        server.kill()
        server.start()
        save(saver, second, log=["a", "b", "c"])

        logs = [each.checkpoint["channel_values"]["log"] for each in saver.list(on("t"))]
    assert logs == [["a", "b", "c"], ["a", "b"], ["a"]]
    assert httpx.get(f"{server.url}/respool/threads/t/events").text.count("checkpoint_saved") == 3


def test_secrets_in_configurable_reach_the_node_and_nothing_else(server, data, saver):
    secret, received = "demo-secret-123", []
    graph = one_node(saver, lambda state, config: received.append(config["configurable"]["api_key"]))
    config = on("t", api_key=secret, topic="ferries")
    graph.invoke(say("hi"), {**config, "metadata": {"api_key": secret}})
    graph.update_state(config, say("edit"))
    graph.invoke(say("again"), on("t", topic="trains", api_key=secret))

    assert received == [secret, secret]
    assert secret not in str(list(saver.list(None))) + httpx.get(f"{server.url}/threads/t").text
    assert len(list(graph.get_state_history(on("t"), filter={"topic": "ferries"}))) == 4
    server.stop()
    assert files_holding(data, "ferries") and not files_holding(data, secret)
    assert secret not in server.log()


def test_parallel_writes_to_a_delta_channel_keep_their_order_through_restart_and_prune(server, saver):
    builder = StateGraph(DeltaLog)
    pauses = random.Random(10)
    for name in ("n1", "n2", "n3", "n4", "n5"):
        builder.add_node(name, lambda _, name=name: time.sleep(pauses.random() / 20) or {"log": [name]})
        builder.add_edge(START, name)
    graph = builder.compile(checkpointer=saver)

    live = graph.invoke({"log": []}, on("t"))
    server.restart()
    reloaded = graph.get_state(on("t")).values
    saver.prune(["t"])

    assert live == reloaded == graph.get_state(on("t")).values == {"log": ["n1", "n2", "n3", "n4", "n5"]}


def test_writes_share_the_record_of_the_next_checkpoint_but_not_a_mistake(server, saver):
    first, second = empty_checkpoint(), empty_checkpoint()
    at_first = {"configurable": {"thread_id": "t", "checkpoint_id": first["id"]}}

    async def save_both():
        await saver.aput(await saver.aput(on("t"), first, {}, {}), second, {}, {})

    async def save_all():
        writes = [saver.aput_writes(at_first, [("log", task)], task) for task in "ab"]
        nowhere = saver.aput_writes(on("t"), [("log", "c")], "c")
        return await asyncio.gather(save_both(), *writes, nowhere, return_exceptions=True)

    assert [type(each) for each in asyncio.run(save_all()) if each] == [RespoolError]
    assert saver.get_tuple(at_first).pending_writes == [("a", "log", "a"), ("b", "log", "b")]
    assert saver.get_tuple(on("t")).checkpoint["id"] == second["id"]
    assert len(httpx.get(f"{server.url}/respool/threads/t/events").json()) == 2
