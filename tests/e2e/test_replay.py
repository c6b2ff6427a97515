"""What a replay reports when the graph has changed, or when it cannot know."""

import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest

from tests.e2e.api import as_user, id_of
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.replaying import Replays, calls_in
from tests.e2e.stand_ins import Refusal
from tests.e2e.store import Store
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools.servers import clean_env, respool_binary

DESK = """
start = "greet"
[channels]
messages = "messages"
turns = "sum"
[nodes.greet]
kind = "set"
values = { turns = 1 }
next = "answer"
[nodes.answer]
kind = "model"
system = "Be kind.\\nBe brief."
next = "file"
[nodes.file]
kind = "write"
namespace = ["desk"]
key = "last"
value = { text = "{{messages.-1.content}}" }
"""
FILING = 'next = "file"'


@pytest.fixture
def graphs(tmp_path):
    """Writes the graph "desk" with one edit, and returns its folder."""

    def graphs(old: str = "", new: str = ""):
        assert old in DESK
        folder = tmp_path / ("edited" if old else "deployed")
        folder.mkdir(exist_ok=True)
        (folder / "desk.toml").write_text(DESK.replace(old, new) if old else DESK)
        return folder

    return graphs


@pytest.fixture
def desk(start, graphs):
    """Two turns on the thread "t": steps 0 to 3, and 5 to 8."""
    api = start("--graphs", graphs())
    for text in ["one", "two"]:
        api.say("t", text, "desk", config=as_user("ada"))
    return api


@pytest.fixture
def report(desk, graphs):
    def report(old: str, new: str, *options: str) -> dict:
        ended = try_respool(
            "replay", "t", "--url", desk.server.url, "--graphs", graphs(old, new), "--json", *options
        )
        parsed = json.loads(ended.stdout)
        assert ended.returncode == (parsed["verdict"] != "identical")
        return parsed

    return report


def places(report: dict) -> list[tuple]:
    return [(found["step"], found["node"], found["aspect"]) for found in report["findings"]]


def test_a_changed_prompt_is_reported_at_its_step_with_its_lines(report, desk, model):
    changed = report("Be brief.", "Be thorough.")

    assert places(changed) == [(2, "answer", "prompt")]
    [finding] = changed["findings"]
    assert finding["changes"][0]["lines"] == [" Be kind.", "-Be brief.", "+Be thorough."]
    assert desk.state("t", finding["checkpoint_id"])["next"] == ["answer"]
    assert places(report("Be brief.", "Be thorough.", "--keep-going")) == [
        (2, "answer", "prompt"),
        (7, "answer", "prompt"),
    ]
    assert len(model.requests) == 2


def test_a_changed_edge_is_reported_at_the_step_that_takes_it(report):
    changed = report(FILING, 'next = { when = { turns = 1 }, to = "file" }')

    assert places(changed) == [(7, "answer", "next")]
    assert changed["findings"][0]["changes"] == [{"path": "/next/0", "before": "file"}]
    assert places(report('next = "answer"', 'next = ["answer", "file"]')) == [(1, "greet", "next")]


def test_a_changed_reducer_is_reported_at_the_first_step_where_it_matters(report):
    changed = report('turns = "sum"', 'turns = "last_value"')

    assert places(changed) == [(6, "greet", "state")]
    assert changed["findings"][0]["changes"] == [{"path": "/turns", "before": 2, "after": 1}]


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("turns = 1", "turns = 2", (1, "greet", "writes")),
        ("{{messages.-1.content}}", "{{messages.-2.content}}", (3, "file", "call")),
        ('key = "last"', 'key = "latest"', (3, "file", "call")),
        ('kind = "model"', 'kind = "model"\ntrim = { messages = 1 }', (7, "answer", "prompt")),
        ('start = "greet"', 'start = "greet"\ninterrupt_before = ["file"]', (3, "file", "ending")),
        ("file", "archive", (2, "answer", "next")),
    ],
    ids=["write", "stored value", "address", "window", "pause", "renamed node"],
)
def test_other_changes_are_reported(report, old, new, place):
    assert places(report(old, new)) == [place]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FILING, 'next = { when = { turns = { "$gt" = 0 } }, to = "file" }'),
        ("[channels]", '[channels]\nlog = "append"'),
    ],
    ids=["redrawn edge", "new channel"],
)
def test_a_change_that_alters_nothing_is_identical(report, old, new):
    assert report(old, new) == {
        "thread_id": "t",
        "verdict": "identical",
        "runs": 2,
        "steps": 8,
        "findings": [],
    }


def test_one_run_is_replayed_alone(report, desk):
    second, first = (run["run_id"] for run in Replays(desk).runs())

    assert report('turns = "sum"', 'turns = "last_value"', "--run", first)["verdict"] == "identical"
    assert places(report("Be brief.", "", "--run", second)) == [(7, "answer", "prompt")]
    assert "no run" in complaint_of("replay", "t", "--url", desk.server.url, "--run", "typo")


def test_failed_and_cancelled_runs_replay(desk, model):
    model.script = lambda _: Refusal(400, "no")
    assert "__error__" in desk.try_run("t", "desk", input={"messages": ["three"]})
    gate = model.hold()
    run = desk.start_run("t", "desk", input={"messages": ["four"]})
    gate.wait_for()
    desk.call("POST", f"/threads/t/runs/{run}/cancel")

    assert Replays(desk).replay("t") | {"steps": 0} == {
        "thread_id": "t",
        "verdict": "identical",
        "runs": 4,
        "steps": 0,
        "findings": [],
    }


def test_step_shows_one_step_for_each_enter(desk, graphs):
    command = ["replay", "t", "--url", desk.server.url, "--graphs", graphs("Be brief.", "Be long."), "--step"]

    two_steps = try_respool(*command, stdin="\nq\n").stdout
    whole = try_respool(*command, stdin="c\n").stdout

    assert (two_steps.count("\nStep "), two_steps.count("Today: identical")) == (2, 2)
    assert (whole.count("Today: identical"), whole.count("+ Be long.")) == (6, 2)


def test_memory_is_read_as_it_was_and_an_erased_one_is_named(examples):
    store, replays = Store(examples), Replays(examples)
    store.put(["notes", "ada"], "bike", {"text": "My bicycle is green"}, ttl=60)
    examples.say("t", "Which bicycle?", "notes", config=as_user("ada"))
    store.put(["notes", "ada"], "bike", None)
    assert replays.replay("t")["verdict"] == "identical"

    store.put(["notes", "ada"], "bike", {"text": "gone soon"}, ttl=0.001)
    wait_until(lambda: replays.replay("t")["verdict"] != "identical", "the item to expire")

    [finding] = replays.replay("t")["findings"]
    assert (finding["verdict"], finding["node"]) == ("memory_erased", "recall")
    assert '"bike" in notes.ada' in finding["message"]
    [read] = calls_in(replays.steps("t"), "store_read")
    assert ([item["key"] for item in read["erased"]], read["items"]) == (["bike"], [])
    assert replays.replay(export=replays.export("t"))["verdict"] == "memory_erased"


def test_a_run_with_context_asks_for_it(examples):
    examples.say("t", "hi", "membership", context={"username": "Alice", "membership_level": "VIP"})
    examples.say("t", "again", "membership")
    command = ["replay", "t", "--url", examples.server.url]
    stand_in = json.dumps({"username": "Somebody", "membership_level": "VIP"})

    assert "--context" in complaint_of(*command)
    assert Replays(examples).replay("t")["runs"] == 1
    assert respool(*command, "--context", stand_in).startswith("identical")
    assert '+ "standard"' in try_respool(*command, "--context", "{}").stdout

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{stand_in}\n".encode())
    asked = subprocess.run(
        [respool_binary(), *command],
        stdin=terminal,
        env=clean_env(),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    os.close(keyboard)
    os.close(terminal)
    assert (asked.returncode, asked.stdout) == (0, "identical: 4 steps of 2 runs\n")


def test_all_is_a_regression_test_with_junit_output(desk, graphs, tmp_path):
    odd = 'a<b>&"\x01'
    for thread in [odd, *map(str, range(40))]:
        desk.say(thread, "one", "desk", config=as_user("bob"))
    desk.say(odd, "two", "desk", config=as_user("bob"))
    desk.say("private", "one", "desk", context={"name": "Carol"})
    command = ["replay", "--all", "--url", desk.server.url, "--jobs", 2, "--junit", tmp_path / "out.xml"]
    changed = ["--graphs", graphs('turns = "sum"', 'turns = "last_value"')]

    ended = try_respool(*command, *changed)

    assert ended.returncode == 1
    assert "40 identical, 2 differ, 1 could not be replayed" in ended.stdout
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()[0]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["43", "2", "1"]
    failures = {case.get("name"): case[0].text for case in suite if case.find("failure") is not None}
    assert set(failures) == {"t", 'a<b>&"\\u0001'}
    assert "/turns" in failures["t"]
    assert "--allow-skipped" in complaint_of(*command)
    assert "42 identical" in respool(*command, "--allow-skipped")
    assert "1 identical" in respool(*command, "--user", "ada")
    assert "nothing was tested" in complaint_of(*command, "--user", "nobody")


def test_a_missing_graph_or_thread_is_explained(examples, data):
    examples.say("t", "hi", "membership")
    checkpoint = id_of(examples.state("t"))
    examples.server.stop()

    assert "--graphs" in complaint_of("replay", "t", "--data", data)
    assert "no thread" in complaint_of("replay", "typo", "--data", data, "--graphs", EXAMPLE_GRAPHS)
    assert "--live" in complaint_of("replay", "t", "--data", data, "--from", checkpoint)


def test_a_run_whose_record_was_rewritten_does_not_pass_for_identical(desk):
    desk.call("POST", "/threads/prune", {"thread_ids": ["t"], "strategy": "keep_latest"})
    desk.say("t", "three", "desk")

    report = Replays(desk).replay("t")

    assert (report["verdict"], report["runs"]) == ("not_recorded", 1)
