"""Servers that a Python program starts for itself: shared, private, and never left behind."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from respool.local import Address, LocalServer, LocalServerError, default_address
from tests.e2e.waiting import wait_until
from tools.servers import respool_binary, serve

JOIN = (
    "from respool.local import *; hold = LocalServer(sys.argv[1]); print(*hold.locate(), flush=True); input()"
)


@contextmanager
def program(source, *arguments):
    command = [sys.executable, "-c", f"import os, sys; {source}", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def address_from(process) -> Address:
    return Address(*process.stdout.readline().split())


def stats(address: Address) -> httpx.Response:
    return httpx.get(f"{address.url}/respool/stats", headers={"x-api-key": address.api_key})


def servers_on(data: Path) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if b"serve" in words and bytes(data) in words:
            found.append(int(process.name))
    return found


def test_racing_processes_share_one_server_which_ends_when_they_are_killed(data):
    with ExitStack() as stack:
        racers = [stack.enter_context(program(JOIN, data)) for _ in range(6)]
        (address,) = {address_from(racer) for racer in racers}
        for racer in racers[:-1]:
            racer.kill()
            racer.wait()
        assert stats(address).status_code == 200
        assert len(servers_on(data)) == 1
    wait_until(lambda: not servers_on(data), "the server to stop")


def test_processes_that_come_and_go_always_find_a_server(data):
    source = """
from respool.local import *
from urllib.request import urlopen
for _ in range(8):
    with LocalServer(sys.argv[1]) as hold:
        urlopen(hold.locate().url + "/ok").read()
"""
    with ExitStack() as stack:
        racers = [stack.enter_context(program(source, data)) for _ in range(3)]
        assert [racer.wait() for racer in racers] == [0, 0, 0]
    wait_until(lambda: not servers_on(data), "the server to stop")


def test_the_folder_is_free_once_its_last_user_has_closed(data):
    with LocalServer(data) as first:
        with LocalServer(data) as second:
            assert second.locate() == first.locate()
        assert stats(first.locate()).status_code == 200
    with serve(data):
        pass


def test_only_who_can_read_the_folder_has_the_key(data):
    with LocalServer(data) as hold:
        assert stats(Address(hold.locate().url, "guess")).status_code == 401
    assert data.stat().st_mode & 0o077 == (data / "LOCK").stat().st_mode & 0o077 == 0


def test_a_killed_server_is_replaced(data):
    with LocalServer(data) as hold:
        before = hold.locate()
        (pid,) = servers_on(data)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: hold.locate() != before, "a new server")
        assert stats(hold.locate()).status_code == 200


def test_a_server_started_by_hand_is_joined_and_left_running(server, data):
    with LocalServer(data) as hold:
        assert hold.locate().url == server.url
    assert httpx.get(f"{server.url}/ok").status_code == 200


def test_a_forked_child_keeps_the_server_after_its_parent_has_closed(data):
    source = """
from respool.local import *
hold = LocalServer(sys.argv[1])
address = hold.locate()
if os.fork():
    hold.close()
    print(*address, flush=True)
else:
    sys.stdin.read()
"""
    with program(source, data) as parent:
        address = address_from(parent)
        parent.wait()
        assert stats(address).status_code == 200
    wait_until(lambda: not servers_on(data), "the server to stop")


def test_the_command_line_reads_a_folder_that_python_holds(data):
    def respool(*words):
        return subprocess.check_output([sys.executable, "-m", "respool", *words, "--data", data], text=True)

    with LocalServer(data):
        respool("store", "put", "a", "k", '{"n": 1}')
        assert "1" in respool("store", "get", "a", "k")


def test_a_failed_start_gives_the_reason(data):
    data.mkdir()
    (data / "FORMAT").write_text("99\n")
    with pytest.raises(LocalServerError, match="has format 99"):
        LocalServer(data).locate()


def test_the_default_server_is_private_and_ends_with_its_process():
    with program("from respool.local import *; print(*default_address(), flush=True); input()") as process:
        address = address_from(process)
        assert stats(address).status_code == 200
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    command = Path("/proc", *children, "cmdline")
    wait_until(lambda: not command.exists() or bytes(respool_binary()) not in command.read_bytes(), "its end")


def test_the_default_server_can_be_named(monkeypatch):
    monkeypatch.setenv("RESPOOL_URL", "http://127.0.0.1:8123")
    monkeypatch.setenv("RESPOOL_API_KEY", "k")
    assert default_address() == ("http://127.0.0.1:8123", "k")
