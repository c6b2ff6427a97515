import pytest

from tests.e2e.conftest import api, data, keep_traffic_local, model, start  # noqa: F401
from tests.faults.disk import Disk


@pytest.fixture
def disk(tmp_path, data) -> Disk:  # noqa: F811
    return Disk(tmp_path / "disk", data)
