"""A PostgreSQL that does not wait for the disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.postgres import Postgres, run_sql


@contextmanager
def unsynced_postgres(folder: Path) -> Iterator[Postgres]:
    """Otherwise a disk that stalls for a lease's length ends every lease. Only a power cut could tell."""
    with Postgres(folder) as postgres:
        run_sql(postgres.address(), "ALTER SYSTEM SET fsync = off")
        run_sql(postgres.address(), "SELECT pg_reload_conf()")
        yield postgres
