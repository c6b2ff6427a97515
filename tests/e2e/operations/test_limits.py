"""Input just past each limit is refused within a cap on memory, and the table of limits is true."""

import functools
import json
import re
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as open_socket

from tests.e2e.api import Api, as_user, echoed, saying, texts
from tests.e2e.facts import remembering
from tests.e2e.stand_ins import Refusal, ToolCall
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools import ROOT
from tools.limits import ADMIN_KEY, ENVIRONMENT, EXCESSES, MEMORY_CAP_MEGABYTES, limits
from tools.servers import respool_binary, serve

MEBIBYTE = 2**20
DAY = 86_400
UNITS = {"": 1, " KiB": 2**10, " MiB": MEBIBYTE, " GiB": 2**30, " s": 1000, " days": DAY, " years": 365 * DAY}


def test_the_table_has_every_limit_with_its_value():
    rows = [line.split(" | ") for line in (ROOT / "docs" / "limits.md").read_text().splitlines()]
    listed = [(name, row[1]) for row in rows if len(row) == 4 for name in re.findall(r"`(k\w+)`", row[3])]

    assert {name for name, _ in listed} == limits().keys()
    for name, cell in listed:
        figures = re.findall(rf"(\d[\d,]*)({'|'.join(filter(None, UNITS))}|)\b", cell)
        assert limits()[name] in [int(n.replace(",", "")) * UNITS[unit] for n, unit in figures], name


@functools.cache
def is_sanitized() -> bool:
    return re.search(rb"__[at]san_init", respool_binary().read_bytes()) is not None


@pytest.mark.parametrize("excess", EXCESSES, ids=str)
def test_input_just_past_a_limit_is_refused(excess):
    with serve(env=ENVIRONMENT) as server, Api(server) as api:
        api.http.headers["x-api-key"] = ADMIN_KEY
        *accepted, last = excess.requests()
        for request in accepted:
            api.call(*request.route.split(), request.encoded())

        response = api.send(*last.route.split(), last.encoded(), headers=last.headers or {})

        assert excess.is_refusal(response.status_code, response.text), response.text[:500]
        assert texts(api.say("next", "hi")) == echoed(["hi"])
        if not is_sanitized():  # a sanitizer multiplies memory
            peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc", str(server.pid), "status").read_text())
            assert int(peak[1]) * 1024 <= MEMORY_CAP_MEGABYTES * 1e6


def test_a_namespace_takes_only_so_many_jobs(start, model):
    model.script = lambda _: Refusal(503, "later")
    api = start(folder=None, settings="[models.default]\nbackoff_seconds = 30\nattempts = 100\n")
    most = limits()["kMaxJobsPerNamespace"]
    job = {"namespace": ["notes"], "schema": {"title": "Note"}, "messages": "hi", "wait": False}

    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda _: api.send("POST", "/respool/jobs", job), range(most + 1))

    assert Counter(response.status_code for response in responses) == {200: most, 429: 1}


def test_an_answer_with_too_many_calls_or_facts_is_not_taken(api, facts, model):
    model.answer_in_turn([ToolCall("Note", {})] * (limits()["kMaxExtractorCalls"] + 1))
    extraction = {"schema": {"title": "Note"}, "messages": "hi", "max_attempts": 1}
    assert f"over {limits()['kMaxExtractorCalls']}" in api.send("POST", "/respool/extract", extraction).text

    model.answer_in_turn(remembering(*map(str, range(limits()["kMaxFactsPerAdd"] + 1))))
    assert f"over {limits()['kMaxFactsPerAdd']}" in facts.try_add("hi").text
    assert facts.all() == []


def test_near_the_total_only_a_quiet_user_gets_in(start, model):
    api = start(env={"RESPOOL__LIMITS__REQUESTS_IN_ALL": "16"})
    model.hold()
    run = {"assistant_id": "chatbot", "input": saying("hi"), "config": as_user("flood")}

    assert [api.send("POST", "/runs", run).status_code for _ in range(13)] == [200] * 12 + [429]
    assert texts(api.say("t", "hi", config=as_user("quiet"))) == echoed(["hi"])


def test_large_bodies_share_a_budget_that_follows_the_memory_limit(start):
    """With 64 MiB, a body may have 2 and all together 4."""
    api = start(env={"RESPOOL__MEMORY_LIMIT_MB": "64"})
    largest = b"{}".ljust(2 * MEBIBYTE)
    assert api.send("POST", "/threads", largest + b" ").status_code == 413

    def probe() -> int:
        return api.send("POST", "/threads/count", largest[:50_000]).status_code

    def unfinished_upload() -> socket.socket:
        upload = socket.create_connection(("127.0.0.1", urlsplit(api.server.url).port))
        upload.sendall(b"POST /threads HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(largest) + largest[:-1])
        return upload

    def refuses_beside_two_uploads() -> bool:
        # A probe that is in before the last bytes of an upload has that refused instead, so each try is new.
        with unfinished_upload(), unfinished_upload():
            assert texts(api.say(None, "small")) == echoed(["small"])
            return any(probe() == 429 for _ in range(20))

    wait_until(refuses_beside_two_uploads, "the budget to be used up")
    wait_until(lambda: probe() == 200, "the budget to be given back")


def test_a_websockets_message_is_limited_as_a_body_is(start):
    api = start(env={"RESPOOL__MEMORY_LIMIT_MB": "64"})
    api.say("t", "hi")
    largest = '{"id": 1, "method": "state.get", "params": {}}'.ljust(2 * MEBIBYTE)

    def answer_to(message: str) -> str | bytes:
        url = f"{api.server.url.replace('http', 'ws')}/threads/t/stream/events"
        with open_socket(url, proxy=None) as connection:
            connection.send(message)
            return connection.recv(PATIENCE_SECONDS)

    assert json.loads(answer_to(largest))["id"] == 1
    with pytest.raises(ConnectionClosed):
        answer_to(largest + " ")
