"""Runs several nodes on one PostgreSQL, for tests and benchmarks."""

import signal
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from tools.postgres import run_sql
from tools.servers import Server, ServerError, serve

_SETTLING_SECONDS = 60.0
# Every node has a share, and every shard an owner.
_IS_SETTLED = """
    SELECT count(owner) = count(*) AND count(DISTINCT owner) = {nodes}
      AND (SELECT count(*) FROM respool.nodes) = {nodes}
    FROM respool.shards
"""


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
        """Until the running nodes, and no others, hold all the shards."""
        statement = _IS_SETTLED.format(nodes=sum(server.is_running for server in self.nodes))
        deadline = time.monotonic() + _SETTLING_SECONDS
        while run_sql(self.database, statement) != [(True,)]:
            if time.monotonic() > deadline:
                raise ServerError("the cluster did not settle\n" + self.log()[-4000:])
            time.sleep(0.01)

    def log(self) -> str:
        return "".join(server.log() for server in self.nodes)

    def _for_each(self, action: Callable[[Server], None]) -> None:
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            list(pool.map(action, self.nodes))
