"""`python -m tools.tarball FOLDER` writes the self-contained tarball there, and prints its path.

Its lib/respool is the wheel's package: the server, its libraries, and the code of the Python workers.
"""

import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tools import ROOT
from tools.bundle import built_server, bundle

_FILES = {
    "tools/launcher.sh": "bin/respool",
    "LICENSE": "LICENSE",
    "README.md": "README.md",
    "README.zh-CN.md": "README.zh-CN.md",
    "CHANGELOG.md": "CHANGELOG.md",
}
_FOLDERS = {
    "clients/python/respool": "lib/respool",
    "deploy": "deploy",
    "docs": "docs",
    "examples": "examples",
}


def stage(server: Path, top: Path) -> None:
    for source, target in _FOLDERS.items():
        shutil.copytree(ROOT / source, top / target, ignore=shutil.ignore_patterns("__pycache__"))
    (top / "bin").mkdir()
    for source, target in _FILES.items():
        shutil.copy(ROOT / source, top / target)
    bundle(server, top / "lib" / "respool")


def for_anyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Root's tar restores owners and modes, so the builder's account and umask must not be in it."""
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry


def write_tarball(server: Path, folder: Path) -> Path:
    version = subprocess.check_output([server, "--version"], text=True).split()[-1]
    name = f"respool-{version}-linux-{platform.machine()}"
    tarball = folder / f"{name}.tar.gz"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="respool-tarball-") as staging:
        stage(server, Path(staging))
        with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
            archive.add(staging, name, filter=for_anyone)
    return tarball


if __name__ == "__main__":
    print(write_tarball(built_server(), Path(sys.argv[1])))
