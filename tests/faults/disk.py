"""A disk that fills up and loses power, for a server that is started with its `env`.

A killed process leaves its writes in the kernel's cache, so even a server that never syncs survives kill -9.
Here faulty_disk.cpp notes what each unsynced write replaced, and a power cut puts some of that back.
"""

import ctypes
import mmap
import random
from collections import defaultdict
from pathlib import Path

from tools.servers import build_folder

SECTOR = 512


class Controls(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("calls_until_cut", "free_bytes", "is_quota", "never_syncs", "fails_synced_writes")
    ]


class Disk:
    def __init__(self, own: Path, data: Path) -> None:
        self.own = own
        self.data = data
        own.mkdir()
        (own / "trace").touch()
        (own / "controls").write_bytes(bytes(Controls(calls_until_cut=-1, free_bytes=-1)))
        with (own / "controls").open("r+b") as file:
            self.controls = Controls.from_buffer(mmap.mmap(file.fileno(), 0))

    @property
    def env(self) -> dict[str, str]:
        library = build_folder() / "tests" / "libfaulty_disk.so"
        assert library.exists(), "run ./dev build"
        return {"LD_PRELOAD": str(library), "FAULTY_DISK": str(self.own)}

    def leave_free(self, size: int, *, as_quota: bool = False) -> None:
        self.controls.is_quota = as_quota
        self.controls.free_bytes = size

    def make_room(self) -> None:
        self.controls.free_bytes = -1

    def cut_power_after(self, calls: int) -> None:
        """The server dies at that write, sync or rename from now."""
        self.controls.calls_until_cut = calls

    @property
    def has_cut_power(self) -> bool:
        return self.controls.calls_until_cut <= 0

    def lose_unsynced(self, share: float, chance: random.Random) -> int:
        """Undoes about that share of the unsynced sectors and renames, and returns how many."""
        writes, renames = self._read_trace()
        files = [*self.data.iterdir(), *self.own.glob("replaced-*")]
        lost = sum(_undo_writes(file, writes.pop(file.stat().st_ino, []), share, chance) for file in files)
        while renames and chance.random() < share:
            kept, source, target = renames.pop()
            if not (self.own / kept).samefile(self.data / target):
                (self.data / target).rename(self.data / source)
                (self.own / kept).rename(self.data / target)
                lost += 1
        self.forget_trace()
        return lost

    def forget_trace(self) -> None:
        """As if all had been synced."""
        (self.own / "trace").write_bytes(b"")
        for kept in self.own.glob("replaced-*"):
            kept.unlink()

    def _read_trace(self) -> tuple[dict[int, list[tuple[int, bytes]]], list[list[str]]]:
        """The unsynced writes of each inode with the bytes that they replaced, and the unsynced renames."""
        writes = defaultdict(list)
        renames = []
        with (self.own / "trace").open("rb") as trace:
            while (line := trace.readline()).endswith(b"\n"):
                match line.decode().split():
                    case ["write", inode, offset, size]:
                        writes[int(inode)].append((int(offset), trace.read(int(size))))
                    case ["sync", inode]:
                        writes[int(inode)].clear()
                    case ["rename", *names]:
                        renames.append(names)
                    case ["sync_folder", inode] if int(inode) == self.data.stat().st_ino:
                        renames.clear()
        return writes, renames


def _undo_writes(file: Path, writes: list[tuple[int, bytes]], share: float, chance: random.Random) -> int:
    """Newest first. A sector that keeps one write has all the earlier ones too."""
    kept = set()
    lost = 0
    with file.open("r+b") as out:
        for offset, old in reversed(writes):
            for sector in range(offset // SECTOR, (offset + len(old) + SECTOR - 1) // SECTOR):
                if sector in kept or chance.random() >= share:
                    kept.add(sector)
                    continue
                start = max(offset, sector * SECTOR)
                out.seek(start)
                out.write(old[start - offset : (sector + 1) * SECTOR - offset])
                lost += 1
    return lost
