"""Plays a seeded script on LangGraph, then the same script on Respool."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from tests.differential.differences import AFTER, BEFORE, Move, first_that_holds, mask, steps_taken
from tests.differential.features import features_of
from tests.differential.graphs import make_graph
from tests.differential.observations import first_difference, observe_history, observe_latest, observe_outcome
from tests.differential.scripts import Player
from tests.differential.threads import NativeThread, ReferenceThread

ACTIONS = 7


@dataclass
class Case:
    seed: int
    spec: dict
    cut_by: str | None = None  # the listed difference that ended the script early
    script: list = field(default_factory=list)
    amendments: dict = field(default_factory=dict)
    turns: list = field(default_factory=list)  # what LangGraph showed after each action
    history: list = field(default_factory=list)
    features: set = field(default_factory=set)
    passed_over: Counter = field(default_factory=Counter)
    masked: Counter = field(default_factory=Counter)
    had_siblings: bool = False  # whether any step ran more than one task

    def counts(self) -> Counter:
        return Counter(
            {
                "graphs": 1,
                "actions": len(self.script),
                "checkpoints": count_checkpoints(self.history),
            }
            | {f"graphs with: {name}": 1 for name in self.features}
            | {f"passed over: {name}": count for name, count in self.passed_over.items()}
            | {f"masked: {name}": count for name, count in self.masked.items()}
            | ({f"cut short: {self.cut_by}": 1} if self.cut_by else {})
        )


def count_checkpoints(history: list) -> int:
    children = [child for state in history for child in (state["subgraphs"] or {}).values()]
    return len(history) + sum(map(count_checkpoints, children))


def record(seed: int, length: int = ACTIONS, cut_by: str | None = None) -> Case:
    case = Case(seed, make_graph(seed), cut_by)
    thread = ReferenceThread(case.spec)
    player = Player(Random(f"script-{seed}"), case.spec)
    state, history, moves = thread.state(), [], []
    while len(moves) < length:
        move = Move(
            case.spec, thread, history, state["interrupts"], player.next_action(history, state), moves.copy()
        )
        if difference := first_that_holds(BEFORE, move):
            case.passed_over[difference] += 1
            continue
        move.outcome = thread.act(move.action)
        if difference := first_that_holds(AFTER, move):
            return record(seed, len(moves), difference)
        state, history = move.state_after, thread.history()
        moves.append(move)
        case.had_siblings |= any(len(tasks) > 1 for _, tasks in steps_taken(move))
        case.turns.append(observe_outcome(move.outcome) | {"state": observe_latest(state)})
    case.script = [move.action for move in moves]
    case.amendments = {move.place: move.action for move in moves if move.amends}
    case.history = mask(observe_history(thread), case.amendments, Counter())
    case.features = features_of(thread, moves)
    return case


def replay(case: Case, thread: NativeThread) -> str | None:
    """Where Respool first differs from what was recorded, if it does."""
    for turn, (action, expected) in enumerate(zip(case.script, case.turns, strict=True)):
        actual = observe_outcome(thread.act(action)) | {"state": observe_latest(thread.state())}
        if difference := first_difference(expected, actual, f".turns[{turn}]"):
            return difference
    history = mask(observe_history(thread), case.amendments, case.masked)
    return first_difference(case.history, history, ".history")
