"""Serializers that leave stored objects as their bytes.

LangGraph's would make a plain dict of an object whose class is missing or not allowed, and the copy would
then have lost its class for good. This way no class is needed, and none of their code runs.
"""

from typing import Any

import ormsgpack
from langgraph.checkpoint.serde import jsonplus, types
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT, JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot

from respool.saving.serializer import ExactSerializer


def unopening(serde: SerializerProtocol) -> SerializerProtocol | None:
    """One that reads and writes the format of `serde`; None if that is the user's own."""
    if type(serde) is EncryptedSerializer:
        inner = unopening(serde.serde)
        return inner and EncryptedSerializer(serde.cipher, inner)
    if not isinstance(serde, JsonPlusSerializer) or type(serde) not in (JsonPlusSerializer, ExactSerializer):
        return None
    return JsonPlusSerializer(pickle_fallback=serde.pickle_fallback, __unpack_ext_hook__=_unopened)


def _unopened(code: int, data: bytes) -> Any:
    if code == EXT_DELTA_SNAPSHOT:  # PostgresSaver stores these apart
        return _DeltaSnapshot(ormsgpack.unpackb(data, ext_hook=_unopened, option=ormsgpack.OPT_NON_STR_KEYS))
    if code == getattr(jsonplus, "EXT_TRANSCRIPT_REF", None):  # its messages have to be fetched
        return types._TranscriptRef(*ormsgpack.unpackb(data))
    return ormsgpack.Ext(code, data)
