"""The items, vectors and calls that both sides of the store's benchmarks get. Items are known by number."""

import functools
from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.plan import require
from bench.text import message

DIMENSIONS = 384
LIMIT = 10
QUERIES = 500
TOPICS = 20

_CLUSTERS = 200
_LATENT_DIMENSIONS = 48

Vectors = NDArray[np.float32]


class Call(Enum):
    """In the order of measuring. Puts come last, because they replace what the reads expect."""

    GET = "Gets"
    FILTER = "Filtered searches"
    NEAREST = "Exact vector searches"
    PUT_VECTOR = "Puts with a vector"
    PUT = "Puts"

    @property
    def writes(self) -> bool:
        return self in (Call.PUT, Call.PUT_VECTOR)


def vectors(count: int, seed: int) -> Vectors:
    """Unit vectors in overlapping clusters that vary in few directions, as text embeddings do.

    Uniform noise would have no near neighbours, and no approximate index could work on it.
    """
    shape, draw = np.random.default_rng(0), np.random.default_rng(seed)
    centres = shape.standard_normal((_CLUSTERS, _LATENT_DIMENSIONS), np.float32)
    directions = shape.standard_normal((_LATENT_DIMENSIONS, DIMENSIONS), np.float32)
    latent = centres[draw.integers(_CLUSTERS, size=count)]
    latent += draw.standard_normal(latent.shape, np.float32)
    points: Vectors = latent @ directions + 2 * draw.standard_normal((count, DIMENSIONS), np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def as_list(vector: Vectors) -> list[float]:
    """To about as many digits as an embedding service sends."""
    numbers: list[float] = vector.astype(np.float64).round(8).tolist()
    return numbers


@functools.cache
def query_vectors() -> Vectors:
    return vectors(QUERIES, seed=2)


class Items:
    """`count` items, dealt to users in runs of `per_user`."""

    def __init__(self, count: int, per_user: int) -> None:
        self.count = count
        self.per_user = per_user

    def vectors(self) -> Vectors:
        return vectors(self.count, seed=1)

    def namespace(self, number: int) -> tuple[str, str]:
        return "users", f"u{number // self.per_user}"

    def picks(self, count: int, seed: int = 0) -> list[int]:
        """The items that successive calls are about."""
        return [int(number) for number in np.random.default_rng(seed).integers(self.count, size=count)]

    def nearest(self, stored: Vectors, number: int) -> set[str]:
        """The keys in this item's namespace that are truly nearest to its query vector."""
        first = number - number % self.per_user
        scores = stored[first : first + self.per_user] @ query_vector(number)
        return {str(first + offset) for offset in np.argpartition(-scores, LIMIT)[:LIMIT]}

    def check(self, stored: Vectors, call: Call, number: int, found: Sequence[tuple[str, Any]]) -> None:
        """Checks the keys and values that a read gave, or that a get gave after a put."""
        if call is Call.FILTER:
            topic, namespace = value(number)["topic"], self.namespace(number)
            matches = {k for k, v in found if v["topic"] == topic and self.namespace(int(k)) == namespace}
            is_right = len(matches) == len(found) == LIMIT
        elif call is Call.NEAREST:
            # Rounding may swap the tenth and the eleventh.
            is_right = len(self.nearest(stored, number) & {key for key, _ in found}) >= LIMIT - 1
        else:
            is_right = list(found) == [(str(number), value(number, call))]
        require(is_right, f"{call.value}: a wrong answer about item {number}: {found}")


def value(number: int, call: Call = Call.GET) -> dict[str, Any]:
    """The item as it is loaded, or as `call` rewrites it."""
    written_by = call.name if call.writes else "LOAD"
    return {"text": message(number), "topic": f"topic{number % TOPICS}", "number": number, "by": written_by}


def query_vector(number: int) -> Vectors:
    vector: Vectors = query_vectors()[number % QUERIES]
    return vector
