"""The `respool` command, which is also `python -m respool`: the server's own, with those that need Python."""

import os
import sys
from importlib import import_module

from respool.local import LocalServerError, program, program_environment

_MORE_HELP = """
With the Python package:
  embedder                    Set up the built-in embedder
  migrate SOURCE TARGET       Copy threads and items from or to LangGraph's savers and stores
  replay THREAD --python MODULE:GRAPH
                              Replay a thread of a Python graph"""


def main() -> None:
    words = sys.argv[1:]
    is_python_replay = words[:1] == ["replay"] and any(word.partition("=")[0] == "--python" for word in words)
    if words[:1] in (["embedder"], ["migrate"]) or is_python_replay:
        sys.exit(import_module(f"respool.commands.{words[0]}").main(words[1:]))
    try:
        server = program()
    except LocalServerError as error:
        sys.exit(f"respool: {error}")
    if words not in (["--help"], ["-h"]):
        os.execve(server, ["respool", *words], program_environment())
    os.spawnve(os.P_WAIT, server, ["respool", *words], program_environment())
    print(_MORE_HELP)


if __name__ == "__main__":
    main()
