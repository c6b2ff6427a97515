"""Reads the Mem0 library's configuration. Each key is honoured or refused by name."""

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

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
    "ollama": _Provider("http://localhost:11434", "OLLAMA_HOST", "", "llama3.1:70b", "nomic-embed-text"),
    "lmstudio": _Provider("http://localhost:1234/v1"),
    "vllm": _Provider("http://localhost:8000/v1", "VLLM_BASE_URL", "VLLM_API_KEY"),
    "groq": _Provider("https://api.groq.com/openai/v1", "", "GROQ_API_KEY", "llama-3.3-70b-versatile"),
    "together": _Provider("https://api.together.xyz/v1", "", "TOGETHER_API_KEY"),
    "xai": _Provider("https://api.x.ai/v1", "XAI_API_BASE", "XAI_API_KEY"),
}
# The library takes these in place of OpenAI when their variable is set.
_OPENROUTER = _PROVIDERS["openai"]._replace(
    url="https://openrouter.ai/api/v1", url_variable="OPENROUTER_API_BASE", key_variable="OPENROUTER_API_KEY"
)
_OLD_OPENAI = _PROVIDERS["openai"]._replace(url_variable="OPENAI_API_BASE")
_REASONING_MODEL = re.compile(r"o[13]([-.].*)?|gpt-5(o.*)?")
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

    def peek(self, key: str) -> Any:
        return self._left.get(key)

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
    default_url = None if place.is_given else os.environ.get("RESPOOL_URL")
    url = place.take("url") if is_remote else default_url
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
    model["extra_body"] = _body_fields(fields, model["model"])
    fields.refuse_rest()
    file: dict[str, Any] = {"models": {"default": model}}

    # Mem0's default is OpenAI's embedder, which other services at that protocol mostly lack.
    if embedder.is_given or (model["base_url"] == _OPENAI and os.environ.get("OPENAI_API_KEY")):
        provider, fields, service = _service(embedder, "RESPOOL_EMBEDDER_KEY", keys)
        service["model"] = _model_name(fields, fields.take("model") or provider.embedding_model)
        # The library asks only OpenAI for a length. To other services it is a note, and often a wrong one.
        if (dimensions := fields.take("embedding_dims")) and provider in (_PROVIDERS["openai"], _OLD_OPENAI):
            service["dimensions"] = dimensions
        fields.refuse_rest()
        file["embedder"] = service
    return Settings(file, keys)


def _body_fields(fields: _Table, model: str) -> dict[str, Any]:
    """Less those that OpenAI's reasoning models refuse, which the library leaves out too."""
    body = {name: value for name in _BODY_FIELDS if (value := fields.take(name)) is not None}
    family = model.lower().rpartition("/")[2]
    is_reasoning = fields.take("is_reasoning_model")
    if is_reasoning or (is_reasoning is None and _REASONING_MODEL.fullmatch(family)):
        return {name: value for name, value in body.items() if name == "reasoning_effort"}
    if family.startswith("gpt-5") and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    return body


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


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
    url, key = fields.take(f"{name}_base_url"), fields.take("api_key")
    if name == "openai" and table.path == "embedder." and _variable(_OLD_OPENAI.url_variable):
        provider = _OLD_OPENAI
    is_named = url or key or _variable(provider.url_variable)
    # OpenRouter's key may be set for another program, so the config must also name one of its models.
    may_route = name == "openai" and table.path == "llm." and "/" in (fields.peek("model") or "")
    if may_route and not is_named and _variable(_OPENROUTER.key_variable):
        provider = _OPENROUTER
    url = url or _variable(provider.url_variable) or provider.url
    if key := key or _variable(provider.key_variable):
        keys[variable] = key
    base_url = _ollama_url(url) if name == "ollama" else url.rstrip("/")
    return provider, fields, {"base_url": base_url, "api_key_env": variable if key else ""}


def _ollama_url(host: str) -> str:
    """Ollama's own client needs neither a scheme nor a port."""
    if "://" not in host:
        parts = urlsplit(f"http://{host}")
        host = parts._replace(netloc=parts.netloc if parts.port else f"{parts.netloc}:11434").geturl()
    return host.rstrip("/") + "/v1"


def _model_name(fields: _Table, name: str) -> str:
    if not name:
        raise ValueError(f"the config needs {fields.path}model")
    return name
