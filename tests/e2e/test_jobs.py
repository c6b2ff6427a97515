"""Extraction as durable work: profiles, collections, order, retries and undo."""

import json
import re

import pytest

from tests.e2e.api import Api, as_user
from tests.e2e.command import complaint_of, respool
from tests.e2e.files import delete_derived, files_holding
from tests.e2e.stand_ins import Refusal, Request, ToolCall, adding, patching, reply_to
from tests.e2e.store import Store, keys
from tests.e2e.test_extraction import NOTE, THING, replacing
from tests.e2e.waiting import wait_until

HOME = ["things", "ada"]
PROFILE = {"namespace": HOME, "key": "p", "schema": THING}
ONE_TRY = "[models.default]\nattempts = 1"


def submit(api: Api, text: str = "News", **fields) -> dict:
    response = api.send(
        "POST",
        "/respool/jobs",
        {"messages": text, **(fields if "schemas" in fields else {**PROFILE, **fields})},
    )
    job = response.json()
    assert response.status_code == (502 if job.get("status") == "failed" else 200), job
    return job


def job_of(api: Api, job: dict) -> dict:
    return api.call("GET", f"/respool/jobs/{job['job_id']}")


def ended(api: Api, job: dict) -> dict:
    return wait_until(lambda: (now := job_of(api, job))["status"] != "pending" and now, "the job to end")


def jobs(api: Api, **fields) -> list[dict]:
    return api.call("POST", "/respool/jobs/search", fields)["jobs"]


def undo(api: Api, job: dict):
    return api.send("POST", f"/respool/jobs/{job['job_id']}/undo")


def tag_from(request: Request) -> ToolCall:
    """Appends what the user said to the profile's tags."""
    said = json.loads(request.last_text.splitlines()[-1].removeprefix("user: "))
    return (
        patching("p", adding("/tags/-", said))
        if "PatchDoc" in request.tool_names
        else ToolCall("Thing", {"tags": [said]})
    )


def test_x2_a_request_that_is_sent_again_lands_once(api, model):
    api.put_item(HOME, "p", {"tags": ["a"], "count": 1})
    model.answer_in_turn([patching("p", adding("/tags/-", "b")), patching("p", replacing("/count", 2))])

    first = submit(api, request_id="r1")
    api.server.restart()
    again = submit(api, request_id="r1")

    assert api.item(HOME, "p") == {"tags": ["a", "b"], "count": 2}
    assert len(model.requests) == 1
    assert again == first
    assert first["usage"] == {"model_calls": 1, "input_tokens": 30, "output_tokens": 5}
    assert first["changes"] == [
        {"key": "p", "action": "updated", "before": {"tags": ["a"], "count": 1}, "after": api.item(HOME, "p")}
    ]


def test_x1_x4_a_failed_job_stores_nothing_differs_from_no_change_and_can_be_retried(api, model):
    api.put_item(HOME, "p", {"colour": "red"})
    model.answer_in_turn(patching("p", replacing("/colour", "blue"), replacing("/size/width", 3)))
    failed = submit(api, "It is blue now")
    assert (failed["status"], failed["code"], failed["changes"]) == ("failed", "extraction_failed", [])
    assert len(model.requests) == 3
    assert api.item(HOME, "p") == {"colour": "red"}

    model.answer_in_turn(patching("p"))
    idle = submit(api, "Hello")
    assert (idle["status"], idle["error"], idle["changes"]) == ("succeeded", None, [])
    assert [job["job_id"] for job in jobs(api, status="failed")] == [failed["job_id"]]

    api.server.restart()
    model.answer_in_turn(patching("p", replacing("/colour", "blue")))
    retried = api.call("POST", f"/respool/jobs/{failed['job_id']}/retry")
    assert "It is blue now" in model.requests[0].last_text
    assert (retried["status"], retried["attempts"], retried["usage"]["model_calls"]) == ("succeeded", 2, 4)
    assert api.item(HOME, "p") == {"colour": "blue"}
    assert jobs(api, status="failed") == []
    assert api.send("POST", f"/respool/jobs/{failed['job_id']}/retry").status_code == 409


def test_x6_a_collection_keeps_ids_and_schemas_and_a_deleted_document_stays_deleted(api, model, store):
    collection = {"namespace": HOME, "schemas": [THING, NOTE], "enable_deletes": True}
    model.answer_in_turn([ToolCall("Thing", {"colour": "red"}), ToolCall("Note", {"text": "stale"})])
    thing, note = [change["key"] for change in submit(api, **collection)["changes"]]
    api.server.restart()

    removal = ToolCall("RemoveDoc", {"json_doc_id": note})
    model.answer_in_turn(
        [removal, patching(thing, adding("/count", "x"))], patching(thing, replacing("/count", 1))
    )
    job = submit(api, **collection)

    assert f'"json_doc_id":"{thing}","schema":"Thing"' in model.requests[1].system
    assert "stale" not in model.requests[1].system
    assert {change["key"]: change["action"] for change in job["changes"]} == {
        thing: "updated",
        note: "deleted",
    }
    assert [(item["key"], item["value"]) for item in store.search(HOME)] == [
        (thing, {"colour": "red", "count": 1})
    ]


@pytest.mark.parametrize("task", [{}, {"key": "p"}], ids=["collection", "profile"])
def test_finding_nothing_must_be_said_and_is_not_read_into_silence(api, model, task):
    model.answer_in_turn(ToolCall("NothingToRecord", {}))
    declined = submit(api, "Hello", namespace=HOME, schemas=[NOTE], **task)
    assert (declined["status"], declined["changes"]) == ("succeeded", [])
    assert model.requests[0].tool_names == ["Note", "NothingToRecord"]

    model.answer_in_turn("How interesting!")
    assert submit(api, namespace=HOME, schemas=[NOTE], **task)["status"] == "failed"


def test_a_collection_takes_in_fitting_items_and_leaves_others_alone(api, model, store):
    store.put(HOME, "imported", {"text": "from before"}, ttl=60, index=["text"])
    store.put(HOME, "foreign", {"secret": "other"})
    model.answer_in_turn(patching("imported", replacing("/text", "mended")))
    submit(api, namespace=HOME, schemas=[NOTE])

    assert "other" not in model.requests[0].system
    assert store.get(HOME, "imported")["value"] == {"text": "mended"}
    assert "expires_at" in store.get(HOME, "imported")


def test_of_a_large_collection_the_nearest_documents_are_shown(api, model, store):
    store.put(HOME, "kettle", {"text": "The copper kettle leaks"})
    for number in range(30):
        store.put(HOME, f"n{number}", {"text": f"Filler {number}"})
    model.answer_in_turn(patching("kettle"))
    submit(api, "I had the kettle mended", namespace=HOME, schemas=[NOTE], max_shown=10)

    shown = model.requests[0].system
    assert "copper" in shown
    assert shown.count('{"json_doc_id"') <= 10


def test_a_job_commits_only_against_the_version_that_it_read(api, model):
    api.put_item(HOME, "p", {"tags": []})
    model.script, gate = tag_from, model.hold()
    job = submit(api, "mine", wait=False)
    gate.wait_for(1)
    api.put_item(HOME, "p", {"tags": ["theirs"]})
    gate.open()

    assert ended(api, job)["usage"]["model_calls"] == 2
    assert api.item(HOME, "p") == {"tags": ["theirs", "mine"]}


def test_jobs_keep_their_order_in_a_namespace_across_a_kill_and_namespaces_run_at_once(api, model):
    model.script, gate = tag_from, model.hold()
    queued = [submit(api, text, wait=False, namespace=[user]) for user in "ab" for text in "123"]
    gate.wait_for(2)
    assert [job["status"] for job in queued] == ["pending"] * 6
    assert len(gate.arrived) == 2

    api.server.kill()
    gate.open()
    api.server.start()

    assert [ended(api, job)["status"] for job in queued] == ["succeeded"] * 6
    assert [api.item([user], "p") for user in "ab"] == [{"tags": ["1", "2", "3"]}] * 2
    assert [job["job_id"] for job in jobs(api, namespace=["b"], limit=2, offset=1)] == [
        job["job_id"] for job in (queued[4], queued[3])
    ]


def test_a_background_job_outlasts_an_outage(start, model):
    api = start(settings=ONE_TRY)
    model.answer_in_turn(*[Refusal(503, "down")] * 3, ToolCall("Thing", {"count": 1}))
    fourth = model.hold(lambda _: len(model.requests) > 3)
    job = submit(api, wait=False)

    waiting = wait_until(lambda: (now := job_of(api, job))["attempts"] == 3 and now, "three attempts")
    assert (waiting["status"], waiting["error"]["code"]) == ("pending", "model_failed")
    assert waiting["retry_at"] > waiting["updated_at"]
    fourth.open()
    assert ended(api, job)["error"] is None
    assert api.item(HOME, "p") == {"count": 1}


def test_a_caller_is_not_kept_waiting_through_an_outage(start, model):
    api = start(settings=ONE_TRY)
    model.answer_in_turn(Refusal(503, "down"))

    failed = submit(api)
    assert (failed["code"], failed["attempts"]) == ("model_failed", 3)


def test_undo_takes_back_a_whole_job_and_keeps_later_ones(api, model, store):
    collection = {"namespace": HOME, "schemas": [THING], "enable_deletes": True}
    api.put_item(HOME, "kept", {"colour": "red", "tags": ["a"]})
    api.put_item(HOME, "gone", {"colour": "green"})
    change = patching("kept", replacing("/colour", "blue"), adding("/tags/-", "b"))
    model.answer_in_turn(
        [change, ToolCall("RemoveDoc", {"json_doc_id": "gone"}), ToolCall("Thing", {"count": 1})]
    )
    job = submit(api, **collection)
    model.answer_in_turn(patching("kept", adding("/tags/-", "c"), adding("/count", 5)))
    submit(api, **collection)

    assert [undo(api, job).json()["status"] for _ in range(2)] == ["undone"] * 2
    assert {item["key"]: item["value"] for item in store.search(HOME)} == {
        "kept": {"colour": "red", "tags": ["a", "c"], "count": 5},
        "gone": {"colour": "green"},
    }


def test_an_undo_that_would_lose_a_later_change_changes_nothing(api, model, store):
    api.put_item(HOME, "one", {"colour": "red"})
    model.answer_in_turn([ToolCall("Thing", {"count": 1}), patching("one", replacing("/colour", "blue"))])
    job = submit(api, namespace=HOME, schemas=[THING])
    api.put_item(HOME, "one", {"colour": "black"})

    refused = undo(api, job)
    assert refused.status_code == 409
    assert "/colour" in refused.json()["message"]
    assert len(store.search(HOME)) == 2
    assert job_of(api, job)["status"] == "succeeded"


def test_jobs_can_be_undone_newest_first_down_to_nothing(api, model):
    model.script = tag_from
    done = [submit(api, text) for text in "123"]

    assert [undo(api, job).status_code for job in reversed(done)] == [200] * 3
    assert api.item(HOME, "p") is None


def test_jobs_are_known_again_from_the_log_alone(api, model, data):
    model.script = tag_from
    before = [submit(api, text) for text in "12"]
    api.server.stop()
    delete_derived(data)
    api.server.start()

    assert jobs(api) == before[::-1]
    assert submit(api, "3")["changes"][0]["after"] == {"tags": ["1", "2", "3"]}


def note_people(request: Request):
    """Chats, or inserts each person whom the user names."""
    if "Person" not in request.tool_names:
        return reply_to("")
    return [ToolCall("Person", {"name": name}) for name in re.findall(r"person-\d+", request.last_text)]


def test_a_burst_of_turns_becomes_one_job_that_reads_only_new_messages(examples, model):
    model.script = note_people
    gate = model.hold(lambda request: "Person" in request.tool_names)
    for number in range(6):
        examples.say("t", f"I met person-{number}", "contacts", config=as_user("ada"))
    gate.wait_for(1)
    gate.open()

    burst, first = wait_until(lambda: not jobs(examples, status="pending") and jobs(examples), "the jobs")
    assert [len(job["run_ids"]) for job in (first, burst)] == [1, 5]
    assert len(gate.arrived) == 2
    assert re.findall(r"person-(\d)", gate.arrived[1].last_text) == list("12345")
    assert len(keys(Store(examples).search(["contacts", "ada"]))) == 6


def test_a_run_with_no_thread_waits_for_its_job_and_leaves_no_copy_of_its_messages(examples, model, data):
    model.script = note_people
    examples.say(None, "I met person-1 at the xylophone fair", "contacts", config=as_user("ada"))
    examples.compact()

    assert [item["value"] for item in Store(examples).search(["contacts", "ada"])] == [{"name": "person-1"}]
    assert files_holding(data, "xylophone") == []


def test_an_extractor_of_the_settings_serves_requests_and_the_command_line(start, model, tmp_path):
    (tmp_path / "thing.json").write_text(json.dumps(THING))
    api = start(
        settings='[extractors.things]\nschema = "thing.json"\nkey = "p"\ninstructions = "Mind the tags."'
    )
    model.script = tag_from
    url = ("--url", api.server.url)

    job = api.call("POST", "/respool/jobs", {"extractor": "things", "namespace": HOME, "messages": "1"})
    printed = respool("extract", "--extractor", "things", "--namespace", "things.ada", "2", *url)

    assert "Mind the tags." in model.requests[0].system
    assert 'updated p: {"tags":["1","2"]}' in printed
    newest, oldest = [json.loads(line) for line in respool("jobs", "list", "--json", *url).splitlines()]
    assert oldest == job
    assert "undone" in respool("jobs", "undo", newest["job_id"], *url)
    assert "succeeded" in respool("jobs", "show", job["job_id"], *url)
    assert job["job_id"] in respool("store", "history", "things.ada", "p", "--field", "tags", *url)
    assert 'did you mean "things"' in complaint_of("extract", "--extractor", "thing", "x", *url)


def test_settings_with_a_schema_that_cannot_be_enforced_are_refused_with_their_line(tmp_path):
    settings = tmp_path / "respool.toml"
    settings.write_text('[extractors.a]\n\nschema = { properties = { a = { format = "postcode" } } }')

    complaint = complaint_of("serve", "--ephemeral", "--port", "0", "--config", settings)
    assert "respool.toml:3" in complaint
    assert "postcode" in complaint


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"namespace": None}, "namespace"),
        ({"schema": None, "schemas": [THING, NOTE]}, "profile"),
        ({"existing": {}}, "existing"),
        ({"key": ""}, "key"),
        ({"messages": [{"role": "bard", "content": ""}]}, "bard"),
    ],
)
def test_a_bad_job_is_refused_and_not_queued(api, fields, cause):
    response = api.send("POST", "/respool/jobs", {**PROFILE, "messages": "x", **fields})

    assert response.status_code == 422
    assert cause in response.json()["message"]
    assert jobs(api) == []
    assert api.send("GET", "/respool/jobs/" + "x" * 600).status_code == 404
