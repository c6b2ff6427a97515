import asyncio
from contextlib import ExitStack
from pathlib import Path

import pytest
from langgraph_sdk import get_client, get_sync_client
from playwright.sync_api import expect

from tests.e2e.api import Api
from tests.e2e.blocking import Blocking
from tests.e2e.facts import Facts
from tests.e2e.files import EXAMPLE_GRAPHS, NESTED_GRAPHS
from tests.e2e.hosted.hosting import also_runs_hosted, hosting
from tests.e2e.stand_ins import Receiver, WordEmbedder
from tests.e2e.store import Store
from tests.e2e.waiting import PATIENCE_SECONDS
from tools.browser import chromium
from tools.servers import serve


def pytest_generate_tests(metafunc):
    if "runner" in metafunc.fixturenames and also_runs_hosted(
        metafunc.module.__name__, metafunc.function.__name__
    ):
        metafunc.parametrize("runner", ["native", "hosted"])


@pytest.fixture
def runner() -> str:
    """What runs the graphs: the server itself, or Python workers."""
    return "native"


@pytest.fixture(autouse=True)
def keep_traffic_local(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.fixture
def embedder():
    with WordEmbedder() as embedder:
        yield embedder
        embedder.release.set()


@pytest.fixture
def start(tmp_path, data, model, runner):
    """Starts a server whose model is `model`. It must still be able to stop cleanly when the test ends."""
    with ExitStack() as running:

        def start(*args, folder: Path | None = data, settings: str = "", env: dict | None = None) -> Api:
            if settings:
                file = tmp_path / "respool.toml"
                file.write_text(settings)
                args = (*args, "--config", file)
            if runner == "hosted":
                args = (*args, *hosting())
            server = running.enter_context(serve(folder, *args, env={**model.env, **(env or {})}))
            return running.enter_context(Api(server))

        yield start


@pytest.fixture
def api(start) -> Api:
    return start()


@pytest.fixture
def store(api) -> Store:
    return Store(api)


@pytest.fixture
def facts(api) -> Facts:
    return Facts(api)


@pytest.fixture
def examples(start, search) -> Api:
    """A server that also has the example graphs, and the search stand-in."""
    return start("--graphs", EXAMPLE_GRAPHS, env=search.env)


@pytest.fixture
def nested(start) -> Api:
    """A server that also has graphs with branches, questions and a subgraph."""
    return start("--graphs", NESTED_GRAPHS)


@pytest.fixture
def receiver():
    with Receiver() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with chromium() as launched:
        yield launched


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes official clients. A test that uses it runs with the synchronous and the asynchronous one."""
    clients = []
    with asyncio.Runner() as runner:

        def connect(url: str, api_key: str | None = None):
            if request.param == "sync":
                clients.append(get_sync_client(url=url, api_key=api_key))
            else:
                clients.append(Blocking(get_client(url=url, api_key=api_key), runner))
            return clients[-1]

        yield connect
        for client in clients:
            client.close() if request.param == "sync" else client.aclose()
