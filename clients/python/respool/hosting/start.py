"""What the server runs in the project's interpreter: `python start.py FOLDER`, with its socket as file 3.

It loads the package that it is part of, and none of that package's neighbours, so the project needs nothing
installed and keeps its own versions of everything.
"""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    if "respool" not in sys.modules:
        spec = importlib.util.spec_from_file_location("respool", Path(__file__).parents[1] / "__init__.py")
        assert spec and spec.loader
        sys.modules["respool"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["respool"])

    from respool.hosting.process import main

    main(Path(sys.argv[1]))
