"""RespoolSaver under ordinary graphs: messages, serializers, subgraphs, delta channels and other doors."""

import asyncio
import json
import os
import pickle
import random

import httpx
import ormsgpack
import pytest
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.base import BaseCheckpointSaver, empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from respool import RespoolError, RespoolSaver
from respool.saving.lists import list_messages, serialized
from tests.e2e.command import respool
from tests.e2e.files import files_holding, limit
from tests.python.proxy import Proxy
from tests.python.saver_graphs import DeltaLog, Log, echo, nothing, on, one_node, save, say, texts, values_at


class NoncedCipher:
    """Stands for real encryption in that no two outputs are alike. It protects nothing."""

    def encrypt(self, plaintext: bytes) -> tuple[str, bytes]:
        nonce = os.urandom(8)
        return "test", nonce + self._mixed(nonce, plaintext)

    def decrypt(self, ciphername: str, ciphertext: bytes) -> bytes:
        return self._mixed(ciphertext[:8], ciphertext[8:])

    def _mixed(self, nonce: bytes, data: bytes) -> bytes:
        return bytes(a ^ b for a, b in zip(data, random.Random(nonce).randbytes(len(data)), strict=True))


class Pickler:
    def dumps_typed(self, value):
        return "pickle", pickle.dumps(value)

    def loads_typed(self, data):
        return pickle.loads(data[1])


SERIALIZERS = {"default": None, "encrypted": EncryptedSerializer(NoncedCipher()), "custom": Pickler()}


def log_bytes(server, data) -> int:
    respool("compact", "--url", server.url)
    return (data / "log.mdb").stat().st_size


@pytest.mark.parametrize("serde", SERIALIZERS)
@pytest.mark.parametrize("also_writes", [False, True])
def test_a_message_changed_in_place_is_saved_and_the_past_keeps_the_old_one(connect, serde, also_writes):
    def tamper(state):
        state["messages"][0].content = "changed"
        state["messages"][1].additional_kwargs["flags"][0] = True
        return echo(state) if also_writes else {}

    saver = connect(serde=SERIALIZERS[serde])
    given = [HumanMessage("first"), AIMessage("second", additional_kwargs={"flags": [1]})]
    one_node(saver, nothing).invoke({"messages": given}, on("t"))
    before = saver.get_tuple(on("t")).config
    one_node(saver, tamper).invoke(say("third"), on("t"))

    for reader in (saver, connect(serde=SERIALIZERS[serde])):
        for config, expected in ((on("t"), "changed [True]"), (before, "first [1]")):
            first, second, *_ = values_at(reader, config)["messages"]
            assert f"{first.content} {second.additional_kwargs['flags']}" == expected


def test_changing_what_a_run_or_a_read_returned_changes_nothing_saved(saver):
    graph = one_node(saver, echo)
    graph.invoke(say("hello"), on("t"))["messages"][0].content = "scribbled"
    graph.get_state(on("t")).values["messages"][1].response_metadata["scribbled"] = True

    assert "scribbled" not in str(graph.invoke(say("again"), on("t")))


def test_plain_messages_are_written_exactly_as_langgraph_writes_them():
    call = {"name": "search", "args": {"q": "é", "n": 1.5}, "id": "1"}
    messages = [HumanMessage([{"type": "text", "text": "hi"}]), AIMessage("", tool_calls=[call])]
    messages.append(ToolMessage("x" * 70_000, tool_call_id="1", artifact=b"\0"))

    ours = list(map(serialized, *list_messages(messages)))
    assert ours == [JsonPlusSerializer().dumps_typed(message) for message in messages]


@pytest.mark.parametrize("serde", SERIALIZERS)
def test_random_edits_by_several_savers_read_back_as_they_were_saved(server, connect, serde):
    chance = random.Random(9)
    savers = [connect(serde=SERIALIZERS[serde]) for _ in range(2)]

    def element():
        text = chance.randbytes(chance.choice([1, 100, 1500])).hex()
        kinds = [HumanMessage(text), AIMessage(text), AIMessage(text, extra=1), ChatMessage(text, role="x")]
        return chance.choice([*kinds, {"text": text, 3: None}])

    def edited(elements: list) -> list:
        at = chance.randint(0, len(elements))
        added = [element() for _ in range(chance.randint(0, 3))]
        return chance.choice([elements + added, elements[:at] + added + elements[at + 1 :], added + elements])

    saved = [(on("t"), {"messages": [], "table": {}})]
    for step in range(150):
        parent, values = chance.choice([*saved[-1:] * 5 * len(saved), *saved])
        messages = edited(values["messages"])[-60:]
        table = {**values["table"], chance.randint(0, 40): element(), "copy": messages[:20]}
        values = {"messages": messages, "table": table}
        saved.append((save(chance.choice(savers), parent, **values), values))
        config, expected = chance.choice(saved[1:])
        assert values_at(chance.choice(savers), config) == expected
        if step % 50 == 49:
            server.restart()

    listed = [each.checkpoint["channel_values"] for each in savers[0].list(on("t"))]
    assert listed[::-1] == [values for _, values in saved[1:]]


@pytest.mark.parametrize("serde", ["default", "encrypted"])
def test_a_late_turn_sends_no_more_than_an_early_one(server, serde):
    with Proxy(server) as proxy, RespoolSaver(proxy.url, serde=SERIALIZERS[serde]) as saver:
        graph = one_node(saver, echo)
        sent = []
        for turn in range(40):
            before = proxy.bytes_passed
            graph.invoke(say(f"{turn:0500}"), on("t"))
            sent.append(proxy.bytes_passed - before)

    assert sent[-1] < 1.1 * sent[3]


def test_encrypted_values_are_nowhere_in_the_clear_and_show_as_opaque(server, data, connect):
    one_node(connect(serde=SERIALIZERS["encrypted"]), echo).invoke(say("a private matter"), on("t"))

    shown = httpx.get(f"{server.url}/threads/t/state").json()["values"]["messages"]
    assert [message["opaque"] for message in shown] == ["msgpack+test"] * 2
    assert files_holding(data, "msgpack+test") and not files_holding(data, "private matter")


def test_subgraphs_and_sends_do_not_store_the_conversation_again(server, data, saver):
    builder = StateGraph(MessagesState).add_node("inner", one_node(None, echo))
    graph = builder.add_conditional_edges(START, lambda state: [Send("inner", state)]).compile(
        checkpointer=saver
    )
    sizes = [log_bytes(server, data)]
    for _ in range(2):
        for _ in range(40):
            state = graph.invoke(say(os.urandom(500).hex()), on("t"))
        sizes.append(log_bytes(server, data))
        server.restart()

    assert len(state["messages"]) == 160
    assert sizes[2] - sizes[1] < 1.3 * (sizes[1] - sizes[0])


def test_a_paused_subgraph_resumes_from_a_snapshot(server, saver, connect):
    inner = one_node(None, lambda state: {"messages": [AIMessage(interrupt("Go on?"))]})
    one_node(saver, inner).invoke(say("x" * 100_000), on("t"))
    server.restart()

    graph = one_node(connect(), inner)
    assert texts(graph.invoke(Command(resume="yes"), on("t")))[1:] == ["yes"]
    assert len(list(graph.get_state_history(on("t")))) == 3


def test_writes_before_their_checkpoint_and_on_an_old_one_survive_a_snapshot(server, saver, connect):
    old = save(saver, on("t"), log=["old"])
    early = on("t", checkpoint_id="f" * 8)
    saver.put_writes(early, [("log", "early")], "task")
    latest = save(saver, old, log=["x" * 100_000])
    saver.put_writes(old, [("log", "late")], "task")
    server.restart()
    saver.put(latest, {**saver.get_tuple(latest).checkpoint, "id": "f" * 8}, {}, {})

    reader = connect()
    assert [reader.get_tuple(at).pending_writes[0][2] for at in (on("t"), old)] == ["early", "late"]


def test_unknown_fields_of_a_checkpoint_come_back(saver, connect):
    for extra in ({"note": [1, "two"]}, {"pending_sends": [Send("node", {"n": 1})]}):
        checkpoint = {**empty_checkpoint(), **extra}
        assert connect().get_tuple(saver.put(on("t"), checkpoint, {}, {})).checkpoint == checkpoint


def test_delta_history_is_one_round_trip_and_equals_the_walk(server):
    with Proxy(server) as proxy, RespoolSaver(proxy.url) as saver:
        config = on("t")
        for step in range(8):
            seeds = {2: {"a": ["seed"]}, 5: {"b": "seed"}, 7: {"a": ["the target's own"]}}.get(step, {})
            save(saver, config, a=["another branch"])
            config = save(saver, config, **seeds)
            for task, path in (("1", "z"), ("2", "y")):
                saver.put_writes(config, [(channel, [step, task]) for channel in "abc"], task, path)
        asked = {"config": config, "channels": ["a", "b", "c", "none"]}
        before = proxy.requests
        history = saver.get_delta_channel_history(**asked)

        assert proxy.requests == before + 1
        assert history == BaseCheckpointSaver.get_delta_channel_history(saver, **asked)
        assert (history["a"]["seed"], len(history["a"]["writes"]), len(history["c"]["writes"])) == (
            ["seed"],
            10,
            14,
        )
        assert "seed" not in history["c"]


def test_pruned_checkpoints_are_gone_from_the_files_after_compaction(server, data, saver, connect):
    graph = one_node(saver, one_node(None, echo))
    for text in ("forget-me " * 10_000, "keep-me"):
        old = graph.get_state(on("t")).values.get("messages", [])
        if old:
            graph.update_state(on("t"), {"messages": [RemoveMessage(message.id) for message in old]})
        graph.invoke(say(text), on("t", user_id="ada"))
    before = graph.get_state(on("t"))
    server.restart()  # so that a snapshot is on disk too
    assert files_holding(data, "forget-me")

    saver.prune(["t", "no such thread"])
    respool("compact", "--url", server.url)

    assert not files_holding(data, "forget-me")
    server.restart()
    assert [(state.values, state.created_at) for state in graph.get_state_history(on("t"))] == [
        (before.values, before.created_at)
    ]
    assert texts(one_node(connect(), echo).invoke(say("more"), on("t"))) == ["keep-me"] * 2 + ["more"] * 2
    found = httpx.post(f"{server.url}/threads/search", json={"metadata": {"user_id": "ada"}}).json()
    assert [thread["thread_id"] for thread in found] == ["t"]
    assert "keep-me" in respool("events", "t", "--url", server.url)


def test_a_deleted_run_is_gone_from_every_thread_and_from_the_files(server, data, saver):
    graph = one_node(saver, echo)
    graph.invoke(say("kept"), {**on("t"), "metadata": {"run_id": "first"}})
    graph.invoke(say("regretted"), {**on("t"), "metadata": {"run_id": "second"}})
    saver.copy_thread("t", "copy")

    saver.delete_for_runs(["second"])
    respool("compact", "--url", server.url)

    assert not files_holding(data, "regretted")
    for thread in ("t", "copy"):
        assert texts(graph.invoke(say("on"), on(thread))) == ["kept", "kept", "on", "on"]
    saver.delete_for_runs(["first"])
    assert [each.metadata["step"] for each in saver.list(on("copy"))] == [4, 3, 2]


def test_deleting_an_earlier_run_leaves_a_delta_channel_whole(server, saver):
    graph = one_node(saver, lambda state: {"log": ["node"]}, DeltaLog)
    for run in ("first", "second"):
        expected = graph.invoke({"log": [run]}, {**on("t"), "metadata": {"run_id": run}})

    saver.delete_for_runs(["first"])
    server.restart()

    assert graph.get_state(on("t")).values == expected
    assert {each.metadata["run_id"] for each in saver.list(on("t"))} == {"second"}


def test_a_copy_goes_its_own_way_and_never_replaces_another_thread(saver):
    graph = one_node(saver, nothing, Log)
    graph.invoke({"log": ["a"]}, on("t"))
    saver.copy_thread("t", "copy")
    saver.copy_thread("t", "copy")
    saver.delete_thread("t")
    graph.invoke({"log": ["other"]}, on("t"))

    with pytest.raises(RespoolError, match="has checkpoints of its own"):
        saver.copy_thread("t", "copy")
    assert graph.invoke({"log": ["b"]}, on("copy")) == {"log": ["a", "b"]}


def test_a_native_thread_can_be_copied_and_pruned_but_not_shared(server, saver):
    def run(thread: str, text: str) -> httpx.Response:
        body = {"assistant_id": "echo", "input": say(text), "if_not_exists": "create"}
        return httpx.post(f"{server.url}/threads/{thread}/runs/wait", json=body)

    run("native", "one"), run("native", "two")
    saver.copy_thread("native", "copy")
    saver.prune(["native"])
    server.restart()

    for thread, checkpoints in (("native", 1), ("copy", 6)):
        assert len(httpx.get(f"{server.url}/threads/{thread}/history").json()) == checkpoints
        assert [each["content"] for each in run(thread, "three").json()["messages"]][::2] == [
            "one",
            "two",
            "three",
        ]
    graph = one_node(saver, echo)
    with pytest.raises(RespoolError, match="belongs to the server's own graph"):
        graph.invoke(say("hi"), on("native"))
    graph.invoke(say("hi"), on("python"))
    assert "a Python graph saves this thread" in run("python", "hi").text


def test_a_python_thread_reads_as_json_through_http_search_and_the_command_line(server, saver):
    graph = one_node(saver, lambda state: {"messages": [AIMessage(interrupt({"ask": "Which ferry?"}))]})
    graph.invoke(say("Book a ferry"), on("t", user_id="ada"))

    query = {"metadata": {"user_id": "ada"}, "status": "interrupted"}
    (thread,) = httpx.post(f"{server.url}/threads/search", json=query).json()
    assert [(each["type"], each["content"]) for each in thread["values"]["messages"]] == [
        ("human", "Book a ferry")
    ]
    state, own = httpx.get(f"{server.url}/threads/t/state").json(), graph.get_state(on("t"))
    assert (list(state["values"]), state["next"], state["metadata"]) == (["messages"], ["node"], own.metadata)
    assert state["interrupts"] == [{"id": own.interrupts[0].id, "value": {"ask": "Which ferry?"}}]
    assert state["tasks"][0]["id"] == own.tasks[0].id

    graph.invoke(Command(resume="The noon one"), on("t"))
    assert httpx.get(f"{server.url}/threads/t").json()["status"] == "idle"
    assert "ai: The noon one" in respool("history", "t", "--url", server.url)
    events = [json.loads(line) for line in respool("events", "t", "--url", server.url, "--json").splitlines()]
    assert "The noon one" in str(events)


def test_a_failed_send_shows_over_http(server, saver):
    builder = StateGraph(Log).add_node("work", lambda n: 1 / n)
    with pytest.raises(ZeroDivisionError):
        builder.add_conditional_edges(START, lambda _: [Send("work", 0)]).compile(saver).invoke(
            {"log": []}, on("t")
        )

    assert httpx.get(f"{server.url}/threads/t").json()["status"] == "error"
    (task,) = httpx.get(f"{server.url}/threads/t/state").json()["tasks"]
    assert task["name"] == "work" and "ZeroDivisionError" in task["error"]


def test_a_wide_async_fan_out_saves_every_task(saver):
    async def work(n):
        return {"log": [n]}

    builder = StateGraph(Log).add_node("work", work)
    graph = builder.add_conditional_edges(START, lambda _: [Send("work", n) for n in range(400)]).compile(
        saver
    )

    assert asyncio.run(graph.ainvoke({"log": []}, on("t"))) == {"log": list(range(400))}
    assert [value for _, _, value in list(saver.list(on("t")))[1].pending_writes] == [[n] for n in range(400)]


def test_damaged_and_deep_bytes_are_refused_or_shown_as_opaque(server, connect):
    class Raw(Pickler):
        def dumps_typed(self, value):
            return "msgpack", value

    chance = random.Random(5)
    good = JsonPlusSerializer().dumps_typed({"m": [AIMessage("x" * 900)] * 3, (1, "k"): [1.5, -3, b"b"]})[1]
    damaged = {
        f"d{n}": good[: (at := chance.randrange(len(good)))] + chance.randbytes(1) + good[at + 1 :]
        for n in range(300)
    }
    deep = {
        "lists": b"\x91" * 100_000 + b"\x01",
        "keys": b"\x81" * 5000 + b"\xa1k" * 5001,
        "count": b"\xdd\xff\xff\xff\xff",
    }
    save(connect(serde=Raw()), on("t"), **damaged, **deep)

    shown = httpx.get(f"{server.url}/threads/t/state").json()["values"]
    assert shown.keys() == {*damaged, *deep} and shown["count"] == {"opaque": "msgpack", "bytes": 5}
    for body in (
        b"",
        b"{}",
        b"\x92\xa1t\xdd\xff\xff\xff\xff",
        ormsgpack.packb(["t", [None, None, ["", ""]]]),
    ):
        assert httpx.post(f"{server.url}/respool/saver/put", content=body).status_code == 422


def test_a_list_is_refused_past_its_limit(saver):
    most = limit("kMaxSavedListElements")
    run = [HumanMessage(str(n)) for n in range(1000)]
    first = save(saver, on("t"), messages=run)
    base = saver._calls.recall.base("t", "").reference()

    def put_writes(runs: int):
        write = (runs, "messages", (None, [(None, 0, 1000)] * runs))
        call = (base, None, None, (("", first["configurable"]["checkpoint_id"]), "task"), "", [write])
        saver.connection.send("POST", "/respool/saver/put_writes", ormsgpack.packb(("t", call)))

    put_writes(most // 1000)
    with pytest.raises(RespoolError, match=f"limited to {most} elements"):
        put_writes(most // 1000 + 1)
