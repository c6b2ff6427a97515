"""The extractor, through /respool/extract, the model node and `respool extract`."""

import copy
import json

import pytest

from tests.e2e.api import saying
from tests.e2e.command import complaint_of, respool
from tests.e2e.files import limit
from tests.e2e.stand_ins import Refusal, ToolCall, adding, patching
from tools import ROOT

TRIP_FILE = ROOT / "examples" / "schemas" / "trip.json"
THING = {
    "title": "Thing",
    "type": "object",
    "properties": {
        "colour": {"type": "string"},
        "count": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "size": {"type": "object", "properties": {"width": {"type": "number"}}},
    },
}
NOTE = {"title": "Note", "type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}
RED = [["0", "Thing", {"colour": "red"}]]


def replacing(path: str, value) -> dict:
    return {"op": "replace", "path": path, "value": value}


def removing(path: str) -> dict:
    return {"op": "remove", "path": path}


@pytest.fixture
def extract(api, model):
    """The result of an extraction whose model gives `replies` in turn."""

    def extract(*replies, schemas=(THING,), **fields) -> dict:
        model.answer_in_turn(*replies)
        body = {"schemas": schemas, "messages": "Some news", "tool_choice": "any", **fields}
        response = api.send("POST", "/respool/extract", body)
        result = response.json()
        assert response.status_code == (502 if result.get("failures") else 200), result
        assert result["attempts"] == len(model.requests)
        return result

    return extract


def changed(result: dict) -> list[tuple[str | None, dict]]:
    pairs = zip(result["response_metadata"], result["responses"], strict=True)
    return [(metadata.get("json_doc_id"), document) for metadata, document in pairs]


def problems(result: dict) -> str:
    return "\n".join(failure["problem"] for failure in result["failures"])


def test_one_shot_output_has_trustcalls_shape(extract, model):
    result = extract(ToolCall("Note", {"text": "你好"}), schemas=[THING, NOTE], tool_choice="Note")

    assert model.requests[0].tool_names == ["Note"]
    assert model.requests[0].body["tool_choice"] == "required"
    assert result["responses"] == [{"text": "你好"}]
    [call] = result["messages"][0]["tool_calls"]
    assert (call["id"], call["name"], call["args"]) == (
        result["response_metadata"][0]["id"],
        "Note",
        {"text": "你好"},
    )
    assert result["usage"] == {"model_calls": 1, "input_tokens": 30, "output_tokens": 5}
    assert result["error"] is None


def test_a_mistake_five_levels_down_is_repaired_from_its_error(extract, model):
    ticket = {"kind": "adult", "count": "two"}
    day = {"date": "2026-05-01", "visits": [{"place": "故宫", "tickets": [ticket]}]}
    trip = {"name": "Spring", "legs": [{"city": "北京", "days": [day]}, {"city": "Xi'an", "days": None}]}
    path = "/legs/0/days/0/visits/0/tickets/0/count"
    schemas = [json.loads(TRIP_FILE.read_text())]

    result = extract(
        ToolCall("Trip", copy.deepcopy(trip)), patching("new-1", replacing(path, 2)), schemas=schemas
    )

    repair = model.requests[1]
    assert repair.tool_names == ["PatchDoc"]
    assert path in repair.last_text
    assert "integer" in repair.last_text
    ticket["count"] = 2
    assert changed(result) == [(None, trip)]


def test_one_answer_inserts_patches_and_removes_and_each_result_names_its_document(extract, model):
    existing = [*RED, ["1", "Note", {"text": "old"}], ["2", "Note", {"text": "untouched"}]]
    calls = [
        ToolCall("Note", {"text": "new"}),
        patching("0", adding("/count", 1)),
        ToolCall("RemoveDoc", {"json_doc_id": "1"}),
    ]
    result = extract(
        calls, schemas=[THING, NOTE], existing=existing, enable_inserts=True, enable_deletes=True
    )

    assert model.requests[0].tool_names == ["PatchDoc", "Thing", "Note", "RemoveDoc"]
    assert changed(result) == [
        ("0", {"colour": "red", "count": 1}),
        ("1", {"json_doc_id": "1"}),
        (None, {"text": "new"}),
    ]


def test_x1_loss_3_a_patch_with_one_bad_operation_is_not_applied_and_goes_back(extract, model):
    broken = patching("0", replacing("/colour", "blue"), replacing("/size/width", 3))
    result = extract(broken, existing=RED)
    assert result["responses"] == []
    assert "/size/width" in problems(result)
    assert '{"colour":"red"}' in model.requests[1].system
    assert "/size/width" in model.requests[1].last_text

    mended = patching("0", replacing("/colour", "blue"), adding("/size", {"width": 3}))
    assert changed(extract(broken, mended, existing=RED)) == [("0", {"colour": "blue", "size": {"width": 3}})]
    assert changed(extract(patching("0"), existing=RED)) == [("0", {"colour": "red"})]


def test_x2_loss_5_two_patches_of_one_document_both_apply(extract):
    calls = [patching("Thing", adding("/tags/-", "b")), patching("Thing", replacing("/count", 2))]
    result = extract(calls, existing={"Thing": {"tags": ["a"], "count": 1}})

    assert changed(result) == [("Thing", {"tags": ["a", "b"], "count": 2})]


def test_x3_loss_4_an_unknown_id_goes_back_with_the_valid_ones_and_an_empty_document_exists(extract, model):
    existing = [*RED, ["1", "Thing", {}]]
    result = extract(patching("7", adding("/colour", "blue")), existing=existing)
    assert result["responses"] == []
    assert '["0","1"]' in model.requests[1].last_text
    assert '"7"' in problems(result)

    result = extract(
        patching("7", adding("/colour", "blue")), patching("1", adding("/colour", "blue")), existing=existing
    )
    assert changed(result) == [("1", {"colour": "blue"})]


def test_two_stray_calls_are_not_forgotten_when_one_is_mended(extract):
    strays = [patching("7", adding("/count", 1)), patching("8", adding("/colour", "blue"))]
    result = extract(strays, patching("0", adding("/count", 1)), existing=[*RED, ["1", "Thing", {}]])

    assert '"8"' in problems(result)


@pytest.mark.parametrize(
    ("replies", "problem"),
    [
        ([patching("0", adding("/count", "many"))], "/count"),
        ([patching("0", adding("/count", "many")), patching("0")], "/count"),
        (["I would rather not."], "no tool"),
        ([ToolCall("Other", {})], "no such tool"),
        ([patching("0", adding("/invented", 1))], "/invented"),
        ([patching("0", replacing("", [1]))], "object"),
    ],
    ids=["invalid", "empty repair", "no call", "unknown tool", "invented field", "no object"],
)
def test_x4_loss_1_what_stays_wrong_is_reported_after_three_calls(extract, replies, problem):
    result = extract(*replies, existing=RED)

    assert (result["attempts"], result["responses"], result["code"]) == (3, [], "extraction_failed")
    assert problem in problems(result)
    assert problem in result["message"]


def test_x5_operations_on_a_list_apply_in_order(extract):
    existing = {"Thing": {"tags": ["a", "b", "c"]}}

    def patched(*operations):
        return extract(patching("Thing", *operations), existing=existing, max_attempts=1)

    assert patched(adding("/tags/-", "d"))["responses"] == [{"tags": ["a", "b", "c", "d"]}]
    assert patched(removing("/tags/0"), removing("/tags/1"))["responses"] == [{"tags": ["b"]}]
    beyond = patched(replacing("/tags/5", "f"))
    assert beyond["responses"] == []
    assert "length 3" in problems(beyond)


def test_loss_2_a_model_error_in_a_repair_is_reported_and_the_valid_documents_are_kept(extract):
    calls = [ToolCall("Note", {"text": "fine"}), ToolCall("Note", {"text": 7})]
    result = extract(calls, Refusal(403, "quota used up"), schemas=[NOTE])

    assert result["responses"] == [{"text": "fine"}]
    assert "/text" in problems(result)
    assert "quota used up" in result["message"]


@pytest.mark.parametrize("patches", ['[{"op": "add", "path": "/count"', "no change", 7, None])
def test_loss_6_patches_that_cannot_be_read_are_not_an_empty_list(extract, patches):
    result = extract(ToolCall("PatchDoc", {"json_doc_id": "0", "patches": patches}), existing=RED)

    assert '"patches"' in problems(result)


def test_loss_7_stored_fields_that_the_schema_lacks_are_kept(extract):
    stored = {"colour": "red", "legacy": 1, "size": {"depth": 2}}
    result = extract(patching("Thing", adding("/count", 1)), existing={"Thing": stored})

    assert result["responses"] == [{**stored, "count": 1}]
    assert result["response_metadata"][0]["unknown_fields"] == {"/legacy": 1, "/size/depth": 2}


def test_loss_8_a_document_of_an_unknown_schema_is_refused_hidden_or_updated(api, extract, model):
    existing = [*RED, ["1", "Gone", {"a": 1}]]
    refused = api.send("POST", "/respool/extract", {"schema": THING, "messages": "x", "existing": existing})
    assert refused.status_code == 422
    assert "Gone" in refused.json()["message"]

    extract(patching("0"), existing=existing, unknown_schema="ignore")
    assert "Gone" not in model.requests[0].all_text

    result = extract(patching("1", adding("/b", 2)), existing=existing, unknown_schema="show")
    assert (changed(result), result["attempts"]) == ([("1", {"a": 1, "b": 2})], 1)


def test_a_repair_that_repeats_what_worked_does_not_do_it_twice(extract):
    append, insert = adding("/tags/-", "b"), ToolCall("Note", {"text": "once"})
    first = [insert, patching("0", append, adding("/count", "two"))]
    again = [insert, patching("0", append, adding("/count", 2))]
    result = extract(first, again, schemas=[THING, NOTE], existing=RED, enable_inserts=True)

    assert result["responses"] == [{"colour": "red", "tags": ["b"], "count": 2}, {"text": "once"}]


def test_a_rewrite_in_place_of_a_patch_is_taken_only_if_it_drops_nothing(extract):
    existing = {"Thing": {"colour": "red", "tags": ["a"]}}
    result = extract(ToolCall("Thing", {"colour": None, "tags": ["a", "b"]}), existing=existing)
    assert changed(result) == [("Thing", {"colour": "red", "tags": ["a", "b"]})]

    assert "/tags" in problems(extract(ToolCall("Thing", {"tags": ["b"]}), existing=existing))


def test_a_patch_that_replaces_the_whole_document_is_a_rewrite(extract):
    existing = {"Thing": {"colour": "red", "tags": ["a"]}}
    result = extract(patching("Thing", replacing("", {"count": 2})), existing=existing)
    assert changed(result) == [("Thing", {"colour": "red", "tags": ["a"], "count": 2})]


def test_an_insert_that_is_not_allowed_is_reported(extract):
    result = extract(ToolCall("Note", {"text": "unasked"}), schemas=[THING, NOTE], existing=RED)

    assert (result["responses"], result["failures"][0]["arguments"]) == ([], {"text": "unasked"})


WRITTEN = json.dumps({"text": "uses ``` and }"})


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{WRITTEN}\n```",
        f'<think>Perhaps {{"text": "no"}} or {{</think>\n{WRITTEN}',
        f"Here it is [1], in {{braces}}: {WRITTEN} I hope that helps.",
        f'<tool_call>{{"name": "Note", "arguments": {WRITTEN}}}</tool_call>',
        json.dumps([{"name": "Note", "arguments": WRITTEN}]),
        ToolCall("Note", json.dumps(WRITTEN)),
        ToolCall("Note", f"```json\n{WRITTEN}\n```"),
    ],
    ids=["fence", "think", "prose", "written call", "quoted arguments", "twice encoded", "fenced arguments"],
)
def test_what_real_models_send_is_read_at_the_first_attempt(extract, reply):
    result = extract(reply, schemas=[NOTE])

    assert (result["responses"], result["attempts"]) == ([json.loads(WRITTEN)], 1)


def test_half_of_an_answer_is_never_taken_for_all_of_it(extract):
    result = extract('[{"text": "one"}, {"text": "tw', schemas=[NOTE])

    assert result["responses"] == []
    assert "cut off" in problems(result)


def test_a_service_that_ignores_tools_is_told_of_them_in_text(extract, model):
    result = extract("Hello there!", '{"text": "at last"}', schemas=[NOTE])

    assert '"required":["text"]' in model.requests[1].system
    assert result["responses"] == [{"text": "at last"}]


def test_a_service_that_refuses_tools_gets_auto_and_then_plain_text(api, model):
    model.script = lambda asked: Refusal(400, "no tools") if asked.tool_names else '{"text": "plain"}'
    result = api.call("POST", "/respool/extract", {"schema": NOTE, "messages": "x", "tool_choice": "any"})

    assert [asked.body.get("tool_choice") for asked in model.requests] == ["required", "auto", None]
    assert result["responses"] == [{"text": "plain"}]


def test_with_no_forced_tool_the_model_may_find_nothing(extract, model):
    system = {"role": "system", "content": "Be careful."}
    result = extract(
        "Nothing here.", tool_choice="auto", messages=[system, "hi"], instructions="Only things."
    )

    assert (result["responses"], result["messages"][0]["content"]) == ([], "Nothing here.")
    assert [turn["role"] for turn in model.requests[0].body["messages"]] == ["system", "user"]
    assert model.requests[0].system == "Be careful.\n\nOnly things."


def test_a_schema_with_a_chinese_title_gets_a_tool_name_that_services_take(extract, model):
    result = extract(ToolCall("Schema_1", {"text": "好"}), schemas=[{**NOTE, "title": "笔记"}])

    assert model.requests[0].tool_names == ["Schema_1"]
    assert result["response_metadata"][0]["name"] == "笔记"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schema": {"properties": {"a": {"$ref": "http://127.0.0.1:9/a.json"}}}}, "$ref"),
        ({"schema": {"properties": {"a": {"format": "postcode"}}}}, "postcode"),
        ({"schema": {"type": "array"}}, '"object"'),
        ({"schema": None}, "schema"),
        ({"schema": None, "schemas": [NOTE, NOTE]}, "two schemas"),
        ({"schema": None, "schemas": [NOTE] * (limit("kMaxExtractorSchemas") + 1)}, "1 to"),
        ({"existing": [["0", "Note"]]}, "existing"),
        ({"existing": [["0", "Note", {}], ["0", "Note", {}]]}, "two existing"),
        ({"tool_choice": "Nots"}, 'did you mean "Note"'),
        ({"enable_insert": True}, "enable_inserts"),
        ({"messages": []}, "messages"),
        ({"model": "other"}, "models.other"),
    ],
)
def test_a_bad_request_is_refused_by_name_before_the_model_is_asked(api, model, fields, cause):
    response = api.send("POST", "/respool/extract", {"schema": NOTE, "messages": "x", **fields})

    assert response.status_code == 422
    assert cause in response.json()["message"]
    assert model.requests == []


def test_a_model_node_with_a_schema_repairs_its_output(examples, model):
    model.answer_in_turn(
        ToolCall("Ticket", {"topic": "billing", "urgency": 9}), patching("new-1", replacing("/urgency", 5))
    )
    values = examples.say("t", "I was charged twice!", "triage")

    assert values["ticket"] == {"topic": "billing", "urgency": 5}
    assert model.requests[0].turns == [("user", "I was charged twice!")]
    assert "File a support ticket" in model.requests[0].system


def test_a_model_node_writes_no_invalid_output(examples, model):
    model.answer_in_turn(ToolCall("Ticket", {"topic": "weather"}))
    ended = examples.try_run("t", "triage", input=saying("Rain"))

    assert ended["__error__"]["error"] == "extraction_failed"
    assert len(model.requests) == 3
    assert "ticket" not in examples.state("t")["values"]


def test_the_command_prints_the_documents_of_files_as_people_save_them(model, tmp_path):
    schema, conversation = tmp_path / "笔记.JSON", tmp_path / "talk.json"
    schema.write_bytes(b"\xef\xbb\xbf" + json.dumps(NOTE, indent=2).replace("\n", "\r\n").encode())
    conversation.write_text(json.dumps(saying("from a file")))
    model.script = lambda asked: ToolCall("Note", {"text": asked.last_text})

    for source, text in [(["-"], "piped"), (["--messages", conversation], "from a file")]:
        printed = respool("extract", "--schema", schema, *source, stdin="piped", env=model.env)
        assert json.loads(printed) == {"text": text}


def test_the_command_fails_with_the_reason(model):
    model.script = lambda _: ToolCall("Trip", {})

    assert "name" in complaint_of("extract", "--schema", TRIP_FILE, "A trip", env=model.env)
    assert "RESPOOL_MODEL" in complaint_of("extract", "--schema", TRIP_FILE, "A trip")


@pytest.mark.parametrize("reason", ["content_filter", "model_length"])
def test_an_answer_that_the_service_cut_off_is_not_taken_for_no_documents(api, reason):
    answer = {"type": "ai", "content": "", "response_metadata": {"finish_reason": reason}}
    reply = api.call("POST", "/respool/extract/step", {"schema": NOTE, "steps": [{"answer": answer}]})

    assert "cut off" in str(reply["request"])
