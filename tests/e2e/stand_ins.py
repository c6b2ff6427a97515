"""Scripted stand-ins for a chat model, an embedder and Tavily, on loopback. They record what they are sent.

They show what Respool sends and stores, and say nothing about any real model's answers.
"""

import contextlib
import json
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from tests.e2e.waiting import PATIENCE_SECONDS, wait_until


@dataclass
class Request:
    path: str
    headers: Message
    body: dict

    @property
    def system(self) -> str:
        return "\n".join(turn["content"] for turn in self.body["messages"] if turn["role"] == "system")

    @property
    def turns(self) -> list[tuple[str, str]]:
        """The role and content of every message but the system's."""
        return [(turn["role"], turn["content"]) for turn in self.body["messages"] if turn["role"] != "system"]

    @property
    def last_text(self) -> str:
        return self.body["messages"][-1]["content"]

    @property
    def all_text(self) -> str:
        return "\n".join(turn["content"] or "" for turn in self.body["messages"])

    @property
    def tool_names(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]


@dataclass
class ToolCall:
    name: str
    arguments: dict | str  # text is sent as it is


def patching(document: str, *operations: dict) -> ToolCall:
    return ToolCall("PatchDoc", {"json_doc_id": document, "patches": list(operations)})


def adding(path: str, value) -> dict:
    return {"op": "add", "path": path, "value": value}


@dataclass
class Refusal:
    status: int
    message: str


Reply = str | ToolCall | list[ToolCall] | Refusal


class Gate:
    """Keeps requests waiting until the test lets them through."""

    def __init__(self, applies: Callable[[Request], bool]) -> None:
        self.applies = applies
        self.arrived: list[Request] = []
        self._passes = threading.Semaphore(0)

    def enter(self, request: Request) -> None:
        self.arrived.append(request)
        self._passes.acquire(timeout=PATIENCE_SECONDS)

    def wait_for(self, count: int = 1) -> None:
        wait_until(lambda: len(self.arrived) >= count, f"{count} requests to reach the stand-in")

    def pass_one(self) -> None:
        self._passes.release()

    def open(self) -> None:
        self._passes.release(100_000)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Tests kill the server while its calls are in flight.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the request was cut off")
        status, content_type, text = self.server.receive(Request(self.path, self.headers, json.loads(body)))
        payload = text.encode()
        self.send_response(status)
        if 300 <= status < 400:
            self.send_header("location", "/elsewhere")
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        for part in self.server.parts_of(payload):
            self.wfile.write(part)

    def log_message(self, *_: object) -> None:
        pass


class StandIn(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self._gate = Gate(lambda _: False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._gate.open()
        self.shutdown()
        self.server_close()

    def hold(self, applies: Callable[[Request], bool] = lambda _: True) -> Gate:
        """From now on, matching requests wait at the returned gate."""
        self._gate = Gate(applies)
        return self._gate

    def receive(self, request: Request) -> tuple[int, str, str]:
        self.requests.append(request)
        if self._gate.applies(request):
            self._gate.enter(request)
        return self.answer(request)

    def answer(self, request: Request) -> tuple[int, str, str]:
        """The status, content type and body of the reply."""
        raise NotImplementedError

    def parts_of(self, body: bytes) -> Iterator[bytes]:
        yield body


def reply_to(text: str) -> str:
    """What the scripted model says unless it is given another script."""
    return f"Noted: {text[:60]}"


class ScriptedModel(StandIn):
    """An OpenAI-compatible chat service. `script` maps a request to text, ToolCalls or a Refusal."""

    PIECE_CHARACTERS = 8
    USAGE = {"prompt_tokens": 30, "completion_tokens": 5}  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        self.script: Callable[[Request], Reply] = lambda asked: reply_to(asked.last_text)

    def answer_in_turn(self, *replies: Reply) -> None:
        """Forgets the requests so far. The last reply is repeated."""
        self.requests.clear()
        self.script = lambda _: replies[min(len(self.requests), len(replies)) - 1]

    @property
    def env(self) -> dict[str, str]:
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "model-key",
            "RESPOOL_MODEL": "scripted",
        }

    def answer(self, request: Request) -> tuple[int, str, str]:
        reply = self.script(request) if request.path == "/v1/chat/completions" else Refusal(404, "no route")
        if isinstance(reply, Refusal):
            return reply.status, "application/json", json.dumps({"error": {"message": reply.message}})

        finish_reason = "stop" if isinstance(reply, str) else "tool_calls"
        if not request.body.get("stream"):
            choice = {"index": 0, "message": self._message(reply), "finish_reason": finish_reason}
            completion = {"model": "scripted", "choices": [choice], "usage": self.USAGE}
            return 200, "application/json", json.dumps(completion)

        choices = [{"index": 0, "delta": delta} for delta in self._deltas(reply)]
        choices.append({"index": 0, "delta": {}, "finish_reason": finish_reason})
        frames = [json.dumps({"model": "scripted", "choices": [choice]}) for choice in choices]
        return 200, "text/event-stream", "".join(f"data: {frame}\n\n" for frame in [*frames, "[DONE]"])

    def _message(self, reply: Reply) -> dict:
        if isinstance(reply, str):
            return {"role": "assistant", "content": reply}
        calls = [self._call(i, call) for i, call in enumerate(reply if isinstance(reply, list) else [reply])]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    def _call(self, index: int, call: ToolCall) -> dict:
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        call_id = f"call_{len(self.requests)}" + (f"_{index}" if index else "")
        function = {"name": call.name, "arguments": arguments}
        return {"index": index, "id": call_id, "type": "function", "function": function}

    def _deltas(self, reply: Reply) -> list[dict]:
        if not isinstance(reply, str):
            return [self._message(reply)]
        starts = range(0, len(reply), self.PIECE_CHARACTERS)
        return [{"content": reply[start : start + self.PIECE_CHARACTERS]} for start in starts]


class WordByWordModel(ScriptedModel):
    """Streams a word at a time. After `dictate`, each word waits until the test lets it go."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds_a_word = 0.0
        self._words: threading.Semaphore | None = None

    def __exit__(self, *_: object) -> None:
        self.let_go()
        super().__exit__()

    def dictate(self, text: str) -> None:
        self.answer_in_turn(text)
        self._words = threading.Semaphore(0)

    def let_go(self, words: int = 100_000) -> None:
        if self._words:
            self._words.release(words)

    def parts_of(self, body: bytes) -> Iterator[bytes]:
        words = self._words
        for frame in re.split(b"(?<=\n\n)", body):
            if words:
                words.acquire(timeout=PATIENCE_SECONDS)
            time.sleep(self.seconds_a_word)
            yield frame

    def _deltas(self, reply: Reply) -> list[dict]:
        if isinstance(reply, str):
            return [{"content": word} for word in re.findall(r"\S+\s*", reply)]
        deltas = []
        for call in self._message(reply)["tool_calls"]:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            first = {**call, "function": {"name": name, "arguments": arguments[:5]}}
            rest = {"index": call["index"], "function": {"arguments": arguments[5:]}}
            deltas += [{"tool_calls": [first]}, {"tool_calls": [rest]}]
        return deltas


def page_about(query: str) -> str:
    """The excerpt that the search stand-in finds for `query`."""
    return f"A page about {query}"


class SearchStandIn(StandIn):
    """Tavily's `POST /search`, which finds one page for any query."""

    @property
    def env(self) -> dict[str, str]:
        return {"TAVILY_BASE_URL": self.url, "TAVILY_API_KEY": "search-key"}

    @property
    def queries(self) -> list[str]:
        return [request.body["query"] for request in self.requests]

    def answer(self, request: Request) -> tuple[int, str, str]:
        if request.path != "/search" or request.headers["authorization"] != "Bearer search-key":
            return 401, "application/json", json.dumps({"detail": "wrong route or key"})
        query = request.body["query"]
        page = {"title": query, "url": "https://pages.example/1", "content": page_about(query), "score": 0.9}
        return 200, "application/json", json.dumps({"results": [page]})


class WordEmbedder(StandIn):
    """An /embeddings that counts words. It holds a text with "slow" in it, and refuses those in `refused`."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.refused: set[str] = set()
        self.dimensions = 64
        self.release = threading.Event()

    def settings(self, model: str = "words", more: str = "") -> str:
        return f'[embedder]\nbase_url = "{self.url}/v1"\nmodel = "{model}"\n{more}'

    def answer(self, request: Request) -> tuple[int, str, str]:
        texts = request.body["input"]
        self.texts += texts
        if any("slow" in text for text in texts):
            self.release.wait(PATIENCE_SECONDS)
        if self.refused.intersection(texts):
            return 403, "application/json", json.dumps({"error": {"message": "not this text"}})
        data = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(texts)]
        return 200, "application/json", json.dumps({"data": data})

    def vector(self, text: str) -> list[int]:
        places = [zlib.crc32(word.encode()) % self.dimensions for word in text.split()]
        return np.bincount(places, minlength=self.dimensions).tolist()


class Receiver(StandIn):
    """Takes webhooks. It answers with each of `statuses` in turn, and repeats the last."""

    def __init__(self) -> None:
        super().__init__()
        self.statuses = [200]

    @property
    def settings(self) -> str:
        return f'[webhooks]\nhosts = ["{self.url}"]\nbackoff_seconds = 0.01\n'

    def wait_for(self, count: int = 1) -> list[Request]:
        wait_until(lambda: len(self.requests) >= count, f"{count} webhooks")
        return list(self.requests)

    def answer(self, request: Request) -> tuple[int, str, str]:
        return self.statuses[min(len(self.requests), len(self.statuses)) - 1], "text/plain", ""
