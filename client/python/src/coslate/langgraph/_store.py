"""LangGraph's long-term memory. The server keeps, filters and ranks the items, by the same code as in TypeScript."""

import copy
from collections.abc import Generator, Iterable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, Literal

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from .._adapter import AnyClient, arun, checked, run
from .._async.link import PartitionRef, name_of
from .._json import plain, well_formed
from .._sync.client import Client
from .._wire import given
from ..errors import InvalidInputError

# Yields each operation with its input, and is sent the answer. So one body serves `batch` and `abatch`.
Requests = Generator[tuple[str, Mapping[str, Any]], Any, Any]


def _fields(item: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "namespace": tuple(item["namespace"]),
        "key": item["key"],
        # Nodes change a value and put it back, so it must not be frozen.
        "value": copy.deepcopy(item["value"]),
        "created_at": datetime.fromtimestamp(item["createdAt"] / 1000, timezone.utc),
        "updated_at": datetime.fromtimestamp(item["updatedAt"] / 1000, timezone.utc),
    }


def _put(op: PutOp) -> Mapping[str, Any]:
    if op.ttl is not None:
        raise InvalidInputError("The items of a CoslateStore do not expire. Leave out ttl.")
    return {"namespace": op.namespace, "key": op.key, "value": plain(op.value, op.key), **given(index=op.index)}


class CoslateStore(BaseStore):
    """A LangGraph store in a partition, which shares its items with people and with the store of `coslate/langgraph`.

    `client` is a `Client` or an `AsyncClient`, and either serves `invoke` and `ainvoke`. By default it is found by
    `COSLATE_URL` and `COSLATE_TOKEN`. `index` has the paths that a query searches, such as `text` or `tags[*]`. By
    default that is the whole value, and with `False` nothing.

        graph = builder.compile(store=CoslateStore(me, partition=me.private))
    """

    def __init__(
        self,
        client: AnyClient | None = None,
        *,
        partition: PartitionRef = "shared",
        index: Literal[False] | Sequence[str] | None = None,
    ) -> None:
        if not (index is None or index is False or isinstance(index, list | tuple)):
            raise InvalidInputError('Give index as a list of paths, such as ["text"]. The server does the embedding.')
        self._client = Client() if client is None else checked(client)
        self._partition = name_of(partition)
        self._index = given(index=index)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see all that was saved before the call, and none of its own writes. Those are one commit."""
        results: list[Result] = []
        requests, answer = self._requests(list(ops), results), None
        while step := self._next(requests, answer):
            answer = run(self._client, step)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`, without blocking the event loop."""
        results: list[Result] = []
        requests, answer = self._requests(list(ops), results), None
        while step := self._next(requests, answer):
            answer = await arun(self._client, step)
        return results

    def _next(self, requests: Requests, answer: Any) -> Any:
        try:
            operation, input = requests.send(answer)
        except StopIteration:
            return None
        return lambda me: me._link.call(operation, partition=self._partition, **input)

    def _requests(self, ops: Sequence[Op], results: list[Result]) -> Requests:
        puts = {(tuple(op.namespace), op.key): _put(op) for op in ops if isinstance(op, PutOp)}
        for op in ops:
            results.append(None if isinstance(op, PutOp) else (yield from self._read(op)))
        if puts:
            yield "store.put", {"items": list(puts.values()), **self._index}

    def _read(self, op: Op) -> Requests:
        if isinstance(op, GetOp):
            item = (yield "store.get", {"namespace": op.namespace, "key": op.key}).get("item")
            return item and Item(**_fields(item))
        if isinstance(op, SearchOp):
            return (yield from self._search(op))
        if isinstance(op, ListNamespacesOp):
            conditions = [{"matchType": one.match_type, "path": one.path} for one in op.match_conditions or ()]
            which = given(conditions=conditions, depth=op.max_depth, offset=op.offset, limit=op.limit)
            return [tuple(labels) for labels in (yield "store.namespaces", which)["namespaces"]]
        raise InvalidInputError(f"A {type(op).__name__} is no operation of a store.")

    def _search(self, op: SearchOp) -> Requests:
        under = {"prefix": op.namespace_prefix, **self._index}
        which = given(filter=op.filter, query=op.query and well_formed(op.query), offset=op.offset, limit=op.limit)
        search = "store.search", {**under, **which, "partial": True}
        found = yield search
        if found["outdated"]:
            yield "store.reindex", under
            found = yield search
        return [SearchItem(**_fields(item), score=item.get("score")) for item in found["items"]]
