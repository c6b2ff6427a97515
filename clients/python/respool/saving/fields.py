"""A checkpoint's fields besides its id and values: mostly versions, which each checkpoint repeats."""

import zlib
from typing import Any

import ormsgpack
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol

from respool.saving.lists import PLAIN_DATA_ONLY

_DEFLATED = "versions"
# Part of the stored format. With it they take a quarter of the space, and else more than the messages do.
_COMMON_TEXT = (
    b"\x85\xa1v\x04\xa2ts\xd9 20+00:00\xb0channel_versions\xa8messages\xadversions_seen\xa9__input__\x80"
    b"\xb0updated_channelsbranch:to:\xa9__start__\xd9." + b"0" * 32
)
_WINDOW_BITS = -11  # no header, and a window that is quick to set up
_MEMORY_LEVEL = 3


def encode_fields(checkpoint: Checkpoint, serde: SerializerProtocol) -> tuple[str, bytes]:
    fields: dict[str, Any] = {**checkpoint}
    del fields["id"], fields["channel_values"]
    try:
        packed = ormsgpack.packb(fields, option=PLAIN_DATA_ONLY)
    except ormsgpack.MsgpackEncodeError:
        return serde.dumps_typed(fields)  # an old format has Sends among them
    deflate = zlib.compressobj(1, zlib.DEFLATED, _WINDOW_BITS, _MEMORY_LEVEL, zlib.Z_FIXED, _COMMON_TEXT)
    return _DEFLATED, deflate.compress(packed) + deflate.flush()


def decode_fields(codec: str, data: bytes, serde: SerializerProtocol) -> Any:
    if codec != _DEFLATED:
        return serde.loads_typed((codec, data))
    return ormsgpack.unpackb(zlib.decompressobj(_WINDOW_BITS, _COMMON_TEXT).decompress(data))
