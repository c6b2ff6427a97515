"""A project's own code: its graphs, auth handlers and embedding model. The server has read its settings."""

import json
import math
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Self

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.store.base import ensure_embeddings

from respool.hosting.imports import Importer
from respool.saving.serializer import ExactSerializer

Handler = Callable[[dict[str, Any]], Awaitable[Any]]


class Project:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        """`settings` are as cli/project/project.cpp writes them."""
        self._settings = settings
        importer = Importer(folder, [Path(each) for each in settings["dependencies"]])
        self.graphs = {name: importer.find(graph["path"]) for name, graph in settings["graphs"].items()}
        self.serializer = _serializer(settings["serde"]) if settings["serde"] else None
        # What the server may ask of the project, besides its graphs.
        self.handlers: dict[str, Handler] = {}
        if path := settings.get("auth"):
            from respool.hosting.auth import Judge  # the SDK is slow to import, and few projects need it

            self.handlers["authorize"] = Judge(importer.find(path), path).authorize
        if index := settings.get("index"):
            embed = index["embed"]
            model = importer.find(embed) if ".py:" in embed else embed
            self.handlers["embed"] = _embedding_handler(model, index["dims"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, json.loads(os.environ.pop("RESPOOL_PROJECT")))

    def describe(self) -> dict[str, Any]:
        graphs = self._settings["graphs"]
        return {"graphs": {name: {"description": graph.get("description")} for name, graph in graphs.items()}}

    def store_options(self) -> dict[str, Any]:
        """There is no index here: the server has items embedded, whichever door they came through."""
        return {"ttl": self._settings["store_ttl"]}


def _serializer(options: dict[str, Any]) -> SerializerProtocol:
    def modules(given: Any) -> Any:
        return [tuple(parts) for parts in given] if isinstance(given, list) else given or None

    lists = {name: modules(given) for name, given in options.items() if name.startswith("allowed_")}
    serializer = ExactSerializer(pickle_fallback=bool(options.get("pickle_fallback")), **lists)
    return serializer.with_msgpack_allowlist([("builtins", "int")])


def _embedding_handler(given: Any, dimensions: int) -> Handler:
    model = ensure_embeddings(given)

    async def embed(body: dict[str, Any]) -> list[list[float]]:
        vectors = [list(map(float, vector)) for vector in await model.aembed_documents(body["texts"])]
        if len(vectors) != len(body["texts"]) or not all(math.isfinite(sum(vector)) for vector in vectors):
            raise ValueError("the model must give one vector of finite numbers for each text")
        if wrong := [len(vector) for vector in vectors if len(vector) != dimensions]:
            raise ValueError(f'"store.index.dims" is {dimensions}, but the model gave {wrong[0]} numbers')
        return vectors

    return embed
