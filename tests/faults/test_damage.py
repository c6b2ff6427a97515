"""One flipped bit in a stored file."""

import os
import re
from pathlib import Path

import pytest

from tests.e2e.api import as_user, echoed, saying, texts
from tests.e2e.command import complaint_of
from tests.e2e.files import delete_derived

SECRET = "the door code is 4711"


def flip_a_bit(file: Path) -> None:
    """Makes the code 4710, also in the old copies of its page."""
    stored = file.read_bytes()
    assert SECRET.encode() in stored
    file.write_bytes(stored.replace(SECRET.encode(), b"the door code is 4710"))


def position_of_secret(api, stream: str) -> int:
    records = api.call("GET", f"/respool/{stream}/events")
    return next(record["position"] for record in records if SECRET in str(record))


def assert_named(response, position: int) -> None:
    assert (response.status_code, response.json()["code"]) == (500, "corrupt_data")
    assert re.search(rf"position {position}\b", response.json()["message"])


@pytest.mark.parametrize("turn", [0, 1, 2])
@pytest.mark.parametrize("rebuilds", [False, True], ids=["kept", "rebuilt"])
def test_a_damaged_thread_is_named_and_never_served_and_the_others_go_on(api, data, turn, rebuilds):
    for number in range(3):
        api.say("damaged", SECRET if number == turn else "hello")
        api.say("other", "hello")
    position = position_of_secret(api, "threads/damaged")
    assert len(api.search()) == 2
    api.server.stop()
    flip_a_bit(data / "log.mdb")
    if rebuilds:
        delete_derived(data)
    api.server.start()

    assert_named(api.send("GET", "/threads/damaged/state"), position)
    assert_named(api.send("POST", "/threads/damaged/history", {}), position)
    assert_named(api.send("GET", "/respool/threads/damaged/events"), position)
    assert_named(
        api.send("POST", "/threads/damaged/runs/wait", {"assistant_id": "echo", "input": saying("hi")}),
        position,
    )
    assert api.search() == ["other"]
    assert len(api.call("POST", "/respool/runs/search", {"thread_id": "other"})["runs"]) == 3
    api.compact()
    assert texts(api.say("other", "hello")) == echoed(["hello"] * 4)


def test_a_damaged_row_is_never_served_and_the_log_restores_it(api, data):
    api.put_item(["notes"], "damaged", {"text": SECRET})
    api.put_item(["notes"], "other", {"text": "hello"})
    assert api.item(["notes"], "damaged")
    api.server.stop()
    flip_a_bit(data / "derived.mdb")
    api.server.start()

    response = api.send("GET", "/store/items", params={"namespace": "notes", "key": "damaged"})
    assert (response.status_code, response.json()["code"]) == (500, "corrupt_data")
    assert api.item(["notes"], "other") == {"text": "hello"}

    api.server.stop()
    delete_derived(data)
    api.server.start()
    assert api.item(["notes"], "damaged") == {"text": SECRET}


def test_a_namespace_with_a_damaged_record_takes_no_more_writes(api, data):
    api.put_item(["damaged"], "note", {"text": SECRET})
    position = position_of_secret(api, "namespaces/damaged")
    assert api.item(["damaged"], "note")
    api.server.stop()
    flip_a_bit(data / "log.mdb")
    api.server.start()

    assert api.item(["damaged"], "note") == {"text": SECRET}  # from its sound row
    assert_named(
        api.send("PUT", "/store/items", {"namespace": ["damaged"], "key": "k", "value": {}}), position
    )
    api.put_item(["other"], "note", {"text": "hello"})
    assert api.item(["other"], "note") == {"text": "hello"}


def test_an_erasure_that_meets_damage_ends_and_spares_what_is_written_later(api, data):
    api.say("damaged", "hello", config=as_user("ada"))
    api.say("damaged", SECRET, config=as_user("ada"))
    api.say("sound", "hello", config=as_user("ada"))
    assert len(api.search()) == 2
    api.server.stop()
    flip_a_bit(data / "log.mdb")
    api.server.start()

    response = api.send("POST", "/respool/erase", {"user_id": "ada"})
    assert (response.status_code, response.json()["code"]) == (500, "corrupt_data")
    assert "all that can be read has been erased" in response.text
    assert api.search() == []

    api.say("later", "hello", config=as_user("ada"))
    api.server.restart()
    api.compact()  # takes its turn after any erasure that the start has found
    assert api.search() == ["later"]


@pytest.mark.parametrize(("size", "cause"), [(0, "missing or empty"), (8192, "cut short")])
def test_a_log_that_is_empty_or_cut_short_is_named(api, data, size, cause):
    api.say("t", "hello")
    api.server.stop()
    os.truncate(data / "log.mdb", size)
    assert cause in complaint_of("verify", "--data", data)
