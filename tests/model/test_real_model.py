"""Respool with a real model, behind a server that we did not write: `./dev model ./dev test tests/model`.

The model is tiny. These tests show that the parts fit together, and say nothing about quality.
"""

import json
import os

import pytest
from pydantic import BaseModel

from tests.e2e.api import Api, as_user, saying
from tests.e2e.command import respool
from tools.servers import serve

SLOW_MODEL_SECONDS = 900


@pytest.fixture
def model_env() -> dict[str, str]:
    return {name: os.environ[name] for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "RESPOOL_MODEL")}


def test_chat_holds_a_conversation_across_processes(tmp_path, model_env):
    def chat(line: str, *options: str) -> str:
        where = ["--data", tmp_path / "data", "--thread", "t"]
        printed = respool("chat", *where, *options, stdin=line, env=model_env, timeout=SLOW_MODEL_SECONDS)
        print(f"> {line}\n{printed}")
        return printed

    lines = ["Hello! My name is Marisol and my cat is called Biscuit.", "What is my cat called?"]
    replies = [chat(line) for line in lines]

    # The second process can have the name only from the stored thread.
    assert "biscuit" in replies[1].lower()
    stored = [json.loads(line) for line in chat("/history", "--json").splitlines()]
    assert [message["content"] for message in stored[::2]] == lines
    assert [message["content"].strip() for message in stored[1::2]] == [reply.strip() for reply in replies]


class UserProfile(BaseModel, extra="forbid", strict=True):
    """The `profile` graph's schema again, so that Respool is not its own judge."""

    user_name: str | None = None
    user_location: str | None = None
    interests: list[str] | None = None


def test_the_profile_graph_stores_a_valid_profile_or_says_why_not(tmp_path, model_env):
    settings = tmp_path / "respool.toml"
    settings.write_text("[models.default]\nextra_body = { max_tokens = 80, temperature = 0 }\n")
    home = ["memory", "marisol"]

    with serve(tmp_path / "data", "--config", settings, env=model_env) as server, Api(server) as api:
        for line in [
            "Hi! I am Marisol, I live in Seville and I love cycling.",
            "I have just moved to Bilbao.",
        ]:
            before = api.item(home, "user_memory")
            run = {"assistant_id": "profile", "input": saying(line), "config": as_user("marisol")}
            path = "/threads/t/runs/wait"
            state = api.call("POST", path, {**run, "if_not_exists": "create"}, timeout=SLOW_MODEL_SECONDS)
            job = api.call("POST", "/respool/jobs/search", {"namespace": home})["jobs"][0]
            after = api.item(home, "user_memory")
            print(f"> {line}\n{api.texts('t')[-1]}\njob: {job}\nprofile: {after}")

            assert job["status"] == ("failed" if "__error__" in state else "succeeded")
            assert 1 <= job["usage"]["model_calls"] <= 3
            if job["status"] == "failed":
                assert job["error"]["code"] == "extraction_failed"
                assert after == before
            UserProfile.model_validate(after or {})
