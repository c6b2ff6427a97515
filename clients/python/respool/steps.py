"""A sync method and its async twin share one body: a generator of requests that is sent the replies."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar, cast

R = TypeVar("R")
T = TypeVar("T")

Steps = Generator[R, Any, T]


def run(steps: Steps[R, T], send: Callable[[R], Any]) -> T:
    """An error from `send` is raised within the generator, at its `yield`."""
    try:
        request = next(steps)
        while True:
            try:
                reply = send(request)
            except Exception as error:
                request = steps.throw(error)
            else:
                request = steps.send(reply)
    except StopIteration as end:
        return cast(T, end.value)


async def arun(steps: Steps[R, T], send: Callable[[R], Awaitable[Any]]) -> T:
    try:
        request = next(steps)
        while True:
            try:
                reply = await send(request)
            except Exception as error:
                request = steps.throw(error)
            else:
                request = steps.send(reply)
    except StopIteration as end:
        return cast(T, end.value)


class Done(int):
    """The 0 from a method with nothing to do, which is plain in one official class and awaited in another."""

    def __await__(self) -> Generator[None, None, int]:
        yield from ()
        return 0
