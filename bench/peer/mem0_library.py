"""The mem0ai library as `pip install mem0ai` gives it: its local Qdrant, with no spaCy or fastembed."""

import hashlib
import logging
import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

DIMENSIONS = 384


def open_library(folder: Path, service_url: str, model: dict[str, Any] | None = None) -> Any:
    """A `Memory` whose embedder is at `service_url`, as its model is unless `model` sets up another."""
    folder.mkdir(exist_ok=True)
    os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=str(folder))  # read when it is imported
    from mem0 import Memory  # type: ignore[import-untyped,unused-ignore]

    # It warns of its missing extras at every call, and Qdrant of a large local collection.
    logging.getLogger("mem0").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", message="Local mode is not recommended")
    service = {"model": "simulated", "openai_base_url": service_url, "api_key": "simulated"}
    vectors = {"path": str(folder / "vectors"), "embedding_model_dims": DIMENSIONS}
    config = {
        "llm": {"provider": "openai", "config": model or service},
        "embedder": {"provider": "openai", "config": service},
        "vector_store": {"provider": "qdrant", "config": vectors},
        "history_db_path": str(folder / "history.db"),
    }
    return Memory.from_config(config)


@contextmanager
def unsynced(memory: Any) -> Iterator[None]:
    """For set-up that is not timed. The library syncs twice for each memory, and has no setting for it."""
    points = memory.vector_store.client._client.collections[memory.collection_name].storage.storage
    databases = [points, memory.db.connection]
    usual = [database.execute("PRAGMA synchronous").fetchone()[0] for database in databases]
    for database in databases:
        database.execute("PRAGMA synchronous = OFF")
    yield
    for database, level in zip(databases, usual, strict=True):
        database.execute(f"PRAGMA synchronous = {level}")


def fill(memory: Any, user: str, texts: Sequence[str], vectors: Sequence[Sequence[float]]) -> None:
    """Stores what its adds would, which would take minutes a user."""
    now = datetime.now(UTC).isoformat()
    shared = {"user_id": user, "created_at": now, "updated_at": now}
    payloads = [
        {**shared, "data": text, "text_lemmatized": text, "hash": hashlib.md5(text.encode()).hexdigest()}
        for text in texts
    ]
    with unsynced(memory):
        memory.vector_store.insert(vectors, payloads, [str(uuid.uuid4()) for _ in texts])
