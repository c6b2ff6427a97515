"""A sound request for each operation of the server's OpenAPI document, which lists its whole route table."""

import contextlib
import json
from dataclasses import dataclass
from urllib.parse import quote

import httpx
import ormsgpack

from tests.e2e.api import Api, id_of, saying
from tests.e2e.stand_ins import Request, ToolCall

PRIVATE = "xylophone"  # is in everything that `fill` stores, and in no request of `Operation`
NOTE = {"title": "Note", "type": "object", "properties": {"text": {"type": "string"}}}
NEVER = "0 0 1 1 *"


def note_or_chat(request: Request):
    note = ToolCall("Note", {"text": PRIVATE if PRIVATE in request.last_text else "hello"})
    return note if {"Note", "PatchDoc"} & set(request.tool_names) else '{"facts": []}'


def _put(checkpoint: str, values: dict) -> list:
    """The saver's call, as graph/saver/calls.h lays it out."""
    return [[["", ""], 0], None, None, ["", checkpoint], "", False, 1, values, None, None, None]


def fill(client: Api, user: str) -> dict:
    """Gives the client's space one of everything, and returns the ids. It needs a key, and `note_or_chat`."""
    thread, namespace = f"thread-{user}", [f"notes-{user}"]
    client.call("POST", "/threads", {"thread_id": thread, "metadata": {"about": PRIVATE}})
    run = client.start_run(
        thread, "echo", input=saying(PRIVATE), metadata={"about": PRIVATE}, stream_resumable=True
    )
    client.join(thread, run)
    job = {"namespace": namespace, "key": "k", "schema": NOTE, "messages": PRIVATE}
    added = client.call("POST", "/v3/memories/add/", {"messages": PRIVATE, "user_id": user, "infer": False})
    cron = {"assistant_id": "echo", "schedule": NEVER, "input": saying(PRIVATE)}
    saved = {"note": [["msgpack", ormsgpack.packb(PRIVATE)], None]}
    assert client.send(
        "POST", "/respool/saver/put", ormsgpack.packb([f"python-{user}", _put("0", saved)])
    ).is_success
    return {
        "python_thread": f"python-{user}",
        "thread_id": thread,
        "run_id": run,
        "checkpoint_id": id_of(client.history(thread)[1]),
        "namespace": namespace,
        "job_id": client.call("POST", "/respool/jobs", job)["job_id"],
        "memory_id": added["results"][0]["id"],
        "event_id": added["event_id"],
        "cron_id": client.call("POST", f"/threads/{thread}/runs/crons", cron)["cron_id"],
        "user_id": user,
    }


def everything(client: Api, ids: dict) -> list:
    """All that has ever happened to what `fill` stored. It needs a key."""
    return [
        client.events(f"threads/{ids['thread_id']}"),
        client.events(f"threads/{ids['python_thread']}"),
        client.search(),
        client.call("POST", "/respool/store/changes", {"limit": 1000})["changes"],
        client.call("POST", "/respool/jobs/search", {}),
        client.call("POST", "/runs/crons/search", {}),
        client.call("POST", "/assistants/search", {"limit": 100}),
        client.call("GET", "/api/v1/orgs/organizations/o/projects/p/"),
    ]


def values_for(ids: dict) -> dict:
    """By the name of a parameter or a member. One that is not required is sent only if it is here."""
    return {
        "assistant_id": "echo",
        **ids,
        "channels": ["values"],
        "entity_name": ids["user_id"],
        "entity_type": "user",
        "file": "icon.svg",
        "filters": {"user_id": ids["user_id"]},
        "from": ids["checkpoint_id"],
        "graph_id": "echo",
        "id": 1,
        "infer": False,
        "input": saying("hello"),
        "key": "k",
        "key_id": "0",
        "keys": ["k"],
        "kind": "tool",
        "memories": [{"memory_id": ids["memory_id"], "text": "hello"}],
        "messages": "hello",
        "method": "state.get",
        "operations": [{"op": "get", "namespace": ids["namespace"], "key": "k"}],
        "org_id": "o",
        "project_id": "p",
        "request": {"name": "tool", "arguments": {}},
        "result": "hello",
        "run_ids": [ids["run_id"]],
        "schedule": NEVER,
        "schema": NOTE,
        "subgraph": "none",
        "task_id": "task",
        "text": "hello",
        "thread_ids": [ids["thread_id"]],
        "value": {"text": "hello"},
        "version": 1,
    }


def own_bodies(ids: dict) -> dict:
    """For the routes where names are not enough."""
    thread, nowhere = ids["python_thread"], ["", ""]
    base, at = [nowhere, 0], ["", "0"]
    calls = {
        "put": _put("1", {}),
        "put_writes": [base, None, None, [at, "task"], "", []],
        "read": [base, [nowhere]],
        "list": [None, "", "", None, None],
        "delta_history": [at, []],
        "delete_runs": [[ids["run_id"]]],
        "copy": "copied",
    }
    packed = {
        f"/respool/saver/{name}": ormsgpack.packb([thread, calls.get(name)])
        for name in [*calls, "prune", "delete", "threads"]
    }
    batched = [[name, packed[f"/respool/saver/{name}"]] for name in ("put", "read")]
    return packed | {
        "/respool/saver/batch": ormsgpack.packb(batched),
        "/assistants": {"graph_id": "echo"},
        "/respool/erase": {"user_id": ids["user_id"]},
        "/respool/verify": {"repair": False},
        "/respool/facts/import": {
            "memories": [{"id": ids["memory_id"], "memory": "hello", "user_id": ids["user_id"]}]
        },
        "/respool/runs/search": {"user_id": ids["user_id"]},
        "/respool/store/diff": {"from": "2020-01-01T00:00:00Z"},
        "/runs/batch": [{"assistant_id": "echo", "input": saying("hello")}],
    }


@dataclass
class Operation:
    method: str
    path: str
    described: dict
    shapes: dict

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def attempt(self, client: Api, ids: dict) -> tuple[int, str]:
        """The status, and as much of the body as comes at once."""
        values = values_for(ids)
        if "/calls" in self.path:
            values["thread_id"] = ids["python_thread"]
        in_url = {**values, "namespace": ids["namespace"][0]}
        path = self.path.format_map({name: quote(str(value)) for name, value in in_url.items()})
        wanted = [each["name"] for each in self.described["parameters"] if each["in"] == "query"]
        query = {name: in_url[name] for name in wanted if name in in_url and name != "run_id"}
        body = own_bodies(ids).get(self.path) or self._body(values)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        url, headers = client.server.url + path, {"last-event-id": "-1"}
        with client.http.stream(self.method, url, params=query, content=content, headers=headers) as response:
            return response.status_code, _first_of(response)

    def _body(self, values: dict) -> dict | None:
        if "requestBody" not in self.described:
            return None
        schema = self.described["requestBody"]["content"].get("application/json", {}).get("schema", {})
        required, names = self._members(schema, "required"), self._members(schema, "properties")
        if "memories" in self.path:
            names -= {"run_id"}  # Mem0's run is a scope
        return {name: values.get(name, "hello") for name in names if name in values or name in required}

    def _members(self, schema: dict, keyword: str) -> set[str]:
        if "$ref" in schema:
            return self._members(self.shapes[schema["$ref"].rpartition("/")[2]], keyword)
        return set(schema.get(keyword, [])).union(
            *(self._members(part, keyword) for part in schema.get("allOf", []))
        )


def _first_of(response: httpx.Response) -> str:
    """A stream may never end, so its connection is given a moment and then dropped."""
    text = b""
    if "event-stream" in response.headers.get("content-type", ""):
        response.request.extensions["timeout"]["read"] = 0.3
    with contextlib.suppress(httpx.ReadTimeout):
        for piece in response.iter_bytes():
            text += piece
    return text.decode(errors="replace")


def operations_of(client: Api) -> list[Operation]:
    """Those that delete come last, so that the others have something to work on."""
    document = client.call("GET", "/openapi.json")
    operations = [
        Operation(method.upper(), path, described, document["components"]["schemas"])
        for path, methods in document["paths"].items()
        for method, described in methods.items()
    ]
    return sorted(
        operations,
        key=lambda each: (
            "erase" in each.path,
            any(word in str(each).lower() for word in ("delete", "prune", "undo")),
        ),
    )
