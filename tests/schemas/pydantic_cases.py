"""Pydantic models, each with documents that it accepts."""

import datetime as dt
import enum
import ipaddress
import uuid
from collections import deque
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar

import pydantic as p
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

CASES: dict[type[BaseModel], tuple[dict, ...]] = {}


def accepting(*documents: dict):
    def register(model):
        CASES[model] = documents
        return model

    return register


@accepting({"name": "Ada", "age": 36, "interests": ["chess"]}, {})
class Profile(BaseModel):
    name: str | None = Field(None, description="What the user is called", examples=["Ada"])
    age: int | None = Field(None, ge=0, le=150)
    interests: list[str] = Field(default_factory=list, max_length=2)


class Address(BaseModel):
    model_config = ConfigDict(extra="forbid")
    city: str = Field(min_length=1, max_length=3)
    postcode: str = Field(pattern=r"^[0-9]{5}(-[0-9]{4})?$")


@accepting(
    {"home": {"city": "北京市", "postcode": "10000"}, "past": [{"city": "Ulm", "postcode": "89073-0001"}]}
)
class Resident(BaseModel):
    home: Address | None
    past: list[Address] = Field(min_length=1)


@accepting({"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]})
class Tree(BaseModel):
    label: str
    children: list["Tree"] = []


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(gt=0, lt=10)


class Dog(BaseModel):
    kind: Literal["dog", "puppy"]
    barks: bool


@accepting({"pets": [{"kind": "cat", "lives": 9}, {"kind": "puppy", "barks": True}]})
class Household(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]


@accepting({"left": {"left": 1.5, "op": "*", "right": 2}, "op": "+", "right": 3})
class Expression(BaseModel):
    left: "Expression | float"
    op: Literal["+", "*"]
    right: "Expression | float"


class Point(NamedTuple):
    x: float
    y: float


@accepting({"entry": ["a", 1, None], "corner": [0.5, 2], "rest": [1, 2], "queue": ["x"]})
class Tuples(BaseModel):
    entry: tuple[str, int, bool | None]
    corner: Point
    rest: tuple[int, ...]
    queue: deque[str]


@accepting(
    {"day": "2024-02-29", "at": "2024-05-31T14:30:00+08:00", "alarm": "07:15:00", "lasts": "P1DT2H"},
    {"day": "1999-12-31", "at": "2024-05-31T14:30:00.250", "alarm": "23:59:59.5Z", "lasts": "-PT0.5S"},
)
class Times(BaseModel):
    day: dt.date
    at: dt.datetime
    alarm: dt.time
    lasts: dt.timedelta


@accepting(
    {"email": "ada@example.com", "site": "https://example.com/a?b=c#d"},
    {"email": "用户@例子.中国", "site": None},
)
class Contact(BaseModel):
    email: p.EmailStr
    site: p.AnyUrl | None


@accepting(
    {
        "id": "c232ab00-9414-11ec-b3c8-9f6bdeced846",
        "token": "3f2b8c1e-7a54-4d09-9c6e-1b2a3c4d5e6f",
        "secret": "s",
    }
)
class Identifiers(BaseModel):
    id: uuid.UUID
    token: p.UUID4
    secret: p.SecretStr


@accepting({"v4": "192.0.2.1", "v6": "2001:db8::1", "net": "192.0.2.0/24", "port": "192.0.2.7/24"})
class Network(BaseModel):
    v4: ipaddress.IPv4Address
    v6: ipaddress.IPv6Address
    net: ipaddress.IPv4Network
    port: ipaddress.IPv4Interface


class Mood(enum.StrEnum):
    CALM = "calm"
    GLAD = "高兴"


@accepting({"mood": "高兴", "version": "v1", "mixed": None})
class Choices(BaseModel):
    mood: Mood = Mood.CALM
    version: Literal["v1"]
    mixed: Literal["a", 7, None]


@accepting({"even": 4, "step": 0.75, "huge": 2**70, "debt": -1})
class Numbers(BaseModel):
    even: int = Field(multiple_of=2)
    step: float = Field(multiple_of=0.25, gt=0, le=1)
    huge: int = Field(gt=2**64)
    debt: p.NegativeInt


@accepting({"scores": {"a": 1.5}, "nested": {"k": [{"x": 1}]}, "by_mood": {"calm": 1}, "anything": [None]})
class Maps(BaseModel):
    scores: dict[Annotated[str, Field(max_length=3)], float] = Field(min_length=1)
    nested: dict[str, list[dict[str, int]]]
    by_mood: dict[Mood, int]
    anything: Any


@accepting({"name": "Zoë", "han": "汉字", "code": "AbC", "inside": "a1b"})
class Patterns(BaseModel):
    name: str = Field(pattern=r"^\p{Lu}\p{Ll}+$")
    han: str = Field(pattern=r"^\p{Han}+$")
    code: str = Field(pattern=r"(?i)^[a-c]{3}$")
    inside: str = Field(pattern=r"[0-9]")


@accepting({"password": "abcdef12"})
class Lookahead(BaseModel):
    model_config = ConfigDict(regex_engine="python-re")
    password: str = Field(pattern=r"^(?=.*[a-z])(?=.*[0-9])(?!.* ).{8,}\Z")


Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    following: str | None = Field(alias="next/page")


class Film(TypedDict):
    title: str
    year: NotRequired[int]


@accepting({"films": {"items": [{"title": "Up", "year": 2009}], "next/page": None}, "other": 1})
class Library(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int]
    films: Page[Film]
