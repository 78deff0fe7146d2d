"""A replica's values, counters, lists, maps and event logs. Reads and merging writes are local, and never wait."""

# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar, overload

from .._json import FrozenDict, FrozenList, plain, same
from .._schema import Codec
from .._wire import check_index
from ..errors import ConflictError, InvalidInputError
from ..live._layout import ABSENT, Candidate, Element, Elements, Registers, Tallies, is_number
from ..live._notifier import Unsubscribe
from ..live._paths import by_code_unit
from ..live._source import Source, check_key
from ..records import Conflict, EventEntry, ListEntry
from .events import AsyncEventLog
from .link import AsyncLink, _Coded
from .state import NO_ITEM, AsyncCounter, AsyncList, AsyncMap, AsyncValue

T = TypeVar("T")
D = TypeVar("D")
S = TypeVar("S")
UNKNOWN_AUTHOR = "@unknown"


class _Local(_Coded[T]):
    def __init__(self, link: AsyncLink, source: Source, root: str, codec: Codec[T], **address: str) -> None:
        super().__init__(link, codec, **address)
        self._source = source
        self._root = root

    def _load(self, value: Any, client: int, label: str) -> T:
        return self._codec.load({"value": value, "author": self._source.author(client)}, label)


class AsyncLiveValue(_Local[T], AsyncValue[T], Generic[T]):
    """One JSON value, or one key of a map. Of concurrent writes, the same one wins everywhere."""

    @overload
    def get(self) -> T | None: ...
    @overload
    def get(self, default: D) -> T | D: ...
    def get(self, default: Any = None) -> Any:
        """The value, or `default` if there is none. Raises `InvalidDataError` if it does not fit the schema."""
        with self._source.lock:
            winner = self._winner()
            return self._load(winner.value, winner.client, self._label) if winner else default

    def author(self) -> str | None:
        """The member who wrote the present value."""
        with self._source.lock:
            winner = self._winner()
            return self._source.author(winner.client) if winner else None

    def conflicts(self) -> Sequence[Conflict]:
        """Writes that were made at the same time as the present value, and lost. Setting it again clears them."""
        with self._source.lock:
            all = self._candidates()
            lost = [
                Conflict(self._source.author(one.client), None if one.value is ABSENT else one.value)
                for one in all[1:]
                if not same(one.value, all[0].value)
            ]
            if any(one.over_deletion for one in all) and not any(one.value is ABSENT for one in all):
                lost.append(Conflict(UNKNOWN_AUTHOR))
            return FrozenList(lost)

    def set(self, value: T) -> None:
        """Replaces the value at once. To build on the present one and overwrite nobody, use `update`."""
        data = self._codec.dump(value, self._label)
        with self._source.lock:
            self._write("set", self._source.encode(data, self._label), data)

    def delete(self) -> None:
        """Removes the value at once."""
        with self._source.lock:
            if self._holds_any():
                self._write("delete", None, None)

    def subscribe(self, listener: Callable[[T | None], object]) -> Unsubscribe:
        """Calls `listener` with the value after each change. Gives a function that stops the calls."""
        return self._source.watch(self._root, self.get, listener)

    def _candidates(self) -> list[Candidate]:
        return self._source.view(Registers, self._root).candidates(self._address.get("key"))

    def _winner(self) -> Candidate | None:
        return next((one for one in self._candidates()[:1] if one.value is not ABSENT), None)

    def _holds_any(self) -> bool:
        return any(one.value is not ABSENT for one in self._candidates())

    def _write(self, action: str, text: str | None, data: Any) -> None:
        registers, key = self._source.view(Registers, self._root), self._address.get("key")
        self._source.write(self._root, action, lambda: registers.write(key, text), data, key, self._holds_any())


class AsyncLiveCounter(AsyncCounter):
    """A number that many members add to at once, with no addition lost."""

    def __init__(self, link: AsyncLink, source: Source, **address: str) -> None:
        super().__init__(link, **address)
        self._source = source
        self._root = f"counter:{address['name']}"

    def get(self) -> float:
        """The total, which is 0 at first."""
        with self._source.lock:
            return self._source.view(Tallies, self._root).total()

    def add(self, amount: float = 1) -> float:
        """Adds an amount, which may be negative, and gives the total as this replica now sees it."""
        with self._source.lock:
            tallies = self._source.view(Tallies, self._root)
            tally = tallies.added(amount) if is_number(plain(amount, "the amount")) else None
            if tally is None:
                raise InvalidInputError(f"Cannot add {amount!r} to {self._address['name']!r}: it must stay a number.")
            self._source.write(self._root, "add", lambda: tallies.set_tally(tally), amount)
            return tallies.total()

    def reset(self) -> None:
        """Sets the total to 0. Additions that this replica has not received yet still count when they arrive."""
        with self._source.lock:
            self._source.write(self._root, "reset", self._source.view(Tallies, self._root).reset)

    def subscribe(self, listener: Callable[[float], object]) -> Unsubscribe:
        """Calls `listener` with the total after each change. Gives a function that stops the calls."""
        return self._source.watch(self._root, self.get, listener)


class AsyncLiveList(_Local[T], AsyncList[T]):
    """JSON items in order. Items that members append at the same time are all kept, in the same order everywhere."""

    def get(self) -> Sequence[T]:
        """All the items."""
        with self._source.lock:
            items = enumerate(self._elements().get())
            return FrozenList(self._load(one.value, one.client, f"{self._label}/{index}") for index, one in items)

    def entries(self) -> Sequence[ListEntry[T]]:
        """The items, each with the member who added it."""
        with self._source.lock:
            authors = [self._source.author(one.client) for one in self._elements().get()]
            return FrozenList(map(ListEntry, self.get(), authors))

    def append(self, *items: T) -> int:
        """Appends all the items or none, and gives the length as this replica now sees it."""
        data = [self._codec.dump(item, self._label) for item in items]
        with self._source.lock:
            texts, elements = [self._source.encode(one, self._label) for one in data], self._elements()
            self._source.write(self._root, "append", lambda: elements.append(texts), data)
            return len(elements.get())

    def remove(self, item: T = NO_ITEM, *, index: int | None = None) -> int:
        """Removes every item that equals `item`, or the one at `index`, and gives their number.

        With both, it removes that one only if it equals `item`, and otherwise raises `ConflictError`. A negative index
        counts from the end, and one that is out of range removes nothing.
        """
        if item is NO_ITEM and index is None:
            raise InvalidInputError("Give the item to remove, or its index as remove(index=0).")
        wanted = NO_ITEM if item is NO_ITEM else self._codec.dump(item, self._label)
        with self._source.lock:
            elements = self._elements()
            chosen = elements.get()
            if index is not None:
                chosen = [chosen[index]] if -len(chosen) <= check_index(index) < len(chosen) else []
            doomed = [one for one in chosen if wanted is NO_ITEM or same(one.value, wanted)]
            if index is not None and len(doomed) < len(chosen):
                raise ConflictError(f"Item {index} of {self._label!r} is another one now. Read the list again.")
            offsets = [one.offset for one in doomed]
            self._source.write(self._root, "remove", lambda: elements.remove(offsets), [one.value for one in doomed])
            return len(doomed)

    def clear(self) -> None:
        """Removes every item. Those that this replica has not received yet still arrive."""
        with self._source.lock:
            elements = self._elements()
            self._source.write(self._root, "clear", lambda: elements.remove(list(range(len(elements)))))

    def subscribe(self, listener: Callable[[Sequence[T]], object]) -> Unsubscribe:
        """Calls `listener` with all the items after each change. Gives a function that stops the calls."""
        return self._source.watch(self._root, self.get, listener)

    def _elements(self) -> Elements:
        return self._source.view(Elements, self._root)


class AsyncLiveMap(_Local[T], AsyncMap[T]):
    """JSON values under string keys. Writes to different keys never conflict."""

    def entry(self, key: str) -> AsyncLiveValue[T]:
        """One key, with `update`, `author` and `subscribe`."""
        address = {**self._address, "key": check_key(key, "map key")}
        return AsyncLiveValue(self._link, self._source, self._root, self._codec, **address)

    @overload
    def get(self, key: str) -> T | None: ...
    @overload
    def get(self, key: str, default: D) -> T | D: ...
    def get(self, key: str, default: Any = None) -> Any:
        """The value under a key, or `default` if there is none."""
        return self.entry(key).get(default)

    def has(self, key: str) -> bool:
        """Whether there is a value under a key."""
        return self.entry(key).author() is not None

    def keys(self) -> Sequence[str]:
        """Its keys, in order."""
        with self._source.lock:
            return FrozenList(sorted(self._source.view(Registers, self._root).values(), key=by_code_unit))

    def to_dict(self) -> Mapping[str, T]:
        """All the entries."""
        with self._source.lock:
            registers = self._source.view(Registers, self._root)
            winners = ((key, registers.candidates(key)[0]) for key in self.keys())
            return FrozenDict({key: self._load(one.value, one.client, f"{self._label}/{key}") for key, one in winners})

    def conflicts(self, key: str) -> Sequence[Conflict]:
        """Writes that were made at the same time as the key's present value, and lost."""
        return self.entry(key).conflicts()

    def conflicted_keys(self) -> Sequence[str]:
        """The keys that have conflicts, in order. One whose deletion won is among them, though not among `keys`."""
        with self._source.lock:
            contested = self._source.view(Registers, self._root).contested()
            return FrozenList(sorted(filter(self.conflicts, contested), key=by_code_unit))

    def set(self, key: str, value: T) -> None:
        """Replaces the value under a key at once."""
        self.entry(key).set(value)

    def delete(self, key: str) -> None:
        """Removes a key at once."""
        self.entry(key).delete()

    def update(self, entries: Mapping[str, T]) -> None:
        """Sets some keys in one commit, and leaves the others. If one value is not valid, it sets none."""
        with self._source.session.grouped():
            checked = [
                (self.entry(key), self._codec.dump(value, f"{self._label}/{key}")) for key, value in entries.items()
            ]
            for entry, data, text in [(one, data, self._source.encode(data, one._label)) for one, data in checked]:
                entry._write("set", text, data)

    def clear(self) -> None:
        """Removes every key. Those that this replica has not received yet still arrive."""
        with self._source.session.grouped():
            for key in self.keys():
                self.delete(key)

    def subscribe(self, listener: Callable[[Mapping[str, T]], object]) -> Unsubscribe:
        """Calls `listener` with all the entries after each change. Gives a function that stops the calls."""
        return self._source.watch(self._root, self.to_dict, listener)


class AsyncLiveEventLog(_Local[T], AsyncEventLog[T]):
    """Events that are only ever appended. The server decides each one's place, so `append` waits for it."""

    def length(self) -> int:
        """How many events it has."""
        with self._source.lock:
            return len(self._source.view(Elements, self._root))

    def get(self) -> Sequence[T]:
        """All the events, oldest first."""
        return FrozenList(entry.event for entry in self.entries())

    def entries(self, from_: int = 0) -> Sequence[EventEntry[T]]:
        """The events from an index on, each with its index, author and time."""
        with self._source.lock:
            return FrozenList(self._opened(self._source.view(Elements, self._root).get(), check_index(from_)))

    def fold(self, reducer: Callable[[S, T], S], initial: S) -> S:
        """The state that the events lead to, such as `fold(lambda total, event: total + event["amount"], 0)`."""
        return reduce(reducer, self.get(), initial)

    def subscribe(self, listener: Callable[[EventEntry[T]], object], *, from_: int | None = None) -> Unsubscribe:
        """Calls `listener` with each new entry, in order. With `from_`, it first gets those from that index on."""
        first = 0 if from_ is None else check_index(from_)
        told: list[Element] = []
        seen: list[Element] | None = None

        def poll() -> Iterator[EventEntry[T]]:
            nonlocal seen
            now = self._source.view(Elements, self._root).get()
            if now is not seen:
                # A restore takes events away, and others may then get their indexes.
                differing = (at for at, (old, new) in enumerate(zip(told, now, strict=False)) if old != new)
                del told[next(differing, len(now)) :]
            seen = now
            for element in now[len(told) :]:
                told.append(element)
                try:
                    yield from self._opened([element], first)
                except Exception as error:
                    self._source.session.notifier.report(error)

        with self._source.lock:
            if from_ is None:
                told += self._source.view(Elements, self._root).get()
            return self._source.subscribe([self._root], poll, listener, now=True)

    def _opened(self, elements: list[Element], first: int) -> Iterator[EventEntry[T]]:
        """Skips what is no entry at all, which any Yjs client could have put there."""
        for index, stored, client in elements:
            if index >= first and isinstance(stored, dict) and "event" in stored and is_number(stored.get("time")):
                yield self._entry({**stored, "index": index, "author": self._source.author(client)})
