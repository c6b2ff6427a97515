"""A subcommand that lacks an optional package says what to install."""

import shlex
import sys
import tomllib

import pytest

from respool.commands import embedder, migrate
from tools import ROOT


@pytest.mark.parametrize(
    ("source", "kind"), [("old.sqlite", "sqlite"), ("postgresql://127.0.0.1:1/old", "postgres")]
)
def test_migrate_names_the_databases_package(monkeypatch, tmp_path, source, kind):
    monkeypatch.setitem(sys.modules, f"langgraph.checkpoint.{kind}", None)

    with pytest.raises(SystemExit, match=f"pip install langgraph-checkpoint-{kind}"):
        migrate.main([source, str(tmp_path / "new")])


def test_embedder_names_the_packages_of_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

    with pytest.raises(SystemExit) as raised:
        embedder.main([])

    assert shlex.split(str(raised.value).partition("pip install")[2]) == extras["embedder"]
