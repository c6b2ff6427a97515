"""The subcommands that need Python, and what they share."""

import pkgutil
import sys
from typing import Any


def users_object(name: str) -> Any:
    """The object at MODULE:NAME, where the module may be in the working folder."""
    sys.path.insert(0, "")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        sys.exit(f"respool: cannot load {name}: {error}")


def printable(text: str) -> str:
    """Stored text must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else f"\\u{ord(c):04x}" for c in text)
