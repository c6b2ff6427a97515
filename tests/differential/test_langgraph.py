"""Runs generated graphs on Respool and on LangGraph, and compares all that a user can see.

RESPOOL_DIFFERENTIAL_GRAPHS sets how many, and RESPOOL_DIFFERENTIAL_SEED the seed of the first.
With `-s`, pytest shows how often each feature and each listed difference came up.
"""

import json
import os
from collections import Counter
from contextlib import contextmanager
from functools import cache

import httpx
import pytest

from tests.differential.cases import Case, record, replay
from tests.differential.differences import AFTER, BEFORE, MASKED
from tests.differential.features import FEATURES
from tests.differential.graphs import make_graph
from tests.differential.planted_bug import DisguisedThread, disguised
from tests.differential.threads import NativeThread
from tools import ROOT
from tools.servers import Server, build_folder

DEFAULT_SEEDS = range(200)
FIRST_SEED = int(os.environ.get("RESPOOL_DIFFERENTIAL_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("RESPOOL_DIFFERENTIAL_GRAPHS", len(DEFAULT_SEEDS))))

default_case = cache(record)


@pytest.fixture(autouse=True)
def keep_traffic_local(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@contextmanager
def serving(specs: list, folder):
    file = folder / "specs.json"
    file.write_text(json.dumps(specs))
    with (
        Server([build_folder() / "spec_server", file]) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
    ):
        yield client


def report(case: Case, difference: str) -> str:
    script, spec = json.dumps(case.script), json.dumps(case.spec)
    return f"seed {case.seed} differs at {difference}\nscript: {script}\nspec: {spec}"


def test_generated_graphs_behave_as_on_langgraph_and_replay_as_identical(tmp_path):
    failures, counts = {}, Counter()
    with serving([make_graph(seed) for seed in SEEDS], tmp_path) as client:
        for seed in SEEDS:
            case = default_case(seed) if seed in DEFAULT_SEEDS else record(seed)
            thread = NativeThread(client, case.spec["name"])
            if difference := replay(case, thread) or thread.replay_finding(counts):
                failures[seed] = report(case, difference)
            counts += case.counts()
    print("", *(f"{count:8} {name}" for name, count in sorted(counts.items())), sep="\n")
    assert counts["replayed steps"] > len(SEEDS)
    assert not failures, f"seeds {list(failures)} differ\n{next(iter(failures.values()))}"


def test_the_default_graphs_exercise_every_feature():
    counts = Counter(feature for seed in DEFAULT_SEEDS for feature in default_case(seed).features)
    assert [feature for feature in FEATURES if counts[feature] < 3] == []


def test_listed_differences_leave_most_scripts_whole():
    cut = [seed for seed in DEFAULT_SEEDS if default_case(seed).cut_by]
    assert len(cut) < len(DEFAULT_SEEDS) / 3


def test_every_excluded_difference_is_documented():
    page = (ROOT / "docs" / "langgraph-differences.md").read_text()
    names = [difference.__name__ for difference in BEFORE + AFTER] + MASKED
    assert [name for name in names if f"`{name}`" not in page] == []


def test_a_planted_bug_in_write_order_is_caught(tmp_path):
    cases = [default_case(seed) for seed in DEFAULT_SEEDS[:40]]
    with serving([disguised(case.spec) for case in cases], tmp_path) as client:
        found = {case.seed: replay(case, DisguisedThread(client, case.spec["name"])) for case in cases}

    assert any(difference.splitlines()[0].endswith(".log[1]") for difference in found.values() if difference)
    assert sum(difference is not None for difference in found.values()) >= 10
    # Where no step has two tasks, the disguise changes nothing.
    assert {found[case.seed] for case in cases if not case.had_siblings} == {None}
