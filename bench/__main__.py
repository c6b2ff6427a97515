"""Runs the benchmarks and prints one table. Only a broken run fails; a missed target is reported."""

import argparse
import platform
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from bench import (
    auth,
    console,
    crowd,
    debugging,
    extraction,
    facts,
    fan_out,
    file_size,
    generator,
    growth,
    hosted,
    limits,
    long_thread,
    loop,
    machine,
    many_threads,
    million,
    one_client,
    open_streams,
    overload,
    saver,
    store,
    streaming,
    throughput,
    vectors,
    waiting_runs,
)
from bench.cluster import faults as cluster_faults
from bench.cluster import speed as cluster_speed
from bench.cluster import takeover as cluster_takeover
from bench.doors import timing as doors
from bench.plan import Plan
from bench.report import Row, table
from tools import postgres
from tools.servers import respool_binary

BENCHMARKS: dict[str, Callable[[Plan], list[Row]]] = {
    "throughput": throughput.run,
    "one_client": one_client.run,
    "auth": auth.run,
    "streaming": streaming.run,
    "long_thread": long_thread.run,
    "file_size": file_size.run,
    "many_threads": many_threads.run,
    "loop": loop.run,
    "fan_out": fan_out.run,
    "waiting_runs": waiting_runs.run,
    "open_streams": open_streams.run,
    "crowd": crowd.run,
    "generator": generator.run,
    "limits": limits.run,
    "growth": growth.run,
    "doors": doors.run,
    "overload": overload.run,
    "million": million.run,
    "cluster": cluster_speed.run,
    "cluster_faults": cluster_faults.run,
    "cluster_takeover": cluster_takeover.run,
    "saver": saver.run,
    "saver_long": saver.run_long,
    "hosted": hosted.run,
    "replay": debugging.replay,
    "history": debugging.history,
    "find_run": debugging.find_run,
    "console": console.run,
    "store": store.run,
    "vectors": vectors.run,
    "facts": facts.run,
    "extraction": extraction.run,
}
PEER_PACKAGES = [
    "langgraph",
    "langgraph-checkpoint-postgres",
    "langgraph-checkpoint-sqlite",
    "mem0ai",
    "psycopg",
    "trustcall",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the work, once")
    parser.add_argument("--repeats", type=int, default=5, help="of each measurement, at most (%(default)s)")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    # Not /tmp, which is often in memory, where a sync costs nothing.
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="the disk to use (%(default)s)")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    return arguments


def versions() -> str:
    respool = subprocess.check_output([respool_binary(), "--version"], text=True).split()[-1]
    peer = ", ".join(f"{package} {version(package)}" for package in PEER_PACKAGES)
    return f"Respool {respool}; {peer}, Python {platform.python_version()}, PostgreSQL {postgres.version()}"


def run_all(plan: Plan, names: list[str]) -> tuple[list[Row], list[str]]:
    """The rows of the benchmarks that ran, and the names of those that broke."""
    rows, broken = [], []
    for name in names:
        print(f"Measuring {name}", end="", file=sys.stderr, flush=True)
        started = time.monotonic()
        try:
            rows += BENCHMARKS[name](plan)
        except Exception:
            traceback.print_exc()
            broken.append(name)
        print(f": {time.monotonic() - started:.0f} s", file=sys.stderr)
    return rows, broken


def main() -> None:
    arguments = parse_arguments()
    # Unwinding stops the servers and removes their data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Ten thousand waiting runs hold two sockets each.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print(versions(), machine.describe(arguments.folder), "", sep="\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="respool-bench-", dir=arguments.folder.resolve()) as name:
        folder = Path(name)
        folder.chmod(0o711)  # PostgreSQL may run under its own account
        plan = Plan(folder, arguments.quick, 1 if arguments.quick else max(1, arguments.repeats))
        rows, broken = run_all(plan, arguments.only or list(BENCHMARKS))
    print(table(rows))
    if arguments.quick:
        print("\nThis was a quick run. The targets are set for the full sizes.")
    if broken:
        sys.exit(f"Broken: {', '.join(broken)}")


if __name__ == "__main__":
    main()
