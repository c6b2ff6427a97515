"""Servers that this program starts for itself, from the binary in the package.

Every user of such a server holds a shared lock on its lease file, and it stops when the last lock goes.
The kernel drops the lock of a process however it ends, so no server is left behind, and a forked child
inherits its parent's.
"""

import fcntl
import functools
import json
import os
import secrets
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from respool.connection import Connection

_READY = "Respool is serving on "
_SETTINGS = "running-settings.json"
_ADDRESS_PATIENCE_SECONDS = 30.0
_SYSTEM_ZONES = Path("/usr/share/zoneinfo")
_starting_private_server = threading.Lock()


class Address(NamedTuple):
    url: str
    api_key: str = ""


class Settings(NamedTuple):
    file: Mapping[str, Any]  # as docs/settings.md describes
    environment: Mapping[str, str]  # the keys that the file names


class LocalServerError(RuntimeError):
    """A server could not be started or joined. The message gives its own reason."""


def program() -> Path:
    """The server's binary: $RESPOOL_BIN, or the one in this package."""
    path = Path(os.environ.get("RESPOOL_BIN") or Path(__file__).parent / "bin" / "respool")
    if not path.is_file():
        raise LocalServerError(f"there is no server at {path}; install the package, or set RESPOOL_BIN")
    return path


def program_environment() -> dict[str, str]:
    """Ours, and where the binary is: in a chroot with no /proc, the loader could not find its libraries."""
    environment = {**os.environ, "LD_ORIGIN_PATH": str(program().parent)}
    if not _SYSTEM_ZONES.is_dir():  # which come first, as they are kept up to date
        environment.setdefault("TZDIR", str(Path(__file__).parent / "zoneinfo"))
    return environment


def default_address() -> Address:
    """$RESPOOL_URL, or else a server that is private to this process and keeps nothing."""
    if url := os.environ.get("RESPOOL_URL", "").strip():
        return Address(url, _key_from_environment())
    with _starting_private_server:
        return _private_server()[0]


class LocalServer:
    """One user's hold on the server of a data folder, which all processes that name the folder share.

    Without `settings`, a server is started as `respool serve` would be, and any that runs is joined. With
    them, only one that has the same is.
    """

    def __init__(self, folder: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._settings = settings
        self._lease: IO[bytes] | None = None

    def __enter__(self) -> Self:
        self.locate()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def locate(self) -> Address:
        """Joins the folder's server, or starts one if there is none, as after a crash."""
        _create(self.folder)
        with _turn_at(self.folder):
            if self._lease is None:
                self._lease = (self.folder / "LEASE").open("ab")
                fcntl.flock(self._lease, fcntl.LOCK_SH)  # waits for a server that is on its way out
            address = self._find()
            if address is None:
                return self._start()
            self._check_settings()
            return address

    def close(self) -> None:
        """Lets go. For the last user, returns once the server has stopped and the folder is free."""
        lease, self._lease = self._lease, None
        if lease is None:
            return
        if not (self.folder / "LOCK").exists():
            return lease.close()
        with _turn_at(self.folder):
            lease.close()  # not unlocked, since a forked child may share it
            if self._is_leased() and not _has_shared_lock(self.folder / "LEASE"):
                _can_lock(self.folder / "LOCK", fcntl.LOCK_SH)

    def _announcement(self) -> list[str]:
        """The server's URL, and its key if it runs under a lease."""
        return (self.folder / "LOCK").read_text().split()

    def _is_leased(self) -> bool:
        return len(self._announcement()) == 2

    def _find(self) -> Address | None:
        lock = self.folder / "LOCK"
        deadline = time.monotonic() + _ADDRESS_PATIENCE_SECONDS
        while lock.exists() and not _can_lock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB):
            if words := self._announcement():
                return Address(words[0], words[1] if words[1:] else _key_from_environment())
            # A server that is still starting, or a command that is reading the folder.
            if time.monotonic() > deadline:
                raise LocalServerError(f"the data folder {self.folder} is in use by another process")
            time.sleep(0.02)
        return None

    def _check_settings(self) -> None:
        file = self.folder / _SETTINGS
        is_ours = self._is_leased() and file.exists()
        if self._settings and not (is_ours and json.loads(file.read_text()) == self._settings.file):
            raise LocalServerError(
                f"the server of {self.folder} is already running, with another llm or embedder"
            )

    def _start(self) -> Address:
        arguments = ["--data", str(self.folder), "--lease", str(self.folder / "LEASE")]
        (self.folder / _SETTINGS).unlink(missing_ok=True)
        if self._settings:
            (self.folder / _SETTINGS).write_text(json.dumps(self._settings.file))
            arguments += ["--config", str(self.folder / _SETTINGS)]
        with (self.folder / "server.log").open("a+b") as log:
            return _serve(arguments, self._settings.environment if self._settings else {}, log)


class LocalConnection(Connection):
    """A connection that holds a folder's server from the start, and until it is closed."""

    def __init__(self, folder: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self.server = LocalServer(folder, settings)
        super().__init__(self.server.locate)
        try:
            self.server.locate()
        except LocalServerError:
            self.server.close()
            raise

    def close(self) -> None:
        super().close()
        self.server.close()


@functools.cache
def _private_server() -> tuple[Address, IO[bytes]]:
    """The cache keeps the lease open for the life of the process."""
    with tempfile.NamedTemporaryFile(prefix="respool-lease-") as name, tempfile.TemporaryFile() as log:
        lease = Path(name.name).open("rb")  # noqa: SIM115
        fcntl.flock(lease, fcntl.LOCK_SH)
        return _serve(["--ephemeral", "--lease", name.name], {}, log), lease


def _serve(arguments: Sequence[str], environment: Mapping[str, str], log: IO[bytes]) -> Address:
    key = secrets.token_urlsafe()  # other accounts on this machine can reach the port
    logged_before = log.tell()
    server = subprocess.Popen(
        [program(), "serve", "--port", "0", *arguments],
        env={**program_environment(), **environment, "RESPOOL_API_KEY": key},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=log,
        start_new_session=True,  # Ctrl-C in this terminal must not stop it for its other users
    )
    assert server.stdout is not None
    with server.stdout:
        first_line = server.stdout.readline().decode(errors="replace")
    if not first_line.startswith(_READY):
        status = server.wait()
        log.seek(logged_before)
        reason = log.read().decode(errors="replace").strip()
        raise LocalServerError(reason or f"the server ended with status {status}")
    threading.Thread(target=server.wait, name="respool-reaper", daemon=True).start()
    return Address(first_line.removeprefix(_READY).strip(), key)


def _key_from_environment() -> str:
    return os.environ.get("RESPOOL_API_KEY", "").strip()


def _create(folder: Path) -> None:
    if folder.is_dir():
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _opened(folder.parent) as parent:
        os.fsync(parent)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a fork on another thread may have copied it
        os.close(descriptor)


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Users join and leave one at a time."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _can_lock(file: Path, operation: int) -> bool:
    with _opened(file) as descriptor:
        try:
            fcntl.flock(descriptor, operation)
        except BlockingIOError:
            return False
    return True


def _has_shared_lock(file: Path) -> bool:
    """False also if the server has already taken the file for itself."""
    is_locked = not _can_lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return is_locked and _can_lock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
