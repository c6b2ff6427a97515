"""A worker's one connection to its server, whose other end is models/workers/.

A message is [kind, call, request, head, body]. The server sends "call", "cancel" and "reply". The worker
sends "ready" or "failed"; "beat", which renews its lease; a call's "note"s and then its "done" or "error";
and a "request" of one of the server's routes.
"""

import asyncio
import os
import select
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from itertools import count
from typing import NamedTuple

import ormsgpack

from respool.errors import error_of

_SIZE = struct.Struct("=I")
_READ_BYTES = 65536
_BEAT_SECONDS = 0.25
_POLL_SECONDS = 0.05


class Message(NamedTuple):
    kind: str
    call: int
    method: str
    body: bytes


class Reply(NamedTuple):
    status: int
    body: bytes

    def checked(self) -> bytes:
        if self.status >= 300:
            raise error_of(self.status, self.body)
        return self.body


class Channel:
    """Any thread may use it. What the event loop posts in one of its turns goes in one write."""

    def __init__(self, link: socket.socket, loop: asyncio.AbstractEventLoop) -> None:
        self._link = link
        self._loop = loop
        self._loop_thread = threading.get_ident()
        self._writing = threading.Lock()
        self._reading = threading.Lock()
        self._unsent: deque[bytes] = deque()
        self._unread = bytearray()
        self._heard: deque[tuple[str, int, int, list[str], bytes]] = deque()  # for the event loop
        self._numbers = count(1)
        self._awaited: dict[int, asyncio.Future[Reply]] = {}
        self._blocked: dict[int, Future[Reply]] = {}
        self._will_flush = False
        self._closed: asyncio.Future[None] = loop.create_future()
        self._on_message: Callable[[Message], None] | None = None

    async def listen(self, on_message: Callable[[Message], None]) -> None:
        """Returns when the server hangs up."""
        self._on_message = on_message
        threading.Thread(target=self._beat, name="respool lease", daemon=True).start()
        self._loop.add_reader(self._link, self._on_readable)
        await self._closed

    def post(
        self, kind: str, call: int = 0, head: Sequence[str] = (), body: bytes = b"", request: int = 0
    ) -> None:
        frame = ormsgpack.packb((kind, call, request, head, ("msgpack", body)))
        self._unsent.append(_SIZE.pack(len(frame)) + frame)
        if not self._is_on_loop():
            self._flush()
        elif not self._will_flush:
            self._will_flush = True
            self._loop.call_soon(self._flush_turn)

    async def ask(self, kind: str, call: int, head: Sequence[str], body: bytes) -> Reply:
        if not self._is_on_loop():  # a node's thread has a loop of its own
            return await asyncio.to_thread(self.ask_blocking, kind, call, head, body)
        number = next(self._numbers)
        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._awaited[number] = reply
        self.post(kind, call, head, body, number)
        return await reply

    def ask_blocking(self, kind: str, call: int, head: Sequence[str], body: bytes) -> Reply:
        """It reads for itself if the event loop does not, since that may be waiting for this very call."""
        number = next(self._numbers)
        reply: Future[Reply] = Future()
        self._blocked[number] = reply
        self.post(kind, call, head, body, number)
        self._flush()
        while not reply.done():
            if threading.get_ident() == self._loop_thread:
                select.select([self._link], [], [], _POLL_SECONDS)
            elif wait([reply], _POLL_SECONDS).done:
                break
            self._read()
            self._loop.call_soon_threadsafe(self._deliver)
        return reply.result()

    async def request(self, space: str, method: str, target: str, body: bytes) -> Reply:
        """Calls a route of the server."""
        return await self.ask("request", 0, (space, method, target), body)

    def _is_on_loop(self) -> bool:
        return asyncio._get_running_loop() is self._loop

    def _flush_turn(self) -> None:
        self._will_flush = False
        self._flush()

    def _flush(self) -> None:
        with self._writing:
            frames = [self._unsent.popleft() for _ in range(len(self._unsent))]
            try:
                self._link.sendall(b"".join(frames))
            except OSError:  # the server has gone
                os._exit(1)

    def _beat(self) -> None:
        """On a thread, so that a slow node keeps its lease though it holds up the event loop."""
        while True:
            self.post("beat")
            time.sleep(_BEAT_SECONDS)

    def _on_readable(self) -> None:
        self._read()
        self._deliver()

    def _read(self) -> None:
        with self._reading:
            try:
                data = self._link.recv(_READ_BYTES, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if not data:
                self._heard.append(("closed", 0, 0, [], b""))
                while self._blocked:
                    self._blocked.popitem()[1].set_result(Reply(503, b""))
            self._unread += data
            self._take_frames()

    def _take_frames(self) -> None:
        unread, start = self._unread, 0
        while len(unread) - start >= _SIZE.size:
            end = start + _SIZE.size + _SIZE.unpack_from(unread, start)[0]
            if end > len(unread):
                break
            kind, call, request, head, body = ormsgpack.unpackb(unread[start + _SIZE.size : end])
            start = end
            if blocked := self._blocked.pop(request, None):
                blocked.set_result(Reply(int(head[0]), body[1]))
            else:
                self._heard.append((kind, call, request, head, body[1] if body else b""))
        del unread[:start]

    def _deliver(self) -> None:
        while self._heard:
            kind, call, request, head, body = self._heard.popleft()
            if kind == "reply":
                if not (reply := self._awaited.pop(request)).done():
                    reply.set_result(Reply(int(head[0]), body))
            elif kind == "closed":
                self._loop.remove_reader(self._link)
                if not self._closed.done():
                    self._closed.set_result(None)
            elif self._on_message:
                self._on_message(Message(kind, call, head[0] if head else "", body))
