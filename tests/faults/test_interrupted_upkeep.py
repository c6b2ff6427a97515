"""An erasure, with its compaction, loses power at each of its writes, syncs and renames, or finds no room."""

import itertools
import json
import os
import random
import shutil

import httpx
import pytest

from tests.e2e.api import as_user, echoed
from tests.e2e.command import respool
from tests.e2e.facts import Facts
from tests.e2e.files import files_holding
from tests.e2e.store import Store
from tests.e2e.upkeep.people import GRAPHS, check, secret_of
from tests.e2e.waiting import wait_until

STRIDE = int(os.environ.get("RESPOOL_ERASURE_STRIDE", "13"))  # between the cuts; ./dev soak makes every one
MEBIBYTE = 2**20


def write_as(api, user: str) -> None:
    secret = secret_of(user)
    api.say(f"of-{user}", secret, config=as_user(user))
    api.run(f"pins-{user}", "pin", input={"key": user, "note": {"text": secret}}, config=as_user(user))
    Facts(api).note(secret, user_id=user)


def is_whole(api, user: str) -> bool:
    secret = secret_of(user)
    found = api.texts(f"of-{user}"), api.item(["board"], user), Facts(api).texts({"user_id": user})
    return found == (echoed([secret]), {"text": secret}, [secret])


def records_in(data) -> int:
    """It also checks the folder, and finishes nothing."""
    return json.loads(respool("verify", "--data", data, "--json"))["records"]


def test_an_erasure_that_loses_power_has_not_begun_or_finishes_by_itself(start, disk, data, tmp_path):
    api = start("--graphs", GRAPHS, env=disk.env)
    for user in ("adelheid", "bartholomew"):
        write_as(api, user)
    api.server.stop()
    untouched = records_in(data)
    shutil.copytree(data, tmp_path / "before")

    finished = 0
    for calls in itertools.count(1, STRIDE):
        shutil.rmtree(data)
        shutil.copytree(tmp_path / "before", data)
        disk.forget_trace()
        api.server.start()
        disk.cut_power_after(calls)
        try:
            api.call("POST", "/respool/erase", {"user_id": "adelheid"})
            has_answered = True
        except httpx.TransportError:
            has_answered = False
            assert disk.has_cut_power, api.server.log()
        api.server.kill()
        disk.cut_power_after(-1)
        chance = random.Random(calls)
        disk.lose_unsynced(chance.choice([0.0, 0.5, 1.0]), chance)
        assert not (has_answered and files_holding(data, "adelheid"))
        has_begun = records_in(data) != untouched

        api.server.start()
        if has_begun:
            wait_until(
                lambda: not files_holding(data, "adelheid"), f"the erasure cut at call {calls} to finish"
            )
            assert not files_holding(data, secret_of("adelheid"))
            finished += 1
        assert is_whole(api, "bartholomew") and (has_begun or is_whole(api, "adelheid")), calls
        check(api)
        api.server.stop()
        if has_answered:
            break
    assert finished >= 4


@pytest.mark.parametrize(("deleted", "status"), [(False, 507), (True, 200)])
def test_compaction_needs_room_only_for_what_lives_and_looks_first(start, disk, data, deleted, status):
    api = start(env=disk.env)
    text = random.Random(0).randbytes(2 * MEBIBYTE).hex()
    api.say("large", text)
    Store(api).put(["notes"], "k", {"text": "kept"})
    if deleted:
        api.call("DELETE", "/threads/large")
    check(api)  # so that the projections have written all that they will
    disk.leave_free(4 * MEBIBYTE)

    response = api.send("POST", "/respool/compact")

    assert response.status_code == status, response.text
    assert deleted or "needs" in response.json()["message"]
    assert not list(data.glob("*.new*"))
    assert api.item(["notes"], "k") == {"text": "kept"}
