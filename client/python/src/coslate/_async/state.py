"""A partition, and its values, counters, lists and maps. A handle holds no data: each method asks the server."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar, cast, get_args, overload

from .._json import FrozenDict, FrozenList, freeze
from .._schema import Codec
from .._tasks import Eventually, resolve, sleep
from .._wire import When, backoff, check_index, given, milliseconds, point
from ..errors import ConflictError, InvalidInputError
from ..records import Conflict, HandleKind, ListEntry, Note, Problem, _parse_all
from .documents import AsyncDocument, AsyncDocuments
from .events import AsyncEventLog
from .link import _Coded, _Linked
from .text import AsyncText

T = TypeVar("T")
D = TypeVar("D")
PAGE = 1000
# None is a value that a list can hold.
NO_ITEM: Any = object()


class AsyncValue(_Coded[T], Generic[T]):
    """One JSON value, or one key of a map. Writes give their revision."""

    @overload
    async def get(self) -> T | None: ...
    @overload
    async def get(self, default: D) -> T | D: ...
    async def get(self, default: Any = None) -> Any:
        """The value, or `default` if there is none. Raises `InvalidDataError` if it does not fit the schema."""
        found = await self._call("value.get")
        return self._codec.load(found, self._label) if "value" in found else default

    async def set(self, value: T) -> int:
        """Replaces the value, whatever it is now. To build on the present one, use `update`."""
        return int((await self._call("value.set", value=self._codec.dump(value, self._label)))["revision"])

    async def delete(self) -> int:
        """Removes the value."""
        return int((await self._call("value.delete"))["revision"])

    @overload
    async def update(self, change: Callable[[T | None], Eventually[T]]) -> T: ...
    @overload
    async def update(self, change: Callable[[T], Eventually[T]], default: T) -> T: ...
    async def update(self, change: Callable[[Any], Eventually[T]], default: Any = None) -> T:
        """Compare-and-set: `change` runs again whenever someone else wrote first. Gives what was stored."""
        attempts = itertools.count()
        while True:
            found = await self._call("value.get")
            old = self._codec.load(found, self._label) if "value" in found else default
            data = self._codec.dump(await resolve(change(old)), self._label)
            try:
                await self._call("value.swap", version=found["version"], value=data)
            except ConflictError as error:
                if error.code != "conflict":
                    raise
                await sleep(backoff(next(attempts), first=0.01, longest=0.5))
            else:
                return self._codec.load(freeze({"value": data}), self._label)

    async def author(self) -> str | None:
        """The member who wrote the present value."""
        return cast("str | None", (await self._call("value.get")).get("author"))

    async def conflicts(self) -> Sequence[Conflict]:
        """The concurrent writes of replicas that lost to the present value."""
        return _parse_all(Conflict, (await self._call("value.get"))["conflicts"])


class AsyncCounter(_Linked):
    """A number that many members add to at once, with no addition lost."""

    async def get(self) -> float:
        """The total, which is 0 at first."""
        return cast(float, (await self._call("counter.get"))["total"])

    async def add(self, amount: float = 1) -> float:
        """Adds an amount, which may be negative, and gives the new total."""
        return cast(float, (await self._call("counter.add", amount=amount))["total"])

    async def reset(self) -> None:
        """Sets the total to 0."""
        await self._call("counter.reset")


class AsyncList(_Coded[T]):
    """A list of JSON values that many members append to at once."""

    async def get(self) -> Sequence[T]:
        """All the items, as of one revision."""
        page = first = await self._call("list.get", limit=PAGE)
        items = list(page["items"])
        while page["next"] < page["length"] and page["revision"] == first["revision"]:
            page = await self._call("list.get", **{"from": page["next"]}, limit=PAGE)
            items += page["items"]
        if page["revision"] != first["revision"]:
            items = [{"value": value} for value in await self._at_once("lists")]
        return FrozenList(self._codec.load(item, f"{self._label}/{index}") for index, item in enumerate(items))

    async def entries(self) -> Sequence[ListEntry[T]]:
        """The items, each with the member who added it. Unlike `get`, it reads a long list at several revisions."""
        found: list[ListEntry[T]] = []
        page: Mapping[str, Any] = {"next": 0, "length": 1}
        while page["next"] < page["length"]:
            page = await self._call("list.get", **{"from": page["next"]}, limit=PAGE)
            for item in page["items"]:
                found.append(ListEntry(self._codec.load(item, f"{self._label}/{len(found)}"), item["author"]))
        return FrozenList(found)

    async def append(self, *items: T) -> int:
        """Appends all the items or none, and gives the new length."""
        data = [self._codec.dump(item, self._label) for item in items]
        return int((await self._call("list.push", items=data))["length"])

    async def remove(self, item: T = NO_ITEM, *, index: int | None = None) -> int:
        """Removes every item that equals `item`, or the one at `index`, and gives their number.

        With both, it removes that one only if it still equals `item`, and otherwise raises `ConflictError`. A negative
        index counts from the end, and one that is out of range removes nothing.
        """
        if item is NO_ITEM and index is None:
            raise InvalidInputError("Give the item to remove, or its index as remove(index=0).")
        if index is not None and check_index(index) < 0:
            index += (await self._call("list.get", limit=1))["length"]
            if index < 0:
                return 0
        if item is not NO_ITEM:
            value = self._codec.dump(item, self._label)
        elif there := (await self._call("list.get", **{"from": index}, limit=1))["items"]:
            value = there[0]["value"]
        else:
            return 0
        return int((await self._call("list.remove", value=value, **given(index=index)))["removed"])

    async def clear(self) -> None:
        """Removes every item."""
        await self._call("list.clear")


class AsyncMap(_Coded[T]):
    """JSON values under string keys. Writes to different keys never conflict. Writes give their revision."""

    def entry(self, key: str) -> AsyncValue[T]:
        """One key, with `update` and `conflicts`."""
        return AsyncValue(self._link, self._codec, **self._address, key=key)

    @overload
    async def get(self, key: str) -> T | None: ...
    @overload
    async def get(self, key: str, default: D) -> T | D: ...
    async def get(self, key: str, default: Any = None) -> Any:
        """The value under a key, or `default` if there is none."""
        return await self.entry(key).get(default)

    async def has(self, key: str) -> bool:
        """Whether there is a value under a key."""
        return "value" in await self._call("value.get", key=key)

    async def keys(self) -> Sequence[str]:
        """Its keys, in order."""
        rows = self._link.pages("map.get", "entries", "after", **self._address, limit=PAGE)
        return FrozenList([row["key"] async for row in rows])

    async def conflicts(self, key: str) -> Sequence[Conflict]:
        """The concurrent writes of replicas that lost to the present value of a key."""
        return await self.entry(key).conflicts()

    async def set(self, key: str, value: T) -> int:
        """Replaces the value under a key."""
        return await self.entry(key).set(value)

    async def delete(self, key: str) -> int:
        """Removes a key."""
        return await self.entry(key).delete()

    async def update(self, entries: Mapping[str, T]) -> int:
        """Sets some keys in one commit, and leaves the others."""
        data = {key: self._codec.dump(value, f"{self._label}/{key}") for key, value in entries.items()}
        return int((await self._call("map.set", entries=data))["revision"])

    async def to_dict(self) -> Mapping[str, T]:
        """All the entries, as of one revision."""
        page = first = await self._call("map.get", limit=PAGE)
        entries = list(page["entries"])
        while page["next"] is not None and page["revision"] == first["revision"]:
            page = await self._call("map.get", after=page["next"], limit=PAGE)
            entries += page["entries"]
        if page["revision"] != first["revision"]:
            entries = [{"key": key, "value": value} for key, value in (await self._at_once("maps")).items()]
        return FrozenDict({one["key"]: self._codec.load(one, f"{self._label}/{one['key']}") for one in entries})

    async def clear(self) -> None:
        """Removes every key."""
        await self._call("map.clear")


class AsyncPartition(_Linked):
    """Named state with one set of readers. A `schema` is a Pydantic model, or any type that Pydantic can check."""

    @property
    def name(self) -> str:
        """As it was given, so your own partition may be called `private`."""
        return self._address["partition"]

    @overload
    def value(self, name: str) -> AsyncValue[Any]: ...
    @overload
    def value(self, name: str, schema: type[T]) -> AsyncValue[T]: ...
    def value(self, name: str, schema: type[Any] | None = None) -> AsyncValue[Any]:
        """The JSON value of this name. With a `schema`, what is read and written is checked."""
        return AsyncValue(self._link, Codec(schema), **self._address, name=name)

    @overload
    def list(self, name: str) -> AsyncList[Any]: ...
    @overload
    def list(self, name: str, schema: type[T]) -> AsyncList[T]: ...
    def list(self, name: str, schema: type[Any] | None = None) -> AsyncList[Any]:
        """The list of this name. With a `schema`, each item is checked."""
        return AsyncList(self._link, Codec(schema), **self._address, name=name)

    @overload
    def map(self, name: str) -> AsyncMap[Any]: ...
    @overload
    def map(self, name: str, schema: type[T]) -> AsyncMap[T]: ...
    def map(self, name: str, schema: type[Any] | None = None) -> AsyncMap[Any]:
        """The map of this name. With a `schema`, each value is checked."""
        return AsyncMap(self._link, Codec(schema), **self._address, name=name)

    @overload
    def events(self, name: str) -> AsyncEventLog[Any]: ...
    @overload
    def events(self, name: str, schema: type[T]) -> AsyncEventLog[T]: ...
    def events(self, name: str, schema: type[Any] | None = None) -> AsyncEventLog[Any]:
        """The event log of this name. With a `schema`, each event is checked."""
        return AsyncEventLog(self._link, Codec(schema), **self._address, name=name)

    def counter(self, name: str) -> AsyncCounter:
        """The counter of this name."""
        return AsyncCounter(self._link, **self._address, name=name)

    def text(self, name: str) -> AsyncText:
        """The text of this name."""
        return AsyncText(self._link, **self._address, name=name)

    def document(self, path: str) -> AsyncDocument:
        """The text document at a path, such as `notes/plan.md`. The first write creates it. This sends no request."""
        return AsyncDocument(self._link, **self._address, path=path)

    @property
    def documents(self) -> AsyncDocuments:
        """All its documents, texts and binary files alike."""
        return AsyncDocuments(self._link, **self._address)

    async def names(self, kind: HandleKind) -> Sequence[str]:
        """The names of its handles of one kind that hold something."""
        if kind not in get_args(HandleKind):
            raise InvalidInputError(f"There is no kind {kind!r}. Give one of: {', '.join(get_args(HandleKind))}.")
        return FrozenList(one["name"] for one in (await self._call("state.list"))["names"] if one["kind"] == kind)

    async def problems(self) -> Sequence[Problem]:
        """What other Yjs clients wrote in a layout that handles skip."""
        return _parse_all(Problem, (await self._call("state.list"))["problems"])

    async def to_dict(self, *, at: When | None = None) -> Mapping[str, Mapping[str, Any]]:
        """All its `values`, `counters`, `lists`, `maps` and `texts`: now, or at a point in the past."""
        found = await self._call("state.read") if at is None else await self._call("history.read", at=point(at))
        return cast(Mapping[str, Mapping[str, Any]], found["state"])

    async def restore(self, to: When, *, tasks: bool = False) -> int:
        """Brings the content back to a point in the past, as a new commit. With `tasks`, the board too."""
        return int((await self._call("history.restore", to=point(to), **given(tasks=tasks or None)))["revision"])

    async def remember(
        self,
        text: str,
        *,
        tags: Sequence[str] | None = None,
        source: str | None = None,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires_at: datetime | float | None = None,
        supersedes: str | Sequence[str] | None = None,
    ) -> str:
        """Keeps a note for `recall`, and gives its id. A given id replaces that note.

        `expires_at` is a `datetime`, or milliseconds since 1970. `supersedes` names the notes of this partition that
        it corrects, which are then recalled only on request.
        """
        expiry = milliseconds(expires_at.timestamp()) if isinstance(expires_at, datetime) else expires_at
        note = given(tags=tags, source=source, id=id, metadata=metadata, expiresAt=expiry, supersedes=supersedes)
        return str((await self._call("memory.remember", text=text, **note))["id"])

    async def forget(self, id: str | None = None, *, tags: Sequence[str] | None = None, expired: bool = False) -> int:
        """Removes one note, those that have all of some tags or those that have expired, and gives their number."""
        return int((await self._call("memory.forget", **given(id=id, tags=tags, expired=expired or None)))["forgotten"])

    async def similar(self, text: str) -> Sequence[Note]:
        """The few notes that say much the same as a text, and that it may correct or repeat."""
        return _parse_all(Note, (await self._call("memory.similar", text=text))["notes"])

    async def notes(self) -> Sequence[Note]:
        """The notes that `remember` has kept and that have not expired, oldest first, as of one revision."""
        return _parse_all(Note, (await self._call("memory.list", limit=None))["notes"])
