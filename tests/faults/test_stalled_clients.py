"""Clients that stop in the midst of a request or its answer. tests/http shows that they are dropped."""

import json
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

from tests.e2e.api import echoed, saying, texts
from tests.e2e.waiting import PATIENCE_SECONDS


def send_and_stall(api, sent: bytes) -> socket.socket:
    client = socket.socket()
    client.settimeout(PATIENCE_SECONDS)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    address = urlsplit(api.server.url)
    client.connect((address.hostname, address.port))
    client.sendall(sent)
    return client


def request(api, line: str, body: str = "") -> bytes:
    host = urlsplit(api.server.url).netloc
    headers = f"Host: {host}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


def test_they_hold_up_no_thread_and_no_stop_and_half_a_request_does_nothing(api):
    large = "x" * 3_000_000  # twice that is more than the kernel takes on a reader's behalf
    api.say("t", large)
    turn = request(
        api, "POST /threads/t/runs/wait", json.dumps({"assistant_id": "echo", "input": saying("half")})
    )

    with ExitStack() as stalled:
        for sent in [b"", turn[:20], turn[:-1]] * 50:
            stalled.enter_context(send_and_stall(api, sent))
        for _ in range(4):
            reader = stalled.enter_context(send_and_stall(api, request(api, "GET /threads/t/state")))
            assert reader.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"

        assert texts(api.say("t", "whole")) == echoed([large, "whole"])
        api.server.restart()

    assert api.texts("t") == echoed([large, "whole"])
