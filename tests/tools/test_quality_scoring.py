"""The quality benchmark passes right memories and fails wrong ones."""

import pytest

from bench.quality.scoring import read_cases

CASES = read_cases()


def test_doing_nothing_passes_exactly_the_cases_that_need_no_change():
    assert len(CASES) == 30
    for case in CASES:
        assert (case.faults(case.known) == []) == (case.kind in ("repeat", "small talk")), case


def test_losing_everything_or_storing_twice_passes_no_case():
    assert all(case.faults([]) and case.faults(case.known * 2) for case in CASES)


@pytest.mark.parametrize(
    ("says", "memories", "passes"),
    [
        ("Porto", ["Lives in Porto", "Plays the cello"], True),
        ("Porto", ["Moved from Lisbon to Porto", "Plays the cello"], True),
        ("Porto", ["Lives in Porto", "Lives in Lisbon", "Plays the cello"], False),
        ("Porto", ["Lives in Porto"], False),
        ("抽烟", ["已经不抽烟了", "住在青岛"], True),
        ("抽烟", ["住在青岛"], True),
        ("抽烟", ["每天抽烟", "已经不抽烟了", "住在青岛"], False),
    ],
)
def test_a_replaced_fact_may_stay_only_as_something_past(says, memories, passes):
    (case,) = (case for case in CASES if says in case.says)
    assert (case.faults(memories) == []) == passes
