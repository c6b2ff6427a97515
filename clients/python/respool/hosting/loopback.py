"""The SDK's `get_client()` with no URL, by which a project's own code calls the server that hosts it."""

import sys
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

import httpx

from respool.hosting.assignment import current_assignment
from respool.hosting.channel import Channel

Event = dict[str, Any]


def offer_own_server(channel: Channel) -> None:
    """The SDK takes its host's ASGI application, and the transport to it, from modules of these names."""

    async def app(
        scope: Event, receive: Callable[[], Awaitable[Event]], send: Callable[[Event], Awaitable[None]]
    ) -> None:
        body = b""
        while (event := await receive()).get("more_body"):
            body += event["body"]
        target = f"{scope['raw_path'].decode()}?{scope['query_string'].decode()}"
        assignment = current_assignment.get(None)
        reply = await channel.request(
            assignment.space if assignment else "", scope["method"], target, body + event["body"]
        )
        is_stream = reply.status == 200 and scope["path"].endswith("/stream")
        kind = b"text/event-stream" if is_stream else b"application/json"
        await send(
            {"type": "http.response.start", "status": reply.status, "headers": [(b"content-type", kind)]}
        )
        await send({"type": "http.response.body", "body": reply.body})

    _offer("langgraph_api.server", app=app)
    _offer("langgraph_api.asgi_transport", ASGITransport=httpx.ASGITransport)


def _offer(name: str, **members: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)
