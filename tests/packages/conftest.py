import pytest

from tests.packages.installing import Installed, install_tarball, install_wheel, install_with_cmake


@pytest.fixture(scope="session")
def wheel(tmp_path_factory) -> Installed:
    return install_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def tarball(tmp_path_factory) -> Installed:
    return install_tarball(tmp_path_factory.mktemp("tarball"))


@pytest.fixture(scope="session")
def cmake(tmp_path_factory) -> Installed:
    return install_with_cmake(tmp_path_factory.mktemp("cmake"))


@pytest.fixture(params=["wheel", "tarball", "cmake"])
def package(request) -> Installed:
    return request.getfixturevalue(request.param)
