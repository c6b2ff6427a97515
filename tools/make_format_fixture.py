"""Makes the stored folder that every later build must open.

    PYTHONPATH=clients/python .cache/venv/bin/python -m tools.make_format_fixture

Run it once for each new format version, after `./dev test` has built the programs. It drives a real server
until its log holds every kind of event, and keeps the folder together with all that the server read from it.
The model is the tests' scripted stand-in.
"""

import json
import lzma
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from langgraph.types import Command, interrupt

from respool import RespoolSaver
from tests.e2e.api import Api, as_user, saying
from tests.e2e.every_route import NOTE
from tests.e2e.facts import Facts
from tests.e2e.files import EXAMPLE_GRAPHS, NESTED_GRAPHS
from tests.e2e.project.conftest import GRAPH
from tests.e2e.stand_ins import Receiver, Refusal, ScriptedModel, SearchStandIn, ToolCall
from tests.e2e.store import Store
from tests.e2e.upkeep.people import GRAPHS, live_a_little, repeat_the_secret, settle
from tests.e2e.upkeep.stored_folder import FIXTURES, all_in, hold_off_compaction
from tests.e2e.waiting import wait_until
from tests.python.saver_graphs import on, one_node
from tools import ROOT
from tools.servers import build_folder, serve

CENTURY_MINUTES = 100 * 365 * 24 * 60
# `add_endings` makes these. No route shows them, since their streams have ended.
ENDINGS = {"thread_deleted", "cron_deleted", "namespace_erased"}


def has_event(api: Api, stream: str, kind: str) -> None:
    wait_until(lambda: any(event["type"] == kind for event in api.events(stream)), f"{kind} in {stream}")


def add_runs(api: Api, model: ScriptedModel, receiver: Receiver) -> None:
    api.run("order", "order", input={"customer": "Ada"}, stream_resumable=True)
    api.run("order", "order", command={"resume": "yes", "update": {"stage": "paid"}}, stream_resumable=True)

    model.answer_in_turn(ToolCall("web_search", {"query": "ferries"}), "The ferry leaves at noon.")
    list(
        api.stream(
            "tools",
            "search_agent",
            input=saying("When?"),
            stream_mode="messages-tuple",
            stream_resumable=True,
        )
    )
    model.answer_in_turn(Refusal(400, "no"))
    api.try_run("failed", "chatbot", input=saying("Hello"))

    receiver.statuses = [503, 200]
    api.say("hook", "Hello", webhook=receiver.url)
    wait_until(
        lambda: [event["type"] for event in api.events("threads/hook")].count("webhook_tried") == 2, "a retry"
    )

    delayed = api.start_run("hook", "echo", input=saying("Never"), after_seconds=3600)
    api.call("POST", f"/threads/hook/runs/{delayed}/cancel", params={"action": "rollback"})
    api.say("pruned", "Hello")
    api.call("PATCH", "/threads/pruned", {"ttl": {"ttl": 0.0001, "strategy": "keep_latest"}})
    has_event(api, "threads/pruned", "thread_expired")


def add_custom_event(api: Api) -> None:
    """Only a C++ node writes one, so it comes from the example program."""
    command = [str(build_folder() / "tally"), "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as example:
        assert example.stdout is not None
        url = next(line for line in example.stdout if "Serving" in line).split()[-1]
        with Api(SimpleNamespace(url=url)) as other:
            list(
                other.stream(
                    "custom", "tally", input={"word": "log"}, stream_mode="custom", stream_resumable=True
                )
            )
            api.call("POST", "/respool/import", other.send("GET", "/respool/threads/custom/export").content)


def add_python_resume(api: Api) -> None:
    with RespoolSaver.from_conn_string(api.server.url) as saver:
        graph = one_node(saver, lambda _: saying(interrupt("Go on?")))
        graph.invoke(saying("Hello"), on("resumed"))
        graph.invoke(Command(resume="Yes"), on("resumed"))


def add_hosted_run(scratch: Path) -> None:
    (scratch / "plain.py").write_text(GRAPH)
    (scratch / "langgraph.json").write_text(json.dumps({"graphs": {"plain": "./plain.py:graph"}}))
    options = ["--project", str(scratch), "--python", sys.executable, "--workers", "1"]
    with serve(scratch / "data", *options) as server, Api(server) as api:
        list(
            api.stream("hosted", "plain", input={"seen": "no"}, stream_mode="updates", stream_resumable=True)
        )


def add_memory(api: Api, model: ScriptedModel) -> None:
    store = Store(api)
    store.put(["timed"], "lasting", {"text": "x"}, ttl=CENTURY_MINUTES)
    store.get(["timed"], "lasting")
    store.put(["timed"], "brief", {"text": "y"}, ttl=0.0001)
    has_event(api, "namespaces/timed", "item_expired")
    Facts(api).undo(Facts(api).add("Keeps bees", infer=False)["event_id"])

    model.script = repeat_the_secret
    gate = model.hold(lambda asked: "Person" in asked.tool_names)
    for turn in range(3):  # the third joins the second, which waits behind the first
        api.say("turns", f"turn {turn}", "contacts", config=as_user("cy"))
    gate.open()
    api.say("turns", "Said nothing?", "memory_agent", config=as_user("ada"))
    settle(api)

    model.answer_in_turn(Refusal(503, "busy"))
    api.send(
        "POST", "/respool/jobs", {"namespace": ["minutes"], "key": "k", "schema": NOTE, "messages": "Hi"}
    )


def add_cron(api: Api) -> None:
    made = api.call(
        "POST", "/runs/crons", {"assistant_id": "echo", "schedule": "@every 1s", "input": saying("tick")}
    )
    has_event(api, f"crons/{made['cron_id']}", "firing_released")
    api.call("PATCH", f"/runs/crons/{made['cron_id']}", {"enabled": False})


def add_endings(api: Api) -> None:
    """The erasure cannot compact, so its events stay, as after a crash."""
    api.say("gone", "Goodbye", config=as_user("dee"))
    api.run("gone", "pin", input={"key": "hers", "note": {"text": "z"}}, config=as_user("dee"))
    api.put_item(["memory", "dee"], "k", {"text": "z"})
    api.call("POST", "/threads/gone/runs/crons", {"assistant_id": "echo", "schedule": "0 0 1 1 *"})
    assert api.send("POST", "/respool/erase", {"user_id": "dee"}).status_code == 500


def fill(scratch: Path) -> Any:
    """Returns what the folder holds."""
    add_hosted_run(scratch)
    graphs = scratch / "graphs"
    graphs.mkdir()
    for file in [*GRAPHS.iterdir(), *NESTED_GRAPHS.iterdir(), *EXAMPLE_GRAPHS.glob("*.toml")]:
        (graphs / file.name).write_bytes(file.read_bytes())
    with ScriptedModel() as model, SearchStandIn() as search, Receiver() as receiver:
        settings = scratch / "respool.toml"
        settings.write_text(receiver.settings + "[models.default]\nattempts = 1\n")
        options = ["--graphs", str(graphs), "--config", str(settings)]
        with serve(scratch / "data", *options, env={**model.env, **search.env}) as server, Api(server) as api:
            hold_off_compaction(scratch / "data")
            model.script = repeat_the_secret
            live_a_little(api, "ada")
            for cron in api.call("POST", "/runs/crons/search", {}):  # or they would fire in a later year
                api.call("PATCH", f"/runs/crons/{cron['cron_id']}", {"enabled": False})
            add_runs(api, model, receiver)
            add_custom_event(api)
            add_python_resume(api)
            add_memory(api, model)
            add_cron(api)
            add_endings(api)
            wait_until(
                lambda: not [thread for thread in api.search() if len(thread) == 36], "the firings to end"
            )
    with serve(scratch / "data") as server, Api(server) as api:  # with no graphs, as in the test
        return all_in(api)


def kinds_missing_from(contents: Any) -> set[str]:
    headers = "".join(path.read_text() for path in (ROOT / "events").glob("*_events.h"))
    seen = {event["type"] for events in contents["events"].values() for event in events}
    return set(re.findall(r'kType = "(\w+)"', headers)) - seen - ENDINGS


def as_nobodys(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        data = Path(name) / "data"
        contents = fill(Path(name))
        if missing := kinds_missing_from(contents):
            sys.exit(f"nothing here makes these events: {sorted(missing)}")
        target = FIXTURES / f"format-{(data / 'FORMAT').read_text().strip()}"
        if target.exists():
            sys.exit(f"{target.relative_to(ROOT)} exists, and stands for the folders that people have")
        target.mkdir()
        with tarfile.open(target / "folder.tar.xz", "w:xz") as archive:
            for file in ("FORMAT", "log.mdb", "derived.mdb"):
                archive.add(data / file, file, filter=as_nobodys)
        (target / "contents.json.xz").write_bytes(lzma.compress(json.dumps(contents, indent=1).encode()))


if __name__ == "__main__":
    main()
