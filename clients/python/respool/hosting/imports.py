"""Finding the objects that langgraph.json names."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


class ProjectError(Exception):
    """A mistake in the project that its message explains with no traceback."""


class Importer:
    """Makes a project importable as if it and its local dependencies had been installed."""

    def __init__(self, folder: Path, dependencies: list[Path]) -> None:
        self._folder = folder
        roots = [root.resolve() for each in [*dependencies, folder] for root in (each, each / "src")]
        self._roots = [root for root in dict.fromkeys(roots) if root.is_dir()]
        sys.path[:0] = map(str, self._roots)
        # A dependency may also be a bare package, whose modules import each other by its name.
        parents = [each.resolve().parent for each in dependencies if (each / "__init__.py").is_file()]
        self._roots += parents
        sys.path += map(str, parents)

    def find(self, spelling: str) -> Any:
        """`spelling` is "./file.py:name" or "package.module:name"."""
        source, _, name = spelling.rpartition(":")
        is_file = source.endswith(".py")
        found: Any = self._import_file(self._folder / source) if is_file else importlib.import_module(source)
        for part in name.split("."):
            if not hasattr(found, part):
                raise ProjectError(f'langgraph.json names {spelling}, but {source} has no "{name}"')
            found = getattr(found, part)
        return found

    def _import_file(self, file: Path) -> ModuleType:
        """Under the name that other modules would use, so that it runs once and relative imports work."""
        file = file.resolve()
        for name in self._names_of(file):
            if _leads_to(name, file):
                return importlib.import_module(name)
        name = "project_" + "_".join(file.with_suffix("").parts[1:]).replace(".", "_")
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec and spec.loader  # as for any .py file
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def _names_of(self, file: Path) -> list[str]:
        """The shortest first, but those that begin inside a package last."""
        module = file.parent if file.name == "__init__.py" else file.with_suffix("")
        roots = [root for root in self._roots if root in module.parents]
        roots.sort(
            key=lambda root: (root.name != "src" and (root / "__init__.py").is_file(), -len(root.parts))
        )
        return [".".join(module.relative_to(root).parts) for root in roots]


def _leads_to(name: str, file: Path) -> bool:
    """Another package of the same name may stand earlier on the path, or be imported already."""
    top = name.partition(".")[0]
    spec = importlib.util.find_spec(top) if top else None
    if not spec:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(file.is_relative_to(Path(place).resolve()) for place in places)
