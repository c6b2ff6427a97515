"""Starting, stopping and crashing, and what the data folder holds through them."""

import random
import signal

import pytest

from tests.e2e.api import echoed, saying, texts
from tests.e2e.command import complaint_of
from tests.e2e.files import delete_derived, files_in
from tests.e2e.stand_ins import reply_to
from tests.e2e.waiting import wait_until

MEBIBYTE = 2**20


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda s: s.name)
def test_runs_that_were_cut_off_finish_with_no_client_asking(api, model, ending):
    gate = model.hold()
    runs = [api.start_run("t", "chatbot", input=saying(text)) for text in ("running", "queued")]
    gate.wait_for(1)

    api.server.kill() if ending == signal.SIGKILL else api.server.stop(ending)
    gate.open()
    api.server.start()

    wait_until(lambda: len(model.requests) == 3, "both runs to call the model")
    assert texts(api.join("t", runs[1])) == ["running", reply_to("running"), "queued", reply_to("queued")]
    assert [api.get_run("t", run)["status"] for run in runs] == ["success", "success"]
    assert [state["metadata"]["step"] for state in api.history("t")] == [4, 3, 2, 1, 0, -1]


def test_idle_threads_leave_memory_and_come_back_whole(start):
    api = start(settings="memory_budget_mb = 1\n")
    said = {f"t{number}": random.Random(number).randbytes(50_000).hex() for number in range(40)}
    for thread, text in said.items():
        api.say(thread, text)

    wait_until(lambda: api.stats()["resident_bytes"] <= MEBIBYTE, "memory to fall within the budget")
    assert api.stats()["live_actors"] <= MEBIBYTE // 100_000
    for thread, text in said.items():
        assert texts(api.say(thread, "again")) == echoed([text, "again"])
        assert len(api.history(thread)) == 6


def test_threads_stay_in_memory_while_there_is_room(api):
    for number in range(40):
        api.say(f"t{number}", random.Random(number).randbytes(50_000).hex())

    assert api.stats()["live_actors"] == 40
    wait_until(lambda: api.stats()["resident_bytes"] >= 40 * 100_000, "the threads to be counted")


def test_threads_that_have_ended_leave_memory_at_once(api):
    api.say("kept", "hello")
    api.say("deleted", "hello")
    api.call("DELETE", "/threads/deleted")
    for _ in range(20):
        api.call("POST", "/runs/wait", {"assistant_id": "echo", "input": saying("once")})

    wait_until(lambda: api.stats()["live_actors"] == 1, "only the kept thread to be in memory")
    assert texts(api.say("deleted", "anew")) == echoed(["anew"])


def test_the_derived_file_is_rebuilt_from_the_log(api, data):
    for number in range(20):
        api.call("POST", "/threads", {"thread_id": f"t{number}", "metadata": {"even": number % 2 == 0}})
        api.say(f"t{number}", f"text {number} " * 500)
        api.put_item(["notes"], f"n{number}", {"number": number})
    api.call("DELETE", "/threads/t4")
    api.call("DELETE", "/store/items", {"namespace": ["notes"], "key": "n4"})

    def everything() -> list:
        found = api.call("POST", "/threads/search", {"metadata": {"even": True}, "limit": 100})
        return [found, api.history("t6"), [api.item(["notes"], f"n{number}") for number in range(20)]]

    before = everything()
    assert len(before[0]) == 9
    api.server.stop()
    delete_derived(data)
    api.server.start()

    assert everything() == before


def test_a_second_server_on_the_folder_is_refused(api, data):
    api.say("t", "before")

    complaint = complaint_of("serve", "--data", data, "--port", 0)

    assert "in use" in complaint
    assert api.server.url in complaint
    assert texts(api.say("t", "after")) == echoed(["before", "after"])


def test_a_newer_format_is_refused_by_name_and_left_alone(api, data):
    api.say("t", "hi")
    api.server.stop()
    (data / "FORMAT").write_text("9000\n")
    log = (data / "log.mdb").read_bytes()

    assert "format 9000" in complaint_of("serve", "--data", data, "--port", 0)
    assert (data / "FORMAT").read_text() == "9000\n"
    assert (data / "log.mdb").read_bytes() == log


def test_with_no_model_a_graph_that_needs_one_names_the_settings(start, model):
    api = start(env={"RESPOOL_MODEL": ""})

    failure = api.try_run("t", "chatbot", input=saying("hi"))["__error__"]

    assert failure["error"] == "model_not_set"
    for setting in model.env:
        assert setting in failure["message"]
    assert not model.requests
    assert texts(api.say("other", "hi")) == echoed(["hi"])


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_an_ephemeral_server_keeps_nothing(start, tmp_path, ending):
    api = start(folder=None, env={"TMPDIR": str(tmp_path), "HOME": str(tmp_path)})
    api.say("t", "hi")
    api.put_item(["notes"], "n", {"text": "hi"})
    api.compact()
    assert api.texts("t") == echoed(["hi"])

    getattr(api.server, ending)()

    working_folder = api.server.log_path.parent
    assert files_in(tmp_path) + files_in(working_folder) == [api.server.log_path]
    api.server.start()
    assert api.search() == []
    assert api.item(["notes"], "n") is None
