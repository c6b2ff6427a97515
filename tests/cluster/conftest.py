import tempfile
from pathlib import Path

import pytest

from bench.plan import Plan
from tests.cluster.unsynced import unsynced_postgres


@pytest.fixture(scope="module")
def plan():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # for PostgreSQL's own account
        yield Plan(Path(folder), quick=True)


@pytest.fixture(scope="module")
def postgres(plan):
    with unsynced_postgres(plan.new_folder()) as running:
        yield running


@pytest.fixture
def database(postgres) -> str:
    return postgres.new_database()
