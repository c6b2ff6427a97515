import pytest

from tests.e2e.conftest import api, keep_traffic_local, runner, start  # noqa: F401
from tests.faults.disk import Disk


@pytest.fixture
def disk(tmp_path, data) -> Disk:
    return Disk(tmp_path / "disk", data)
