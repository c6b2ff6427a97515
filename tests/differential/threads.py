"""One thread on each runtime, behind the same methods. All answers are JSON in the Agent Server's shapes.

An action names a checkpoint by its place in the history ("at") and a question by its value, since ids
differ between the two.
"""

import json
import uuid
from collections import Counter
from concurrent.futures import Future

import httpx
from langgraph._internal._constants import CONFIG_KEY_RUNNER_SUBMIT
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Command

from tests.differential.reference import Call, ToldToFailError, build, destinations_of, plain

STREAM_MODES = ["values", "updates"]


def resume_of(action: dict, thread):
    if "answers" not in action:
        return action.get("resume")
    answers = dict(action["answers"])
    pending = thread.state()["interrupts"]
    return {asked["id"]: answers[asked["value"]] for asked in pending if asked["value"] in answers}


def configurable_of(action: dict) -> dict:
    """Both runtimes copy these into the metadata of the run's checkpoints."""
    return {"failing": action["failing"], "under_exit": action["durability"] == "exit"}


def code_of(error: BaseException) -> str:
    """Respool's code for one of LangGraph's errors. Any other is a fault of this test, and is raised."""
    if isinstance(error, ToldToFailError):
        return "node_failed"
    if isinstance(error, GraphRecursionError):
        return "recursion_limit"
    if isinstance(error, InvalidUpdateError) or "delete a message with an ID that doesn't exist" in str(
        error
    ):
        return "invalid_update"
    raise error


class ReferenceThread:
    def __init__(self, spec: dict):
        self.saver = InMemorySaver()
        self.calls: list[Call] = []
        self.graph = build(spec, self.calls, self.saver)
        self.tasks_run: list[tuple] = []  # of the last action: (task, what it raised), if it had siblings

    def submit(self, function, task, *arguments, __reraise_on_exit__, **options):
        """Runs siblings one after another, so that no timing decides which of them a failure cancels."""
        future = Future()
        try:
            future.set_result(function(task, *arguments, **options))
        except Exception as error:
            future.set_exception(error)
        self.tasks_run.append((task, future.exception()))
        return future

    def config(self, ns: str = "", at: int | None = None) -> dict:
        configurable = {"thread_id": "thread", "checkpoint_ns": ns}
        if at is not None:
            configurable["checkpoint_id"] = sorted(self.saver.storage["thread"][ns])[at]
        return {"configurable": configurable}

    def count(self) -> int:
        return len(self.saver.storage["thread"][""])

    def inferred_node(self, at: int) -> str | None:
        """Whose result an edit at that checkpoint would count as, if it named no node."""
        return self.graph._infer_as_node(self.saver.get(self.config(at=at))["versions_seen"])

    def state(self, ns: str = "") -> dict:
        try:
            return self.as_json(self.graph.get_state(self.config(ns)))
        except (InvalidUpdateError, ValueError):
            # LangGraph cannot show a step whose writes conflict. Respool shows it without them.
            state = self.as_json(self.graph.get_state(self.config(ns, at=-1)))
            unfinished = [task for task in state["tasks"] if task["result"] is None]
            return state | {
                "next": [task["name"] for task in unfinished],
                "interrupts": [asked for task in unfinished for asked in task["interrupts"]],
            }

    def history(self, ns: str = "") -> list:
        return [self.as_json(snapshot) for snapshot in self.graph.get_state_history(self.config(ns))][::-1]

    def act(self, action: dict) -> dict:
        self.tasks_run = []
        outcome = {}
        try:
            if "values" in action:
                config = self.config(at=action.get("at"))
                self.graph.update_state(config, plain(action["values"]), action.get("as_node"))
            else:
                self.run(action, outcome)
        except Exception as error:
            outcome["error"] = code_of(error)
        return outcome

    def run(self, action: dict, outcome: dict):
        config = self.config(at=action.get("at")) | {"recursion_limit": action["recursion_limit"]}
        config["configurable"] |= configurable_of(action) | {CONFIG_KEY_RUNNER_SUBMIT: lambda: self.submit}
        options = {key: action.get(key) for key in ("durability", "interrupt_before", "interrupt_after")}
        # In the background LangGraph may save a barrier with arrivals of a later step.
        options["durability"] = options["durability"].replace("async", "sync")
        command = Command(
            resume=resume_of(action, self),
            update=plain(action.get("update")),
            goto=destinations_of(action.get("goto", [])),
        )
        given = plain(action.get("input")) if command == Command(goto=[]) else command
        if not action["streams"]:
            outcome["output"] = plain(self.graph.invoke(given, config, **options))
            return
        events = outcome["events"] = []
        for ns, mode, data in self.graph.stream(
            given, config, stream_mode=STREAM_MODES, subgraphs=True, **options
        ):
            events.append(("|".join(ns), mode, plain(data)))

    @staticmethod
    def as_json(snapshot) -> dict:
        def reference(config):
            return config and config["configurable"]

        return {
            "values": plain(snapshot.values),
            "next": list(snapshot.next),
            "metadata": snapshot.metadata or {},
            "interrupts": plain(snapshot.interrupts),
            "checkpoint": reference(snapshot.config),
            "parent_checkpoint": reference(snapshot.parent_config),
            "tasks": [
                {
                    "name": task.name,
                    "path": list(task.path),
                    "result": plain(task.result),
                    "interrupts": plain(task.interrupts),
                    "error": task.error,
                    "checkpoint": reference(task.state),
                }
                for task in snapshot.tasks
            ],
        }


class NativeThread:
    def __init__(self, client: httpx.Client, graph: str):
        self.client = client
        self.graph = graph
        self.id = str(uuid.uuid4())
        self.path = f"/threads/{self.id}"
        self.request("POST", "/threads", {"thread_id": self.id, "metadata": {"graph_id": graph}})

    def request(self, method: str, path: str, body: dict | None = None) -> tuple[int, str]:
        response = self.client.request(method, path, json=body)
        return response.status_code, response.text

    def read(self, method: str, route: str, body: dict | None = None):
        status, text = self.request(method, self.path + route, body)
        assert status == 200, text
        return json.loads(text)

    def state(self) -> dict:
        return self.read("GET", "/state")

    def history(self, ns: str = "") -> list:
        return self.read("POST", "/history", {"checkpoint": {"checkpoint_ns": ns}, "limit": 1000})[::-1]

    def act(self, action: dict) -> dict:
        body = {} if action.get("at") is None else {"checkpoint": self.history()[action["at"]]["checkpoint"]}
        if "values" in action:
            route = "/state"
            body |= {"values": action["values"], "as_node": action.get("as_node")}
        else:
            route = "/runs/stream" if action["streams"] else "/runs/wait"
            body |= self.run_body(action)
        status, text = self.request("POST", self.path + route, body)
        if status != 200:
            return {"error": json.loads(text)["code"]}
        if route == "/state":
            return {}
        if route == "/runs/stream":
            return self.read_events(text)
        output = json.loads(text)
        return {"error": output["__error__"]["error"]} if "__error__" in output else {"output": output}

    def replay_finding(self, counts: Counter) -> str | None:
        """What keeps the thread, or its export, from replaying as identical."""
        _, exported = self.request("GET", f"/respool{self.path}/export")
        for source in ({"thread_id": self.id}, {"export": exported}):
            _, text = self.request("POST", "/respool/replay", source)
            expected = "identical" if '"run_started"' in exported else "not_recorded"
            if json.loads(text).get("verdict") != expected:
                return f"its replay: {text}"
        counts["replayed steps"] += json.loads(text)["steps"]
        return None

    def run_body(self, action: dict) -> dict:
        return {
            **{
                key: action.get(key) for key in ("input", "durability", "interrupt_before", "interrupt_after")
            },
            "assistant_id": self.graph,
            "command": {
                "resume": resume_of(action, self),
                **{key: action.get(key) for key in ("update", "goto")},
            },
            "config": {"recursion_limit": action["recursion_limit"], "configurable": configurable_of(action)},
            "stream_mode": STREAM_MODES,
            "stream_subgraphs": True,
        }

    @staticmethod
    def read_events(text: str) -> dict:
        outcome = {"events": []}
        for block in text.strip().split("\n\n"):
            fields = dict(line.split(": ", 1) for line in block.splitlines())
            mode, _, ns = fields.get("event", "").partition("|")
            if mode == "error":
                outcome["error"] = json.loads(fields["data"])["error"]
            elif mode in STREAM_MODES:
                outcome["events"].append((ns, mode, json.loads(fields["data"])))
        return outcome
