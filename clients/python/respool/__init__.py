"""Threads, checkpoints and long-term memory for LLM agents. docs/python.md is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from respool.connection import Connection as Connection
    from respool.errors import ConflictError as ConflictError
    from respool.errors import NotFoundError as NotFoundError
    from respool.errors import RespoolError as RespoolError
    from respool.errors import UnavailableError as UnavailableError
    from respool.extractor import ExtractionError as ExtractionError
    from respool.extractor import create_extractor as create_extractor
    from respool.extractor_schemas import SchemaInstance as SchemaInstance
    from respool.local import LocalServer as LocalServer
    from respool.memory import AsyncMemory as AsyncMemory
    from respool.memory import Memory as Memory
    from respool.moving.whole import migrate as migrate
    from respool.recording.recorder import record as record
    from respool.recording.replay import replay as replay
    from respool.saver import RespoolSaver as RespoolSaver
    from respool.store import RespoolStore as RespoolStore

# Each name is imported at its first use, so that a program that wants only Memory does not load LangGraph.
_MODULES = {
    "AsyncMemory": "memory",
    "ConflictError": "errors",
    "Connection": "connection",
    "ExtractionError": "extractor",
    "LocalServer": "local",
    "Memory": "memory",
    "NotFoundError": "errors",
    "RespoolError": "errors",
    "RespoolSaver": "saver",
    "RespoolStore": "store",
    "SchemaInstance": "extractor_schemas",
    "UnavailableError": "errors",
    "create_extractor": "extractor",
    "migrate": "moving.whole",
    "record": "recording.recorder",
    "replay": "recording.replay",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'respool' has no attribute {name!r}")
    return getattr(import_module(f"respool.{_MODULES[name]}"), name)
