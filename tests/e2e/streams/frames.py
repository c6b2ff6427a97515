"""Reading server-sent events as they arrive, with their ids and heartbeats."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tests.e2e.api import Api, saying

CHANNELS = ["values", "updates", "messages", "tools", "lifecycle", "input", "checkpoints", "tasks", "custom"]


@dataclass(frozen=True)
class Frame:
    name: str
    data: Any
    id: int | None

    @property
    def inner(self) -> Any:
        """The data of an event of the thread protocol."""
        return self.data["params"]["data"]


# Not a method of Events: in a reference cycle, a stream left open would be closed by the garbage collector,
# which deadlocks if it runs while httpx holds the lock of its pool.
def _frames_of(lines: Iterator[str]) -> Iterator[Frame | None]:
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        event_id = int(fields["id"]) if "id" in fields else None
        yield Frame(fields["event"], json.loads(fields["data"]), event_id) if "data" in fields else None
        fields = {}


class Events:
    """An open stream. Iterating gives the frames that have not been taken yet."""

    def __init__(self, api: Api, method: str, path: str, body: Any = None, after: int | None = None) -> None:
        headers = {} if after is None else {"last-event-id": str(after)}
        request = api.http.build_request(method, api.server.url + path, json=body, headers=headers)
        self.response = api.http.send(request, stream=True)
        assert self.response.status_code == 200, self.response.read()
        self._frames = _frames_of(self.response.iter_lines())

    def __enter__(self):
        return self

    def __exit__(self, *_: object) -> None:
        self.response.close()

    def __iter__(self) -> Iterator[Frame]:
        return (frame for frame in self._frames if frame)

    def take(self, count: int) -> list[Frame]:
        frames = iter(self)
        return [next(frames) for _ in range(count)]

    def through(self, is_last: Callable[[Frame], bool]) -> list[Frame]:
        taken = self.take(1)
        while not is_last(taken[-1]):
            taken += self.take(1)
        return taken

    def await_heartbeats(self, count: int) -> None:
        for _ in range(count):
            assert next(self._frames) is None

    @property
    def location(self) -> str:
        return self.response.headers["location"]


def run_events(api: Api, graph: str, text: str | None = "hi", **fields) -> Events:
    body = {"assistant_id": graph, "if_not_exists": "create", "input": text and saying(text), **fields}
    return Events(api, "POST", "/threads/t/runs/stream", body)


def subscribe(api: Api, channels: list[str] = CHANNELS, **params) -> Events:
    return Events(api, "POST", "/threads/t/stream/events", {"channels": channels, **params})


def command(api: Api, method: str, **params) -> dict:
    return api.call("POST", "/threads/t/commands", {"id": 7, "method": method, "params": params})


def start_saying(api: Api, graph: str, text: str = "hi", **params) -> str:
    return command(api, "run.start", assistant_id=graph, input=saying(text), **params)["result"]["run_id"]


def names(frames: list[Frame]) -> list[str]:
    return [frame.name for frame in frames]


def tokens(frames: list[Frame]) -> list[str]:
    return [frame.data[0]["content"] for frame in frames if frame.name == "messages"]


def ends_run(frame: Frame) -> bool:
    is_root = frame.name == "lifecycle" and not frame.data["params"]["namespace"]
    return is_root and frame.inner["event"] != "running"
