"""A throw-away PostgreSQL with LangGraph's tables. It runs only while the peer is being measured."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.conninfo import make_conninfo

from bench.machine import MEGABYTE
from bench.plan import Plan, require

# As durable as Respool, and otherwise tuned in the peer's favour. The only way in is a Unix socket in a
# private folder, which is faster than loopback and needs no password.
_SETTINGS = """
fsync = on
synchronous_commit = on
listen_addresses = ''
unix_socket_directories = '{folder}'
port = 5432
max_connections = 200
shared_buffers = 512MB
max_wal_size = 4GB
jit = off
"""

# PostgreSQL refuses to run as root.
_ACCOUNT = "postgres" if os.geteuid() == 0 else None


NO_PGVECTOR = "the peer was NOT MEASURED, as pgvector could not be fetched from conda-forge with micromamba."
_CONDA_PACKAGES = ["postgresql=18", "pgvector=0.8"]


def version() -> str:
    return _run(_debian_programs() / "postgres", "--version").split()[2]


def with_pgvector(plan: Plan) -> Path | None:
    """The programs of a PostgreSQL that has pgvector, which Debian 12's lacks; None if it cannot be had."""
    # In the plan's folder, where PostgreSQL's own account can read it. micromamba keeps the downloads.
    prefix = plan.folder / "pgvector"
    command: list[str | Path] = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
    try:
        if not (prefix / "bin").exists():
            subprocess.run([*command, "-c", "conda-forge", *_CONDA_PACKAGES], stdout=sys.stderr, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        print(f"{error}\nRespool is measured alone: {NO_PGVECTOR}", file=sys.stderr)
        return None
    return prefix / "bin"


@contextmanager
def postgres(plan: Plan, programs: Path | None = None) -> Iterator[str]:
    """Starts a new cluster, by default with Debian's programs, and gives its connection string."""
    programs = programs or _debian_programs()
    folder = plan.new_folder()
    if _ACCOUNT:
        shutil.chown(folder, _ACCOUNT)
    _run(
        programs / "initdb",
        "-D",
        folder,
        "--username=bench",
        "--auth=trust",
        "--encoding=UTF8",
        "--no-locale",
    )
    with (folder / "postgresql.conf").open("a") as settings:
        settings.write(_SETTINGS.format(folder=folder))
    _run(programs / "pg_ctl", "start", "-D", folder, "--log", folder / "log")
    try:
        address = make_conninfo(host=str(folder), port=5432, user="bench", dbname="postgres")
        with PostgresSaver.from_conn_string(address) as saver:
            saver.setup()
        yield address
    finally:
        _run(programs / "pg_ctl", "stop", "-D", folder, "--mode=fast")
        shutil.rmtree(folder)


def table_megabytes(address: str) -> float:
    """LangGraph's tables with their indexes. The write-ahead log and the catalogue are not counted."""
    query = "SELECT pg_total_relation_size(relid) FROM pg_stat_user_tables"
    with psycopg.connect(address) as connection:
        return sum(int(size) for (size,) in connection.execute(query)) / MEGABYTE


def _debian_programs() -> Path:
    # Debian keeps the server's programs off the PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    require(bool(installed), "PostgreSQL is not installed; ./dev bench installs it")
    return installed[-1].parent


def _run(program: Path, *arguments: str | Path) -> str:
    command = [program, *arguments]
    done = subprocess.run(command, user=_ACCOUNT, group=_ACCOUNT, cwd="/", capture_output=True, text=True)
    require(done.returncode == 0, f"{program} failed: {done.stdout}{done.stderr}")
    return done.stdout
