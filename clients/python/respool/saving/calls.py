"""The saver's calls, each written once for threads and event loops: a generator that yields its requests.

The tuples that it sends and unpacks are the structs of graph/saver/calls.h, member by member.
"""

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple, TypeVar, cast
from uuid import UUID

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    EXCLUDED_METADATA_KEYS,
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
)

from respool.forking import randomness
from respool.saving.fields import decode_fields, encode_fields
from respool.saving.lists import Listed, is_message_list
from respool.saving.recall import NO_BASE, Base, Recall
from respool.saving.serializer import pack
from respool.saving.transcripts import as_lists, transcripts_in
from respool.saving.values import AS_IN_BASE, Sent, Values

T = TypeVar("T")
# A call's name and body, for which the reply's body is sent back; or blocking work, for which its result is.
Request = tuple[str, bytes] | Callable[[], Any]
Steps = Generator[Request, Any, T]

_PAGE_CHECKPOINTS = 32
_SHORT_LIST = 8  # a write of more elements may repeat the conversation, as a subgraph's does
_RUN_KEY = "__pregel_runtime"  # LangGraph puts it in the config of a run, and not in that of an edit


class Place(NamedTuple):
    thread: str
    ns: str
    id: str


class Calls:
    def __init__(self, values: Values, recall: Recall) -> None:
        self.values = values
        self.recall = recall

    def get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        thread, ns, id = place = _place_of(config)
        found, base, incarnation = yield from self.read([place], self.recall.base(thread, ns))
        saved = found[0]
        if not ns and (saved or not id):
            self.recall.keep_incarnation(thread, "", incarnation)
            self.recall.keep_base(thread, base if saved else NO_BASE)
        elif saved:
            self.recall.keep_base(thread, base)
        if saved and not ns:
            own = self.recall.read_by_name(id) if id else self.recall.read_as_latest(base.id, base.claimed_by)
            saved.config["configurable"]["checkpoint_id"] = saved.checkpoint["id"] = own
        elif id and not ns:
            self.recall.run_goes_on_from(id, is_fork=True)
        return saved

    def read(
        self, places: Sequence[Place], base: Base
    ) -> Steps[tuple[list[CheckpointTuple | None], Base, int]]:
        """The first few of `places` in one thread, the last that was found, and the thread's incarnation."""
        thread = places[0].thread
        incarnation, found = yield from _call(
            "read", thread, (base.reference(), [place[1:] for place in places])
        )
        tuples = []
        for place, saved in zip(places, found, strict=False):
            checkpoint = None
            if saved:
                checkpoint, base = self._decode(place, saved, base)
                self.recall.keep_incarnation(thread, base.id, incarnation)
            tuples.append(checkpoint)
        return tuples, base, incarnation

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        changed: ChannelVersions,
    ) -> Steps[RunnableConfig]:
        thread, ns, parent = place = _place_of(config)
        if transcripts_in(checkpoint["channel_values"]):
            checkpoint = yield from self._without_transcripts(checkpoint, place)
        id, in_run = checkpoint["id"], _RUN_KEY in config["configurable"]
        follows_latest = not ns and self.recall.follows_latest(thread, parent, in_run)
        claim = self.recall.claim(parent, in_run)
        if in_run and not ns:
            self.recall.run_goes_on_from(id, is_fork=not follows_latest)
        incarnation = self._incarnation(config, thread, parent) if parent or ns else None
        tag = randomness.getrandbits(63)
        head = (incarnation, claim and tuple(claim), (ns, id), parent, follows_latest, tag)
        tail = (encode_fields(checkpoint, self.values.serde), *_encode_metadata(config, metadata))
        # No node has run since the state was read, so none has changed a message in place.
        is_untouched = in_run and metadata.get("source") == "input"

        for base in (self.recall.base(thread, ns), NO_BASE):
            is_parent = base.id == parent and base.ns == ns
            kept = _unchanged(checkpoint, changed, base, is_untouched) if is_parent else set()
            values, lists = self._encode_values(checkpoint["channel_values"], kept, base)
            is_saved, incarnation = yield from _call("put", thread, (base.reference(), *head, values, *tail))
            if is_saved:
                break
        self.recall.keep_base(thread, Base(ns, id, tag, _versions_of(checkpoint), lists))
        self.recall.keep_incarnation(thread, id, cast(int, incarnation))
        if not parent and not ns:
            self.recall.keep_incarnation(thread, "", cast(int, incarnation))
        return _config_of(thread, ns, id)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> Steps[None]:
        thread, ns, id = _place_of(config)
        claim = self.recall.claim(id, _RUN_KEY in config["configurable"])
        head = (self._incarnation(config, thread, id), claim and tuple(claim), ((ns, id), task_id), task_path)
        is_long = any(type(value) is list and len(value) > _SHORT_LIST for _, value in writes)
        for base in (self.recall.base(thread, ns) if is_long else NO_BASE, NO_BASE):
            sent = [
                (
                    WRITES_IDX_MAP.get(channel, index),
                    channel,
                    self.values.encode(value, base.lists.get(channel))[0],
                )
                for index, (channel, value) in enumerate(writes)
            ]
            is_saved, _ = yield from _call("put_writes", thread, (base.reference(), *head, sent))
            if is_saved:
                return

    def find(
        self,
        config: RunnableConfig | None,
        filter: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> Steps["Listing"]:
        named = config.get("configurable", {}) if config else {}
        before_id = before["configurable"].get("checkpoint_id") if before else None
        wanted = ("msgpack", pack(filter)) if filter else None
        query = (named.get("checkpoint_ns"), named.get("checkpoint_id"), before_id, wanted, limit)
        has_thread = named.get("thread_id") is not None
        threads = [str(named["thread_id"])] if has_thread else (yield from _call("threads", None, None))
        places: list[Place] = []
        for thread in threads:
            places += [Place(thread, ns, id) for ns, id in (yield from _call("list", thread, query))]
        places.sort(key=lambda place: place.id, reverse=True)
        return Listing(self, places[:limit])

    def delta_history(
        self, config: RunnableConfig, channels: Sequence[str]
    ) -> Steps[dict[str, DeltaChannelHistory]]:
        thread, ns, id = _place_of(config)
        histories: dict[str, DeltaChannelHistory] = {}
        for channel, (seed, writes) in (
            yield from _call("delta_history", thread, ((ns, id), list(channels)))
        ).items():
            histories[channel] = {"writes": self._decode_writes(writes)}
            if seed:
                histories[channel]["seed"] = self.values.decode_one(seed)
        return histories

    def prune(self, thread_ids: Sequence[str], strategy: str) -> Steps[None]:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f'the strategy is "keep_latest" or "delete", not {strategy!r}')
        for thread in _texts(thread_ids, "thread_ids"):
            if strategy == "delete":
                yield from self.delete_thread(thread)
            else:
                yield from _call("prune", thread, None)

    def delete_thread(self, thread_id: str) -> Steps[None]:
        yield from _call("delete", str(thread_id), None)

    def delete_for_runs(self, run_ids: Sequence[str]) -> Steps[None]:
        runs = _texts(run_ids, "run_ids")
        for thread in (yield from _call("threads", None, runs)):
            yield from _call("delete_runs", thread, (runs,))

    def copy_thread(self, source: str, target: str) -> Steps[None]:
        yield from _call("copy", str(source), str(target))

    def _without_transcripts(self, checkpoint: Checkpoint, parent: Place) -> Steps[Checkpoint]:
        values, earlier = checkpoint["channel_values"], {}
        if any(write.base for write in transcripts_in(values).values()):
            (saved,), _, _ = yield from self.read([parent], self.recall.base(parent.thread, parent.ns))
            earlier = saved.checkpoint["channel_values"] if saved else {}
        return {**checkpoint, "channel_values": as_lists(values, earlier)}

    def _incarnation(self, config: RunnableConfig, thread: str, id: str) -> int | None:
        """A run's writes may come before their checkpoint, and a subgraph's belong to its root's."""
        configurable = config["configurable"]
        if _RUN_KEY not in configurable:
            return self.recall.incarnation(thread, id or None)
        root = (configurable.get("checkpoint_map") or {}).get("")
        return self.recall.incarnation(thread, id or None, root, "")

    def _encode_values(
        self, channels: Mapping[str, Any], kept: set[str], base: Base
    ) -> tuple[dict[str, Sent], dict[str, Listed]]:
        values, lists = {}, {}
        for channel, value in channels.items():
            old = base.lists.get(channel)
            values[channel], listed = (AS_IN_BASE, old) if channel in kept else self.values.encode(value, old)
            if listed:
                lists[channel] = listed
        return values, lists

    def _decode(self, place: Place, saved: Any, base: Base) -> tuple[CheckpointTuple, Base]:
        id, parent, tag, values, (codec, fields), metadata, writes, claimed_by = saved
        checkpoint = decode_fields(codec, fields, self.values.serde)
        checkpoint["id"] = id
        channels = checkpoint["channel_values"] = {}
        lists = {}
        for channel, sent in values.items():
            channels[channel], listed = self.values.decode(sent, base.lists.get(channel))
            if listed:
                lists[channel] = listed
        thread, ns, _ = place
        parent_config = _config_of(thread, ns, parent) if parent else None
        found = CheckpointTuple(
            _config_of(thread, ns, id),
            checkpoint,
            json.loads(metadata),
            parent_config,
            self._decode_writes(writes),
        )
        return found, Base(ns, id, tag, _versions_of(checkpoint), lists, claimed_by)

    def _decode_writes(self, writes: Any) -> list[PendingWrite]:
        return [(task, channel, self.values.decode_one(sent)) for task, channel, sent in writes]


class Listing:
    """Checkpoints to be read a page at a time. Each is sent as it differs from the one before."""

    def __init__(self, calls: Calls, places: Iterable[Place]) -> None:
        self._calls = calls
        self._places = deque(places)
        self._thread: str | None = None
        self._base = NO_BASE

    def __bool__(self) -> bool:
        return bool(self._places)

    def next_page(self) -> Steps[list[CheckpointTuple]]:
        thread, ns, _ = self._places[0]
        if thread != self._thread:
            self._thread, self._base = thread, self._calls.recall.base(thread, ns)
        page = takewhile(lambda place: place.thread == thread, islice(self._places, _PAGE_CHECKPOINTS))
        found, self._base, _ = yield from self._calls.read(list(page), self._base)
        for _ in found:
            self._places.popleft()
        return [checkpoint for checkpoint in found if checkpoint]


def _call(name: str, thread: str | None, call: Any) -> Steps[Any]:
    reply = yield name, ormsgpack.packb((thread, call))
    return ormsgpack.unpackb(reply) if reply else None


def _place_of(config: RunnableConfig) -> Place:
    named = config["configurable"]
    return Place(
        str(named["thread_id"]), named.get("checkpoint_ns") or "", str(named.get("checkpoint_id") or "")
    )


def _config_of(thread: str, ns: str, id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": id}}


def _texts(ids: Sequence[str], name: str) -> list[str]:
    if isinstance(ids, str):
        raise TypeError(f"{name} is a list of ids, not one id")
    return [str(id) for id in ids]


def _versions_of(checkpoint: Checkpoint) -> dict[str, Any]:
    versions = checkpoint.get("channel_versions", {})
    return {channel: versions[channel] for channel in checkpoint["channel_values"] if channel in versions}


def _unchanged(
    checkpoint: Checkpoint, changed: ChannelVersions, parent: Base, is_untouched: bool
) -> set[str]:
    """The channels that need no look. A node may change a message in place without writing to its channel."""
    versions = checkpoint.get("channel_versions", {})
    return {
        channel
        for channel, version in parent.versions.items()
        if channel not in changed
        and versions.get(channel) == version
        and (is_untouched or not is_message_list(checkpoint["channel_values"].get(channel)))
    }


def _encode_metadata(config: RunnableConfig, metadata: CheckpointMetadata) -> tuple[Any, Any]:
    """What was meant as metadata, and apart from it `configurable`, from which the server drops secrets."""
    configurable = _plain_values(config["configurable"])
    # LangChain copies values of `configurable` into the config's metadata.
    given = _plain_values(config.get("metadata") or {})
    own = {key: value for key, value in given.items() if configurable.get(key) != value}
    return ("msgpack", pack({**own, **metadata})), ("msgpack", pack(configurable)) if configurable else None


def _plain_values(section: Mapping[str, Any]) -> dict[str, Any]:
    plain = {
        key: value
        for key, value in section.items()
        if isinstance(value, (str, int, float)) and key not in EXCLUDED_METADATA_KEYS and key[:2] != "__"
    }
    if isinstance(section.get("user_id"), UUID):  # other savers drop it, but an erasure goes by it
        plain["user_id"] = str(section["user_id"])
    return plain
