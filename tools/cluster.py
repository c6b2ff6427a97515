"""Runs several nodes on one PostgreSQL, for tests and benchmarks."""

import http.client
import json
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from tools.servers import Server, ServerError, serve

_SETTLING_SECONDS = 60.0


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

    def start(self) -> None:
        try:
            self._for_each(Server.start)
            self.await_settled()
        except ServerError:
            self.kill()
            raise

    def stop(self, signal_number: int = signal.SIGTERM) -> None:
        self._for_each(lambda server: server.stop(signal_number))

    def kill(self) -> None:
        self._for_each(Server.kill)

    def await_settled(self) -> None:
        """Until the running nodes, and no others, agree that each shard is where it belongs."""
        running = [server for server in self.nodes if server.is_running]
        deadline = time.monotonic() + _SETTLING_SECONDS
        while not all(_sees_settled(server, len(running)) for server in running):
            if time.monotonic() > deadline:
                raise ServerError("the cluster did not settle\n" + self.log()[-4000:])
            time.sleep(0.01)

    def log(self) -> str:
        return "".join(server.log() for server in self.nodes)

    def _for_each(self, action: Callable[[Server], None]) -> None:
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            list(pool.map(action, self.nodes))


def _sees_settled(server: Server, size: int) -> bool:
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=10)) as connection:
        try:
            connection.request(
                "GET", "/respool/cluster", headers={"x-api-key": server.env.get("RESPOOL_API_KEY", "")}
            )
            status = json.load(connection.getresponse())
        except (OSError, http.client.HTTPException):  # it may be making its cache again
            return False
    return bool(status.get("settled")) and len(status["nodes"]) == size
