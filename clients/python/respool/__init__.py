"""Threads, checkpoints and long-term memory for LLM agents. docs/python.md is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from respool.local import LocalServer as LocalServer

# Each name is imported at its first use, so that a program that wants only Memory does not load LangGraph.
_MODULES = {
    "LocalServer": "local",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'respool' has no attribute {name!r}")
    return getattr(import_module(f"respool.{_MODULES[name]}"), name)
