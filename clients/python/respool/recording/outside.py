"""Stops a replayed step that reaches for anything which recording does not see."""

import functools
import sys
from collections.abc import Iterable
from types import FrameType
from typing import NoReturn

from langgraph.store.base import BaseStore, Op

from respool.recording.calls import Task, playback
from respool.recording.playback import StepPlayback

_OUTSIDE = {
    "socket.connect": "opens a network connection",
    "socket.getaddrinfo": "looks up a host",
    "socket.sendto": "sends to the network",
    "subprocess.Popen": "starts a program",
    "os.system": "starts a program",
}
_OUR_CALLERS = ("respool.connection", "respool.local")


class UncapturedStore(BaseStore):
    """Stands for a store that is not Respool's, so that a replay cannot write to it."""

    def batch(self, ops: Iterable[Op]) -> NoReturn:
        _refuse("uses a store that is not a RespoolStore")

    async def abatch(self, ops: Iterable[Op]) -> NoReturn:
        self.batch(ops)


@functools.cache
def block_outside() -> None:
    """Python cannot remove the hook, so it acts only while a step is being replayed."""

    def hook(event: str, _: object) -> None:
        if event in _OUTSIDE and playback.get() and Task.current() and not _is_ours(sys._getframe()):
            _refuse(_OUTSIDE[event])

    sys.addaudithook(hook)


def _refuse(deed: str) -> NoReturn:
    player, task = playback.get(), Task.current()
    assert isinstance(player, StepPlayback)
    player.stop(f"not captured: {task.node if task else 'the graph'} {deed}, which recording does not see")


def _is_ours(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__") not in _OUR_CALLERS:
        frame = frame.f_back
    return frame is not None
