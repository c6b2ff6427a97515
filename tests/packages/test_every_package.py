"""What holds for the wheel, the tarball and `cmake --install` alike."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.api import Api, id_of
from tests.e2e.command import respool
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.hosted.hosting import hosting
from tests.e2e.test_chatbot import SAID, Chatbot, conversation, request_for
from tools import ROOT

WHERE_GRAPH = """
from typing import TypedDict

import respool
from langgraph.graph import START, StateGraph

class State(TypedDict):
    file: str

graph = StateGraph(State).add_node("where", lambda _: {"file": respool.__file__}).add_edge(START, "where")
"""


@pytest.mark.parametrize("graph", ["chatbot", "string_chatbot"])
def test_a_thread_remembers_across_a_restart_and_can_be_undone(package, graph, model, data, tmp_path):
    graphs = tmp_path / "graphs"
    graphs.mkdir()
    shutil.copy(EXAMPLE_GRAPHS / "string_chatbot.toml", graphs)

    with package.serve(data, "--graphs", graphs, env=model.env) as server, Api(server) as api:
        bot = Chatbot(api, graph)
        for text in SAID:
            bot.say("user-abc", text)
        history = api.history("user-abc")
        server.restart()

        assert [state["metadata"]["step"] for state in history] == list(range(10, -2, -1))
        assert bot.texts(history[0]) == conversation(SAID)
        assert api.history("user-abc") == history
        assert [api.state("user-abc", id_of(state)) for state in history] == history
        bot.say("lisi", "我叫什么名字？")
        bot.say("user-abc", "我喜欢莫扎特", checkpoint_id=id_of(history[6]))

    assert [request.turns for request in model.requests] == [
        *(request_for(SAID[:turns]) for turns in (1, 2, 3, 4)),
        [("user", "我叫什么名字？")],
        request_for([*SAID[:2], "我喜欢莫扎特"]),
    ]


def test_a_python_project_is_hosted_by_the_workers_that_came_with_the_server(package, tmp_path):
    (tmp_path / "agent.py").write_text(WHERE_GRAPH)
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": {"where": "./agent.py:graph"}}))

    with (
        package.serve(None, *hosting(tmp_path), env={"LANGSMITH_TRACING": "false"}) as server,
        Api(server) as api,
    ):
        file = api.run("thread", "where", input={"file": ""})["file"]

    assert Path(file).is_relative_to(package.prefix)


def test_it_has_the_version_and_the_licence(package):
    assert package.run("--version") == respool("--version")
    assert [file.read_text() for file in package.prefix.rglob("LICENSE")] == [(ROOT / "LICENSE").read_text()]
