"""Threads, checkpoints and long-term memory for LLM agents. docs/python.md is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from respool.connection import Connection as Connection
    from respool.errors import ConflictError as ConflictError
    from respool.errors import RespoolError as RespoolError
    from respool.errors import UnavailableError as UnavailableError
    from respool.extractor import ExtractionError as ExtractionError
    from respool.extractor import create_extractor as create_extractor
    from respool.extractor_schemas import SchemaInstance as SchemaInstance
    from respool.local import LocalServer as LocalServer
    from respool.saver import RespoolSaver as RespoolSaver

# Each name is imported at its first use, so that a program that wants only Memory does not load LangGraph.
_MODULES = {
    "ConflictError": "errors",
    "Connection": "connection",
    "ExtractionError": "extractor",
    "LocalServer": "local",
    "RespoolError": "errors",
    "RespoolSaver": "saver",
    "SchemaInstance": "extractor_schemas",
    "UnavailableError": "errors",
    "create_extractor": "extractor",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'respool' has no attribute {name!r}")
    return getattr(import_module(f"respool.{_MODULES[name]}"), name)
