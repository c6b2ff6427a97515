"""A small client for a server under test. It follows the server to its new port after a restart."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import httpx

from tests.e2e.waiting import PATIENCE_SECONDS
from tools.servers import Server


def saying(text: str) -> dict:
    """The input of one user turn."""
    return {"messages": [{"role": "user", "content": text}]}


def as_user(user_id: str) -> dict:
    """The config of a run on behalf of one end user."""
    return {"configurable": {"user_id": user_id}}


def texts(values: dict) -> list[str]:
    return [message["content"] for message in values.get("messages", [])]


def echoed(said: Iterable[str]) -> list[str]:
    """The messages of a thread on which `echo` has answered each text."""
    return [text for text in said for _ in range(2)]


def id_of(state: dict) -> str:
    return state["checkpoint"]["checkpoint_id"]


def thread_path(thread: str) -> str:
    return f"/threads/{quote(thread, safe='')}"


def at_once(work: Callable[[Any], Any], items: Iterable) -> list:
    """Maps `work` over `items`, each on an OS thread of its own."""
    items = list(items)
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


class Api:
    def __init__(self, server: Server) -> None:
        self.server = server
        # There is no TLS here, and loading the certificate bundle takes longer than most tests.
        self.http = httpx.Client(
            verify=False, trust_env=False, timeout=PATIENCE_SECONDS, limits=httpx.Limits(max_connections=None)
        )

    def __enter__(self):
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def send(self, method: str, path: str, body: Any = None, **options) -> httpx.Response:
        """One request, whatever its status. Text outside ASCII is escaped, so half a pair can be sent."""
        if body is not None:
            options["content"] = body if isinstance(body, bytes) else json.dumps(body)
        headers = {"content-type": "application/json", **options.pop("headers", {})}
        return self.http.request(method, self.server.url + path, headers=headers, **options)

    def call(self, method: str, path: str, body: Any = None, **options) -> Any:
        """The JSON of a request that must succeed, in valid UTF-8."""
        response = self.send(method, path, body, **options)
        assert response.is_success, f"{method} {path} gave {response.status_code}: {response.text[:500]}"
        return json.loads(response.content.decode()) if response.content else None

    def try_run(self, thread: str | None, graph: str, **fields) -> dict:
        """What a run ends with, which may be `__error__`. With no thread, the run is stateless."""
        path = "" if thread is None else thread_path(thread)
        return self.call("POST", f"{path}/runs/wait", _run_body(graph, fields))

    def run(self, thread: str | None, graph: str, **fields) -> dict:
        values = self.try_run(thread, graph, **fields)
        assert "__error__" not in values, values
        return values

    def say(self, thread: str | None, text: str, graph: str = "echo", **fields) -> dict:
        return self.run(thread, graph, input=saying(text), **fields)

    def start_run(self, thread: str, graph: str, **fields) -> str:
        """Queues a run in the background, and returns its id."""
        return self.call("POST", f"{thread_path(thread)}/runs", _run_body(graph, fields))["run_id"]

    def get_run(self, thread: str, run: str) -> dict:
        return self.call("GET", f"{thread_path(thread)}/runs/{run}")

    def join(self, thread: str, run: str) -> dict:
        return self.call("GET", f"{thread_path(thread)}/runs/{run}/join")

    def stream(self, thread: str, graph: str, **fields) -> Iterator[tuple[str, Any]]:
        """The name and data of each event of a run, as it arrives."""
        url = f"{self.server.url}{thread_path(thread)}/runs/stream"
        with self.http.stream("POST", url, json=_run_body(graph, fields)) as response:
            assert response.status_code == 200, response.read()
            unfinished = b""
            for piece in response.iter_bytes():
                *frames, unfinished = (unfinished + piece).split(b"\n\n")
                for frame in frames:
                    parts = dict(line.partition(":")[::2] for line in frame.decode().split("\n"))
                    if "data" in parts:
                        yield parts["event"].strip(), json.loads(parts["data"])

    def state(self, thread: str, checkpoint: str | None = None) -> dict:
        return self.call("GET", f"{thread_path(thread)}/state" + (f"/{checkpoint}" if checkpoint else ""))

    def texts(self, thread: str, checkpoint: str | None = None) -> list[str]:
        return texts(self.state(thread, checkpoint)["values"])

    def update_state(self, thread: str, values: dict, **fields) -> str:
        """Returns the id of the new checkpoint."""
        return id_of(self.call("POST", f"{thread_path(thread)}/state", {"values": values, **fields}))

    def each_checkpoint(self, thread: str, **fields) -> Iterator[dict]:
        """The whole history, newest first, fetched a page at a time."""
        body = {"limit": 50, **fields}
        while page := self.call("POST", f"{thread_path(thread)}/history", body):
            yield from page
            body["before"] = page[-1]["checkpoint"]

    def history(self, thread: str, **fields) -> list[dict]:
        return list(self.each_checkpoint(thread, **fields))

    def search(self, **fields) -> list[str]:
        return [
            found["thread_id"] for found in self.call("POST", "/threads/search", {"limit": 1000, **fields})
        ]

    def put_item(self, namespace: list[str], key: str, value: dict) -> None:
        self.call("PUT", "/store/items", {"namespace": namespace, "key": key, "value": value})

    def item(self, namespace: list[str], key: str) -> dict | None:
        """The item's value, or None if there is no such item."""
        item = self.call("GET", "/store/items", params={"namespace": ".".join(namespace), "key": key})
        return item and item["value"]

    def events(self, stream: str) -> list[dict]:
        """Every event of "threads/ID" or "namespaces/A.B", oldest first."""
        records = self.call("GET", f"/respool/{stream}/events", params={"limit": 1000})
        return [event for record in records for event in record["events"]]

    def compact(self) -> dict:
        return self.call("POST", "/respool/compact")

    def stats(self) -> dict:
        return self.call("GET", "/respool/stats")


def _run_body(graph: str, fields: dict) -> dict:
    return {"assistant_id": graph, "if_not_exists": "create", **fields}
