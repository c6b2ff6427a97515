"""An extraction that is tried again gives way to what came after it."""

from tests.e2e.api import Api
from tests.e2e.command import respool
from tests.e2e.stand_ins import Refusal, ToolCall, adding, patching
from tests.e2e.test_extraction import NOTE, THING, replacing
from tests.e2e.test_jobs import HOME, ONE_TRY, PROFILE, ended, submit

COLLECTION = {"namespace": HOME, "schemas": [THING, NOTE], "enable_deletes": True}


def failed_job(api: Api, model, **fields) -> dict:
    model.answer_in_turn(Refusal(400, "no"))
    job = submit(api, **fields)
    assert job["status"] == "failed"
    return job


def retry(api: Api, model, job: dict, answer) -> dict:
    model.answer_in_turn(answer)
    return api.call("POST", f"/respool/jobs/{job['job_id']}/retry")


def queue(api: Api, text: str) -> dict:
    return api.call("POST", "/respool/jobs", {**PROFILE, "messages": text, "wait": False})


def conflict(place: str) -> str:
    return f"left out a change to {place}, which conflicts with a later one"


def test_a_retry_keeps_what_later_jobs_and_writes_set_and_makes_its_other_changes(api, model, store):
    store.put(HOME, "p", {"colour": "red", "tags": ["a", "b"]})
    failed = failed_job(api, model)
    model.answer_in_turn(patching("p", replacing("/colour", "green")))
    submit(api)
    store.put(HOME, "p", {"colour": "green", "tags": ["a"]})
    api.server.restart()

    changes = [replacing("/colour", "blue"), adding("/count", 1), *(adding("/tags/-", tag) for tag in "bc")]
    retried = retry(api, model, failed, patching("p", *changes))

    assert api.item(HOME, "p") == {"colour": "green", "count": 1, "tags": ["a", "c"]}
    assert retried["report"] == {"warnings": [conflict('"/colour" of "p"'), conflict('"/tags" of "p"')]}
    assert conflict('"/colour" of "p"') in respool("jobs", "show", failed["job_id"], "--url", api.server.url)
    api.call("POST", f"/respool/jobs/{failed['job_id']}/undo")
    assert api.item(HOME, "p") == {"colour": "green", "tags": ["a"]}


def test_a_field_that_was_changed_and_changed_back_is_kept(api, model, store):
    store.put(HOME, "p", {"colour": "red"})
    failed = failed_job(api, model)
    for colour in ("green", "red"):
        store.put(HOME, "p", {"colour": colour})

    assert retry(api, model, failed, patching("p", replacing("/colour", "blue")))["changes"] == []


def test_a_retry_does_not_give_way_to_a_job_that_was_ahead_of_it(api, model):
    model.answer_in_turn(ToolCall("Thing", {"colour": "red"}), Refusal(400, "no"))
    gate = model.hold()
    queue(api, "It is red")
    behind = queue(api, "It is blue now")
    gate.open()
    assert ended(api, behind)["status"] == "failed"

    retried = retry(api, model, behind, patching("p", replacing("/colour", "blue")))

    assert (api.item(HOME, "p"), retried["report"]) == ({"colour": "blue"}, None)


def test_an_attempt_after_an_outage_gives_way_too(start, model):
    api = start(settings=ONE_TRY)
    api.put_item(HOME, "p", {"colour": "red"})
    model.answer_in_turn(
        Refusal(503, "away"), patching("p", replacing("/colour", "blue"), adding("/count", 1))
    )
    gate = model.hold()
    job = queue(api, "It is blue now")
    gate.wait_for()
    api.put_item(HOME, "p", {"colour": "green"})
    gate.open()

    assert ended(api, job)["status"] == "succeeded"
    assert api.item(HOME, "p") == {"colour": "green", "count": 1}


def test_a_retry_does_not_bring_back_a_deleted_profile(api, model, store):
    store.put(HOME, "p", {"colour": "red"})
    failed = failed_job(api, model)
    store.put(HOME, "p", None)

    retried = retry(api, model, failed, ToolCall("Thing", {"colour": "blue"}))

    assert (api.item(HOME, "p"), retried["report"]) == (None, {"warnings": [conflict('"p"')]})


def test_a_retry_neither_deletes_a_changed_document_nor_brings_back_a_deleted_one(api, model, store):
    for key in ("changed", "deleted", "untouched"):
        store.put(HOME, key, {"text": key})
    failed = failed_job(api, model, **COLLECTION)
    store.put(HOME, "changed", {"text": "anew"})
    store.put(HOME, "deleted", None)

    removals = [ToolCall("RemoveDoc", {"json_doc_id": key}) for key in ("changed", "untouched")]
    notes = [ToolCall("Note", {"text": text}) for text in ("deleted", "fresh")]
    retried = retry(api, model, failed, removals + notes)

    assert sorted(item["value"]["text"] for item in store.search(HOME)) == ["anew", "fresh"]
    assert retried["report"]["warnings"] == [
        'left out a new document that would bring back "deleted" as it was',
        conflict('"changed"'),
    ]


def test_what_is_left_of_a_retry_fits_the_schema(api, model, store):
    store.put(HOME, "p", {"colour": "red"})
    failed = failed_job(api, model, schema={**THING, "dependentRequired": {"count": ["colour"]}})
    store.put(HOME, "p", {"tags": []})

    changes = [adding("/colour", "blue"), adding("/count", 1), adding("/tags/-", "a")]
    retried = retry(api, model, failed, patching("p", *changes))

    assert api.item(HOME, "p") == {"tags": ["a"]}
    assert retried["report"]["warnings"] == [conflict('"/colour" of "p"'), conflict('"/count" of "p"')]
