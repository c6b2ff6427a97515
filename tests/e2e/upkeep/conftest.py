import pytest

from tests.e2e.upkeep.people import GRAPHS, repeat_the_secret


@pytest.fixture
def api(start, model):
    model.script = repeat_the_secret
    return start("--graphs", GRAPHS)
