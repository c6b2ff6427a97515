"""Each kind of file that users bring gives the same result however it was saved, or a clear error."""

import json
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.e2e.command import complaint_of, respool
from tests.e2e.stand_ins import ToolCall
from tests.e2e.waiting import PATIENCE_SECONDS
from tools.servers import ServerError, clean_env, respool_binary

SAID = "你好, Zoë"
GRAPH = f'''name = "greeter"
start = "greet"
[channels]
messages = "messages"
[nodes.greet]
kind = "set"
values.messages = """
{SAID}
"""
'''
PROJECT_GRAPH = """
import os
from langgraph.graph import START, MessagesState, StateGraph

graph = StateGraph(MessagesState).add_node("say", lambda _: {"messages": [os.environ["SAID"]]})
graph.add_edge(START, "say")
"""
SCHEMA = {"title": "Note", "type": "object", "properties": {"text": {"type": "string", "description": SAID}}}
MEMORIES = [{"id": f"m{n}", "memory": text, "user_id": "ada"} for n, text in enumerate(["Hi", SAID])]


def pretty(value) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def json_lines(*values) -> str:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


class Kinds:
    """Each method saves a file of its kind, gives it to `respool`, and returns text that must hold SAID."""

    def __init__(self, folder: Path, encode, model, start) -> None:
        self._folder, self._encode, self._model, self._start = folder, encode, model, start

    def _save(self, name: str, text: str) -> Path:
        file = self._folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self._encode(text))
        return file

    def _chat_with(self, graph: Path) -> str:
        printed = respool("chat", "--graphs", graph.parent, "--graph", "greeter", "--json", stdin="Hi\n")
        assert "\\r" not in printed
        return printed

    def _extract(self, *words: str | Path) -> str:
        self._model.answer_in_turn(ToolCall("Note", {"text": "noted"}))
        respool("extract", *words, env=self._model.env)
        return pretty(self._model.requests[0].body)

    def _load(self, *words: str | Path) -> str:
        respool("load", "--url", self._start().server.url, "--yes", *words)
        return pretty([asked.turns for asked in self._model.requests])

    def _import_memories(self, file: Path) -> str:
        where = "--data", self._folder / "数据"
        respool("import", file, *where)
        return respool("memory", "list", "--user", "ada", *where)

    def graph_in_toml(self) -> str:
        return self._chat_with(self._save("问候.toml", GRAPH))

    def graph_in_json(self) -> str:
        return self._chat_with(self._save("问候.json", pretty(tomllib.loads(GRAPH))))

    def settings(self) -> str:
        self._save("笔记.json", pretty(SCHEMA))
        file = self._save("设置.toml", '[extractors.note]\nschema = "笔记.json"\n')
        return self._extract("--config", file, "--extractor", "note", "Hi")

    def schema(self) -> str:
        return self._extract("--schema", self._save("笔记.json", pretty(SCHEMA)), "Hi")

    def conversation_to_extract_from(self) -> str:
        file = self._save("对话.json", pretty([{"role": "user", "content": SAID}]))
        (self._folder / "note.json").write_text('{"title": "Note", "type": "object"}')
        return self._extract("--schema", self._folder / "note.json", "--messages", file)

    def conversations_to_play(self) -> str:
        file = self._save("对话.jsonl", json_lines({"messages": ["Hi"]}, {"messages": [SAID]}))
        return self._load("--graph", "chatbot", "--conversations", file)

    def load_scenario(self) -> str:
        mix = f'[[mix]]\naction = "chat"\ngraph = "chatbot"\ninput.messages = ["{SAID}"]\n'
        return self._load("--scenario", self._save("场景.toml", f"users = 1\nturns = 1\n{mix}"))

    def thread_export(self) -> str:
        url = self._start().server.url
        respool("chat", "--url", url, "--graph", "echo", "--thread", "old", stdin=SAID)
        file = self._save("导出.jsonl", respool("export", "old", "--url", url))
        assert respool("replay", file).startswith("identical")
        respool("import", file, "--thread", "new", "--url", url)
        return respool("history", "new", "--url", url)

    def mem0_memories(self) -> str:
        return self._import_memories(self._save("记忆.json", pretty({"results": MEMORIES})))

    def mem0_memories_on_lines(self) -> str:
        return self._import_memories(self._save("记忆.jsonl", json_lines(*MEMORIES)))

    def project(self) -> str:
        self._save("变量.env", f"SAID={SAID}\nOTHER=1\n")
        self._save("langgraph.json", pretty({"graphs": {"agent": "./图.py:graph"}, "env": "变量.env"}))
        (self._folder / "图.py").write_text(PROJECT_GRAPH)
        api = self._start("--project", self._folder, "--python", sys.executable, "--workers", "1")
        said = api.run(None, "agent", input={"messages": []})["messages"][0]["content"]
        assert said == SAID
        return said


KINDS = [name for name in vars(Kinds) if not name.startswith("_")]


@pytest.fixture
def saved(tmp_path, model, start):
    return lambda encode: Kinds(tmp_path / "我的 Données", encode, model, start)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bom_crlf_blank_lines_and_non_ascii_names_change_nothing(saved, kind):
    kinds = saved(lambda text: f"\n{text}\n".replace("\n", "\r\n \r\n").encode("utf-8-sig"))
    assert SAID in getattr(kinds, kind)()


@pytest.mark.parametrize("kind", ["conversations_to_play", "thread_export", "mem0_memories_on_lines"])
def test_json_lines_may_end_in_cr_alone(saved, kind):
    kinds = saved(lambda text: text.replace("\n", "\r").encode())
    assert SAID in getattr(kinds, kind)()


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
@pytest.mark.parametrize("kind", KINDS)
def test_another_encoding_is_refused_with_the_file_and_the_cause(saved, kind, encoding):
    kinds = saved(lambda text: text.encode(encoding))
    with pytest.raises((AssertionError, ServerError), match=r"Données/\S+ .*not (valid )?UTF-8"):
        getattr(kinds, kind)()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"users": 1,\n}', "line 2, column 1: a comma cannot come before a closing bracket"),
        ('// mine\n{"users": 1}', "no comments"),
        ('```json\n{"users": 1}\n```', "Markdown fence"),
        ("{'users': 1}", "double quotes"),
        ('{"think": NaN}', "no NaN"),
        ('{"think": -Infinity}', "or Infinity"),
        (" \n", "it is empty"),
        ("{}", "the scenario is empty"),
    ],
)
def test_a_slip_in_typed_json_is_named(tmp_path, text, cause):
    (tmp_path / "scenario.json").write_text(text)
    assert cause in complaint_of("load", "--scenario", tmp_path / "scenario.json")


def test_conversations_in_one_list_are_told_the_layout(tmp_path):
    (tmp_path / "all.json").write_text(pretty([{"messages": ["Hi"]}]))
    assert "on each line" in complaint_of("load", "--conversations", tmp_path / "all.json")


def test_a_file_can_come_through_a_socket_as_node_gives_it(data):
    sender, stdin = socket.socketpair()
    with sender:
        sender.sendall(json_lines({"id": "m", "memory": SAID, "user_id": "ada"}).encode())
    with stdin:
        command = [respool_binary(), "import", "-", "--data", data]
        subprocess.run(
            command, stdin=stdin, env=clean_env(), cwd=data.parent, check=True, timeout=PATIENCE_SECONDS
        )
    assert SAID in respool("memory", "list", "--user", "ada", "--data", data)


def test_a_memory_from_standard_input_loses_its_bom(data):
    where = "--user", "ada", "--data", data
    respool("memory", "add", "-", "--verbatim", *where, stdin=f"\ufeff{SAID}")
    assert json.loads(respool("memory", "list", "--json", *where))["memory"] == SAID
