"""Values on their way to and from the server, in the shapes of graph/saver/calls.h."""

from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from respool.saving.lists import (
    Kind,
    Listed,
    compare,
    is_message_list,
    list_messages,
    make_messages,
    serialized,
)
from respool.saving.serializer import ExactSerializer

Sent = Any  # [whole, pieces]
AS_IN_BASE: Sent = ()


class Values:
    """Encodes with one serializer. A list goes element by element, less those that the server has."""

    def __init__(self, serde: SerializerProtocol) -> None:
        self.serde = serde
        # No two encryptions are alike, so elements are compared before they are encrypted.
        self._cipher = serde.cipher if type(serde) is EncryptedSerializer else None
        self._plain = serde.serde if type(serde) is EncryptedSerializer else serde
        self._is_standard = type(self._plain) in (JsonPlusSerializer, ExactSerializer)

    def encode(self, value: Any, old: Listed | None = None) -> tuple[Sent, Listed | None]:
        """What to send, and what to remember if it is a list."""
        if not self._goes_by_element(value):
            return (self.serde.dumps_typed(value),), None
        new = self._listed(value)
        pieces = [
            (None, piece.start, len(piece))
            if isinstance(piece, range)
            else (self._sealed(new.kinds[piece], new.prints[piece]),)
            for piece in compare(new, old)
        ]
        return (None, pieces), new

    def decode(self, sent: Sent, old: Listed | None = None) -> tuple[Any, Listed | None]:
        """The value, and what to remember if it is a list."""
        whole, pieces = sent
        if pieces is None:
            return self.serde.loads_typed(tuple(whole)), None
        # The server leaves out only a list's start.
        shared = pieces[0][2] if pieces else 0
        listed = Listed(old.kinds[:shared], old.prints[:shared]) if old else Listed([], [])
        elements = self._made(listed)
        stored = [self._unsealed(*piece[0]) for piece in pieces[bool(shared) :]]
        fresh = list(map(self._plain.loads_typed, stored))
        kinds, prints = self._listed(fresh, stored)
        return elements + fresh, Listed(listed.kinds + kinds, listed.prints + prints)

    def decode_one(self, sent: Sent) -> Any:
        whole, pieces = sent
        if pieces is None:
            return self.serde.loads_typed(tuple(whole))
        return [self.serde.loads_typed(tuple(piece[0])) for piece in pieces]

    def _goes_by_element(self, value: Any) -> bool:
        """The server cuts up by itself what it can read, which is quicker for all but messages."""
        if self._is_standard and not self._cipher:
            return is_message_list(value)
        return type(value) is list and bool(value) and not isinstance(value[0], (int, float))

    def _listed(self, elements: list[Any], stored: list[tuple[str, bytes]] | None = None) -> Listed:
        if self._is_standard and (listed := list_messages(elements)):
            return listed
        listed = Listed([], [])
        for index, element in enumerate(elements):
            kind: Kind
            if self._is_standard and (message := list_messages([element])):
                kind, printed = message.kinds[0], message.prints[0]
            else:
                kind, printed = stored[index] if stored else self._plain.dumps_typed(element)
            listed.kinds.append(kind)
            listed.prints.append(bytes(printed))
        return listed

    def _made(self, listed: Listed) -> list[Any]:
        if listed.holds_only_messages():
            return make_messages(*listed)
        return [
            self._plain.loads_typed((kind, printed))
            if isinstance(kind, str)
            else make_messages([kind], [printed])[0]
            for kind, printed in zip(*listed, strict=True)
        ]

    def _sealed(self, kind: Kind, printed: bytes) -> tuple[str, bytes]:
        codec, data = serialized(kind, printed)
        if not self._cipher:
            return codec, data
        cipher, encrypted = self._cipher.encrypt(data)
        return f"{codec}+{cipher}", encrypted

    def _unsealed(self, codec: str, data: bytes) -> tuple[str, bytes]:
        if not self._cipher or "+" not in codec:
            return codec, data
        codec, cipher = codec.split("+", 1)
        return codec, self._cipher.decrypt(cipher, data)
