"""A backup that is taken while serving restores to all that had been acknowledged."""

import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.api import as_user, echoed, saying
from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.credentials import LOCKED
from tests.e2e.files import contents_of
from tests.e2e.store import Store
from tests.e2e.upkeep.people import live_a_little, view_of
from tests.e2e.waiting import wait_until


def test_a_backup_under_load_holds_a_whole_prefix_of_every_thread(api, start, tmp_path):
    live_a_little(api, "ada")
    for number in range(3):  # so that the log comes in several pieces
        Store(api).put(
            ["bulk"], str(number), {"text": random.Random(number).randbytes(1_500_000).hex()}, index=False
        )
    before = view_of(api, "ada")
    stop = threading.Event()
    said = {f"talker-{number}": [] for number in range(2)}

    def talk(thread: str) -> None:
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            api.say(thread, str(turn))
            api.say(None, "a stream that ends")
            said[thread].append(str(turn))

    with ThreadPoolExecutor(len(said)) as pool:
        talkers = [pool.submit(talk, thread) for thread in said]
        try:
            wait_until(lambda: all(said.values()), "the first turns")
            earlier = {thread: len(turns) for thread, turns in said.items()}
            respool("backup", tmp_path / "backup", "--url", api.server.url)
        finally:
            stop.set()
    for talker in talkers:
        talker.result()
    backup = contents_of(tmp_path / "backup")

    assert json.loads(respool("restore", tmp_path / "backup", "--data", tmp_path / "new", "--json"))["ok"]

    assert contents_of(tmp_path / "backup") == backup
    restored = start(folder=tmp_path / "new")
    assert view_of(restored, "ada") == before
    for thread, turns in said.items():
        found = restored.texts(thread)
        assert found == echoed(turns)[: len(found)] and len(found) >= 2 * earlier[thread]


def test_work_that_was_under_way_goes_on_in_the_restored_folder(api, start, model, data, tmp_path):
    gate = model.hold()
    run = api.start_run("t", "chatbot", input=saying("hello"))
    gate.wait_for()
    api.server.kill()
    gate.open()

    respool("backup", tmp_path / "backup", "--data", data)
    respool("restore", tmp_path / "backup", "--data", tmp_path / "new")

    restored = start(folder=tmp_path / "new")
    wait_until(lambda: len(model.requests) == 2, "the run to go on unasked")
    assert len(restored.join("t", run)["messages"]) == 2


def test_neither_command_overwrites_anything(api, data, tmp_path):
    api.say("t", "hello")
    respool("backup", tmp_path / "backup", "--url", api.server.url)

    assert "not empty" in complaint_of("backup", tmp_path / "backup", "--url", api.server.url)
    assert "not empty" in complaint_of("restore", tmp_path / "backup", "--data", data)
    assert "in use" in complaint_of("restore", data, "--data", tmp_path / "new")
    assert "no finished backup" in complaint_of("restore", tmp_path / "none", "--data", tmp_path / "new")
    assert api.send("GET", "/respool/backup", params={"cursor": "00ff"}).status_code == 422
    assert api.texts("t") == echoed(["hello"])


def test_a_backup_that_is_refused_leaves_no_folder(start, data, tmp_path):
    url = start(env=LOCKED).server.url

    assert "inside the data folder" in complaint_of(
        "backup", data / "old" / "monday", "--url", url, env=LOCKED
    )
    assert "key" in complaint_of(
        "backup", tmp_path / "backup", "--url", url, env={"RESPOOL_API_KEY": "wrong"}
    )

    assert not (data / "old").exists() and not (tmp_path / "backup").exists()


def test_damage_is_named_when_it_is_backed_up_and_when_it_is_restored(api, data, tmp_path):
    api.say("t", "fragile")
    api.server.stop()
    assert try_respool("backup", tmp_path / "emptied", "--data", data).stderr == ""
    (tmp_path / "emptied" / "log.mdb").write_bytes(b"")
    log = data / "log.mdb"
    log.write_bytes(log.read_bytes().replace(b"fragile", b"Fragile"))

    copied = try_respool("backup", tmp_path / "backup", "--data", data)

    assert copied.returncode == 0 and "so is this copy" in copied.stderr
    assert "need another backup" in complaint_of("restore", tmp_path / "backup", "--data", tmp_path / "new")
    assert "log.mdb is empty" in complaint_of("restore", tmp_path / "emptied", "--data", tmp_path / "other")


def test_the_commands_find_the_data_folder_as_serve_does(api, data, tmp_path):
    api.say("t", "hello", config=as_user("ada"))
    api.server.stop()
    work = tmp_path / "work"
    work.mkdir()
    (work / "respool.toml").write_text('data = "restored"')
    erase = ["erase", "--user", "ada", "--dry-run"]

    respool("backup", tmp_path / "backup", env={"RESPOOL__DATA": str(data)})
    restored = try_respool("restore", tmp_path / "backup", cwd=work)

    assert restored.returncode == 0 and "Revoke and erase them again" in restored.stderr
    assert "1 thread," in respool(*erase, cwd=work)
    assert "1 thread," in respool(*erase, "--config", work / "respool.toml")
    assert "1 thread," in respool(*erase, env={"RESPOOL__DATA": str(work / "restored")})
    assert "no data folder" in complaint_of(*erase, "--data", tmp_path / "none", cwd=work)
    assert not (work / "respool-data").exists()
