"""The `respool` command, which is also `python -m respool`."""

import os
import sys

from respool.local import program


def main() -> None:
    os.execv(program(), ["respool", *sys.argv[1:]])


if __name__ == "__main__":
    main()
