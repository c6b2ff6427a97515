"""`respool graph check` and `respool graph draw`."""

from tests.e2e.command import complaint_of, respool, try_respool
from tools import ROOT

EXAMPLES = ROOT / "examples" / "graphs"


def test_check_names_every_example():
    checked = [line.split()[1] for line in respool("graph", "check", EXAMPLES).splitlines()]

    assert checked == [file.stem for file in sorted(EXAMPLES.iterdir())]


def test_check_places_a_mistake_and_goes_on_to_the_next_path(tmp_path):
    file = tmp_path / "my graph.toml"
    file.write_text('start = "a"\n[nodes.a]\nkind = "modle"\n')

    ended = try_respool("graph", "check", file, EXAMPLES / "membership.toml")

    assert ended.returncode == 1
    assert f"{file}:3: " in ended.stderr
    assert 'did you mean "model"?' in ended.stderr
    assert "membership" in ended.stdout


def test_draw_takes_a_file_or_a_built_in_name():
    assert '["agent"]' in respool("graph", "draw", EXAMPLES / "search_agent.toml")
    assert '["update_profile"]' in respool("graph", "draw", "profile")
    assert 'did you mean "profile"?' in complaint_of("graph", "draw", "profle")
