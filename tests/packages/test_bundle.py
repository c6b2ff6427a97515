"""The wheel and the tarball carry the server's libraries, and the licences of those."""

import json
import re
from pathlib import Path

import pytest

from tests.packages.installing import output_of
from tools import ROOT


@pytest.fixture(params=[("wheel", "respool"), ("tarball", "lib/respool")], ids=["wheel", "tarball"])
def bundle(request) -> Path:
    package, folder = request.param
    return request.getfixturevalue(package).prefix / folder


def test_the_server_needs_only_the_c_and_cpp_runtimes_of_the_system(bundle):
    linked = dict(re.findall(r"lib([\w+]+)\S* => (.+)", output_of("ldd", bundle / "bin/respool")))
    outside = {name for name, path in linked.items() if not path.startswith(str(bundle))}

    assert "lmdb" in linked
    assert outside <= {"c", "m", "dl", "rt", "pthread", "resolv", "gcc_s", "stdc++"}
    assert (bundle / "zoneinfo/Europe/Paris").is_file()


def test_linked_and_header_only_libraries_have_their_licences_and_sources(bundle):
    licences = bundle / "licenses"
    listed = re.findall(r"^(\S+): source \S+=\S+$", (licences / "README").read_text(), re.MULTILINE)

    assert {"libcaf-core0.17", "libgnutls30", "libhnswlib-dev", "nlohmann-json3-dev"} <= set(listed)
    assert all((licences / package).stat().st_size for package in listed)
    assert "LESSER GENERAL PUBLIC LICENSE" in (licences / "common-licenses/LGPL-3").read_text()


def test_the_consoles_packages_have_their_licences(bundle):
    licences = (bundle / "licenses/console").read_text()
    bundled = {*json.loads((ROOT / "package.json").read_text())["dependencies"], "scheduler", "d3-zoom"}

    assert bundled <= set(re.findall(r"^== (\S+) ==$", licences, re.MULTILINE))
    assert "SIL OPEN FONT LICENSE" in licences
