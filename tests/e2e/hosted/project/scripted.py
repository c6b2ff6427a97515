"""A client of the tests' scripted model. It stands in for ChatOpenAI, which takes seconds to import."""

import json
import os

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import agenerate_from_stream
from langchain_core.messages import AIMessageChunk, convert_to_openai_messages
from langchain_core.outputs import ChatGenerationChunk


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, *_, **__):
        raise NotImplementedError

    async def _agenerate(self, messages, stop=None, run_manager=None, **_):
        return await agenerate_from_stream(self._astream(messages))

    async def _astream(self, messages, stop=None, run_manager=None, **_):
        body = {"messages": convert_to_openai_messages(messages), "stream": True}
        async with (
            httpx.AsyncClient(verify=False, trust_env=False, timeout=None) as client,
            client.stream("POST", f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body) as reply,
        ):
            if reply.is_error:
                raise RuntimeError(json.loads(await reply.aread())["error"]["message"])
            async for line in reply.aiter_lines():
                if line.startswith("data: {") and (delta := json.loads(line[6:])["choices"][0]["delta"]):
                    yield ChatGenerationChunk(message=_chunk(delta))


def _chunk(delta):
    calls = [
        {
            "index": call["index"],
            "id": call.get("id"),
            "name": call["function"].get("name"),
            "args": call["function"]["arguments"],
        }
        for call in delta.get("tool_calls", ())
    ]
    return AIMessageChunk(delta.get("content") or "", tool_call_chunks=calls)


model = Scripted()
