import re

from tools import ROOT


def test_each_test_that_a_promise_names_exists():
    named = re.findall(r"\[`(\w+)`\]\(\.\./(tests/[^)]+)\)", (ROOT / "docs/promises.md").read_text())

    assert len(named) > 20
    assert [name for name, file in named if not re.search(rf"\b{name}\b", (ROOT / file).read_text())] == []
