"""One partition's pycrdt document, with an index of where each id is and who wrote it."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from pycrdt import Array, Doc, Map, Text, XmlFragment

from ._encoding import COLLECTED, DELETED, TYPE, Id, Place, Range, Struct, decode_update
from ._halves import cuts, parted, second_halves

T = TypeVar("T")

REMOVED = object()
"""Among the changes of a text or a list, it says that something was deleted. None says that something was inserted."""
SEVERAL = -1
HANDLE_ROOTS = ("value:", "counter:", "list:", "map:", "text:")
SCHEMAS = "map:@rich/schemas"
_XML_TYPES = (3, 6)


def slot_owner(slot: str) -> str:
    """The client id that a slot is named for. Only that client's writes to it count."""
    return slot.removeprefix("reset:").partition(":")[0]


class Store:
    """It keeps no pycrdt observer, since those belong to one thread, and would not tell of roots that are new."""

    def __init__(self, client: int) -> None:
        self.doc: Doc[Any] = Doc(client_id=client)
        self.client = client
        self.authors: dict[int, str] = {}
        self.changed: set[str] = set()
        """The roots that have changed since the session last took them."""
        self.written_texts: set[str] = set()
        """The names of the texts that have changed since the catalog last took them."""
        self.forged: set[tuple[Place, str]] = set()
        """What clients have written into slots that are not theirs."""
        self.list_writers: dict[str, dict[int, int]] = {}
        """By list and the hash of an item, the client that wrote it, or `SEVERAL`."""
        self.sequences: dict[str, bool] = {}
        """The roots that have ever held an item, each with whether it has only held XML nodes."""
        self.fragments: set[str] = set()
        """Those of them that belong to no handle."""
        self._halves: set[Id] = set()
        self._starts: dict[int, list[int]] = {}
        self._places: dict[int, list[Place | None]] = {}
        self._ends: dict[int, int] = {}
        self._followers: dict[str, list[set[Any]]] = {}
        self._views: dict[object, Any] = {}
        self._roots: dict[str, Any] = {}

    def text(self, root: str) -> Text:
        return cast(Text, self._root(root, Text))

    def array(self, root: str) -> "Array[Any]":
        return cast("Array[Any]", self._root(root, Array))

    def map(self, root: str) -> "Map[Any]":
        return cast("Map[Any]", self._root(root, Map))

    def fragment(self, root: str) -> XmlFragment:
        return cast(XmlFragment, self._root(root, XmlFragment))

    def _root(self, root: str, kind: Any) -> Any:
        if root not in self._roots:
            self._roots[root] = self.doc.get(root, type=kind)
        return self._roots[root]

    def view(self, kind: Callable[["Store", str], T], name: str) -> T:
        """A reading that is kept, so that it can go over only what has changed."""
        if (kind, name) not in self._views:
            self._views[kind, name] = kind(self, name)
        return cast(T, self._views[kind, name])

    def follow(self, *roots: str) -> set[Any]:
        """A set that gets each key of some roots that changes from now on. Its reader empties it."""
        changes: set[Any] = set()
        for root in roots:
            self._followers.setdefault(root, []).append(changes)
        return changes

    def next_clock(self, client: int) -> int:
        return self._ends.get(client, 0)

    def place_of(self, id: Id) -> Place | None:
        """None for an id that is unknown, or whose tombstone has been collected."""
        client, clock = id
        if clock >= self._ends.get(client, 0):
            return None
        return self._places[client][bisect_right(self._starts[client], clock) - 1]

    def last_kept(self, client: int, start: int, stop: int) -> Id | None:
        """The last id that has not been collected, among some clocks that are all known."""
        while stop > start:
            run = bisect_right(self._starts[client], stop - 1) - 1
            if self._places[client][run]:
                return client, stop - 1
            stop = self._starts[client][run]
        return None

    def apply(self, update: bytes) -> None:
        structs, deleted = decode_update(update)
        halves = second_halves(structs)
        torn = halves.intersection(cuts(structs, deleted)) if halves else halves
        self.doc.apply_update(parted(update, torn) if torn else update)
        self._halves |= halves - torn
        self._index(structs, deleted)

    def ready_for(self, update: bytes) -> "Store":
        """This store, or if the update cuts some of its characters in half, a copy in which those are parted."""
        torn = self._halves and self._halves.intersection(cuts(*decode_update(update)))
        if not torn:
            return self
        copy = Store(self.client)
        copy.authors.update(self.authors)
        copy.apply(parted(self.doc.get_update(), torn))
        return copy

    def edit(self, change: Callable[[], object]) -> bytes | None:
        """Runs a change to the document as one transaction, and gives its update, if it changed anything."""
        updates: list[bytes] = []
        subscription = self.doc.observe(lambda event: updates.append(event.update))
        try:
            with self.doc.transaction():
                change()
        finally:
            self.doc.unobserve(subscription)
        for update in updates:
            structs, deleted = decode_update(update)
            self._halves |= second_halves(structs)
            self._index(structs, deleted)
        return updates[0] if updates else None

    def _index(self, structs: list[Struct], deleted: list[Range]) -> None:
        fresh = [one for one in structs if one.clock + one.length > self._ends.get(one.client, 0)]
        self._find_places(fresh)
        for struct in fresh:
            client, place = struct.client, struct.place
            places = self._places.setdefault(client, [])
            if not places or places[-1] != place:
                places.append(place)
                self._starts.setdefault(client, []).append(self._ends.get(client, 0))
            self._ends[client] = struct.clock + struct.length
            if place:
                if place[1] is None and place[0] and self.sequences.get(place[0], True):
                    self._note_item(struct, place[0])
                self._touch(*place)
                if struct.strings:
                    self._note_writer(struct, place)
        self._touch_deleted(deleted)

    def _find_places(self, structs: list[Struct]) -> None:
        """Gives each struct the place of its neighbour, which may come later in the same update."""
        runs: dict[int, list[Struct]] = {}
        for struct in structs:
            runs.setdefault(struct.client, []).append(struct)
        clocks = {client: [one.clock for one in run] for client, run in runs.items()}
        for struct in structs:
            passed = []
            while struct.place is None and struct.kind != COLLECTED:
                passed.append(struct)
                client, clock = neighbour = cast(Id, struct.origin or struct.right)
                if clock < self._ends.get(client, 0):
                    place = self.place_of(neighbour)
                    break
                struct = runs[client][bisect_right(clocks[client], clock) - 1]
            else:
                place = struct.place
            for one in passed:
                one.place, one.kind = place, one.kind if place else COLLECTED

    def _note_item(self, struct: Struct, root: str) -> None:
        self.sequences[root] = struct.kind == DELETED or (struct.kind == TYPE and struct.content[0] in _XML_TYPES)
        if not root.startswith(HANDLE_ROOTS):
            self.fragments.add(root)

    def _note_writer(self, struct: Struct, place: Place) -> None:
        root, slot = place
        if slot is None:
            writers = self.list_writers.setdefault(root, {})
            for stored in struct.strings:
                if writers.setdefault(hash(stored), struct.client) != struct.client:
                    writers[hash(stored)] = SEVERAL
        elif (stored := struct.strings[-1]) is not None:
            if slot_owner(slot) != str(struct.client):
                self.forged.add((place, stored))
            elif self.forged:
                self.forged.discard((place, stored))

    def _touch_deleted(self, ranges: Iterable[Range]) -> None:
        for client, clock, length in ranges:
            starts = self._starts.get(client, [])
            first, last = bisect_right(starts, clock) - 1, bisect_right(starts, clock + length - 1)
            for place in self._places.get(client, [])[first:last]:
                if place:
                    self._touch(place[0], REMOVED if place[1] is None else place[1])

    def _touch(self, root: str, key: object) -> None:
        self.changed.add(root)
        if root.startswith("text:"):
            self.written_texts.add(root[5:])
        elif root in self.fragments:
            self.written_texts.add(root)
        elif root == SCHEMAS and isinstance(key, str):
            self.written_texts.add(key.partition(":")[2])
        for changes in self._followers.get(root, ()):
            changes.add(key)
