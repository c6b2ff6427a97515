"""A throw-away PostgreSQL with LangGraph's tables. It runs only while the peer is being measured."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

from bench.machine import MEGABYTE
from bench.plan import Plan
from tools.postgres import Postgres

NO_PGVECTOR = "the peer was NOT MEASURED, as pgvector could not be fetched from conda-forge with micromamba."
_CONDA_PACKAGES = ["postgresql=18", "pgvector=0.8"]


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
    with Postgres(plan.new_folder(), programs) as server:
        yield with_langgraph_tables(server)


def with_langgraph_tables(server: Postgres) -> str:
    with PostgresSaver.from_conn_string(server.address()) as saver:
        saver.setup()
    return server.address()


def table_megabytes(address: str) -> float:
    """The database's tables with their indexes. The write-ahead log and the catalogue are not counted."""
    query = "SELECT pg_total_relation_size(relid) FROM pg_stat_user_tables"
    with psycopg.connect(address) as connection:
        return sum(int(size) for (size,) in connection.execute(query)) / MEGABYTE
