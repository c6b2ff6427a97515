"""The tarball, and the Dockerfile's steps on it. No image is built."""

import json
import subprocess
import tarfile
from urllib.parse import urlsplit

import pytest

from tests.e2e.api import Api
from tests.manual.pages import PAGES
from tests.packages.installing import docker_steps
from tools.servers import Server, clean_env


@pytest.fixture
def image_command(tarball, tmp_path) -> list:
    """Through a link, as in the image."""
    (link,) = (tmp_path / word for word in json.loads(docker_steps("ENTRYPOINT")[0]))
    link.symlink_to(tarball.program)
    return [link, *json.loads(docker_steps("CMD")[0])]


@pytest.fixture
def image_env(data) -> dict[str, str]:
    """With a folder and a port that the test may use."""
    env = dict(pair.split("=") for step in docker_steps("ENV") for pair in step.split())
    assert [env["RESPOOL__DATA"]] == docker_steps("VOLUME")
    assert [env["RESPOOL__PORT"]] == docker_steps("EXPOSE")
    return {**env, "RESPOOL__DATA": str(data), "RESPOOL__PORT": "0"}


def is_healthy(url: str) -> bool:
    check = docker_steps("HEALTHCHECK CMD")[0]
    env = clean_env({"RESPOOL__PORT": str(urlsplit(url).port)})
    return subprocess.run(check, shell=True, env=env, capture_output=True).returncode == 0


def test_it_unpacks_to_one_folder_that_anyone_can_read_and_only_root_can_change(tarball):
    (file,) = tarball.prefix.parent.glob("dist/*")
    with tarfile.open(file) as archive:
        entries = archive.getmembers()

    assert {entry.name.split("/")[0] for entry in entries} == {file.name.removesuffix(".tar.gz")}
    assert {(entry.uid, entry.gid, entry.mode) for entry in entries} == {(0, 0, 0o755), (0, 0, 0o644)}


def test_it_has_every_page_of_the_manual(tarball):
    assert [page for page in PAGES if not (tarball.prefix / page).is_file()] == []


def test_the_images_command_refuses_to_start_without_a_key(image_command, image_env, tmp_path):
    ended = subprocess.run(
        image_command, env=clean_env(image_env), cwd=tmp_path, capture_output=True, text=True, timeout=60
    )

    assert ended.returncode == 1
    assert "RESPOOL_API_KEY" in ended.stderr


def test_the_images_command_is_healthy_and_keeps_its_data_in_the_volume(image_command, image_env, data):
    (data / "lost+found").mkdir(parents=True)  # as on a new disk
    env = {**image_env, "RESPOOL__HOST": "127.0.0.1", "RESPOOL_API_KEY": "the-key-of-this-container"}

    with Server(image_command, env=env) as server, Api(server) as api:
        assert is_healthy(server.url)
        assert api.send("POST", "/threads", {}).status_code == 401
        api.http.headers["x-api-key"] = env["RESPOOL_API_KEY"]
        api.say("trip", "Hello")

    with Server(image_command, env=env) as server, Api(server) as api:
        api.http.headers["x-api-key"] = env["RESPOOL_API_KEY"]
        assert api.texts("trip") == ["Hello", "Hello"]
