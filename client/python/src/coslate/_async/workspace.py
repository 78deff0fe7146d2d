"""What both a member and the admin key can do in a workspace."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, TypeVar

from .._tasks import Eventually, resolve
from .._wire import given, milliseconds, segment
from ..errors import WaitTimeoutError
from ..records import Hit, WaitResult, _parse, _parse_all
from .access import AsyncMembers, AsyncTeams, AsyncTokens
from .article import AsyncArticle
from .link import AsyncLink
from .state import AsyncPartition
from .workflow import AsyncMachine

T = TypeVar("T")
# Below the minute after which proxies commonly end a quiet request.
POLL_SECONDS = 25


class AsyncWorkspace:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link
        self.shared = AsyncPartition(link, "shared")
        self.article = AsyncArticle(link)
        self.members = AsyncMembers(link)
        self.teams = AsyncTeams(link)
        self.tokens = AsyncTokens(link)

    def team(self, name: str) -> AsyncPartition:
        return self.partition(f"team/{name}")

    def partition(self, name: str) -> AsyncPartition:
        """`shared`, `team/<name>`, `private/<member>`, or `private` for your own."""
        return AsyncPartition(self._link, name)

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, id: str | None = None) -> Any:
        """Any operation in `/openapi.json`. Calls with the same `id` take effect once, for a week."""
        return await self._link.send(segment(operation), input or {}, key=id)

    async def revision(self) -> int:
        return int((await self._link.call("workspace.head"))["revision"])

    async def machine(
        self, name: str, definition: Mapping[str, Any] | None = None, *, migrate: Mapping[str, str] | None = None
    ) -> AsyncMachine:
        """Declares a machine, or with no definition, gives one that is declared."""
        if definition is not None:
            await self._link.call("machine.declare", name=name, definition=definition, **given(migrate=migrate))
        return AsyncMachine(self._link, name)

    async def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        tags: Sequence[str] | None = None,
        kinds: Sequence[str] | None = None,
        partitions: Sequence[str] | None = None,
        mode: str | None = None,
    ) -> Sequence[Hit]:
        """Searches the notes, research and drafts that you may read. The best come first."""
        if partitions and not isinstance(partitions, str):
            partitions = [await self._link.partition(name) for name in partitions]
        filter = given(tags=tags, kinds=kinds, partitions=partitions, mode=mode)
        return _parse_all(Hit, (await self._link.call("memory.recall", query=query, limit=limit, **filter))["results"])

    async def wait(
        self,
        since: int | None = None,
        *,
        paths: Sequence[str] | None = None,
        own: bool = True,
        timeout: float | None = None,
    ) -> WaitResult:
        """Waits for a change after a revision, by default after now. If the time runs out, `changed` is empty."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        # With a revision named, a retry misses nothing that happened between its attempts.
        since = await self.revision() if since is None else since
        while True:
            poll = milliseconds(max(0, min(POLL_SECONDS, deadline - time.monotonic())))
            answer = await self._link.call("workspace.wait", since=since, own=own, timeoutMs=poll, **given(paths=paths))
            if answer["changed"] or time.monotonic() >= deadline:
                return _parse(WaitResult, answer)
            since = answer["next"]

    async def watch(
        self, since: int | None = None, *, paths: Sequence[str] | None = None, own: bool = True
    ) -> AsyncIterator[WaitResult]:
        """Every change from a revision on, with none missed. Changes that come close together are given as one."""
        while True:
            changed = await self.wait(since, paths=paths, own=own)
            since = changed.next
            yield changed

    async def wait_for(
        self,
        condition: Callable[[], Eventually[T]],
        *,
        paths: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Asks `condition` now and after each change, and gives its first true result."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        since = await self.revision()
        while True:
            if result := await resolve(condition()):
                return result
            if time.monotonic() >= deadline:
                raise WaitTimeoutError(f"The condition was still false after {timeout} seconds.")
            since = (await self.wait(since, paths=paths, timeout=deadline - time.monotonic())).next

    async def checkpoint(self, name: str) -> int:
        """Names the present revision, and gives it."""
        return int((await self._link.call("checkpoint.create", name=name))["checkpoint"]["revision"])

    async def history(
        self,
        since: int | str | None = None,
        *,
        member: str | None = None,
        partition: str | None = None,
        name: str | None = None,
    ) -> AsyncIterator[Mapping[str, Any]]:
        """Who changed what after a revision or checkpoint, oldest first."""
        while True:
            filter = given(since=since, member=member, partition=partition, name=name)
            page = await self._link.call("history.list", **filter)
            for entry in page["entries"]:
                yield entry
            if not page["more"]:
                return
            since = page["next"]
