"""Puts the server and what it needs into the wheel. Hatchling runs this; see pyproject.toml."""

import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleServer(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._staging = tempfile.TemporaryDirectory(prefix="respool-wheel-")
        # Hatchling loads this file by its path, so its neighbours cannot be imported.
        subprocess.run([sys.executable, "-m", "tools.bundle", self._staging.name], cwd=self.root, check=True)
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        for part in Path(self._staging.name).iterdir():
            build_data["force_include"][str(part)] = f"respool/{part.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()
