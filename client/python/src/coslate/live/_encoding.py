"""lib0's encoding, and the outline of a Yjs update (V1): ids, neighbours and places, which pycrdt does not show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .._json import utf16_length

Id: TypeAlias = tuple[int, int]
"""A client id and a clock."""
Place: TypeAlias = tuple[str, str | None]
"""A root's name, and the key of an entry in it."""
Range: TypeAlias = tuple[int, int, int]
"""A client id, a clock and a length."""

NESTED: Place = ("", None)
"""Anywhere inside a nested type, such as a paragraph of rich text."""

COLLECTED, DELETED, JSON, BINARY, STRING, EMBED, FORMAT, TYPE, ANY, DOC, SKIP = range(11)
_HAS_ORIGIN, _HAS_RIGHT, _HAS_KEY = 0x80, 0x40, 0x20
_NAMED_TYPES = (3, 5)
_FIXED_SIZES = {127: 0, 126: 0, 124: 4, 123: 8, 122: 8, 121: 0, 120: 0}
_ANY_INTEGER, _ANY_STRING, _ANY_OBJECT, _ANY_ARRAY = 125, 119, 118, 117
ANY_NULL = b"\x7e"


def pack(*fields: int | str | bytes) -> bytes:
    """Numbers as varuints, and strings and bytes behind their lengths."""
    out = bytearray()
    for field in fields:
        data = field.encode() if isinstance(field, str) else field
        number = data if isinstance(data, int) else len(data)
        while number > 0x7F:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
        if isinstance(data, bytes):
            out += data
    return bytes(out)


def any_string(text: str) -> bytes:
    return pack(_ANY_STRING, text)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def number(self) -> int:
        data, at = self.data, self.at
        byte = data[at]
        number, shift = byte & 0x7F, 7
        while byte > 0x7F:
            at += 1
            byte = data[at]
            number |= (byte & 0x7F) << shift
            shift += 7
        self.at = at + 1
        return number

    def blob(self) -> bytes:
        length = self.number()
        self.at += length
        return self.data[self.at - length : self.at]

    def text(self) -> str:
        return self.blob().decode()

    def any(self) -> str | None:
        """Reads one of lib0's values, and gives it if it is a string."""
        tag = self.number()
        if tag == _ANY_STRING:
            return self.text()
        # For each open container, whether it has keys and how many values are left. Nesting may be very deep.
        open: list[list[int]] = []
        while True:
            if tag in _FIXED_SIZES:
                self.at += _FIXED_SIZES[tag]
            elif tag == _ANY_INTEGER:
                self.number()
            elif tag in (_ANY_OBJECT, _ANY_ARRAY):
                open.append([tag == _ANY_OBJECT, self.number()])
            else:
                self.blob()
            while open and open[-1][1] == 0:
                open.pop()
            if not open:
                return None
            open[-1][1] -= 1
            if open[-1][0]:
                self.blob()
            tag = self.number()


@dataclass(slots=True)
class Struct:
    """A run of one client's clocks. `place` is given only where it has no neighbour to take it from."""

    client: int
    clock: int
    length: int
    kind: int
    content: bytes = b""
    origin: Id | None = None
    right: Id | None = None
    place: Place | None = None
    strings: Sequence[str | None] = ()
    """The values of a list or a map. One that is no string is None."""
    offset: int = 0
    """Where `content` begins in the update that it was read from."""


def _read_content(reader: Reader, struct: Struct) -> None:
    kind = struct.kind
    if kind == STRING:
        struct.length = utf16_length(reader.text())
    elif kind == ANY:
        struct.length = reader.number()
        struct.strings = [reader.any() for _ in range(struct.length)]
    elif kind in (DELETED, COLLECTED, SKIP):
        struct.length = reader.number()
    elif kind == JSON:
        struct.length = reader.number()
        for _ in range(struct.length):
            reader.blob()
    elif kind == TYPE:
        if reader.number() in _NAMED_TYPES:
            reader.blob()
    else:
        reader.blob()
        if kind == FORMAT:
            reader.blob()
        elif kind == DOC:
            reader.any()


def decode_update(update: bytes) -> tuple[list[Struct], list[Range]]:
    """An update's structs, and the ranges that it deletes."""
    reader = Reader(update)
    number = reader.number
    structs: list[Struct] = []
    for _ in range(number()):
        count, client, clock = number(), number(), number()
        for _ in range(count):
            info = update[reader.at]
            reader.at += 1
            struct = Struct(client, clock, 1, info & 0x1F)
            if info & _HAS_ORIGIN:
                struct.origin = (number(), number())
            if info & _HAS_RIGHT:
                struct.right = (number(), number())
            if not info & (_HAS_ORIGIN | _HAS_RIGHT) and struct.kind not in (COLLECTED, SKIP):
                root = reader.text() if number() else (number(), number())
                key = reader.text() if info & _HAS_KEY else None
                struct.place = (root, key) if isinstance(root, str) else NESTED
            struct.offset = reader.at
            _read_content(reader, struct)
            struct.content = update[struct.offset : reader.at]
            clock += struct.length
            if struct.kind != SKIP:
                structs.append(struct)
    deleted: list[Range] = []
    for _ in range(number()):
        client = number()
        deleted += [(client, number(), number()) for _ in range(number())]
    return structs, deleted


def _encode_struct(struct: Struct) -> bytes:
    if struct.kind == COLLECTED:
        return pack(COLLECTED, struct.length)
    root, key = struct.place or NESTED
    flags = (_HAS_ORIGIN if struct.origin else 0) | (_HAS_RIGHT if struct.right else 0)
    where = pack(*struct.origin or (), *struct.right or ()) if flags else pack(1, root, *() if key is None else (key,))
    return bytes([struct.kind | flags | (0 if key is None else _HAS_KEY)]) + where + struct.content


def encode_update(structs: Iterable[Struct], deleted: Iterable[Range] = ()) -> bytes:
    """Each client's structs must follow one another without a gap."""
    runs: dict[int, list[Struct]] = {}
    for struct in structs:
        runs.setdefault(struct.client, []).append(struct)
    ranges: dict[int, list[bytes]] = {}
    for client, clock, length in deleted:
        ranges.setdefault(client, []).append(pack(clock, length))
    out = [pack(len(runs))]
    for client, run in runs.items():
        out += [pack(len(run), client, run[0].clock), *map(_encode_struct, run)]
    out.append(pack(len(ranges)))
    for client, packed in ranges.items():
        out += [pack(client, len(packed)), *packed]
    return b"".join(out)
