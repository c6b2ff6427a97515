"""What the saver, the store and Memory have in common: a connection that `with` closes."""

import asyncio
import os
from collections.abc import Callable
from typing import Any, Self

from respool.connection import Connection
from respool.local import LocalConnection


class Client:
    """For `with`, `async with` or neither. A subclass's constructor takes its connection first."""

    connection: Connection

    @classmethod
    def local(cls, folder: str | os.PathLike[str], **options: Any) -> Self:
        """On a data folder, whose server is started or joined. `options` are the constructor's."""
        construct: Callable[..., Self] = cls
        return construct(LocalConnection(folder), **options)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
