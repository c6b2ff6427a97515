"""`create_extractor`, with a real LangChain model in front of the scripted service."""

import asyncio
import sys
from datetime import date
from types import SimpleNamespace
from typing import Annotated, NotRequired, TypedDict

import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field, field_validator

from respool import ExtractionError, SchemaInstance, create_extractor
from respool.errors import RespoolError
from tests.e2e.stand_ins import Refusal, ScriptedModel, ToolCall, adding, patching


class Address(BaseModel):
    city: str


class Person(BaseModel):
    """Somebody."""

    name: str = Field(description="What they are called")
    born: date | None = None
    likes: list[str] = []
    home: Address | None = None

    @field_validator("name")
    @classmethod
    def is_capitalised(cls, name: str) -> str:
        if name.islower():
            raise ValueError("must begin with a capital")
        return name


@pytest.fixture
def scripted():
    with ScriptedModel() as service:
        yield service


@pytest.fixture
def llm(scripted):
    return ChatOpenAI(model="scripted", base_url=f"{scripted.url}/v1", api_key="unused", max_retries=0)


def test_the_result_has_trustcalls_shape(llm, scripted):
    scripted.answer_in_turn(ToolCall("Person", {"name": "小明", "born": "1990-02-03"}))
    result = create_extractor(llm, tools=[Person], tool_choice="Person").invoke("我叫小明")

    assert result["responses"] == [Person(name="小明", born=date(1990, 2, 3))]
    [call] = result["messages"][0].tool_calls
    assert (call["name"], call["args"]["name"]) == ("Person", "小明")
    assert (result["response_metadata"], result["attempts"]) == ([{"id": call["id"]}], 1)
    assert scripted.requests[0].turns == [("user", "我叫小明")]
    assert scripted.requests[0].body["tool_choice"] == "required"


@pytest.mark.parametrize("as_config", [False, True])
def test_an_existing_document_is_patched_and_keeps_the_fields_that_its_class_lacks(llm, scripted, as_config):
    stored = {"name": "Ada", "born": date(1990, 2, 3), "legacy": 1, "home": {"city": "Turin", "floor": 2}}
    scripted.answer_in_turn(patching("Person", adding("/likes/-", "tea")))
    system = SystemMessage("Keep notes.")
    messages, existing = {"messages": [system, HumanMessage("I like tea")]}, {"existing": {"Person": stored}}
    extractor = create_extractor(llm, tools=[Person], tool_choice="Person")

    result = extractor.invoke(messages, existing) if as_config else extractor.invoke(messages | existing)

    [person] = result["responses"]
    assert isinstance(person, Person)
    assert person.model_dump() == {**stored, "likes": ["tea"]}
    assert result["response_metadata"][0]["json_doc_id"] == "Person"
    assert scripted.requests[0].system.startswith("Keep notes.\n\n")
    assert system.content == "Keep notes."


def test_a_collection_takes_each_form_of_document_and_works_asynchronously(llm, scripted):
    existing = [SchemaInstance("a", "Person", {"name": "Ann"}), ("b", Person(name="Bo")), Person(name="Cy")]
    calls = [
        patching("2", adding("/likes/-", "jam")),
        ToolCall("RemoveDoc", {"json_doc_id": "a"}),
        ToolCall("Person", {"name": "Di"}),
    ]
    scripted.answer_in_turn(calls)
    extractor = create_extractor(llm, tools=[Person], enable_inserts=True, enable_deletes=True)

    result = asyncio.run(extractor.ainvoke({"messages": [("user", "News")], "existing": existing}))

    removal, patched, inserted = result["responses"]
    assert (type(removal).__name__, removal.json_doc_id) == ("RemoveDoc", "a")
    assert (patched, inserted) == (Person(name="Cy", likes=["jam"]), Person(name="Di"))
    assert [metadata.get("json_doc_id") for metadata in result["response_metadata"]] == [None, "2", None]


def test_a_validator_of_the_class_takes_part_in_the_repair(llm, scripted):
    scripted.answer_in_turn(ToolCall("Person", {"name": "ada"}), patching("new-1", adding("/name", "Ada")))
    chain = ChatPromptTemplate([("user", "I am {name}")]) | create_extractor(llm, tools=[Person])

    result = chain.invoke({"name": "ada"})

    assert "/name: Value error, must begin with a capital" in scripted.requests[1].last_text
    assert (result["responses"], result["attempts"]) == ([Person(name="Ada")], 2)


def test_what_cannot_be_repaired_raises_with_the_rest_of_the_result(llm, scripted):
    scripted.answer_in_turn(
        [ToolCall("Person", {"name": "Ada"}), ToolCall("Person", {"name": "bo"})], "Sorry."
    )

    with pytest.raises(ExtractionError, match="capital") as raised:
        create_extractor(llm, tools=[Person]).invoke("Ada and Bo", {"configurable": {"max_attempts": 2}})

    assert len(scripted.requests) == 2
    assert raised.value.result["responses"] == [Person(name="Ada")]
    assert raised.value.result["failures"][0]["arguments"]["name"] == "bo"


def test_a_service_that_refuses_a_forced_tool_is_asked_again_without(llm, scripted):
    scripted.answer_in_turn(Refusal(400, "tool_choice is not supported"), '```json\n{"name": "Ada"}\n```')

    assert create_extractor(llm, tools=[Person], tool_choice="any").invoke("Ada")["responses"] == [
        Person(name="Ada")
    ]


def test_a_models_name_is_looked_up_by_langchain(llm, scripted, monkeypatch):
    chat_models = SimpleNamespace(init_chat_model={"openai:scripted": llm}.get)
    monkeypatch.setitem(sys.modules, "langchain.chat_models", chat_models)
    scripted.answer_in_turn('{"name": "Ada"}')

    extractor = create_extractor("openai:scripted", tools=[Person], tool_choice="Person")

    assert extractor.invoke("Ada")["responses"] == [Person(name="Ada")]


def test_a_models_name_without_langchain_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain.chat_models", None)

    with pytest.raises(ImportError, match="pip install langchain"):
        create_extractor("openai:gpt-4o-mini", tools=[Person])


class Stop(TypedDict):
    city: str


class Route(TypedDict):
    """A way."""

    stops: Annotated[list[Stop] | None, ..., "In order"]
    note: NotRequired[str]


def book(city: str, nights: int = 1) -> None:
    """Books a room."""


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


@pytest.mark.parametrize(
    ("schema", "name", "arguments", "dumped"),
    [
        (Route, "Route", {"stops": [{"city": "Lyon"}]}, {"stops": [{"city": "Lyon"}], "note": None}),
        (book, "book", {"city": "Lyon"}, {"city": "Lyon", "nights": 1}),
        (tool(book), "book", {"city": "Lyon"}, {"city": "Lyon", "nights": 1}),
        ({"title": "Place", **SCHEMA}, "Place", {"city": "Lyon"}, {"city": "Lyon"}),
        (
            {"type": "function", "function": {"name": "go", "parameters": SCHEMA}},
            "go",
            {"city": "Lyon"},
            {"city": "Lyon"},
        ),
    ],
    ids=["TypedDict", "function", "tool", "JSON Schema", "function definition"],
)
def test_each_kind_of_schema_is_enforced(llm, scripted, schema, name, arguments, dumped):
    scripted.answer_in_turn(ToolCall(name, {}), ToolCall(name, arguments))
    result = create_extractor(llm, tools=[schema], tool_choice=name).invoke("Lyon")

    assert ([response.model_dump() for response in result["responses"]], result["attempts"]) == ([dumped], 2)


def test_a_schema_that_cannot_be_enforced_is_refused_when_it_is_given(llm):
    with pytest.raises(RespoolError, match="postcode"):
        create_extractor(llm, tools=[{"title": "A", "properties": {"a": {"format": "postcode"}}}])


class Pet(BaseModel):
    pet_name: str = Field(alias="petName")


class Owner(BaseModel):
    age: int = 0
    nick: str | None = Field(None, alias="nickName")
    town: str | None = Field(None, serialization_alias="Town")
    pets: list[Pet] | None = None
    by_room: dict[str, Pet | Address] = Field({}, alias="byRoom")


@pytest.mark.parametrize("saved", [Owner.model_dump, lambda o: o.model_dump(by_alias=True), lambda o: o])
def test_fields_with_aliases_survive_a_patch_however_the_document_was_saved(llm, scripted, saved):
    rex = Pet(petName="Rex")
    owner = Owner(nickName="A", town="Lyon", pets=[rex], byRoom={"nick": rex, "b": Address(city="Turin")})
    scripted.answer_in_turn(patching("Owner", adding("/age", 30)))
    extractor = create_extractor(llm, tools=[Owner])

    result = extractor.invoke({"messages": "I am 30", "existing": {"Owner": saved(owner)}})

    assert result["responses"] == [owner.model_copy(update={"age": 30})]


@pytest.mark.parametrize(
    "ending",
    [
        {"stop_reason": "max_tokens"},
        {"finish_reason": "MAX_TOKENS"},
        {"done_reason": "length"},
        {"incomplete_details": {"reason": "max_output_tokens"}},
    ],
)
def test_an_answer_that_is_cut_off_is_not_used_whatever_its_service_calls_that(scripted, ending):
    class CutOff(ChatOpenAI):
        def invoke(self, *args, **options):
            return super().invoke(*args, **options).model_copy(update={"response_metadata": ending})

    scripted.answer_in_turn(ToolCall("Person", {"name": "Ad"}))
    llm = CutOff(model="scripted", base_url=f"{scripted.url}/v1", api_key="unused", max_retries=0)

    with pytest.raises(ExtractionError, match="cut off"):
        create_extractor(llm, tools=[Person], tool_choice="Person").invoke("I am Ada")
