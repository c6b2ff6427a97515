import os
import tempfile
from pathlib import Path

import pytest

from tests.e2e.stand_ins import ScriptedModel, SearchStandIn

_MEM0_FOLDER = tempfile.TemporaryDirectory(prefix="respool-mem0-")


def pytest_configure() -> None:
    # Mem0 reads these when it is imported. Otherwise it reports to its makers, and writes in the home folder.
    os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=_MEM0_FOLDER.name)


def pytest_unconfigure() -> None:
    _MEM0_FOLDER.cleanup()


@pytest.fixture
def data(tmp_path) -> Path:
    return tmp_path / "data"


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def search():
    with SearchStandIn() as stand_in:
        yield stand_in
