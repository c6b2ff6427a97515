"""The other servers that host a LangGraph project, each in its fastest set-up, with telemetry off."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from psycopg.conninfo import conninfo_to_dict

from bench.peer.postgres import postgres
from bench.plan import Plan, require
from tools import ROOT

NO_HOSTS = "the peer was NOT MEASURED, as it could not be installed with micromamba and pip."

_PREFIX = Path(os.environ.get("RESPOOL_BENCH_HOSTS", ROOT / ".cache/hosts"))
_SECONDS_TO_START = 120
_QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LOG_LEVEL": "ERROR",
}


def install() -> bool:
    """Aegra needs a newer Python than Debian 12's, so they have one of their own from conda-forge."""
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(_PREFIX), "-c", "conda-forge"]
    pip = [str(_PREFIX / "bin/pip"), "install", "--quiet", "-r", str(ROOT / "requirements/hosts.txt")]
    try:
        if not _PREFIX.exists():
            subprocess.run([*create, "python=3.12", "pip"], stdout=sys.stderr, check=True)
        subprocess.run(pip, stdout=sys.stderr, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        print(f"{error}\nRespool is measured alone: {NO_HOSTS}", file=sys.stderr)
        return False
    return True


@contextmanager
def langgraph_dev(plan: Plan, project: Path, clients: int) -> Iterator[str]:
    """It keeps its state in memory, so unlike the others it syncs nothing."""
    words = ["langgraph", "dev", "--no-browser", "--no-reload", "--allow-blocking"]
    words += ["--server-log-level", "ERROR"]
    with _serving([*words, "--n-jobs-per-worker", str(clients)], project, {}) as url:
        yield url


@contextmanager
def aegra(plan: Plan, project: Path, clients: int) -> Iterator[str]:
    """With a process for each core. A run's stream needs no Redis, as it is read where the run was made."""
    with postgres(plan) as address:
        (project / "aegra.json").write_text((project / "langgraph.json").read_text())
        env = {
            "DATABASE_URL": f"postgresql://bench@/postgres?host={conninfo_to_dict(address)['host']}",
            "AEGRA_CONFIG": "aegra.json",
            "ENV_MODE": "PRODUCTION",
            "SQLALCHEMY_POOL_SIZE": str(clients),
            "SQLALCHEMY_MAX_OVERFLOW": "8",
        }
        words = ["uvicorn", "aegra_api.main:app", "--no-access-log", "--log-level", "error"]
        words += ["--timeout-worker-healthcheck", "300"]  # or it kills a process that is merely busy
        with _serving(words, project, env):
            pass  # one process makes the tables, which several would race to do
        with _serving([*words, "--workers", str(min(2, len(os.sched_getaffinity(0))))], project, env) as url:
            yield url


@contextmanager
def _serving(words: list[str], project: Path, env: Mapping[str, str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", project / "server.log"
    command = [str(_PREFIX / "bin" / words[0]), *words[1:], "--host", "127.0.0.1", "--port", str(port)]
    # None of this process's variables, which may hold keys that would turn telemetry on.
    variables = {"PATH": str(_PREFIX / "bin"), "HOME": str(project), **_QUIET, **env}
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=project, env=variables, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _has_assistants(url):
                is_starting = process.poll() is None and time.monotonic() < deadline
                require(is_starting, f"{words[0]} did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.2)
            yield url
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _has_assistants(url: str) -> bool:
    try:
        reply = httpx.post(f"{url}/assistants/search", json={}, trust_env=False, verify=False)
    except httpx.TransportError:
        return False
    return reply.is_success and bool(reply.json())
