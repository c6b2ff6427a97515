"""Does what a page of the manual says, block by block. docs/development.md gives the conventions."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.e2e.waiting import PATIENCE_SECONDS
from tests.manual.pages import Block, blocks_of
from tools import ROOT
from tools.servers import Server, clean_env, respool_binary

# These install or build, which the tests of the packages cover.
_LEFT_OUT = re.compile(r"^(pip install|\./dev (test|model))\b.*\n", re.M)
_SERVES = re.compile(r"^((?:respool|\./dev run)(?: (?:serve|demo|simulate-model)\b[^#\n]*)?) *(#.*)?\n", re.M)
_PROGRAMS = {
    "bin/respool": 'exec python -m respool "$@"',
    "dev": '[ "$1" = run ] && shift && exec respool "$@"',
}
_KEEP_VARIABLES = "set -a -e -o pipefail; trap 'env -0 > .variables' EXIT\n"


def package_env() -> dict[str, str]:
    """Makes `python -m respool` the command that the wheel installs."""
    return {"RESPOOL_BIN": str(respool_binary()), "PYTHONPATH": str(ROOT / "clients" / "python")}


class Reader:
    """Works in `folder`, with the package installed. Its servers run until `running` closes."""

    def __init__(self, folder: Path, env: dict[str, str], running: ExitStack) -> None:
        self.folder = folder
        self.printed: list[str] = []
        self._running = running
        self._addresses: dict[str, str] = {}
        self._env = clean_env({**package_env(), **env, "LANGSMITH_TRACING": "false", "no_proxy": "*"})
        self._env["PATH"] = f"{folder / 'bin'}:{Path(sys.executable).parent}:{self._env['PATH']}"
        (folder / "examples").symlink_to(ROOT / "examples")
        for name, script in _PROGRAMS.items():
            self._save(name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def follow(self, page: str) -> None:
        for block in blocks_of(page):
            self.take(block)

    def take(self, block: Block) -> None:
        code = block.code
        for shown, real in self._addresses.items():
            code = code.replace(shown, real)
        if block.file:
            self._save(block.file, code)
        elif block.language == "text":
            pattern = ".+".join(map(re.escape, _squeezed(code).split("…")))
            assert re.fullmatch(pattern, _squeezed(self.printed[-1])), (
                f"{code}is shown for\n{self.printed[-1]}"
            )
        elif block.language == "python":
            self._run([sys.executable, "-c", code])
        else:
            assert block.language == "sh", f"nothing says what to do with\n{code}"
            self._shell(code)

    def _save(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return file

    def _shell(self, code: str) -> None:
        for command, comment in _SERVES.findall(code):
            self._serve(command.strip(), stays="in another terminal" in comment)
        self._run(["bash", "-c", _KEEP_VARIABLES + _LEFT_OUT.sub("", _SERVES.sub("", code))])
        variables = (self.folder / ".variables").read_text().split("\0")[:-1]
        self._env = dict(variable.split("=", 1) for variable in variables)

    def _serve(self, command: str, stays: bool) -> None:
        command = "./dev run serve" if command == "./dev run" else command
        shell = ["bash", "-c", f'cd "$0" && exec {command} --port 0', self.folder]
        server = self._running.enter_context(Server(shell, env=self._env))
        shown = "http://127.0.0.1:8124/v1" if "simulate-model" in command else "http://127.0.0.1:8123"
        self._addresses[shown] = server.url
        if not stays:
            server.stop()

    def _run(self, command: list[str]) -> None:
        code = command[-1]
        # A server of the developer's own may be there.
        assert not re.search(r":812[34]\b", code), f"the page has started no server for\n{code}"
        ended = subprocess.run(
            command,
            cwd=self.folder,
            env=self._env,
            input="Hello\n",
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE_SECONDS,
        )
        assert ended.returncode == ("# exits with 1" in code), f"{code}\n{ended.stdout}{ended.stderr}"
        self.printed.append(ended.stdout)


def _squeezed(text: str) -> str:
    """Columns are as wide as ids, which the manual leaves out."""
    return re.sub(r"(?<=\S) +", " ", text)
