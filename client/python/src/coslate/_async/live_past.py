"""The workspace as it was, with a replica's handles."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InvalidInputError
from ..live._mirror import Mirror
from ..live._session import Session
from ..live._store import Store
from .link import PRIVATE, AsyncLink, PartitionRef, name_of
from .live_partition import AsyncLivePartition


def _read_only() -> InvalidInputError:
    return InvalidInputError("A view of the past has only a replica's local reads. Use the replica itself for this.")


class _NoRequests(AsyncLink):
    """The server would answer for the present."""

    async def route(self, path: str) -> str:
        raise _read_only()


class AsyncPastView:
    """The workspace at one revision. Its handles have a replica's local reads, and anything else raises."""

    def __init__(self, link: AsyncLink, present: Session, answer: Mapping[str, Any]) -> None:
        self.revision: int = answer["at"]["revision"]
        """The revision that it shows."""
        self.time: float = answer["at"]["time"]
        """When that revision was made, in milliseconds since 1970."""
        self._link = _NoRequests(link.transport)
        self._purged = {one["partition"]: one["revision"] for one in answer["purged"]}
        session = self._session = Session(lambda _subscription, _news: None, lambda: None)
        session.member, session.limits, session.closing = present.member, present.limits, _read_only()
        for part in answer["parts"]:
            store = Store(0)
            store.authors.update(part["authors"])
            for update in part["updates"]:
                data = base64.b64decode(update)
                store = store.ready_for(data)
                store.apply(data)
            session.mirrors[part["partition"]] = Mirror(part["partition"], 0, store)

    @property
    def shared(self) -> AsyncLivePartition:
        """The shared partition as it was."""
        return self.partition("shared")

    @property
    def private(self) -> AsyncLivePartition:
        """Your private partition as it was."""
        return self.partition(PRIVATE)

    def team(self, name: str) -> AsyncLivePartition:
        """A team's partition as it was."""
        return self.partition(f"team/{name}")

    def partition(self, name: PartitionRef) -> AsyncLivePartition:
        """A partition as it was. It must be among `partitions`."""
        full = self._session.full_name(name_of(name))
        if full in self._purged:
            raise InvalidInputError(f"{full!r} was purged at revision {self._purged[full]}. Give a later point.")
        return AsyncLivePartition(self._link, self._session, self._session.mirror(full).name)

    def partitions(self) -> Sequence[str]:
        """The partitions that you may read now, but for any purged since. One that began later is empty."""
        return tuple(sorted(self._session.mirrors))
