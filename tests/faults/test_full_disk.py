"""A disk with no room: writes get 507, reads go on, and writing resumes when there is room."""

import random
from contextlib import suppress

import httpx
import pytest

from tests.e2e.api import Api, echoed, saying, texts
from tests.e2e.stand_ins import reply_to
from tests.e2e.waiting import wait_until
from tools.servers import ServerError

MEBIBYTE = 2**20
RESERVE = 32 * MEBIBYTE


def long_text(seed: int) -> str:
    return random.Random(seed).randbytes(100_000).hex()


def try_turn(api: Api, text: str) -> httpx.Response:
    return api.send("POST", "/threads/t/runs/wait", {"assistant_id": "echo", "input": saying(text)})


def try_put(api: Api, number: int) -> httpx.Response:
    item = {"namespace": ["notes"], "key": str(number), "value": {"text": long_text(number)}, "index": False}
    return api.send("PUT", "/store/items", item)


def assert_refused(response: httpx.Response) -> None:
    assert (response.status_code, response.json()["code"]) == (507, "storage_full")
    assert "disk is full" in response.json()["message"]


def test_all_that_was_taken_before_the_disk_filled_can_be_read(start, disk):
    api = start(env=disk.env)
    api.say("t", "before")
    disk.leave_free(RESERVE + 2 * MEBIBYTE)

    taken = next(number for number in range(100) if not try_put(api, number).is_success)

    def check() -> None:
        assert_refused(try_put(api, taken))
        assert_refused(try_turn(api, "refused"))
        assert api.item(["notes"], str(taken - 1)) == {"text": long_text(taken - 1)}
        assert api.item(["notes"], str(taken)) is None
        assert api.texts("t") == echoed(["before"])
        assert api.search() == ["t"]

    check()
    api.server.restart()
    check()

    disk.make_room()
    assert try_put(api, taken).is_success
    assert texts(api.say("t", "after")) == echoed(["before", "after"])


@pytest.mark.parametrize("as_quota", [False, True], ids=["by another program", "by a quota"])
def test_the_last_byte_is_taken_without_warning(start, disk, as_quota):
    api = start(env=disk.env)
    api.say("t", "before")
    api.put_item(["notes"], "kept", {"text": "before"})
    assert api.search() == ["t"]
    assert api.item(["notes"], "kept")

    disk.leave_free(0, as_quota=as_quota)

    assert_refused(try_turn(api, long_text(0)))
    assert_refused(try_put(api, 0))
    assert api.texts("t") == echoed(["before"])
    assert api.item(["notes"], "kept") == {"text": "before"}
    assert api.search() == ["t"]

    disk.make_room()
    api.say("t", "after")
    api.server.kill()
    api.server.start()
    assert api.texts("t") == echoed(["before", "after"])


def test_a_run_that_the_full_disk_cut_off_can_be_read_and_ends_when_there_is_room(start, disk, model):
    api = start(env=disk.env)
    gate = model.hold()
    api.start_run("t", "chatbot", input=saying("hi"))
    gate.wait_for(1)

    disk.leave_free(0)
    gate.open()
    wait_until(lambda: "disk is full" in api.server.log(), "the answer to be refused")

    # A read fails only in the moment when the run is trying again.
    wait_until(lambda: api.send("GET", "/threads/t/state").is_success, "the thread to be read")
    assert len(model.requests) == 1

    disk.make_room()
    wait_until(lambda: api.search(status="idle"), "the run to end with no client asking")
    assert api.texts("t") == ["hi", reply_to("hi")]
    assert len(model.requests) == 2


def test_a_commit_that_the_disk_breaks_off_ends_the_server_and_loses_nothing(start, disk):
    api = start(env=disk.env)
    api.say("t", "before")

    disk.controls.fails_synced_writes = 1
    for _ in range(2):  # the first may still get its refusal
        with suppress(httpx.TransportError):
            assert not try_turn(api, "refused").is_success
    with pytest.raises(ServerError, match=r"(?s)status 1.*has to start again"):
        api.server.await_exit()

    disk.controls.fails_synced_writes = 0
    api.server.start()
    assert api.texts("t") == echoed(["before"])
