"""The programs of examples/python, run as a user runs them and then replayed with the model gone.

The model and the search service are scripted stand-ins, so these assert on what was sent and stored.
"""

import json
import os
import subprocess
import sys

import pytest

from respool import RespoolSaver, RespoolStore
from tests.e2e.facts import remembering, updating
from tests.e2e.stand_ins import ToolCall, adding, page_about, patching, reply_to
from tools import ROOT

EXAMPLES = ROOT / "examples" / "python"


@pytest.fixture
def python(tmp_path, model, search):
    def run(*words) -> str:
        path = os.pathsep.join([os.environ["PYTHONPATH"], str(EXAMPLES)])
        env = {**os.environ, **model.env, **search.env, "PYTHONPATH": path}
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def check_replays(python, model, search):
    def check(module: str, builders: dict[str, str], context: str = "None") -> None:
        calls = len(model.requests), len(search.requests)
        source = f"""
import respool, {module} as example
with respool.RespoolSaver.local("respool-data") as saver:
    for thread, name in {builders}.items():
        print(respool.replay(getattr(example, name).compile(saver), thread, context={context}))
"""
        lines = python("-c", source).splitlines()
        assert [line.partition(":")[0] for line in lines] == ["identical"] * len(builders), lines
        assert (len(model.requests), len(search.requests)) == calls

    return check


def searching(asked):
    if asked.turns[-1][0] == "user" and "web_search" in asked.tool_names:
        return ToolCall("web_search", {"query": asked.last_text})
    return reply_to(asked.last_text)


def users_lines(asked) -> list[str]:
    return [text for role, text in asked.turns if role == "user"]


def test_a_a_thread_remembers(python, model, check_replays):
    python("-m", "chatbot")
    lines = ["你好，我叫小明", "我叫什么名字？", "我喜欢贝多芬的音乐", "我喜欢什么？"]
    *_, stranger, after_restart, undone, _, as_strings = model.requests
    assert users_lines(stranger) == [lines[1]]
    assert users_lines(after_restart) == lines
    assert users_lines(undone) == [*lines[:2], lines[3]]
    assert as_strings.last_text.splitlines() == [lines[0], reply_to(lines[0]), lines[1]]
    check_replays("chatbot", {"user-abc": "builder", "lisi": "builder", "lines": "lines_builder"})


def test_b_an_agent_searches_with_and_without_a_thread(python, model, search):
    model.script = searching
    python("-m", "search_agent")
    on_thread, alone = (asked for asked in model.requests if asked.last_text.startswith("How is the weather"))
    assert page_about("What is on in St. Louis?") in on_thread.all_text
    assert "St. Louis" not in alone.all_text
    assert search.queries[-1] == "What is on in St. Louis? this weekend"

    calls = len(model.requests), len(search.requests)
    for thread, steps in [("trip", 8), ("approved", 4)]:
        words = ["replay", thread, "--python", "search_agent:builder", "--data", "respool-data"]
        assert python("-m", "respool", *words) == f"identical: {steps} steps\n"
    assert (len(model.requests), len(search.requests)) == calls


def test_c_three_kinds_of_memory(python, model, tmp_path, check_replays):
    python("-m", "three_memories")
    vip, plain = (asked.system for asked in model.requests)
    assert "VIP" in vip
    assert "VIP" not in plain
    assert all("酸奶" in system and "面条" not in system for system in (vip, plain))
    assert not any(b"a VIP member" in file.read_bytes() for file in (tmp_path / "respool-data").iterdir())
    with RespoolSaver.local(tmp_path / "respool-data") as saver:
        events = json.dumps(saver.connection.request("GET", "/respool/threads/evening/events"))
    assert events.count('"store_read"') == 1
    check_replays("three_memories", {"evening": "builder"}, 'example.Visitor("Alice", "VIP")')


def test_d_a_profile_is_patched(python, model, tmp_path, check_replays):
    extractions = iter(
        [
            ToolCall("UserProfile", {"user_name": "Lance"}),
            patching(
                "UserProfile", adding("/user_location", "San Francisco"), adding("/interests/-", "biking")
            ),
            patching("UserProfile", adding("/interests/-", "bakeries")),
            patching("UserProfile"),
            ToolCall("UserProfile", {"user_name": "Ada"}),
        ]
    )
    model.script = lambda asked: next(extractions) if asked.tool_names else reply_to(asked.last_text)
    python("-m", "patched_profile")
    profile = {"user_name": "Lance", "user_location": "San Francisco", "interests": ["biking", "bakeries"]}
    with RespoolStore.local(tmp_path / "respool-data") as store:
        assert store.get(("memory", "lance"), "user_memory").value == profile
    *_, new_thread, stranger = (asked.system for asked in model.requests if not asked.tool_names)
    assert all(fact in new_thread and fact not in stranger for fact in ("Lance", "San Francisco", "bakeries"))
    check_replays("patched_profile", dict.fromkeys(["monday", "tuesday", "stranger"], "builder"))


def test_d_a_deep_document_is_repaired_and_a_collection_grows(python, model, tmp_path, check_replays):
    def trip(booking):
        return {
            "days": [{"stops": [{"place": "Oslo", "activities": [{"name": "Opera", "booking": booking}]}]}]
        }

    seats = "/days/0/stops/0/activities/0/booking/seats"
    model.answer_in_turn(
        ToolCall("Trip", trip({"seats": "a pair"})),
        patching("new-1", adding(seats, 2)),
        ToolCall("Contact", {"name": "Mia"}),
        [patching("contact-1", adding("/notes/-", "Plays the cello")), ToolCall("Contact", {"name": "Tom"})],
    )
    lines = python("-m", "documents").splitlines()
    assert seats in model.requests[1].last_text
    assert json.loads(lines[0]) == trip({"seats": 2})
    assert lines[1:] == ["inserted contact-1", "patched contact-1", "inserted contact-2"]
    with RespoolStore.local(tmp_path / "respool-data") as store:
        assert {item.key: item.value for item in store.search(("contacts",))} == {
            "contact-1": {"name": "Mia", "notes": ["Plays the cello"]},
            "contact-2": {"name": "Tom", "notes": []},
        }
    check_replays("documents", {"trip": "trip_builder", "friends": "contacts_builder"})


def test_e_an_agent_recalls_facts_across_threads(python, model, check_replays):
    def script(asked):
        if "remember" not in asked.tool_names:
            return searching(asked)
        if "Find me a union" in asked.last_text:
            return remembering()
        if "tram driver" in asked.last_text:
            return remembering(updating(asked, "Works as a baker", "Works as a tram driver"))
        return remembering("Works as a baker")

    model.script = script
    assert python("-m", "memory_agent").endswith("['Works as a tram driver']\n")
    last_answer = [asked for asked in model.requests if "web_search" in asked.tool_names][-1]
    assert last_answer.system.splitlines()[1:] == ["Works as a tram driver"]
    check_replays("memory_agent", dict.fromkeys(["spring", "summer", "autumn"], "builder"))
