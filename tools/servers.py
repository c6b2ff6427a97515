"""Runs Respool's server and model simulator as child processes, for tests and benchmarks.

with simulate_model() as model, serve(folder, env=model_env(model)) as server:
    httpx.get(f"{server.url}/ok")
    server.kill()
    server.start()  # the same folder, a new port
"""

import os
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tools import ROOT

# A developer's own keys and settings must not reach a server under test.
_CLEARED_PREFIXES = ("OPENAI_", "RESPOOL_", "TAVILY_")
# A server must stop while its scripted model is held, and refuse no burst because the machine is slow.
_PATIENT = {"RESPOOL__DRAIN_SECONDS": "0", "RESPOOL__LIMITS__WAIT_SECONDS": "3600"}
_FIRST_LINE = re.compile(r"is serving on (http://\S+)")
# Generous, because sanitizer builds on a busy machine are slow.
_PATIENCE_SECONDS = 60.0
_LOG_TAIL_CHARACTERS = 4000


class ServerError(RuntimeError):
    """A process did not start or stop as it should. The message ends with its log."""


def build_folder() -> Path:
    """The CMake build folder: $RESPOOL_BUILD, or build/."""
    return ROOT / os.environ.get("RESPOOL_BUILD", "build")


def respool_binary() -> Path:
    """The program under test: $RESPOOL_BIN, or `respool` in the build folder."""
    return Path(os.environ.get("RESPOOL_BIN", build_folder() / "respool")).resolve()


def clean_env(overrides: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment without model keys or Respool settings, plus `overrides`.

    It turns the embedder off, so that results do not depend on what is installed. To have one, set
    RESPOOL_EMBEDDER to "builtin" or pass a settings file with an `[embedder]` table.
    """
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_CLEARED_PREFIXES)}
    return {**kept, "RESPOOL_EMBEDDER": "none", **_PATIENT, **(overrides or {})}


class Server:
    """A child process whose first line on stdout says "... is serving on URL".

    Entering the context starts it. Leaving stops it, and raises ServerError unless it exits with status 0,
    so a crash or a sanitizer report fails the test even when every request succeeded. `command` and `env`
    may be changed between starts. Its stderr is appended to `log_path`, or to a temporary file.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        log_path: Path | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self.env = dict(env or {})
        self.url = ""
        self._process: subprocess.Popen[bytes] | None = None
        # Holds the default log, and is the working directory so that no stray respool.toml is picked up.
        self._scratch = tempfile.TemporaryDirectory(prefix="respool-process-")
        self.log_path = log_path or Path(self._scratch.name) / "stderr.log"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        if self._process is None:
            raise ServerError("the server is not running")
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def log(self) -> str:
        """Everything written to stderr so far, across restarts."""
        return self.log_path.read_text(errors="replace")

    def start(self) -> None:
        """Starts the process and waits until it names its URL, which differs from one start to the next."""
        if self._process is not None:
            raise ServerError("the server is already running")
        with self.log_path.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                env=clean_env(self.env),
                cwd=self._scratch.name,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        line = _first_line(self._process)
        match = _FIRST_LINE.search(line)
        if match is None:
            self.kill()
            raise self._failure(f"did not start; it printed {line!r}")
        self.url = match[1]

    def stop(self, signal_number: int = signal.SIGTERM) -> None:
        """Stops the process cleanly. Does nothing if it has been stopped or killed already."""
        status = self._end(signal_number)
        if status:
            raise self._failure(f"exited with status {status}")

    def await_exit(self) -> None:
        """As `stop`, for a process that has been told to stop already. Signal 0 is no signal."""
        self.stop(0)

    def kill(self) -> None:
        """Ends the process at once, as `kill -9` does."""
        self._end(signal.SIGKILL)

    def restart(self) -> None:
        """Stops the process if it is running, then starts it again with the same command."""
        self.stop()
        self.start()

    def _end(self, signal_number: int) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with process:
            process.send_signal(signal_number)
            try:
                return process.wait(_PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                raise self._failure(f"did not end after signal {signal_number}") from None

    def _failure(self, what: str) -> ServerError:
        return ServerError(f"{' '.join(self.command)} {what}\n{self.log()[-_LOG_TAIL_CHARACTERS:]}")


def serve(
    data: Path | None = None,
    *args: str | Path,
    env: Mapping[str, str] | None = None,
    log_path: Path | None = None,
    program: Sequence[str | Path] | None = None,
) -> Server:
    """`respool serve ARGS` on a free port, keeping its state in `data`, or nowhere if that is None.

    `program` replaces the words `respool serve`, for another executable that takes `--data` and `--port`.
    For one that takes other options, build a Server from its whole command.
    """
    storage: list[str | Path] = ["--ephemeral"] if data is None else ["--data", data.resolve()]
    words = program or [respool_binary(), "serve"]
    return Server([*words, *storage, "--port", "0", *args], env=env, log_path=log_path)


def simulate_model(*args: str, log_path: Path | None = None) -> Server:
    """`respool simulate-model ARGS` on a free port. Its URL ends in /v1."""
    return Server([respool_binary(), "simulate-model", "--port", "0", *args], log_path=log_path)


def model_env(model: Server) -> dict[str, str]:
    """The environment that makes the simulator a server's default model."""
    return {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "simulated", "RESPOOL_MODEL": "simulated"}


def _first_line(process: subprocess.Popen[bytes]) -> str:
    """What the process prints up to its first newline, its exit or the deadline."""
    assert process.stdout is not None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    printed = b""
    while b"\n" not in printed:
        readable, _, _ = select.select([process.stdout], [], [], max(0.0, deadline - time.monotonic()))
        chunk = os.read(process.stdout.fileno(), 4096) if readable else b""
        if not chunk:
            break
        printed += chunk
    return printed.partition(b"\n")[0].decode(errors="replace")
