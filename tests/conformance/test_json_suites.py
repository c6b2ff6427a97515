"""The public test suites of JSON Patch and JSON Schema."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.schemas.probe import ask

DRAFTS = {
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    "draft7": "http://json-schema.org/draft-07/schema#",
}
LEAST_PASSED = {"draft2020-12": 1080, "draft7": 795}
REASONS_TO_REFUSE = {
    "a reference to another document": r'"\$ref" names .* references are never fetched',
    "$dynamicRef": r'"\$dynamicRef" is not a keyword that can be enforced',
    "a meta-schema of its own": r'"\$schema" must be',
    "a keyword that draft 7 ignores": r'"\w+" would be ignored beside "\$ref"',
}


def public(folder: str) -> Path:
    return Path(os.environ["RESPOOL_PUBLIC_DATA"]) / folder


def as_text(value) -> str:
    """Python's own equality takes True for 1."""
    return json.dumps(value, sort_keys=True)


def test_every_patch_case_passes():
    files = [public("json-patch-tests") / name for name in ("tests.json", "spec_tests.json")]
    cases = [case for file in files for case in json.loads(file.read_bytes()) if not case.get("disabled")]
    answers = ask([{"document": case["doc"], "patch": case["patch"]} for case in cases])

    assert len(cases) == 108
    for case, answer in zip(cases, answers, strict=True):
        if "error" in case:
            assert "error" in answer, case
        else:
            assert as_text(answer) == as_text({"document": case["expected"]}), case


def groups_of(draft: str) -> list[dict]:
    """Leaves out format.json, which expects formats not to be enforced."""
    files = sorted((public("json-schema-tests/tests") / draft).glob("*.json"))
    return [group for file in files if file.name != "format.json" for group in json.loads(file.read_bytes())]


def request_for(group: dict, draft: str) -> dict:
    schema = group["schema"]
    declared = {"$schema": DRAFTS[draft], **schema} if isinstance(schema, dict) else schema
    return {"schema": declared, "documents": [test["data"] for test in group["tests"]]}


def reason_for(refusal: str) -> str:
    reasons = [reason for reason, wording in REASONS_TO_REFUSE.items() if re.search(wording, refusal)]
    assert reasons, refusal
    return reasons[0]


@pytest.mark.parametrize("draft", DRAFTS)
def test_no_schema_case_gets_a_wrong_verdict(draft, capsys):
    groups = groups_of(draft)
    passed, refused, wrong = 0, Counter(), []
    for group, answer in zip(groups, ask([request_for(group, draft) for group in groups]), strict=True):
        if "error" in answer:
            refused[reason_for(answer["error"])] += len(group["tests"])
            continue
        for test, violations in zip(group["tests"], answer["violations"], strict=True):
            if test["valid"] == (violations == ""):
                passed += 1
            else:
                wrong.append((group["description"], test["description"], violations))

    with capsys.disabled():
        print(f"\n{draft}: {passed} passed, {len(wrong)} wrong, {refused.total()} refused: {dict(refused)}")
    assert wrong == []
    assert passed >= LEAST_PASSED[draft]
