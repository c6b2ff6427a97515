"""`cmake --install`, and find_package(Respool) from another project."""

import json
import re
import shutil

from tests.packages.installing import output_of
from tools import ROOT


def test_the_manuals_project_builds_the_example_against_the_installed_tree(cmake, tmp_path):
    (project,) = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    (tmp_path / "CMakeLists.txt").write_text(project)
    shutil.copy(ROOT / "examples/tally.cpp", tmp_path)

    output_of("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={cmake.prefix}", cwd=tmp_path)
    output_of("cmake", "--build", "build", cwd=tmp_path)

    printed = output_of(tmp_path / "build/tally", cwd=tmp_path).splitlines()
    assert [json.loads(line)["letters"] for line in printed] == [5, 11]


def test_the_headers_are_in_one_folder_and_the_package_does_not_name_the_checkout(cmake):
    assert [folder.name for folder in (cmake.prefix / "include").iterdir()] == ["respool"]
    (config,) = cmake.prefix.rglob("RespoolConfig.cmake")
    for file in config.parent.iterdir():
        assert not re.search(rf'[";:]{re.escape(str(ROOT))}[";/]', file.read_text()), file
