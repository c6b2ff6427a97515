"""On every page of the manual, the links lead somewhere and the commands are ones that `respool` takes."""

import functools
import re
import subprocess
import sys

import pytest

from tests.e2e.waiting import PATIENCE_SECONDS
from tests.manual.pages import PAGES, anchors_of, blocks_of, links_of, prose_of, respool_calls
from tests.manual.reader import package_env
from tools import ROOT
from tools.servers import clean_env, respool_binary

# Both parsers look for unknown options last. So a line that ends in these is checked in full, and never run.
# There are two, since an option that lacks its value would take one.
STOP = ("--stop", "--stop")
ONLY_STOP_IS_WRONG = re.compile(r"(were not expected|unrecognized arguments): --stop --stop$", re.M)


@functools.cache
def said_to(*words: str) -> str:
    needs_python = words[0] in ("migrate", "embedder") or (words[0] == "replay" and "--python" in words)
    program = [sys.executable, "-m", "respool"] if needs_python else [respool_binary()]
    ended = subprocess.run(
        [*program, *words],
        env=clean_env(package_env()),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    return ended.stdout + ended.stderr


def is_accepted(words: list[str]) -> bool:
    asks_only = words[-1] in ("--help", "--version")
    return bool(ONLY_STOP_IS_WRONG.search(said_to(*(words[:-1] if asks_only else words), *STOP)))


def exists(mention: str) -> bool:
    """Prose may leave required arguments out, so only the subcommand and the options' names are checked."""
    subcommand = re.match(r"([a-z][a-z-]*( |$))*", mention)[0].split()
    options = re.findall(r"--[a-z0-9-]+", mention)
    usage = said_to(*subcommand, "--help", *{"--python"}.intersection(options))
    is_known = not subcommand or bool(re.search(rf"[Uu]sage: respool {subcommand[0]}\b", usage))
    return is_known and set(options) <= set(re.findall(r"--[a-z0-9-]+", usage))


def resolves(page: str, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = (ROOT / page).parent / name if name else ROOT / page
    return target.exists() and (not anchor or anchor in anchors_of(str(target)))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves(page):
    assert [link for link in links_of(page) if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {link.partition("#")[0] for link in links_of("README.md")} == {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_every_command_is_one_that_respool_takes(page):
    calls = [
        call for block in blocks_of(page) if block.language == "sh" for call in respool_calls(block.code)
    ]
    assert [said_to(*call, *STOP) for call in calls if not is_accepted(call)] == []
    mentions = re.findall(r"`respool ([^`]+)`", prose_of(page))
    assert [mention for mention in mentions if not exists(mention)] == []


def test_commands_are_found_wherever_a_shell_would_run_them():
    script = """
        pip install respool && A=1 respool embedder   # respool not this
        ID=$(respool runs --text 'a | b' | head -1)
        echo respool nor this | ./dev run chat \\
          --user ada > log &
    """
    assert respool_calls(script) == [["embedder"], ["chat", "--user", "ada"], ["runs", "--text", "a | b"]]


@pytest.mark.parametrize(
    "line",
    [
        "serv",
        "serve --prot 1",
        "serve --port many",
        "store get a",
        "runs --user",
        "chat --url u --data d",
        "migrate a",
    ],
)
def test_a_wrong_command_is_noticed(line):
    assert not is_accepted(line.split())


def test_a_wrong_mention_or_link_is_noticed():
    assert not exists("serv")
    assert not exists("memory list --jsn")
    assert not resolves("README.md", "docs/cli.md#serv")
    assert not resolves("docs/cli.md", "README.md")
