"""The replica's copy of one partition."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import NotFoundError
from ._encoding import pack
from ._layout import StreamEnd
from ._moves import RECORD, LateEdits
from ._outbox import Update
from ._rebase import rebase
from ._store import Store


def no_such_partition(name: str) -> NotFoundError:
    return NotFoundError(f"There is no partition {name!r} that you may read.")


class Mirror:
    """It lasts through compactions, each of which gives it a new `store`. A reset makes a new mirror."""

    def __init__(self, name: str, generation: int, store: Store) -> None:
        self.name = name
        self.generation = generation
        self.store = store
        self.writable = False
        self.streams: set[StreamEnd] = set()

    def late_edits(self, update: bytes, unsaved: Callable[[], Sequence[Update]]) -> dict[str, LateEdits]:
        """By text, what may have to follow the moves in an update that has yet to be applied."""
        if RECORD.encode() not in update:
            return {}
        edits: dict[str, list[bytes]] = {end.root: [] for end in self.streams}
        for one in unsaved():
            if one.write.kind == "text":
                edits.setdefault(f"text:{one.write.name}", []).append(one.data)
        return {
            root[5:]: LateEdits(self.store, root, data, [end for end in self.streams if end.root == root])
            for root, data in edits.items()
            # A record is a new key of its text, and so is written behind the names of both.
            if re.search(re.escape(pack(root)) + b"." + RECORD.encode(), update, re.DOTALL)
        }

    def apply(self, change: Mapping[str, Any]) -> None:
        self.store = self.store.ready_for(change["bytes"])
        self.store.authors.update(change["authors"])
        self.store.apply(change["bytes"])

    @staticmethod
    def load(
        change: Mapping[str, Any], generation: int, client: int, unsaved: Sequence[Update], old: "Mirror | None"
    ) -> Store:
        """A store of the server's whole state, and of the unsaved updates that were made on `old`."""
        store = Store(client)
        store.authors.update(change["authors"])
        store.apply(change["bytes"])
        if old and unsaved and old.generation != generation:
            rebase(unsaved, old.store, store)
        else:
            for update in unsaved:
                store.apply(update.data)
        for update in unsaved:
            update.generation = generation
        return store
