"""Characters that another client cuts in half.

Yjs counts UTF-16 units. Where an edit falls inside a character that has two, it puts U+FFFD for each. pycrdt keeps the
character whole and misplaces the edit, so such a character is parted before pycrdt sees the edit.
"""

import re
from collections.abc import Iterable, Iterator, Set

from ._encoding import STRING, Id, Range, Reader, Struct, decode_update, pack

_PAIR = re.compile("[\U00010000-\U0010ffff]")


def _pairs_in(struct: Struct) -> Iterator[tuple[int, Id]]:
    """For each character of two units, its index in the struct's text and the id of its second unit."""
    if struct.kind == STRING and len(struct.content) > struct.length + 1:
        for earlier, match in enumerate(_PAIR.finditer(Reader(struct.content).text())):
            yield match.start(), (struct.client, struct.clock + match.start() + earlier + 1)


def second_halves(structs: Iterable[Struct]) -> set[Id]:
    return {id for struct in structs for _, id in _pairs_in(struct)}


def cuts(structs: Iterable[Struct], deleted: Iterable[Range]) -> Iterator[Id]:
    """The ids before which an update cuts."""
    for struct in structs:
        if struct.origin:
            yield struct.origin[0], struct.origin[1] + 1
        if struct.right:
            yield struct.right
    for client, clock, length in deleted:
        yield from ((client, clock), (client, clock + length))


def parted(update: bytes, halves: Set[Id]) -> bytes:
    """The update with two U+FFFD for each character whose second unit has one of these ids."""
    pieces: list[bytes] = []
    done = 0
    for struct in decode_update(update)[0]:
        if indexes := {index for index, id in _pairs_in(struct) if id in halves}:
            text = Reader(struct.content).text()
            mended = "".join("\ufffd\ufffd" if index in indexes else one for index, one in enumerate(text))
            pieces += [update[done : struct.offset], pack(mended)]
            done = struct.offset + len(struct.content)
    return b"".join([*pieces, update[done:]])
