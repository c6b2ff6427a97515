"""Sockets that stay open between calls, each with one call at a time: for threads, and for an event loop."""

import asyncio
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import cast

from respool.http_wire import CONNECT_SECONDS, READ_BYTES, Endpoint, Response, ResponseReader, tune

# Further calls wait their turn, so that a wide fan-out cannot use up the process's open files.
_MOST_SOCKETS_PER_LOOP = 128


class NotSentError(OSError):
    """No connection could be made, so the server has seen nothing of the call."""


class ThreadPool:
    """Each thread sends and reads for itself: handing replies over costs more than a socket each."""

    def __init__(self) -> None:
        self._idle: deque[socket.socket] = deque()

    def __del__(self) -> None:
        self.clear()

    def exchange(self, endpoint: Endpoint, request: bytes) -> Response:
        try:
            connected = self._idle.pop()
        except IndexError:
            connected = _connect(endpoint)
        response = None
        try:
            connected.sendall(request)
            reader = ResponseReader()
            while response is None:
                response = reader.feed(connected.recv(READ_BYTES))
            return response
        finally:
            if response and response.keeps_open:
                self._idle.append(connected)
            else:
                connected.close()

    def clear(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _connect(endpoint: Endpoint) -> socket.socket:
    try:
        connected = socket.create_connection((endpoint.host, endpoint.port), CONNECT_SECONDS)
        tune(connected)
        if endpoint.tls:
            connected = endpoint.tls.wrap_socket(connected, server_hostname=endpoint.host)
    except OSError as error:
        raise NotSentError(error) from error
    connected.settimeout(None)
    return connected


class _Link(asyncio.BufferedProtocol):
    transport: asyncio.Transport

    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer
        self._reader = ResponseReader()
        self._reply: asyncio.Future[Response] | None = None

    def send(self, request: bytes, reply: asyncio.Future[Response]) -> None:
        self._reader = ResponseReader()
        self._reply = reply
        self.transport.write(request)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        tune(transport.get_extra_info("socket"))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self._reply is None or self._reply.done():
            return self.transport.abort()
        try:
            if response := self._reader.feed(self._buffer[:nbytes]):
                self._reply.set_result(response)
        except ConnectionError as error:
            self._reply.set_exception(error)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionError(exc or "the server closed the connection"))


class LoopPool:
    """For the running event loop alone."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._idle: list[_Link] = []
        self._places = asyncio.Semaphore(_MOST_SOCKETS_PER_LOOP)
        self._buffer = memoryview(bytearray(READ_BYTES))
        self._closer: AsyncIterator[None] | None = None

    async def exchange(self, endpoint: Endpoint, request: bytes) -> Response:
        await self._places.acquire()
        link = response = None
        try:
            link = self._take_idle() or await self._connect(endpoint)
            reply: asyncio.Future[Response] = self._loop.create_future()
            link.send(request, reply)
            response = await reply
            return response
        finally:
            self._places.release()
            if link and response and response.keeps_open:
                self._idle.append(link)
            elif link:
                link.transport.abort()

    def clear(self) -> None:
        """Any thread may call it."""
        idle, self._idle = self._idle, []
        with suppress(RuntimeError):  # the loop is closed
            for link in idle:
                self._loop.call_soon_threadsafe(link.transport.abort)

    def _take_idle(self) -> _Link | None:
        while self._idle:
            link = self._idle.pop()
            if not link.transport.is_closing():
                return link
        return None

    async def _connect(self, endpoint: Endpoint) -> _Link:
        if self._closer is None:
            self._closer = self._clear_at_end()
            await anext(self._closer)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                _, link = await self._loop.create_connection(
                    lambda: _Link(self._buffer), endpoint.host, endpoint.port, ssl=endpoint.tls
                )
        except OSError as error:
            raise NotSentError(error) from error
        return link

    async def _clear_at_end(self) -> AsyncIterator[None]:
        """A loop closes its open generators as it ends, which is the only notice of that to be had."""
        try:
            yield
        finally:
            while link := self._take_idle():
                link.transport.abort()
