"""Calls a project's auth handlers. What to ask, and what follows from the answers, is gateway/handlers/."""

import asyncio
import contextlib
import copy
import importlib.util
import inspect
import json
import logging
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from langgraph_sdk import Auth

from respool.hosting.imports import ProjectError
from respool.hosting.user import User

_log = logging.getLogger("respool")

Request = dict[str, Any]


def _scope(request: Request) -> dict[str, Any]:
    """As an ASGI server would give it."""
    return {
        "type": "http",
        "method": request["method"],
        "path": request["path"],
        "path_params": request["path_params"],
        "query_string": urlencode([tuple(pair) for pair in request["query"]]).encode(),
        "headers": [(name.encode(), value.encode()) for name, value in request["headers"]],
    }


def _starlette_request(request: Request) -> object:
    from starlette.requests import Request as StarletteRequest  # a project that asks for one has it

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": request["body"].encode()}

    return StarletteRequest(_scope(request), receive)


# The parameters that `authenticate` may have.
_ARGUMENTS: dict[str, Callable[[Request], object]] = {
    "authorization": lambda request: dict(request["headers"]).get("authorization"),
    "body": lambda request: json.loads(request["body"] or "{}"),
    "headers": lambda request: dict(_scope(request)["headers"]),
    "method": lambda request: request["method"],
    "path": lambda request: request["path"],
    "path_params": lambda request: request["path_params"],
    "query_params": lambda request: dict(request["query"]),
    "request": _starlette_request,
    "scope": _scope,
}

# The members of a handler's `value` that the SDK gives a type which JSON lacks.
_TYPES: dict[str, Callable[[Any], object]] = {
    "assistant_id": UUID,
    "cron_id": UUID,
    "run_id": UUID,
    "thread_id": UUID,
    "ids": lambda ids: [UUID(each) for each in ids],
    "end_time": datetime.fromisoformat,
    "namespace": tuple,
    "suffix": tuple,
}


class Judge:
    def __init__(self, auth: object, path: str) -> None:
        if not isinstance(auth, Auth):
            raise ProjectError(f'"auth.path" names {path}, which is not a langgraph_sdk.Auth')
        if auth._authenticate_handler is None:
            raise ProjectError(f"{path} has no @authenticate handler, so nobody could be told apart")
        self._auth = auth
        self._authenticate: Callable[..., Any] = auth._authenticate_handler
        parameters = inspect.signature(self._authenticate).parameters
        self._parameters = [name for name in parameters if name in _ARGUMENTS]
        if "request" in parameters and not importlib.util.find_spec("starlette"):
            raise ProjectError(f'the @authenticate handler of {path} takes "request", so install starlette')
        for name, parameter in parameters.items():
            is_required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
            if is_required and name not in _ARGUMENTS:
                known = ", ".join(_ARGUMENTS)
                raise ProjectError(f'the @authenticate handler of {path} takes "{name}"; it may take {known}')

    async def authorize(self, body: dict[str, Any]) -> Any:
        """A "refusal", or the "user" and one of the "rulings" for each of the "questions"."""
        try:
            user = await self._user_of(body["request"])
        except Exception as error:
            return {"refusal": _refusal(error, 401)}
        rulings: list[dict[str, Any]] = []
        for question in body["questions"]:
            if question["follows"]:
                _carry_over(copy.deepcopy(rulings[-1]["value"]), question["value"])
            try:
                rulings.append(await self._ruling(user, question))
            except Exception as error:
                refusal = _refusal(error, 403)
                if question["is_required"] or refusal["status"] >= 500:
                    return {"refusal": refusal}
                rulings.append({"refusal": refusal})
        return json.loads(json.dumps({"user": user, "rulings": rulings}, default=_plain))

    async def _user_of(self, request: Request) -> User:
        arguments = {name: _ARGUMENTS[name](request) for name in self._parameters}
        if inspect.iscoroutinefunction(self._authenticate):
            returned = await self._authenticate(**arguments)
        else:
            returned = await asyncio.to_thread(self._authenticate, **arguments)
        user = User.of(await returned if inspect.isawaitable(returned) else returned)
        if user.get("identity") in (None, "") or not user.is_authenticated:
            raise Auth.exceptions.HTTPException(401)
        user.update(identity=user.identity, permissions=user.permissions)
        return user

    async def _ruling(self, user: User, question: dict[str, Any]) -> dict[str, Any]:
        resource, action, value = question["resource"], question["action"], _typed(question["value"])
        keys = [(resource, action), (resource, "*"), ("*", action)]
        specific = next((self._auth._handlers[key] for key in keys if key in self._auth._handlers), None)
        handlers = specific or self._auth._global_handlers
        # A cron's metadata has two places, and a handler may change or replace either.
        shared = value["payload"].setdefault("metadata", value["metadata"]) if "payload" in value else None
        context = Auth.types.AuthContext(user.permissions, user, resource, action)
        outcome = await handlers[-1](ctx=context, value=value) if handlers else None
        if outcome is False:
            raise Auth.exceptions.HTTPException(403)
        if outcome is not None and outcome is not True and not isinstance(outcome, Mapping):
            raise TypeError(f"a handler returns None, a bool or a filter, not {type(outcome).__name__}")
        if shared is not None and value.get("metadata") is shared:
            value["metadata"] = value["payload"].get("metadata")
        return {"value": value, "filter": None if outcome is True else outcome, "is_general": not specific}


def _carry_over(earlier: dict[str, Any], value: dict[str, Any]) -> None:
    """A run's new thread begins with the run's metadata, and a cron's run with all that the cron has."""
    value["metadata"] = earlier.get("metadata") or {}
    if "payload" in earlier:
        value["kwargs"] = {name: earlier["payload"].get(name) for name in value["kwargs"]}


def _typed(value: dict[str, Any]) -> dict[str, Any]:
    for name in value.keys() & _TYPES.keys():
        # An id here need not be a UUID, and one in another spelling is another id.
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            typed = _TYPES[name](value[name])
            if not isinstance(typed, UUID) or str(typed) == value[name]:
                value[name] = typed
    return value


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if dump := getattr(value, "model_dump", None):
        return dump()
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _refusal(error: Exception, status: int) -> dict[str, Any]:
    """The SDK's HTTPException and Starlette's have one shape. Other errors may hold secrets."""
    if isinstance(error, AssertionError):
        error = Auth.exceptions.HTTPException(status, str(error) or None)
    elif not (hasattr(error, "status_code") and hasattr(error, "detail") and hasattr(error, "headers")):
        _log.error("an auth handler failed", exc_info=error)
        error = Auth.exceptions.HTTPException(500, "an auth handler failed; the server's log says how")
    raised: Any = error
    refusal = {"status": int(raised.status_code), "detail": raised.detail, "headers": raised.headers or {}}
    return dict(json.loads(json.dumps(refusal, default=_plain)))
