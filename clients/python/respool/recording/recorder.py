"""Wraps the methods through which LangChain and this package call the outside."""

import functools
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.errors import GraphBubbleUp

from respool.errors import RespoolError
from respool.memory import AsyncMemory, Memory
from respool.recording.calls import Json, Task, playback
from respool.recording.seams import MemorySeam, ModelSeam, Seam, StoreSeam, ToolSeam
from respool.saver import RespoolSaver
from respool.store import RespoolStore

_log = logging.getLogger("respool")
_is_on = False
# The kind of the call that this code runs within, such as a tool that asks a model.
_within: ContextVar[str | None] = ContextVar("respool_within", default=None)


def record(on: bool = True) -> None:
    """From now on, graphs with a RespoolSaver record their model, tool, store and memory calls."""
    global _is_on
    wrap_methods()
    _is_on = on


def calls_path(thread: str) -> str:
    return f"/respool/threads/{quote(str(thread), safe='')}/calls"


@functools.cache
def wrap_methods() -> None:
    methods: list[tuple[type, str, Callable[..., Any], Callable[..., Seam]]] = [
        (BaseChatModel, "_generate_with_cache", _plain_method, ModelSeam),
        (BaseChatModel, "_agenerate_with_cache", _async_method, ModelSeam),
        (BaseChatModel, "stream", _stream_method, _streaming_seam),
        (BaseChatModel, "astream", _async_stream_method, _streaming_seam),
        (BaseTool, "run", _plain_method, ToolSeam),
        (BaseTool, "arun", _async_method, ToolSeam),
        (RespoolStore, "_replies_to", _plain_method, StoreSeam),
        (RespoolStore, "_areplies_to", _async_method, StoreSeam),
        (Memory, "_send", _plain_method, MemorySeam),
        (AsyncMemory, "_send", _async_method, MemorySeam),
    ]
    for owner, name, wrap, seam in methods:
        original = getattr(owner, name)
        setattr(owner, name, functools.wraps(original)(wrap(original, seam)))


class _Recording:
    """One call on its way. It is saved only if it has had an outcome."""

    def __init__(self, task: Task, seam: Seam) -> None:
        self._task = task
        self._seam = seam
        self._outer = _within.get()
        self._started = time.perf_counter()
        self._body: Json | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _within.set(self._seam.call.kind)
        try:
            yield
        except GraphBubbleUp:  # a pause is no outcome
            raise
        except Exception as error:
            with _logged():
                self._end({"error": f"{type(error).__module__}.{type(error).__qualname__}: {error}"})
            raise
        finally:
            _within.reset(token)

    def succeeded(self, result: Any) -> None:
        if self._body is None:  # a stream may have failed after its first chunks
            with _logged():
                self._end({"result": self._seam.keep(result)})

    def _end(self, outcome: Json) -> None:
        task = self._task
        ns, checkpoint = task.checkpoint
        place = {"checkpoint_ns": ns, "checkpoint_id": checkpoint, "task_id": task.id}
        for_replay = {
            "id": secrets.token_hex(4),  # tells a second such call from the same one sent again
            "attempt": task.attempt,
            "is_nested": self._outer is not None,
            "has_context": task.context is not None,
        }
        notes = {
            "node": task.node,
            "ms": round(1000 * (time.perf_counter() - self._started)),
            "replay": for_replay,
        }
        self._body = {**place, **vars(self._seam.call), **outcome, **task.private_values(), "notes": notes}
        self._body["incarnation"] = self._saver().incarnation_seen_by(task.config, checkpoint)

    def save(self) -> None:
        if self._body:
            with _logged():
                self._saver().connection.request("POST", self._path(), self._body)

    async def asave(self) -> None:
        if self._body:
            with _logged():
                await self._saver().connection.arequest("POST", self._path(), self._body)

    def _path(self) -> str:
        return calls_path(self._task.config["thread_id"])

    def _saver(self) -> RespoolSaver:
        saver: RespoolSaver = self._task.config["__pregel_checkpointer"]
        return saver


@contextmanager
def _logged() -> Iterator[None]:
    """The caller has its result, and may have paid for it, so a failure to record it is only logged."""
    try:
        yield
    except (RespoolError, ValueError) as error:  # JSON has no form for a value that contains itself
        _log.warning("a call was not recorded: %s", error)


def _watched_task(is_model: bool) -> Task | None:
    """The task that is making a call, if the call is to be recorded or answered from the record."""
    if not (_is_on or playback.get()) or (is_model and _within.get() == "model"):  # one model wraps another
        return None
    task = Task.current()
    if task is None or playback.get():
        return task
    saver = task.config.get("__pregel_checkpointer")
    if isinstance(saver, RespoolSaver) and isinstance(saver.serde, EncryptedSerializer):
        raise ValueError("respool.record() would store in plain text what this saver's serializer encrypts")
    return task if isinstance(saver, RespoolSaver) else None


def _plain_method(original: Callable[..., Any], make_seam: Callable[..., Seam]) -> Callable[..., Any]:
    def method(*args: Any, **kwargs: Any) -> Any:
        if not (task := _watched_task(is_model=make_seam is ModelSeam)):
            return original(*args, **kwargs)
        seam = make_seam(*args, **kwargs)
        if player := playback.get():
            return seam.restore(player.answer(task, seam.call), player)
        recording = _Recording(task, seam)
        try:
            with recording.running():
                result = original(*args, **kwargs)
            recording.succeeded(result)
            return result
        finally:
            recording.save()

    return method


def _async_method(original: Callable[..., Any], make_seam: Callable[..., Seam]) -> Callable[..., Any]:
    async def method(*args: Any, **kwargs: Any) -> Any:
        if not (task := _watched_task(is_model=make_seam is ModelSeam)):
            return await original(*args, **kwargs)
        seam = make_seam(*args, **kwargs)
        if player := playback.get():
            return seam.restore(player.answer(task, seam.call), player)
        recording = _Recording(task, seam)
        try:
            with recording.running():
                result = await original(*args, **kwargs)
            recording.succeeded(result)
            return result
        finally:
            await recording.asave()

    return method


def _streaming_seam(model: BaseChatModel, input: Any, config: object = None, **options: Any) -> Seam:
    return ModelSeam(model, model._convert_input(input).to_messages(), **options)


def _joined(chunks: list[Any]) -> ChatResult:
    whole = chunks[0] + chunks[1:] if chunks[1:] else chunks[0]
    return ChatResult(generations=[ChatGeneration(message=message_chunk_to_message(whole))])


def _as_chunk(kept: Json) -> AIMessageChunk:
    return AIMessageChunk(**{**kept, "type": "AIMessageChunk", "chunk_position": "last"})


def _stream_method(original: Callable[..., Any], make_seam: Callable[..., Seam]) -> Callable[..., Any]:
    def method(*args: Any, **kwargs: Any) -> Iterator[Any]:
        if not (task := _watched_task(is_model=True)):
            yield from original(*args, **kwargs)
            return
        seam = make_seam(*args, **kwargs)
        if player := playback.get():
            yield _as_chunk(player.answer(task, seam.call))
            return
        recording, stream, chunks = _Recording(task, seam), original(*args, **kwargs), []
        try:
            while True:
                with recording.running():
                    chunk = next(stream, None)
                if chunk is None:
                    break
                chunks.append(chunk)
                yield chunk
        finally:
            stream.close()
            if chunks:  # also if the reader stopped early
                recording.succeeded(_joined(chunks))
            recording.save()

    return method


def _async_stream_method(original: Callable[..., Any], make_seam: Callable[..., Seam]) -> Callable[..., Any]:
    async def method(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        if not (task := _watched_task(is_model=True)):
            async for chunk in original(*args, **kwargs):
                yield chunk
            return
        seam = make_seam(*args, **kwargs)
        if player := playback.get():
            yield _as_chunk(player.answer(task, seam.call))
            return
        recording, stream, chunks = _Recording(task, seam), original(*args, **kwargs), []
        try:
            while True:
                with recording.running():
                    chunk = await anext(stream, None)
                if chunk is None:
                    break
                chunks.append(chunk)
                yield chunk
        finally:
            await stream.aclose()
            if chunks:
                recording.succeeded(_joined(chunks))
            await recording.asave()

    return method
