"""--version, and the examples in each --help."""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import takewhile

import pytest

from tests.e2e.command import complaint_of, respool, try_respool
from tools import ROOT
from tools.servers import clean_env

# Both parsers complain of unknown options last, and name all of them. So a command that is refused for this
# one alone is otherwise right, and nothing of it has run.
UNKNOWN = "--no-such-option"


def section(help_text: str, heading: str) -> list[str]:
    found = re.search(rf"^{heading}s?:\n((?:  .*\n)+)", help_text, re.MULTILINE)
    return found[1].splitlines() if found else []


def each_help(*path: str) -> Iterator[tuple[list[str], str]]:
    text = respool(*path, "--help")
    yield list(path), text
    for line in section(text, "Subcommand"):
        yield from each_help(*path, line.split()[0])


def arguments_of(example: str) -> list[str]:
    """Without the variables, pipes and redirections around them."""
    words = shlex.split(example)
    return list(takewhile(lambda word: word not in ("|", ">"), words[words.index("respool") + 1 :]))


def parses(*arguments: str) -> bool:
    return complaint_of(*arguments, UNKNOWN).startswith(
        f"The following argument was not expected: {UNKNOWN}\n"
    )


def check_examples(path: list[str], help_text: str, is_right: Callable[..., bool]) -> None:
    examples = section(help_text, "Example")
    assert examples, f"respool {' '.join(path)} --help has no example"
    for example in examples:
        arguments = arguments_of(example)
        assert arguments[: len(path)] == path, f"{example} is not an example of {path}"
        assert is_right(*arguments), example


def python_respool(*arguments: str) -> subprocess.CompletedProcess[str]:
    env = clean_env({"PYTHONPATH": str(ROOT / "clients" / "python")})
    command = [sys.executable, "-m", "respool", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_the_version_is_the_projects():
    (version,) = re.findall(r"project\(Respool VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert respool("--version") == f"respool {version}\n"


def test_the_program_and_every_subcommand_have_examples_that_parse():
    helps = list(each_help())

    assert ["memory", "undo"] in [path for path, _ in helps]
    for path, text in helps:
        check_examples(path, text, parses)


@pytest.mark.parametrize(
    "wrong",
    [
        "serve --prot 1",
        "serve --port many",
        "serve --reload",
        "store get users.ada",
        "erase",
        "graph paint x",
    ],
)
def test_a_wrong_example_would_be_noticed(wrong):
    assert not parses(*wrong.split())


@pytest.mark.parametrize("words", ["embedder", "migrate", "replay --python agent:graph"])
def test_the_python_subcommands_have_examples_that_parse(words):
    def parses_in_python(*arguments: str) -> bool:
        return python_respool(*arguments, UNKNOWN).stderr.endswith(f"unrecognized arguments: {UNKNOWN}\n")

    check_examples(words.split()[:1], python_respool(*words.split(), "--help").stdout, parses_in_python)


@pytest.mark.parametrize("subcommand", ["embedder", "migrate"])
def test_the_bare_server_says_where_the_python_subcommands_are(subcommand):
    ended = try_respool(subcommand)

    assert ended.returncode == 2
    assert f"{subcommand} comes only with the Python package" in ended.stderr


def test_a_mistyped_subcommand_is_named():
    ended = try_respool("histroy", "1")

    assert ended.returncode == 2
    assert ended.stderr == 'respool: there is no command "histroy"; respool --help lists them\n'
