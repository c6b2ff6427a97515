"""Chooses what a user does next with a thread, from how it stands on LangGraph."""

from random import Random

from tests.differential.graphs import END, START, chance, send, some, update
from tests.differential.reference import Roll


class Player:
    def __init__(self, rng: Random, spec: dict):
        self.rng = rng
        self.spec = spec
        self.names = [node["name"] for node in spec["nodes"]]

    def next_action(self, history: list, state: dict) -> dict:
        """A run's options with an input, a command or neither; or `values`, for an edit of the state."""
        pending = state["interrupts"]
        weights = {
            self.start: 10 if not history else 0.7 if state["next"] else 3,
            self.go_on: 0 if not history else 5 if state["next"] and not pending else 0.4,
            self.answer: 5 if len(pending) == 1 else 0,
            self.answer_by_id: 0 if not pending else 2 if len(pending) == 1 else 8,
            self.command: 0 if not history else 0.3 if pending else 0.8,
            self.edit: 1.5 if history else 0.5,
            self.travel: 1.5 if history else 0,
        }
        choose = self.rng.choices(list(weights), list(weights.values()))[0]
        action = choose(history, pending)
        return Roll(self.rng.random()).filled(action if "values" in action else self.options() | action)

    def options(self) -> dict:
        rng = self.rng
        options = {
            "durability": rng.choices(["async", "sync", "exit"], [5, 3, 2])[0],
            "recursion_limit": rng.randint(1, 4) if chance(rng, 0.15) else 10,
            "failing": chance(rng, 0.25),
            "streams": chance(rng, 0.6),
        }
        for key in some(rng, ["interrupt_before", "interrupt_after"], 0.06):
            options[key] = "*" if chance(rng, 0.3) else [rng.choice(self.names)]
        return options

    def values(self) -> dict:
        return {"log": ["$number"]} | update(self.rng, self.spec["channels"])

    def reply(self):
        return self.rng.choice(["$number", "$text", False, 0, ["$number"], {"ok": "$number"}])

    def start(self, _history, _pending) -> dict:
        return {"input": self.values()}

    def go_on(self, _history, _pending) -> dict:
        return {}

    def answer(self, history, _pending) -> dict:
        action = {"resume": self.reply()}
        if chance(self.rng, 0.15):
            action["update"] = self.values()
        if chance(self.rng, 0.15):
            action["at"] = len(history) - 1
        return action

    def answer_by_id(self, _history, pending) -> dict:
        answered = some(self.rng, pending, 0.7) or pending[:1]
        return {"answers": [[question["value"], self.reply()] for question in answered]}

    def command(self, _history, _pending) -> dict:
        name = self.rng.choice(self.names)
        goto = {"goto": [send(self.rng, name) if chance(self.rng, 0.3) else name]}
        edit = {"update": self.values()}
        return self.rng.choice([goto, edit, goto | edit])

    def edit(self, history, _pending) -> dict:
        if history and chance(self.rng, 0.08):
            return {"values": None, "as_node": END}
        as_node = None if chance(self.rng, 0.3) else self.rng.choice([*self.names, START])
        return {"values": self.values(), "as_node": as_node}

    def travel(self, history, pending) -> dict:
        choose = self.rng.choices([self.go_on, self.edit, self.start, self.command], [5, 3, 1, 1])[0]
        return choose(history, pending) | {"at": self.rng.randrange(len(history))}
