"""A project whose interpreter has LangGraph and nothing else."""

import json
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.e2e.api import texts

AGENT = """
from langgraph.graph import START, MessagesState, StateGraph

def remember(state, *, store):
    store.put(("notes",), "last", {"text": state["messages"][-1].text})
    return {"messages": [("ai", store.get(("notes",), "last").value["text"].upper())]}

graph = StateGraph(MessagesState).add_node(remember).add_edge(START, "remember").compile()
"""


def installed_with(name: str) -> set[str]:
    needs = map(Requirement, distribution(name).requires or ())
    names = [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return {name}.union(*map(installed_with, names))


def make_environment(folder: Path, package: str) -> None:
    """A virtual environment of links to this one's `package` and to what that requires."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    entries = {file.parts[0] for name in installed_with(package) for file in distribution(name).files}
    for entry in entries - {"..", "__pycache__"}:
        (site / entry).symlink_to(Path(sysconfig.get_path("purelib")) / entry)


def test_a_project_needs_only_langgraph(start, tmp_path):
    project = tmp_path / "plain"
    make_environment(project / ".venv", "langgraph")
    (project / "agent.py").write_text(AGENT)
    settings = {"dependencies": ["."], "graphs": {"agent": "./agent.py:graph"}}
    (project / "langgraph.json").write_text(json.dumps(settings))

    api = start("--project", project, "--workers", "1")
    assert texts(api.say("thread", "hello", "agent")) == ["hello", "HELLO"]
