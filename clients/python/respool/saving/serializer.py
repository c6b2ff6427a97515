"""LangGraph's serializer, mended where it loses a value. LangGraph's own still reads what this writes."""

from collections.abc import Callable
from datetime import datetime, time
from types import FunctionType
from typing import Any
from zoneinfo import ZoneInfo

import ormsgpack
from langgraph.checkpoint.serde import jsonplus

_OPTIONS = (jsonplus._option | ormsgpack.OPT_PASSTHROUGH_BIG_INT) & ~ormsgpack.OPT_REPLACE_SURROGATES
_TIME_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo", "fold")


class ExactSerializer(jsonplus.JsonPlusSerializer):
    """Keeps integers beyond 64 bits, and a time's zone and fold. Half a surrogate pair becomes U+FFFD."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if obj is None or isinstance(obj, (bytes, bytearray)):
            return super().dumps_typed(obj)
        try:
            return "msgpack", pack(obj)
        except ormsgpack.MsgpackEncodeError:
            return super().dumps_typed(obj)  # which pickles it if that is allowed, or says what is wrong


def default_serializer() -> jsonplus.JsonPlusSerializer:
    return ExactSerializer().with_msgpack_allowlist([("builtins", "int")])


def pack(value: Any) -> bytes:
    try:
        return ormsgpack.packb(value, default=_pack_object, option=_OPTIONS)
    except ormsgpack.MsgpackEncodeError as error:
        if "surrogates" not in str(error):
            raise
    return ormsgpack.packb(_well_formed(value), default=_pack_object, option=_OPTIONS)


# LangGraph's encoder of objects, made to pack their fields with `pack`. It has no hook for that.
_pack_known_object: Callable[[Any], Any] = FunctionType(
    jsonplus._msgpack_default.__code__, {**vars(jsonplus), "_msgpack_enc": pack}
)


def _pack_object(value: Any) -> Any:
    if type(value) is int:
        return ormsgpack.Ext(jsonplus.EXT_CONSTRUCTOR_SINGLE_ARG, pack(("builtins", "int", str(value))))
    is_zoned = type(value) is datetime and (value.fold or isinstance(value.tzinfo, ZoneInfo))
    if is_zoned or type(value) is time:
        fields = {name: getattr(value, name) for name in _TIME_FIELDS if hasattr(value, name)}
        # The text is for the server, which knows no zones. LangGraph reads only the first three.
        parts = ("datetime", type(value).__name__, fields, value.isoformat())
        return ormsgpack.Ext(jsonplus.EXT_CONSTRUCTOR_KW_ARGS, pack(parts))
    return _pack_known_object(value)


def _well_formed(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_well_formed(key): _well_formed(member) for key, member in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_well_formed, value))
    return value
