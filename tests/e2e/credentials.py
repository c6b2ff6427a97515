"""A server that asks for credentials, and clients that have them."""

import time

import jwt

from tests.e2e.api import Api

ADMIN_KEY = "the-admins-key"
SECRET = "a-secret-that-is-long-enough-for-hs256"
LOCKED = {"RESPOOL_API_KEY": ADMIN_KEY, "TOKEN_SECRET": SECRET}
TOKENS = '[tokens]\nsecret_env = "TOKEN_SECRET"\n'


def token(user: str | None = "ada", key=SECRET, algorithm: str = "HS256", headers=None, **claims) -> str:
    claims = {"sub": user, "exp": time.time() + 600, **claims}
    return jwt.encode(
        {name: value for name, value in claims.items() if value is not None}, key, algorithm, headers
    )


def holding(api: Api, credential: str | None, **headers: str) -> Api:
    """Another client of the same server."""
    client = Api(api.server)
    if credential:
        client.http.headers["authorization"] = f"Bearer {credential}"
    client.http.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    return client


def new_key(api: Api, role: str, space: str = "") -> dict:
    return holding(api, ADMIN_KEY).call("POST", "/respool/keys", {"name": role, "role": role, "space": space})
