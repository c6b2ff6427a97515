"""What a call to the server can raise."""

import json


class RespoolError(Exception):
    """The server refused a call. `code` is stable, such as "too_large"; `status` is HTTP's, or 0."""

    def __init__(self, message: str, code: str = "internal", status: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.status = status


class ConflictError(RespoolError):
    """Another writer came first, or the thread was deleted. Nothing of this call was saved."""


class NotFoundError(RespoolError):
    """There is no such thread, item or route."""


class UnavailableError(RespoolError):
    """The server could not be reached in time, or stayed too busy. The call may have taken effect."""


_BY_STATUS = {404: NotFoundError, 409: ConflictError, 429: UnavailableError, 503: UnavailableError}


def error_of(status: int, body: bytes) -> RespoolError:
    """The error in a reply, which a proxy may have written in a shape of its own."""
    try:
        reply = json.loads(body)
        message, code = reply["message"], reply["code"]
    except (ValueError, KeyError, TypeError):
        message, code = f"the server answered with status {status}", "internal"
    return _BY_STATUS.get(status, RespoolError)(message, code, status)
