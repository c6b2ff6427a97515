"""The pages that a newcomer follows do what they say, with real servers and a scripted model."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from tests.manual.pages import Block
from tests.manual.reader import Reader
from tools.servers import model_env, simulate_model


@pytest.fixture(scope="module")
def simulator():
    with simulate_model("--replies", str(Path(__file__).with_name("replies.json"))) as running:
        yield running


@pytest.fixture
def reader(tmp_path, simulator, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with ExitStack() as running:
        yield Reader(tmp_path, model_env(simulator), running)


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_a_readme_chats_and_saves_a_python_graph(reader, page):
    reader.follow(page)
    assert any("Noted." in printed for printed in reader.printed)
    reader.take(Block("sh", "respool history 1\n", None))
    assert "ai:" in reader.printed[-1]


def test_the_quick_start(reader):
    reader.follow("docs/quick-start.md")
    assert all(f"ai: Book {city}" in reader.printed[0] for city in ("Rome", "Oslo"))


def test_a_langgraph_thread_goes_on_after_the_move(reader):
    builder = StateGraph(MessagesState).add_node("count", lambda _: {"messages": [("ai", "Message 1")]})
    with SqliteSaver.from_conn_string(str(reader.folder / "checkpoints.sqlite")) as saver:
        graph = builder.add_edge(START, "count").compile(saver)
        graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "1"}})

    reader.follow("docs/from-langgraph.md")
    assert "Message 5\n" in reader.printed


def test_a_mem0_memory_is_updated_after_the_move(reader, simulator):
    from mem0 import Memory  # only once tests/conftest.py has switched its telemetry off

    service = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": simulator.url}}
    place = {"collection_name": "chat", "path": str(reader.folder / "db"), "on_disk": True}
    embedder = {**service, "config": {**service["config"], "embedding_dims": 1536}}
    old = Memory.from_config(
        {"llm": service, "embedder": embedder, "vector_store": {"provider": "qdrant", "config": place}}
    )
    old.add("Lives in Turin", user_id="ada", infer=False)
    old.vector_store.client.close()

    reader.follow("docs/from-mem0.md")
    assert reader.printed[-1] == "['Lives in Oslo']\n"


def test_a_trustcall_document_is_patched_after_the_move(reader):
    reader.follow("docs/from-trustcall.md")
    assert "Oslo" in reader.printed[-1]


def test_the_debugging_guide_leads_from_the_complaint_to_the_proven_fix(reader):
    reader.follow("docs/debugging.md")
    assert 'failures="1"' in (reader.folder / "replay.xml").read_text()


def test_a_failing_command_or_other_output_than_is_shown_is_noticed(reader):
    with pytest.raises(AssertionError, match="no data folder"):
        reader.take(Block("sh", "respool history 1 | cat\necho done\n", None))
    reader.take(Block("sh", "echo one\n", None))
    with pytest.raises(AssertionError, match="is shown for"):
        reader.take(Block("text", "two\n", None))
