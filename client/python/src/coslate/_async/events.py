"""A log whose order the server decides."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from .._json import FrozenList
from .._wire import given
from ..records import EventEntry
from .link import POLL_SECONDS, _Coded

T = TypeVar("T")
S = TypeVar("S")
PAGE = 1000


class AsyncEventLog(_Coded[T]):
    """Events that are only ever appended. Every member sees them in the same order, and an index never changes."""

    async def append(self, event: T, *, if_length: int | None = None) -> int:
        """Appends an event and gives its index. With `if_length`, a log of another length raises `ConflictError`."""
        data = self._codec.dump(event, self._label)
        return int((await self._call("events.append", event=data, **given(ifLength=if_length)))["index"])

    async def length(self) -> int:
        """How many events it has."""
        return int((await self._call("events.get", limit=1))["length"])

    async def get(self) -> Sequence[T]:
        """All the events, oldest first."""
        return FrozenList(entry.event for entry in await self.entries())

    async def entries(self, from_: int = 0) -> Sequence[EventEntry[T]]:
        """The events from an index on, each with its index, author and time."""
        return FrozenList([entry async for entry in self._read(from_, follow=False)])

    async def fold(self, reducer: Callable[[S, T], S], initial: S) -> S:
        """The state that the events lead to, such as `fold(lambda total, event: total + event["amount"], 0)`."""
        return reduce(reducer, await self.get(), initial)

    def watch(self, from_: int = 0) -> AsyncIterator[EventEntry[T]]:
        """The entries from an index on, and then each new one as it is appended."""
        return self._read(from_, follow=True)

    async def _read(self, index: int, follow: bool) -> AsyncIterator[EventEntry[T]]:
        while True:
            page = await self._call("events.get", **{"from": index}, limit=PAGE)
            for entry in page["entries"]:
                yield self._entry(entry)
            index = max(index, page["next"])
            if index < page["length"]:
                continue
            if not follow:
                return
            partition = await self._link.partition(self._address["partition"])
            paths = [f"{partition}:events/{self._label}"]
            await self._link.call("workspace.wait", since=page["revision"], paths=paths, timeoutMs=POLL_SECONDS * 1000)

    def _entry(self, entry: Mapping[str, Any]) -> EventEntry[T]:
        event = self._codec.load({**entry, "value": entry["event"]}, f"{self._label}/{entry['index']}")
        return EventEntry(entry["index"], event, entry["author"], entry["time"])
