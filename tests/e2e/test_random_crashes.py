"""Turns, forks, deletions, extraction, passivation and compaction at once, with kill -9 in their midst."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.e2e.api import as_user, id_of, texts
from tests.e2e.stand_ins import Request, ToolCall, reply_to
from tests.e2e.waiting import wait_until

USERS = 8
KILLS = 5


class User:
    """Works on one thread at random. The thread must hold `known`, or `intended` if a request was cut off."""

    def __init__(self, api, number: int) -> None:
        self.api = api
        self.name = f"user-{number}"
        self.random = random.Random(number)
        self.known: list[str] = []
        self.intended: list[str] = []
        self.checkpoints: list[tuple[str, list[str]]] = []
        self.steps = 0

    def step(self) -> None:
        action = self.random.choices([self.talk, self.fork, self.delete], [10, 2, 1])[0]
        action() if self.checkpoints else self.talk()
        self.known = self.intended
        self.steps += 1

    def talk(self, **fields) -> None:
        graph = self.random.choice(["echo", "chatbot", "profile"])
        text = self.random.randbytes(self.random.choice([10, 20_000])).hex()
        self.intended = [*self.intended, text, text if graph == "echo" else reply_to(text)]
        assert (
            texts(self.api.say(self.name, text, graph, config=as_user(self.name), **fields)) == self.intended
        )
        self.known = self.intended
        self.checkpoints.append((id_of(self.api.state(self.name)), self.known))

    def fork(self) -> None:
        checkpoint, self.intended = self.random.choice(self.checkpoints)
        self.talk(checkpoint_id=checkpoint)

    def delete(self) -> None:
        self.intended, self.checkpoints = [], []
        self.api.call("DELETE", f"/threads/{self.name}")

    def check(self) -> None:
        stored = self.api.texts(self.name) if self.api.search(ids=[self.name]) else []
        assert stored in (self.known, self.intended)
        self.known = self.intended = stored
        for checkpoint, expected in self.checkpoints:
            assert self.api.texts(self.name, checkpoint) == expected


def work_until_killed(api, users: list[User]) -> None:
    killed = threading.Event()

    def repeat(action) -> None:
        try:
            while True:
                action()
        except httpx.TransportError:
            if not killed.is_set():
                raise

    goal = sum(user.steps for user in users) + 10 * len(users)
    with ThreadPoolExecutor(len(users) + 1) as pool:
        workers = [pool.submit(repeat, action) for action in [api.compact, *(user.step for user in users)]]
        try:
            wait_until(
                lambda: sum(user.steps for user in users) >= goal or any(worker.done() for worker in workers),
                f"{goal} steps",
            )
        finally:
            killed.set()
            api.server.kill()
    for worker in workers:
        worker.result()


def test_every_thread_is_as_its_user_left_it(start, model):
    def script(request: Request) -> str | ToolCall:
        if request.tool_names:
            return ToolCall("UserProfile", {"user_name": str(len(model.requests))})
        return reply_to(request.last_text)

    model.script = script
    api = start(settings="memory_budget_mb = 1\n")
    users = [User(api, number) for number in range(USERS)]

    for _ in range(KILLS):
        work_until_killed(api, users)
        api.server.start()
        wait_until(lambda: not api.search(status="busy"), "the runs that were cut off to end")
        assert api.search(status="error") == []
        for user in users:
            user.check()
