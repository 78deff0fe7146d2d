"""Makes unsaved updates fit a partition that was compacted after they were made."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from pycrdt import Array, Doc, Map

from ._encoding import ANY, ANY_NULL, COLLECTED, Id, Place, Struct, any_string, decode_update, encode_update, pack
from ._layout import Registers
from ._outbox import Update
from ._store import Store


class Order:
    """The order of a document's ids in some roots, deleted ones included, which pycrdt does not show.

    So the structs are applied to a scratch document with no deletions, each with its own number as its content.
    """

    def __init__(self, store: Store, roots: set[str]) -> None:
        self.structs = decode_update(store.doc.get_update())[0]
        numbered = []
        for nth, struct in enumerate(self.structs):
            place = store.place_of((struct.client, struct.clock))
            if place and place[0] in roots:
                # A map shows the last unit of an entry, and in a sequence the first tells that a struct begins.
                label, rest = any_string(str(nth)), ANY_NULL * (struct.length - 1)
                units = label + rest if place[1] is None else rest + label
                numbered.append(replace(struct, kind=ANY, content=pack(struct.length) + units, place=place))
            else:
                numbered.append(replace(struct, kind=COLLECTED))
        self._scratch: Doc[Any] = Doc()
        self._scratch.apply_update(encode_update(numbered))

    def of(self, root: str) -> Iterator[Struct]:
        labels = json.loads(str(self._scratch.get(root, type=Array)))
        return (self.structs[int(label)] for label in labels if label is not None)

    def last_in(self, root: str, slot: str) -> Id | None:
        label = self._scratch.get(root, type=Map).get(slot)
        if label is None:
            return None
        struct = self.structs[int(label)]
        return struct.client, struct.clock + struct.length - 1


def _ids(struct: Struct) -> Iterator[Id]:
    return ((struct.client, clock) for clock in range(struct.clock, struct.clock + struct.length))


def _neighbours(
    before: Iterator[Struct], after: Iterator[Struct], new: Store, ranks: dict[Id, int]
) -> dict[Id, list[Id | None]]:
    """The left and right origin of each unsaved id of one sequence. It goes behind the nearest id that is kept."""
    behind: dict[Id | None, list[Id]] = {}
    kept: Id | None = None
    for struct in before:
        stop = struct.clock + struct.length
        stored = min(stop, max(struct.clock, new.next_clock(struct.client)))
        kept = new.last_kept(struct.client, struct.clock, stored) or kept
        for clock in range(stored, stop):
            if (struct.client, clock) in ranks:
                behind.setdefault(kept, []).append((struct.client, clock))
    # What follows the start, and the last id of each struct.
    following: dict[Id | None, Id | None] = {}
    end: Id | None = None
    for struct in after:
        following[end], end = (struct.client, struct.clock), (struct.client, struct.clock + struct.length - 1)
    following[end] = None
    # Among unsaved ids, the origins are the nearest ones on each side that were written earlier.
    origins: dict[Id, list[Id | None]] = {}
    for kept, group in behind.items():
        right = following.get(kept, kept and (kept[0], kept[1] + 1))
        open: list[Id] = []
        for id in group:
            while open and ranks[open[-1]] > ranks[id]:
                origins[open.pop()][1] = id
            origins[id] = [open[-1] if open else kept, right]
            open.append(id)
    return origins


def _over_deletion(struct: Struct, place: Place, new: Store) -> Struct:
    """A write that replaced a value, and now meets no trace of it, conflicts with a deletion that was collected."""
    root, slot = place
    key = cast(str, slot).partition(":")[2] if root.startswith("map:") else None
    if not struct.strings or new.view(Registers, root).candidates(key):
        return struct
    marked = re.sub(r"^\[(\d+),", r"[\1.0,", struct.strings[0] or "")
    return replace(struct, content=pack(1) + any_string(marked))


def rebase(updates: Sequence[Update], old: Store, new: Store) -> None:
    """Applies updates that were made on `old` to `new`, and changes them to what is now to be sent. Ids stay."""
    decoded = [decode_update(update.data) for update in updates]
    unsaved = [one for structs, _ in decoded for one in structs if one.clock >= new.next_clock(one.client)]
    for struct in unsaved:
        struct.place = old.place_of((struct.client, struct.clock))
    places = {struct.place for struct in unsaved if struct.place}
    sequences = {root for root, slot in places if slot is None}
    ranks = {id: rank for rank, id in enumerate(id for struct in unsaved for id in _ids(struct))}
    after = Order(new, {root for root, _ in places})
    last = {(root, slot): after.last_in(root, slot) for root, slot in places if slot is not None}
    origins: dict[Id, list[Id | None]] = {}
    if sequences:
        before = Order(old, sequences)
        for root in sequences:
            origins |= _neighbours(before.of(root), after.of(root), new, ranks)

    for update, (structs, deleted) in zip(updates, decoded, strict=True):
        carried = []
        for struct in structs:
            id = (struct.client, struct.clock)
            if id not in ranks:
                continue
            root, slot = place = cast(Place, struct.place)
            if slot is None:
                struct.origin, struct.right = origins[id]
            else:
                struct.origin, struct.right = last[root, slot], None
                last[root, slot] = (struct.client, struct.clock + struct.length - 1)
                if update.replaces:
                    struct = _over_deletion(struct, place, new)
            carried.append(struct)
        update.data = encode_update(carried, deleted)
        new.apply(update.data)
