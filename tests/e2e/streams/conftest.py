import functools
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.e2e.api import Api
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.stand_ins import WordByWordModel
from tests.python.proxy import Proxy
from tools import ROOT

PAGE = Path(__file__).parent / "page"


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


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The URL of the pages in page/."""
    folder = shutil.copytree(PAGE, tmp_path_factory.mktemp("site"), dirs_exist_ok=True)
    options = ["--bundle", "--format=esm", "--jsx=automatic", "--log-level=error", f"--outdir={folder}"]
    subprocess.run([ROOT / "node_modules/.bin/esbuild", *PAGE.glob("*.jsx"), *options], check=True)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
