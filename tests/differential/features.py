"""Names what a script really made LangGraph do, as opposed to what its graph merely holds."""

from tests.differential.differences import Move
from tests.differential.graphs import CHANNELS, END
from tests.differential.reference import Call
from tests.differential.threads import ReferenceThread


def written_messages(call: Call) -> list:
    written = call.chosen["update"].get("messages")
    return written if isinstance(written, list) else []


def goes_back(call: Call) -> bool:
    row = call.spec["row"]
    earlier = row[: row.index(call.node["name"]) + 1]
    return not call.chosen["to_parent"] and any(target in earlier for target in call.chosen["goto"])


def writes_to(kind: str):
    return lambda call: any(CHANNELS[name] == kind for name in call.chosen["update"])


def succeeded(move: Move) -> bool:
    return "error" not in move.outcome


def pauses_statically(move: Move) -> bool:
    is_run = not move.has("values")
    return (
        is_run and succeeded(move) and bool(move.state_after["next"]) and not move.state_after["interrupts"]
    )


OF_CALLS = {
    **{f"write to {kind}": writes_to(kind) for kind in CHANNELS.values()},
    "overwrite": lambda call: "__overwrite__" in str(call.chosen["update"]),
    "remove a message": lambda call: any(one["type"] == "remove" for one in written_messages(call)),
    "remove all messages": lambda call: any(one["id"] == "__remove_all__" for one in written_messages(call)),
    "write to a private channel": lambda call: set(call.chosen["update"]) & set(call.spec["private"]),
    "router": lambda call: any(router["from"] == call.node["name"] for router in call.spec["routers"]),
    "goto": lambda call: call.chosen["goto"],
    "loop": goes_back,
    "send": lambda call: call.was_sent,
    "command to the parent": lambda call: call.chosen["to_parent"],
    "deferred node": lambda call: call.node["defer"] and not call.was_sent,
    "subgraph": lambda call: call.spec["depth"] == 1,
    "nested subgraph": lambda call: call.spec["depth"] == 2,
    "remaining steps": lambda call: call.node["counts_steps"] and not call.was_sent,
    "second question": lambda call: call.node["questions"] == 2,
    "question in a subgraph": lambda call: call.node["questions"] and call.spec["depth"],
    "quick node": lambda call: call.node["quick"],
    "pooled node": lambda call: not call.node["quick"],
}

OF_MOVES = {
    **{
        f"{mode} durability": lambda move, mode=mode: move.action.get("durability") == mode
        for mode in ("sync", "async", "exit")
    },
    **{
        code: lambda move, code=code: move.outcome.get("error") == code
        for code in ("node_failed", "recursion_limit", "invalid_update")
    },
    "stream": lambda move: move.outcome.get("events"),
    "input left out": lambda move: set(move.action.get("input", [])) - set(move.spec["input"]),
    "output left out": lambda move: (
        set(move.state_after["values"]) - set(move.outcome.get("output", CHANNELS))
    ),
    "static pause": pauses_statically,
    "several questions at once": lambda move: len(move.state_after["interrupts"]) > 1,
    "bare answer": lambda move: move.has("resume"),
    "answers by id": lambda move: move.has("answers"),
    "some of the answers": lambda move: 0 < len(move.action.get("answers", [])) < len(move.pending),
    "going on after a failure": lambda move: (
        any(task["error"] for task in move.base["tasks"])
        and not move.has("input", "values")
        and succeeded(move)
    ),
    "command with an update": lambda move: move.has("update"),
    "command with a goto": lambda move: move.has("goto"),
    "edit as a node": lambda move: move.action.get("as_node") not in (None, END) and succeeded(move),
    "edit as the last node": lambda move: (
        move.has("values") and not move.action["as_node"] and succeeded(move)
    ),
    "edit of the past": lambda move: move.has("values") and not move.is_at_latest and succeeded(move),
    "fork": lambda move: move.forks and not move.is_at_latest,
}

FEATURES = [*OF_CALLS, *OF_MOVES, "barrier"]


def has_full_barrier(saved) -> bool:
    """LangGraph keeps the arrivals at a barrier as a set, in the channel "join:a+b:c"."""
    return any(
        name.startswith("join:") and arrived == set(name.split(":")[1].split("+"))
        for name, arrived in saved.checkpoint["channel_values"].items()
    )


def features_of(thread: ReferenceThread, moves: list[Move]) -> set[str]:
    features = {name for name, holds in OF_CALLS.items() if any(map(holds, thread.calls))}
    features |= {name for name, holds in OF_MOVES.items() if any(map(holds, moves))}
    if any(map(has_full_barrier, thread.saver.list(None))):
        features.add("barrier")
    return features
