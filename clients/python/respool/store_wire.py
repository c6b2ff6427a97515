"""LangGraph's store operations and results, as the server's batch route has them."""

import asyncio
import base64
import dataclasses
import json
from array import array
from collections import ChainMap
from collections.abc import Mapping, Sequence
from datetime import date, time
from enum import Enum
from typing import Any
from uuid import UUID

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.store.base import (
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
    get_text_at_path,
)

Operation = dict[str, Any]
Origin = tuple[tuple[str, str], ...]  # the members of a batch's `origin`

_VECTORS_PER_ITEM = 256
_ID_BYTES = 256


def origin_of(ops: Sequence[Op]) -> Origin:
    """The user and the thread of the graph that is writing, by which an erasure finds its items."""
    if not any(isinstance(op, PutOp) for op in ops):
        return ()
    config = var_child_runnable_config.get() or {}
    named = ChainMap(config.get("configurable", {}), config.get("metadata", {}))
    ids = ((name, named.get(name)) for name in ("user_id", "thread_id"))
    return tuple((name, str(id)) for name, id in ids if _is_id(id))


def _is_id(value: object) -> bool:
    """One that the server would refuse must not fail the write."""
    if not isinstance(value, str | int | UUID):
        return False
    return str(value).isprintable() and 0 < len(str(value).encode()) <= _ID_BYTES


def operation_of(op: Op) -> Operation:
    if isinstance(op, GetOp):
        return {"op": "get", "namespace": op.namespace, "key": op.key, "refresh_ttl": op.refresh_ttl}
    if isinstance(op, PutOp):
        if op.value is None:
            return {"op": "delete", "namespace": op.namespace, "key": op.key}
        put: dict[str, Any] = {"op": "put", "namespace": op.namespace, "key": op.key, "value": op.value}
        if op.index is not None:
            put["index"] = op.index
        if op.ttl is not None:
            put["ttl"] = op.ttl
        return put
    if isinstance(op, SearchOp):
        return {"op": "search", **op._asdict()}
    if isinstance(op, ListNamespacesOp):
        conditions = {condition.match_type: condition.path for condition in op.match_conditions or ()}
        if len(conditions) < len(op.match_conditions or ()):
            raise ValueError("namespaces are listed by at most one prefix and one suffix")
        page = {"max_depth": op.max_depth, "limit": op.limit, "offset": op.offset}
        return {"op": "list_namespaces", **conditions, **page}  # type: ignore[dict-item]
    raise ValueError(f"Unknown operation type: {type(op)}")


def result_of(op: Op, reply: Any) -> Result:
    if reply is None:
        return None
    if isinstance(op, GetOp):
        return item_of(reply)
    if isinstance(op, SearchOp):
        return [
            SearchItem(
                item["namespace"],
                item["key"],
                item["value"],
                item["created_at"],
                item["updated_at"],
                item.get("score"),
            )
            for item in reply["items"]
        ]
    return [tuple(labels) for labels in reply["namespaces"]]


def item_of(item: Any) -> Item:
    return Item(
        namespace=item["namespace"],
        key=item["key"],
        value=item["value"],
        created_at=item["created_at"],
        updated_at=item["updated_at"],
    )


def _plain(value: object) -> object:
    """What LangGraph's SQL stores also accept in a value."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a store's value must be JSON, and {type(value).__name__} is not")


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def encode(operations: Sequence[Operation], origin: Origin = ()) -> bytes:
    body = {"operations": operations, "origin": dict(origin)} if origin else {"operations": operations}
    return _ENCODER.encode(body).encode()


class Embedder:
    """Gives puts and queries their vectors, by the model and fields of a store's `index`."""

    def __init__(self, index: IndexConfig) -> None:
        if (distance := index.get("distance_type", "cosine")) != "cosine":
            raise ValueError(f'index["distance_type"] is {distance!r}, and Respool ranks only by cosine')
        self._model = ensure_embeddings(index.get("embed"))
        self._dimensions = index.get("dims")
        fields: Any = index.get("fields") or index.get("text_fields") or ["$"]
        self._fields: list[str] = [fields] if isinstance(fields, str) else fields

    def add_vectors(self, ops: Sequence[Op], operations: Sequence[Operation]) -> None:
        puts, searches = self._wanted(ops, operations)
        texts = [text for _, own in puts for text in own]
        self._give_puts(puts, self._model.embed_documents(texts) if texts else [])
        for search in searches:
            self._give_search(search, self._model.embed_query(search["query"]))

    async def aadd_vectors(self, ops: Sequence[Op], operations: Sequence[Operation]) -> None:
        puts, searches = self._wanted(ops, operations)
        if texts := [text for _, own in puts for text in own]:
            self._give_puts(puts, await self._model.aembed_documents(texts))
        if searches:
            vectors = await asyncio.gather(*(self._model.aembed_query(each["query"]) for each in searches))
            for search, vector in zip(searches, vectors, strict=True):
                self._give_search(search, vector)

    def _wanted(
        self, ops: Sequence[Op], operations: Sequence[Operation]
    ) -> tuple[list[tuple[Operation, list[str]]], list[Operation]]:
        puts, searches = [], []
        for op, operation in zip(ops, operations, strict=True):
            if isinstance(op, SearchOp) and op.query:
                searches.append(operation)
            elif isinstance(op, PutOp) and op.value is not None and op.index is not False:
                fields = self._fields if op.index is None else op.index
                texts = [text for field in fields for text in get_text_at_path(op.value, field)]
                if len(texts) > _VECTORS_PER_ITEM:  # the rest share the last vector, as on the server
                    texts[_VECTORS_PER_ITEM - 1 :] = ["\n".join(texts[_VECTORS_PER_ITEM - 1 :])]
                operation["index"] = fields
                puts.append((operation, texts))
        return puts, searches

    def _give_puts(
        self, puts: Sequence[tuple[Operation, list[str]]], vectors: Sequence[Sequence[float]]
    ) -> None:
        if len(vectors) != (wanted := sum(len(texts) for _, texts in puts)):
            raise ValueError(f"the embedding model gave {len(vectors)} vectors for {wanted} texts")
        rest = iter(vectors)
        for put, texts in puts:
            # A vector of zeros has no direction, so nothing is close to it.
            if own := [self._packed(vector) for _ in texts if any(vector := next(rest))]:
                put["vectors"] = own
            else:
                put["index"] = False  # or the server's embedder would give it vectors of another model

    def _give_search(self, search: Operation, vector: Sequence[float]) -> None:
        del search["query"]
        if any(vector):
            search["vector"] = self._packed(vector)

    def _packed(self, vector: Sequence[float]) -> str:
        if self._dimensions and len(vector) != self._dimensions:
            raise ValueError(f'index["dims"] is {self._dimensions}, but the model gave {len(vector)} numbers')
        return base64.b64encode(array("f", vector)).decode()
