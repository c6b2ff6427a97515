"""The benchmarks' table gives the verdict that the figures call for."""

import pytest

from bench.report import Row, at_most, ratio_at_least, ratio_at_most, table


@pytest.mark.parametrize(
    ("ours", "peer", "target", "verdict"),
    [
        ([300], [10], ratio_at_least(30), "met"),
        ([1, 299, 9000], [10], ratio_at_least(30), "NOT MET"),
        ([3], [6], ratio_at_most(0.5), "met"),
        ([4], [6], ratio_at_most(0.5), "NOT MET"),
        ([1.5], [], at_most(1.5), "met"),
        ([1.6], [8], at_most(1.5), "NOT MET"),
        ([1], [2], None, ""),
    ],
)
def test_the_median_decides_the_verdict(ours, peer, target, verdict):
    assert Row("figure", ours, peer, target).verdict == verdict


def test_a_line_shows_spread_ratio_and_target():
    line = table([Row("Turns", [11000, 12000, 14000], [400], ratio_at_least(30))]).splitlines()[2]
    cells = [cell.strip() for cell in line.strip("|").split("|")]
    assert cells == ["Turns", "12,000 (11,000 to 14,000)", "400", "30x", ">= 30x", "met"]
