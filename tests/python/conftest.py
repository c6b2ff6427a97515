import os
from contextlib import ExitStack

import pytest

from respool import Connection, RespoolSaver
from tools import ROOT
from tools.servers import clean_env, respool_binary, serve


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """What this process and its children need to use the package from the checkout, with no keys of yours."""
    wanted = clean_env(
        {
            "RESPOOL_BIN": str(respool_binary()),
            "PYTHONPATH": str(ROOT / "clients" / "python"),
            "LANGSMITH_TRACING": "false",
            "no_proxy": "*",
        }
    )
    for name in os.environ.keys() - wanted.keys():
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server(data):
    with serve(data) as running:
        yield running


@pytest.fixture
def connect(server):
    """Makes savers that remember nothing yet, and follow the server to its next port after a restart."""
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(RespoolSaver(Connection(lambda: server.url), **options))


@pytest.fixture
def saver(connect):
    return connect()
