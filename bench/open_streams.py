"""What 5,000 open streams cost in memory: each follows its own thread, and has been sent a turn of it."""

import json
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

from bench import machine, ours
from bench.plan import MESSAGE_CHARACTERS, Plan, require
from bench.report import Row, at_most
from tools.servers import Server, serve

STREAMS = 5_000
FILTER = {"channels": ["values", "checkpoints", "lifecycle", "input", "messages", "tools"]}  # React's


def read_through(stream: socket.socket, ending: bytes) -> None:
    received = b""
    while ending not in received:
        piece = stream.recv(65536)
        require(bool(piece), f"a stream closed after {received[-300:]!r}")
        received += piece


def subscribe(server: Server, thread: int, on_socket: bool) -> socket.socket:
    address = urlsplit(server.url)
    stream = socket.create_connection((address.hostname, address.port), timeout=60)
    head = f"/threads/{thread}/stream/events HTTP/1.1\r\nHost: {address.netloc}\r\n"
    if on_socket:
        upgrade = "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
        stream.sendall(f"GET {head}{upgrade}Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
        read_through(stream, b"\r\n\r\n")
        command = json.dumps({"id": 1, "method": "subscription.subscribe", "params": FILTER}).encode()
        # One text frame, with a length of two bytes and a mask of zeros.
        stream.sendall(b"\x81\xfe" + len(command).to_bytes(2, "big") + bytes(4) + command)
        read_through(stream, b"subscription_id")
    else:
        body = json.dumps(FILTER)
        stream.sendall(f"POST {head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        read_through(stream, b"\r\n\r\n")
    return stream


def megabytes_with(plan: Plan, count: int, on_socket: bool) -> float:
    turn = {"messages": [{"role": "user", "content": "x" * MESSAGE_CHARACTERS}]}
    with serve(plan.new_folder()) as server, ours.Client(server) as client, ExitStack() as held:
        # Threads are taken one by one, since a WebSocket that answers no ping is closed after a minute.
        for thread in range(count):
            stream = held.enter_context(subscribe(server, thread, on_socket))
            client.run(str(thread), "echo", turn)
            read_through(stream, b'"completed"')
        return machine.heap_megabytes(server.pid)


def run(plan: Plan) -> list[Row]:
    count = plan.size(STREAMS)
    note = "the server's whole heap, with the actors of those threads"
    return [
        Row(
            f"Heap with {count:,} open {kind}, MB",
            [megabytes_with(plan, count, on_socket)],
            target=at_most(200),
            note=note,
        )
        for kind, on_socket in [("event streams", False), ("WebSockets", True)]
    ]
