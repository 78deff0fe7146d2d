"""The replica's copy of one partition."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import NotFoundError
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

    def apply(self, change: Mapping[str, Any]) -> None:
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
