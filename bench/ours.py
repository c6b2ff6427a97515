"""Drives a Respool server: with `respool load` for volume, and a plain client for single requests."""

import http.client
import json
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from bench.plan import MESSAGE_CHARACTERS, TURNS_PER_THREAD, Plan, require
from tools.servers import Server, clean_env, respool_binary, serve

GRAPH_FILES = Path(__file__).resolve().parent / "graphs"


class Client:
    """One kept-alive connection. It is on http.client because httpx takes longer than the server does."""

    def __init__(self, server: Server) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)
        self._headers = {"Content-Type": "application/json"}
        if key := server.env.get("RESPOOL_API_KEY"):
            self._headers["X-Api-Key"] = key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def get(self, path: str) -> Any:
        return self.request("GET", path, None)

    def post(self, path: str, body: object) -> Any:
        return self.request("POST", path, json.dumps(body).encode())

    def run(self, thread: str, graph: str, values: object, **options: object) -> Any:
        """Runs `graph` to its end, creating the thread if need be, and returns the final state."""
        body = {"assistant_id": graph, "input": values, "if_not_exists": "create", **options}
        state = self.post(f"/threads/{thread}/runs/wait", body)
        require("__error__" not in state, f"a run of {graph} failed: {state.get('__error__')}")
        return state

    def request(self, method: str, path: str, body: bytes | None) -> Any:
        status, reply = self.attempt(method, path, body)
        require(status == 200, f"{method} {path} gave {status}: {reply[:300]!r}")
        return json.loads(reply)

    def attempt(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        """The status and the body, whatever they are."""
        self._connection.request(method, path, body, self._headers | (headers or {}))
        response = self._connection.getresponse()
        return response.status, response.read()


def load(
    server: Server | str,
    users: int,
    turns: int,
    *options: str | Path,
    turns_per_thread: int = TURNS_PER_THREAD,
) -> dict[str, Any]:
    """The report of a closed loop in which each user plays `turns` turns."""
    shape = ["--users", str(users), "--turns", str(turns), "--turns-per-thread", str(turns_per_thread)]
    return load_report(server, *shape, *options)


def load_report(server: Server | str, *options: str | Path) -> dict[str, Any]:
    """The report of `respool load`, whose data stays. Raises if a turn fails or is lost."""
    report = try_load(server, *options)
    is_sound = report["passed"] and report["errors"] == report["lost"] == report["unchecked"] == 0
    require(is_sound, f"respool load reported {report}")
    return report


def try_load(server: Server | str, *options: str | Path) -> dict[str, Any]:
    """The same, whatever became of the turns."""
    url = server if isinstance(server, str) else server.url
    command: list[str | Path] = [respool_binary(), "load", "--json", "--keep", "--url", url]
    command += ["--message-bytes", str(MESSAGE_CHARACTERS), *options]
    done = subprocess.run(command, env=clean_env(), capture_output=True, text=True)
    require(bool(done.stdout), f"respool load failed: {done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def time_graph_file(
    plan: Plan, graph: str, values: object, check: Callable[[Any], None], durability: str = "async"
) -> list[float]:
    """Seconds for each of several runs of a graph in bench/graphs, each on a new thread."""
    seconds = []
    with serve(plan.new_folder(), "--graphs", GRAPH_FILES) as server, Client(server) as client:
        for _ in range(1 + plan.repeats):
            started = time.perf_counter()
            state = client.run(str(uuid.uuid4()), graph, values, durability=durability)
            seconds.append(time.perf_counter() - started)
            check(state)
    return seconds[1:]  # the first warms up, as the peer's trial does
