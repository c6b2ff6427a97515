"""The calls that the doors share: what is stored beforehand, and what each call must answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bench import ours
from bench.text import message, turn_input
from tools.servers import Server

THREAD, USER, NAMESPACE = "chat", "ada", ["notes", "ada"]
OWNER = {"user_id": USER}
QUERY = "locker"  # in every item and fact, so a search has them all to rank
PAGE = 10
BATCH = 500


@dataclass(frozen=True)
class Size:
    turns: int
    entries: int  # items, facts or a profile's interests

    def counted(self, unit: str) -> str:
        return f"{self.turns if unit == 'turns' else self.entries:,} {unit}"


def has_every_run(lines: list[bytes], size: Size) -> bool:
    return sum(line.count(b'"run_ended"') for line in lines) == size.turns


# For each call, what it grows with, and whether the figure that a door takes from its answer is right.
# Doors make them in this order, so that reads find the size that is named, and a get checks the puts.
CALLS: dict[str, tuple[str, Callable[[Any, Size], bool]]] = {
    "get state": ("turns", lambda messages, size: messages == 2 * size.turns),
    "history page": ("turns", lambda checkpoints, _: checkpoints == PAGE),
    "thread search": ("turns", lambda ids, _: ids == [THREAD]),
    "run": ("turns", lambda messages, size: messages > 2 * size.turns),
    "streamed run": ("turns", lambda messages, size: messages > 2 * size.turns + 2),
    "store search": ("items", lambda items, _: items == PAGE),
    "store put": ("items", lambda answer, _: not answer),
    "store get": ("items", lambda text, _: text.startswith("New")),
    "fact search": ("facts", lambda facts, _: facts == PAGE),
    "page of facts": ("facts", lambda facts, _: facts == PAGE),
    "all facts": ("facts", lambda facts, size: facts == size.entries),
    "fact add": ("facts", lambda added, _: [one["event"] for one in added] == ["ADD"]),
    "profile patch": ("interests", lambda interests, size: interests == size.entries),
    "history": ("turns", lambda lines, _: len(lines) == PAGE),
    "events": ("turns", has_every_run),
    "export": ("turns", has_every_run),
    "replay": ("turns", lambda lines, size: json.loads(lines[-1])["steps"] == 2 * size.turns),
    "verify": ("facts", lambda lines, _: not json.loads(lines[-1])["problems"]),
}


def note(number: int) -> str:
    return f"In {QUERY} {number}: {message(number)[:80]}"


def fill(server: Server, size: Size) -> None:
    with ours.Client(server) as client:
        for turn in range(size.turns - 1):
            # In the background, because a run that is waited for answers with the whole conversation.
            run = {"assistant_id": "echo", "input": turn_input(turn), "if_not_exists": "create"}
            client.post(f"/threads/{THREAD}/runs", run)
        client.run(THREAD, "echo", turn_input(size.turns))
        for first in range(0, size.entries, BATCH):
            notes = {str(n): note(n) for n in range(first, min(size.entries, first + BATCH))}
            puts = [
                {"op": "put", "namespace": NAMESPACE, "key": key, "value": {"text": text}}
                for key, text in notes.items()
            ]
            client.post("/respool/store/batch", {"operations": puts})
            client.post("/v3/memories/add/", {"messages": list(notes.values()), "infer": False, **OWNER})
        client.post("/store/namespaces", {"limit": 1})  # a read waits for the index
