"""Respool with a real model, behind a server that we did not write: `./dev model ./dev test tests/model`.

The model is tiny. These tests show that the parts fit together, and say nothing about quality.
"""

import json
import os

import pytest

from tests.e2e.command import respool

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
