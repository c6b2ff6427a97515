import shutil
from pathlib import Path

import pytest

from tests.e2e.api import Api
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.stand_ins import WordByWordModel
from tests.python.proxy import Proxy


@pytest.fixture
def model():
    with WordByWordModel() as scripted:
        yield scripted


@pytest.fixture
def graphs(tmp_path) -> Path:
    folder = shutil.copytree(Path(__file__).parent / "graphs", tmp_path / "graphs")
    for example in EXAMPLE_GRAPHS.glob("search_agent*.toml"):
        shutil.copy(example, folder)
    return folder


@pytest.fixture
def api(start, graphs, search) -> Api:
    return start("--graphs", graphs, env=search.env)


@pytest.fixture
def proxy(api):
    """Keeps its address when the server restarts, and can break a connection."""
    with Proxy(api.server) as relay:
        yield relay
