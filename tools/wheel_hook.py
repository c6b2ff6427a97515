"""Puts the server and the libraries that it needs into the wheel. Hatchling runs this; see pyproject.toml.

The server is built by ./dev, which installs what it lacks. $RESPOOL_BIN names one that is built already.
"""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The C and C++ runtimes come from the system, which the wheel's tag keeps from being older than this one.
_SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so")


class BundleServer(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._staging = tempfile.TemporaryDirectory(prefix="respool-wheel-")
        stage(built_server(Path(self.root)), Path(self._staging.name))
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        for part in Path(self._staging.name).iterdir():
            build_data["force_include"][str(part)] = f"respool/{part.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()


def built_server(root: Path) -> Path:
    if given := os.environ.get("RESPOOL_BIN"):
        return Path(given)
    subprocess.run(
        [root / "dev", "run", "--version"], env={**os.environ, "RESPOOL_EMBEDDER": "none"}, check=True
    )
    return root / "build" / "respool"


def stage(server: Path, folder: Path) -> None:
    """Fills bin/, lib/, zoneinfo/ and, for the libraries and the console's packages, licenses/."""
    for part in ("bin", "lib", "licenses"):
        (folder / part).mkdir()
    copy = shutil.copy(server, folder / "bin" / "respool")
    subprocess.run(["strip", copy], check=True)
    # Unlike RUNPATH, the older RPATH also serves the libraries' own needs.
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy], check=True)
    # For crons on a system that has no time zones. They are in the public domain.
    unused = shutil.ignore_patterns("posix", "right", "localtime", "*.*")
    shutil.copytree("/usr/share/zoneinfo", folder / "zoneinfo", ignore=unused)
    for library in libraries_of(server):
        shutil.copy(library, folder / "lib")
        package = package_of(library)
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / "licenses" / package)
    (folder / "licenses" / "console").write_bytes(console_licences(server))


def console_licences(server: Path) -> bytes:
    """Those of the npm packages in this very server, which console/build.js put at the end of its script."""
    found = re.search(rb"/\*! (Licences of the console's packages\n.*?)\*/", server.read_bytes(), re.DOTALL)
    if not found:
        raise RuntimeError(f"{server} does not hold its console's licences; build it again")
    return found[1]


def libraries_of(program: Path) -> list[Path]:
    listing = subprocess.check_output(["ldd", program], text=True)
    paths = [Path(path) for path in re.findall(r"=> (/\S+)", listing)]
    return [path for path in paths if not _SYSTEM_LIBRARY.match(path.name)]


def package_of(library: Path) -> str:
    pattern = f"*/lib/*/{library.resolve().name}"  # Debian lists some under /lib and some under /usr/lib
    return subprocess.check_output(["dpkg-query", "--search", pattern], text=True).partition(":")[0]
