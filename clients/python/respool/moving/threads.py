"""Copies threads between any two savers, through their own methods. The source is only read."""

import copy
import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    EXCLUDED_METADATA_KEYS,
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from respool.moving.deletions import ThreadMarks, deletions_to_follow, mark_thread
from respool.moving.erased import was_erased
from respool.moving.progress import with_bar
from respool.moving.report import CopyError, Report
from respool.moving.tables import identity, select
from respool.moving.unopened import unopening
from respool.pending_writes import answers_by_task
from respool.saving.transcripts import with_messages
from respool.store import RespoolStore

Saver = BaseCheckpointSaver[Any]
# A task, and whether these are its special writes (errors, interrupts, answers), which replace earlier ones.
Group = tuple[str, bool]

# A task's writes may reach the source a few steps after their checkpoint, so those steps are looked at again.
_RECENT_CHECKPOINTS = 4
_REMEMBERED_THREADS = 100_000
# Items here name the threads that were deleted or pruned after their move, and must not be copied again.
_FINISHED = ("respool_moved", "threads")


class Place(NamedTuple):
    id: str  # first, since ids sort by time
    ns: str


class Outcome(Enum):
    COPIED = auto()
    UNCHANGED = auto()
    ERASED = auto()


def migrate_threads(
    source: Saver, target: Saver, *, progress: bool = False, follows_deletions: bool = True
) -> Report:
    """Brings every thread of `source` up to date in `target`. One that fails does not stop the rest."""
    report = Report()
    mover = ThreadMover(source, target)
    marks = _marks_of_copies(source, target) if follows_deletions else None
    threads = _thread_ids(source)
    if marks:
        _follow_deletions(marks, set(threads), target, report)
    for thread in with_bar(threads, "Threads") if progress else threads:
        try:
            outcome = mover.copy(thread)
            if marks and outcome is not Outcome.ERASED and (extent := _extent(source, thread)):
                marks.mark(thread, extent)
        except Exception as error:
            report.failures[thread] = f"{type(error).__name__}: {error}"
        else:
            report.copied += outcome is Outcome.COPIED
            report.unchanged += outcome is Outcome.UNCHANGED
            report.erased += outcome is Outcome.ERASED
    return report


def _marks_of_copies(source: Saver, target: Saver) -> ThreadMarks | None:
    notes = _notes_beside(target)
    name = notes and identity(source, "checkpoints")
    return ThreadMarks(notes, name) if notes and name else None


def _follow_deletions(marks: ThreadMarks, remaining: set[str], target: Saver, report: Report) -> None:
    gone = [each for each in marks.copies if each["thread_id"] not in remaining]
    for each in deletions_to_follow(marks.notes, marks.source, marks.copies, gone, report):
        thread = each["thread_id"]
        if _extent(target, thread) == marks.extents[thread]:
            target.delete_thread(thread)
            report.deleted += 1


def _extent(saver: Saver, thread: str) -> str:
    """It covers the thread's id, since a thread that is copied within Respool takes the mark along."""
    places = _places(saver, thread)
    return hashlib.sha256(ascii((thread, places)).encode()).hexdigest()[:16] if places else ""


class ThreadMover:
    """Any number of these may copy one thread at once, also while the target's copy is in use."""

    def __init__(self, source: Saver, target: Saver) -> None:
        serdes = unopening(source.serde), unopening(target.serde)
        if serdes[0] and serdes[1]:
            source, target = _with_serde(source, serdes[0]), _with_serde(target, serdes[1])
        self.source = source
        self.target = target
        self._notes = _notes_beside(target)
        self._seen: OrderedDict[str, object] = OrderedDict()

    def touch(self, thread: str) -> None:
        """Copies the thread, unless the source's newest checkpoint is as it was at the last touch."""
        newest = list(self.source.list(_config(thread), limit=1))
        sign = [
            (each.checkpoint["id"], len(each.pending_writes or ()), _answer_count(each)) for each in newest
        ]
        if not newest or self._seen.get(thread) == sign:
            return
        self.copy(thread)
        self._seen[thread] = sign
        if len(self._seen) > _REMEMBERED_THREADS:
            self._seen.popitem(last=False)

    def finish(self, thread: str) -> None:
        """Notes that what the source holds now is never to be copied, as the target is about to drop it."""
        if self._notes and (places := _places(self.source, thread)):
            self._notes.put(_FINISHED, thread, {"through": places[-1].id}, index=False)

    def threads_of_runs(self, run_ids: Iterable[str]) -> set[str]:
        found = (self.source.list(None, filter={"run_id": str(run)}) for run in run_ids)
        return {each.config["configurable"]["thread_id"] for of_run in found for each in of_run}

    def copy(self, thread: str) -> Outcome:
        """Gives the target what it lacks, oldest first, unless an erasure there has covered the thread."""
        places = _places(self.source, thread)
        if self._notes and (note := self._notes.get(_FINISHED, thread)):
            places = [place for place in places if place.id > note.value["through"]]
        held = len(places)
        while held and not self.target.get_tuple(_config(thread, places[held - 1])):
            held -= 1
        if held < len(places) and self._was_erased(thread):
            return Outcome.ERASED

        has_changed = self._copy_writes(
            thread, _still_written_to(places[:held]), is_behind=held < len(places)
        )
        earlier = set(places[:held])
        for place in places[held:]:
            if original := self._original(_config(thread, place)):  # unless it was deleted meanwhile
                self._copy_checkpoint(original)
                if (parent := Place(_parent_id(original) or "", place.ns)) in earlier:
                    self._copy_writes(thread, [parent], is_behind=False)  # a fork adds to its parent's
        if self._notes and places and not held:  # so that an erasure can say that it has an original
            mark_thread(self._notes, thread, moved_from=type(self.source).__name__)
        return Outcome.COPIED if has_changed or held < len(places) else Outcome.UNCHANGED

    def _was_erased(self, thread: str) -> bool:
        if not self._notes:
            return False
        return was_erased(self._notes.connection, thread, _owner(self.source, thread))

    def _copy_writes(self, thread: str, places: Iterable[Place], is_behind: bool) -> bool:
        """For checkpoints that the target has. Returns whether it lacked any of their writes."""
        configs = [_config(thread, place) for place in places]
        found = [(self._original(config), self.target.get_tuple(config)) for config in configs]
        pairs = [(original, present) for original, present in found if original]
        # Where both have a task's special writes, the side that has been given more answers has the newer.
        lead = sum(_answer_count(original) - _answer_count(present) for original, present in pairs if present)
        has_changed = False
        for original, present in pairs:
            if present is None:
                self._copy_checkpoint(original)
                has_changed = True
                continue
            is_newer, held = lead > 0 or (is_behind and lead == 0), _grouped(present)
            groups = [group for group in _grouped(original) if group not in held or (group[1] and is_newer)]
            self._put_writes(original, groups)
            # Also if nothing was missing, so that a bad copy goes on being reported.
            self._verify(original, self._read_back(original) if groups else present, groups)
            has_changed |= bool(groups)
        return has_changed

    def _copy_checkpoint(self, original: CheckpointTuple) -> None:
        groups = list(_grouped(original))
        self._put_writes(original, groups)  # first, so that whoever finds the checkpoint finds it whole
        thread, place = _address_of(original)
        config = _config(thread, Place(_parent_id(original) or "", place.ns))
        # LangGraph's savers copy `configurable` into metadata, keys and all. It goes back the way that it
        # came, so that a target that leaves out secrets can.
        given = {key: value for key, value in original.metadata.items() if _is_configured(key, value)}
        own: Any = {key: value for key, value in original.metadata.items() if key not in given}
        config["configurable"].update(given)
        self.target.put(config, original.checkpoint, own, original.checkpoint["channel_versions"])
        self._verify(original, self._read_back(original), groups)

    def _put_writes(self, original: CheckpointTuple, groups: Sequence[Group]) -> None:
        """Savers order writes by a task's path but do not give it back, so a made-up one keeps the order."""
        wanted, config = set(groups), _config(*_address_of(original))
        for position, (group, writes) in enumerate(_grouped(original).items()):
            if group in wanted:
                self.target.put_writes(config, writes, group[0], f"{position:08}")

    def _original(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved = self.source.get_tuple(config)
        return saved and with_messages(saved, self.source)

    def _read_back(self, original: CheckpointTuple) -> CheckpointTuple | None:
        return self.target.get_tuple(_config(*_address_of(original)))

    def _verify(
        self, original: CheckpointTuple, copied: CheckpointTuple | None, groups: Sequence[Group]
    ) -> None:
        if copied is None:
            raise CopyError(f"checkpoint {original.checkpoint['id']} cannot be read back")
        writes, copied_writes = _grouped(original), _grouped(copied)
        pairs: dict[str, tuple[Any, Any]] = {"parent": (_parent_id(original), _parent_id(copied))}
        for field, value in original.checkpoint.items():
            pairs[field] = (value, copied.checkpoint.get(field))
        # Savers leave out secrets and the like.
        for key in original.metadata.keys() & copied.metadata.keys() | {"source", "step"}:
            pairs[f"metadata {key}"] = (original.metadata.get(key), copied.metadata.get(key))
        for task, is_special in groups:
            if not is_special:  # the program that uses the target may have replaced those already
                pairs[f"writes of task {task}"] = (writes[task, False], copied_writes.get((task, False)))
        for part, (expected, actual) in pairs.items():
            if not self._same(expected, actual):
                raise CopyError(f"checkpoint {original.checkpoint['id']} reads back with other {part}")

    def _same(self, expected: Any, actual: Any) -> bool:
        """NaN, arrays and plain objects do not equal their own copies, so those are compared as bytes."""
        try:
            if expected == actual:
                return True
        except ValueError:
            pass
        if isinstance(expected, dict) and isinstance(actual, dict):
            return expected.keys() == actual.keys() and all(
                self._same(expected[k], actual[k]) for k in expected
            )
        serde = getattr(self.source.serde, "serde", self.source.serde)  # no two encryptions are alike
        return bool(serde.dumps_typed(expected) == serde.dumps_typed(actual))


def _owner(saver: Saver, thread: str) -> str | None:
    """The first user whom its checkpoints name, as the server would take it from their copies."""
    for place in _places(saver, thread):
        saved = saver.get_tuple(_config(thread, place))
        user = saved.metadata.get("user_id") if saved else None
        if user not in (None, ""):
            return str(user)
    return None


def _still_written_to(places: Sequence[Place]) -> list[Place]:
    """Of a thread that ends with `places`: the last few, and where each graph that is under way stands."""
    heads = {place.ns: place for place in places}
    under_way = (place for place in heads.values() if place >= heads.get("", place))
    return sorted({*under_way, *places[-_RECENT_CHECKPOINTS:]})


def _grouped(checkpoint: CheckpointTuple) -> dict[Group, list[tuple[str, Any]]]:
    groups: dict[Group, list[tuple[str, Any]]] = {}
    for task, channel, value in checkpoint.pending_writes or ():
        groups.setdefault((task, channel in WRITES_IDX_MAP), []).append((channel, value))
    return groups


def _answer_count(checkpoint: CheckpointTuple) -> int:
    return sum(len(answers) for _, answers in answers_by_task(checkpoint))


def _is_configured(key: str, value: object) -> bool:
    is_langgraphs = key in ("source", "run_id") or key in EXCLUDED_METADATA_KEYS or key.startswith("__")
    return isinstance(value, str) and not is_langgraphs


def _address_of(checkpoint: CheckpointTuple) -> tuple[str, Place]:
    named = checkpoint.config["configurable"]
    return named["thread_id"], Place(named["checkpoint_id"], named["checkpoint_ns"])


def _parent_id(checkpoint: CheckpointTuple) -> str | None:
    return checkpoint.parent_config["configurable"]["checkpoint_id"] if checkpoint.parent_config else None


def _config(thread: str, place: Place | None = None) -> RunnableConfig:
    if place is None:
        return {"configurable": {"thread_id": thread}}
    named = {"checkpoint_id": place.id} if place.id else {}
    return {"configurable": {"thread_id": thread, "checkpoint_ns": place.ns, **named}}


# The SQL savers' `list` would hold every value that it lists in memory at once.


def _thread_ids(saver: Saver) -> Sequence[str]:
    if (rows := select(saver, "SELECT DISTINCT thread_id FROM checkpoints")) is not None:
        return [thread for (thread,) in rows]
    return list(dict.fromkeys(each.config["configurable"]["thread_id"] for each in saver.list(None)))


def _places(saver: Saver, thread: str) -> list[Place]:
    rows = select(saver, "SELECT checkpoint_id, checkpoint_ns FROM checkpoints WHERE thread_id = ?", [thread])
    if rows is None:
        listed = (each.config["configurable"] for each in saver.list(_config(thread)))
        rows = [(each["checkpoint_id"], each["checkpoint_ns"]) for each in listed]
    return sorted(Place(*row) for row in rows)


def _with_serde(saver: Saver, serde: SerializerProtocol) -> Saver:
    from respool.saver import RespoolSaver  # it imports this module

    # A copy would share what it remembers, in the other serializer's form.
    if isinstance(saver, RespoolSaver):
        return RespoolSaver(saver.connection, serde=serde)
    changed = copy.copy(saver)
    changed.serde = serde
    return changed


def _notes_beside(saver: Saver) -> RespoolStore | None:
    from respool.saver import RespoolSaver  # it imports this module

    return RespoolStore(saver.connection) if isinstance(saver, RespoolSaver) else None
