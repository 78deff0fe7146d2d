"""The operator's client. The admin key reads everything, so keep it away from agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from .._json import FrozenDict
from .._wire import given, segment
from ..records import Member, WorkspaceInfo, _parse_all
from .link import AsyncLink, AsyncTransport
from .workspace import AsyncWorkspace

_PAGE_LENGTH = 1000


class AsyncAdmin:
    """Manages a server's workspaces. `url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`."""

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 10,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._transport = AsyncTransport(url, admin_key, "COSLATE_ADMIN_KEY", timeout, retry_for, http)

    async def __aenter__(self) -> "AsyncAdmin":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes its connections."""
        await self._transport.close()

    def workspace(self, name: str) -> AsyncWorkspace:
        """A workspace, with the admin key's rights. This sends no request."""
        return AsyncWorkspace(AsyncLink(self._transport, name))

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, id: str | None = None) -> Any:
        """Runs any operation on the server as a whole. Calls with the same `id` take effect once."""
        return await self._transport.send(f"v1/{segment(operation)}", input or {}, key=id)

    async def create_workspace(
        self,
        name: str,
        *,
        members: Sequence[str | Member] = (),
        teams: Mapping[str, Sequence[str]] | None = None,
        state: Mapping[str, Mapping[str, Any]] | None = None,
        topic: str | None = None,
        human_approval: bool | None = None,
        exist_ok: bool = False,
    ) -> Mapping[str, str]:
        """Creates it, and gives each new member's token by name. A member given as a string is an agent and editor."""
        listed: Any = members
        if not isinstance(members, str):
            listed = [vars(one) if isinstance(one, Member) else {"name": one} for one in members]
        options = given(teams=teams, state=state, topic=topic, humanApproval=human_approval)
        made = await self.call("workspace.create", {"name": name, "members": listed, "ifMissing": exist_ok, **options})
        return await self._tokens(name, made)

    async def fork_workspace(
        self, source: str, name: str, *, at: int | str | None = None, private: bool = True
    ) -> Mapping[str, str]:
        """Copies a workspace as it was at a revision or checkpoint, and gives its members' new tokens."""
        made = await self.call("workspace.fork", {"from": source, "name": name, "private": private, **given(at=at)})
        return await self._tokens(name, made)

    async def list_workspaces(
        self, *, prefix: str | None = None, after: str | None = None, limit: int | None = None
    ) -> Sequence[WorkspaceInfo]:
        """By name, ignoring case: all of them, or up to `limit`. For the next page, pass the last name as `after`."""
        found: list[Any] = []
        while True:
            wanted = _PAGE_LENGTH if limit is None else min(limit - len(found), _PAGE_LENGTH)
            page = await self.call("workspace.list", given(prefix=prefix, after=after, limit=wanted))
            found += page["workspaces"]
            after = page.get("next")
            if after is None or len(found) == limit:
                return _parse_all(WorkspaceInfo, found)

    async def delete_workspace(self, name: str) -> None:
        """Deletes a workspace for good, with all its history."""
        await self.call("workspace.delete", {"name": name})

    async def _tokens(self, name: str, made: Mapping[str, Any]) -> Mapping[str, str]:
        return FrozenDict({one["member"]: await self.workspace(name).tokens._secret_of(one) for one in made["tokens"]})
