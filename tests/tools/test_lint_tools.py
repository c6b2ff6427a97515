"""The checks of includes and names fail, and the clang-tidy cache forgets a pass, when they should."""

import shutil

import pytest

from tools import ROOT
from tools.check_includes import allowed_folders, violations
from tools.tidy import check_names, fingerprint
from tools.unused_names import unused_names


def write(root, name, text=""):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def check(root, source, header):
    shutil.copy(ROOT / "CMakeLists.txt", root)
    for folder in ["events", "graph", "persistence", "actors", "gateway", "tests"]:
        write(root, f"{folder}/a.h")
    return list(violations(root, [write(root, source, f"// A file.\n#include {header}\n")]))


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("events/b.cpp", '"graph/a.h"'),
        ("graph/b.cpp", '"persistence/a.h"'),
        ("graph/b.cpp", '"../persistence/a.h"'),
        ("actors/inner/b.h", "<gateway/a.h>"),
        ("gateway/b.cpp", '"tests/a.h"'),
        ("gateway/b.cpp", "<caf/all.hpp>"),
        ("actors/b.cpp", "<lmdb.h>"),
        ("gateway/b.cpp", "<boost/beast/http.hpp>"),
        ("load/b.cpp", "<curl/curl.h>"),
        ("tests/graph/b.cpp", "<lmdb.h>"),
    ],
)
def test_a_wrong_include_is_reported_with_its_place(tmp_path, source, header):
    [report] = check(tmp_path, source, header)
    assert report.startswith(f"{source}:2: ")
    assert header[1:-1] in report


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("graph/b.cpp", '"graph/a.h"'),
        ("gateway/b.cpp", '"events/a.h"'),
        ("events/b.cpp", "<memory>"),
        ("actors/b.cpp", "<caf/all.hpp>"),
        ("tests/persistence/b.cpp", "<lmdb.h>"),
    ],
)
def test_a_right_include_passes(tmp_path, source, header):
    assert check(tmp_path, source, header) == []


def test_a_private_link_is_not_passed_on():
    allowed = allowed_folders("""
        respool_layer(a)
        respool_layer(b PRIVATE respool::a)
        respool_layer(c  # not respool::a
          USES respool::b)
    """)
    assert allowed == {"a": {"a"}, "b": {"a", "b"}, "c": {"b", "c"}}


def tidy_key(root, changed=None, flags="-O2", version="22"):
    files = {"a/a.cpp": '#include "a/a.h"', "a/a.h": '#include "b/b.h"', "b/b.h": "", ".clang-tidy": ""}
    for name, text in (files | (changed or {})).items():
        write(root, name, text)
    return fingerprint(root / "a/a.cpp", f"c++ {flags} -I{root}", version, root)


def test_a_tidy_pass_carries_over_to_another_clone(tmp_path):
    assert tidy_key(tmp_path / "one") == tidy_key(tmp_path / "two", {"c/unrelated.h": "int c;"})


@pytest.mark.parametrize(
    "change",
    [
        {"changed": {"b/b.h": "int b;"}},
        {"changed": {".clang-tidy": "Checks: '*'"}},
        {"changed": {"a/.clang-tidy": "Checks: '*'"}},
        {"flags": "-O0"},
        {"version": "23"},
    ],
)
def test_a_tidy_pass_is_forgotten_when_an_input_changes(tmp_path, change):
    assert tidy_key(tmp_path) != tidy_key(tmp_path, **change)


DECLARATIONS = "// A file.\nusing testing::Each;\nnamespace fs = std::filesystem;\n"


@pytest.mark.parametrize(
    "code",
    [
        "",
        "// Each fs::path\n/* Each\nfs::path */",
        'f("Each \\" fs::path", \'"\', R"x(" Each)" fs::path)x");',
        "testing::Each(a.Each, b->Each, EachOne, other::fs::path, fs);",
    ],
)
def test_an_unused_declaration_is_reported_with_its_line(code):
    assert list(unused_names(DECLARATIONS + code)) == [(2, "Each"), (3, "fs")]


def test_only_a_file_that_uses_its_declarations_passes(tmp_path, capsys):
    code = "struct B : A {\n  using A::A;\n};\nf(1'000, \"//\", Each(fs::path()), 2'000);"
    assert check_names(write(tmp_path, "used.cpp", DECLARATIONS + code))
    assert not check_names(write(tmp_path, "unused.cpp", DECLARATIONS))
    assert "unused.cpp:3: fs" in capsys.readouterr().out
