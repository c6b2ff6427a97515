"""The connection that the saver and the store share."""

import asyncio
import multiprocessing
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from respool import Connection, RespoolError, RespoolSaver, UnavailableError
from respool.errors import NotFoundError
from respool.http_wire import ResponseReader
from tests.e2e.api import Api
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, new_key, token
from tests.python.proxy import Proxy
from tests.python.saver_graphs import echo, on, one_node, say, texts
from tools.servers import serve

PUT = {"operations": [{"op": "put", "namespace": ["n"], "key": "k", "value": {"a": 1}}]}


def test_any_route_can_be_called_and_errors_carry_their_code(server):
    with Connection(server.url + "/") as connection:
        assert connection.request("POST", "/threads", {"thread_id": "é"})["thread_id"] == "é"
        assert asyncio.run(connection.arequest("DELETE", "/threads/%C3%A9")) is None
        with pytest.raises(NotFoundError, match='no thread "é"') as raised:
            connection.request("GET", "/threads/%C3%A9")
        assert (raised.value.code, raised.value.status) == ("not_found", 404)
        with pytest.raises(ValueError, match="percent-encoded"):
            connection.request("GET", "/ok HTTP/1.1\r\nx: y")


def test_the_saver_needs_the_key_like_any_other_client(monkeypatch):
    with serve(env={"RESPOOL_API_KEY": "right"}) as server:
        for key in (None, "wrong"):
            with pytest.raises(RespoolError, match="send a valid key"):
                RespoolSaver.from_conn_string(server.url, api_key=key).get_tuple(on("t"))
        monkeypatch.setenv("RESPOOL_API_KEY", "right")
        assert RespoolSaver(server.url).get_tuple(on("t")) is None


def test_only_a_key_that_may_write_can_save_and_spaces_are_apart(tmp_path):
    (tmp_path / "respool.toml").write_text(TOKENS)
    with serve(None, "--config", tmp_path / "respool.toml", env=LOCKED) as server, Api(server) as api:

        def graph_for(credential: str):
            return one_node(RespoolSaver.from_conn_string(server.url, api_key=credential), echo)

        graph_for(ADMIN_KEY).invoke(say("hi"), on("t"))
        reader = graph_for(new_key(api, "read_only")["key"])
        assert texts(asyncio.run(reader.aget_state(on("t"))).values) == ["hi", "hi"]
        for refused in (reader, graph_for(token())):
            with pytest.raises(RespoolError) as alone:
                refused.invoke(say("no"), on("t"))
            with pytest.raises(RespoolError) as batched:
                asyncio.run(refused.ainvoke(say("no"), on("t")))
            assert alone.value.code == batched.value.code == "forbidden"
        assert list(graph_for(new_key(api, "service", "other")["key"]).checkpointer.list(None)) == []


def test_a_database_url_is_refused_without_repeating_its_password():
    with pytest.raises(ValueError, match="looks like http://") as raised:
        RespoolSaver.from_conn_string("postgresql://me:hunter2@localhost/db")
    assert "hunter2" not in str(raised.value)


def test_an_address_where_nothing_listens_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UnavailableError, match=f"cannot reach Respool at {url}"):
            Connection(url, timeout=0.05).request("GET", "/ok")


def test_a_body_past_the_limit_is_refused_by_name(saver):
    graph = one_node(saver, echo)
    with pytest.raises(RespoolError) as raised:
        graph.invoke(say("x" * 34_000_000), on("t"), durability="exit")
    assert raised.value.code == "too_large"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_write_whose_reply_is_lost_lands_once(server, asynchronous):
    with Proxy(server) as proxy, Connection(proxy.url) as connection:

        def request(*call, **options):
            if asynchronous:
                return asyncio.run(connection.arequest(*call, **options))
            return connection.request(*call, **options)

        proxy.replies_to_lose = 2
        request("POST", "/respool/store/batch", PUT)
        assert len(request("POST", "/respool/store/history", {"namespace": ["n"], "key": "k"})["items"]) == 1
        proxy.replies_to_lose = 1
        with pytest.raises(UnavailableError):
            request("POST", "/threads", {}, repeatable=False)
        assert len(request("POST", "/threads/search", {})) == 1


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_call_that_is_not_repeatable_takes_no_socket_that_the_server_has_closed(server, asynchronous):
    async def create_after_a_restart(connection: Connection):
        connection.request("GET", "/ok")
        await connection.arequest("GET", "/ok")
        server.restart()  # blocks the loop, which so cannot notice
        if asynchronous:
            return await connection.arequest("POST", "/threads", {"thread_id": "t"}, repeatable=False)
        return connection.request("POST", "/threads", {"thread_id": "t"}, repeatable=False)

    with Connection(lambda: server.url) as connection:
        assert asyncio.run(create_after_a_restart(connection))["thread_id"] == "t"


def test_one_saver_serves_threads_event_loops_and_forked_children_at_once(saver):
    graph = one_node(saver, echo)

    def converse(thread: str) -> None:
        for turn in range(3):
            graph.invoke(say(f"{thread} {turn}"), on(thread))
        asyncio.run(graph.ainvoke(say(f"{thread} 3"), on(thread)))

    converse("first")
    children = [
        multiprocessing.get_context("fork").Process(target=converse, args=[f"c{n}"]) for n in range(2)
    ]
    for child in children:
        child.start()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(converse, "wxyz"))
    for child in children:
        child.join()

    for thread in ("first", "c0", "c1", *"wxyz"):
        assert texts(graph.get_state(on(thread)).values)[::2] == [f"{thread} {turn}" for turn in range(4)]


def test_a_cancelled_call_does_not_give_its_reply_to_the_next(server):
    async def cancel_then_call(connection):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(connection.arequest("GET", "/respool/threads/t/events?wait=true"), 0.05)
        return await connection.arequest("POST", "/threads", {"thread_id": "t"})

    assert asyncio.run(cancel_then_call(Connection(server.url)))["thread_id"] == "t"


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\nhello\r\nyou!",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7;x\r\nhello\r\n\r\n4\r\nyou!\r\n0\r\n\r\n",
    ],
)
def test_a_reply_may_be_cut_anywhere(reply):
    reader = ResponseReader()
    *early, last = [reader.feed(reply[at : at + 1]) for at in range(len(reply))]

    assert not any(early) and last == (200, b"hello\r\nyou!", True)
