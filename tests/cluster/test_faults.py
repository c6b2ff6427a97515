"""Each fault once. `./dev bench --only cluster_faults` tries each twenty times, and times them."""

import pytest

from bench.cluster.faults import FAULTS, new_site, try_fault
from bench.cluster.history import Operation, violations
from tools.postgres import run_sql

NO_FENCE = """
    CREATE OR REPLACE FUNCTION respool.holds(node bigint, claimed bigint[], epochs bigint[]) RETURNS boolean
    LANGUAGE sql AS 'SELECT true'
"""


@pytest.fixture(scope="module")
def site(plan):
    with new_site(plan) as running:
        yield running


@pytest.mark.parametrize("fault", FAULTS)
def test_clients_are_told_nothing_wrong_when(site, fault):
    outcome = try_fault(site, fault, list(FAULTS).index(fault))
    assert outcome.violations == []
    assert outcome.acknowledged > 100


def test_the_check_fails_without_the_fence(plan):
    with new_site(plan) as site:
        run_sql(site.cluster.database, NO_FENCE)
        found = try_fault(site, "a node is cut off", 0).violations
        site.cluster.kill()
    assert any(violation.startswith("lost") for violation in found), found


def write(value: str, at: float, is_acknowledged: bool = True) -> Operation:
    return Operation("t", at, at + 1, value, is_acknowledged)


def read(at: float, *saw: str) -> Operation:
    return Operation("t", at, at + 1, None, True, saw)


@pytest.mark.parametrize(
    ("history", "final", "kinds"),
    [
        ([write("a", 0), write("b", 2, False), read(4, "a")], ["a", "b"], []),
        ([write("a", 0)], [], ["lost"]),
        ([write("a", 0)], ["a", "a"], ["doubled"]),
        ([write("a", 0), read(2)], ["a"], ["stale"]),
        ([write("a", 0, False), read(2, "a"), read(4)], ["a"], ["stale"]),
        ([write("a", 0), write("b", 0), read(0, "b")], ["a", "b"], ["two owners"]),
    ],
)
def test_the_check_names_each_kind_of_violation(history, final, kinds):
    assert [found.partition(":")[0] for found in violations("t", history, final, is_ordered=True)] == kinds
