"""A partition, and its values, counters, lists and maps. A handle holds no data: each method asks the server."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast, overload

from .._json import FrozenDict, FrozenList, freeze
from .._schema import Codec
from .._tasks import Eventually, resolve, sleep
from .._wire import backoff, given
from ..errors import ConflictError
from ..records import Conflict, Note, _parse_all
from .link import AsyncLink
from .text import AsyncText

T = TypeVar("T")
D = TypeVar("D")
PAGE = 1000


class AsyncValue(Generic[T]):
    """One JSON value, or one key of a map. Writes give their revision."""

    def __init__(self, link: AsyncLink, address: Mapping[str, str], codec: Codec[T]) -> None:
        self._link = link
        self._address = address
        self._codec = codec
        self._label = address["name"] + (f"/{address['key']}" if "key" in address else "")

    @overload
    async def get(self) -> T | None: ...
    @overload
    async def get(self, default: D) -> T | D: ...
    async def get(self, default: Any = None) -> Any:
        found = await self._link.call("value.get", **self._address)
        return self._codec.load(found, self._label) if "value" in found else default

    async def set(self, value: T) -> int:
        data = self._codec.dump(value, self._label)
        return int((await self._link.call("value.set", **self._address, value=data))["revision"])

    async def delete(self) -> int:
        return int((await self._link.call("value.delete", **self._address))["revision"])

    @overload
    async def update(self, change: Callable[[T | None], Eventually[T]]) -> T: ...
    @overload
    async def update(self, change: Callable[[T], Eventually[T]], default: T) -> T: ...
    async def update(self, change: Callable[[Any], Eventually[T]], default: Any = None) -> T:
        """Compare-and-set: `change` runs again whenever someone else wrote first. Gives what was stored."""
        attempts = itertools.count()
        while True:
            found = await self._link.call("value.get", **self._address)
            old = self._codec.load(found, self._label) if "value" in found else default
            data = self._codec.dump(await resolve(change(old)), self._label)
            try:
                await self._link.call("value.swap", **self._address, version=found["version"], value=data)
            except ConflictError as error:
                if error.code != "conflict":
                    raise
                await sleep(backoff(next(attempts), first=0.01, longest=0.5))
            else:
                return self._codec.load(freeze({"value": data}), self._label)

    async def conflicts(self) -> Sequence[Conflict]:
        """The concurrent writes of replicas that lost to the present value."""
        return _parse_all(Conflict, (await self._link.call("value.get", **self._address))["conflicts"])


class AsyncCounter:
    def __init__(self, link: AsyncLink, address: Mapping[str, str]) -> None:
        self._link = link
        self._address = address

    async def get(self) -> float:
        return cast(float, (await self._link.call("counter.get", **self._address))["total"])

    async def add(self, amount: float = 1) -> float:
        """Gives the new total."""
        return cast(float, (await self._link.call("counter.add", **self._address, amount=amount))["total"])

    async def reset(self) -> None:
        await self._link.call("counter.reset", **self._address)


class _AsyncCollection(Generic[T]):
    def __init__(self, link: AsyncLink, address: Mapping[str, str], codec: Codec[T]) -> None:
        self._link = link
        self._address = address
        self._codec = codec
        self._name = address["name"]

    async def _at_once(self, kind: str) -> Any:
        """Pages of different revisions could skip or repeat an entry, so this reads the partition instead."""
        whole = await self._link.call("state.read", partition=self._address["partition"])
        return whole["state"][kind].get(self._name, {})


class AsyncList(_AsyncCollection[T]):
    async def get(self) -> Sequence[T]:
        page = first = await self._link.call("list.get", **self._address, limit=PAGE)
        items = list(page["items"])
        while page["next"] < page["length"] and page["revision"] == first["revision"]:
            page = await self._link.call("list.get", **self._address, **{"from": page["next"]}, limit=PAGE)
            items += page["items"]
        if page["revision"] != first["revision"]:
            items = [{"value": value} for value in await self._at_once("lists")]
        return FrozenList(self._codec.load(item, f"{self._name}/{index}") for index, item in enumerate(items))

    async def append(self, *items: T) -> int:
        """Appends all the items or none, and gives the new length."""
        data = [self._codec.dump(item, self._name) for item in items]
        return int((await self._link.call("list.push", **self._address, items=data))["length"])

    async def remove(self, item: T) -> int:
        """Removes every item that equals this one, and gives their number."""
        data = self._codec.dump(item, self._name)
        return int((await self._link.call("list.remove", **self._address, value=data))["removed"])

    async def clear(self) -> None:
        await self._link.call("list.clear", **self._address)


class AsyncMap(_AsyncCollection[T]):
    def entry(self, key: str) -> AsyncValue[T]:
        """One key, with `update` and `conflicts`."""
        return AsyncValue(self._link, {**self._address, "key": key}, self._codec)

    @overload
    async def get(self, key: str) -> T | None: ...
    @overload
    async def get(self, key: str, default: D) -> T | D: ...
    async def get(self, key: str, default: Any = None) -> Any:
        return await self.entry(key).get(default)

    async def set(self, key: str, value: T) -> int:
        return await self.entry(key).set(value)

    async def delete(self, key: str) -> int:
        return await self.entry(key).delete()

    async def update(self, entries: Mapping[str, T]) -> int:
        """Sets some keys in one commit, and leaves the others."""
        data = {key: self._codec.dump(value, f"{self._name}/{key}") for key, value in entries.items()}
        return int((await self._link.call("map.set", **self._address, entries=data))["revision"])

    async def to_dict(self) -> Mapping[str, T]:
        page = first = await self._link.call("map.get", **self._address, limit=PAGE)
        entries = list(page["entries"])
        while page["next"] is not None and page["revision"] == first["revision"]:
            page = await self._link.call("map.get", **self._address, after=page["next"], limit=PAGE)
            entries += page["entries"]
        if page["revision"] != first["revision"]:
            entries = [{"key": key, "value": value} for key, value in (await self._at_once("maps")).items()]
        return FrozenDict({one["key"]: self._codec.load(one, f"{self._name}/{one['key']}") for one in entries})

    async def clear(self) -> None:
        await self._link.call("map.clear", **self._address)


class AsyncPartition:
    """A schema is a Pydantic model, or any other type that Pydantic can check."""

    def __init__(self, link: AsyncLink, name: str) -> None:
        self._link = link
        self._name = name

    def _at(self, name: str) -> Mapping[str, str]:
        return {"partition": self._name, "name": name}

    @overload
    def value(self, name: str) -> AsyncValue[Any]: ...
    @overload
    def value(self, name: str, schema: type[T]) -> AsyncValue[T]: ...
    def value(self, name: str, schema: type[Any] | None = None) -> AsyncValue[Any]:
        return AsyncValue(self._link, self._at(name), Codec(schema))

    @overload
    def list(self, name: str) -> AsyncList[Any]: ...
    @overload
    def list(self, name: str, schema: type[T]) -> AsyncList[T]: ...
    def list(self, name: str, schema: type[Any] | None = None) -> AsyncList[Any]:
        return AsyncList(self._link, self._at(name), Codec(schema))

    @overload
    def map(self, name: str) -> AsyncMap[Any]: ...
    @overload
    def map(self, name: str, schema: type[T]) -> AsyncMap[T]: ...
    def map(self, name: str, schema: type[Any] | None = None) -> AsyncMap[Any]:
        return AsyncMap(self._link, self._at(name), Codec(schema))

    def counter(self, name: str) -> AsyncCounter:
        return AsyncCounter(self._link, self._at(name))

    def text(self, name: str) -> AsyncText:
        return AsyncText(self._link, self._at(name))

    async def to_dict(self, *, at: int | str | None = None) -> Mapping[str, Mapping[str, Any]]:
        """All its `values`, `counters`, `lists`, `maps` and `texts`: now, or at a revision or checkpoint."""
        if at is None:
            found = await self._link.call("state.read", partition=self._name)
        else:
            found = await self._link.call("history.read", partition=self._name, at=at)
        return cast(Mapping[str, Mapping[str, Any]], found["state"])

    async def restore(self, to: int | str) -> int:
        """Brings the content back to a revision or checkpoint, as a new commit."""
        return int((await self._link.call("history.restore", partition=self._name, to=to))["revision"])

    async def remember(
        self, text: str, *, tags: Sequence[str] | None = None, source: str | None = None, id: str | None = None
    ) -> str:
        """Keeps a note for `recall`, and gives its id. A given id replaces that note."""
        note = given(tags=tags, source=source, id=id)
        return str((await self._link.call("memory.remember", partition=self._name, text=text, **note))["id"])

    async def forget(self, id: str | None = None, *, tags: Sequence[str] | None = None) -> int:
        """Removes one note, or those that have all of some tags, and gives their number."""
        found = await self._link.call("memory.forget", partition=self._name, **given(id=id, tags=tags))
        return int(found["forgotten"])

    async def notes(self) -> Sequence[Note]:
        """Oldest first, as of one revision."""
        return _parse_all(Note, (await self._link.call("memory.list", partition=self._name, limit=None))["notes"])
