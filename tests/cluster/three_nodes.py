"""A pytest plugin that puts three nodes on a real PostgreSQL in place of each server that a test starts.

    pytest -p tests.cluster.three_nodes

Each request goes to a node picked at random. With no paths, it runs the tests of the HTTP APIs and of the
Python package, less those that are about a single process or its folder.
"""

import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.selection import PATHS, is_about_one_server
from tests.cluster.spreader import Spreader
from tests.cluster.unsynced import unsynced_postgres
from tools import cluster, servers
from tools.postgres import Postgres, run_sql

_running = ExitStack()
_postgres: Postgres
_databases: dict[object, str] = {}  # by data folder, the oldest first
_clusters: list["ThreeNodes"] = []
_DATABASES_KEPT = 12


def _database_for(folder: object) -> str:
    """Emptying an old one is quicker than making a new one, and takes no more room."""
    if folder not in _databases:
        in_use = {each.database for each in _clusters}
        unused = [key for key, address in _databases.items() if address not in in_use]
        if len(unused) > _DATABASES_KEPT:
            _databases[folder] = _databases.pop(unused[0])
            run_sql(_databases[folder], "DROP SCHEMA IF EXISTS respool CASCADE")
        else:
            _databases[folder] = _postgres.new_database()
    return _databases[folder]


class ThreeNodes(servers.Server):
    """Its `command` and `env` are those of a single server, and may be changed as such."""

    def __init__(self, command, **options) -> None:
        super().__init__(command, **options)
        self.database = ""
        self._cluster = None
        self._spreader = None

    @property
    def pid(self) -> int:
        raise AssertionError("three nodes have no one process; list this test in tests/cluster/selection.py")

    def start(self) -> None:
        data = self.command[self.command.index("--data") + 1] if "--data" in self.command else None
        self.database = _database_for(data or object())
        _clusters.append(self)
        nodes = [
            servers.Server(
                [
                    *(f"{word}/node-{n}" if word == data else word for word in self.command),
                    "--cluster",
                    self.database,
                ],
                env=self.env,
                log_path=self.log_path,
            )
            for n in range(3)
        ]
        self._cluster = cluster.Cluster(self.database, nodes)
        self._cluster.start(may_be_busy=True)  # a test may hold the model across a restart
        self._spreader = Spreader([node.url for node in nodes])
        self.url = self._spreader.url

    def stop(self, signal_number: int = signal.SIGTERM) -> None:
        self._end_with(lambda nodes: nodes.stop(signal_number))

    def kill(self) -> None:
        def kill_all(nodes: cluster.Cluster) -> None:
            nodes.kill()
            run_sql(self.database, "DELETE FROM respool.nodes")  # or each restart would wait for their leases

        self._end_with(kill_all)

    def _end_with(self, end) -> None:
        nodes, self._cluster = self._cluster, None
        if nodes is None:
            return
        _clusters.remove(self)
        if self._spreader:
            self._spreader.close()
        end(nodes)


def _serve(data=None, *args, env=None, log_path=None, program=None):
    single = _serve_one(data, *args, env=env, log_path=log_path, program=program)
    return ThreeNodes(single.command, env=env, log_path=log_path)


# Before any test module imports it.
_serve_one, servers.serve = servers.serve, _serve


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config) -> None:
    global _postgres
    _postgres = _running.enter_context(unsynced_postgres(Path(tempfile.mkdtemp(prefix="respool-postgres-"))))
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        config.args = PATHS


def pytest_unconfigure() -> None:
    _running.close()


def pytest_collection_modifyitems(config, items) -> None:
    config.hook.pytest_deselected(items=[item for item in items if is_about_one_server(item)])
    items[:] = [item for item in items if not is_about_one_server(item)]
