"""Natural English for messages, so that compression helps neither side more than it would in use."""

import functools
import pydoc_data.topics
import textwrap
from typing import Any

from bench.plan import MESSAGE_CHARACTERS


@functools.cache
def messages() -> list[str]:
    """The prose of the language reference that ships with Python, in pieces of about a message each."""
    paragraphs = [part for topic in pydoc_data.topics.topics.values() for part in topic.split("\n\n")]
    # Topics overlap, and hold code and tables too.
    prose = dict.fromkeys(" ".join(part.split()) for part in paragraphs if _is_prose(part.strip()))
    return textwrap.wrap(" ".join(prose), MESSAGE_CHARACTERS)


def message(index: int) -> str:
    """No text repeats within the first thousand."""
    texts = messages()
    return texts[index % len(texts)]


def turn_input(index: int) -> dict[str, Any]:
    """The input of a chat turn."""
    return {"messages": [{"role": "user", "content": message(index)}]}


def _is_prose(paragraph: str) -> bool:
    return paragraph[:1].isupper() and paragraph.endswith((".", ":"))
