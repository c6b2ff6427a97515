"""Each user owns what they make. A token is "NAME" or "NAME+TRAIT", and the traits bring out other rules."""

import os
from pathlib import Path

from langgraph_sdk import Auth

auth = Auth()
HTTPException = Auth.exceptions.HTTPException


@auth.authenticate
async def authenticate(authorization: str | None, request, headers, method, path_params, query_params):
    name, *traits = (authorization or "").removeprefix("Bearer ").split("+")
    if not name or (Path(os.environ["REVOKED"]) / name).exists():
        raise HTTPException(401, "Sign in first", {"WWW-Authenticate": "Bearer"})
    if "crashes" in traits:
        raise RuntimeError("the database's password is hunter2")
    if "shows_request" in traits:
        seen = [method, request.url.path, path_params, query_params, headers[b"x-tag"].decode()]
        raise HTTPException(418, {"seen": seen})
    user = {"identity": name, "permissions": traits, "is_authenticated": "anonymous" not in traits}
    return user | {"team": "ops", "github_token": "ghp_0123456789abcdefghij"}


@auth.on
async def owner_only(ctx, value):
    if "shows_value" in ctx.permissions:
        types = {name: type(member).__name__ for name, member in value.items()}
        raise HTTPException(418, {"event": f"{ctx.resource}.{ctx.action}", "types": types})
    if f"no_{ctx.resource}_{ctx.action}" in ctx.permissions:
        return False
    if "odd_filter" in ctx.permissions:
        return {"owner": {"$ne": "nobody"}}
    if "lax" in ctx.permissions and ctx.action != "read":
        return None
    if "reader" in ctx.permissions:
        return {"readers": {"$contains": ctx.user.identity}, "open": {"$eq": True}}
    value.setdefault("metadata", {})["owner"] = ctx.user.identity
    return {"owner": ctx.user.identity}


@auth.on.threads.create_run
async def on_the_free_plan(ctx, value):
    value["kwargs"]["config"]["configurable"]["plan"] = "free"
    return await owner_only(ctx, value)


@auth.on.store(actions=["put", "get", "search", "list_namespaces"])
async def under_own_name(ctx, value):
    value["namespace"] = (ctx.user.identity, *(value["namespace"] or ()))
