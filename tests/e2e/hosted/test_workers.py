"""Workers that die, fall silent, are replaced, or cannot start."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.api import at_once, echoed, saying, texts
from tests.e2e.hosted.hosting import PROJECT, hosting, worker_ids
from tests.e2e.stand_ins import ToolCall, page_about, reply_to
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools.servers import clean_env, respool_binary

EMPTY = {"log": []}
KILLS = int(os.environ.get("RESPOOL_WORKER_KILLS", "3"))


def kill_workers(api) -> None:
    for worker in worker_ids(api.server):
        os.kill(worker, signal.SIGKILL)


def is_alive(process: int) -> bool:
    try:
        return "zombie" not in Path(f"/proc/{process}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def asked(model) -> list[str]:
    return [request.last_text for request in model.requests]


def test_pauses_outlive_a_restart_and_a_deploy(start, model):
    api = start(*hosting())
    for graph in ("renamed", "renamed_within", "narrowed"):
        api.run(graph, graph, input={"verdict": "none"})
    api.run("counted", "counted_within", input=EMPTY)

    api.server.env["VERSION"] = "new"
    api.server.restart()
    for graph in ("renamed", "renamed_within"):
        error = api.try_run(graph, graph, command={"resume": "yes"})["__error__"]
        assert (error["error"], '"review"' in error["message"]) == ("graph_changed", True)
        assert api.call("GET", f"/threads/{graph}")["status"] == "interrupted"
    assert api.run("narrowed", "narrowed") == {"verdict": "done"}
    assert api.run("counted", "counted_within", command={"resume": "yes"}) == {"log": ["yes"]}
    assert asked(model) == ["count"]

    del api.server.env["VERSION"]
    api.server.restart()
    for graph in ("renamed", "renamed_within"):
        assert api.run(graph, graph, command={"resume": "yes"}) == {"verdict": "yes"}


@pytest.mark.parametrize("victim", ["worker", "server"])
def test_only_the_unfinished_task_runs_again(start, model, victim):
    api = start(*hosting())
    gate = model.hold(lambda request: request.last_text == "slow")
    run = api.start_run("t", "parallel", input=EMPTY)
    gate.wait_for()
    wait_until(lambda: api.state("t")["next"] == ["slow"], "the quick task's writes")
    [worker] = worker_ids(api.server)
    if victim == "worker":
        kill_workers(api)
    else:
        api.server.kill()
        wait_until(lambda: not is_alive(worker), "the worker to end with its server")
        api.server.start()
    gate.open()
    assert api.join("t", run) == {"log": [reply_to("quick"), reply_to("slow")]}
    assert sorted(asked(model)) == ["quick", "slow", "slow"]


def test_a_workers_death_loses_no_tool_result_repeats_no_answer_and_passes_no_pause(start, model, search):
    api = start(*hosting(), env=search.env)
    calls = [ToolCall("web_search", {"query": query}) for query in ("first", "second")]
    model.script = lambda request: calls if request.last_text == "search" else "done"
    searching = search.hold(lambda request: request.body["query"] == "second")
    held = model.hold(lambda request: request.last_text in ("red", "closing"))
    api.start_run("tools", "search_agent", input=saying("search"))
    api.run("asks", "slow_questions", input=EMPTY)
    answering = api.start_run(
        "asks", "slow_questions", command={"resume": "red", "update": {"log": ["once"]}}
    )
    pausing = api.start_run("pauses", "slow_to_close", input=EMPTY, interrupt_before=["second"])
    searching.wait_for()
    held.wait_for(2)

    kill_workers(api)
    searching.open()
    held.open()

    api.say("tools", "And now?", "search_agent")
    [last] = [request for request in model.requests if request.last_text == "And now?"]
    results = [content for role, content in last.turns if role == "tool"]
    assert [
        page_about(query) in result for query, result in zip(["first", "second"], results, strict=True)
    ] == [True] * 2
    assert api.join("asks", answering)["__interrupt__"][0]["value"] == "Size?"
    assert api.run("asks", "slow_questions", command={"resume": "large"}) == {"log": ["once", "red", "large"]}
    assert (api.join("pauses", pausing), api.state("pauses")["next"]) == ({"log": ["first"]}, ["second"])


def test_a_silent_worker_loses_its_run_and_threads_are_read_without_one(start, model):
    api = start(*hosting(), "--worker-lease", "3")
    api.run("paused", "order", input={"customer": "Ada"})
    model.answer_in_turn("old", "new")
    gate = model.hold()
    run = api.start_run("t", "attempts", input=EMPTY)
    gate.wait_for()
    [first] = worker_ids(api.server)
    os.kill(first, signal.SIGSTOP)
    gate.pass_one()
    gate.wait_for(2)
    assert not is_alive(first)
    gate.open()
    assert api.join("t", run) == {"log": ["new"]}
    [(one, key), (two, same_key)] = (text.split() for text in asked(model))
    assert (int(one), key) == (first, same_key)

    # This one holds up its event loop for longer than the lease, and goes on renewing it.
    assert api.run("slow", "blocking", input={"log": [4]})["log"][1] == int(two)

    api.server.stop()
    api.server.command = api.server.command[: api.server.command.index("--project")]
    api.server.start()
    [thread] = api.call("POST", "/threads/search", {"status": "interrupted"})
    assert (thread["values"]["steps"], api.state("paused")["next"]) == (["price", "stock"], ["review"])
    assert [question["value"] for each in thread["interrupts"].values() for question in each] == ["Approve?"]


def test_a_run_that_kills_its_workers_fails_and_the_server_goes_on(start):
    api = start(*hosting())
    run = api.start_run("t", "deadly", input=EMPTY)
    while api.get_run("t", run)["status"] == "running":
        time.sleep(0.1)
    assert api.join("t", run)["__error__"]["error"] == "worker_lost"
    assert texts(api.say("u", "hi")) == ["hi", "hi"]


def test_killing_workers_at_random_under_load_loses_and_doubles_no_turn(start):
    api = start(*hosting(workers=2))
    seed = random.randrange(2**32)
    chance, finished, turns = random.Random(seed), threading.Event(), []

    def converse(user: int) -> None:
        said = []
        while not finished.is_set():
            thread = f"{user}-{len(said) // 20}"
            said.append(f"{user} {len(said)}")
            values = api.say(thread, said[-1], "in_steps", durability=("sync", "async", "exit")[user % 3])
            assert texts(values) == echoed(said[(len(said) - 1) // 20 * 20 :]), f"seed {seed}"
            turns.append(thread)

    with ThreadPoolExecutor(1) as pool:
        users = pool.submit(at_once, converse, range(12))
        try:
            for kills in range(KILLS):
                enough = len(turns) + chance.randrange(20, 80)
                wait_until(
                    lambda kills=kills, enough=enough: (
                        users.done()
                        or (len(turns) > enough and api.server.log().count("is ready") >= kills + 2)
                    ),
                    "both workers to be busy",
                )
                os.kill(chance.choice(worker_ids(api.server)), signal.SIGKILL)
        finally:
            finished.set()
        users.result()
    for thread in set(turns):
        assert len(api.texts(thread)) == 2 * turns.count(thread)


def test_sigterm_lets_a_run_finish_and_ends_the_workers(start, model):
    api = start(*hosting(), env={"RESPOOL__DRAIN_SECONDS": "60"})
    gate = model.hold()
    [worker] = worker_ids(api.server)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(api.say, "t", "hi", "chatbot")
        gate.wait_for()
        os.kill(worker, signal.SIGTERM)  # as a supervisor that signals the whole service does
        stopped = pool.submit(api.server.stop)
        wait_until(lambda: "stopping" in api.server.log(), "the server to begin to drain")
        gate.open()
        assert texts(answer.result()) == ["hi", reply_to("hi")]
        stopped.result()
    assert (is_alive(worker), len(model.requests)) == (False, 1)


def test_a_reload_takes_new_code_and_keeps_the_old_while_the_new_is_broken(start, model, tmp_path):
    project = shutil.copytree(PROJECT, tmp_path / "project")
    source = (project / "twins.py").read_text()
    api = start(*hosting(project), "--reload")
    gate = model.hold()
    run = api.start_run("held", "chatbot", input=saying("hi"))
    gate.wait_for()

    def save(text: str) -> None:
        (project / "draft").write_text(text)
        (project / "draft").replace(project / "twins.py")

    save("1 / 0")
    wait_until(lambda: "ZeroDivisionError" in api.server.log(), "the traceback")
    assert texts(api.say(None, "old")) == ["old", "old"]
    save(source.replace('AIMessage(state["messages"][-1].content)', 'AIMessage("new")'))
    wait_until(lambda: api.server.log().count("is ready") == 2, "the new worker")
    assert texts(api.say(None, "old")) == ["old", "new"]
    gate.open()
    assert (texts(api.join("held", run)), len(model.requests)) == (["hi", reply_to("hi")], 1)
    wait_until(lambda: len(worker_ids(api.server)) == 1, "the old worker to end")


@pytest.mark.parametrize(
    ("source", "python", "said"),
    [
        ("\nimport nowhere", sys.executable, ['agent.py", line 2', "No module named 'nowhere'"]),
        ("graph = None", "/no/python", ["/no/python", "--python"]),
        ("graph = None", "false", ["exited with status 1"]),
    ],
)
def test_a_project_that_cannot_start_says_why(tmp_path, source, python, said):
    (tmp_path / "agent.py").write_text(source)
    (tmp_path / "langgraph.json").write_text(
        '{"dependencies": ["."], "graphs": {"agent": "./agent.py:graph"}}'
    )
    words = [
        "serve",
        "--ephemeral",
        "--port",
        "0",
        "--project",
        tmp_path,
        "--python",
        python,
        "--workers",
        "1",
    ]
    done = subprocess.run(
        [respool_binary(), *words], env=clean_env(), capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 1
    assert [part for part in said if part not in done.stderr] == []
