"""Fact memory over plain HTTP, and the answers that a scripted model gives it."""

import json
import re
from typing import Any

import httpx

from tests.e2e.api import Api
from tests.e2e.stand_ins import Request, ToolCall


def remembering(*facts: dict | str) -> ToolCall:
    """A text stands for an add."""
    return ToolCall(
        "remember", {"facts": [{"action": "add", "text": f} if isinstance(f, str) else f for f in facts]}
    )


def number_of(asked: Request, text: str) -> int:
    """The id under which the model was shown a known fact."""
    shown = re.search(rf"^id (\d+): {re.escape(json.dumps(text, ensure_ascii=False))}", asked.last_text, re.M)
    assert shown, f"{text!r} is not in {asked.last_text}"
    return int(shown[1])


def updating(asked: Request, old: str, new: str, **more) -> dict:
    return {"action": "update", "id": number_of(asked, old), "text": new, **more}


def forgetting(asked: Request, old: str) -> dict:
    return {"action": "forget", "id": number_of(asked, old)}


def relating(text: str, *triples: tuple[str, str, str]) -> dict:
    relations = [dict(zip(("source", "relationship", "target"), triple, strict=True)) for triple in triples]
    return {"action": "add", "text": text, "relations": relations}


def triples(relations: list[dict]) -> set[tuple[str, str, str]]:
    return {(one["source"], one["relationship"], one["target"]) for one in relations}


def memories(results: list[dict]) -> list[str]:
    return [result["memory"] for result in results]


def events(reply: dict) -> list[tuple[str, str]]:
    return [(result["event"], result["memory"]) for result in reply["results"]]


class Facts:
    """Every call is about the user "u1" unless it names a scope."""

    def __init__(self, api: Api) -> None:
        self.api = api

    def try_add(self, messages: Any, **options) -> httpx.Response:
        return self.api.send("POST", "/v3/memories/add/", {"messages": messages, "user_id": "u1", **options})

    def add(self, messages: Any, **options) -> dict:
        return self.api.call("POST", "/v3/memories/add/", {"messages": messages, "user_id": "u1", **options})

    def note(self, text: str, **options) -> str:
        """Stores a text as it is, and gives its id."""
        return self.add(text, infer=False, **options)["results"][0]["id"]

    def find(self, query: str, filters: dict | None = None, **options) -> dict:
        body = {"query": query, "filters": filters or {"user_id": "u1"}, **options}
        return self.api.call("POST", "/v3/memories/search/", body)

    def search(self, query: str, filters: dict | None = None, **options) -> list[dict]:
        return self.find(query, filters, **options)["results"]

    def all(self, filters: dict | None = None, **options) -> list[dict]:
        """Oldest first."""
        return self.api.call("POST", "/v2/memories/", {"filters": filters or {"user_id": "u1"}, **options})[
            ::-1
        ]

    def texts(self, filters: dict | None = None, **options) -> list[str]:
        return memories(self.all(filters, **options))

    def get(self, memory_id: str) -> dict:
        return self.api.call("GET", f"/v1/memories/{memory_id}/")

    def update(self, memory_id: str, **changes) -> dict:
        return self.api.call("PUT", f"/v1/memories/{memory_id}/", changes)

    def delete(self, memory_id: str) -> None:
        self.api.call("DELETE", f"/v1/memories/{memory_id}/")

    def history(self, memory_id: str) -> list[dict]:
        return self.api.call("GET", f"/v1/memories/{memory_id}/history/")

    def event(self, event_id: str) -> dict:
        return self.api.call("GET", f"/v1/event/{event_id}/")

    def undo(self, event_id: str) -> httpx.Response:
        return self.api.send("POST", "/respool/facts/undo", {"event_id": event_id})
