"""The way to a Respool server, which the saver, the store and the rest share."""

import asyncio
import json
import os
import re
import ssl
import time
from collections.abc import Callable
from typing import Any, Self

from respool.errors import UnavailableError, error_of
from respool.forking import randomness, watch_forks
from respool.http_wire import Endpoint, Request, Response
from respool.pools import LoopPool, NotSentError, ThreadPool

# Gives the server's URL, or its URL and its key.
Locate = Callable[[], str | tuple[str, str]]

_JSON = "application/json"
_SAFE_PATH = re.compile(r"/[!-~]*")
_LONGEST_PAUSE_SECONDS = 1.0
# A server that has never answered is more likely a wrong URL than one that is starting again.
_FIRST_CONTACT_SECONDS = 3.0


class Connection:
    """Calls any HTTP route of a server, from any thread, event loop or forked child. It connects when used.

    A call that loses its connection, or finds the server busy, is sent again for up to `timeout` seconds.
    It keeps its Idempotency-Key, so a write lands once. `url` may be a function, which is asked again after
    each such loss. `api_key` defaults to $RESPOOL_API_KEY.
    """

    def __init__(self, url: str | Locate, *, api_key: str | None = None, timeout: float = 30.0) -> None:
        self._url = url
        self._api_key = os.environ.get("RESPOOL_API_KEY", "") if api_key is None else api_key
        self._timeout = timeout
        self._has_answered = False
        self._endpoint = self._locate() if isinstance(url, str) else None
        self._threads = ThreadPool()
        self._loops: dict[asyncio.AbstractEventLoop, LoopPool] = {}
        self._inherited: list[object] = []
        watch_forks(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, body: Any = None, *, repeatable: bool = True) -> Any:
        """Sends `body` as JSON, or as it is if it is bytes, and returns the reply's JSON or None."""
        return json.loads(self.send(method, path, _json_bytes(body), repeatable=repeatable) or b"null")

    async def arequest(self, method: str, path: str, body: Any = None, *, repeatable: bool = True) -> Any:
        return json.loads(await self.asend(method, path, _json_bytes(body), repeatable=repeatable) or b"null")

    def send(
        self, method: str, path: str, body: bytes = b"", *, content_type: str = _JSON, repeatable: bool = True
    ) -> bytes:
        """Returns the reply's body, or raises a RespoolError.

        Unless it is `repeatable`, a call that may have reached the server is not sent again.
        """
        request = _request(method, path, body, content_type)
        retries = None
        if not repeatable:
            self._threads.clear()  # an idle socket that the server has closed would look like a lost call
        while True:
            endpoint = self._endpoint or self._locate()
            outcome: Response | OSError
            try:
                outcome = self._threads.exchange(endpoint, endpoint.frame(request))
                self._has_answered = True
                if outcome.status < 300:
                    return outcome.body
            except OSError as error:
                outcome = error
                self._disconnect()
            retries = retries or self._retries(repeatable)
            time.sleep(retries.pause_after(outcome, endpoint))

    async def asend(
        self, method: str, path: str, body: bytes = b"", *, content_type: str = _JSON, repeatable: bool = True
    ) -> bytes:
        request = _request(method, path, body, content_type)
        retries = None
        pool = self._loops.get(asyncio.get_running_loop()) or self._add_loop()
        if not repeatable:
            pool.clear()  # the loop may not have heard yet that the server has closed one
        while True:
            endpoint = self._endpoint or await asyncio.to_thread(self._locate)
            outcome: Response | OSError
            try:
                outcome = await pool.exchange(endpoint, endpoint.frame(request))
                self._has_answered = True
                if outcome.status < 300:
                    return outcome.body
            except OSError as error:
                outcome = error
                self._disconnect()
            retries = retries or self._retries(repeatable)
            await asyncio.sleep(retries.pause_after(outcome, endpoint))

    def close(self) -> None:
        """Closes the idle sockets. A later call connects again."""
        self._disconnect()

    def after_fork(self) -> None:
        self._threads = ThreadPool()
        # Closing these would take the parent's sockets out of its event loop too: the two share an epoll.
        self._inherited.append(self._loops)
        self._loops = {}

    def _locate(self) -> Endpoint:
        found = self._url if isinstance(self._url, str) else self._url()
        url, api_key = (found, "") if isinstance(found, str) else found
        endpoint = self._endpoint = Endpoint.parse(url, api_key or self._api_key)
        return endpoint

    def _disconnect(self) -> None:
        if not isinstance(self._url, str):
            self._endpoint = None
        self._threads.clear()
        for pool in list(self._loops.values()):
            pool.clear()

    def _add_loop(self) -> LoopPool:
        for loop in list(self._loops):
            if loop.is_closed():
                self._loops.pop(loop, None)
        return self._loops.setdefault(asyncio.get_running_loop(), LoopPool())

    def _retries(self, repeatable: bool) -> "_Retries":
        patience = self._timeout if self._has_answered else min(self._timeout, _FIRST_CONTACT_SECONDS)
        return _Retries(time.monotonic() + patience, repeatable)


class _Retries:
    def __init__(self, deadline: float, repeatable: bool) -> None:
        self._deadline = deadline
        self._repeatable = repeatable
        self._pause = 0.0

    def pause_after(self, failure: Response | OSError, endpoint: Endpoint) -> float:
        """Seconds until the next attempt. Raises the failure if there is to be none."""
        if isinstance(failure, Response):
            # 502 and 504 are a proxy's words for a lost connection, unless our server says them of a model.
            error = error_of(failure.status, failure.body)
            is_lost = failure.status == 503 or (failure.status in (502, 504) and error.code == "internal")
            may_repeat = failure.status == 429 or (is_lost and self._repeatable)
        else:
            error = UnavailableError(f"cannot reach Respool at {endpoint.url}: {failure}", "unavailable")
            is_untrusted = isinstance(failure.__cause__, ssl.SSLCertVerificationError)
            may_repeat = not is_untrusted and (self._repeatable or isinstance(failure, NotSentError))
        if not may_repeat or time.monotonic() + self._pause > self._deadline:
            raise error
        pause, self._pause = self._pause, min(2 * self._pause + 0.01, _LONGEST_PAUSE_SECONDS)
        return pause * randomness.uniform(0.5, 1)


def _request(method: str, path: str, body: bytes, content_type: str) -> Request:
    if not _SAFE_PATH.fullmatch(path):
        raise ValueError(f"a path must start with / and be percent-encoded, unlike {path!r}")
    headers = f"content-type: {content_type}\r\nidempotency-key: {randomness.getrandbits(128):x}\r\n"
    return Request(method, path, headers, body)


def _json_bytes(body: Any) -> bytes:
    if body is None or isinstance(body, bytes):
        return body or b""
    return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()
