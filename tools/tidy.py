"""Runs clang-tidy in parallel on the build's batches of files, skipping those that have passed unchanged.

A pass is remembered under the user's home by content and not by path, so a fresh clone is quick to check.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import ROOT
from tools.sources import cpp_files, with_headers
from tools.unused_names import unused_names

TIDY = "clang-tidy-22"
BUILD = ROOT / "build-lint"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "respool" / "clang-tidy"


def fingerprint(file: Path, command: str, version: str, root: Path) -> str:
    """Covers all that decides the verdict on `file`, apart from the system's headers."""
    configs = {folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(root)}
    inputs = with_headers(file, root) | {config for config in configs if config.exists()}
    contents = {str(path.relative_to(root)): path.read_text() for path in sorted(inputs)}
    described = json.dumps([version, command, contents]).replace(str(root), ".")
    return hashlib.sha256(described.encode()).hexdigest()


def compile_commands() -> dict[Path, str]:
    """The command for each batch. Nearly all of a file's time goes to the headers that its batch shares."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]): entry["command"] for entry in entries}


def select(commands: dict[Path, str], wanted: list[Path]) -> list[Path]:
    """The batches that include `wanted`."""
    covered = {source: with_headers(source, ROOT) for source in commands}
    selected = set()
    for path in wanted:
        sources = {source for source, files in covered.items() if path.resolve() in files}
        if not sources:
            sys.exit(f"{path} is neither compiled nor included by the build")
        selected |= sources
    return sorted(selected)


def check(file: Path, command: str, version: str) -> bool:
    key = fingerprint(file, command, version, ROOT)
    if (PASSES / key).exists():
        return True
    run = subprocess.run([TIDY, "--quiet", "-p", BUILD, file], capture_output=True, text=True)
    if run.returncode != 0:
        print(f"clang-tidy failed on {file.relative_to(ROOT)}:\n{run.stdout}{run.stderr}", flush=True)
        return False
    # A file that was edited during the run has not passed as it was before.
    if fingerprint(file, command, version, ROOT) == key:
        (PASSES / key).touch()
    return True


def check_names(file: Path) -> bool:
    unused = list(unused_names(file.read_text()))
    for line, name in unused:
        print(f"{file}:{line}: {name} is declared and never used")
    return not unused


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="sources or headers; by default, all")
    wanted = parser.parse_args().files

    commands = compile_commands()
    files = select(commands, wanted) if wanted else sorted(commands)
    if not files:
        sys.exit(f"{BUILD} compiles no file of this work tree")
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda file: check(file, commands[file], version), files))
    print(f"clang-tidy: {sum(passed)} of {len(files)} batches are clean")
    passed += [check_names(file) for file in wanted or cpp_files() if file.suffix == ".cpp"]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
