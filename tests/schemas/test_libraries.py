"""Schemas that Pydantic and Zod emit are accepted, and documents are judged as those libraries judge them.

Each case has documents that its library accepts. They are altered at every place in many ways, and the
library says which of the results are still valid.
"""

import functools
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pydantic
import pytest

from tests.schemas import pydantic_cases
from tests.schemas.probe import ask

STAND_INS = [
    *(None, True, 0, -1, 7, 10, 151, 2**31, 2**64, 2**64 + 1, 0.35, -2.5, [], [None], [1, 2], {}, {"a": 1}),
    *("", "a", "A", "dog", "two words", "汉字", "٣", "Émile", "12345", "12345\n", "calm", "😀", "aGk"),
    *(
        "2023-02-29",
        "2024-12-01",
        "2024-13-01T00:00:00Z",
        "2024-05-31T24:30:00Z",
        "2024-12-01T10:00:00+01:00",
    ),
    *("25:00:00", "10:20:30", "P", "PT5M", "5 minutes", "a@b", "a.b+c@example.org", "a..b@example.org"),
    *("example.com/page", "http://", "mailto:ada@example.com", "http://[::1]:80/", "https://例子.中国/页"),
    *("192.0.2.256", "192.0.2.9", "192.0.2.9/33", "192.0.2.0/25", "1::2::3", "fe80::2"),
    *("c232ab00-9414-11ec-b3c8-9f6bdeced846", "3f2b8c1e-7a54-4d09-9c6e-1b2a3c4d5e6"),
]

# Even when strict, Pydantic reads "12345" as a Unix time and "10:20:30" as a duration.
CONVERTED_BY_PYDANTIC = {
    pydantic_cases.Times: {
        "/at: must be a date and time such as 2024-05-31T14:30:00Z",
        "/lasts: must be a duration such as P3DT4H30M",
    }
}


def altered(value) -> Iterator:
    """Every document that differs from `value` at one place."""
    yield from STAND_INS
    if isinstance(value, dict):
        yield {**value, "invented": "x"}
        for key, member in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: changed} for changed in altered(member))
    elif isinstance(value, list):
        yield from (value[:-1], value + value[-1:], value * 3)
        for index, item in enumerate(value):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in altered(item))


def with_alterations(documents) -> list:
    return [*documents, *(changed for document in documents for changed in altered(document))]


def disagreements(schema: dict, documents: list, verdicts: list[bool]) -> list:
    (answer,) = ask([{"schema": schema, "documents": documents}])
    assert "error" not in answer
    rows = zip(documents, verdicts, answer["violations"], strict=True)
    return [(document, violations) for document, is_valid, violations in rows if is_valid == bool(violations)]


def pydantic_accepts(model: type[pydantic.BaseModel], document) -> bool:
    """Strictly, since a JSON Schema converts nothing."""
    try:
        model.model_validate_json(json.dumps(document), strict=True)
    except pydantic.ValidationError:
        return False
    return True


@pytest.mark.parametrize("model", pydantic_cases.CASES, ids=lambda model: model.__name__)
def test_documents_are_judged_as_pydantic_judges_them(model):
    examples = pydantic_cases.CASES[model]
    written = [model.model_validate(example).model_dump(mode="json", by_alias=True) for example in examples]
    documents = written + with_alterations(examples)
    verdicts = [pydantic_accepts(model, document) for document in documents]

    assert all(verdicts[: 2 * len(examples)]) and not all(verdicts)
    different = disagreements(model.model_json_schema(), documents, verdicts)
    assert {violations for _, violations in different} == CONVERTED_BY_PYDANTIC.get(model, set())


def zod(*arguments: str, given=None) -> dict:
    command = ["node", Path(__file__).with_name("zod_cases.js"), *arguments]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


ZOD_CASES = zod()


@functools.cache
def zod_verdicts() -> dict[str, list[bool]]:
    return zod("judge", given={name: with_alterations(case["documents"]) for name, case in ZOD_CASES.items()})


@pytest.mark.parametrize("name", ZOD_CASES)
def test_documents_are_judged_as_zod_judges_them(name):
    case, verdicts = ZOD_CASES[name], zod_verdicts()[name]

    assert not all(verdicts)
    for schema in case["schemas"]:
        assert disagreements(schema, with_alterations(case["documents"]), verdicts) == []
    for schema in case["output_schemas"]:
        assert disagreements(schema, case["outputs"], [True] * len(case["outputs"])) == []
