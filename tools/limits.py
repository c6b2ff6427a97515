"""The limits of events/limits.h, and requests that just pass them, for tests and benchmarks."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from tools import ROOT

MEMORY_CAP_MEGABYTES = 256  # that a server may reach while it refuses any of these

# The requests need a server with these.
ADMIN_KEY = "the-admins-key"
ENVIRONMENT = {"RESPOOL_API_KEY": ADMIN_KEY, "RESPOOL__GRAPHS": str(ROOT / "bench" / "graphs")}


@cache
def limits() -> dict[str, int]:
    header = re.sub("//.*", "", (ROOT / "events" / "limits.h").read_text()).replace("'", "")
    values = {"kMebibyte": 2**20}
    for name, product in re.findall(r"constexpr \S+ (k\w+) =([^;<]+);", header):
        factors = [factor.strip() for factor in product.split("*")]
        values[name] = round(math.prod(values.get(factor) or float(factor) for factor in factors))
    del values["kMebibyte"]
    return values


@dataclass(frozen=True)
class Request:
    route: str  # a method and a path
    body: Any = None  # bytes are sent as they are
    headers: dict[str, str] | None = None

    def encoded(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass(frozen=True)
class Excess:
    """`make` is given one more than the limit. All of its requests succeed but the last."""

    limit: str
    status: int  # 200 where it is a run that fails
    make: Callable[[int], Request | list[Request]]
    says: str = ""  # if the refusal does not quote the limit
    of: str = ""  # tells it from others of the same limit

    def __str__(self) -> str:
        return f"{self.limit} {self.of}".strip()

    def requests(self) -> list[Request]:
        made = self.make(limits()[self.limit] + 1)
        return made if isinstance(made, list) else [made]

    def is_refusal(self, status: int, text: str) -> bool:
        return status == self.status and (self.says or str(limits()[self.limit])) in text


def _run(path: str = "/runs/wait", **fields: Any) -> Request:
    return Request(f"POST {path}", {"assistant_id": "echo", "input": {"messages": ["hi"]}, **fields})


def _put(**fields: Any) -> Request:
    return Request("PUT /store/items", {"namespace": ["notes"], "key": "k", "value": {}, **fields})


def _add(messages: Any = "hi", **fields: Any) -> Request:
    return Request("POST /v3/memories/add/", {"messages": messages, "user_id": "u", "infer": False, **fields})


def _extract(schema: Any = None, **fields: Any) -> Request:
    given = {} if "schemas" in fields else {"schema": {"title": "Note", **(schema or {})}}
    return Request("POST /respool/extract/step", {**given, **fields})


def _object_of(size: int) -> dict[str, str]:
    return {"a": "x" * (size - len('{"a":""}'))}


def _ids(count: int) -> list[str]:
    return [f"n{number}" for number in range(count)]


def _patterns(size: int) -> Request:
    patterns = [f"{start:06}".ljust(min(1000, size - start), "a") for start in range(0, size, 1000)]
    return _extract({"allOf": [{"pattern": pattern} for pattern in patterns]})


def _long_history(size: int) -> list[Request]:
    """Each of a turn's three checkpoints holds the first turn's two long messages."""
    long = 2**21
    first = _run("/threads/long/runs/wait", if_not_exists="create", input={"messages": ["x" * long]})
    later = [_run("/threads/long/runs")] * (size // (6 * long))
    last = _run("/threads/long/runs/wait")
    return [first, *later, last, Request("POST /threads/long/history", {"limit": 1000})]


def _supersteps(count: int) -> Request:
    updates = [{"as_node": "echo", "values": {}}] * count
    return Request("POST /threads", {"metadata": {"graph_id": "echo"}, "supersteps": [{"updates": updates}]})


_GET = {"op": "get", "namespace": ["notes"], "key": "k"}
_DELAYED = _run("/threads/queue/runs", if_not_exists="create", after_seconds=3600)

EXCESSES = [
    Excess("kMaxBodyBytes", 413, lambda n: Request("POST /threads", b"{}".ljust(n))),
    Excess("kMaxHeaderBytes", 431, lambda n: Request("POST /threads", {}, {"x-padding": "x" * n})),
    Excess("kMaxJsonDepth", 413, lambda n: Request("POST /threads", b"[" * n + b"]" * n)),
    Excess("kMaxPageSize", 422, lambda n: Request("POST /threads/search", {"limit": n})),
    Excess("kMaxPageBytes", 413, _long_history, says="MiB"),
    Excess("kMaxMetadataBytes", 413, lambda n: Request("POST /threads", {"metadata": _object_of(n)})),
    Excess(
        "kMaxConfigurationBytes",
        413,
        lambda n: Request("POST /assistants", {"graph_id": "echo", "context": _object_of(n)}),
    ),
    Excess("kMaxBatchRuns", 413, lambda n: Request("POST /runs/batch", [_run().body] * n)),
    Excess("kMaxBatchRuns", 422, lambda n: Request("POST /runs/cancel", {"run_ids": _ids(n)}), of="cancel"),
    Excess(
        "kMaxExtractedPaths",
        422,
        lambda n: Request("POST /threads/search", {"extract": dict.fromkeys(_ids(n), "values.a")}),
    ),
    Excess("kMaxWebhookUrlBytes", 413, lambda n: _run(webhook="http://127.0.0.1/".ljust(n, "x"))),
    Excess("kMaxScheduleBytes", 422, lambda n: _run("/runs/crons", schedule="* * * * *".rjust(n, "0"))),
    Excess("kMaxDelaySeconds", 422, lambda n: _run(after_seconds=n)),
    Excess("kMaxDelaySeconds", 422, lambda n: _put(ttl=n / 60), says="ttl", of="ttl"),
    Excess("kMaxRecursionLimit", 422, lambda n: _run(config={"recursion_limit": n})),
    Excess(
        "kDefaultRecursionLimit",
        200,
        lambda n: _run(assistant_id="loop", input={"limit": n}),
        says="recursion_limit",
    ),
    Excess("kMaxTasksPerStep", 200, lambda n: _run(assistant_id="fan_out", input={"items": [0] * n})),
    Excess("kMaxRunsPerThread", 429, lambda n: [_DELAYED] * n),
    Excess("kMaxIdBytes", 422, lambda n: Request("POST /threads", {"thread_id": "x" * n})),
    Excess("kMaxIdBytes", 422, lambda n: _add(user_id="x" * n), of="user"),
    Excess("kMaxTenantBytes", 422, lambda n: Request("POST /threads", {}, {"x-respool-space": "x" * n})),
    Excess("kMaxApiKeys", 413, lambda n: [Request("POST /respool/keys", {"name": "key"})] * n),
    Excess("kMaxNamespaceBytes", 422, lambda n: _put(namespace=["x" * (n - 1)])),
    Excess("kMaxItemKeyBytes", 422, lambda n: _put(key="x" * n)),
    Excess("kMaxVectorDimensions", 422, lambda n: _put(vector=[1] * n)),
    Excess("kMaxVectorsPerItem", 422, lambda n: _put(vectors=[[1]] * n)),
    Excess("kMaxIndexedFields", 413, lambda n: _put(index=_ids(n))),
    Excess(
        "kMaxBatchOperations", 413, lambda n: Request("POST /respool/store/batch", {"operations": [_GET] * n})
    ),
    Excess("kMaxBatchOperations", 422, lambda n: Request("POST /threads/search", {"ids": _ids(n)}), of="ids"),
    Excess("kMaxBatchOperations", 422, _supersteps, of="supersteps"),
    # In MessagePack: a list of pairs of a name and no bytes.
    Excess(
        "kMaxSaverBatch",
        413,
        lambda n: Request("POST /respool/saver/batch", b"\xdc" + n.to_bytes(2) + b"\x92\xa1a\xc4\x00" * n),
    ),
    Excess("kMaxExtractorSchemas", 422, lambda n: _extract(schemas=[{"title": name} for name in _ids(n)])),
    Excess("kMaxExtractorAttempts", 422, lambda n: _extract(max_attempts=n)),
    Excess(
        "kMaxExtractorDocuments",
        413,
        lambda n: _extract(existing=[[name, "Note", {}] for name in _ids(n)]),
    ),
    Excess("kMaxSubschemas", 422, lambda n: _extract({"allOf": [True] * (n - 1)})),
    Excess("kMaxSchemaUriBytes", 422, lambda n: _extract({"$id": "urn:".ljust(n, "x")})),
    Excess("kMaxPatternBytes", 422, lambda n: _extract({"pattern": "a" * n})),
    Excess("kMaxSchemaPatternBytes", 422, _patterns),
    Excess("kMaxFactBytes", 422, lambda n: _add("x" * n)),
    Excess("kMaxFactMetadataBytes", 422, lambda n: _add(metadata=_object_of(n))),
    Excess("kMaxMessagesPerAdd", 413, lambda n: _add(["hi"] * n)),
    Excess("kMaxInferredBytes", 413, lambda n: _add("x" * n, infer=True)),
    Excess(
        "kMaxFactsPerBatch",
        422,
        lambda n: Request("PUT /v1/batch/", {"memories": [{"memory_id": "m", "text": "hi"}] * n}),
    ),
]
