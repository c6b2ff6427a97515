import os
import tempfile

_MEM0_FOLDER = tempfile.TemporaryDirectory(prefix="respool-mem0-")


def pytest_configure() -> None:
    # Mem0 reads these when it is imported. Otherwise it reports to its makers, and writes in the home folder.
    os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=_MEM0_FOLDER.name)


def pytest_unconfigure() -> None:
    _MEM0_FOLDER.cleanup()
