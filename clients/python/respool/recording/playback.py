"""Answers the calls of one replayed step from its record."""

import difflib
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from respool.connection import Connection
from respool.recording.calls import Call, Json, Task, without_ids

_NAMES = {"model": "model call", "tool": "call", "store_read": "store read", "store_write": "store write"}
_DIFF_LINES = 60


class Diverged(BaseException):
    """Ends the step. It is no Exception, so that the graph's own handlers and retries let it pass."""


class StepPlayback:
    """`calls` are the step's recorded calls, in order. `problem` is set once the step departs from them."""

    def __init__(self, connection: Connection, calls: Iterable[Json]) -> None:
        self._connection = connection
        self._calls = [call for call in _last_attempts(calls) if not call["replay"]["is_nested"]]
        self._users: dict[int, tuple[str, float]] = {}  # by the call's place: the task that took it, and when
        self._lock = threading.Lock()
        self.problem = ""

    def answer(self, task: Task, call: Call) -> Any:
        """Calls are matched by what they ask, since tools that run side by side have no order."""
        with self._lock:
            # A task that is resumed starts from its top, and makes its calls again.
            self._users = {
                at: user for at, user in self._users.items() if user[0] != task.id or user[1] == task.attempt
            }
            place = self._place_of(task, call)
            self._users[place] = (task.id, task.attempt)
        if error := self._calls[place]["error"]:
            raise _rebuilt(error)
        return self._calls[place]["result"]

    def revision(self, item: Json) -> Json:
        asked = {
            "namespace": item["namespace"],
            "key": item["key"],
            "before": item["version"] + 1,
            "limit": 1,
        }
        found = self._connection.request("POST", "/respool/store/history", asked)["items"]
        if not found or found[0]["version"] != item["version"]:
            self.stop(f"the item {item['key']!r} that it read has since expired or been erased")
        revision: Json = found[0]
        return revision

    def check_all_used(self) -> None:
        for place, call in enumerate(self._calls):
            if place not in self._users:
                self.stop(f"{call['node']} no longer makes this {_NAMES[call['kind']]}:\n{_text(call)}")

    def stop(self, problem: str) -> NoReturn:
        self.problem = self.problem or problem
        raise Diverged

    def _place_of(self, task: Task, call: Call) -> int:
        candidates = {
            place: _text(recorded)
            for place, recorded in enumerate(self._calls)
            if place not in self._users and (recorded["kind"], recorded["node"]) == (call.kind, task.node)
        }
        text = _text(vars(call))
        if candidates and text not in candidates.values():  # the record has private values masked
            text = _text(
                self._connection.request("POST", "/respool/calls/mask", vars(call) | task.private_values())
            )
        if matches := [place for place, recorded in candidates.items() if recorded == text]:
            return next((place for place in matches if self._calls[place]["task_id"] == task.id), matches[0])
        name = _NAMES[call.kind]
        if not candidates:
            self.stop(f"{task.node} makes a {name} that was not captured; was respool.record() on?\n{text}")
        closest = max(candidates.values(), key=lambda old: len({*old.splitlines()} & {*text.splitlines()}))
        self.stop(f"{task.node} makes another {name}:\n{diff(closest, text)}")


def diff(recorded: str, replayed: str) -> str:
    lines = difflib.unified_diff(recorded.splitlines(), replayed.splitlines(), "recorded", "now", lineterm="")
    return "\n".join(line for line, _ in zip(lines, range(_DIFF_LINES), strict=False))


def _text(call: Json) -> str:
    messages = [{name: value for name, value in each.items() if name != "id"} for each in call["messages"]]
    parts = {
        **call["request"],
        "system": call["system"] and call["system"].splitlines(),
        "messages": messages,
    }
    return without_ids({name: part for name, part in parts.items() if part})


def _last_attempts(calls: Iterable[Json]) -> Sequence[Json]:
    """The calls of the attempt that finished each task, with what describes them moved out of the request."""
    opened = [
        {**call, **{name: call["request"].pop(name) for name in ("node", "ms", "replay")}} for call in calls
    ]
    last = {call["task_id"]: call["replay"]["attempt"] for call in opened}
    return [call for call in opened if call["replay"]["attempt"] == last[call["task_id"]]]


def _rebuilt(message: str) -> Exception:
    """Of the recorded class if the program has imported it, so that the same handlers catch it."""
    name, _, text = message.partition(": ")
    module, _, kind = name.rpartition(".")
    found = getattr(sys.modules.get(module), kind, None)
    base = found if isinstance(found, type) and issubclass(found, Exception) else Exception
    try:
        error = base(text)
    except TypeError:
        error = Exception.__new__(base) if base.__new__ is Exception.__new__ else Exception()
        error.args = (text,)
    return error
