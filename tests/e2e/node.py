"""Runs the JavaScript tests of tests/e2e/js against a server under test."""

import os
import subprocess
from pathlib import Path

from tests.e2e.api import Api
from tests.e2e.waiting import PATIENCE_SECONDS
from tools import ROOT


def run_node_tests(name: str, api: Api, **env: str) -> None:
    """Fails, with Node's report, unless NAME.test.js has tests and every one passes."""
    file = Path(__file__).with_name("js") / f"{name}.test.js"
    # Debian 12's Node 18 cannot load the LangGraph SDK's own copies of other packages, so they are bundled.
    options = ["--bundle", "--platform=node", "--format=esm", "--external:ws", "--external:mem0ai"]
    script = subprocess.check_output([ROOT / "node_modules/.bin/esbuild", file, *options], text=True)
    done = subprocess.run(
        ["node", "--experimental-global-webcrypto", "--test-reporter=tap", "--input-type=module"],
        input=script,
        cwd=ROOT,
        env={**os.environ, "RESPOOL_URL": api.server.url, "LANGSMITH_TRACING": "false", **env},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "# skipped 0\n" in done.stdout, done.stdout
    assert "# pass 0\n" not in done.stdout, done.stdout
