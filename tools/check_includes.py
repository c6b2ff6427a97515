"""Fails on an include that crosses a wall of the design.

A folder may include itself and what its `respool_layer` line in CMakeLists.txt links. The compiler cannot
enforce that, because every folder shares one include path. Five libraries are also kept to one folder each.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools import ROOT
from tools.sources import cpp_files, includes

# The start of a library's include paths, and the one folder that may use it, along with that folder's tests.
LIBRARY_HOMES = {
    "caf/": "actors",
    "lmdb": "persistence",
    "libpq": "persistence",
    "boost/beast": "http",
    "curl/": "models",
}


def allowed_folders(cmake_text: str) -> dict[str, set[str]]:
    """For each layer: itself, the layers that it links, and those that they pass on through USES."""
    code = re.sub(r"#.*", "", cmake_text)
    linked: dict[str, list[str]] = {}
    passed_on: dict[str, list[str]] = {}
    for name, arguments in re.findall(r"respool_layer\(\s*(\w+)([^)]*)\)", code):
        linked[name] = re.findall(r"respool::(\w+)", arguments)
        passed_on[name] = re.findall(r"respool::(\w+)", arguments.partition("PRIVATE")[0])
    if not linked:
        raise ValueError("CMakeLists.txt has no respool_layer lines")

    def visible_through(layers: list[str]) -> set[str]:
        return set(layers).union(*(visible_through(passed_on[layer]) for layer in layers))

    return {name: {name} | visible_through(layers) for name, layers in linked.items()}


def violations(root: Path, files: Iterable[Path]) -> Iterator[str]:
    """One line for each wrong include in `files`, starting with its place."""
    allowed = allowed_folders((root / "CMakeLists.txt").read_text())
    for file in files:
        path = file.relative_to(root)
        folder = path.parts[0]
        for include in includes(file, root):
            place = f"{path}:{include.line}"
            if include.target and folder in allowed:
                used = include.target.relative_to(root).parts[0]
                if used not in allowed[folder]:
                    yield f"{place}: {folder}/ may not include {include.name}: it does not link {used}/"
            for prefix, home in LIBRARY_HOMES.items():
                at_home = folder == home or path.parts[:2] == ("tests", home)
                if include.name.startswith(prefix) and not at_home:
                    yield f"{place}: only {home}/ may include {include.name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT, cpp_files())) or None)
