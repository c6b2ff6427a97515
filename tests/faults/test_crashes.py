"""kill -9 and power cuts under load. Each round ends a server, starts another and checks every writer."""

import os
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.e2e.api import Api, echoed, saying
from tests.e2e.waiting import wait_until

WRITERS = 4
ROUNDS_A_FOLDER = 20


def rounds_from(variable: str) -> list:
    total = int(os.environ.get(variable, 10))
    starts = range(0, total, ROUNDS_A_FOLDER)
    return [pytest.param(range(at, min(total, at + ROUNDS_A_FOLDER)), id=f"from-{at}") for at in starts]


class LostError(AssertionError):
    """An acknowledged write is missing, or a write is there twice."""


class Writer:
    """Takes turns on one thread, and counts in one item. One write at most is unacknowledged."""

    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name
        self.turns = 0
        self.puts = 0

    def text(self, turn: int) -> str:
        """Some take several pages."""
        return f"{self.name} turn {turn} " * (400 if turn % 7 == 0 else 1)

    def said(self, turns: int) -> list[str]:
        return echoed(map(self.text, range(turns)))

    def take_turn(self) -> None:
        body = {"assistant_id": "echo", "if_not_exists": "create", "input": saying(self.text(self.turns))}
        key = {"idempotency-key": f"{self.name}-{self.turns}"}
        assert "__error__" not in self.api.call("POST", f"/threads/{self.name}/runs/wait", body, headers=key)
        self.turns += 1

    def step(self) -> None:
        self.take_turn()
        self.api.put_item(["counts"], self.name, {"count": self.puts})
        self.puts += 1

    def check(self) -> None:
        """The turn that may have been cut off is then sent again, and must be there once."""
        if self.api.texts(self.name) not in (self.said(self.turns), self.said(self.turns + 1)):
            raise LostError(f"{self.name} should have {self.turns} turns")
        self.take_turn()
        if self.api.texts(self.name) != self.said(self.turns):
            raise LostError(f"{self.name} should have {self.turns} turns after repeating one")

        query = {"namespace": ["counts"], "key": self.name, "limit": 1000}
        history = self.api.call("POST", "/respool/store/history", query)["items"]
        counts = [item["value"]["count"] for item in reversed(history)]
        if counts not in (list(range(self.puts)), list(range(self.puts + 1))):
            raise LostError(f"{self.name} should have counted to {self.puts}, and has {counts}")
        self.puts = len(counts)


def begin(api: Api) -> list[Writer]:
    writers = [Writer(api, f"writer-{number}") for number in range(WRITERS)]
    for writer in writers:
        writer.step()
    return writers


def delete_and_compact(api: Api) -> None:
    api.say("scratch", "soon gone")
    api.call("DELETE", "/threads/scratch")
    api.compact()


@contextmanager
def load(api: Api, writers: list[Writer], *, compacts: bool):
    """Gives a test of whether any client has stopped. Leaving kills the server."""

    def repeat(action: Callable[[], None]) -> None:
        with suppress(httpx.TransportError):
            while True:
                action()

    actions = [writer.step for writer in writers] + [lambda: delete_and_compact(api)] * compacts
    with ThreadPoolExecutor(len(actions)) as pool:
        clients = [pool.submit(repeat, action) for action in actions]
        try:
            yield lambda: any(client.done() for client in clients)
        finally:
            api.server.kill()
            for client in clients:
                client.result()


def restart_and_check(api: Api, writers: list[Writer]) -> None:
    api.server.start()
    wait_until(lambda: not api.search(status="busy"), "the runs that were cut off to end")
    for writer in writers:
        writer.check()


def kill_under_load(api: Api, writers: list[Writer], puts: int, *, compacts: bool) -> None:
    goal = sum(writer.puts for writer in writers) + puts
    with load(api, writers, compacts=compacts) as has_stopped:
        wait_until(lambda: has_stopped() or sum(writer.puts for writer in writers) >= goal, f"{goal} puts")
        assert not has_stopped(), api.server.log()


@pytest.mark.parametrize("rounds", rounds_from("RESPOOL_KILLS"))
def test_kill_9_loses_and_repeats_nothing(api, rounds):
    writers = begin(api)
    for seed in rounds:
        kill_under_load(api, writers, random.Random(seed).randint(2, 20), compacts=seed % 2 == 0)
        restart_and_check(api, writers)
    assert api.call("POST", "/respool/verify", {})["problems"] == []


@pytest.mark.parametrize("rounds", rounds_from("RESPOOL_POWER_CUTS"))
def test_a_power_cut_loses_and_repeats_nothing(start, disk, rounds):
    api = start(env=disk.env)
    writers = begin(api)
    for seed in rounds:
        chance = random.Random(seed)
        disk.cut_power_after(chance.randint(1, 300))
        with load(api, writers, compacts=seed % 2 == 0) as has_stopped:
            wait_until(has_stopped, "the power to fail")
            assert disk.has_cut_power, api.server.log()
        disk.lose_unsynced(chance.choice([0.1, 0.5, 1.0]), chance)
        restart_and_check(api, writers)
    assert api.call("POST", "/respool/verify", {})["problems"] == []


def test_without_syncing_the_same_check_fails_after_a_power_cut_though_not_after_a_kill(start, disk):
    api = start(env=disk.env)
    writers = begin(api)
    api.server.stop()
    disk.forget_trace()
    disk.controls.never_syncs = True
    restart_and_check(api, writers)

    kill_under_load(api, writers, 10, compacts=False)
    restart_and_check(api, writers)

    api.server.kill()
    assert disk.lose_unsynced(1.0, random.Random(0)) > 0
    with pytest.raises(LostError):
        restart_and_check(api, writers)
