"""Random operations on the store, compared with a plain model across restarts, compactions and rebuilds.

RESPOOL_STORE_SEEDS=200 runs more seeds.
"""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.e2e.files import delete_derived
from tests.e2e.store import Store, now, putting

SEEDS = int(os.environ.get("RESPOOL_STORE_SEEDS", "3"))
STEPS = 400
NAMESPACES = [("a",), ("a", "b"), ("a", "b", "c"), ("ab",), ("z", "b")]
PREFIXES = [(), *NAMESPACES, ("z",), ("none",)]
KEYS = ["k", "k1", "键"]
WORDS = ["kettle", "scarf", "tram", "library", "bicycle"]
EVERYTHING = 1000

Place = tuple[tuple[str, ...], str]


@dataclass(frozen=True)
class Change:
    namespace: tuple[str, ...]
    key: str
    version: int
    value: dict | None
    is_indexed: bool

    @property
    def facts(self) -> tuple:
        return self.namespace, self.key, self.version, self.value


def facts_of(item: dict | None) -> tuple | None:
    return item and (tuple(item["namespace"]), item["key"], item["version"], item["value"])


def is_under(namespace: tuple[str, ...], prefix: tuple[str, ...]) -> bool:
    return namespace[: len(prefix)] == prefix


class Model:
    """The store as a list of changes. A moment is a length of that list."""

    def __init__(self) -> None:
        self.log: list[Change] = []

    def items(self, prefix: tuple[str, ...] = (), moment: int | None = None) -> dict[Place, Change]:
        latest = {(change.namespace, change.key): change for change in self.log[:moment]}
        return {at: change for at, change in latest.items() if change.value and is_under(at[0], prefix)}

    def version(self, place: Place) -> int:
        item = self.items().get(place)
        return item.version if item else 0

    def history(self, place: Place) -> list[Change]:
        return [change for change in reversed(self.log) if (change.namespace, change.key) == place]

    def write(self, place: Place, value: dict | None, is_indexed: bool = True) -> int:
        """Returns the new version, or 0 if there was nothing to delete."""
        if value is None and not self.version(place):
            return 0
        version = 1 + sum(change.namespace == place[0] for change in self.log)
        self.log.append(Change(*place, version, value, is_indexed))
        return version


class Trial:
    """Each step does one thing to both the store and the model, and compares them."""

    def __init__(self, seed: int, store: Store, data: Path) -> None:
        self.random = random.Random(seed)
        self.store = store
        self.data = data
        self.model = Model()
        self.moments = [(now(), 0)]
        self.cursor = ""
        self.followed = 0

    def play(self) -> None:
        writes = [self.put, self.put, self.delete, self.compare_and_set, self.undo, self.batch]
        reads = [self.get, self.filter, self.find, self.namespaces, self.history, self.diff, self.follow]
        upsets = [self.crash, self.compact, self.rebuild]
        steps = [*self.random.choices(writes + reads, k=STEPS), *upsets, *upsets]
        self.random.shuffle(steps)
        for step in steps:
            step()
            self.moments.append((now(), len(self.model.log)))

    def any_place(self) -> Place:
        return self.random.choice(NAMESPACES), self.random.choice(KEYS)

    def any_value(self) -> dict:
        rank = self.random.choice([1, 2, 2.5, 10, "3", None])
        return {"text": " ".join(self.random.sample(WORDS, 2)), "rank": rank}

    def any_moment(self) -> tuple[dict, int | None]:
        """The field that asks for a moment, and that moment. Half of the time it is the present."""
        time, moment = self.random.choice(self.moments)
        return ({"as_of": time}, moment) if self.random.random() < 0.5 else ({}, None)

    def put(self) -> None:
        place, value, is_indexed = self.any_place(), self.any_value(), self.random.random() < 0.8
        assert self.store.put(*place, value, index=is_indexed) == self.model.write(place, value, is_indexed)

    def delete(self) -> None:
        place = self.any_place()
        assert self.store.put(*place, None) == self.model.write(place, None)

    def compare_and_set(self) -> None:
        place, value = self.any_place(), self.random.choice([self.any_value(), None])
        actual = self.model.version(place)
        guess = self.random.choice([actual, actual, 0, actual + 1])
        status = self.store.try_put(*place, value, if_version=guess).status_code
        assert status == (204 if guess == actual else 409)
        if guess == actual:
            self.model.write(place, value)

    def undo(self) -> None:
        place = self.any_place()
        history = self.model.history(place)
        if not history:
            assert self.store.try_undo(place[0], len(self.model.log) + 1).status_code == 404
        elif len(history) > 1 and self.random.random() < 0.3:
            assert self.store.try_undo(place[0], history[1].version).status_code == 409
        else:
            before = (history[1].value, history[1].is_indexed) if len(history) > 1 else (None,)
            reply = self.store.try_undo(place[0], history[0].version).json()
            assert reply == {"version": self.model.write(place, *before)}

    def batch(self) -> None:
        writes = [(self.any_place(), self.any_value()) for _ in range(4)]
        gone, read = self.any_place(), self.any_place()
        replies = self.store.batch(
            *(putting(*place, value) for place, value in writes),
            {"op": "delete", "namespace": gone[0], "key": gone[1]},
            {"op": "get", "namespace": read[0], "key": read[1]},
        )
        expected = self.model.items().get(read)
        assert facts_of(replies[-1]) == (expected and expected.facts)
        for place, value in [*writes, (gone, None)]:
            self.model.write(place, value)

    def get(self) -> None:
        place, (as_of, moment) = self.any_place(), self.any_moment()
        expected = self.model.items(moment=moment).get(place)
        assert facts_of(self.store.get(*place, **as_of)) == (expected and expected.facts)

    def filter(self) -> None:
        prefix, (as_of, moment) = self.random.choice(PREFIXES), self.any_moment()
        query = {"filter": {"rank": {"$gte": 2}}, **as_of}
        found = self.store.search(prefix, limit=EVERYTHING, **query)
        items = self.model.items(prefix, moment).values()
        assert sorted(map(facts_of, found)) == sorted(
            i.facts for i in items if i.value["rank"] in (2, 2.5, 10)
        )
        times = [item["updated_at"] for item in found]
        assert times == sorted(times, reverse=True)
        assert self.store.search(prefix, offset=1, limit=2, **query) == found[1:3]

    def find(self) -> None:
        prefix, word, (as_of, moment) = (
            self.random.choice(PREFIXES),
            self.random.choice(WORDS),
            self.any_moment(),
        )
        found = self.store.matches(prefix, word, limit=EVERYTHING, **as_of)
        items = self.model.items(prefix, moment).values()
        expected = [item.facts for item in items if item.is_indexed and word in item.value["text"]]
        assert sorted(map(facts_of, found)) == sorted(expected)

    def namespaces(self) -> None:
        prefix, depth = self.random.choice(PREFIXES), self.random.randint(1, 3)
        expected = sorted({namespace[:depth] for namespace, _ in self.model.items(prefix)})
        assert [tuple(labels) for labels in self.store.namespaces(prefix=prefix, max_depth=depth)] == expected

    def history(self) -> None:
        place = self.any_place()
        listed = self.store.history(*place, limit=EVERYTHING)
        assert [facts_of(item) for item in listed] == [change.facts for change in self.model.history(place)]

    def diff(self) -> None:
        prefix = self.random.choice(PREFIXES)
        (start, first), (end, second) = self.random.choices(self.moments, k=2)
        before, after = (
            {at: i.value for at, i in self.model.items(prefix, m).items()} for m in (first, second)
        )
        sides = [(at, before.get(at), after.get(at)) for at in sorted(before | after)]
        found = [
            (
                (tuple(d["namespace"]), d["key"]),
                *(d[side] and d[side]["value"] for side in ("before", "after")),
            )
            for d in self.store.diff(prefix, start, to=end)
        ]
        assert found == [(at, old, new) for at, old, new in sides if old != new]

    def follow(self) -> None:
        page = self.store.changes([], cursor=self.cursor, limit=EVERYTHING)
        # A batch's namespaces commit in any order, so order is compared within each.
        by_namespace = {"key": lambda facts: facts[0]}
        expected = [change.facts for change in self.model.log[self.followed :]]
        assert sorted(map(facts_of, page["changes"]), **by_namespace) == sorted(expected, **by_namespace)
        self.cursor, self.followed = page["cursor"], len(self.model.log)

    def crash(self) -> None:
        self.store.api.server.kill()
        self.store.api.server.start()

    def compact(self) -> None:
        self.store.api.compact()

    def rebuild(self) -> None:
        self.store.api.server.stop()
        delete_derived(self.data)
        self.store.api.server.start()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_store_agrees_with_a_plain_model(seed, store, data):
    Trial(seed, store, data).play()
