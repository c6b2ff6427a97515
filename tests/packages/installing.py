"""Builds each package from the server under test, and installs it outside the checkout."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tools import ROOT
from tools.servers import Server, build_folder, clean_env, respool_binary, serve


@dataclass
class Installed:
    prefix: Path
    env: dict[str, str] = field(default_factory=dict)

    @property
    def program(self) -> Path:
        return self.prefix / "bin" / "respool"

    def run(self, *args: str | Path) -> str:
        return output_of(self.program, *args, env=self.env, cwd=self.prefix.parent)

    def serve(self, data: Path | None, *args: str | Path, env: dict | None = None) -> Server:
        return serve(data, *args, env={**self.env, **(env or {})}, program=[self.program, "serve"])


def output_of(*command: str | Path, env: dict | None = None, cwd: Path = ROOT) -> str:
    ended = subprocess.run(command, env=clean_env(env), cwd=cwd, capture_output=True, text=True)
    assert ended.returncode == 0, f"{command}: {ended.stdout}{ended.stderr}"
    return ended.stdout


def pack(module: str, *args: str | Path) -> None:
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # for patchelf, as pip and ./dev do
    output_of(sys.executable, "-m", module, *args, env={"RESPOOL_BIN": str(respool_binary()), "PATH": path})


def install_wheel(folder: Path) -> Installed:
    pack("hatchling", "build", "-t", "wheel", "-d", folder)
    (wheel,) = folder.glob("*.whl")
    prefix = folder / "installed"
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--target", prefix]
    output_of(sys.executable, "-m", "pip", "install", *options, wheel)
    return Installed(prefix, {"PYTHONPATH": str(prefix)})


def install_tarball(folder: Path) -> Installed:
    """With the Dockerfile's own command, and then moved, since it must run from any folder."""
    pack("tools.tarball", folder / "dist")
    (unpack,) = (step for step in docker_steps("RUN") if "tar -x" in step)
    output_of("sh", "-c", unpack.replace("/opt/respool", "unpacked"), cwd=folder)
    return Installed((folder / "unpacked").rename(folder / "my 工具"))


def install_with_cmake(folder: Path) -> Installed:
    output_of("cmake", "--install", build_folder(), "--prefix", folder / "staged")
    return Installed((folder / "staged").rename(folder / "moved"))


def docker_steps(instruction: str) -> list[str]:
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{instruction} (.*)", text, re.MULTILINE)
