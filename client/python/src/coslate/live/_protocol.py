"""The messages of the replica's protocol, as in shared/protocol/messages.ts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import _BY_CODE, CoslateError
from ._encoding import Reader, pack

PROTOCOL = "coslate.v1"
HEARTBEAT_SECONDS = 15
NO_LOAN = -1
_JSON, _PUSH, _ANNOUNCEMENT = range(3)


def encode_message(message: Mapping[str, Any], blobs: Sequence[bytes] = ()) -> bytes:
    """`blobs` has the bytes of each of its `parts`."""
    return pack(_JSON, json.dumps(message, separators=(",", ":")), *blobs)


def encode_push(seq: int, parts: Sequence[tuple[str, int, bytes]]) -> bytes:
    """Each part is a partition, its generation and an update."""
    return pack(_PUSH, seq, len(parts), *(field for part in parts for field in part))


def decode_frame(frame: bytes) -> Iterator[dict[str, Any]]:
    reader = Reader(frame)
    while reader.at < len(frame):
        if reader.number() != _JSON:
            raise ValueError("it has a message of an unknown type")
        message = json.loads(reader.text())
        for part in message.get("parts", ()):
            part["bytes"] = reader.blob()
        yield message


def error_from(sent: Mapping[str, Any]) -> CoslateError:
    return _BY_CODE.get(sent["code"], CoslateError)(sent["message"], code=sent["code"], details=sent.get("details"))


def first_generation(partition: Mapping[str, Any]) -> int:
    """The generation in which a partition last started anew. A compaction does not change it."""
    return int(partition.get("began", partition["generation"]))


def continues(partition: Mapping[str, Any], generation: int) -> bool:
    """Whether a partition is what it was in a generation, but for later writes and compactions."""
    return bool(first_generation(partition) <= generation <= partition["generation"])


class Pieces:
    """Puts the long frames of one connection together again."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._missing = 0

    def take(self, received: bytes) -> bytes:
        """Gives a frame once it is whole, and until then an empty one."""
        if not self._missing:
            if received[0] != _ANNOUNCEMENT:
                return received
            self._missing = Reader(received[1:]).number()
            return b""
        self._pieces.append(received)
        self._missing -= len(received)
        if self._missing:
            return b""
        frame, self._pieces = b"".join(self._pieces), []
        return frame
