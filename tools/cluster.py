"""Runs several nodes on one PostgreSQL, for tests and benchmarks."""

import http.client
import json
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from tools.servers import Server, ServerError, serve

Status = dict[str, Any]  # of GET /respool/cluster

_SETTLING_SECONDS = 60.0
_QUIET_MOVE_SECONDS = 5.0  # ample for shards that nothing keeps busy


def node(database: str, data: Path | None, *args: str | Path, env: Mapping[str, str] | None = None) -> Server:
    return serve(data, "--cluster", database, *args, env=env)


class Cluster:
    """Entering the context starts the nodes together, and waits until they have shared out the shards."""

    def __init__(self, database: str, nodes: Sequence[Server]) -> None:
        self.database = database
        self.nodes = list(nodes)

    @classmethod
    def of(
        cls,
        database: str,
        folder: Path,
        *args: str | Path,
        size: int = 3,
        env: Mapping[str, str] | None = None,
    ) -> Self:
        return cls(database, [node(database, folder / f"node-{n}", *args, env=env) for n in range(size)])

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, *, may_be_busy: bool = False) -> None:
        try:
            self._for_each(Server.start)
            self.await_settled(may_be_busy=may_be_busy)
        except ServerError:
            self.kill()
            raise

    def stop(self, signal_number: int = signal.SIGTERM) -> None:
        self._for_each(lambda server: server.stop(signal_number))

    def kill(self) -> None:
        self._for_each(Server.kill)

    def await_settled(self, *, may_be_busy: bool = False) -> None:
        """Until the running nodes, and no others, agree that each shard is where it belongs.

        A busy shard does not move to a node that joins late. So if some `may_be_busy`, it is enough that
        each has an owner, once the quiet ones have had time to move.
        """
        running = [server for server in self.nodes if server.is_running]
        began = time.monotonic()
        is_ready = _is_settled
        while not all(_sees(server, len(running), is_ready) for server in running):
            waited = time.monotonic() - began
            if waited > _SETTLING_SECONDS:
                raise ServerError("the cluster did not settle\n" + self.log()[-4000:])
            if may_be_busy and waited > _QUIET_MOVE_SECONDS:
                is_ready = _has_owners
            time.sleep(0.01)

    def log(self) -> str:
        return "".join(server.log() for server in self.nodes)

    def _for_each(self, action: Callable[[Server], None]) -> None:
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            list(pool.map(action, self.nodes))


def _is_settled(status: Status) -> bool:
    return bool(status["settled"])


def _has_owners(status: Status) -> bool:
    return bool(sum(member["shards"] for member in status["nodes"]) == status["shards"])


def _sees(server: Server, size: int, is_ready: Callable[[Status], bool]) -> bool:
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=10)) as connection:
        try:
            connection.request(
                "GET", "/respool/cluster", headers={"x-api-key": server.env.get("RESPOOL_API_KEY", "")}
            )
            status = json.load(connection.getresponse())
        except (OSError, http.client.HTTPException):  # it may be making its cache again
            return False
    return len(status.get("nodes", ())) == size and is_ready(status)
