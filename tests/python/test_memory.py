"""Memory and AsyncMemory, in the Mem0 library's old and new forms. The model is the simulator."""

import asyncio
import json
import subprocess
import sys
from datetime import date

import httpx
import pytest

from respool import AsyncMemory, Memory
from respool.local import LocalServerError
from respool.mem0_config import _settings, _Table
from tests.e2e.stand_ins import ScriptedModel
from tools.servers import simulate_model

OLD_PROMPT = 'Answer with {"facts": [...]}.'


@pytest.fixture
def memory(server):
    return Memory.from_conn_string(server.url)


@pytest.fixture
def service():
    with ScriptedModel() as scripted:
        scripted.script = lambda _: json.dumps({"facts": ["Keeps bees"]})
        yield scripted


def tutorials(tmp_path, **more) -> dict:
    return {
        "version": "v1.1",
        "llm": {"provider": "openai", "config": {"model": "gpt-4o-mini"}},
        "vector_store": {
            "provider": "chroma",
            "config": {"collection_name": "chat_memory", "path": str(tmp_path / "db")},
        },
        **more,
    }


def said(reply) -> list[str]:
    return sorted(each["memory"] for each in reply["results"])


def test_the_tutorials_config_and_calls_work(tmp_path, service, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key-from-the-environment")
    config = tutorials(tmp_path, custom_prompt=OLD_PROMPT)
    with Memory.from_config(config) as memory:
        memory.add("User: I keep bees\nAssistant: Lovely", user_id="testuser")
    with Memory.from_config(config) as memory:
        assert said(memory.search("bees", user_id="testuser")) == ["Keeps bees"]
        assert said(memory.search("bees", filters={"user_id": "testuser"}, top_k=1)) == ["Keeps bees"]
        assert said(memory.search("bees", "another")) == []
    asked = service.requests[0]
    assert (asked.body["model"], asked.headers["authorization"]) == (
        "gpt-4o-mini",
        "Bearer key-from-the-environment",
    )
    assert OLD_PROMPT in asked.all_text


def test_the_llm_and_the_embedder_are_those_of_the_config(tmp_path, service):
    llm = {
        "model": "mine",
        "api_key": "llm-secret",
        "deepseek_base_url": f"{service.url}/v1",
        "temperature": 0.3,
    }
    with simulate_model() as simulator:
        embedder = {"provider": "openai", "config": {"model": "simulated", "openai_base_url": simulator.url}}
        config = tutorials(tmp_path, llm={"provider": "deepseek", "config": llm}, embedder=embedder)
        with Memory.from_config({**config, "custom_fact_extraction_prompt": OLD_PROMPT}) as memory:
            memory.add("I keep bees", user_id="u")
            assert said(memory.search("bees", user_id="u")) == ["Keeps bees"]
            with pytest.raises(LocalServerError, match="another llm or embedder"):
                Memory.from_config(tutorials(tmp_path))
        assert httpx.get(f"{simulator.url}/stats").json()["embedding_calls"] > 0
    asked = service.requests[0]
    assert (asked.body["model"], asked.body["temperature"]) == ("mine", 0.3)
    assert asked.headers["authorization"] == "Bearer llm-secret"
    assert not any(b"llm-secret" in file.read_bytes() for file in (tmp_path / "db/chat_memory").iterdir())


@pytest.mark.parametrize(
    ("llm", "sent"),
    [
        ({"model": "gpt-4o-mini"}, {"temperature": 0.1, "max_tokens": 2000}),
        ({"model": "gpt-5.1"}, {"temperature": 0.1, "max_completion_tokens": 2000}),
        ({"model": "o3-mini", "reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        ({"model": "my-deployment", "is_reasoning_model": True}, {}),
    ],
)
def test_a_reasoning_model_is_sent_only_what_it_takes(tmp_path, service, llm, sent):
    llm = {"openai_base_url": f"{service.url}/v1", "temperature": 0.1, "max_tokens": 2000, **llm}
    with Memory.from_config(tutorials(tmp_path, llm={"config": llm})) as memory:
        memory.add("I keep bees", user_id="u")
    body = service.requests[0].body
    assert {name: body[name] for name in body.keys() - {"model", "messages", "tools", "tool_choice"}} == sent


def test_services_are_where_the_librarys_variables_say(monkeypatch):
    def services(llm: dict, embedder: dict) -> tuple[dict, dict]:
        file, _ = _settings(_Table(llm, "llm."), _Table(embedder, "embedder."))
        return file["models"]["default"], file["embedder"]

    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.2")
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.3/v1")
    monkeypatch.setenv("OPENROUTER_API_KEY", "key")
    monkeypatch.setenv("OPENROUTER_API_BASE", "http://127.0.0.4/v1")
    llm, _ = services({"config": {"model": "gpt-4o"}}, {"provider": "ollama"})
    assert llm["base_url"] == "https://api.openai.com/v1"
    llm, embedder = services({"config": {"model": "openai/gpt-4o"}}, {"config": {"embedding_dims": 256}})
    assert (llm["base_url"], embedder["base_url"]) == ("http://127.0.0.4/v1", "http://127.0.0.3/v1")
    assert embedder["dimensions"] == 256
    own = {"openai_base_url": "http://127.0.0.5/v1"}
    llm, embedder = services({"config": own}, {"provider": "ollama", "config": {"embedding_dims": 512}})
    assert (llm["base_url"], llm["api_key_env"]) == ("http://127.0.0.5/v1", "")
    assert (embedder["base_url"], "dimensions" in embedder) == ("http://127.0.0.2:11434/v1", False)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"llm": {"provider": "aws_bedrock"}}, "llm.provider 'aws_bedrock'"),
        ({"llm": {"config": {"enable_vision": True}}}, "llm.config.enable_vision"),
        ({"embedder": {"provider": "huggingface"}}, "embedder.provider 'huggingface'"),
        ({"vector_store": {"provider": "qdrant", "config": {"host": "db"}}}, "vector_store.config.host"),
        ({"vector_store": {"provider": "respool", "config": {"url": "http://127.0.0.1:1"}}}, "llm.provider"),
        ({"reranker": {"provider": "cohere"}}, "reranker"),
        ({"version": "v1.0"}, "version"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, change, name):
    with pytest.raises(ValueError, match=name):
        Memory.from_config(tutorials(tmp_path, **change))
    assert list(tmp_path.iterdir()) == []


def test_a_memory_is_added_updated_and_deleted(memory):
    (added,) = memory.add("Uses a red mug", user_id="u", metadata={"shelf": "B"}, infer=False)["results"]
    memory.update(added["id"], "Uses a green mug")
    memory.update(added["id"], data="Uses a blue mug", expiration_date=date(2999, 1, 1))
    found = memory.get(added["id"])
    assert (found["memory"], found["metadata"], found["user_id"]) == ("Uses a blue mug", {"shelf": "B"}, "u")
    memory.delete(added["id"])
    assert [each["event"] for each in memory.history(added["id"])] == ["ADD", "UPDATE", "UPDATE", "DELETE"]
    assert (memory.get(added["id"]), memory.get("a/../b"), memory.history("unknown")) == (None, None, [])
    with pytest.raises(ValueError, match=added["id"]):
        memory.delete(added["id"])


def test_bare_keys_of_a_filter_are_metadata(memory):
    for level in (1, 5, 9):
        memory.add(f"Level {level}", user_id="u", metadata={"level": level}, infer=False)
    for filters, levels in [
        ({"level": 5}, [5]),
        ({"level": {"gte": 3, "lte": 7}}, [5]),
        ({"level": {"nin": [1], "lt": 9}}, [5]),
        ({"OR": [{"level": 1}, {"level": {"gt": 5}}]}, [1, 9]),
    ]:
        assert said(memory.get_all(user_id="u", filters=filters)) == [f"Level {level}" for level in levels]


def test_listing_and_deleting_need_a_scope(memory):
    for first in (0, 600):
        notes = [{"role": "user", "content": f"Note {n}"} for n in range(first, first + 600)]
        memory.add(notes, user_id="u1", infer=False)
    memory.add("Theirs", agent_id="helper", infer=False)
    assert len(set(said(memory.get_all(user_id="u1")))) == 1200
    assert len(said(memory.get_all(filters={"user_id": "u1"}, top_k=7))) == 7
    for call in (memory.get_all, memory.delete_all, lambda: memory.delete_all(user_id="*")):
        with pytest.raises(ValueError, match=r"user_id|everyone"):
            call()
    memory.delete_all(user_id="u1")
    assert (said(memory.get_all(user_id="u1")), said(memory.get_all(agent_id="helper"))) == ([], ["Theirs"])
    memory.reset()
    assert said(memory.get_all(agent_id="helper")) == []


def test_memories_are_imported_from_get_all(memory, tmp_path):
    memory.add("Keeps bees", user_id="u", infer=False)
    with Memory.local(tmp_path / "other") as other:
        other.import_memories(memory.get_all(user_id="u"))
        assert said(other.search("bees", user_id="u")) == ["Keeps bees"]


def test_relations_are_imported_and_listed_among_any_number_of_memories(memory):
    notes = [{"id": f"m{n}", "memory": f"Note {n}", "user_id": "u"} for n in range(1001)]
    relation = {"source": "u", "relationship": "keeps", "target": "bees"}
    with pytest.warns(UserWarning, match="holds more"):
        memory.import_memories({"results": notes, "relations": [relation], "next": "?page=2"})
    listed = memory.get_all(user_id="u")
    assert (len(listed["results"]), [each["target"] for each in listed["relations"]]) == (1002, ["bees"])


def test_async_memory_uses_the_server_in_the_environment(server, memory, monkeypatch):
    monkeypatch.setenv("RESPOOL_URL", server.url)

    async def use():
        awaited = await AsyncMemory.from_config({})
        await asyncio.gather(*(awaited.add(f"Fact {n}", user_id="u", infer=False) for n in range(3)))
        return await AsyncMemory().get("unknown")

    assert asyncio.run(use()) is None
    assert said(memory.get_all(user_id="u")) == ["Fact 0", "Fact 1", "Fact 2"]


def test_memory_does_not_load_langgraph():
    check = "from respool import Memory; import sys; sys.exit(any(m.startswith('lang') for m in sys.modules))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
