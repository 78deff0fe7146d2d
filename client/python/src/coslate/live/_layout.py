"""How values, maps, counters, lists and texts lie in a document. docs/internals/protocol.md describes it."""

import json
import math
import re
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, NamedTuple, NoReturn

from pycrdt import Assoc

from .._json import MAX_SAFE_INTEGER, _number, freeze, utf16_length
from ._encoding import ANY, STRING, Id, Struct, any_string, decode_update, encode_update, pack
from ._store import REMOVED, SEVERAL, Store, slot_owner

ABSENT: Any = object()
"""Stands for no value, since None is one."""
EMBED = "\ufffc"
_EXACT = Context(prec=2000)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_decode = json.JSONDecoder(parse_int=_number, parse_constant=_refuse).decode
_decode_exactly = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal, parse_constant=_refuse).decode


def parse_stored(stored: object) -> Any:
    """Any Yjs client may have written it, so what is no JSON text counts as absent."""
    try:
        return freeze(_decode(stored)) if isinstance(stored, str) else ABSENT
    except (ValueError, RecursionError):
        return ABSENT


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool) and math.isfinite(value)


def _whole(number: float) -> float:
    return int(number) if number == int(number) and abs(number) <= MAX_SAFE_INTEGER else number


class _Slots:
    """A map root, of which only the slots that have changed are read again."""

    def __init__(self, store: Store, root: str) -> None:
        self._store = store
        self._root = root
        self._map = store.map(root)
        self._stale = store.follow(root)
        for slot, stored in json.loads(str(self._map)).items():
            self._take(slot, stored)

    def _refresh(self) -> None:
        while self._stale:
            if isinstance(slot := self._stale.pop(), str):
                self._take(slot, self._map.get(slot))

    def _take(self, slot: str, stored: object) -> None:
        counts = isinstance(stored, str) and ((self._root, slot), stored) not in self._store.forged
        self._read(slot, str(stored) if counts and re.fullmatch(r"[0-9]{1,16}", slot_owner(slot)) else None)

    def _read(self, slot: str, stored: str | None) -> None:
        raise NotImplementedError


class Candidate(NamedTuple):
    """One client's write to a value or a key. The greatest wins."""

    lamport: float
    client: int
    value: Any
    over_deletion: bool


class Registers(_Slots):
    """The root of a value, whose one key is None, or of a map."""

    def __init__(self, store: Store, root: str) -> None:
        self._keyed = root.startswith("map:")
        self._candidates: dict[str | None, dict[int, Candidate]] = {}
        self._values: dict[str, Any] = {}
        super().__init__(store, root)

    def _read(self, slot: str, stored: str | None) -> None:
        owner, colon, rest = slot.partition(":")
        if bool(colon) != self._keyed or not re.fullmatch(r"0|[1-9][0-9]{0,15}", owner):
            return
        key, client, entry = rest if colon else None, int(owner), parse_stored(stored)
        candidates = self._candidates.setdefault(key, {})
        if isinstance(entry, list) and 1 <= len(entry) <= 2 and is_number(entry[0]):
            marked = re.match(r"\[\d+\.0,", stored or "") is not None
            candidates[client] = Candidate(entry[0], client, entry[1] if len(entry) == 2 else ABSENT, marked)
        else:
            candidates.pop(client, None)
        if not candidates:
            del self._candidates[key]
        if candidates and (value := max(candidates.values()).value) is not ABSENT:
            self._values[rest] = value
        else:
            self._values.pop(rest, None)

    def candidates(self, key: str | None) -> list[Candidate]:
        """The winner, then the concurrent writes that lost."""
        self._refresh()
        return sorted(self._candidates.get(key, {}).values(), reverse=True)

    def values(self) -> dict[str, Any]:
        """By key, in no order. It is changed in place, so do not keep it."""
        self._refresh()
        return self._values

    def contested(self) -> list[str]:
        """The keys of a map that may have conflicts."""
        self._refresh()
        rivals = self._candidates.items()
        return [key or "" for key, all in rivals if len(all) > 1 or any(one.over_deletion for one in all.values())]

    def write(self, key: str | None, text: str | None) -> bytes | None:
        """Writes JSON text, or a deletion, over everything that this replica has seen."""
        seen, own = self.candidates(key), self._store.client
        lamport = _whole(max([0, *(one.lamport for one in seen)]) + 1)
        suffix = "" if key is None else f":{key}"

        def change() -> None:
            for one in seen:
                if one.client != own:
                    del self._map[f"{one.client}{suffix}"]
            self._map[f"{own}{suffix}"] = f"[{lamport}]" if text is None else f"[{lamport},{text}]"

        return self._store.edit(change)


class _Tally(NamedTuple):
    additions: Decimal
    sum: Decimal


_NO_TALLY = _Tally(Decimal(0), Decimal(0))


def _is_tally(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(is_number, value))


class Tallies(_Slots):
    """The root of a counter. Sums are decimal, so that taking away what a reset saw leaves exactly what came since."""

    def __init__(self, store: Store, root: str) -> None:
        self._tallies: dict[str, _Tally] = {}
        self._resets: dict[str, dict[str, _Tally]] = {}
        super().__init__(store, root)

    def _read(self, slot: str, stored: str | None) -> None:
        self._tallies.pop(slot, None)
        self._resets.pop(slot, None)
        try:
            entry = _decode_exactly(stored or "null")
        except (ValueError, ArithmeticError, RecursionError):
            return
        if slot == slot_owner(slot) and _is_tally(entry):
            self._tallies[slot] = _Tally(*entry)
        elif slot == f"reset:{slot_owner(slot)}" and isinstance(entry, dict) and all(map(_is_tally, entry.values())):
            self._resets[slot] = {client: _Tally(*seen) for client, seen in entry.items()}

    def _floor(self, client: str) -> _Tally:
        return max([_NO_TALLY, *(seen[client] for seen in self._resets.values() if client in seen)])

    def _net(self, client: str) -> float:
        tally, floor = self._tallies.get(client, _NO_TALLY), self._floor(client)
        # Release 0.1.0 rounds the sums that its resets see.
        if tally.additions == floor.additions and float(tally.sum) == float(floor.sum):
            return 0.0
        return float(_EXACT.subtract(tally.sum, floor.sum))

    def total(self) -> float:
        self._refresh()
        total = 0.0
        # Every replica adds in this order, and without the compensation of `sum`, so that all round alike.
        for client in sorted(self._tallies, key=int):
            total += self._net(client)
        return _whole(total) if math.isfinite(total) else total

    def added(self, amount: float) -> str | None:
        """Our tally after one more addition, unless that would not be finite."""
        self._refresh()
        own = str(self._store.client)
        net = self._net(own) + amount
        if not math.isfinite(net):
            return None
        exact = _EXACT.add(self._floor(own).sum, Decimal(repr(_whole(net))))
        additions = self._tallies.get(own, _NO_TALLY).additions + 1
        return f"[{additions},{_EXACT.normalize(exact):f}]" if math.isfinite(exact) else None

    def set_tally(self, tally: str) -> bytes | None:
        return self._store.edit(lambda: self._map.update({str(self._store.client): tally}))

    def reset(self) -> bytes | None:
        self._refresh()
        seen = ",".join(f'"{client}":[{one.additions},{one.sum}]' for client, one in self._tallies.items())
        return self._store.edit(lambda: self._map.update({f"reset:{self._store.client}": f"{{{seen}}}"}))


class Element(NamedTuple):
    """An item of a list. Its `offset` also counts what is no item."""

    offset: int
    value: Any
    client: int


class Elements:
    """The root of a list. When it has only grown at its end, only the new items are read."""

    def __init__(self, store: Store, root: str) -> None:
        self._store = store
        self._root = root
        self._array = store.array(root)
        self._stale = store.follow(root)
        self._stale.add(REMOVED)
        self._parsed: dict[str, Any] = {}
        self._elements: list[Element] = []
        self._length = 0
        self._last: Id | None = None

    def _id_at(self, offset: int) -> Id:
        item = self._array.sticky_index(offset, Assoc.AFTER).to_json()["item"]
        return item["client"], item["clock"]

    def get(self) -> list[Element]:
        """It is the same list for as long as it only grows. Do not change it."""
        if not self._stale:
            return self._elements
        length, known = len(self._array), self._parsed
        grew = REMOVED not in self._stale and self._length > 0 and self._id_at(self._length - 1) == self._last
        start = self._length if grew else 0
        if not grew:
            self._elements, self._parsed = [], {}
        # Each lookup walks the list, so a long tail is read in one go.
        many = length - start > 32
        tail = json.loads(str(self._array))[start:] if many else [self._array[at] for at in range(start, length)]
        writers = self._store.list_writers.get(self._root, {})
        for offset, stored in enumerate(tail, start):
            client = writers.get(hash(stored)) if isinstance(stored, str) else None
            if client is not None:
                value = self._parsed[stored] = known[stored] if stored in known else parse_stored(stored)
                if value is not ABSENT:
                    self._elements.append(
                        Element(offset, value, self._id_at(offset)[0] if client == SEVERAL else client)
                    )
        self._length, self._last = length, self._id_at(length - 1) if length else None
        self._stale.clear()
        return self._elements

    def __len__(self) -> int:
        return len(self._array)

    def append(self, texts: list[str]) -> bytes | None:
        """pycrdt walks the list for each item, so it places only the first, and the others follow as one struct."""
        update = self._store.edit(lambda: self._array.extend(texts[:1]))
        if not update or len(texts) == 1:
            return update
        [first], _ = decode_update(update)
        content = pack(len(texts) - 1) + b"".join(map(any_string, texts[1:]))
        rest = Struct(
            first.client, first.clock + 1, len(texts) - 1, ANY, content, (first.client, first.clock), first.right
        )
        self._store.apply(encode_update([rest]))
        return encode_update([first, rest])

    def remove(self, offsets: list[int]) -> bytes | None:
        """The offsets are in rising order."""
        runs: list[list[int]] = []
        for offset in offsets:
            if runs and runs[-1][1] == offset:
                runs[-1][1] += 1
            else:
                runs.append([offset, offset + 1])

        def change() -> None:
            for start, stop in reversed(runs):
                del self._array[start:stop]

        return self._store.edit(change)


@dataclass(eq=False)
class StreamEnd:
    """Where a stream goes on."""

    root: str
    last: Id
    right: Id | None
    closed: bool = True
    """Whether `right` is the stream's own deleted marker. After a move it has none, until it writes again."""
    lead: str = ""
    """White space that it has written, and that a move has left behind."""


class Characters:
    """The root of a text. Python counts code points, Yjs counts UTF-16 units, and pycrdt counts bytes of UTF-8."""

    def __init__(self, store: Store, root: str) -> None:
        self._store = store
        self._root = root
        self._text = store.text(root)
        self._stale = store.follow(root)
        self._stale.add(None)
        self._shown = ""
        # The same with one byte for each embed, as pycrdt counts it.
        self._counted = ""

    def get(self) -> str:
        if self._stale:
            chunks = [chunk for chunk, _ in self._text.diff()]
            self._shown = "".join(chunk if isinstance(chunk, str) else EMBED for chunk in chunks)
            self._counted = "".join(chunk if isinstance(chunk, str) else " " for chunk in chunks)
            self._stale.clear()
        return self._shown

    def append(self, content: str) -> bytes | None:
        return self._store.edit(lambda: self._text.insert(len(self._text), content))

    def splice(self, start: int, stop: int, content: str) -> bytes | None:
        self.get()
        first = len(self._counted[:start].encode())
        last = first + len(self._counted[start:stop].encode())

        def change() -> None:
            if last > first:
                del self._text[first:last]
            if content:
                self._text.insert(first, content)

        return self._store.edit(change)

    def start_stream(self, content: str) -> tuple[bytes | None, StreamEnd]:
        """Appends in front of a deleted marker, behind which others' appends land."""

        def change() -> None:
            self._text.insert(len(self._text), content + " ")
            del self._text[len(self._text) - 1]

        update = self._store.edit(change)
        client, clock = self._store.client, self._store.next_clock(self._store.client)
        return update, StreamEnd(self._root, (client, clock - 2), (client, clock - 1))

    def continue_stream(self, end: StreamEnd, content: str) -> bytes:
        """Inserts between two ids, where pycrdt would step over the marker. It advances `end`."""
        content = content if end.closed else f"{end.lead}{content} "
        client, clock = self._store.client, self._store.next_clock(self._store.client)
        struct = Struct(client, clock, utf16_length(content), STRING, pack(content), end.last, end.right)
        last = clock + struct.length - 1
        update = encode_update([struct], [] if end.closed else [(client, last, 1)])
        self._store.apply(update)
        end.last, end.right = ((client, last), end.right) if end.closed else ((client, last - 1), (client, last))
        end.lead, end.closed = "", True
        return update
