"""Moving all that a saver or a store holds."""

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from respool.moving.items import migrate_items
from respool.moving.report import Report
from respool.moving.threads import Saver, migrate_threads


def migrate(source: Saver | BaseStore, target: Saver | BaseStore, *, progress: bool = False) -> Report:
    """Copies what `target` lacks from `source`, which is only read. Look at the report's `failures`."""
    if isinstance(source, BaseCheckpointSaver) and isinstance(target, BaseCheckpointSaver):
        return migrate_threads(source, target, progress=progress)
    if isinstance(source, BaseStore) and isinstance(target, BaseStore):
        return migrate_items(source, target, progress=progress)
    raise TypeError("migrate takes two savers or two stores")
