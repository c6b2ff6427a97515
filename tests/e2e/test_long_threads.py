"""A thread's files grow with its content, not with its content times its checkpoints."""

import json
import random

import pytest

from tests.e2e.api import texts
from tests.e2e.files import TEST_GRAPHS, size_of
from tools import ROOT

FIXED = random.Random("fixed").randbytes(50_000).hex()

# `chatbot` has no channel but its messages, so there the fixed text is the first message.
FIRST_INPUT = {
    "notebook": {"document": FIXED, "messages": []},
    "chatbot": {"messages": [{"role": "system", "content": FIXED}]},
}


def random_text(turn: int) -> str:
    return random.Random(turn).randbytes(512).hex()


def play(api, graph: str, turns: int) -> None:
    for turn in range(turns):
        given = FIRST_INPUT[graph] if turn == 0 else {"messages": []}
        messages = [*given["messages"], {"role": "user", "content": random_text(turn)}]
        events = api.stream("t", graph, input={**given, "messages": messages}, stream_mode="updates")
        assert [name for name, _ in events] == ["metadata", "updates", "end"]


def all_texts(values: dict) -> list[str]:
    return ([values["document"]] if "document" in values else []) + texts(values)


@pytest.mark.parametrize("graph", FIRST_INPUT)
def test_twice_the_turns_take_about_twice_the_disk(start, model, tmp_path, graph):
    model.script = lambda _: "Noted."
    sizes = {}
    for turns in (200, 400):
        api = start("--graphs", TEST_GRAPHS, folder=tmp_path / str(turns))
        play(api, graph, turns)
        api.server.stop()
        sizes[turns] = size_of(tmp_path / str(turns))

    assert sizes[400] <= 2.5 * sizes[200]
    assert sizes[400] < 400 * len(FIXED) / 10

    api.server.start()
    whole = [FIXED, *(text for turn in range(400) for text in (random_text(turn), "Noted."))]
    steps = []
    for state in api.each_checkpoint("t"):
        steps.append(state["metadata"]["step"])
        turn, messages_of_turn = divmod(steps[-1] + 1, 3)
        assert all_texts(state["values"]) == (
            whole[: 1 + 2 * turn + messages_of_turn] if steps[-1] >= 0 else []
        )
    assert steps == list(range(3 * 400 - 2, -2, -1))


def test_a_write_to_a_large_object_stores_only_its_own_members(start):
    api = start("--graphs", ROOT / "bench" / "graphs")
    chance = random.Random(1)
    keys = [first + str(number) for first in ["", "a", '"', "\\", "\n", "é", "z"] for number in range(100)]
    members = dict.fromkeys(chance.sample(keys, 400), 0)
    api.run("t", "collect", input={"members": members})

    for number in range(50):
        written = dict.fromkeys(chance.sample(keys, 3), number % 2)
        members |= written
        stored = api.run("t", "collect", input={"members": written})["members"]
        assert list(stored.items()) == sorted(members.items())

    first, *later = (len(json.dumps(record)) for record in api.call("GET", "/respool/threads/t/events"))
    assert max(later) < first / 2
