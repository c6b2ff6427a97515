"""`respool load` against real servers. Faults are planted from outside, while it runs."""

import json
import os
import pty
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html.parser import HTMLParser

import httpx
import pytest

from tests.e2e.api import saying
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.stand_ins import Refusal
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools import ROOT
from tools.servers import clean_env, model_env, respool_binary, simulate_model

MIX = ROOT / "examples" / "load_scenario.toml"


def load(api, *args, status: int = 0) -> dict:
    ended = try_respool("load", "--url", api.server.url, "--json", *args)
    assert ended.returncode == status, ended.stderr
    return json.loads(ended.stdout)


@contextmanager
def running_load(api, *args, **options) -> Iterator[subprocess.Popen]:
    command = [respool_binary(), "load", "--url", api.server.url, "--json", *map(str, args)]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def report_of(process: subprocess.Popen) -> dict:
    return json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])


def freeze(pid: int, seconds: float) -> None:
    os.kill(pid, signal.SIGSTOP)
    try:
        time.sleep(seconds)
    finally:
        os.kill(pid, signal.SIGCONT)


def namespaces(api) -> list[list[str]]:
    return api.call("POST", "/store/namespaces", {})["namespaces"]


def scenario(tmp_path, *mix: dict, **members):
    file = tmp_path / "scenario.json"
    file.write_text(json.dumps({"mix": mix, **members}))
    return file


@pytest.fixture
def unsynced(start):
    """For tests of latency, in which a slow disk would be the largest part."""
    return start(folder=None)


@pytest.fixture
def simulated(start):
    """It syncs nothing either."""
    with simulate_model("--latency-ms", "200") as model:
        yield start(folder=None, env=model_env(model), settings="[models.default]\nconcurrency = 4\n")


def test_a_freeze_of_the_server_shows_in_the_p99_even_with_one_user(unsynced):
    with running_load(unsynced, "--rate", 50, "--duration", 4, "--users", 1) as process:
        wait_until(unsynced.search, "the load to begin")
        freeze(unsynced.server.pid, 2)
        report = report_of(process)

    assert (report["turns"], report["errors"], report["lost"]) == (200, 0, 0)
    assert report["p99_ms"] > 1900
    assert report["generator"]["held_back"] > 90
    assert not report["generator"]["is_bottleneck"]


def test_it_says_when_it_is_itself_the_bottleneck(unsynced):
    with running_load(unsynced, "--rate", 20, "--duration", 2) as process:
        wait_until(unsynced.search, "the load to begin")
        freeze(process.pid, 1.5)
        report = report_of(process)

    assert report["generator"]["is_bottleneck"]
    assert "itself the bottleneck" in report["notes"][0]


@pytest.mark.parametrize("check", ["messages", "runs"])
def test_a_planted_loss_of_turns_is_reported_and_an_interrupted_load_cleans_up_the_rest(api, check):
    shape = ["--users", 2, "--think", 0.1, "--turns-per-thread", 2, "--check", check]
    with running_load(api, *shape) as process:
        victim = wait_until(lambda: api.search()[5:], "some threads")[-1]
        wait_until(lambda: len(api.texts(victim)) == 4, "its last turn")
        api.call("DELETE", f"/threads/{victim}")
        api.call("POST", "/threads", {"thread_id": victim})
        process.send_signal(signal.SIGINT)
        report = report_of(process)

    assert (process.returncode, report["lost"], report["first_loss"]) == (1, 2, f"thread {victim}")
    assert api.search() == [victim]


def test_a_check_that_could_only_report_a_loss_is_refused(tmp_path):
    file = scenario(tmp_path, {"action": "chat", "input": {"messages": ["hi"]}, "check": "messages"})
    assert 'use "runs"' in complaint_of("load", "--scenario", file, "--users", 1, "--turns", 1)


def test_a_graph_file_cannot_pass_for_echo_which_is_played_unasked(tmp_path):
    chatbot = 'start = "a"\n[channels]\nmessages = "messages"\n[nodes.a]\nkind = "model"\n'
    (tmp_path / "echo.toml").write_text(chatbot)
    assert "kept for the built-in" in complaint_of("load", "--graphs", tmp_path, "--users", 1, "--turns", 1)


def test_a_planted_change_of_an_item_is_reported(api, tmp_path):
    file = scenario(tmp_path, {"action": "store_put"}, users=1, think=0.1)
    with running_load(api, "--scenario", file) as process:
        (labels,) = wait_until(lambda: namespaces(api), "an item")
        api.put_item(labels, "item-0", {"text": "something else"})
        process.send_signal(signal.SIGINT)
        report = report_of(process)

    assert report["lost"] == 1
    assert report["first_loss"].startswith("item-0 of user load-")


def test_the_example_mix_plays_every_activity_and_leaves_only_what_was_there(start):
    with simulate_model() as model:
        api = start(env=model_env(model))
        api.say("mine", "hello")
        api.put_item(["load-1", "items"], "item-0", {"text": "mine"})
        shape = ["--users", 8, "--turns", 20, "--think", 0, "--max-first-token-ms", 60_000]
        report = load(api, "--scenario", MIX, *shape)

    assert len(report["activities"]) == 9
    assert all(activity["turns"] > 0 for activity in report["activities"])
    assert (report["turns"], report["errors"], report["lost"]) == (160, 0, 0)
    assert api.search() == ["mine"]
    assert namespaces(api) == [["load-1", "items"]]


@pytest.mark.parametrize(("wait", "turns"), [("false", 2), ("true", 0)])
def test_a_graphs_failed_job_is_one_error_whether_or_not_its_run_waits(start, tmp_path, wait, turns):
    replies, graphs = tmp_path / "replies.json", tmp_path / "graphs"
    replies.write_text(json.dumps([{"content": "not JSON"}]))
    graphs.mkdir()
    (graphs / "keeper.toml").write_text(
        f'start = "keep"\nchannels.messages = "messages"\nnodes.keep = {{ kind = "remember", wait = {wait} }}'
    )
    with simulate_model("--replies", str(replies)) as model:
        api = start("--graphs", graphs, env=model_env(model))
        report = load(api, "--graph", "keeper", "--users", 2, "--turns", 1, status=1)

    assert (report["turns"], report["errors"]) == (turns, 2)
    assert "could not be read" in report["first_error"]


def test_a_graph_with_its_own_input_is_checked_by_its_runs(api, tmp_path):
    own = {"action": "chat", "input": {"messages": ["{{user}} says {{text}}", "and more"]}}
    report = load(api, "--scenario", scenario(tmp_path, own), "--users", 1, "--turns", 2, "--keep")

    assert (report["checked"], report["lost"]) == (2, 0)
    assert api.texts(api.search()[0])[0].startswith(report["user_prefix"] + "0 says ")


@pytest.mark.parametrize(("users", "largest"), [(2, "the model"), (24, "queues")])
def test_it_says_where_the_time_went(simulated, users, largest):
    report = load(
        simulated, "--graph", "chatbot", "--stream", "messages-tuple", "--users", users, "--turns", 1
    )

    assert report["time_spent"][0]["name"] == largest
    assert sum(part["ms"] for part in report["time_spent"]) == pytest.approx(report["mean_ms"], abs=0.01)
    assert 200 <= report["first_token"]["p50_ms"] <= report["p50_ms"]


def test_an_extraction_that_a_run_waits_for_counts_as_the_models_time(simulated):
    report = load(simulated, "--graph", "memory_agent", "--users", 1, "--turns", 2)

    assert {part["name"]: part["ms"] for part in report["time_spent"]}["the model"] > 1.5 * 200


def test_the_search_finds_the_rate_that_the_models_places_allow(simulated):
    shape = ["--graph", "chatbot", "--rate", 16, "--duration", 1]
    report = load(simulated, *shape, "--find-rate", "--max-p99-ms", 600)

    # Four places of 200 ms serve 20 a second, and in one second 400 ms of queue can build up behind them.
    passed = [trial["rate"] for trial in report["trials"] if not trial["failure"]]
    failed = [trial["rate"] for trial in report["trials"] if trial["failure"]]
    assert report["highest_rate"] == max(passed) < min(failed) <= 1.05 * max(passed)
    assert report["highest_rate"] < 32
    assert simulated.search() == []


def test_recorded_threads_are_played_at_a_multiple_of_their_pace(start, data, tmp_path):
    source = start()
    source.say("recorded", "first")
    time.sleep(1)
    source.say("recorded", "second")
    source.run("other", "echo", input=saying("third"))
    source.server.stop()
    target = start(folder=None)

    report = load(target, "--recorded", data, "--speed", 2, "--keep")

    assert report["seconds"] >= 0.5
    assert sorted(target.texts(thread)[::2] for thread in target.search()) == [["first", "second"], ["third"]]


def test_a_files_times_are_divided_by_the_speed(api, tmp_path):
    file = tmp_path / "chats.jsonl"
    times = ["2026-05-01T12:00:00Z", "2026-05-01T15:00:00+02:00"]
    file.write_text(json.dumps({"messages": [{"role": "user", "content": "hi", "at": at} for at in times]}))

    assert 1 <= load(api, "--conversations", file, "--speed", 3600)["seconds"] < PATIENCE_SECONDS
    assert '"at"' in complaint_of("load", "--speed", 2)


def test_a_real_model_is_not_called_without_consent(api, model):
    complaint = complaint_of("load", "--url", api.server.url, "--graph", "chatbot", stdin="y\n")

    assert "may call the model" in complaint
    assert "--yes" in complaint
    assert not model.requests


@pytest.mark.parametrize(("answer", "calls"), [("y", 1), ("", 0)])
def test_at_a_terminal_it_asks(api, model, answer, calls):
    keyboard, terminal = pty.openpty()
    with running_load(api, "--graph", "chatbot", "--users", 1, "--turns", 1, stdin=terminal) as process:
        os.write(keyboard, f"{answer}\n".encode())
        process.communicate(timeout=PATIENCE_SECONDS)
    os.close(keyboard)
    os.close(terminal)

    assert len(model.requests) == calls


def test_a_throw_away_server_also_asks_before_real_tools(search):
    assert 'the tool "web_search"' in complaint_of("load", "--graph", "chatbot", env=search.env)


def test_a_server_that_does_not_list_its_services_needs_consent():
    with simulate_model() as other:
        assert "does not list" in complaint_of("load", "--url", other.url, "--graph", "agent")
        assert httpx.get(f"{other.url}/stats").json()["chat_calls"] == 0


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.attributes: list[tuple] = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_the_page_has_its_plots_loads_nothing_and_keeps_a_servers_text_as_text(api, model, tmp_path):
    answers = iter([Refusal(400, "<script>alert(1)</script>")])
    model.script = lambda _: next(answers, "Hello there")
    shape = ["--graph", "chatbot", "--stream", "messages-tuple", "--users", 1, "--turns", 3, "--yes"]

    load(api, *shape, "--html", tmp_path / "load.html", status=1)

    page = Page((tmp_path / "load.html").read_text())
    plots = {value.removesuffix(" over time") for name, value in page.attributes if name == "aria-label"}
    assert {"Throughput", "Latency", "Time to first token", "Errors"} <= plots
    assert "<script>alert(1)</script>" in page.text
    assert "script" not in page.tags
    assert not {"src", "href"} & {name for name, _ in page.attributes}


def test_the_table_names_the_load_and_a_threshold_sets_the_exit_status(api):
    shape = ["load", "--url", api.server.url, "--users", 2, "--turns", 3]

    assert "6 turns by 2 users" in respool(*shape, "--max-p99-ms", 60_000)
    assert "over the limit of 0.001 ms" in complaint_of(*shape, "--max-p99-ms", 0.001)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("users = 2\nthnik = 1", 'scenario.toml:2: "thnik" is not a known key; did you mean "think"?'),
        (
            '[[mix]]\naction = "Chat"',
            'scenario.toml:2: "mix.0.action" cannot be "Chat"; did you mean "chat"?',
        ),
        ('[[mix]]\naction = "history"', "no chat or stream"),
        ('[[mix]]\naction = "request"\npath = "/a b"', "percent-encoded"),
        ("rate = 5\nthink = 1", "cannot go with"),
        ("find_rate = true", "--max-p99-ms"),
        ("rate = nan", '"rate" must be from'),
    ],
)
def test_a_mistake_in_a_scenario_is_named(tmp_path, text, complaint):
    file = tmp_path / "scenario.toml"
    file.write_text(text)

    assert complaint in complaint_of("load", "--scenario", file)
