"""A worker's life: it imports the project, serves until the server hangs up, and ends."""

import asyncio
import atexit
import ctypes
import gc
import os
import signal
import socket
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from respool.hosting.imports import ProjectError

_CHANNEL_FILE = 3
_PR_SET_PDEATHSIG = 1
_THREADS = 256  # one for each run that it may be given, since a node that is not async takes one
_ALLOCATIONS_PER_COLLECTION = 20_000  # many runs at once keep more alive than Python's 700 expects


def main(folder: Path) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # A supervisor may signal every process of the service, and it is the server that drains.
    signal.signal(signal.SIGTERM, lambda *_: None)
    link = socket.socket(fileno=_CHANNEL_FILE)
    link.set_inheritable(False)
    os.register_at_fork(after_in_child=link.close)  # or the server would not notice this process's death
    os.chdir(folder)
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    asyncio.set_event_loop(loop)

    try:
        from respool.hosting.channel import Channel
        from respool.hosting.loopback import offer_own_server
        from respool.hosting.project import Project
        from respool.hosting.worker import Worker
    except ImportError as error:
        sys.exit(f"{sys.executable} lacks LangGraph ({error}); give the project's interpreter with --python")

    channel = Channel(link, loop)
    offer_own_server(channel)
    try:
        worker = Worker(Project.load(folder), channel)
    except ProjectError as error:
        return channel.post("failed", body=str(error).encode())
    except (Exception, SystemExit):
        return channel.post("failed", body=f"the project does not load:\n{traceback.format_exc()}".encode())
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        loop.run_until_complete(worker.serve())
    finally:
        # Tracers send what they have left. A node that is stuck in a thread is not waited for.
        atexit._run_exitfuncs()
        os._exit(0)
