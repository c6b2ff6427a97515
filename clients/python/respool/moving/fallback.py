"""A saver's calls while it is moving in: each first copies the threads that it is about."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from respool.moving.report import CopyError
from respool.moving.threads import ThreadMover, migrate_threads
from respool.saving.calls import Calls, Listing, Steps
from respool.saving.recall import Recall
from respool.saving.values import Values


class CallsWithFallback(Calls):
    """Copying is yielded as a function, which an event loop leaves to a thread."""

    def __init__(self, values: Values, recall: Recall, mover: ThreadMover) -> None:
        super().__init__(values, recall)
        self._mover = mover

    def get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        named = config["configurable"]
        is_subgraphs_run = named.get("checkpoint_ns") and "__pregel_task_id" in named
        if not is_subgraphs_run:  # whose root graph has copied the thread
            yield partial(self._mover.touch, str(named["thread_id"]))
        return (yield from super().get_tuple(config))

    def find(
        self,
        config: RunnableConfig | None,
        filter: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> Steps[Listing]:
        thread = (config or {}).get("configurable", {}).get("thread_id")
        yield self._copy_all if thread is None else partial(self._mover.touch, str(thread))
        return (yield from super().find(config, filter, before, limit))

    def copy_thread(self, source: str, target: str) -> Steps[None]:
        yield partial(self._mover.touch, str(source))
        yield from super().copy_thread(source, target)

    def delete_thread(self, thread_id: str) -> Steps[None]:
        yield partial(self._mover.finish, str(thread_id))
        yield from super().delete_thread(thread_id)

    def prune(self, thread_ids: Sequence[str], strategy: str) -> Steps[None]:
        if strategy == "keep_latest" and not isinstance(thread_ids, str):
            for thread in thread_ids:
                yield partial(self._copy_for_good, str(thread))
        yield from super().prune(thread_ids, strategy)

    def delete_for_runs(self, run_ids: Sequence[str]) -> Steps[None]:
        for thread in (yield partial(self._mover.threads_of_runs, run_ids)):
            yield partial(self._copy_for_good, thread)
        yield from super().delete_for_runs(run_ids)

    def _copy_for_good(self, thread: str) -> None:
        self._mover.copy(thread)
        self._mover.finish(thread)

    def _copy_all(self) -> None:
        report = migrate_threads(self._mover.source, self._mover.target, follows_deletions=False)
        for thread, reason in report.failures.items():
            raise CopyError(f"thread {thread!r} could not be copied: {reason}")
