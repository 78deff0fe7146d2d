"""Carries unsaved edits and running streams along with a passage that was moved, as client/replica/late-edits.ts does.

Yjs cannot move text, so the mover deletes the passage, inserts a copy, and records which ids stand for which.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ._catalog import is_count
from ._encoding import DELETED, STRING, Id, Range, Reader, decode_update
from ._layout import Characters, StreamEnd, parse_stored
from ._rebase import Order
from ._store import Store

RECORD = "moves/"
MAX_STREAM_SPACE = 24


def _units(text: str) -> str:
    """With a character for each UTF-16 unit, since each has a clock."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return re.sub("[\U00010000-\U0010ffff]", halves, text)


def _joined(units: str) -> str:
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _has_spare(following: str, space: str) -> bool:
    """Whether `following` begins with some white space and could do without it, as when a mover copied it."""
    gap = following[: len(following) - len(following.lstrip())]
    rest = gap[len(space) :]
    same_breaks = min(2, rest.count("\n")) == min(2, gap.count("\n"))
    return gap.startswith(space) and (gap == following or (rest != "" and same_breaks))


class _Piece(NamedTuple):
    client: int
    clock: int
    length: int
    text: str
    """Empty if it is deleted."""
    start: int
    """Its index in the text."""

    def part(self, first: int, stop: int) -> "_Piece":
        skipped = first - self.clock
        text = self.text[skipped : stop - self.clock]
        return _Piece(self.client, first, stop - first, text, self.start + (skipped if text else 0))

    def word(self) -> Id | None:
        """Its last character that is not white space."""
        return (self.client, self.clock + size - 1) if (size := len(self.text.rstrip())) else None


class _Forward(NamedTuple):
    """Old characters, and the first and last of those that stand for them."""

    clock: int
    length: int
    first: Id
    last: Id
    changed: bool
    move: int
    passage: int


class _Reading:
    """A text's characters with their ids, deleted ones included, and its records of moves."""

    def __init__(self, store: Store, root: str) -> None:
        order = Order(store, {root})
        self.pieces: list[_Piece] = []
        self.is_plain = True
        self.next_move = index = 0
        self._clocks: dict[int, list[tuple[int, int]]] = {}
        self._forwards: dict[int, list[_Forward]] = {}
        for nth, struct in enumerate(order.of(root)):
            self.is_plain = self.is_plain and struct.kind in (STRING, DELETED)
            text = _units(Reader(struct.content).text()) if struct.kind == STRING else ""
            self.pieces.append(_Piece(struct.client, struct.clock, struct.length, text, index))
            self._clocks.setdefault(struct.client, []).append((struct.clock, nth))
            index += len(text)
        self.text = "".join(piece.text for piece in self.pieces)
        for struct in order.structs:
            place = store.place_of((struct.client, struct.clock)) if struct.strings else None
            if place and place[0] == root and re.fullmatch(RECORD + "[0-9]{1,15}", place[1] or ""):
                self._read_record(int(str(place[1])[len(RECORD) :]), parse_stored(struct.strings[-1]))
        for clocks in self._clocks.values():
            clocks.sort()
        for client, forwards in self._forwards.items():
            # A character moves once. Forged records that say otherwise would multiply the work of following them.
            once = self._forwards[client] = []
            for forward in sorted(forwards):
                if not once or forward.clock >= once[-1].clock + once[-1].length:
                    once.append(forward)

    def _read_record(self, move: int, record: object) -> None:
        self.next_move = max(self.next_move, move + 1)
        for nth, passage in enumerate(record if isinstance(record, list) else ()):
            for numbers in passage if isinstance(passage, list) else ():
                if isinstance(numbers, list) and len(numbers) in (5, 7) and all(map(is_count, numbers)):
                    client, clock, length, to, first, *end = map(int, numbers)
                    last = (end[0], end[1]) if end else (to, first + length - 1)
                    forward = _Forward(clock, length, (to, first), last, bool(end), move, nth)
                    self._forwards.setdefault(client, []).append(forward)

    def _position(self, id: Id) -> int | None:
        clocks = self._clocks.get(id[0], [])
        at = bisect_right(clocks, id[1], key=lambda one: one[0])
        piece = self.pieces[clocks[at - 1][1]] if at else None
        return clocks[at - 1][1] if piece and id[1] < piece.clock + piece.length else None

    def parts(self, client: int, clock: int, length: int) -> Iterator[_Piece]:
        """The pieces of some ids, up to the first that it does not know."""
        stop = clock + length
        while clock < stop and (nth := self._position((client, clock))) is not None:
            piece = self.pieces[nth]
            yield (part := piece.part(clock, min(stop, piece.clock + piece.length)))
            clock += part.length

    def at(self, id: Id) -> _Piece | None:
        return next(self.parts(*id, 1), None)

    def id_at(self, index: int) -> Id:
        piece = self.pieces[bisect_right(self.pieces, index, key=lambda one: one.start) - 1]
        return piece.client, piece.clock + index - piece.start

    def behind(self, id: Id) -> Id | None:
        """The id that follows one, be it deleted or not."""
        nth = self._position(id) or 0
        if id[1] + 1 < self.pieces[nth].clock + self.pieces[nth].length:
            return id[0], id[1] + 1
        return next((piece[:2] for piece in self.pieces[nth + 1 : nth + 2]), None)

    def moved(self, client: int, clock: int, length: int, since: int) -> list[_Forward]:
        """Where some ids went, in order, by the records from a number on."""
        forwards, found = self._forwards.get(client, []), []
        for nth in range(bisect_right(forwards, clock, key=lambda one: one.clock + one.length), len(forwards)):
            one = forwards[nth]
            if one.clock >= clock + length:
                break
            if one.move >= since:
                to, first = one.first
                head, tail = max(0, clock - one.clock), min(one.length, clock + length - one.clock) - 1
                found.append(one if one.changed else one._replace(first=(to, first + head), last=(to, first + tail)))
        return found

    def beside(self, id: Id, after: bool, since: int) -> int | None:
        """The index after or before a character, wherever it went. For a deleted one, its neighbour counts."""
        while (nth := self._position(id)) is not None:
            client, clock, length, text, start = self.pieces[nth]
            if text:
                return start + id[1] - clock + after
            first, stop = (clock, id[1] + 1) if after else (id[1], clock + length)
            if moved := self.moved(client, first, stop - first, since):
                id, since = (moved[-1].last, moved[-1].move + 1) if after else (moved[0].first, moved[0].move + 1)
            elif 0 <= (nth := nth + (-1 if after else 1)) < len(self.pieces):
                client, clock, length, _, _ = self.pieces[nth]
                id = (client, clock + length - 1 if after else clock)
            else:
                return 0 if after else len(self.text)
        return None

    def follow(self, id: Id, since: int) -> _Piece | None:
        """A character after any moves, unless it was deleted."""
        while (piece := self.at(id)) and not piece.text and (moved := self.moved(*id, 1, since)):
            id, since = moved[0].last, moved[0].move + 1
        return piece if piece and piece.text else None


@dataclass
class _Insertion:
    """Unsaved text, between the saved characters that its writer saw."""

    pieces: list[_Piece]
    previous: Id | None = None
    word: Id | None = None
    """The last character before it that is not white space."""
    space: str = ""
    next: _Piece | None = None


class _Edit(NamedTuple):
    start: int
    remove: int
    insert: str = ""
    word: Id | None = None
    """The character that the last of the inserted words ends in at the old place."""


class LateEdits:
    """What a replica has in one text that a mover cannot have seen. Make it before the move is applied."""

    def __init__(self, store: Store, root: str, updates: Iterable[bytes], streams: Sequence[StreamEnd]) -> None:
        self._root, self._streams = root, streams
        self._before = _Reading(store, root)
        self._since = self._before.next_move
        self._first_unsaved: dict[int, int] = {}
        self._deletions: list[Range] = []
        for structs, deleted in map(decode_update, updates):
            self._deletions += deleted
            for struct in structs:
                self._first_unsaved.setdefault(struct.client, struct.clock)

    def carry(self, store: Store) -> list[tuple[str, bytes]]:
        """Makes the edits again at their passages' new places, and gives each one's text and update."""
        now = _Reading(store, self._root)
        if now.next_move <= self._since or not now.is_plain:
            return []
        characters, carried, made = store.view(Characters, self._root), {}, []
        # They descend, so each index still holds in its turn.
        for start, remove, insert, word in sorted(self._edits(now), key=lambda edit: edit[:2])[::-1]:
            if word:
                carried[word] = (store.client, store.next_clock(store.client) + len(insert.rstrip()) - 1)
            index, text = len(_joined(now.text[:start])), _joined(insert)
            if update := characters.splice(index, index + len(_joined(now.text[start : start + remove])), text):
                made.append((text, update))
        if made and self._streams:
            now = _Reading(store, self._root)
        for end in self._streams:
            self._move_stream(end, now, carried)
        return made

    def _insertions(self, now: _Reading) -> Iterator[_Insertion]:
        open = _Insertion([])
        for piece, unsaved in self._shown(now):
            if unsaved:
                open.pieces.append(piece)
                continue
            if open.pieces:
                open.next = piece
                yield open
            word = piece.word()
            space = ("" if word else open.space) + piece.text[len(piece.text.rstrip()) :]
            open = _Insertion([], (piece.client, piece.clock + piece.length - 1), word or open.word, space)
        if open.pieces:
            yield open

    def _shown(self, now: _Reading) -> Iterator[tuple[_Piece, bool]]:
        """The text before the move. What the mover deleted, it has seen."""
        for piece in self._before.pieces:
            stop = piece.clock + piece.length
            first = min(stop, max(piece.clock, self._first_unsaved.get(piece.client, stop)))
            if piece.text and first > piece.clock:
                yield piece.part(piece.clock, first), False
            for part in now.parts(piece.client, first, stop - first) if piece.text else ():
                yield piece.part(part.clock, part.clock + part.length), bool(part.text)

    def _edits(self, now: _Reading) -> Iterator[_Edit]:
        def removals(client: int, clock: int, length: int) -> Iterator[_Edit]:
            return (_Edit(part.start, part.length) for part in now.parts(client, clock, length) if part.text)

        for insertion in self._insertions(now):
            if edit := self._copy(insertion, now):
                yield edit
                for piece in insertion.pieces:
                    yield from removals(*piece[:3])
        deleted = [(ids, self._since) for ids in self._deletions]
        for ids, since in deleted:
            # Words that the mover changed are the mover's, and stay.
            for one in now.moved(*ids, since):
                if not one.changed:
                    copy = (*one.first, one.last[1] - one.first[1] + 1)
                    yield from removals(*copy)
                    deleted.append((copy, one.move + 1))

    def _copy(self, insertion: _Insertion, now: _Reading) -> _Edit | None:
        """Text belongs to the words that it shares a line with, and whole lines to the words before them."""

        def passage(id: Id | None) -> tuple[int, int] | None:
            return next(((one.move, one.passage) for one in now.moved(*id, 1, self._since)), None) if id else None

        pieces, space, following = insertion.pieces, insertion.space, insertion.next
        text, beside, after, lead = "".join(piece.text for piece in pieces), insertion.word, True, ""
        if following and passage(insertion.previous) and passage(insertion.previous) == passage(following[:2]):
            beside = insertion.previous
        elif insertion.word and "\n" not in space:
            # A move leaves the white space at a passage's end behind.
            lead = space
        elif following and not following.text.startswith("\n") and not re.search(r"\n[ \t]*\Z", text):
            beside, after = following[:2], False
        else:
            text = (space + text).rstrip()
        index = beside and now.beside(beside, after, self._since)
        if index is None or not (passage(beside) or (after and _is_parted(insertion, now, index))):
            return None
        kept = len(lead) if lead and _has_spare(now.text[index:], lead) else 0
        word = next(filter(None, map(_Piece.word, reversed(pieces))), None)
        return _Edit(index + kept, 0, lead[kept:] + text, word)

    def _move_stream(self, end: StreamEnd, now: _Reading, carried: dict[Id, Id]) -> None:
        """A stream goes on behind its last word and the white space since, which a move does not take along."""
        if not (last := self._before.at(end.last)):
            return
        written = self._before.text[: last.start + len(last.text)]
        size = len(written.rstrip())
        space = written[size:] + end.lead
        if not size or len(space) > MAX_STREAM_SPACE:
            return
        old = self._before.id_at(size - 1)
        if not (word := now.follow(carried.get(old, old), self._since)):
            return
        following, still = now.text[word.start + 1 :], now.at(end.last)
        if word[:2] == old and still and now.text[word.start + 1 : still.start + len(still.text)] == written[size:]:
            return
        kept = len(space) if _has_spare(following, space) else 0
        end.last = now.id_at(word.start + kept)
        end.right, end.lead, end.closed = now.behind(end.last), space[kept:], False


def _is_parted(insertion: _Insertion, now: _Reading, index: int) -> bool:
    """Whether a move has come between an insertion and the word before it, which stayed and now ends at `index`."""
    first, word = now.at(insertion.pieces[0][:2]), insertion.word and now.at(insertion.word)
    if not first or not word or not word.text:
        return False
    between = now.text[index : first.start]
    return re.search(r"\n[ \t]*\S", between) is not None if between else insertion.space != ""
