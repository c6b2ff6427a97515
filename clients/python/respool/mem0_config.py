"""Reads the Mem0 library's configuration. Each key is honoured or refused by name."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from respool.connection import Connection
from respool.local import LocalConnection, Settings

_OPENAI = "https://api.openai.com/v1"


class _Provider(NamedTuple):
    """A service that speaks OpenAI's protocol, with Mem0's defaults for it."""

    url: str
    url_variable: str = ""
    key_variable: str = ""
    chat_model: str = ""
    embedding_model: str = ""


_PROVIDERS = {
    "openai": _Provider(_OPENAI, "OPENAI_BASE_URL", "OPENAI_API_KEY", "gpt-5-mini", "text-embedding-3-small"),
    "deepseek": _Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_BASE", "DEEPSEEK_API_KEY", "deepseek-chat"
    ),
    "ollama": _Provider("http://localhost:11434", "", "", "llama3.1:70b", "nomic-embed-text"),
    "lmstudio": _Provider("http://localhost:1234/v1"),
    "vllm": _Provider("http://localhost:8000/v1", "VLLM_BASE_URL", "VLLM_API_KEY"),
    "groq": _Provider("https://api.groq.com/openai/v1", "", "GROQ_API_KEY", "llama-3.3-70b-versatile"),
    "together": _Provider("https://api.together.xyz/v1", "", "TOGETHER_API_KEY"),
    "xai": _Provider("https://api.x.ai/v1", "XAI_API_BASE", "XAI_API_KEY"),
}
_BODY_FIELDS = ("temperature", "max_tokens", "top_p", "reasoning_effort")
_PROMPTS = (
    "custom_prompt",
    "custom_fact_extraction_prompt",
    "custom_update_memory_prompt",
    "custom_instructions",
)


class _Table:
    """Hands out each key once, so that those left over can be named."""

    def __init__(self, given: Mapping[str, Any] | None, path: str = "") -> None:
        if not isinstance(given, Mapping | None):
            raise ValueError(f"the config's {path.rstrip('.') or 'top level'} must be a dict")
        self._left = {key: value for key, value in (given or {}).items() if value is not None}
        self.is_given = bool(self._left)
        self.path = path

    def take(self, *keys: str) -> Any:
        """The value of the first that is there."""
        values = [self._left.pop(key) for key in keys if key in self._left]
        return values[0] if values else None

    def child(self, key: str) -> "_Table":
        return _Table(self.take(key), f"{self.path}{key}.")

    def refuse_rest(self, why: str = "") -> None:
        if self._left:
            names = ", ".join(self.path + key for key in self._left)
            raise ValueError(f"Respool cannot honour {names} in the config{why and ': ' + why}")


def read_config(given: Mapping[str, Any] | None) -> tuple[Connection, dict[str, Any]]:
    """The server that the config asks for, and the options that go with each `add`."""
    config = _Table(given)
    if config.take("version") not in (None, "v1.1"):
        raise ValueError('Respool answers in the shapes of "version": "v1.1" only')
    config.take("history_db_path")  # history is kept with the memories
    options = {name: prompt for name in _PROMPTS if (prompt := config.take(name))}
    if (graph := config.child("graph_store")).is_given:
        options |= {"enable_graph": True, "custom_graph_prompt": graph.take("custom_prompt")}
        graph.take("provider")
        if graph.take("config"):
            warnings.warn(
                "graph_store.config is not used: relations are kept with the memories", stacklevel=3
            )
        graph.refuse_rest()

    store, llm, embedder = (config.child(key) for key in ("vector_store", "llm", "embedder"))
    config.refuse_rest()
    place = store.child("config")
    is_remote = store.take("provider") == "respool"
    store.refuse_rest()
    url = place.take("url") if is_remote else None if place.is_given else os.environ.get("RESPOOL_URL")
    if not url:
        return LocalConnection(_folder(place), _settings(llm, embedder)), options
    connection = Connection(url, api_key=place.take("api_key"))
    place.refuse_rest()
    for table in (llm, embedder):
        table.refuse_rest(f"the server at {url} has its own settings")
    return connection, options


def _folder(place: _Table) -> Path:
    home = os.environ.get("MEM0_DIR") or Path.home() / ".mem0"
    path = Path(place.take("path") or Path(home, "respool")).expanduser()
    collection = place.take("collection_name") or "mem0"
    place.take("embedding_model_dims", "on_disk")  # lengths are learnt from the model, and all is on disk
    place.refuse_rest('name a folder with "path", or a server with the provider "respool" and its "url"')
    if "/" in collection or collection in (".", ".."):
        raise ValueError(f"{place.path}collection_name names a folder, so it cannot be {collection!r}")
    folder = path / collection
    if not folder.exists() and any((path / name).exists() for name in ("chroma.sqlite3", "meta.json")):
        warnings.warn(
            f"{path} holds the Mem0 library's own data, which Respool does not read; "
            "pass its get_all() to import_memories()",
            stacklevel=4,
        )
    return folder


def _settings(llm: _Table, embedder: _Table) -> Settings:
    keys: dict[str, str] = {}
    provider, fields, model = _service(llm, "RESPOOL_LLM_KEY", keys)
    named = fields.take("model") or (None if llm.is_given else os.environ.get("RESPOOL_MODEL"))
    model["model"] = _model_name(fields, named or provider.chat_model)
    model["extra_body"] = {name: value for name in _BODY_FIELDS if (value := fields.take(name)) is not None}
    fields.refuse_rest()
    file: dict[str, Any] = {"models": {"default": model}}

    # Mem0's default is OpenAI's embedder, which other services at that protocol mostly lack.
    if embedder.is_given or (model["base_url"] == _OPENAI and os.environ.get("OPENAI_API_KEY")):
        provider, fields, service = _service(embedder, "RESPOOL_EMBEDDER_KEY", keys)
        service["model"] = _model_name(fields, fields.take("model") or provider.embedding_model)
        if dimensions := fields.take("embedding_dims"):
            service["dimensions"] = dimensions
        fields.refuse_rest()
        file["embedder"] = service
    return Settings(file, keys)


def _service(table: _Table, variable: str, keys: dict[str, str]) -> tuple[_Provider, _Table, dict[str, Any]]:
    """Where a service is. Its key goes into `keys` under `variable`, so that no file holds it."""
    name = table.take("provider") or "openai"
    if name not in _PROVIDERS:
        raise ValueError(
            f"Respool cannot honour {table.path}provider {name!r}; it has {', '.join(_PROVIDERS)}. "
            'Any service with OpenAI\'s protocol works as "openai" with its "openai_base_url"'
        )
    provider, fields = _PROVIDERS[name], table.child("config")
    table.refuse_rest()
    url = fields.take(f"{name}_base_url") or os.environ.get(provider.url_variable, "").strip() or provider.url
    if key := fields.take("api_key") or os.environ.get(provider.key_variable, "").strip():
        keys[variable] = key
    base_url = url.rstrip("/") + ("/v1" if name == "ollama" else "")
    return provider, fields, {"base_url": base_url, "api_key_env": variable if key else ""}


def _model_name(fields: _Table, name: str) -> str:
    if not name:
        raise ValueError(f"the config needs {fields.path}model")
    return name
