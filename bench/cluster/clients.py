"""Clients that write and read through nodes picked at random, and record what they are told."""

import asyncio
import json
import random
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, Self
from urllib.parse import urlsplit

from bench.cluster.history import Operation, violations
from tools.servers import Server

REQUESTS_PER_SECOND = 300
PATIENCE_SECONDS = 30
TURN_MARK = "turn-"  # begins the text of every turn


class Clients:
    """They work on threads and namespaces of their own for as long as the context lasts. A request does not
    wait for those before it, so a node that hangs holds up only what was sent to it."""

    def __init__(self, nodes: Sequence[Server], seed: int) -> None:
        self._nodes = nodes
        self._random = random.Random(seed)
        name = uuid.uuid4().hex[:8]
        self.threads = [f"thread-{name}-{n}" for n in range(24)]
        self.namespaces = [f"items-{name}-{n}" for n in range(8)]
        self.history: list[Operation] = []
        self._is_over = False
        self._thread = threading.Thread(target=lambda: asyncio.run(self._offer_load()))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._thread.join()

    def served_again(self, since: float) -> float | None:
        """When the last of the targets first acknowledged a write that was sent after `since`."""
        first: dict[str, float] = {}
        for each in list(self.history):
            if each.wrote and each.is_acknowledged and each.began > since:
                first.setdefault(each.target, each.ended)
        return max(first.values()) if len(first) == len(self.threads) + len(self.namespaces) else None

    def violations(self) -> Iterator[str]:
        """Once they have stopped. The final state is read through every node."""
        for target in self.threads + self.namespaces:
            history = [each for each in self.history if each.target == target]
            if target in self.threads:  # a turn waits for those that a fault left queued
                history.append(asyncio.run(self._write(self._nodes[0], target)))
            finals = [asyncio.run(self._read(node, target)) for node in self._nodes]
            if finals[-1].saw is None or any(each.saw is None for each in finals):
                yield f"lost: {target} cannot be read"
                continue
            yield from violations(target, history + finals, finals[-1].saw, target in self.threads)

    async def _offer_load(self) -> None:
        async with asyncio.TaskGroup() as requests:
            due = time.monotonic()
            while not self._is_over:
                requests.create_task(self._operate())
                due += 1 / REQUESTS_PER_SECOND
                await asyncio.sleep(due - time.monotonic())

    async def _operate(self) -> None:
        operation = self._random.choice([self._write, self._read])
        target = self._random.choice(self.threads + self.namespaces)
        self.history.append(await operation(self._random.choice(self._nodes), target))

    async def _write(self, node: Server, target: str) -> Operation:
        began = time.monotonic()
        if target in self.namespaces:
            key = uuid.uuid4().hex[:12]
            reply = await _ask(
                node, "PUT", "/store/items", {"namespace": [target], "key": key, "value": {"n": 1}}
            )
            return Operation(target, began, time.monotonic(), key, reply is not None)
        text = TURN_MARK + uuid.uuid4().hex[:12]
        run = {"assistant_id": "echo", "input": {"messages": [text]}, "if_not_exists": "create"}
        reply = await _ask(node, "POST", f"/threads/{target}/runs/wait", run, key=text)
        if reply is None:  # as a careful client would, through any node
            other = self._random.choice(self._nodes)
            reply = await _ask(other, "POST", f"/threads/{target}/runs/wait", run, key=text)
        saw = None if reply is None else _said_in(reply)
        return Operation(target, began, time.monotonic(), text, reply is not None, saw)

    async def _read(self, node: Server, target: str) -> Operation:
        began = time.monotonic()
        if target in self.namespaces:
            reply = await _ask(
                node, "POST", "/store/items/search", {"namespace_prefix": [target], "limit": 1000}
            )
            saw = None if reply is None else tuple(item["key"] for item in reply["items"])
        else:
            reply = await _ask(node, "GET", f"/threads/{target}/state", None)
            saw = None if reply is None else _said_in(reply.get("values", {}))
        return Operation(target, began, time.monotonic(), None, saw is not None, saw)


def _said_in(values: dict[str, Any]) -> tuple[str, ...]:
    return tuple(message["content"] for message in values.get("messages", []) if message["type"] == "human")


async def _ask(node: Server, method: str, path: str, body: object, key: str = "") -> dict[str, Any] | None:
    """None if it failed in any way. A thread that is not found is empty."""
    address = urlsplit(node.url)
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{method} {path} HTTP/1.0\r\ncontent-length: {len(content)}\r\n"
    head += f"idempotency-key: {key}\r\n" if key else ""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            reader, writer = await asyncio.open_connection(address.hostname, address.port)
            try:
                writer.write(head.encode() + b"\r\n" + content)
                answer = await reader.read()
            finally:
                writer.close()
        status, text = int(answer[9:12]), answer.partition(b"\r\n\r\n")[2]
        reply: dict[str, Any] = json.loads(text or "{}")
    except (OSError, ValueError):
        return None
    if status == 404 and method == "GET":
        return {}
    return reply if status < 300 and "__error__" not in reply else None
