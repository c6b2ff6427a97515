"""The little of HTTP/1.1 that calls to the server need.

A graph's process is bound by its one interpreter, where a call costs several times as much through
http.client as it does here, and tens of times through httpx. docs/performance.md has the figures.
"""

import socket
import ssl
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import urlsplit

CONNECT_SECONDS = 10.0
READ_BYTES = 65536
# A call may wait for as long as it takes, so it is the kernel that notices a server that has vanished.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 30_000}


class Request(NamedTuple):
    method: str
    path: str
    headers: str  # whole lines
    body: bytes


class Response(NamedTuple):
    status: int
    body: bytes
    keeps_open: bool


@dataclass(frozen=True)
class Endpoint:
    url: str
    host: str
    port: int
    tls: ssl.SSLContext | None
    prefix: str
    headers: str

    @classmethod
    def parse(cls, url: str, api_key: str) -> Self:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            # The text is left out, since it may be a database's URL with its password.
            raise ValueError("a Respool URL looks like http://127.0.0.1:8123; a key goes in api_key")
        if not api_key.isprintable():
            raise ValueError("the API key holds a line break or another control character")
        tls = ssl.create_default_context() if parts.scheme == "https" else None
        headers = f"host: {parts.netloc}\r\n" + (f"x-api-key: {api_key}\r\n" if api_key else "")
        return cls(
            url, parts.hostname, parts.port or (443 if tls else 80), tls, parts.path.rstrip("/"), headers
        )

    def frame(self, request: Request) -> bytes:
        method, path, headers, body = request
        head = f"{method} {self.prefix}{path} HTTP/1.1\r\n{self.headers}{headers}"
        return f"{head}content-length: {len(body)}\r\n\r\n".encode() + body


def tune(connected: socket.socket) -> None:
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEP_ALIVE.items():
        if hasattr(socket, name):  # macOS lacks some
            connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class ResponseReader:
    """Puts one response together from bytes that may be cut anywhere."""

    __slots__ = ("_chunks", "_head", "_length", "_unread")

    def __init__(self) -> None:
        self._unread = bytearray()
        self._head = b""
        self._length = 0
        self._chunks: list[bytes] | None = None  # a proxy may send the body so

    def feed(self, data: bytes | memoryview) -> Response | None:
        """Raises ConnectionError if the other side has closed, which empty `data` means, or is not HTTP."""
        if not data:
            raise ConnectionError("the server closed the connection")
        self._unread += data
        try:
            body = self._read_body() if self._head or self._read_head() else None
            if body is None:
                return None
            return Response(int(self._head[9:12]), body, b"\r\nconnection: close" not in self._head)
        except ValueError:
            raise ConnectionError("the reply is not HTTP/1.1 of a known length") from None

    def _read_head(self) -> bool:
        end = self._unread.find(b"\r\n\r\n")
        if end < 0:
            return False
        head = self._head = bytes(self._unread[: end + 2]).lower()
        del self._unread[: end + 4]
        if (at := head.find(b"\r\ncontent-length:") + 1) > 0:
            self._length = int(head[at + 16 : head.index(b"\r", at)])
        elif b"\r\ntransfer-encoding: chunked" in head:
            self._chunks = []
        elif head[9:12] == b"200":
            raise ValueError
        return True

    def _read_body(self) -> bytes | None:
        unread = self._unread
        if self._chunks is None:
            return bytes(unread) if len(unread) >= self._length else None
        while (end := unread.find(b"\r\n")) >= 0:
            size = int(unread[:end].partition(b";")[0], 16)
            if len(unread) < end + size + 4:
                break
            if size == 0:
                return b"".join(self._chunks)
            self._chunks.append(bytes(unread[end + 2 : end + 2 + size]))
            del unread[: end + size + 4]
        return None
