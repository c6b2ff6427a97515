"""Recognises the situations of docs/langgraph-differences.md, from LangGraph's side alone.

An action for which one of BEFORE holds is passed over. A script ends just short of an action after which
one of AFTER holds. Two differences only add to what Respool shows of the past, and `mask` hides those parts.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from langgraph.errors import GraphInterrupt, GraphRecursionError, ParentCommand

from tests.differential.graphs import END, START
from tests.differential.threads import ReferenceThread, code_of


@dataclass
class Move:
    """An action, and how things stood when it was chosen."""

    spec: dict
    thread: ReferenceThread
    history: list
    pending: list
    action: dict
    earlier: list["Move"]
    outcome: dict | None = None  # once LangGraph has acted

    @property
    def place(self) -> int:
        return self.action.get("at", len(self.history) - 1)

    @property
    def base(self) -> dict:
        return self.history[self.place] if self.history else {"tasks": [], "next": [], "metadata": {}}

    @property
    def is_at_latest(self) -> bool:
        return self.place == len(self.history) - 1

    @property
    def forks(self) -> bool:
        if "at" not in self.action or self.has("input", "values", "resume"):
            return False
        return not self.is_at_latest or self.base["metadata"]["source"] not in ("update", "fork")

    @property
    def amends(self) -> bool:
        return self.has("update", "goto") and not self.forks

    @cached_property
    def states_after(self) -> list[tuple[str, dict]]:
        """The namespace and state of the graph, then of each subgraph under way, once LangGraph has acted."""
        return states_within(self.thread, "")

    @property
    def state_after(self) -> dict:
        return self.states_after[0][1]

    def has(self, *keys: str) -> bool:
        return any(key in self.action for key in keys)

    def earlier_here(self) -> list["Move"]:
        return [move for move in self.earlier if move.place == self.place and not move.forks]


def is_send(task: dict) -> bool:
    return task["path"][0] == "__pregel_push"


def node_at(spec: dict, ns: str, name: str) -> dict:
    for level in filter(None, ns.split("|")):
        spec = node_at(spec, "", level.partition(":")[0])["subgraph"]
    return next((node for node in spec["nodes"] if node["name"] == name), {"defer": False})


def edit_of_half_finished_step(move: Move) -> bool:
    has_finished = any(task["result"] is not None for task in move.base["tasks"])
    return move.has("values") and move.action["as_node"] != END and move.is_at_latest and has_finished


def edit_after_command(move: Move) -> bool:
    return move.has("values") and any(earlier.amends for earlier in move.earlier_here())


def end_after_edit(move: Move) -> bool:
    return move.action.get("as_node") == END and any(earlier.has("values") for earlier in move.earlier_here())


def last_nodes(move: Move) -> set | None:
    """The nodes of the last step before the move; None if "exit" durability has hidden them."""
    by_id = {state["checkpoint"]["checkpoint_id"]: state for state in move.history}
    state = move.base
    while state.get("parent_checkpoint"):
        parent = by_id[state["parent_checkpoint"]["checkpoint_id"]]
        if state["metadata"]["step"] != parent["metadata"]["step"] + 1:
            return None
        if state["metadata"]["source"] == "loop":
            return set(parent["next"]) if not is_amended(move, parent) else None
        state = parent
    return None if state["metadata"].get("source") == "loop" else {START}


def is_amended(move: Move, state: dict) -> bool:
    return any(earlier.amends and earlier.place == move.history.index(state) for earlier in move.earlier)


def edit_without_node(move: Move) -> bool:
    if not move.has("values") or move.action["as_node"] or not move.history:
        return False
    nodes = last_nodes(move)
    return nodes is None or move.thread.inferred_node(move.place) != (min(nodes) if len(nodes) == 1 else None)


def replay_of_begun_step(move: Move) -> bool:
    is_replay = move.has("at") and not move.forks and not move.has("input", "values", "resume")
    return is_replay and any(
        not earlier.has("values", "input") for earlier in [*move.earlier_here(), move.earlier[-1]]
    )


def second_command(move: Move) -> bool:
    return move.has("update", "goto") and any(earlier.amends for earlier in move.earlier_here())


def goto_beside_sends(move: Move) -> bool:
    sends = any(isinstance(target, dict) for target in move.action.get("goto", []))
    return sends and any(map(is_send, move.base["tasks"]))


def goto_deferred_node(move: Move) -> bool:
    due = move.base["next"]
    targets = [target for target in move.action.get("goto", []) if not due or target in due]
    return any(node_at(move.spec, "", target)["defer"] for target in targets)


def edit_as_start(move: Move) -> bool:
    if not move.action.get("values") or set(move.action["values"]) <= set(move.spec["input"]):
        return False
    return (
        move.action["as_node"] or (move.thread.inferred_node(move.place) if move.history else START)
    ) == START


def answer_used_twice(move: Move) -> bool:
    goes_on = not move.has("input", "values", "resume", "at")
    return goes_on and any(earlier.has("resume") for earlier in move.earlier_here())


def past_step_under_exit(move: Move) -> bool:
    """Going back to a checkpoint whose command, or whose tasks' writes, LangGraph did not save."""
    unsaved = [earlier for earlier in move.earlier_here() if earlier.action.get("durability") == "exit"]
    return not move.is_at_latest and any(
        earlier.amends or move.action.get("as_node") == END for earlier in unsaved
    )


def steps_taken(move: Move) -> list[tuple[str, list]]:
    """The namespace and the tasks of each step that ran several."""
    steps = defaultdict(list)
    for task, error in move.thread.tasks_run:
        metadata = task.config["metadata"]
        ns = metadata["langgraph_checkpoint_ns"].rpartition("|")[0]
        steps[ns, metadata["langgraph_step"]].append({"name": task.name, "path": task.path, "error": error})
    return [(ns, tasks) for (ns, _), tasks in steps.items()]


def states_within(thread: ReferenceThread, ns: str) -> list[tuple[str, dict]]:
    state = thread.state(ns)
    children = [task["checkpoint"]["checkpoint_ns"] for task in state["tasks"] if task["checkpoint"]]
    return [(ns, state), *(inner for child in children for inner in states_within(thread, child))]


def bad_command_update(move: Move) -> bool:
    is_refused = move.outcome.get("error") == "invalid_update" and not move.outcome.get("events")
    return move.has("update") and is_refused and move.thread.count() == len(move.history)


def refused_edit(move: Move) -> bool:
    if not move.has("values") or "error" not in move.outcome or not move.history:
        return False
    results = [
        [task["result"] for task in state["tasks"]]
        for state in (move.base, move.thread.history()[move.place])
    ]
    return results[0] != results[1]


def router_fails(move: Move) -> bool:
    tasks = [task for _, state in move.states_after for task in state["tasks"]]
    return move.outcome.get("error") == "invalid_update" and any(
        task["error"] and task["result"] for task in tasks
    )


def deferred_beside_others(move: Move) -> bool:
    for ns, tasks in steps_taken(move) + [(ns, state["tasks"]) for ns, state in move.states_after]:
        kinds = {not is_send(task) and node_at(move.spec, ns, task["name"])["defer"] for task in tasks}
        if len(kinds) == 2:
            return True
    return False


def siblings_race(move: Move) -> bool:
    def ending(error):
        return id(error) if isinstance(error, ParentCommand) else code_of(error)

    for _, tasks in steps_taken(move):
        errors = [task["error"] for task in tasks if not isinstance(task["error"], GraphInterrupt | None)]
        if len(set(map(ending, errors))) > 1:
            return True
    return False


def goto_unfinished(move: Move) -> bool:
    return move.has("goto") and move.amends and move.thread.count() == len(move.history)


def answered_question_listed(move: Move) -> bool:
    answers = dict(move.action.get("answers", []))
    answered = {asked["id"] for asked in move.pending if move.has("resume") or asked["value"] in answers}
    return any(asked["id"] in answered for asked in move.state_after["interrupts"])


def question_in_failed_subgraph(move: Move) -> bool:
    tasks = [task for _, state in move.states_after for task in state["tasks"]]
    failed = tuple(
        task["checkpoint"]["checkpoint_ns"] for task in tasks if task["error"] and task["checkpoint"]
    )
    inside = [state for ns, state in move.states_after if ns.startswith(failed)]
    return any(
        asked not in move.state_after["interrupts"] for state in inside for asked in state["interrupts"]
    )


def conflict_under_exit(move: Move) -> bool:
    return move.action.get("durability") == "exit" and move.outcome.get("error") == "invalid_update"


def subgraph_limit_under_exit(move: Move) -> bool:
    errors = [task["error"] for task in move.state_after["tasks"]] + [
        error for _, error in move.thread.tasks_run
    ]
    return move.action.get("durability") == "exit" and GraphRecursionError.__name__ in repr(errors)


BEFORE = [
    edit_of_half_finished_step,
    edit_after_command,
    end_after_edit,
    edit_without_node,
    edit_as_start,
    replay_of_begun_step,
    second_command,
    goto_beside_sends,
    goto_deferred_node,
    answer_used_twice,
    past_step_under_exit,
]
AFTER = [
    bad_command_update,  # first, because the others read the state
    refused_edit,
    router_fails,
    deferred_beside_others,
    siblings_race,
    goto_unfinished,
    answered_question_listed,
    question_in_failed_subgraph,
    conflict_under_exit,
    subgraph_limit_under_exit,
]


MASKED = ["finished_subgraph_under_exit", "command_in_history"]


def first_that_holds(differences: list, move: Move) -> str | None:
    return next((difference.__name__ for difference in differences if difference(move)), None)


def mask_finished_subgraphs(history: list, masked: Counter, is_root: bool = True) -> list:
    kept = []
    for state in history:
        if state.pop("under_exit") and not is_root and not state["next"]:
            masked["finished_subgraph_under_exit"] += 1
            continue
        children = {
            key: mask_finished_subgraphs(child, masked, False) for key, child in state["subgraphs"].items()
        }
        kept.append(state | {"subgraphs": {key: child for key, child in children.items() if child}})
    return kept


def mask(history: list, amendments: dict[int, dict], masked: Counter) -> list:
    """`history` without what only Respool keeps. `amendments` are the commands given at each checkpoint."""
    history = mask_finished_subgraphs(history, masked)
    for place, state in enumerate(history):
        action = amendments.get(place, {})
        hidden = ["next", "subgraphs"] if "goto" in action else []
        hidden += ["values"] if "update" in action and action["durability"] == "exit" else []
        state.update(dict.fromkeys(hidden))
        masked["command_in_history"] += bool(hidden)
    return history
