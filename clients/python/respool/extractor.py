"""`create_extractor`, with Trustcall's call and result. The server decides; the caller's model answers."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import BaseModel, ValidationError

from respool.connection import Connection
from respool.extractor_schemas import Json, Schemas
from respool.local import default_address

_STEP = "/respool/extract/step"
_UNKNOWN_SCHEMA = {True: "refuse", False: "show", "ignore": "ignore"}


class ExtractionOutputs(TypedDict):
    messages: list[AIMessage]
    responses: list[BaseModel]
    response_metadata: list[Json]
    attempts: int
    failures: list[Json]


class ExtractionError(ValueError):
    """Some of what the model asked for was not done. `result` has the rest, and the `failures`."""

    result: ExtractionOutputs


def create_extractor(
    llm: str | BaseChatModel,
    *,
    tools: Sequence[Any],
    tool_choice: str | None = None,
    enable_inserts: bool = False,
    enable_updates: bool = True,
    enable_deletes: bool = False,
    existing_schema_policy: bool | Literal["ignore"] = True,
) -> Runnable[Any, ExtractionOutputs]:
    """A runnable that takes `{"messages", "existing"}`, or just messages, and returns valid documents.

    `tools` are Pydantic models, TypedDicts, functions, LangChain tools, JSON Schemas or function definitions.
    """
    model = _model_named(llm) if isinstance(llm, str) else llm
    schemas = Schemas(tools)
    options = {
        "schemas": schemas.definitions,
        "tool_choice": tool_choice,
        "enable_inserts": enable_inserts,
        "enable_updates": enable_updates,
        "enable_deletes": enable_deletes,
        "unknown_schema": _UNKNOWN_SCHEMA[existing_schema_policy],
    }
    _server().request("POST", _STEP, options)  # so that a schema which cannot be enforced is refused now

    def extract(given: Any, config: RunnableConfig) -> ExtractionOutputs:
        extraction = _Extraction(schemas, options, given, config)
        while extraction.outputs is None:
            if request := extraction.take(_server().request("POST", _STEP, extraction.body)):
                extraction.add(_with_tools(model, request).invoke(extraction.prompt(request), config))
        return extraction.outputs

    async def aextract(given: Any, config: RunnableConfig) -> ExtractionOutputs:
        extraction = _Extraction(schemas, options, given, config)
        while extraction.outputs is None:
            if request := extraction.take(await _server().arequest("POST", _STEP, extraction.body)):
                extraction.add(await _with_tools(model, request).ainvoke(extraction.prompt(request), config))
        return extraction.outputs

    return RunnableLambda(extract, afunc=aextract, name="extract")


def _model_named(name: str) -> BaseChatModel:
    try:
        chat_models = importlib.import_module("langchain.chat_models")
    except ImportError as error:
        raise ImportError(f"to give a model by its name, such as {name!r}, pip install langchain") from error
    model: BaseChatModel = chat_models.init_chat_model(name)
    return model


@functools.cache
def _server() -> Connection:
    url, api_key = default_address()
    return Connection(url, api_key=api_key)


class _Extraction:
    """The steps of one extraction so far, which the server goes through again at each request."""

    def __init__(self, schemas: Schemas, options: Json, given: Any, config: RunnableConfig) -> None:
        inputs = given if isinstance(given, Mapping) else {"messages": given}
        configurable = config.get("configurable", {})
        # Trustcall's tutorial passes the documents as the config, where Trustcall overlooks them.
        existing = inputs.get("existing", configurable.get("existing"))
        self._schemas = schemas
        self._messages = _as_messages(inputs["messages"])
        self._answers: list[AIMessage] = []
        self._steps: list[Json] = []
        self.body = options | {
            "existing": schemas.existing_json(existing),
            "max_attempts": configurable.get("max_attempts"),
            "steps": self._steps,
        }
        self.outputs: ExtractionOutputs | None = None

    def prompt(self, request: Json) -> list[BaseMessage]:
        messages = list(self._messages)
        if request["system"]:
            own = messages.pop(0).text + "\n\n" if messages and messages[0].type == "system" else ""
            messages.insert(0, SystemMessage(own + request["system"]))
        return messages + convert_to_messages(request["messages"])

    def add(self, answer: AIMessage) -> None:
        self._answers.append(answer)
        calls = {"tool_calls": answer.tool_calls, "invalid_tool_calls": answer.invalid_tool_calls}
        ending = {"finish_reason": _finish_reason(answer.response_metadata)}
        self._steps.append({"answer": {"content": answer.text, "response_metadata": ending, **calls}})

    def take(self, reply: Json) -> Json | None:
        """The request for the model, if there is one. Otherwise it ends, or objects to the result."""
        if "request" in reply:
            return dict(reply["request"])
        result = reply["result"]
        responses, objections = [], {}
        for document, metadata in zip(result["responses"], result["response_metadata"], strict=True):
            try:
                responses.append(self._schemas.instance(metadata, document))
            except ValidationError as error:
                objections[metadata["id"]] = _described(error)
        if objections:
            self._steps.append({"objections": objections})
        else:
            self._end(result, responses)
        return None

    def _end(self, result: Json, responses: list[BaseModel]) -> None:
        said = result["messages"][0]
        message = self._answers[0].model_copy(
            update={
                "content": said["content"],
                "tool_calls": said["tool_calls"],
                "invalid_tool_calls": [],
                "additional_kwargs": {},
            }
        )
        self.outputs = {
            "messages": [message],
            "responses": responses,
            "response_metadata": [_trustcall_metadata(metadata) for metadata in result["response_metadata"]],
            "attempts": result["attempts"],
            "failures": result["failures"],
        }
        if result["error"]:
            error = ExtractionError(result["error"]["message"])
            error.result = self.outputs
            raise error


def _finish_reason(metadata: Json) -> str | None:
    """In OpenAI's words. LangChain keeps each service's own, and completes a cut-off call's JSON unasked."""
    reasons = [metadata.get(name) for name in ("finish_reason", "stop_reason", "stopReason", "done_reason")]
    reasons.append((metadata.get("incomplete_details") or {}).get("reason"))
    reason = next((str(each).lower() for each in reasons if each), None)
    return "length" if reason in ("max_tokens", "max_output_tokens") else reason


def _as_messages(given: Any) -> list[BaseMessage]:
    if isinstance(given, PromptValue):
        return given.to_messages()
    return convert_to_messages([given] if isinstance(given, str | BaseMessage) else given)


def _with_tools(llm: BaseChatModel, request: Json) -> Runnable[Any, AIMessage]:
    tools = [{"type": "function", "function": _with_plan(tool)} for tool in request["tools"]]
    if not request["must_call"]:
        return llm.bind_tools(tools)
    # Some services refuse a forced tool, each with an exception of its own. Any other fault comes again.
    return llm.bind_tools(tools, tool_choice="any").with_fallbacks([llm.bind_tools(tools)])


def _with_plan(tool: Json) -> Json:
    """Programs that listen to Trustcall's calls read this argument."""
    if tool["name"] == "PatchDoc":
        parameters = tool["parameters"]
        plan = {"type": "string", "description": "In one sentence, what the patches change."}
        parameters["properties"] = {"planned_edits": plan, **parameters["properties"]}
        parameters["required"].append("planned_edits")
    return tool


def _described(error: ValidationError) -> str:
    return "; ".join(f"/{'/'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())


def _trustcall_metadata(metadata: Json) -> Json:
    """A removal's id is in its response alone, or a loop that saves each response would save over it."""
    keys = ["id"] if metadata["name"] == "RemoveDoc" else ["id", "json_doc_id"]
    return {key: metadata[key] for key in keys if key in metadata}
