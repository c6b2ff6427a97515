"""Runs the `respool` program as a user at a shell would."""

import subprocess
import tempfile
from pathlib import Path

from tests.e2e.waiting import PATIENCE_SECONDS
from tools.servers import clean_env, respool_binary


def try_respool(
    *args: str | Path | int,
    stdin: str = "",
    env: dict | None = None,
    timeout: float = PATIENCE_SECONDS,
    cwd: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    # In an empty folder, so that no respool.toml or respool-data of the developer's is picked up.
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            [respool_binary(), *map(str, args)],
            input=stdin,
            env=clean_env(env),
            cwd=cwd or folder,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )


def respool(*args: str | Path | int, **options) -> str:
    """What a command that must succeed prints."""
    ended = try_respool(*args, **options)
    assert ended.returncode == 0, f"status {ended.returncode}: {ended.stderr}{ended.stdout}"
    return ended.stdout


def complaint_of(*args: str | Path | int, **options) -> str:
    """The error of a command that must fail without crashing."""
    ended = try_respool(*args, **options)
    assert ended.returncode > 0, f"status {ended.returncode}: {ended.stderr}{ended.stdout}"
    return ended.stderr
