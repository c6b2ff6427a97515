"""The wheel: its Python package and its command, on the server that it carries."""

import sys

from playwright.sync_api import expect

from tests.e2e.waiting import PATIENCE_SECONDS
from tests.packages.installing import output_of
from tools.browser import chromium
from tools.servers import Server

WRITE = """
from respool import RespoolStore
with RespoolStore.local("data") as store:
    store.put(("a",), "k", {"text": "tea"})
"""


def test_the_command_reads_what_the_python_package_wrote(wheel, tmp_path):
    output_of(sys.executable, "-c", WRITE, env=wheel.env, cwd=tmp_path)

    assert "tea" in wheel.run("store", "search", "a", "teas", "--data", tmp_path / "data")


def test_the_demo_is_on_screen(wheel):
    with Server([wheel.program, "demo", "--port", "0"], env=wheel.env) as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.url)

        for text in ("Scripted model", "night-train"):
            expect(page.get_by_text(text).first).to_be_visible(timeout=1000 * PATIENCE_SECONDS)
