"""Runs the commands of docs/debugging.md, and compares what they print with what it shows."""

import re
import shlex
import subprocess

from tests.e2e.waiting import PATIENCE_SECONDS
from tools import ROOT
from tools.servers import clean_env, respool_binary, simulate_model

BLOCK = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
GUIDES_MODEL = "http://127.0.0.1:8124/v1"


def squeezed(text: str) -> str:
    """Columns are as wide as ids, which the guide leaves out."""
    return re.sub(r"(?<=\S) +", " ", text)


def test_the_guide_leads_from_the_complaint_to_the_proven_fix(tmp_path):
    (simulator, _), *blocks = BLOCK.findall((ROOT / "docs" / "debugging.md").read_text())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(f'{commands}printf "\\0%s\\0" $?\n' for commands, _ in blocks)
    env = clean_env()
    env["PATH"] = f"{respool_binary().parent}:{env['PATH']}"
    *options, replies = shlex.split(simulator)[2:]

    with simulate_model(*options, str(ROOT / replies)) as model:
        ended = subprocess.run(
            ["bash", "-o", "pipefail", "-c", script.replace(GUIDES_MODEL, model.url)],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE_SECONDS,
        )

    parts = ended.stdout.split("\0")
    for (commands, shown), printed, status in zip(blocks, parts[:-1:2], parts[1::2], strict=True):
        assert int(status) == ("# exits with 1" in commands), f"{commands}\n{ended.stderr}"
        pattern = ".+".join(map(re.escape, squeezed(shown).split("…")))
        assert not shown or re.fullmatch(pattern, squeezed(printed)), f"{commands}\n{printed}"
    assert len(blocks) == 8
    assert 'failures="1"' in (tmp_path / "replay.xml").read_text()
