"""What both a member and the admin key can do in a workspace."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from .._json import FrozenDict
from .._tasks import Eventually, resolve
from .._wire import given, milliseconds, segment
from ..errors import WaitTimeoutError
from ..records import Changed, Hit, Kind, Member, Role, Token, _parse, _parse_all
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

    def team(self, name: str) -> AsyncPartition:
        return self.partition(f"team/{name}")

    def partition(self, name: str) -> AsyncPartition:
        """`shared`, `team/<name>`, `private/<member>`, or `private` for your own."""
        return AsyncPartition(self._link, name)

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, key: str | None = None) -> Any:
        """Any operation in `/openapi.json`. Calls with the same `key` take effect once, for a week."""
        return await self._link.send(segment(operation), input or {}, key=key)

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
    ) -> Sequence[Hit]:
        """Searches the notes, research and drafts that you may read. The best come first."""
        if partitions and not isinstance(partitions, str):
            partitions = [await self._link.partition(name) for name in partitions]
        filter = given(tags=tags, kinds=kinds, partitions=partitions)
        return _parse_all(Hit, (await self._link.call("memory.recall", query=query, limit=limit, **filter))["results"])

    async def wait(
        self,
        since: int | None = None,
        *,
        paths: Sequence[str] | None = None,
        own: bool = True,
        timeout: float | None = None,
    ) -> Changed:
        """Waits for a change after a revision, by default after now. If the time runs out, `changed` is empty."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        # With a revision named, a retry misses nothing that happened between its attempts.
        since = await self.revision() if since is None else since
        while True:
            poll = milliseconds(max(0, min(POLL_SECONDS, deadline - time.monotonic())))
            answer = await self._link.call("workspace.wait", since=since, own=own, timeoutMs=poll, **given(paths=paths))
            if answer["changed"] or time.monotonic() >= deadline:
                return _parse(Changed, answer)
            since = answer["next"]

    async def watch(
        self, since: int | None = None, *, paths: Sequence[str] | None = None, own: bool = True
    ) -> AsyncIterator[Changed]:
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

    async def members(self) -> Sequence[Member]:
        return _parse_all(Member, (await self._link.call("member.list"))["members"])

    async def add_member(
        self, name: str, *, role: Role = "editor", kind: Kind = "agent", ttl: float | None = None
    ) -> str:
        """Gives its first token."""
        made = await self._link.call("member.add", name=name, role=role, kind=kind, **given(ttlMs=milliseconds(ttl)))
        return await self._secret_of(made, ttl)

    async def set_role(self, member: str, role: Role) -> None:
        await self._link.call("member.setRole", name=member, role=role)

    async def remove_member(self, name: str) -> None:
        await self._link.call("member.remove", name=name)

    async def teams(self) -> Mapping[str, Sequence[str]]:
        return FrozenDict({team["name"]: team["members"] for team in (await self._link.call("team.list"))["teams"]})

    async def add_to_team(self, team: str, *members: str) -> None:
        """The team is created if it is missing."""
        await self._link.call("team.add", team=team, members=members)

    async def remove_from_team(self, team: str, *members: str) -> None:
        await self._link.call("team.remove", team=team, members=members)

    async def delete_team(self, team: str) -> None:
        await self._link.call("team.delete", team=team)

    async def create_token(self, member: str, *, ttl: float | None = None) -> str:
        """Only that member and the admin key may."""
        made = await self._link.call("token.create", member=member, **given(ttlMs=milliseconds(ttl)))
        return await self._secret_of(made, ttl)

    async def tokens(self, member: str | None = None) -> Sequence[Token]:
        return _parse_all(Token, (await self._link.call("token.list", **given(member=member)))["tokens"])

    async def revoke_token(self, id: str) -> None:
        await self._link.call("token.revoke", id=id)

    async def _secret_of(self, made: Mapping[str, Any], ttl: float | None = None) -> str:
        """A token is shown once. If that answer was lost and a retry got this one, the token is replaced."""
        if made["token"] is not None:
            return cast(str, made["token"])
        await self.revoke_token(made["id"])
        return await self.create_token(made["member"], ttl=ttl)
