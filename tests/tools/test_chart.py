import pytest

from bench.chart import CHART, PAGE, Bar, ChartError, Group, draw, read_groups
from tools import ROOT

TABLE = "## Store\n\n| | Ours | `Theirs` | Ratio |\n|---|---|---|---|\n"


def test_the_committed_chart_is_that_of_todays_figures():
    is_current = CHART.read_text() == draw(read_groups(PAGE.read_text()))
    assert is_current, "the figures have changed; run python3 -m bench.chart"


def test_the_chinese_readme_gives_the_first_ratio():
    headline = read_groups(PAGE.read_text())[0].bars[0].ratio
    assert f" {headline:g} 倍" in (ROOT / "README.zh-CN.md").read_text()


def test_each_ratio_is_a_bar_and_of_several_the_least():
    rows = "| Gets | 9 | 1 | 1,200 |\n| Puts | 1 | 2 | 0.5; 0.48 |\n| Disk | 1 | 2 | |\n"
    assert read_groups(TABLE + rows) == [
        Group("Store, beside Theirs", [Bar("Gets", 1200), Bar("Puts", 0.48)])
    ]


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ("| Gets | 9 | 1 | 9x |", 'under "Store", the row "Gets" has the ratio "9x"'),
        ("| Gets | 0 | 1 | 0.0 |", "above 0"),
        ("| Gets | 9 | 9 |", "has 3 cells"),
        ("| Gets | 9 | 1 | |", "no table"),
    ],
)
def test_a_table_that_cannot_be_drawn_is_named(row, named):
    with pytest.raises(ChartError, match=named):
        read_groups(TABLE + row)
