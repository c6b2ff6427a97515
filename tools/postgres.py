"""A throw-away PostgreSQL, for tests and benchmarks."""

import os
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Self

import psycopg
from psycopg.conninfo import make_conninfo

from tools.servers import ServerError

# As durable as Respool, and otherwise tuned for speed. The only way in is a Unix socket in a private folder,
# which is faster than loopback and needs no password.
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
SOCKET_NAME = ".s.PGSQL.5432"

# PostgreSQL refuses to run as root.
_ACCOUNT = "postgres" if os.geteuid() == 0 else None


class Postgres:
    """Entering the context makes and starts it in `folder`, which its own account must be able to reach."""

    def __init__(self, folder: Path, programs: Path | None = None) -> None:
        self.folder = folder
        self._programs = programs or _debian_programs()

    def __enter__(self) -> Self:
        if _ACCOUNT:
            shutil.chown(self.folder, _ACCOUNT)
        options = ["--username=bench", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        _run(self._programs / "initdb", "-D", self.folder, *options)
        with (self.folder / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS.format(folder=self.folder))
        self._control("start")
        return self

    def __exit__(self, *_: object) -> None:
        self._control("stop", "--mode=fast")
        shutil.rmtree(self.folder)

    def restart(self, mode: str) -> None:
        """The mode "fast" is an orderly stop, and "immediate" a crash."""
        self._control("restart", f"--mode={mode}")

    def address(self, database: str = "postgres") -> str:
        return make_conninfo(host=str(self.folder), port=5432, user="bench", dbname=database)

    def new_database(self) -> str:
        """Its address."""
        name = f"test_{uuid.uuid4().hex}"
        run_sql(self.address(), f"CREATE DATABASE {name}")
        return self.address(name)

    def _control(self, *arguments: str) -> None:
        _run(self._programs / "pg_ctl", *arguments, "-D", self.folder, "--log", self.folder / "log")


def run_sql(address: str, statement: str) -> list[tuple[object, ...]]:
    with psycopg.connect(address, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def version() -> str:
    return _run(_debian_programs() / "postgres", "--version").split()[2]


def _debian_programs() -> Path:
    # Debian keeps the server's programs off the PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not installed:
        raise ServerError("PostgreSQL is not installed; ./dev test and ./dev bench install it")
    return installed[-1].parent


def _run(program: Path, *arguments: str | Path) -> str:
    command = [program, *arguments]
    done = subprocess.run(command, user=_ACCOUNT, group=_ACCOUNT, cwd="/", capture_output=True, text=True)
    if done.returncode != 0:
        raise ServerError(f"{program} failed: {done.stdout}{done.stderr}")
    return done.stdout
