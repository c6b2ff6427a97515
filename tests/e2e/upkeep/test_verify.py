"""`respool verify` finds damage and names its place, and mends what can be made again from the log."""

import json
import shutil

import pytest

from tests.e2e.api import echoed
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.store import Store
from tests.e2e.upkeep.people import check


def verify(*args) -> dict:
    ended = try_respool("verify", "--json", *args)
    report = json.loads(ended.stdout)
    assert ended.returncode == (0 if report["ok"] else 1), ended.stderr
    return report


def spoil(file, old: bytes, new: bytes) -> None:
    data = file.read_bytes()
    assert old in data and len(old) == len(new)
    file.write_bytes(data.replace(old, new))


def test_a_flipped_byte_in_the_log_is_named_by_position_and_stream(api, data):
    api.say("sound", "hello")
    api.say("hurt", "fragile")
    api.say("hurt", "later")
    position = api.call("GET", "/respool/threads/hurt/events")[0]["position"]
    assert "0 problems" in respool("verify", "--url", api.server.url)
    api.server.stop()
    spoil(data / "log.mdb", b"fragile", b"Fragile")

    report = verify("--data", data, "--repair")

    assert not report["ok"] and report["repaired"] == 0
    assert {(each["file"], each["position"]) for each in report["problems"]} == {("log.mdb", position)}
    assert 'thread "hurt"' in str(report) and "ragile" not in str(report)
    api.server.start()
    api.compact()  # which must not hide the damage
    assert verify("--url", api.server.url)["problems"] == report["problems"]
    assert api.texts("sound") == echoed(["hello"])


def test_a_damaged_derived_row_is_found_and_repaired_while_serving(api, data):
    api.put_item(["notes"], "k", {"text": "fragile"})
    assert api.item(["notes"], "k")
    api.server.stop()
    spoil(data / "derived.mdb", b"fragile", b"Fragile")
    api.server.start()
    api.put_item(["notes"], "k", {"text": "next"})  # the projection cannot get past the row

    (problem,) = verify("--url", api.server.url)["problems"]
    assert (problem["file"], "live_items" in problem["problem"]) == ("derived.mdb", True)
    assert "--repair" in complaint_of("verify", "--url", api.server.url)
    assert verify("--url", api.server.url, "--repair")["repaired"] == 1

    assert [item["value"]["text"] for item in Store(api).history(["notes"], "k")] == ["next", "fragile"]
    assert check(api)["found"] == 0


def test_rows_that_are_sound_but_of_another_log_are_found_and_repaired(start, data, tmp_path):
    for folder, name in [(data, "ours"), (tmp_path / "other", "theirs")]:
        api = start(folder=folder)
        api.say(name, "hello")
        assert api.search() == [name]
        api.server.stop()
    shutil.copy(tmp_path / "other" / "derived.mdb", data)

    problems = str(verify("--data", data)["problems"])
    assert "is missing" in problems and "is not in the log" in problems
    assert verify("--data", data, "--repair")["ok"]

    assert start().search() == ["ours"]


@pytest.mark.parametrize("file", ["log.mdb", "derived.mdb"])
def test_a_file_that_cannot_be_opened_is_a_finding(api, data, file):
    api.server.stop()
    (data / file).write_bytes(b"not a database" * 1000)
    assert not verify("--data", data)["ok"]
