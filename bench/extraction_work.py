"""One extraction, the same for both sides: a stored profile, an exchange to read, and a scripted patch."""

import datetime
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from bench.plan import Plan
from bench.text import message

KEY = "Profile"  # Trustcall knows a profile by its schema's name


class Contact(BaseModel):
    name: str
    relation: Literal["family", "friend", "colleague"]
    birthday: datetime.date | None = None


class Profile(BaseModel):
    """What the user has said about themselves."""

    name: str | None = Field(None, description="What the user likes to be called")
    age: int | None = Field(None, ge=0, le=150)
    city: str | None = Field(None, description="Where the user lives")
    interests: list[str] = Field(default_factory=list, description="What the user enjoys")
    contacts: list[Contact] = Field(default_factory=list, description="People whom the user knows")


STORED = {
    "name": "Ada",
    "age": 36,
    "city": "Turin",
    "interests": ["chess", "sailing", "opera"],
    "contacts": [
        {"name": "Byron", "relation": "family", "birthday": "1988-01-22"},
        {"name": "Charles", "relation": "colleague", "birthday": None},
    ],
}


def namespace(user: int) -> tuple[str, str]:
    return "memory", f"user-{user}"


def exchange(number: int) -> list[dict[str, str]]:
    return [
        {"role": "user", "content": message(2 * number)},
        {"role": "assistant", "content": message(2 * number + 1)},
    ]


def write_replies(plan: Plan) -> Path:
    """The simulator's script. Each reply has a new number in it, so each extraction changes the profile."""
    patches = [
        {"op": "replace", "path": "/city", "value": "City {{n}}"},
        {"op": "replace", "path": "/interests/1", "value": "Interest {{n}}"},
    ]
    arguments = {"json_doc_id": KEY, "planned_edits": "Update the city and an interest.", "patches": patches}
    file = plan.new_folder() / "replies.json"
    file.write_text(json.dumps([{"tool": "PatchDoc", "arguments": arguments}]))
    return file


def is_patched(document: dict[str, Any]) -> bool:
    """Whether it has one whole scripted patch, and all else as it was stored."""
    number = document["city"].removeprefix("City ")
    return document == {
        **STORED,
        "city": f"City {number}",
        "interests": ["chess", f"Interest {number}", "opera"],
    }
