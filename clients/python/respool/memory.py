"""The Mem0 library's `Memory` and `AsyncMemory`, in their old and new forms, on the server's fact memory."""

import asyncio
import functools
import warnings
from collections.abc import Callable, Coroutine, Iterable, Mapping
from datetime import date, datetime
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar
from urllib.parse import quote, urlencode

from respool.client import Client
from respool.connection import Connection
from respool.errors import NotFoundError
from respool.mem0_config import read_config
from respool.steps import Steps, arun, run

P = ParamSpec("P")
T = TypeVar("T")
Json = dict[str, Any]

_SCOPES = ("user_id", "agent_id", "app_id", "run_id")
_TOP_LEVEL_FIELDS = {*_SCOPES, "role", "actor_id", "created_at", "updated_at", "expiration_date"}
_PAGE = 1000
_UNSET: Any = object()


class Request(NamedTuple):
    name: str  # of the method that makes it
    method: str
    path: str
    body: Json | None = None


class _Calls(Client):
    """Each method once, as the requests that it makes."""

    def __init__(self, config: Mapping[str, Any] | Connection | None = None) -> None:
        self.connection, self._options = (
            (config, {}) if isinstance(config, Connection) else read_config(config)
        )

    @classmethod
    def from_conn_string(cls, url: str, *, api_key: str | None = None) -> Self:
        """Memory on the server at `url`, with that server's model and embedder."""
        return cls(Connection(url, api_key=api_key))

    def _add(
        self,
        messages: str | Mapping[str, Any] | Iterable[Mapping[str, Any]],
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Json | None = None,
        filters: Json | None = None,
        prompt: str | None = None,
        *,
        app_id: str | None = None,
        infer: bool = True,
        timestamp: datetime | float | None = None,
        expiration_date: date | str | None = None,
        memory_type: str | None = None,
    ) -> Steps[Request, Any]:
        """Extracts facts and merges them with what is known. Returns once a search would find them."""
        if memory_type is not None:
            raise ValueError(f"Respool has no memory_type {memory_type!r}; store a summary with infer=False")
        body = {
            **self._options,
            **_scope(filters, user_id, agent_id, app_id, run_id),
            "messages": messages,
            "metadata": metadata,
            "infer": infer,
            "timestamp": int(timestamp.timestamp()) if isinstance(timestamp, datetime) else timestamp,
            "expiration_date": _day(expiration_date),
        }
        if prompt:  # the library's first releases replaced the prompt with it, and today's adds to it
            body["custom_instructions"] = prompt
        return (yield Request("add", "POST", "/v3/memories/add/", _given(body)))

    def _search(
        self,
        query: str,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int | None = None,
        filters: Json | None = None,
        *,
        app_id: str | None = None,
        top_k: int = 20,
        threshold: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        show_expired: bool = False,
        as_of: datetime | None = None,
    ) -> Steps[Request, Any]:
        """The closest memories, best first. As in the library with no reranker, `rerank` changes nothing."""
        body = self._reading(_scope(filters, user_id, agent_id, app_id, run_id), show_expired, as_of)
        body |= {"query": query, "top_k": top_k if limit is None else limit, "threshold": threshold}
        return (yield Request("search", "POST", "/v3/memories/search/", _given(body)))

    def _get_all(
        self,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int | None = None,
        *,
        app_id: str | None = None,
        filters: Json | None = None,
        top_k: int | None = None,
        show_expired: bool = False,
        as_of: datetime | None = None,
    ) -> Steps[Request, Any]:
        """The newest first: all of them, unless `limit` or `top_k` is given."""
        body = _given(self._reading(_scope(filters, user_id, agent_id, app_id, run_id), show_expired, as_of))
        wanted = top_k if limit is None else limit
        if wanted is not None and wanted <= _PAGE:
            found = yield Request("get_all", "POST", f"/v3/memories/?page_size={max(wanted, 1)}", body)
        else:  # in one read, since a write between two pages would hide a memory or repeat one
            found = yield Request("get_all", "POST", "/v2/memories/", {**body, "output_format": "v1.1"})
        return _given({"results": found["results"][:wanted], "relations": found.get("relations")})

    def _get(self, memory_id: str) -> Steps[Request, Any]:
        try:
            return (yield Request("get", "GET", _path_of(memory_id)))
        except NotFoundError:
            return None

    def _history(self, memory_id: str) -> Steps[Request, Any]:
        try:
            return (yield Request("history", "GET", _path_of(memory_id) + "history/"))
        except NotFoundError:
            return []

    def _update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Json | None = None,
        expiration_date: date | str | None = _UNSET,
        data: str | None = None,
    ) -> Steps[Request, Json]:
        body = _given({"text": data if text is None else text, "metadata": metadata})
        if expiration_date is not _UNSET:
            body["expiration_date"] = _day(expiration_date)
        yield from _change(Request("update", "PUT", _path_of(memory_id), body))
        return {"message": "Memory updated successfully!"}

    def _delete(self, memory_id: str) -> Steps[Request, Json]:
        yield from _change(Request("delete", "DELETE", _path_of(memory_id)))
        return {"message": "Memory deleted successfully!"}

    def _delete_all(
        self,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        *,
        app_id: str | None = None,
    ) -> Steps[Request, Json]:
        scope = _scope(None, user_id, agent_id, app_id, run_id)
        if "*" in scope.values():
            raise ValueError('the id "*" would delete everyone\'s memories; reset() does that')
        yield Request("delete_all", "DELETE", f"/v1/memories/?{urlencode(scope)}")
        return {"message": "Memories deleted successfully!"}

    def _reset(self) -> Steps[Request, None]:
        """Deletes every memory on the server."""
        for name in _SCOPES:
            yield Request("reset", "DELETE", f"/v1/memories/?{name}=*")

    def _import_memories(self, memories: Mapping[str, Any] | list[Json]) -> Steps[Request, Any]:
        """Takes what Mem0's `get_all` returned."""
        page = dict(memories) if isinstance(memories, Mapping) else {"results": memories}
        if page.get("next"):
            warnings.warn('this page has a "next", so Mem0 holds more; import those pages too', stacklevel=4)
        return (yield Request("import_memories", "POST", "/respool/facts/import", page))

    def _reading(self, filters: Json, show_expired: bool, as_of: datetime | None) -> Json:
        return {
            "filters": _hosted(filters),
            "show_expired": show_expired,
            "as_of": as_of and as_of.astimezone().isoformat(),
            "enable_graph": self._options.get("enable_graph"),
        }


def _blocking(
    steps: Callable[Concatenate[_Calls, P], Steps[Request, T]],
) -> Callable[Concatenate["Memory", P], T]:
    @functools.wraps(steps)
    def method(self: "Memory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(steps(self, *args, **kwargs), self._send)

    return method


def _awaitable(
    steps: Callable[Concatenate[_Calls, P], Steps[Request, T]],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @functools.wraps(steps)
    async def method(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await arun(steps(self, *args, **kwargs), self._send)

    return method


class Memory(_Calls):
    """Facts about users, agents and runs. docs/python.md lists the keys of its config."""

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        return cls(config_dict)

    add = _blocking(_Calls._add)
    search = _blocking(_Calls._search)
    get_all = _blocking(_Calls._get_all)
    get = _blocking(_Calls._get)
    history = _blocking(_Calls._history)
    update = _blocking(_Calls._update)
    delete = _blocking(_Calls._delete)
    delete_all = _blocking(_Calls._delete_all)
    reset = _blocking(_Calls._reset)
    import_memories = _blocking(_Calls._import_memories)

    def _send(self, request: Request) -> Any:
        return self.connection.request(request.method, request.path, request.body)


class AsyncMemory(_Calls):
    """`Memory`, for asyncio."""

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """It may also be awaited, as in the library's earlier releases."""
        return cls(config_dict)

    def __await__(self) -> Any:
        return asyncio.sleep(0, result=self).__await__()

    add = _awaitable(_Calls._add)
    search = _awaitable(_Calls._search)
    get_all = _awaitable(_Calls._get_all)
    get = _awaitable(_Calls._get)
    history = _awaitable(_Calls._history)
    update = _awaitable(_Calls._update)
    delete = _awaitable(_Calls._delete)
    delete_all = _awaitable(_Calls._delete_all)
    reset = _awaitable(_Calls._reset)
    import_memories = _awaitable(_Calls._import_memories)

    async def _send(self, request: Request) -> Any:
        return await self.connection.arequest(request.method, request.path, request.body)


def _change(request: Request) -> Steps[Request, None]:
    try:
        yield request
    except NotFoundError as error:
        raise ValueError(error.message) from error  # as the library does


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _scope(filters: Json | None, *ids: str | None) -> Json:
    scope = dict(filters or {})
    for name, value in _given(dict(zip(_SCOPES, ids, strict=True))).items():
        if scope.setdefault(name, value) != value:
            raise ValueError(f"{name} is {value!r}, but filters gives {scope[name]!r}")
    if not scope:
        raise ValueError("one of user_id, agent_id and run_id is required")
    return scope


def _hosted(filters: Json) -> Json:
    """The library's filters, in which any unknown key is one of the metadata, in the hosted API's grammar."""
    hosted: Json = {}
    also: list[Json] = []
    for key, condition in filters.items():
        if key in ("AND", "OR", "NOT"):
            hosted[key] = [
                _hosted(part) for part in ([condition] if isinstance(condition, dict) else condition)
            ]
            continue
        if isinstance(condition, dict) and "nin" in condition:
            also.append({"NOT": [_hosted({key: {"in": condition["nin"]}})]})
            condition = {operator: value for operator, value in condition.items() if operator != "nin"}
            if not condition:
                continue
        if key in _TOP_LEVEL_FIELDS:
            hosted[key] = condition
        else:
            hosted.setdefault("metadata", {})[key] = condition
    return {**hosted, "AND": [*hosted.get("AND", ()), *also]} if also else hosted


def _day(day: date | str | None) -> str | None:
    return day.strftime("%Y-%m-%d") if isinstance(day, date) else day


def _path_of(memory_id: str) -> str:
    if not memory_id:
        raise ValueError("a memory's id cannot be empty")
    return f"/v1/memories/{quote(str(memory_id), safe='')}/"
