"""Between the Python types that an extractor is given and the JSON that the server works on."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import (
    Annotated,
    Any,
    NamedTuple,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from langchain_core.tools import BaseTool, create_schema_from_function
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
)
from pydantic_core import to_jsonable_python
from typing_extensions import is_typeddict

Json = dict[str, Any]


class SchemaInstance(NamedTuple):
    """An existing document."""

    record_id: str
    schema_name: str
    record: Any


class RemoveDoc(BaseModel):
    """The response for a document that the model has deleted."""

    json_doc_id: str


class Schemas:
    def __init__(self, tools: Sequence[Any]) -> None:
        self.definitions = [_definition_of(tool) for tool in tools]
        pairs = zip(self.definitions, tools, strict=True)
        self._models = {definition["name"]: _model_of(tool) for definition, tool in pairs}

    def existing_json(self, existing: Any) -> Any:
        if existing is None:
            return None
        if isinstance(existing, Mapping):
            return {name: self._document_json(name, document) for name, document in existing.items()}
        triples = (_triple(*numbered) for numbered in enumerate(existing))
        return [[key, name, self._document_json(name, document)] for key, name, document in triples]

    def _document_json(self, name: str, document: Any) -> Any:
        return _with_aliases(self._models.get(name), to_jsonable_python(document, by_alias=True))

    def instance(self, metadata: Json, document: Json) -> BaseModel:
        """Raises ValidationError if the model's own validators refuse the document."""
        name = metadata["name"]
        model = RemoveDoc if name == "RemoveDoc" else self._models.get(name) or _open_model(name)
        if unknown := metadata.get("unknown_fields"):
            model = _keeping(model, unknown)
        return model.model_validate_json(json.dumps(document))


def _triple(index: int, entry: Any) -> tuple[str, str, Any]:
    if isinstance(entry, BaseModel):
        entry = (index, entry)
    if len(entry) == 2:
        entry = (entry[0], type(entry[1]).__name__, entry[1])
    return str(entry[0]), entry[1], entry[2]


def _with_aliases(hint: Any, value: Any) -> Any:
    """`model_dump()` names fields as Python does, but the schema and validation know only their aliases."""
    if not isinstance(value, dict | list):
        return value
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _with_aliases(arguments[0], value)
    if origin in (Union, UnionType):
        return _with_aliases(max(arguments, key=lambda each: _fit(each, value)), value)
    if isinstance(value, list):
        is_fixed = origin is tuple and len(arguments) == len(value) and ... not in arguments
        hints = arguments if is_fixed else (arguments[:1] or (Any,)) * len(value)
        return [_with_aliases(*pair) for pair in zip(hints, value, strict=True)]
    fields = _fields_by_key(hint)
    renamed = {}
    for key, member in value.items():
        alias, inner = fields.get(key, (key, arguments[-1] if arguments else Any))
        renamed[key if alias in value else alias] = _with_aliases(inner, member)
    return renamed


def _fields_by_key(hint: Any) -> dict[str, tuple[str, Any]]:
    """For each key that a model's dump may have, the key in its schema and the field's type."""
    if not (isinstance(hint, type) and issubclass(hint, BaseModel)):
        return {}
    fields = {}
    for name, field in hint.model_fields.items():
        given = field.validation_alias
        choices = given.choices if isinstance(given, AliasChoices) else [given]
        alias = next((choice for choice in choices if isinstance(choice, str)), name)
        for key in (name, field.serialization_alias or name, alias):
            fields[key] = (alias, field.annotation)
    return fields


def _fit(hint: Any, value: Json | list[Any]) -> tuple[int, int]:
    """Ranks the alternatives of a union: by the keys that they know, and then by having parts at all."""
    known = _fields_by_key(hint).keys() & value.keys() if isinstance(value, dict) else ()
    return len(known), bool(get_args(hint))


def _definition_of(tool: Any) -> Json:
    if isinstance(tool, Mapping):
        function = dict(tool.get("function", tool))
        if "name" in function and "parameters" in function:
            return function
        name, schema = function.get("title") or function.get("name") or "Document", function
    elif isinstance(tool, BaseTool) and isinstance(tool.args_schema, dict):
        name, schema = tool.name, tool.args_schema
    else:
        name = tool.name if isinstance(tool, BaseTool) else tool.__name__
        schema = _model_of(tool).model_json_schema()
    return {"name": name, "description": schema.get("description", ""), "parameters": schema}


def _model_of(tool: Any) -> type[BaseModel]:
    given = tool.tool_call_schema if isinstance(tool, BaseTool) else tool
    if isinstance(given, Mapping):
        return _open_model(_definition_of(tool)["name"])
    if is_typeddict(given):
        return _typed_dict_model(given)
    if isinstance(given, type) and issubclass(given, BaseModel):
        return given
    if isinstance(given, type) or not callable(given):
        raise TypeError(f"{given!r} is no Pydantic 2 model, TypedDict, function, tool or JSON Schema")
    return _model_of(create_schema_from_function(given.__name__, given))


def _open_model(name: str) -> type[BaseModel]:
    """For a document that the server alone checks."""
    return create_model(name, __config__=ConfigDict(extra="allow"))


def _typed_dict_model(typed_dict: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, hint in get_type_hints(typed_dict, include_extras=True).items():
        is_required = name in typed_dict.__required_keys__ and get_origin(hint) is not NotRequired
        if get_origin(hint) in (Required, NotRequired):
            hint = get_args(hint)[0]
        # LangChain's way to describe a field is Annotated[type, ..., "description"].
        notes = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
        field = Field(... if is_required else None, description=notes[-1] if notes else None)
        fields[name] = (_with_models(hint) if is_required else _with_models(hint) | None, field)
    return create_model(typed_dict.__name__, __doc__=typed_dict.__doc__, **fields)


def _with_models(hint: Any) -> Any:
    """Before Python 3.12, Pydantic refuses the standard library's TypedDict, also inside another type."""
    if is_typeddict(hint):
        return _typed_dict_model(hint)
    origin, arguments = get_origin(hint), get_args(hint)
    replaced = tuple(_with_models(argument) for argument in arguments)
    if replaced == arguments:
        return hint
    generic: Any = Union if origin is UnionType else origin
    return generic[replaced]


def _keeping(model: type[BaseModel], unknown: Json) -> type[BaseModel]:
    """`model`, but it also dumps the stored fields that it lacks, so that saving a response erases none."""

    def dump(self: BaseModel, handler: SerializerFunctionWrapHandler) -> Any:
        dumped = handler(self)
        for pointer, value in unknown.items():
            *parents, name = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
            owner = dumped
            with contextlib.suppress(LookupError, TypeError):  # the caller has left its parent out
                for step in parents:
                    owner = owner[int(step) if isinstance(owner, list) else step]
                owner.setdefault(name, value)
        return dumped

    members = {"__module__": model.__module__, "_dump": model_serializer(mode="wrap")(dump)}
    return type(model.__name__, (model,), members)
