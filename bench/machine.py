"""Facts from the operating system: the hardware, and what a process or a folder uses."""

import ctypes
import os
import platform
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

MEGABYTE = 1e6


def describe(folder: Path) -> str:
    """The processor, memory and kernel, the file system of `folder`, and how busy the machine is."""
    processor = _proc_fields("cpuinfo").get("model name", platform.machine())
    memory = _bytes(_proc_fields("meminfo")["MemTotal"]) / 2**30
    mounts = subprocess.check_output(["findmnt", "-no", "FSTYPE", "--target", folder], text=True)
    return (
        f"{processor}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, Linux {platform.release()}, "
        f"data on {mounts.split()[-1]}; load average {os.getloadavg()[0]:.1f} at the start"
    )


def heap_megabytes(pid: int) -> float:
    """Resident anonymous memory. It leaves out mapped files, which the kernel can take back."""
    return _bytes(_proc_fields(f"{pid}/status")["RssAnon"]) / MEGABYTE


def peak_megabytes(pid: int) -> float:
    """The most that has been resident at once, mapped files included, as a cgroup would count it."""
    return _bytes(_proc_fields(f"{pid}/status")["VmHWM"]) / MEGABYTE


def thread_count(pid: int) -> int:
    return int(_proc_fields(f"{pid}/status")["Threads"])


def cpu_seconds(pid: int) -> float:
    # /proc counts in hundredths of a second, which is too coarse for a short run.
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def folder_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE


@contextmanager
def sampling(probe: Callable[[], float]) -> Iterator[list[float]]:
    """Calls `probe` ten times a second while the block runs, and gives the list of what it returned."""
    samples = [probe()]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.1):
            samples.append(probe())

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield samples
        finally:
            finished.set()
        watcher.result()


def _proc_fields(name: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in Path("/proc", name).read_text().splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _bytes(kilobytes: str) -> int:
    return int(kilobytes.removesuffix(" kB")) * 1024


@contextmanager
def on_core(index: int) -> Iterator[None]:
    """Keeps the programs that are started meanwhile to one core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(allowed)[index]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
