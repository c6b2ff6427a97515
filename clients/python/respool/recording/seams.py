"""For each kind of call: how to describe it, keep its result, and make that result again from the record."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import GetOp, Op, PutOp, SearchOp

from respool.memory import Request
from respool.recording.calls import Call, Json, Playback, plain, without_ids
from respool.store_wire import operation_of

_MESSAGE_FIELDS = ("id", "type", "role", "name", "tool_calls", "tool_call_id", "status")
_UNRECORDED_OPTIONS = {"tools", "stream", "stream_usage", "extra_headers", "ls_structured_output_format"}
_SERDE = JsonPlusSerializer()


class Seam(Protocol):
    """It is made from the arguments of the method that it stands for."""

    call: Call

    def keep(self, result: Any) -> Any: ...

    def restore(self, kept: Any, playback: Playback) -> Any: ...


class ModelSeam:
    def __init__(
        self,
        model: BaseChatModel,
        messages: Sequence[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **options: Any,
    ) -> None:
        known = model._get_ls_params(stop=stop, **options)
        parameters = {name: known.get(f"ls_{name}") for name in ("temperature", "max_tokens", "stop")}
        parameters |= {name: value for name, value in options.items() if name not in _UNRECORDED_OPTIONS}
        request = {
            "model": known.get("ls_model_name") or type(model).__name__,
            "tools": [
                tool.get("function", tool) if isinstance(tool, dict) else tool
                for tool in options.get("tools") or ()
            ],
            "parameters": {name: value for name, value in parameters.items() if value is not None},
        }
        has_system = bool(messages) and messages[0].type == "system"
        system = messages[0].text if has_system else ""
        self.call = Call("model", plain(request), system, plain(list(map(_flat, messages[has_system:]))))

    def keep(self, result: ChatResult) -> Any:
        message = result.generations[0].message
        return plain(
            {name: value for name, value in message if name in AIMessage.model_fields} | {"type": "ai"}
        )

    def restore(self, kept: Any, playback: Playback) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage(**kept))])


def _flat(message: BaseMessage) -> Json:
    fields = {name: value for name in _MESSAGE_FIELDS if (value := getattr(message, name, None))}
    return {
        **fields,
        "type": "ai" if isinstance(message, AIMessage) else message.type,
        "content": message.content,
    }


class ToolSeam:
    def __init__(self, tool: BaseTool, tool_input: str | Json, *_: Any, **options: Any) -> None:
        arguments = tool._filter_injected_args(tool_input) if isinstance(tool_input, dict) else tool_input
        self.call = Call("tool", {"name": tool.name, "arguments": plain(arguments)})
        self._tool = tool
        self._call_id = options.get("tool_call_id")

    def keep(self, result: Any) -> Any:
        """Text as it is; anything else for people to read, and also as LangGraph serializes it."""
        text = result.content if isinstance(result, ToolMessage) else result
        if isinstance(text, str) and self._from_text(text) == result:
            return text
        try:
            kind, data = _SERDE.dumps_typed(result)
        except TypeError:
            return {"value": plain(result)}
        return {"value": plain(text), "serialized": [kind, base64.b64encode(data).decode()]}

    def restore(self, kept: Any, playback: Playback) -> Any:
        if isinstance(kept, str):
            return self._from_text(kept)
        if "serialized" not in kept:
            return kept["value"]
        kind, data = kept["serialized"]
        return _SERDE.loads_typed((kind, base64.b64decode(data)))

    def _from_text(self, text: str) -> Any:
        return ToolMessage(text, tool_call_id=self._call_id, name=self._tool.name) if self._call_id else text


class StoreSeam:
    """Items are recorded by version and values by digest, so a thread keeps no copy of a memory."""

    def __init__(self, store: object, ops: Sequence[Op]) -> None:
        operations = plain(list(map(operation_of, ops)))
        for put in (operation for operation in operations if "value" in operation):
            put["value"] = _digest(put["value"])
        kind = "store_write" if any(isinstance(op, PutOp) for op in ops) else "store_read"
        self.call = Call(kind, operations[0] if len(operations) == 1 else {"operations": operations})
        self._ops = ops

    def keep(self, result: Sequence[Any]) -> Any:
        kept = []
        for place, reply in enumerate(result):
            if reply and "namespaces" in reply:
                kept.append({"operation": place, **reply})
            elif reply:
                for item in reply.get("items", [reply]):
                    named = {
                        name: item[name] for name in ("namespace", "key", "version", "score") if name in item
                    }
                    kept.append({"operation": place, **named})
        return kept

    def restore(self, kept: Any, playback: Playback) -> list[Any]:
        replies: list[Any] = [{"items": []} if isinstance(op, SearchOp) else None for op in self._ops]
        for entry in kept:
            place = entry["operation"]
            if isinstance(self._ops[place], SearchOp):
                replies[place]["items"].append({**playback.revision(entry), **entry})
            else:
                replies[place] = playback.revision(entry) if isinstance(self._ops[place], GetOp) else entry
        return replies


def _digest(value: Any) -> str:
    return "sha256:" + hashlib.sha256(without_ids(value).encode(errors="replace")).hexdigest()[:16]


class MemorySeam:
    def __init__(self, memory: object, request: Request) -> None:
        arguments = {"path": request.path, **(request.body or {})}
        self.call = Call("tool", {"name": f"memory.{request.name}", "arguments": plain(arguments)})

    def keep(self, result: Any) -> Any:
        return result

    def restore(self, kept: Any, playback: Playback) -> Any:
        return kept
