import json
import sys
from pathlib import Path

import pytest

from tools.servers import ServerError

GUARDED = Path(__file__).parent / "guarded"
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    seen: object

def graph_of(node):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile()

graph = graph_of(lambda state: {"seen": "plain"})
"""


def hosting(folder: Path) -> tuple:
    return "--project", folder, "--python", sys.executable, "--workers", "1"


@pytest.fixture
def project(tmp_path):
    """Writes a project of these files, whose langgraph.json has one graph and `settings`."""

    def write(settings: dict, files: dict[str, str] | None = None) -> tuple:
        config = json.dumps({"graphs": {"plain": "./plain.py:graph"}, **settings}, indent=2)
        for name, text in {"langgraph.json": config, "plain.py": GRAPH, **(files or {})}.items():
            file = tmp_path / "project" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        return hosting(tmp_path / "project")

    return write


@pytest.fixture
def refusal(start, project):
    """What a server says that will not start with such a project."""

    def refusal(settings: dict, files: dict[str, str] | None = None, /, **options) -> str:
        with pytest.raises(ServerError, match="did not start") as failure:
            start(*project(settings, files), **options)
        return str(failure.value)

    return refusal
