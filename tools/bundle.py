"""Gathers the server with all that it needs at run time, for the wheel and the tarball.

`python -m tools.bundle FOLDER` fills FOLDER. The server is built by ./dev, which installs what it lacks;
$RESPOOL_BIN names one that is built already.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tools import ROOT

# The C and C++ runtimes come from the system, which must be no older than this one.
_SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so")
# Their code is compiled into the server, so ldd does not show them.
_HEADER_PACKAGES = (
    "libboost1.81-dev",
    "libcli11-dev",
    "libexpected-dev",
    "libhnswlib-dev",
    "libkainjow-mustache-dev",
    "nlohmann-json3-dev",
)
_LICENCE_INDEX = """\
Respool comes with the libraries below, unchanged from Debian 12, and each has a file here with its terms.
Where one points to /usr/share/common-licenses, the text is in common-licenses/. `console` covers the
packages of the web page. The time zones are in the public domain.

`apt-get source NAME=VERSION` fetches a library's source; snapshot.debian.org keeps past versions.

"""


def built_server() -> Path:
    if given := os.environ.get("RESPOOL_BIN"):
        if not Path(given).is_file():
            sys.exit(f"RESPOOL_BIN names {given}, which is not a file")
        return Path(given).absolute()
    subprocess.run(
        [ROOT / "dev", "run", "--version"], env={**os.environ, "RESPOOL_EMBEDDER": "none"}, check=True
    )
    return ROOT / "build" / "respool"


def bundle(server: Path, folder: Path) -> None:
    """Makes bin/, lib/, zoneinfo/ and licenses/ in `folder`."""
    for part in ("bin", "lib", "licenses"):
        (folder / part).mkdir(parents=True)
    copy = shutil.copy(server, folder / "bin" / "respool")
    subprocess.run(["strip", copy], check=True)
    # Unlike RUNPATH, the older RPATH also serves the libraries' own needs.
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy], check=True)
    libraries = libraries_of(server)
    for library in libraries:
        shutil.copy(library, folder / "lib")
    # For crons on a system that has no time zones.
    unused = shutil.ignore_patterns("posix", "right", "localtime", "*.*")
    shutil.copytree("/usr/share/zoneinfo", folder / "zoneinfo", ignore=unused)
    copy_licences(sorted({*packages_of(libraries), *_HEADER_PACKAGES}), folder / "licenses")
    (folder / "licenses" / "console").write_bytes(console_licences(server))


def libraries_of(program: Path) -> list[Path]:
    listing = subprocess.check_output(["ldd", program], text=True)
    if missing := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"{program} needs libraries that are not installed: {', '.join(missing)}")
    paths = [Path(path) for path in re.findall(r"=> (/.+) \(", listing)]
    return [path for path in paths if not _SYSTEM_LIBRARY.match(path.name)]


def packages_of(libraries: Sequence[Path]) -> set[str]:
    # Debian lists some under /lib and some under /usr/lib.
    patterns = [f"*/lib/*/{library.resolve().name}" for library in libraries]
    owners = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
    return {line.partition(":")[0] for line in owners.splitlines()}


def copy_licences(packages: Sequence[str], folder: Path) -> None:
    for package in packages:
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / package)
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    line = "${Package}: source ${source:Package}=${source:Version}\n"
    sources = subprocess.check_output(["dpkg-query", "--show", "--showformat", line, *packages], text=True)
    (folder / "README").write_text(_LICENCE_INDEX + sources)


def console_licences(server: Path) -> bytes:
    """Those of the npm packages in this very server, which console/build.js put at the end of its script."""
    found = re.search(rb"/\*! (Licences of the console's packages\n.*?)\*/", server.read_bytes(), re.DOTALL)
    if not found:
        sys.exit(f"{server} does not hold its console's licences; build it again")
    return found[1]


if __name__ == "__main__":
    bundle(built_server(), Path(sys.argv[1]))
