"""Makes the unchanged server apply the writes of sibling nodes in reverse order.

Siblings apply by name. So the server gets each name behind a prefix that sorts the other way, and the
prefixes are taken out of its answers again.
"""

import re

from tests.differential.graphs import NODE_NAMES
from tests.differential.threads import NativeThread

DISGUISES = {name: f"<{rank}>{name}" for rank, name in enumerate(sorted(NODE_NAMES, reverse=True))}


def disguised(value):
    """No other text in a graph or a request is also a node's name."""
    if isinstance(value, dict):
        return {key: disguised(part) for key, part in value.items()}
    if isinstance(value, list):
        return [disguised(part) for part in value]
    if isinstance(value, str):
        return "|".join(map(disguised_level, value.split("|")))
    return value


def disguised_level(level: str) -> str:
    """A name, or one level of a namespace."""
    name, colon, task = level.partition(":")
    return DISGUISES.get(name, name) + colon + task


class DisguisedThread(NativeThread):
    def request(self, method, path, body=None):
        status, text = super().request(method, path, disguised(body))
        return status, re.sub(r"<\d>", "", text)
