"""The wheel: its server runs on the libraries that it carries."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tools import ROOT


def test_the_wheel_carries_a_server_that_needs_only_the_c_and_cpp_runtimes(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")  # for patchelf, as pip does
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert {"respool/licenses/libcaf-core0.17", "respool/zoneinfo/Europe/Paris"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )
    licences = zipfile.ZipFile(wheel).read("respool/licenses/console").decode()
    bundled = {*json.loads((ROOT / "package.json").read_text())["dependencies"], "scheduler", "d3-zoom"}
    assert bundled <= set(re.findall(r"^== (\S+) ==$", licences, re.MULTILINE))
    assert "SIL OPEN FONT LICENSE" in licences
    installed = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", installed, wheel], check=True)

    linked = subprocess.check_output(["ldd", installed / "respool/bin/respool"], text=True)
    outside = {
        name for name, path in re.findall(r"lib([\w+]+)\S* => (\S+)", linked) if str(installed) not in path
    }
    assert outside <= {"c", "m", "dl", "rt", "pthread", "resolv", "gcc_s", "stdc++"}

    monkeypatch.delenv("RESPOOL_BIN")
    monkeypatch.setenv("PYTHONPATH", str(installed))
    write = "from respool import RespoolStore; RespoolStore.local('data').put(('a',), 'k', {'text': 'tea'})"
    subprocess.run(
        [sys.executable, "-c", write + "; RespoolStore.local('data').connection.close()"],
        cwd=tmp_path,
        check=True,
    )
    command = [installed / "bin/respool", "store", "search", "a", "teas", "--data", tmp_path / "data"]
    assert "tea" in subprocess.check_output(command, text=True)
