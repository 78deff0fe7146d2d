"""A replica's partition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

from .._schema import Codec
from ..live._notifier import Unsubscribe
from ..live._session import Session
from ..live._source import Source, check_key
from .link import AsyncLink
from .live_documents import AsyncLiveDocument, AsyncLiveDocuments, AsyncLiveText
from .live_state import AsyncLiveCounter, AsyncLiveEventLog, AsyncLiveList, AsyncLiveMap, AsyncLiveValue
from .state import AsyncPartition

T = TypeVar("T")


class AsyncLivePartition(AsyncPartition):
    """Named state with one set of readers, held in this replica. A `schema` is any type that Pydantic can check."""

    def __init__(self, link: AsyncLink, session: Session, partition: str) -> None:
        super().__init__(link, partition=partition)
        self._source = Source(session, partition, link.guards)

    @overload
    def value(self, name: str) -> AsyncLiveValue[Any]: ...
    @overload
    def value(self, name: str, schema: type[T]) -> AsyncLiveValue[T]: ...
    def value(self, name: str, schema: type[Any] | None = None) -> AsyncLiveValue[Any]:
        """The JSON value of this name. With a `schema`, what is read and written is checked."""
        return AsyncLiveValue(self._link, self._source, f"value:{name}", Codec(schema), **self._named(name))

    @overload
    def list(self, name: str) -> AsyncLiveList[Any]: ...
    @overload
    def list(self, name: str, schema: type[T]) -> AsyncLiveList[T]: ...
    def list(self, name: str, schema: type[Any] | None = None) -> AsyncLiveList[Any]:
        """The list of this name. With a `schema`, each item is checked."""
        return AsyncLiveList(self._link, self._source, f"list:{name}", Codec(schema), **self._named(name))

    @overload
    def map(self, name: str) -> AsyncLiveMap[Any]: ...
    @overload
    def map(self, name: str, schema: type[T]) -> AsyncLiveMap[T]: ...
    def map(self, name: str, schema: type[Any] | None = None) -> AsyncLiveMap[Any]:
        """The map of this name. With a `schema`, each value is checked."""
        return AsyncLiveMap(self._link, self._source, f"map:{name}", Codec(schema), **self._named(name))

    @overload
    def events(self, name: str) -> AsyncLiveEventLog[Any]: ...
    @overload
    def events(self, name: str, schema: type[T]) -> AsyncLiveEventLog[T]: ...
    def events(self, name: str, schema: type[Any] | None = None) -> AsyncLiveEventLog[Any]:
        """The event log of this name. With a `schema`, each event is checked."""
        return AsyncLiveEventLog(self._link, self._source, f"list:events/{name}", Codec(schema), **self._named(name))

    def counter(self, name: str) -> AsyncLiveCounter:
        """The counter of this name."""
        return AsyncLiveCounter(self._link, self._source, **self._named(name))

    def text(self, name: str) -> AsyncLiveText:
        """The text of this name."""
        return AsyncLiveText(self._link, self._source, **self._named(name))

    def document(self, path: str) -> AsyncLiveDocument:
        """The text document at a path, such as `notes/plan.md`. The first write creates it."""
        return AsyncLiveDocument(self._link, self._source, self._address["partition"], path)

    @property
    def documents(self) -> AsyncLiveDocuments:
        """All its documents, texts and binary files alike."""
        return AsyncLiveDocuments(self._link, self._source, **self._address)

    def subscribe(self, listener: Callable[[AsyncLivePartition], object]) -> Unsubscribe:
        """Calls `listener` with this partition when anything in it may have changed. Gives a function that stops it."""
        return self._source.subscribe([None], lambda: [self], listener)

    def _named(self, name: str) -> dict[str, str]:
        return {**self._address, "name": check_key(name, "name")}
