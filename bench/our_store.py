"""Drives Respool's store: with wrk for volume, and the plain client for single requests."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from bench.items import LIMIT, Call, Items, Vectors, as_list, query_vector, value
from bench.ours import Client
from bench.plan import require
from tools.servers import Server

_REPLAY_SCRIPT = Path(__file__).resolve().parent / "replay.lua"
_ITEMS_PER_BATCH = 1000

Request = tuple[str, str, bytes]


def encoded(body: object) -> bytes:
    return json.dumps(body, default=as_list).encode()


def item_fields(items: Items, number: int, call: Call) -> dict[str, Any]:
    fields = {"namespace": items.namespace(number), "key": str(number), "value": value(number, call)}
    return {**fields, "index": ["text"]}


def request(items: Items, call: Call, number: int) -> Request:
    namespace = items.namespace(number)
    if call is Call.GET:
        return "GET", f"/store/items?namespace={'.'.join(namespace)}&key={number}", b""
    has_vector = call in (Call.NEAREST, Call.PUT_VECTOR)
    vector: dict[str, Any] = {"vector": query_vector(number)} if has_vector else {}
    if call.writes:
        return "PUT", "/store/items", encoded({**item_fields(items, number, call), **vector})
    choice = vector or {"filter": {"topic": value(number)["topic"]}}
    return "POST", "/store/items/search", encoded({"namespace_prefix": namespace, "limit": LIMIT, **choice})


def batch_of_puts(items: Items, numbers: list[int]) -> Request:
    puts = [{"op": "put", **item_fields(items, number, Call.PUT)} for number in numbers]
    return "POST", "/respool/store/batch", encoded({"operations": puts})


def found_in(reply: Any) -> list[tuple[str, Any]]:
    return [(item["key"], item["value"]) for item in reply.get("items", [reply])]


def fill(server: Server, items: Items, stored: Vectors) -> None:
    """Returns once the server has also done the indexing that it leaves to the background."""
    with Client(server) as client:
        for first in range(0, items.count, _ITEMS_PER_BATCH):
            numbers = range(first, min(items.count, first + _ITEMS_PER_BATCH))
            puts = [{"op": "put", **item_fields(items, n, Call.GET), "vector": stored[n]} for n in numbers]
            client.request("POST", "/respool/store/batch", encoded({"operations": puts}))
        client.request(*request(items, Call.NEAREST, 0))
        while client.get("/respool/stats")["vector_index_lag"]:
            time.sleep(0.1)


def rate(server: Server, requests: Path, clients: int, seconds: int, *credentials: str) -> float:
    """Replies a second to the requests in a file. The time includes any indexing left over at the end."""
    command: list[str | Path] = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=60s"]
    command += ["-s", _REPLAY_SCRIPT, server.url, "--", requests, *credentials]
    printed = subprocess.check_output(command, text=True)
    ended = time.perf_counter()
    with Client(server) as client:
        client.post("/store/namespaces", {"limit": 1})  # a read waits for the index
    catching_up = time.perf_counter() - ended
    replies, microseconds, failed = map(int, printed.splitlines()[-1].split())
    require(replies > 0 and failed == 0, f"wrk reported failures:\n{printed}")
    return replies / (microseconds / 1e6 + catching_up)


def write_requests(file: Path, requests: list[Request]) -> None:
    file.write_bytes(
        b"".join(f"{method}\t{path}\t".encode() + body + b"\n" for method, path, body in requests)
    )
